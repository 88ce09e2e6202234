#include "reference/device_search.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "model/device_lookup.h"

namespace stowage::reference {
namespace {

/// Ends the search. Without a text, it has taken too long.
struct SearchEnd {
  std::string error;
};

/// Whether a request's selectors accept a device.
struct DeviceMatch {
  bool matches = false;
  std::string error;
};

struct NodeDevice {
  const ResourceSlice* slice = nullptr;
  const Device* device = nullptr;
  std::vector<Taint> taints;
  DeviceState::Use use;
  std::set<std::size_t> chosen_for;  ///< Claims of this search.
  std::map<std::pair<std::size_t, const DeviceRequest*>, DeviceMatch> matches;

  const cel::Attribute* attribute(const std::string& name) const {
    const auto found = device->traits.attributes.find(name);
    return found != device->traits.attributes.end() ? &found->second : nullptr;
  }
};

struct NodePool {
  std::vector<const ResourceSlice*> slices;
  std::string repeated_name;
  std::size_t first = 0;  ///< Among the node's devices.
  std::size_t end = 0;
};

class DeviceSearch {
 public:
  DeviceSearch(const std::vector<WantedClaim>& claims, const Node& node, const DeviceState& state)
      : claims_(claims), node_(node), state_(state), chosen_(claims.size()) {
    gather_pools();
  }

  DeviceVerdict run() {
    for (std::size_t claim = 0; claim < claims_.size(); ++claim) prepare(claim);
    if (next_request(0, 0) != Outcome::kFound) return {Refusal::kCannotAllocate};
    DeviceVerdict verdict;
    for (const auto& of_claim : chosen_) {
      DeviceAllocation& allocation = verdict.allocations.emplace_back();
      for (const auto& [request, each] : of_claim) allocation.add(*request, *each->slice, *each->device, node_);
    }
    return verdict;
  }

 private:
  enum class Outcome { kFound, kNotFound, kTooManyDevices };

  struct Step {
    std::size_t claim = 0;
    std::size_t position = 0;  ///< Of the request in the claim.
    const DeviceRequest* request = nullptr;
  };

  using CounterKey = std::tuple<const ResourceSlice*, std::string_view, std::string_view>;

  void gather_pools() {
    for (const ResourceSlice* slice : state_.slices_that_reach(node_)) {
      if (pools_.empty() || !slice->is_in_pool_of(*pools_.back().slices.front())) pools_.emplace_back();
      std::vector<const ResourceSlice*>& slices = pools_.back().slices;
      if (!slices.empty() && slice->generation > slices.front()->generation) slices.clear();
      if (slices.empty() || slice->generation == slices.front()->generation) slices.push_back(slice);
    }
    for (NodePool& pool : pools_) {
      pool.first = devices_.size();
      std::set<std::string_view> names;
      for (const ResourceSlice* slice : pool.slices) {
        for (const Device& device : slice->devices) {
          if (!names.insert(device.name).second && pool.repeated_name.empty()) pool.repeated_name = device.name;
          devices_.push_back(
              {slice, &device, taints_of(device, *slice, state_.catalog()), state_.use_of(*slice, device)});
        }
      }
      pool.end = devices_.size();
      gather_counters(*pool.slices.front());
    }
  }

  void gather_counters(const ResourceSlice& of_pool) {
    for (const ResourceSlice* slice : state_.pool_of(of_pool)) {
      for (const DeviceCounter& each : slice->counters) counters_left_[{slice, each.set, each.name}] += each.amount;
      for (const Device& device : slice->devices) {
        const DeviceState::Use use = state_.use_of(*slice, device);
        if (use.whole + use.shares > 0) consume_counters(*slice, device, 1);
      }
    }
  }

  const ResourceSlice* owner_of(const DeviceCounter& counter, const ResourceSlice& slice) const {
    const ResourceSlice* owner = slice_with_counters(counter.set, slice, state_.pool_of(slice));
    const auto is_it = [&](const DeviceCounter& each) { return each.set == counter.set && each.name == counter.name; };
    return owner != nullptr && std::ranges::any_of(owner->counters, is_it) ? owner : nullptr;
  }

  void consume_counters(const ResourceSlice& slice, const Device& device, int sign) {
    for (const DeviceCounter& each : device.consumes) {
      if (const ResourceSlice* owner = owner_of(each, slice))
        counters_left_[{owner, each.set, each.name}] -= sign * each.amount;
    }
  }

  /// Any counter of the same slice that is overdrawn stands in the way. Only a device's first share needs any.
  bool has_counters(const NodeDevice& candidate) {
    if (candidate.use.shares > 0) return true;
    consume_counters(*candidate.slice, *candidate.device, 1);
    const bool has_all = std::ranges::all_of(candidate.device->consumes, [&](const DeviceCounter& wanted) {
      const ResourceSlice* owner = owner_of(wanted, *candidate.slice);
      return owner != nullptr && std::ranges::all_of(owner->counters, [&](const DeviceCounter& each) {
               return counters_left_[{owner, each.set, each.name}] >= 0;
             });
    });
    consume_counters(*candidate.slice, *candidate.device, -1);
    return has_all;
  }

  const DeviceMatch& match(const Step& step, NodeDevice& candidate) {
    const auto [known, is_new] = candidate.matches.try_emplace({step.claim, step.request});
    DeviceMatch& match = known->second;
    const auto passes = [&](const std::vector<DeviceSelector>& selectors, std::string_view kind,
                            std::string_view name) {
      for (std::size_t i = 0; i < selectors.size(); ++i) {
        const cel::Verdict verdict = selectors[i].compiled->judge(candidate.device->traits);
        if (!verdict.error.empty())
          match.error = fmt::format("{} {}: selector #{}: CEL runtime error: {}", kind, name, i, verdict.error);
        if (!verdict.matches) return false;
      }
      return true;
    };
    if (!is_new) return match;
    const DeviceClass& device_class = *state_.catalog().find<DeviceClass>(step.request->device_class);
    match.matches = passes(device_class.selectors, "class", device_class.key) &&
                    passes(step.request->selectors, "claim", claims_[step.claim].key) &&
                    candidate.slice->reach_of(*candidate.device).has(node_);
    return match;
  }

  bool is_selected(const Step& step, NodeDevice& candidate) {
    const DeviceMatch& found = match(step, candidate);
    if (!found.error.empty()) throw SearchEnd{found.error};
    return found.matches;
  }

  static bool has_capacity(const DeviceRequest& request, const NodeDevice& candidate) {
    return candidate.use.leaves_room_for(request, *candidate.device);
  }

  static bool is_available(const Step& step, const NodeDevice& candidate) {
    return step.request->admin_access ? !candidate.chosen_for.contains(step.claim)
                                      : candidate.use.whole == 0 && candidate.chosen_for.empty();
  }

  bool meets_constraints(const Step& step, const NodeDevice& candidate) const {
    return std::ranges::all_of(claims_[step.claim].spec->constraints, [&](const DeviceConstraint& constraint) {
      if (!constraint.covers(*step.request)) return true;
      const cel::Attribute* value = candidate.attribute(constraint.attribute);
      return value != nullptr && std::ranges::all_of(chosen_[step.claim], [&](const auto& chosen) {
               return !constraint.covers(*chosen.first) ||
                      (*chosen.second->attribute(constraint.attribute) == *value) != constraint.is_distinct;
             });
    });
  }

  static void consume_share(const DeviceRequest& request, NodeDevice& shared, int sign) {
    shared.use.shares += sign;
    const std::vector<Thousandths> amounts = *shared.device->consumed_by(request);
    for (std::size_t i = 0; i < amounts.size(); ++i)
      shared.use.consumed[shared.device->capacities[i].name] += sign * amounts[i];
  }

  bool take(const Step& step, NodeDevice& candidate) {
    if (++tries_ > kMostDeviceTries) throw SearchEnd();
    if (!is_available(step, candidate) || !has_capacity(*step.request, candidate) || !has_counters(candidate) ||
        !step.request->tolerates(candidate.taints)) {
      return false;
    }
    if (!meets_constraints(step, candidate)) {
      if (step.request->count) return false;
      throw SearchEnd{fmt::format(
          "claim {}, request {}: cannot add device {}/{}/{} because a claim constraint would not be satisfied",
          claims_[step.claim].key, step.request->last_name(), candidate.slice->driver, candidate.slice->pool,
          candidate.device->name)};
    }
    if (candidate.use.shares == 0) consume_counters(*candidate.slice, *candidate.device, 1);
    if (candidate.device->is_shareable()) {
      consume_share(*step.request, candidate, 1);
    } else {
      candidate.chosen_for.insert(step.claim);
    }
    chosen_[step.claim].emplace_back(step.request, &candidate);
    return true;
  }

  void give_back(const Step& step, NodeDevice& candidate) {
    chosen_[step.claim].pop_back();
    if (candidate.device->is_shareable()) consume_share(*step.request, candidate, -1);
    candidate.chosen_for.erase(step.claim);
    if (candidate.use.shares == 0) consume_counters(*candidate.slice, *candidate.device, -1);
  }

  std::vector<NodeDevice*> list_all(const Step& step) {
    std::vector<NodeDevice*> all;
    for (const NodePool& pool : pools_) {
      const ResourceSlice& first = *pool.slices.front();
      const bool is_incomplete = std::ssize(pool.slices) != first.slices_in_pool;
      if (is_incomplete || !pool.repeated_name.empty()) {
        throw SearchEnd{
            fmt::format("claim {}, request {}: asks for all devices, but resource pool {}/{} is currently {}",
                        claims_[step.claim].key, step.request->last_name(), first.driver, first.pool,
                        is_incomplete ? "being updated" : "invalid")};
      }
      for (std::size_t i = pool.first; i < pool.end; ++i) {
        if (is_selected(step, devices_[i]) && has_capacity(*step.request, devices_[i])) all.push_back(&devices_[i]);
      }
    }
    return all;
  }

  std::int64_t count_of(const Step& step) const {
    return step.request->count ? *step.request->count : std::ssize(all_.at({step.claim, step.request}));
  }

  void prepare(std::size_t claim) {
    std::int64_t least = 0;
    for (const auto& alternatives : claims_[claim].spec->requests) {
      std::int64_t smallest = INT64_MAX;
      for (const DeviceRequest& request : alternatives) {
        const Step step{claim, 0, &request};
        if (!request.count) all_[{claim, &request}] = list_all(step);
        smallest = std::min(smallest, count_of(step));
      }
      least += smallest;
    }
    if (least <= kMostDevicesInAClaim) return;
    throw SearchEnd{fmt::format("claim {}: number of requested devices {} exceeds the claim limit of {}",
                                claims_[claim].key, least, kMostDevicesInAClaim)};
  }

  Outcome next_request(std::size_t claim, std::size_t position) {
    if (claim == claims_.size()) return Outcome::kFound;
    const auto& requests = claims_[claim].spec->requests;
    if (position == requests.size())
      return next_request(claim + 1, 0) == Outcome::kFound ? Outcome::kFound : Outcome::kNotFound;
    Outcome outcome = Outcome::kTooManyDevices;
    for (const DeviceRequest& request : requests[position]) {
      const Step step{claim, position, &request};
      if (std::ssize(chosen_[claim]) + count_of(step) > kMostDevicesInAClaim) continue;
      const Outcome own = count_of(step) == 0 ? Outcome::kNotFound : next_device(step, 0, 0);
      if (own == Outcome::kFound) return own;
      if (own == Outcome::kNotFound) outcome = own;
    }
    return outcome;
  }

  /// kube-scheduler tries every order of the same devices. The first that works is ascending, so they are taken `from`
  /// some place on, and not at all if too few are left.
  Outcome next_device(const Step& step, std::int64_t taken, std::size_t from) {
    if (taken == count_of(step)) return next_request(step.claim, step.position + 1);
    if (!step.request->count) return go_on_with(step, *all_.at({step.claim, step.request})[taken], taken);
    if (are_too_few(step, from, count_of(step) - taken)) return Outcome::kNotFound;
    for (const NodePool& pool : pools_) {
      if (!pool.repeated_name.empty()) {
        throw SearchEnd{
            fmt::format("pool {} is invalid: duplicate device name {}", pool.slices.front()->pool, pool.repeated_name)};
      }
      for (std::size_t i = std::max(pool.first, from); i < pool.end; ++i) {
        if (!is_available(step, devices_[i]) || !is_selected(step, devices_[i])) continue;
        if (const Outcome outcome = go_on_with(step, devices_[i], taken); outcome != Outcome::kNotFound) return outcome;
      }
    }
    return Outcome::kNotFound;
  }

  Outcome go_on_with(const Step& step, NodeDevice& candidate, std::int64_t taken) {
    if (!take(step, candidate)) return Outcome::kNotFound;
    const Outcome outcome = next_device(step, taken + 1, &candidate - devices_.data());
    if (outcome != Outcome::kFound) give_back(step, candidate);
    return outcome;
  }

  /// False if looking further might meet an error.
  bool are_too_few(const Step& step, std::size_t from, std::int64_t needed) {
    if (std::ranges::any_of(pools_, [](const NodePool& pool) { return !pool.repeated_name.empty(); })) return false;
    for (NodeDevice& each : std::span(devices_).subspan(from)) {
      if (!is_available(step, each)) continue;
      if (!match(step, each).error.empty()) return false;
      if (match(step, each).matches && has_capacity(*step.request, each) && has_counters(each) &&
          step.request->tolerates(each.taints) && meets_constraints(step, each)) {
        needed -= each.device->is_shareable() ? needed : 1;
      }
      if (needed == 0) return false;
    }
    return true;
  }

  const std::vector<WantedClaim>& claims_;
  const Node& node_;
  const DeviceState& state_;
  std::vector<NodePool> pools_;
  std::vector<NodeDevice> devices_;
  std::map<CounterKey, Thousandths> counters_left_;
  std::map<std::pair<std::size_t, const DeviceRequest*>, std::vector<NodeDevice*>> all_;
  std::vector<std::vector<std::pair<const DeviceRequest*, const NodeDevice*>>> chosen_;  ///< By claim.
  std::int64_t tries_ = 0;
};

}  // namespace

DeviceVerdict search_for_devices(const std::vector<WantedClaim>& claims, const Node& node, const DeviceState& state) {
  if (claims.empty()) return {};
  try {
    return DeviceSearch(claims, node, state).run();
  } catch (SearchEnd& end) {
    return {Refusal::kCannotAllocate, std::move(end.error)};
  }
}

}  // namespace stowage::reference
