#pragma once

#include <array>
#include <compare>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace stowage {

inline constexpr const char* kCordonTaint = "node.kubernetes.io/unschedulable";
inline constexpr const char* kNotReadyTaint = "node.kubernetes.io/not-ready";
inline constexpr const char* kUnreachableTaint = "node.kubernetes.io/unreachable";

enum class TaintEffect { kNoSchedule, kPreferNoSchedule, kNoExecute };

inline constexpr std::array<std::string_view, 3> kTaintEffectNames = {"NoSchedule", "PreferNoSchedule", "NoExecute"};
inline std::string_view name_of(TaintEffect effect) { return kTaintEffectNames.at(static_cast<std::size_t>(effect)); }

struct Taint {
  std::string key;
  std::string value;
  TaintEffect effect = TaintEffect::kNoSchedule;

  /// As `kubectl taint` takes it.
  std::string describe() const;

  auto operator<=>(const Taint&) const = default;
};

struct Toleration {
  std::string key;                    ///< Empty for any key.
  std::optional<std::string> value;   ///< Absent for any value (`operator: Exists`).
  std::optional<TaintEffect> effect;  ///< Absent for any effect.
  bool expires = false;               ///< It has `tolerationSeconds`.

  bool tolerates(const Taint& taint) const;

  auto operator<=>(const Toleration&) const = default;
};

/// Whether every `NoSchedule` and `NoExecute` taint is tolerated.
bool tolerates_hard_taints(std::span<const Toleration> tolerations, std::span<const Taint> taints);

int count_untolerated_soft_taints(std::span<const Toleration> tolerations, std::span<const Taint> taints);

/// Whether a pod may go to a node with `spec.unschedulable`.
bool tolerates_cordon(std::span<const Toleration> tolerations);

}  // namespace stowage
