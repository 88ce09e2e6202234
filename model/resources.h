#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/quantity.h"

namespace stowage {

inline constexpr std::string_view kCpu = "cpu";
inline constexpr std::string_view kMemory = "memory";
inline constexpr std::string_view kEphemeralStorage = "ephemeral-storage";
inline constexpr std::string_view kPods = "pods";

bool is_extended_resource(std::string_view name);
bool is_scalar_resource(std::string_view name);
bool is_counted_in_bytes(std::string_view name);

/// "1.5" for 1500 of cpu, and "4Gi" for so many bytes.
std::string describe_amount(std::string_view resource, double amount, int decimals = 3);

/// Amounts as the scheduler counts them: millicores of cpu, whole units of the rest. None is negative.
struct Resources {
  std::int64_t cpu = 0;
  std::int64_t memory = 0;
  std::int64_t ephemeral_storage = 0;
  std::int64_t pods = 0;
  std::vector<std::pair<std::string, std::int64_t>> scalars;  ///< Sorted by name.

  /// 0 for a resource that is not listed.
  std::int64_t amount(std::string_view name) const;
  /// Whether a scalar resource is listed, if only with 0.
  bool lists(std::string_view name) const;

  /// Rounds up. Drops a name that the scheduler does not count.
  void set(std::string_view name, Thousandths quantity);

  /// Sums stop at 2^63 - 1.
  Resources& operator+=(const Resources& other);

  /// Calls `visit(name, amount)` for each amount above zero.
  template <class Visit>
  void for_each(Visit visit) const {
    if (cpu > 0) visit(kCpu, cpu);
    if (memory > 0) visit(kMemory, memory);
    if (ephemeral_storage > 0) visit(kEphemeralStorage, ephemeral_storage);
    if (pods > 0) visit(kPods, pods);
    for (const auto& [name, count] : scalars) {
      if (count > 0) visit(std::string_view(name), count);
    }
  }

  bool operator==(const Resources&) const = default;

 private:
  std::int64_t& scalar(std::string_view name);
};

}  // namespace stowage
