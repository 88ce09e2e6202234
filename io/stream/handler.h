#pragma once

#include <functional>
#include <mutex>

#include "io/stream/replies.h"
#include "io/wire/commands.h"

namespace stowage::io {

/// Answers the requests of any number of streams on one cluster, whatever their transport.
///
/// Thread safe. Requests take effect one at a time, but are decoded and answered outside the lock, so a slow stream
/// holds up no other.
class StreamHandler {
 public:
  struct Served {
    std::string_view request;
    const Answer& answer;
    ClusterStatus status;
    bool is_commit = false;  ///< A `Place` that is no dry run.
    double seconds = 0;      ///< From receiving the request to having its answer.
  };

  /// Is told of each request under the lock.
  using Observer = std::function<void(const Served&)>;

  /// Throws DeviceError if `kCuda` is asked for and there is no GPU.
  StreamHandler(const host::SessionOptions& options, std::vector<Profile> profiles, Observer observer = {});

  /// Answers one serialised `v1::Request`. Returns false if `send` did. Throws only if memory runs out, and is then of
  /// no further use.
  bool handle(std::string_view message, SendReply send);

  /// Answers a message that the transport would not read.
  bool refuse(std::string problem, SendReply send);

 private:
  using Clock = std::chrono::steady_clock;

  bool answer(Command& command, Answer& answer, Clock::time_point received, SendReply send);
  void execute(Command& command, Answer& answer);
  StoredResult place(Command& command, host::Batch batch, Warnings& warnings);
  ClusterStatus status() const;

  const std::uint64_t epoch_;
  const Observer observer_;
  std::mutex mutex_;
  host::Session session_;
  std::uint64_t revision_ = 0;
};

}  // namespace stowage::io
