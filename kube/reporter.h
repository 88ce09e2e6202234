#pragma once

#include "kube/mirror.h"
#include "kube/outbox.h"

namespace stowage::kube {

inline constexpr const char* kUnschedulable = "Unschedulable";
inline constexpr const char* kSchedulerError = "SchedulerError";

/// Says in the status of just this version of a pod that it is not scheduled, and always makes a new version.
Request status_patch(const std::string& key, const Stamp& stamp, const Verdict& verdict, bool is_first);

/// Tells users about their pods, in conditions and events. The reports on one pod come ever more rarely, and a report
/// that a later one overtakes is never sent.
class Reporter {
 public:
  struct Event {
    const char* reason = "";
    const char* action = "";
    std::string note;
    bool is_warning = false;
  };

  Reporter(Client& client, Outbox& outbox, const Mirror& mirror, std::string instance, Monitor& monitor)
      : client_(client), outbox_(outbox), mirror_(mirror), instance_(std::move(instance)), monitor_(monitor) {}

  void note_shown(const std::string& key, Verdict shown);
  void report(const std::string& key, Verdict verdict);
  /// What was to be reported no longer holds.
  void retract(const std::string& key) { files_[key].wanted.reset(); }
  void forget(const std::string& key) { files_.erase(key); }

  void emit(const std::string& key, const std::string& uid, Event event);

 private:
  struct File {
    Verdict shown;
    std::optional<Verdict> wanted;
    bool is_posted = false;
    bool awaits_version = false;  ///< The last report was for one that had passed.
    Clock::time_point quiet_until;
    Backoff quiet{1s, 5min};
  };

  void post(const std::string& key, std::int64_t rank);
  void post_when_due(const std::string& key, File& file);

  Client& client_;
  Outbox& outbox_;
  const Mirror& mirror_;
  std::string instance_;
  Monitor& monitor_;
  absl::flat_hash_map<std::string, File> files_;
  std::size_t waiting_events_ = 0;
};

}  // namespace stowage::kube
