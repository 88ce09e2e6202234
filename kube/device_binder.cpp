#include "kube/device_binder.h"

#include <algorithm>
#include <tuple>

#include <fmt/format.h>

#include "model/names.h"

namespace stowage::kube {
namespace {

constexpr std::string_view kResourceClaim = kKindOf<ResourceClaim>.name;

void mark_if(bool condition, absl::flat_hash_set<std::string>& marked, const std::string& key) {
  if (condition) {
    marked.insert(key);
  } else {
    marked.erase(key);
  }
}

bool have_same_devices(const DeviceAllocation& a, const DeviceAllocation& b) {
  const auto device = [](const DeviceResult& each) {
    return std::tie(each.request, each.driver, each.pool, each.device);
  };
  return std::ranges::equal(a.results, b.results, {}, device, device);
}

bool is_reserved_for(const ResourceClaim& claim, std::uint64_t uid) {
  return std::ranges::count(claim.reserved_for, uid, &ResourceClaim::Consumer::uid) > 0;
}

}  // namespace

DeviceBinder::Consumer DeviceBinder::consumer_for(const Pod& pod) const {
  return {{pod.name, mirror_.stamp_of("Pod", pod.qualified_name())->uid}, pod.uid};
}

void DeviceBinder::prepare(const Pod& pod, const Prerequisites* prerequisites, Latches& latches) {
  if (prerequisites == nullptr || prerequisites->devices.empty()) return;
  auto& [consumer, claims] = placed_[pod.qualified_name()] = {consumer_for(pod), {}};
  for (const ClaimAllocation& each : prerequisites->devices) {
    if (each.name == kExtendedResourcesClaim || std::ranges::count(claims, each.claim) > 0) continue;
    claims.push_back(each.claim);
    latches.push_back(reserve(pod, each));
  }
}

std::shared_ptr<Latch> DeviceBinder::reserve(const Pod& pod, const ClaimAllocation& claim) {
  auto latch = std::make_shared<Latch>();
  latch->add_step();
  Work& work = work_[claim.claim];
  std::erase_if(work.leaving, [&](const Consumer& other) { return other.hashed_uid == pod.uid; });
  work.wishes.push_back({consumer_for(pod), claim, latch});
  post(claim.claim, std::int64_t{pod.spec->priority.value_or(0)} - 1);  // After the binds that are ready to go.
  return latch;
}

void DeviceBinder::unreserve(const std::string& pod) {
  const auto placed = placed_.extract(pod);
  if (!placed) return;
  const Consumer& consumer = placed.mapped().first;
  for (const std::string& claim : placed.mapped().second) {
    Work& work = work_[claim];
    std::erase_if(work.wishes, [&](const Wish& each) { return each.pod.uid == consumer.uid; });
    work.leaving.push_back(consumer);
    post(claim);
  }
}

bool DeviceBinder::deallocate(const std::string& claim) {
  work_[claim].version_to_deallocate = mirror_.stamp_of(kResourceClaim, claim)->version;
  post(claim);
  return deallocations_.try_emplace(claim, Clock::now()).second;
}

bool DeviceBinder::awaits_deallocation() const {
  return std::ranges::any_of(deallocations_, [](const auto& each) { return Clock::now() < each.second + 3s; });
}

void DeviceBinder::claim_changed(const std::string& key, std::optional<io::Field> object) {
  mark_if(object && (*object)["spec"]["devices"]["config"], configured_claims_, key);
  mark_if(object && std::ranges::count((*object)["metadata"]["finalizers"].texts(), kClaimFinalizer) > 0,
          protected_claims_, key);
  if (const auto work = work_.find(key); work != work_.end() && !object) work->second.configs.clear();
  deallocations_.erase(key);
  post(key);
}

void DeviceBinder::class_changed(const std::string& name, std::optional<io::Field> object) {
  mark_if(object && (*object)["spec"]["config"], configured_classes_, name);
}

bool DeviceBinder::has_doubts() const {
  return std::ranges::any_of(work_,
                             [](const auto& each) { return each.second.write && !each.second.write->is_answered; });
}

void DeviceBinder::tell(const News& news) {
  for (const auto& [weak, failure] : news) {
    if (const std::shared_ptr<Latch> latch = weak.lock()) failure.empty() ? latch->finish_step() : latch->fail(failure);
  }
}

void DeviceBinder::post(const std::string& key, std::int64_t rank) {
  const auto work = work_.find(key);
  if (work == work_.end() || std::exchange(work->second.has_letter, true)) return;
  outbox_.post(
      rank, {[=, this] { return compose(key); }, [=, this](const Response& response) { take_answer(key, response); }});
}

std::optional<Request> DeviceBinder::compose(const std::string& key) {
  Work& work = work_.at(key);
  const Stamp* stamp = mirror_.stamp_of(kResourceClaim, key);
  if (work.write && (stamp == nullptr || stamp->version != work.write->version)) drop_write(key, work);
  if (work.write) {
    work.has_letter = !work.write->is_answered;
    return work.has_letter ? std::optional(work.write->request) : std::nullopt;
  }
  const News news = settle(key, work);
  const auto* claim = mirror_.catalog().find<ResourceClaim>(key);
  std::optional<Request> request = claim != nullptr ? next_request(*claim, work) : std::nullopt;
  if (!request) work_.erase(key);
  tell(news);
  return request;
}

DeviceBinder::News DeviceBinder::settle(const std::string& key, Work& work) const {
  const auto* claim = mirror_.catalog().find<ResourceClaim>(key);
  News news;
  std::erase_if(work.wishes, [&](const Wish& wish) {
    const std::optional<std::string> outcome = outcome_of(wish, claim);
    if (outcome)
      news.emplace_back(wish.latch, outcome->empty() ? "" : fmt::format("resourceclaim {} {}", name_in(key), *outcome));
    return outcome || wish.latch.expired();
  });
  std::erase_if(work.leaving,
                [&](const Consumer& each) { return claim == nullptr || !is_reserved_for(*claim, each.hashed_uid); });
  if (!work.wishes.empty() || !news.empty()) work.version_to_deallocate.clear();
  return news;
}

std::optional<std::string> DeviceBinder::outcome_of(const Wish& wish, const ResourceClaim* claim) const {
  if (claim == nullptr || claim->terminating) return "has been deleted";
  if (claim->allocation) {
    if (!have_same_devices(*claim->allocation, *wish.claim.allocation)) return "has got other devices meanwhile";
    return is_reserved_for(*claim, wish.pod.hashed_uid) ? std::optional<std::string>("") : std::nullopt;
  }
  // The assumption is what keeps the devices from other claims. It ends once the claim has shown any allocation.
  const AssumedDevices::Assumption* assumed = mirror_.store().surroundings().assumed_devices.find(claim->key);
  if (wish.claim.name != kExtendedResourcesClaim &&
      (assumed == nullptr || assumed->allocation != wish.claim.allocation))
    return "has been deallocated meanwhile";
  if (const std::string_view kind = mirror_.kind_that_hides_devices(); !kind.empty())
    return fmt::format("cannot be allocated while some {} cannot be read", kind);
  return std::nullopt;
}

std::optional<Request> DeviceBinder::next_request(const ResourceClaim& claim, Work& work) {
  const ClaimPatches patches{mirror_.path_of<ResourceClaim>(claim.key),
                             mirror_.stamp_of(kResourceClaim, claim.key)->version};
  Request request;
  if (std::exchange(work.version_to_deallocate, {}) == patches.version) {
    request = patches.deallocate();
  } else if (work.wishes.empty() && work.leaving.empty()) {
    return std::nullopt;
  } else if (!claim.allocation) {
    request = next_to_allocate(claim, patches, work);
  } else if (lacks_stored(patches, work)) {
    request = patches.read_stored();
  } else {
    std::vector<PodIdentity> added;
    for (const Wish& wish : work.wishes) added.push_back(wish.pod);
    request = patches.change_reservations(work.stored, added,
                                          std::vector<PodIdentity>(work.leaving.begin(), work.leaving.end()));
  }
  if (!request.body.empty()) work.write = {request, patches.version};
  return request;
}

/// What has been read is no older than the version of that time, so a write for that version loses nothing.
bool DeviceBinder::lacks_stored(const ClaimPatches& patches, Work& work) {
  if (std::exchange(work.version_of_stored, patches.version) != patches.version) work.stored.clear();
  return work.stored.empty();
}

/// A driver's parameters must be copied as they are, so they are read again from the API server.
Request DeviceBinder::next_to_allocate(const ResourceClaim& claim, const ClaimPatches& patches, Work& work) {
  const ClaimAllocation& planned = work.wishes.front().claim;
  for (const auto& [name, requests] : classes_in(*planned.allocation, claim.spec)) {
    if (!configured_classes_.contains(name) || work.configs.contains(name)) continue;
    work.config_asked_for = name;
    return {.path = mirror_.path_of<DeviceClass>(name)};
  }
  if (configured_claims_.contains(claim.key) && !work.configs.contains("")) {
    work.config_asked_for.emplace();
    return {.path = patches.path};
  }
  if (!protected_claims_.contains(claim.key)) {
    if (!configured_claims_.contains(claim.key)) return patches.add_finalizer();
    return lacks_stored(patches, work) ? patches.read_stored() : patches.add_finalizer(work.stored);
  }
  mirror_.hold_devices(planned);
  std::vector<PodIdentity> pods;
  for (const Wish& wish : work.wishes) pods.push_back(wish.pod);
  return patches.allocate(*planned.allocation, claim.spec, work.configs, pods);
}

void DeviceBinder::take_answer(const std::string& key, const Response& response) {
  Work& work = work_.at(key);
  const std::optional<std::string> config = std::exchange(work.config_asked_for, std::nullopt);
  News news;
  if (response.is_deferral()) {
    if (work.write && !work.write->was_in_doubt) drop_write(key, work);
    return;
  }
  work.has_letter = false;
  if (config) {
    std::optional<DriverConfigs> read = response.ok() ? read_driver_configs(response.body) : std::nullopt;
    if (read) {
      work.configs[*config] = *std::move(read);
    } else {
      news = give_up(key, work, response);
    }
  } else if (!work.write) {
    work.stored = response.ok() ? response.body : "";
    if (work.stored.empty()) news = give_up(key, work, {.status = response.status, .failure = response.failure});
  } else if (response.ok() || response.status == 404 || response.status == 409) {
    work.write->is_answered = true;  // The watch is about to say how.
  } else {
    if (response.is_refusal()) news = give_up(key, work, response);
    work.write->was_in_doubt |= !response.is_refusal();
    if (!work.write->was_in_doubt) drop_write(key, work);
  }
  if (work.write && !work.write->is_answered) {
    client_.after(1s, [=, this] { post(key); });
  } else {
    post(key);
  }
  tell(news);
}

DeviceBinder::News DeviceBinder::give_up(const std::string& key, Work& work, const Response& response) {
  monitor_.warn("a ResourceClaim could not be written", fmt::format("{}: {}", key, response.describe()));
  News news;
  for (const Wish& wish : std::exchange(work.wishes, {}))
    news.emplace_back(wish.latch,
                      fmt::format("resourceclaim {} could not be reserved: {}", name_in(key), response.describe()));
  work.leaving.clear();
  return news;
}

void DeviceBinder::drop_write(const std::string& key, Work& work) {
  work.write.reset();
  mirror_.drop_hold_on_devices(key);
}

}  // namespace stowage::kube
