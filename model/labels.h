// Labels, and the selectors that match them.
#pragma once

#include <array>
#include <compare>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace stowage {

inline constexpr std::string_view kHostnameLabel = "kubernetes.io/hostname";
inline constexpr std::string_view kZoneLabel = "topology.kubernetes.io/zone";
inline constexpr std::string_view kRegionLabel = "topology.kubernetes.io/region";
inline constexpr std::string_view kInstanceTypeLabel = "node.kubernetes.io/instance-type";
inline constexpr std::string_view kArchLabel = "kubernetes.io/arch";
inline constexpr std::string_view kOsLabel = "kubernetes.io/os";
inline constexpr std::string_view kBetaZoneLabel = "failure-domain.beta.kubernetes.io/zone";
inline constexpr std::string_view kBetaRegionLabel = "failure-domain.beta.kubernetes.io/region";
inline constexpr std::string_view kBetaInstanceTypeLabel = "beta.kubernetes.io/instance-type";

class Labels {
 public:
  using Label = std::pair<std::string, std::string>;

  Labels() = default;
  Labels(std::initializer_list<std::pair<std::string_view, std::string_view>> labels);
  /// Of two with one key, the later counts.
  static Labels from(std::vector<Label> labels);

  /// Null if the key is absent. An empty value is a value.
  const std::string* find(std::string_view key) const {
    if (by_key_.size() > kMostScanned) return search(key);
    for (const Label& label : by_key_) {
      if (label.first == key) return &label.second;
    }
    return nullptr;
  }
  bool contains(std::string_view key) const { return find(key) != nullptr; }

  void set(std::string_view key, std::string_view value);
  void reserve(std::size_t count) { by_key_.reserve(count); }

  auto begin() const { return by_key_.begin(); }
  auto end() const { return by_key_.end(); }
  bool empty() const { return by_key_.empty(); }

  auto operator<=>(const Labels&) const = default;

 private:
  /// A scan mostly compares only lengths, so it is quicker than a search among as many labels as objects tend to have.
  static constexpr std::size_t kMostScanned = 64;

  const std::string* search(std::string_view key) const;

  std::vector<Label> by_key_;
};

enum class Operator { kIn, kNotIn, kExists, kDoesNotExist, kGt, kLt };

inline constexpr auto kOperatorNames =
    std::to_array<std::string_view>({"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"});
inline std::string_view name_of(Operator op) { return kOperatorNames.at(static_cast<std::size_t>(op)); }

struct Requirement {
  std::string key;
  Operator op = Operator::kIn;
  std::vector<std::string> values;

  /// `value` is null where the label is absent.
  bool admits(const std::string* value) const;
  bool matches(const Labels& labels) const { return admits(labels.find(key)); }

  /// Whether this is a `Gt` or `Lt` whose operand is no integer.
  bool has_bad_operand() const;

  auto operator<=>(const Requirement&) const = default;
};

/// All requirements must hold, so an empty selector matches everything. One that is absent, and so matches nothing, is
/// an empty `std::optional`.
struct LabelSelector {
  std::vector<Requirement> requirements;

  static LabelSelector requiring(const Labels& labels);

  bool matches(const Labels& labels) const;
  bool empty() const { return requirements.empty(); }

  auto operator<=>(const LabelSelector&) const = default;
};

}  // namespace stowage
