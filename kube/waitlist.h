#pragma once

#include "kube/mirror.h"

namespace stowage::kube {

/// The same for the members of one gang, and empty for a pod that is in none.
std::string gang_key_of(const Pod& pod);

/// This scheduler's pending pods, and which of them are worth another try.
class Waitlist {
 public:
  explicit Waitlist(Client& client) : client_(client) {}

  /// Returns whether the pod is new, or asks for something else than before.
  bool put(const std::string& key, Pod pod);
  /// Returns whether it was there.
  bool erase(const std::string& key) { return waiters_.erase(key) > 0; }
  void wake(unsigned changes) { changes_ |= changes; }

  const Pod& pod(const std::string& key) const { return waiters_.at(key).pod; }
  std::size_t size() const { return waiters_.size(); }
  bool may_have_work() const { return has_due_ || changes_ != 0; }

  /// The pods that are due, with those that bear on their placement: their gangs, the nominated, and under a policy
  /// all, since grants depend on demand. Each must then be marked.
  host::Batch take_batch(bool has_policy);
  void mark_placed(const std::string& key) { waiters_.at(key).state = State::kPlaced; }
  void mark_refused(const std::string& key, const Explanation& reason);
  /// After a failure, the pod rests for longer each time.
  void retry(const std::string& key, bool has_failed);

 private:
  enum class State { kDue, kWaiting, kResting, kPlaced };

  struct Waiter {
    Pod pod;
    State state = State::kDue;
    unsigned awaited = 0;
    Backoff rest{1s, 1min};
  };

  Client& client_;
  std::map<std::string, Waiter> waiters_;  ///< In the order of a listing, which breaks ties in the queue.
  unsigned changes_ = 0;
  bool has_due_ = false;
};

}  // namespace stowage::kube
