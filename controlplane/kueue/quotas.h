// The trees of cohorts and ClusterQueues, and what is used of their quotas.
#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/inlined_vector.h>

#include "model/policy.h"

namespace stowage::kueue {

struct Member;

/// One resource of one flavor, in a ClusterQueue or a cohort.
struct Quota {
  const Member* owner = nullptr;
  std::string_view flavor;
  std::string_view resource;
  Quota* parent = nullptr;
  Quota* root = nullptr;       ///< The same for all that lend to each other.
  std::vector<Quota*> leaves;  ///< Of a root: those of the ClusterQueues, by name.
  Amount nominal = 0;          ///< Of a cohort: its own, and what its members may lend.
  Amount unlendable = 0;
  std::optional<Amount> borrowing_limit;
  Amount used = 0;  ///< Of a cohort: what its members use beyond their unlendable parts.

  /// Negative if more has been admitted than the quotas now allow.
  Amount available() const;
  /// What would be available if nothing were used.
  Amount most() const;
  void add(Amount amount);
  /// That of the lowest owner from here up whose own quota has room for so much more, or null.
  const Quota* source_of(Amount amount) const;
  /// How far up that is: 0 unless the amount must be borrowed.
  int borrowing_level(Amount amount) const;

 private:
  Amount unlendable_left() const { return std::max<Amount>(0, unlendable - used); }
  Amount used_of_parent() const { return std::max<Amount>(0, used - unlendable); }
};

struct Charge {
  Quota* quota = nullptr;
  Amount amount = 0;
};

/// At most one for each quota.
class Charges {
 public:
  void add(Quota* quota, Amount amount);
  Amount on(const Quota* quota) const;
  /// Adds them to their quotas or, with a negative sign, takes them off.
  void apply(int sign) const {
    for (const auto& [quota, amount] : all_) quota->add(sign * amount);
  }
  bool are_available() const;
  int borrowing_level() const;

  auto begin() const { return all_.begin(); }
  auto end() const { return all_.end(); }

 private:
  absl::InlinedVector<Charge, 3> all_;
};

/// A flavor, as one ClusterQueue has it.
struct Offer {
  std::string_view name;
  const ResourceFlavor* flavor = nullptr;  ///< A blank one if it is not in the input.
  std::vector<Quota*> quotas;

  bool is_wanted_by(const PodSpec& spec) const;
  void charge(const PodSpec& spec, std::uint32_t pods, Charges& charges) const;
};

/// A ClusterQueue or a cohort.
struct Member {
  std::string_view name;
  const ClusterQueue* queue = nullptr;  ///< Null for a cohort.
  std::uint32_t index = 0;              ///< Of a ClusterQueue, in `Cohorts::queues()`.
  Member* parent = nullptr;
  int depth = 0;
  int height = 0;
  std::vector<std::vector<Offer>> groups;
  std::string why_inactive;  ///< Of a ClusterQueue. If it is not empty, the queue neither admits nor lends.
  std::map<std::pair<std::string_view, std::string_view>, Quota> quotas;  ///< By flavor and resource.

  /// The lowest that both are in. They must be in one tree.
  const Member* meeting_with(const Member& other) const;
};

class Cohorts {
 public:
  /// The catalog must outlive it.
  explicit Cohorts(const Catalog& catalog);
  Cohorts(const Cohorts&) = delete;
  Cohorts& operator=(const Cohorts&) = delete;

  /// By name.
  std::deque<Member>& queues() { return queues_; }
  /// Null if there is none.
  Member* find_queue(std::string_view name);

 private:
  Member* cohort_named(std::string_view name);
  void join_tree(Member& queue);
  void add_quotas(Member& member, const std::vector<ResourceGroup>& groups);
  void settle_lending();

  const Catalog& catalog_;
  std::deque<Member> queues_;
  std::map<std::string_view, Member> cohorts_;
  std::map<const Quota*, Amount> lending_limits_;
};

}  // namespace stowage::kueue
