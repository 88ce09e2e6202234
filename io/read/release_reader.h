#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_set.h>

#include "io/read/document.h"
#include "io/read/released_objects.h"
#include "model/errors.h"
#include "model/release.h"

namespace stowage::io {

inline constexpr std::string_view kReleasedTwiceWarning =
    "these objects are in the release twice, and the later counts";
inline constexpr std::string_view kUnknownPodsReason = "stowage cannot tell which pods it would create.";

/// Nothing unless the object is a hook of Helm or Argo CD. Throws FieldError.
std::optional<ReleaseHook> decode_release_hook(Field metadata);

/// Reads YAML or JSON, as `kubectl apply -n NAMESPACE` would. `ns` may be empty. Throws InputError, also if there is no
/// object at all, which is what a pipe gets from a `helm template` that fails. Operators' objects go to `objects`.
Release read_release(const std::vector<std::string>& paths, const std::string& ns, ReleasedObjects& objects,
                     Warnings& warnings);

/// Gathers a release's `RolloutDetails` while the cluster is read, so that no other command pays for them.
class DetailsCollector {
 public:
  explicit DetailsCollector(const Release& release);

  /// Several threads may call this at once. Throws FieldError.
  void inspect(const Change& object, Field field);
  const RolloutDetails& details() const { return details_; }

 private:
  absl::flat_hash_set<std::string> namespaces_;
  absl::flat_hash_set<std::string> names_;
  std::mutex mutex_;
  RolloutDetails details_;
};

}  // namespace stowage::io
