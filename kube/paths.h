// Where an API server keeps its objects.
#pragma once

#include <string>
#include <string_view>

namespace stowage::kube {

/// "/api/v1" or "/apis/GROUP/VERSION".
std::string root_of(std::string_view api_version);

/// The path of an object, from its NAME or NAMESPACE/NAME.
std::string path_of(std::string_view plural, std::string_view key, std::string_view api_version = "v1");

}  // namespace stowage::kube
