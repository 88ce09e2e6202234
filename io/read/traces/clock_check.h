#pragma once

#include <cstdlib>
#include <optional>
#include <string>
#include <utility>

#include <absl/functional/function_ref.h>
#include <fmt/format.h>

#include "model/policy.h"

namespace stowage::io {

/// Tells when dates are mixed with durations since the start. A date may be written as its seconds since 1970, so only
/// the values count.
class ClockCheck {
 public:
  /// Returns how the time clashes with an earlier one, or nothing. `describe` names it, for a later message.
  std::optional<std::string> note(Time time, absl::FunctionRef<std::string()> describe) {
    const bool is_date = time >= 2 * kDecade;
    if (!is_date && time >= kDecade) return std::nullopt;
    if (!first_) first_.emplace(time, describe());
    if (is_date == (first_->first >= kDecade)) return std::nullopt;
    return fmt::format("is {} years {} {}; write all times as dates, or all as durations since the start",
                       (std::abs(time - first_->first) + kYear / 2) / kYear, is_date ? "after" : "before",
                       first_->second);
  }

 private:
  static constexpr Time kYear = 31'557'600;
  static constexpr Time kDecade = 10 * kYear;

  std::optional<std::pair<Time, std::string>> first_;
};

}  // namespace stowage::io
