// The two parts of NAMESPACE/NAME.
#pragma once

#include <string_view>

namespace stowage {

inline std::string_view namespace_in(std::string_view key) { return key.substr(0, key.find('/')); }
/// All of a key that has no namespace.
inline std::string_view name_in(std::string_view key) { return key.substr(key.find('/') + 1); }

}  // namespace stowage
