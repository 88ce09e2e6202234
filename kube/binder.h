#pragma once

#include <absl/container/flat_hash_set.h>

#include "kube/latch.h"
#include "kube/reporter.h"

namespace stowage::kube {

/// Turns placements into binds.
///
/// Each bind names the uid and the version of the pod that it is for. So once the watch shows a later version that is
/// still unbound, no earlier bind can take effect, whatever became of it. A placement whose bind has been sent is given
/// up only then, or on a refusal. If neither comes, a change to the pod's status forces the matter.
class Binder {
 public:
  /// `failure` is empty if the placement was merely overtaken by events.
  using OnRelease = std::function<void(const std::string& key, const std::string& failure)>;

  Binder(Client& client, Outbox& outbox, const Mirror& mirror, Reporter& reporter, Monitor& monitor,
         OnRelease on_release)
      : client_(client),
        outbox_(outbox),
        mirror_(mirror),
        reporter_(reporter),
        monitor_(monitor),
        on_release_(std::move(on_release)) {}

  /// For one assumed pod, or the members of a gang. None of them is bound until all of `latches` have opened.
  void start(std::vector<std::string> pods, Latches latches);
  /// Unless its bind has been sent.
  void withdraw(const std::string& key, const std::string& failure = "");
  void withdraw_from(const std::string& node);

  void pod_pending(const std::string& key, bool has_changed);
  void pod_bound(const std::string& key, const std::string& node);
  void pod_gone(const std::string& key);

  std::size_t size() const { return placements_.size(); }
  /// Whether a bind might yet take effect without this having heard of it.
  bool has_doubts() const;

 private:
  struct Crew {
    std::vector<std::string> pods;
    Latches latches;
    std::size_t closed_latches = 0;
    bool has_begun = false;
  };

  struct Placement {
    std::string node;
    std::shared_ptr<Crew> crew;
    std::int32_t priority = 0;
    std::shared_ptr<const GpuShares> gpu_shares;
    std::uint64_t ticket = 0;  ///< Of its one letter that counts.
    std::string sent_version;  ///< Empty unless a bind may have reached the server.
    int tries = 0;
    bool is_accepted = false;
    std::string failure;
  };

  void disband(const std::shared_ptr<Crew>& crew, const std::string& failure);
  void post_bind(const std::string& key);
  void take_answer(const std::string& key, std::uint64_t ticket, const Response& response);
  void force_outcome(const std::string& key, std::uint64_t ticket);
  void release(const std::string& key, const std::string& failure);
  Placement take(const std::string& key);
  Placement* find(const std::string& key, std::optional<std::uint64_t> ticket = {});

  Client& client_;
  Outbox& outbox_;
  const Mirror& mirror_;
  Reporter& reporter_;
  Monitor& monitor_;
  OnRelease on_release_;
  absl::flat_hash_map<std::string, Placement> placements_;
  absl::flat_hash_map<std::string, absl::flat_hash_set<std::string>> by_node_;
  std::uint64_t tickets_ = 0;
};

}  // namespace stowage::kube
