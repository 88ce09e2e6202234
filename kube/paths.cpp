#include "kube/paths.h"

#include <fmt/format.h>

#include "kube/client.h"
#include "model/names.h"

namespace stowage::kube {

std::string root_of(std::string_view api_version) {
  return fmt::format("/{}/{}", api_version == "v1" ? "api" : "apis", api_version);
}

std::string path_of(std::string_view plural, std::string_view key, std::string_view api_version) {
  const bool has_namespace = key.find('/') != std::string_view::npos;
  return fmt::format("{}/{}{}/{}", root_of(api_version),
                     has_namespace ? "namespaces/" + url_escaped(namespace_in(key)) + '/' : "", plural,
                     url_escaped(name_in(key)));
}

}  // namespace stowage::kube
