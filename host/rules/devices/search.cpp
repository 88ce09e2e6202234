#include "host/rules/devices/search.h"

#include <algorithm>
#include <map>

namespace stowage::host {
namespace {

/// kube-scheduler tries every order of the same devices. This takes each request's devices in ascending order, tries
/// one of any that are alike, and leaves a branch whose supply is too small. It finds the same first solution or error.
class StockSearch {
 public:
  StockSearch(std::span<const DeviceClaimSpec* const> claims, const DeviceStock& stock, DeviceKinds& kinds)
      : stock_(stock), slots_(stock.layout->slots), chosen_in_claim_(claims.size()) {
    for (std::uint32_t claim = 0; claim < claims.size(); ++claim) add_claim(claim, *claims[claim], kinds);
  }

  DeviceAnswer run() && {
    take_stock();
    if (!prepare()) return std::move(answer_);
    may_fail_ = may_meet_error();
    find_twins();
    answer_.is_found = next_request(0) == Outcome::kFound;
    return std::move(answer_);
  }

 private:
  enum class Outcome { kFound, kNotFound, kTooManyDevices, kEnded };

  struct Constraint {
    std::size_t attribute = 0;
    bool is_distinct = false;
    std::vector<std::uint32_t> values;  ///< Of the chosen devices that it covers.
  };

  /// A request's alternative.
  struct Option {
    std::uint32_t claim = 0;
    std::size_t position = 0;  ///< In `requests_`.
    const DeviceRequest* request = nullptr;
    std::vector<const DeviceFit*> fits;  ///< By slot.
    std::vector<std::size_t> constraints;
    std::vector<std::uint32_t> all;
    std::int64_t count = 0;
  };

  struct SlotState {
    absl::InlinedVector<std::uint32_t, 2> claims;  ///< Once for each time that this search has chosen it.
    std::vector<Thousandths> room;                 ///< By capacity.
    bool lacks_counters = false;
    bool was_shared = false;  ///< Before this search.
    std::uint32_t twin = 0;   ///< The first slot that no request can tell from this one.
  };

  void add_claim(std::uint32_t claim, const DeviceClaimSpec& spec, DeviceKinds& kinds) {
    const std::vector<std::string_view>& attributes = kinds.constrained_attributes();
    const std::size_t first_constraint = constraints_.size();
    for (const DeviceConstraint& each : spec.constraints) {
      constraints_.push_back(
          {static_cast<std::size_t>(std::ranges::find(attributes, each.attribute) - attributes.begin()),
           each.is_distinct});
    }
    for (const auto& alternatives : spec.requests) {
      std::vector<Option>& options = requests_.emplace_back();
      for (const DeviceRequest& request : alternatives) {
        Option& option = options.emplace_back(Option{claim, requests_.size() - 1, &request});
        for (const DeviceLayout::Slot& slot : slots_) option.fits.push_back(&kinds.fit(request, *slot.kind));
        for (std::size_t i = 0; i < spec.constraints.size(); ++i) {
          if (spec.constraints[i].covers(request)) option.constraints.push_back(first_constraint + i);
        }
      }
    }
  }

  void take_stock() {
    counters_left_ = stock_.counters_left;
    std::vector<bool> is_overdrawn(counters_left_.size());
    for (std::size_t i = 0; i < counters_left_.size(); ++i) {
      if (counters_left_[i] < 0) is_overdrawn[stock_.layout->slice_of_counter[i]] = true;
    }
    states_.assign(slots_.size(), {});
    for (std::uint32_t slot = 0; slot < slots_.size(); ++slot) {
      SlotState& state = states_[slot];
      for (const DeviceCapacity& each : slots_[slot].kind->sample->capacities) state.room.push_back(each.value);
      state.lacks_counters =
          slots_[slot].lacks_counters || std::ranges::any_of(slots_[slot].counters, [&](const auto& use) {
            return is_overdrawn[stock_.layout->slice_of_counter[use.first]];
          });
    }
    for (const auto& [slot, amounts] : stock_.consumed) {
      states_[slot].was_shared = true;
      for (std::size_t i = 0; i < amounts.size(); ++i) states_[slot].room[i] -= amounts[i];
    }
  }

  Outcome fail(DeviceFault::Sort sort, const Option& option, std::int64_t number, const DeviceFit* fit = nullptr) {
    answer_.fault = {sort, option.claim, option.request, number, fit};
    return Outcome::kEnded;
  }

  bool is_shareable(std::uint32_t slot) const { return slots_[slot].kind->sample->is_shareable(); }
  bool is_selected(const Option& option, std::uint32_t slot) const {
    return option.fits[slot]->matches && slots_[slot].is_reachable;
  }

  bool list_all(Option& option) {
    std::uint32_t slot = 0;
    for (const DeviceLayout::Pool& pool : stock_.layout->pools) {
      if (pool.is_incomplete || pool.is_invalid)
        fail(DeviceFault::Sort::kPoolNotReadyForAll, option, &pool - stock_.layout->pools.data());
      for (; slot < pool.end && !answer_.fault; ++slot) {
        if (!option.fits[slot]->error.empty()) fail(DeviceFault::Sort::kSelector, option, slot, option.fits[slot]);
        if (is_selected(option, slot) && shares_left(option, slot) > 0) option.all.push_back(slot);
      }
      if (answer_.fault) return false;
    }
    return true;
  }

  bool prepare() {
    std::int64_t least = 0;
    for (std::size_t position = 0; position < requests_.size(); ++position) {
      for (Option& option : requests_[position]) {
        if (!option.request->count && !list_all(option)) return false;
        option.count = option.request->count.value_or(std::ssize(option.all));
      }
      least += std::ranges::min_element(requests_[position], {}, &Option::count)->count;
      if (!starts_claim(position + 1)) continue;
      if (least > kMostDevicesInAClaim) {
        fail(DeviceFault::Sort::kTooManyDevices, requests_[position].front(), least);
        return false;
      }
      least = 0;
    }
    return true;
  }

  bool starts_claim(std::size_t position) const {
    return position == requests_.size() || requests_[position].front().claim != requests_[position - 1].front().claim;
  }

  template <class Test>
  bool any_option(Test test) const {
    return std::ranges::any_of(requests_, [&](const auto& options) { return std::ranges::any_of(options, test); });
  }

  static bool constrains_all(const Option& option) { return !option.request->count && !option.constraints.empty(); }

  bool may_meet_error(const Option& option, std::uint32_t from) const {
    if (std::ranges::any_of(stock_.layout->pools, &DeviceLayout::Pool::is_invalid)) return true;
    for (std::uint32_t slot = from; slot < slots_.size(); ++slot) {
      if (!option.fits[slot]->error.empty() && is_available(option, slot)) return true;
    }
    return false;
  }
  bool may_meet_error() const {
    return any_option([&](const Option& option) { return constrains_all(option) || may_meet_error(option, 0); });
  }

  void find_twins() {
    // Which of two objections an `All` request meets first depends on the order of the devices.
    const bool has_twins = !any_option(constrains_all);
    std::map<std::vector<Thousandths>, std::uint32_t> firsts;
    for (std::uint32_t slot = 0; slot < slots_.size(); ++slot)
      states_[slot].twin = has_twins ? firsts.try_emplace(looks_of(slot), slot).first->second : slot;
  }

  std::vector<Thousandths> looks_of(std::uint32_t slot) const {
    const SlotState& state = states_[slot];
    std::vector<Thousandths> looks = {stock_.is_taken[slot], is_shareable(slot), state.lacks_counters, state.was_shared,
                                      std::ssize(state.room)};
    looks.insert(looks.end(), state.room.begin(), state.room.end());
    for (const Constraint& each : constraints_) looks.push_back(slots_[slot].values[each.attribute]);
    for (const std::vector<Option>& options : requests_) {
      for (const Option& option : options) {
        const DeviceFit& fit = *option.fits[slot];
        looks.insert(looks.end(),
                     {is_selected(option, slot), fit.error.empty(), fit.is_tolerated, fit.consumes.has_value()});
        if (fit.consumes) looks.insert(looks.end(), fit.consumes->begin(), fit.consumes->end());
      }
    }
    for (const auto& [counter, amount] : slots_[slot].counters) looks.insert(looks.end(), {counter, amount});
    return looks;
  }

  bool is_available(const Option& option, std::uint32_t slot) const {
    const auto& claims = states_[slot].claims;
    if (option.request->admin_access) return is_shareable(slot) || std::ranges::count(claims, option.claim) == 0;
    return !stock_.is_taken[slot] && (is_shareable(slot) || claims.empty());
  }

  /// How many times the device's capacities could serve the request, up to the most that a claim can have.
  std::int64_t shares_left(const Option& option, std::uint32_t slot) const {
    const auto& consumes = option.fits[slot]->consumes;
    if (!consumes) return 0;
    Thousandths shares = is_shareable(slot) ? kMostDevicesInAClaim : 1;
    for (std::size_t i = 0; i < consumes->size(); ++i) {
      const Thousandths room = states_[slot].room[i];
      if (room < (*consumes)[i]) return 0;
      if (shares > 1 && (*consumes)[i] > 0) shares = std::min(shares, room / (*consumes)[i]);
    }
    return static_cast<std::int64_t>(shares);
  }

  /// The shares of a device use its counters once between them.
  bool holds_counters(std::uint32_t slot) const {
    return states_[slot].was_shared || (is_shareable(slot) && !states_[slot].claims.empty());
  }

  bool has_counters(std::uint32_t slot) const {
    if (holds_counters(slot)) return true;
    return !states_[slot].lacks_counters && std::ranges::all_of(slots_[slot].counters, [&](const auto& use) {
      return counters_left_[use.first] >= use.second;
    });
  }

  void consume_counters(std::uint32_t slot, int sign) {
    if (holds_counters(slot)) return;
    for (const auto& [counter, amount] : slots_[slot].counters) counters_left_[counter] -= sign * amount;
  }

  void consume_capacity(const Option& option, std::uint32_t slot, int sign) {
    if (!is_shareable(slot)) return;
    const std::vector<Thousandths>& amounts = *option.fits[slot]->consumes;
    for (std::size_t i = 0; i < amounts.size(); ++i) states_[slot].room[i] -= sign * amounts[i];
  }

  bool meets_constraints(const Option& option, std::uint32_t slot) const {
    return std::ranges::all_of(option.constraints, [&](std::size_t each) {
      const Constraint& constraint = constraints_[each];
      const std::uint32_t value = slots_[slot].values[constraint.attribute];
      return value != 0 && std::ranges::all_of(constraint.values, [&](std::uint32_t chosen) {
               return (chosen != value) == constraint.is_distinct;
             });
    });
  }

  /// Whatever else holds its capacity and its counters, and whatever the constraints say.
  bool is_offered(const Option& option, std::uint32_t slot) const {
    return is_selected(option, slot) && option.fits[slot]->is_tolerated && is_available(option, slot);
  }

  /// False only if the option cannot get so many more devices, from this slot on.
  bool has_supply(const Option& option, std::uint32_t from, std::int64_t needed) const {
    const auto distinct =
        std::ranges::find_if(option.constraints, [&](std::size_t each) { return constraints_[each].is_distinct; });
    absl::InlinedVector<std::uint32_t, 16> values;
    for (std::uint32_t slot = from; slot < slots_.size() && needed > 0; ++slot) {
      if (!is_offered(option, slot) || !has_counters(slot) || !meets_constraints(option, slot)) continue;
      const std::int64_t shares = shares_left(option, slot);
      if (distinct == option.constraints.end() || shares == 0) {
        needed -= shares;
      } else if (const std::uint32_t value = slots_[slot].values[constraints_[*distinct].attribute];
                 std::ranges::count(values, value) == 0) {
        values.push_back(value);
        --needed;
      }
    }
    return needed <= 0;
  }

  bool is_hopeless(const Option& option, std::uint32_t from, std::int64_t needed) const {
    if (!has_supply(option, from, needed)) return !may_fail_ || !may_meet_error(option, from);
    return !may_fail_ &&
           std::ranges::any_of(std::span(requests_).subspan(option.position + 1), [&](const auto& options) {
             return std::ranges::none_of(
                 options, [&](const Option& later) { return later.count > 0 && has_supply(later, 0, later.count); });
           });
  }

  Outcome next_request(std::size_t position) {
    if (position == requests_.size()) return Outcome::kFound;
    Outcome outcome = Outcome::kTooManyDevices;
    for (const Option& option : requests_[position]) {
      if (chosen_in_claim_[option.claim] + option.count > kMostDevicesInAClaim) continue;
      const Outcome own = option.count == 0 ? Outcome::kNotFound : next_device(option, 0, 0);
      if (own == Outcome::kFound || own == Outcome::kEnded) return own;
      if (own == Outcome::kNotFound) outcome = own;
    }
    return position == 0 || starts_claim(position) ? Outcome::kNotFound : outcome;
  }

  Outcome next_device(const Option& option, std::int64_t taken, std::uint32_t from) {
    if (taken == option.count) return next_request(option.position + 1);
    if (!option.request->count) return go_on_with(option, option.all[taken], taken);
    if (is_hopeless(option, from, option.count - taken)) return Outcome::kNotFound;
    absl::InlinedVector<std::uint32_t, 16> tried_twins;
    std::uint32_t slot = from;
    for (const DeviceLayout::Pool& pool : stock_.layout->pools) {
      if (pool.is_invalid) return fail(DeviceFault::Sort::kInvalidPool, option, &pool - stock_.layout->pools.data());
      for (; slot < pool.end; ++slot) {
        if (!is_available(option, slot)) continue;
        if (!option.fits[slot]->error.empty())
          return fail(DeviceFault::Sort::kSelector, option, slot, option.fits[slot]);
        if (!is_selected(option, slot) || repeats_a_twin(slot, tried_twins)) continue;
        if (const Outcome outcome = go_on_with(option, slot, taken); outcome != Outcome::kNotFound) return outcome;
      }
    }
    return Outcome::kNotFound;
  }

  bool repeats_a_twin(std::uint32_t slot, absl::InlinedVector<std::uint32_t, 16>& tried) const {
    if (!states_[slot].claims.empty()) return false;
    if (std::ranges::count(tried, states_[slot].twin) > 0) return true;
    tried.push_back(states_[slot].twin);
    return false;
  }

  Outcome go_on_with(const Option& option, std::uint32_t slot, std::int64_t taken) {
    if (++tries_ > kMostDeviceTries) return Outcome::kEnded;
    if (!is_offered(option, slot) || shares_left(option, slot) == 0 || !has_counters(slot)) return Outcome::kNotFound;
    if (!meets_constraints(option, slot))
      return option.request->count ? Outcome::kNotFound : fail(DeviceFault::Sort::kBrokenConstraint, option, slot);
    choose(option, slot);
    const Outcome outcome = next_device(option, taken + 1, slot);
    if (outcome != Outcome::kFound && outcome != Outcome::kEnded) put_back(option, slot);
    return outcome;
  }

  void choose(const Option& option, std::uint32_t slot) {
    consume_counters(slot, 1);
    consume_capacity(option, slot, 1);
    ++chosen_in_claim_[option.claim];
    states_[slot].claims.push_back(option.claim);
    for (const std::size_t each : option.constraints)
      constraints_[each].values.push_back(slots_[slot].values[constraints_[each].attribute]);
    answer_.picks.push_back({option.claim, slot, option.request});
  }

  void put_back(const Option& option, std::uint32_t slot) {
    answer_.picks.pop_back();
    for (const std::size_t each : option.constraints) constraints_[each].values.pop_back();
    states_[slot].claims.pop_back();
    --chosen_in_claim_[option.claim];
    consume_capacity(option, slot, -1);
    consume_counters(slot, -1);
  }

  const DeviceStock& stock_;
  const std::vector<DeviceLayout::Slot>& slots_;
  std::vector<std::vector<Option>> requests_;  ///< Of all claims, in order.
  std::vector<Constraint> constraints_;
  std::vector<SlotState> states_;
  std::vector<Thousandths> counters_left_;
  std::vector<std::int64_t> chosen_in_claim_;
  bool may_fail_ = false;  ///< With an error, which a branch without a solution can still meet.
  std::int64_t tries_ = 0;
  DeviceAnswer answer_;
};

}  // namespace

DeviceAnswer search_stock(std::span<const DeviceClaimSpec* const> claims, const DeviceStock& stock,
                          DeviceKinds& kinds) {
  return StockSearch(claims, stock, kinds).run();
}

}  // namespace stowage::host
