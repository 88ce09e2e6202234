#include "controlplane/resource_claims.h"

#include <algorithm>

#include <fmt/format.h>

#include "model/names.h"
#include "model/stable_hash.h"

namespace stowage {
namespace {

const DeviceRequest* first_without_class(const DeviceClaimSpec& spec, const Catalog& catalog) {
  for (const auto& alternatives : spec.requests) {
    for (const DeviceRequest& request : alternatives) {
      if (catalog.find<DeviceClass>(request.device_class) == nullptr) return &request;
    }
  }
  return nullptr;
}

/// kube-scheduler draws a random UUID. This one has the same form, and is the same in every run.
std::string share_id_for(const std::string& claim, std::uint64_t seed) {
  const std::uint64_t high = stable_hash(claim, seed);
  const std::uint64_t low = stable_hash(claim, high);
  return fmt::format("{:08x}-{:04x}-4{:03x}-8{:03x}-{:012x}", high >> 32, high >> 16 & 0xffff, high & 0xfff, low >> 52,
                     low & 0xffff'ffff'ffff);
}

}  // namespace

bool ResourceClaimState::is_reserved_for(const Pod& pod) const {
  return pod.uid != 0 && std::ranges::count(reserved_for, pod.uid, &ResourceClaim::Consumer::uid) > 0;
}

std::optional<std::string> PodDevices::rejection() const {
  if (!fault.empty()) return fault;
  for (const Claim& claim : claims) {
    const ResourceClaimState* state = claim.state;
    if (claim.allocation() == nullptr && claim.lacks_class != nullptr) {
      return fmt::format("request {}: device class {} does not exist", claim.lacks_class->name,
                         claim.lacks_class->device_class);
    }
    if (state == nullptr) continue;
    // The API server would refuse what kube-scheduler writes in these two cases.
    if (claim.is_repeat && (!state->allocation || state->is_new))
      return fmt::format(R"(the pod names the unallocated resourceclaim "{}" twice)", state->claim->name());
    if (state->placed_pods + state->reserved_for.size() >= kMostReservations && !state->is_reserved_for(*entry->pod))
      return fmt::format(R"(resourceclaim "{}" is reserved for {} pods already)", state->claim->name(),
                         kMostReservations);
  }
  return std::nullopt;
}

bool PodDevices::may_deallocate(const Claim& claim) const {
  return claim.allocation() != nullptr && !claim.state->is_reserved_for_others_than(*entry->pod) &&
         entry->profile->runs(Plugin::kDynamicResources, Stage::kPostFilter) &&
         !entry->profile->first_broken(Stage::kFilter);
}

ResourceClaims::ResourceClaims(const Backlog& backlog, Observer observer)
    : backlog_(backlog), observer_(std::move(observer)) {
  for (const QueueEntry& entry : backlog.queue()) {
    if (entry.has_devices && entry.held_back == nullptr &&
        entry.profile->runs(Plugin::kDynamicResources, Stage::kPreFilter) &&
        entry.profile->runs(Plugin::kDynamicResources, Stage::kFilter)) {
      add(entry);
    }
  }
}

void ResourceClaims::add(const QueueEntry& entry) {
  const Catalog& catalog = backlog_.cluster().catalog;
  FoundClaims found = find_claims_of(entry, backlog_.cluster());
  PodDevices& devices = pods_.emplace_back(PodDevices{.entry = &entry, .fault = std::move(found.fault)});
  for (const auto& [name, claim, spec] : found.claims) {
    ResourceClaimState* state = claim != nullptr ? &state_of(*claim) : nullptr;
    const bool is_repeat = state != nullptr && std::ranges::count(devices.claims, state, &PodDevices::Claim::state) > 0;
    devices.claims.push_back({name, spec, state, first_without_class(*spec, catalog), is_repeat});
  }
  if (ExtendedClaim extended(*entry.pod->spec, catalog); !extended.resources.empty())
    devices.extended = std::make_unique<ExtendedClaim>(std::move(extended));
  by_entry_.resize(backlog_.queue().size());
  by_entry_[&entry - backlog_.queue().data()] = &devices;
}

ResourceClaimState& ResourceClaims::state_of(const ResourceClaim& claim) {
  ResourceClaimState& state = named_[&claim];
  if (std::exchange(state.claim, &claim) != nullptr) return state;
  if (claim.allocation) {
    state.allocation = std::make_shared<DeviceAllocation>(*claim.allocation);
    state.reserved_for = claim.reserved_for;
  }
  const AssumedDevices::Assumption* assumed = backlog_.cluster().assumed_devices.find(claim.key);
  if (assumed == nullptr) return state;
  if (assumed->allocation) state.allocation = assumed->allocation;
  state.is_new = assumed->allocation != nullptr;
  if (!state.allocation) return state;
  for (const std::string_view pod : assumed->pods) {
    const std::string_view name = name_in(pod);
    state.placed_pods += std::ranges::count(state.reserved_for, name, &ResourceClaim::Consumer::name) == 0 ? 1 : 0;
  }
  return state;
}

void ResourceClaims::report_allocations() const {
  backlog_.cluster().catalog.for_each<ResourceClaim>([&](const ResourceClaim& claim) {
    if (claim.allocation) observer_(*claim.allocation, 1);
  });
  backlog_.cluster().assumed_devices.for_each_allocation([&](const DeviceAllocation& each) { observer_(each, 1); });
}

std::string ResourceClaims::key_in_search(const PodDevices& devices, PodIndex pod, std::size_t position) const {
  for (const PodDevices::Claim& claim : devices.claims) {
    if (claim.allocation() != nullptr || position-- > 0) continue;
    return claim.state != nullptr ? claim.state->claim->key
                                  : fmt::format("{}-{}", backlog_.qualified_name(pod), claim.name);
  }
  return fmt::format("{}/{}", devices.entry->pod->ns, kExtendedResourcesClaim);
}

std::size_t ResourceClaims::first_own_state(const PodDevices& devices, PodIndex pod) {
  const auto [first, is_new] = first_own_.try_emplace(pod, own_.size());
  for (std::size_t left = is_new ? devices.claims.size() + (devices.extended ? 1 : 0) : 0; left > 0; --left)
    own_.emplace_back();
  return first->second;
}

void ResourceClaims::reserve(const PodDevices& devices, PodIndex pod, NewAllocations made) {
  auto* next = made.begin();
  const auto reserve_one = [&](ResourceClaimState& state, std::string_view name) {
    ResourceClaimState reserved = state;
    if (!state.allocation) {
      for (DeviceResult& result : next->results) {
        if (!result.share_id) continue;
        result.share_id = share_id_for(fmt::format("{}/{}", backlog_.qualified_name(pod), name),
                                       devices.entry->pod->uid + (&result - next->results.data()));
      }
      reserved.allocation = std::make_shared<DeviceAllocation>(std::move(*next++));
      reserved.is_new = true;
    }
    reserved.placed_pods += state.is_reserved_for(*devices.entry->pod) ? 0 : 1;
    change(state, std::move(reserved));
  };
  std::size_t own = first_own_state(devices, pod);
  for (const PodDevices::Claim& claim : devices.claims) {
    if (!claim.is_repeat) reserve_one(claim.state != nullptr ? *claim.state : own_[own], claim.name);
    ++own;
  }
  if (next != made.end()) reserve_one(own_[own], kExtendedResourcesClaim);
}

void ResourceClaims::release(const PodDevices& devices, PodIndex pod) {
  const auto release_one = [&](ResourceClaimState& state) {
    if (!state.allocation || state.is_reserved_for(*devices.entry->pod)) return;
    ResourceClaimState released = state;
    if (--released.placed_pods == 0 && state.is_new) released = {state.claim};
    change(state, std::move(released));
  };
  std::size_t own = first_own_state(devices, pod);
  for (const PodDevices::Claim& claim : devices.claims) {
    if (!claim.is_repeat) release_one(claim.state != nullptr ? *claim.state : own_[own]);
    ++own;
  }
  if (devices.extended) release_one(own_[own]);
}

void ResourceClaims::deallocate(const ResourceClaim& claim) { change(state_of(claim), {&claim}); }

void ResourceClaims::change(ResourceClaimState& state, ResourceClaimState to) {
  changes_.emplace_back(&state, state);
  replace(state, std::move(to));
}

void ResourceClaims::replace(ResourceClaimState& state, ResourceClaimState to) {
  if (state.allocation && !to.allocation) observer_(*state.allocation, -1);
  if (!state.allocation && to.allocation) observer_(*to.allocation, 1);
  state = std::move(to);
}

void ResourceClaims::roll_back(std::size_t change_count) {
  for (; changes_.size() > change_count; changes_.pop_back())
    replace(*changes_.back().first, std::move(changes_.back().second));
}

std::vector<ClaimAllocation> ResourceClaims::allocations_of(const PodDevices& devices, PodIndex pod) const {
  std::vector<ClaimAllocation> allocations;
  const auto first = first_own_.find(pod);
  if (first == first_own_.end()) return allocations;
  const auto add_one = [&](const ResourceClaimState& state, std::string_view name) {
    if (!state.allocation) return;
    allocations.push_back(
        {std::string(name), state.claim != nullptr ? state.claim->key : "", state.allocation, state.is_new});
  };
  std::size_t own = first->second;
  for (const PodDevices::Claim& claim : devices.claims) {
    add_one(claim.state != nullptr ? *claim.state : own_[own], claim.name);
    ++own;
  }
  if (devices.extended) add_one(own_[own], kExtendedResourcesClaim);
  return allocations;
}

void ResourceClaims::add_prerequisites(const Plan& plan, std::map<PodIndex, Prerequisites>& by_pod) const {
  for (const PodDevices& devices : pods_) {
    const PodIndex end = devices.entry->end();
    for (PodIndex pod = devices.entry->first; (pod = plan.next_placed(pod, end)) < end; ++pod)
      by_pod.try_emplace(by_pod.end(), pod)->second.devices = allocations_of(devices, pod);
  }
}

}  // namespace stowage
