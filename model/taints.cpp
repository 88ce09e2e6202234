#include "model/taints.h"

#include <algorithm>

#include <fmt/format.h>

namespace stowage {
namespace {

bool is_tolerated(std::span<const Toleration> tolerations, const Taint& taint) {
  return std::ranges::any_of(tolerations, [&](const Toleration& each) { return each.tolerates(taint); });
}

}  // namespace

std::string Taint::describe() const {
  return fmt::format("{}{}{}:{}", key, value.empty() ? "" : "=", value, name_of(effect));
}

bool Toleration::tolerates(const Taint& taint) const {
  return (!effect || *effect == taint.effect) && (key.empty() || key == taint.key) && (!value || *value == taint.value);
}

bool tolerates_hard_taints(std::span<const Toleration> tolerations, std::span<const Taint> taints) {
  return std::ranges::all_of(taints, [&](const Taint& taint) {
    return taint.effect == TaintEffect::kPreferNoSchedule || is_tolerated(tolerations, taint);
  });
}

int count_untolerated_soft_taints(std::span<const Toleration> tolerations, std::span<const Taint> taints) {
  return static_cast<int>(std::ranges::count_if(taints, [&](const Taint& taint) {
    return taint.effect == TaintEffect::kPreferNoSchedule && !is_tolerated(tolerations, taint);
  }));
}

bool tolerates_cordon(std::span<const Toleration> tolerations) {
  static const Taint kCordon{kCordonTaint, "", TaintEffect::kNoSchedule};
  return is_tolerated(tolerations, kCordon);
}

}  // namespace stowage
