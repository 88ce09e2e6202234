#pragma once

#include <absl/container/flat_hash_map.h>

#include "kube/lister.h"
#include "kube/monitor.h"

namespace stowage::kube {

/// Which object has a name, and which version of it was last seen. Versions can only be compared for equality.
struct Stamp {
  std::string uid;
  std::string version;
  std::uint64_t listing = 0;
};

inline bool is_policy(const ObjectKind& kind) { return kind.group() == kKindOf<Queue>.group(); }

/// Follows one kind: lists it, watches it, resumes after a drop, and lists again if it has fallen too far behind. No
/// version of an object is told after a later one, and an object goes before a namesake comes.
class Reflector {
 public:
  struct Sink {
    std::function<void(const std::string& key, io::Field object, io::ListType type)> put;
    std::function<void(const std::string& key)> erase;
  };

  Reflector(Client& client, const ObjectKind& kind, std::chrono::seconds watch_length, Monitor& monitor, Sink sink);

  /// Whether placing must wait until this is up to date again.
  bool is_awaited() const { return !is_current_ && !is_excused_; }
  bool is_current() const { return is_current_; }
  std::string_view api_version() const { return api_version_; }
  /// Null if there is no such object.
  const Stamp* find(const std::string& key) const {
    const auto found = stamps_.find(key);
    return found != stamps_.end() ? &found->second : nullptr;
  }

 private:
  void list();
  void end_listing(Listing listing);
  void watch();
  void read_events(std::string& text);
  void read_event(io::Field event);
  void end_watch(const Response& response, Clock::time_point opened);
  void retry(const Response& failure, void (Reflector::*step)());
  void put(io::Field object, io::ListType type);
  void erase(const std::string& key);

  Client& client_;
  const ObjectKind& kind_;
  std::chrono::seconds watch_length_;
  Monitor& monitor_;
  Sink sink_;
  Lister lister_;
  absl::flat_hash_map<std::string, Stamp> stamps_;
  std::uint64_t listings_ = 0;
  std::string_view api_version_;
  std::string version_;  ///< Empty if a watch cannot go on from it.
  bool is_current_ = false;
  bool has_been_listed_ = false;
  bool is_excused_ = false;  ///< It is optional and the server fails to serve it, so what is known of it will do.
  Backoff backoff_{100ms, 5s};
};

}  // namespace stowage::kube
