// The kinds that are read from an API server, and where.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace stowage::kube {

struct Kind {
  enum class Need {
    kRequired,
    kOptional,      ///< Its definition may not be installed.
    kSnapshotOnly,  ///< It matters only for replicas that do not exist yet.
  };

  std::string_view name;
  std::string_view plural;
  std::vector<std::string_view> api_versions;  ///< The first that is served counts.
  Need need = Need::kRequired;
  std::string_view message = name;  ///< Its counterpart in the schemas.
};

std::span<const Kind> all_kinds();

/// "/api/v1" or "/apis/GROUP/VERSION".
std::string root_of(std::string_view api_version);

/// The path of a core object, from its NAME or NAMESPACE/NAME.
std::string path_of(std::string_view plural, std::string_view key);

inline std::string_view namespace_in(std::string_view key) { return key.substr(0, key.find('/')); }
inline std::string_view name_in(std::string_view key) { return key.substr(key.find('/') + 1); }

}  // namespace stowage::kube
