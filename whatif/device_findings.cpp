#include "whatif/device_findings.h"

#include <algorithm>
#include <vector>

#include <fmt/format.h>

#include "model/device_lookup.h"
#include "reference/device_search.h"

namespace stowage::whatif {
namespace {

/// Finds the first request that cannot be served after those before it, by searching for ever more of them.
class DeviceExaminer {
 public:
  DeviceExaminer(const reference::DeviceState& state, const Node& node) : state_(state), node_(node) {
    const std::vector<const ResourceSlice*> slices = state.slices_that_reach(node);
    for (const ResourceSlice* slice : slices) {
      const auto outdates = [&](const ResourceSlice* other) {
        return other->is_in_pool_of(*slice) && other->generation > slice->generation;
      };
      if (std::ranges::any_of(slices, outdates)) continue;
      for (const Device& device : slice->devices) {
        if (slice->reach_of(device).has(node)) devices_.push_back({slice, &device});
      }
    }
  }

  /// Empty if the claim can be served beside those that were examined before.
  std::string examine(std::string_view name, const DeviceClaimSpec& spec) {
    DeviceClaimSpec begun{.constraints = spec.constraints};
    for (const std::vector<DeviceRequest>& alternatives : spec.requests) {
      begun.requests.push_back(alternatives);
      if (is_served(begun, earlier_)) continue;
      std::vector<std::string> parts;
      for (const DeviceRequest& request : alternatives) {
        begun.requests.back() = {request};
        parts.push_back(fmt::format("request {}: {}", request.name, obstacle_to(request, begun)));
      }
      return fmt::format("claim {}, {}", name, fmt::join(parts, "; "));
    }
    earlier_.push_back({"", &spec});
    return "";
  }

 private:
  struct Candidate {
    const ResourceSlice* slice = nullptr;
    const Device* device = nullptr;
  };
  using Candidates = std::vector<Candidate>;

  bool is_served(const DeviceClaimSpec& spec, std::vector<reference::WantedClaim> claims = {}) const {
    claims.push_back({"", &spec});
    return !reference::search_for_devices(claims, node_, state_).refusal;
  }

  /// Returns the first selector that leaves too few, if there is one.
  static std::string narrow(Candidates& candidates, const std::vector<DeviceSelector>& selectors,
                            std::string_view owner, std::int64_t needed) {
    for (std::size_t i = 0; i < selectors.size(); ++i) {
      const std::size_t before = candidates.size();
      std::erase_if(candidates,
                    [&](const Candidate& each) { return !selectors[i].compiled->judge(each.device->traits).matches; });
      if (candidates.size() < before && falls_short(candidates, needed)) {
        return fmt::format("needs {}, and selector #{}{} matches {} of {} devices ({})", needed, i, owner,
                           candidates.size(), before, selectors[i].expression);
      }
    }
    return "";
  }

  static bool falls_short(const Candidates& candidates, std::int64_t needed) {
    return std::ssize(candidates) < needed &&
           std::ranges::none_of(candidates, [](const Candidate& each) { return each.device->is_shareable(); });
  }

  /// It is the last request of `begun`.
  std::string obstacle_to(const DeviceRequest& request, const DeviceClaimSpec& begun) const {
    const std::int64_t least = request.count.value_or(1);
    Candidates left = devices_;
    if (left.empty()) return "the node has no devices";
    const DeviceClass& device_class = *state_.catalog().find<DeviceClass>(request.device_class);
    if (auto text = narrow(left, device_class.selectors, " of class " + device_class.key, 1); !text.empty())
      return text;
    if (falls_short(left, least))
      return fmt::format("needs {}, and the node has {} of class {}", least, left.size(), device_class.key);
    if (auto text = narrow(left, request.selectors, "", least); !text.empty()) return text;
    if (!is_served({{{request}}})) return describe_use(request, std::move(left));

    DeviceClaimSpec loose{begun.requests};
    if (!is_served(loose, earlier_)) return "the pod's earlier requests need the same devices";
    for (const DeviceConstraint& constraint : begun.constraints) {
      loose.constraints.push_back(constraint);
      if (is_served(loose, earlier_)) continue;
      return fmt::format("too few free devices have {} of {}", constraint.is_distinct ? "distinct values" : "one value",
                         constraint.attribute);
    }
    return "the search takes too long";
  }

  /// Enough devices match.
  std::string describe_use(const DeviceRequest& request, Candidates left) const {
    const std::size_t matching = left.size();
    std::vector<std::string> parts;
    const auto set_aside = [&](std::string_view what, auto test) {
      if (const std::size_t count = std::erase_if(left, test)) parts.push_back(fmt::format("{} {}", count, what));
    };
    set_aside("taken", [&](const Candidate& each) {
      return !request.admin_access && state_.use_of(*each.slice, *each.device).whole > 0;
    });
    set_aside("tainted", [&](const Candidate& each) {
      return !request.tolerates(taints_of(*each.device, *each.slice, state_.catalog()));
    });
    set_aside("short of capacity", [&](const Candidate& each) {
      return !state_.use_of(*each.slice, *each.device).leaves_room_for(request, *each.device);
    });
    const std::int64_t needed = request.count.value_or(std::max<std::int64_t>(1, static_cast<std::int64_t>(matching)));
    if (!falls_short(left, needed)) {
      const bool has_counters =
          std::ranges::any_of(left, [](const auto& each) { return !each.device->consumes.empty(); });
      parts.push_back(
          fmt::format("{} with too little {}", left.size(), has_counters ? "of their counters left" : "capacity"));
    }
    return fmt::format("needs {} of {} matching devices: {}", request.count ? fmt::to_string(needed) : "all", matching,
                       fmt::join(parts, ", "));
  }

  const reference::DeviceState& state_;
  const Node& node_;
  Candidates devices_;
  std::vector<reference::WantedClaim> earlier_;
};

}  // namespace

std::string describe_device_refusal(const reference::Attempt& attempt, const Node& node) {
  const PodDevices& devices = *attempt.devices;
  const reference::DeviceVerdict verdict = attempt.state.devices.judge(devices, attempt.index, node);
  if (!verdict.error.empty()) return "fails with an error: " + verdict.error;
  DeviceExaminer examiner(attempt.state.devices, node);
  for (const PodDevices::Claim& claim : devices.claims) {
    if (claim.allocation() == nullptr) {
      if (std::string text = examiner.examine(claim.name, *claim.spec); !text.empty()) return text;
    } else if (verdict.refusal == Refusal::kClaimUnavailable && !claim.allocation()->reach.has(node)) {
      const std::string& own = claim.allocation()->reach.node;
      return fmt::format("claim {} is allocated {}", claim.name, own.empty() ? "for other nodes" : "on " + own);
    }
  }
  std::string text = devices.extended ? examiner.examine(kExtendedResourcesClaim, devices.extended->spec) : "";
  return text.empty() ? describe_for_one_node({Refusal::kCannotAllocate}) : text;
}

}  // namespace stowage::whatif
