#pragma once

#include <algorithm>
#include <chrono>
#include <string>
#include <utility>

#include <absl/time/clock.h>

namespace stowage::kube {

using Clock = std::chrono::steady_clock;
using Duration = Clock::duration;
using namespace std::chrono_literals;

/// Now, in a form that Kubernetes takes as a Time and as a MicroTime.
inline std::string timestamp() { return absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", absl::Now(), absl::UTCTimeZone()); }

/// Pauses that double.
class Backoff {
 public:
  Backoff(Duration first, Duration longest) : first_(first), longest_(longest) {}

  Duration next() { return std::exchange(next_, std::min(2 * next_, longest_)); }
  void reset() { next_ = first_; }

 private:
  Duration first_;
  Duration longest_;
  Duration next_ = first_;
};

}  // namespace stowage::kube
