#include "kube/extended_claims.h"

#include <algorithm>
#include <random>
#include <utility>

#include <fmt/format.h>

#include "controlplane/claim_lookup.h"
#include "io/read/decode_rules.h"
#include "kube/paths.h"
#include "model/names.h"

namespace stowage::kube {
namespace {

/// It is as old as `extendedResourceName`.
constexpr std::string_view kExtendedClaimsApi = "resource.k8s.io/v1";

std::string path_of_claim(const std::string& key) { return path_of("resourceclaims", key, kExtendedClaimsApi); }

/// What the API server would make of kube-scheduler's `generateName`.
std::string draw_claim_key(const Pod& pod) {
  constexpr std::string_view kLetters = "bcdfghjklmnpqrstvwxz2456789";
  constexpr std::size_t kLongestStem = 58;
  constexpr int kDrawnLetters = 5;
  std::string key = pod.ns + '/' + (pod.name + "-extended-resources-").substr(0, kLongestStem);
  std::random_device random;
  for (int i = 0; i < kDrawnLetters; ++i) key += kLetters[random() % kLetters.size()];
  return key;
}

Request claim_creation(const std::string& key, const PodIdentity& pod, const Json& requests) {
  const Json owner = Json::object({{"apiVersion", "v1"},
                                   {"kind", "Pod"},
                                   {"name", pod.name},
                                   {"uid", pod.uid},
                                   {"controller", true},
                                   {"blockOwnerDeletion", true}});
  const Json metadata = Json::object({{"name", name_in(key)},
                                      {"annotations", Json::object({{io::kExtendedClaimAnnotation, "true"}})},
                                      {"ownerReferences", Json::list({owner})},
                                      {"finalizers", Json::list({Json(kClaimFinalizer)})}});
  const std::string path = path_of_claim(key);
  return {"POST", path.substr(0, path.rfind('/')),
          io::compact_json({{"apiVersion", kExtendedClaimsApi},
                            {"kind", kKindOf<ResourceClaim>.name},
                            {"metadata", metadata},
                            {"spec", Json::object({{"devices", Json::object({{"requests", requests}})}})}})};
}

Request claim_status_patch(const std::string& pod, const Stamp& stamp, const Json& status) {
  return {"PATCH", path_of("pods", pod) + "/status",
          io::compact_json({{"metadata", Json::object({{"uid", stamp.uid}, {"resourceVersion", stamp.version}})},
                            {"status", Json::object({{"extendedResourceClaimStatus", status}})}}),
          kMergePatch};
}

std::string whole_text_of(const Request& request) { return request.method + request.path + request.body; }

}  // namespace

bool ExtendedClaims::pod_pending(const std::string& key, const Pod& pod, io::Field object) {
  if (pod.spec->requests.extended.empty()) return false;
  File& file = files_[key];
  file.uid = pod.uid;
  file.containers.clear();
  for (const char* list : {"initContainers", "containers"}) {
    for (const io::Field each : object["spec"][list].items()) file.containers.emplace_back(each["name"].text());
  }
  const std::string_view name = object["status"]["extendedResourceClaimStatus"]["resourceClaimName"].text();
  const std::string before = std::exchange(file.shown_claim, name.empty() ? "" : fmt::format("{}/{}", pod.ns, name));
  review(key);
  return file.shown_claim != before && file.shows_other_claim();
}

void ExtendedClaims::claim_changed(const std::string& key) {
  const auto* claim = mirror_.catalog().find<ResourceClaim>(key);
  std::string pod;
  if (claim != nullptr && claim->name_in_owner == kExtendedResourcesClaim) {
    pod = owners_[key] = fmt::format("{}/{}", claim->ns(), claim->owner.name);
    owned_[pod].insert(key);
  } else if (const auto owner = owners_.extract(key)) {
    pod = owner.mapped();
    owned_[pod].erase(key);
    if (owned_[pod].empty()) owned_.erase(pod);
  }
  if (const auto file = files_.find(pod); file != files_.end() && file->second.has_ordered(key)) {
    Order& order = *file->second.order;
    const bool is_allocated = claim != nullptr && claim->allocation;
    // Once the claim has shown the devices, nothing else keeps them.
    if ((std::exchange(order.was_allocated, is_allocated) && !is_allocated) || claim == nullptr) {
      order.failure = fmt::format("resourceclaim {} has been deleted or deallocated meanwhile", name_in(key));
      order.reservation.reset();
    }
  }
  review(pod);
}

void ExtendedClaims::prepare(const Pod& pod, const Prerequisites* prerequisites, Latches& latches) {
  const std::string key = pod.qualified_name();
  const auto file = files_.find(key);
  if (file == files_.end()) return;
  std::optional<Order>& order = file->second.order;
  if (removals_.contains(key)) {
    order = Order{.pod = pod, .failure = "an earlier resourceclaim for its extended resources has yet to be removed"};
  } else if (prerequisites != nullptr && !prerequisites->devices.empty() &&
             prerequisites->devices.back().name == kExtendedResourcesClaim) {
    order = order_for(pod, prerequisites->devices.back(), file->second);
  } else {
    return;
  }
  order->latch = latches.emplace_back(std::make_shared<Latch>());
  latches.back()->add_step();
  review(key);
}

ExtendedClaims::Order ExtendedClaims::order_for(const Pod& pod, ClaimAllocation claim, const File& file) const {
  const ExtendedClaim wanted(*pod.spec, mirror_.catalog());
  std::vector<Json> requests;
  std::vector<Json> mappings;
  for (const ExtendedRequest& each : pod.spec->requests.extended) {
    if (std::ranges::count(wanted.resources, each.resource) == 0) continue;
    const DeviceRequest& request = wanted.spec.requests[requests.size()].front();
    const Json exactly = Json::object(
        {{"deviceClassName", request.device_class}, {"allocationMode", "ExactCount"}, {"count", each.amount}});
    requests.push_back(Json::object({{"name", request.name}, {"exactly", exactly}}));
    mappings.push_back(Json::object({{"containerName", file.containers.at(each.container)},
                                     {"resourceName", each.resource},
                                     {"requestName", request.name}}));
  }
  claim.claim = draw_claim_key(pod);
  return {pod, std::move(claim), Json::list(std::move(requests)), Json::list(std::move(mappings))};
}

void ExtendedClaims::withdraw(const std::string& pod) {
  if (const auto file = files_.find(pod); file != files_.end()) file->second.order.reset();
  review(pod);
}

void ExtendedClaims::forget(const std::string& pod) {
  files_.erase(pod);
  removals_.erase(pod);
}

bool ExtendedClaims::awaits_removal() {
  const Clock::time_point now = Clock::now();
  bool awaits = false;
  for (auto& [pod, since] : removals_) {
    since = since.value_or(now);
    awaits |= now < *since + 3s;
  }
  return awaits;
}

const ResourceClaim* ExtendedClaims::leftover_of(const std::string& pod, const File& file) const {
  const auto owned = owned_.find(pod);
  if (owned == owned_.end()) return nullptr;
  for (const std::string& key : owned->second) {
    const auto* claim = mirror_.catalog().find<ResourceClaim>(key);
    if (claim->owner.uid == file.uid && !file.has_ordered(key)) return claim;
  }
  return nullptr;
}

void ExtendedClaims::review(const std::string& pod) {
  const auto found = files_.find(pod);
  if (found == files_.end()) return;
  const File& file = found->second;
  if (file.shows_other_claim() || leftover_of(pod, file) != nullptr) {
    removals_.try_emplace(pod);
  } else {
    removals_.erase(pod);
    if (!file.order) return;
  }
  if (!with_letters_.insert(pod).second) return;
  const auto sent = std::make_shared<std::string>();
  const auto compose_and_note = [=, this] {
    std::optional<Request> request = compose(pod);
    if (request) *sent = whole_text_of(*request);
    return request;
  };
  // After the binds that are ready to go.
  const std::int64_t rank =
      removals_.contains(pod) ? Outbox::kUrgent : std::int64_t{file.order->pod.spec->priority.value_or(0)} - 1;
  outbox_.post(rank, {compose_and_note, [=, this](const Response& response) { take_answer(pod, *sent, response); }});
}

std::optional<Request> ExtendedClaims::compose(const std::string& pod) {
  with_letters_.erase(pod);
  const auto found = files_.find(pod);
  if (found == files_.end()) return std::nullopt;
  File& file = found->second;
  if (const auto latch = file.order ? file.order->latch.lock() : nullptr; latch && !file.order->failure.empty()) {
    latch->fail(std::string(file.order->failure));  // It calls back.
    return std::nullopt;
  }
  std::optional<Request> request = next_to_remove(pod, file);
  if (!request) request = next_to_fill(pod, file);
  if (!request || whole_text_of(*request) == file.answered) return std::nullopt;
  with_letters_.insert(pod);
  return request;
}

/// The pod's status comes first. Once it has changed, no bind that rested on the claim can take effect.
std::optional<Request> ExtendedClaims::next_to_remove(const std::string& pod, const File& file) const {
  if (file.shows_other_claim()) return claim_status_patch(pod, *mirror_.stamp_of("Pod", pod), Json());
  const ResourceClaim* claim = leftover_of(pod, file);
  if (claim == nullptr) return std::nullopt;
  if (!claim->terminating) return Request{"DELETE", path_of_claim(claim->key)};
  const Json metadata = Json::object({{"$deleteFromPrimitiveList/finalizers", Json::list({Json(kClaimFinalizer)})}});
  return Request{"PATCH", path_of_claim(claim->key), io::compact_json({{"metadata", metadata}}), kStrategicPatch};
}

std::optional<Request> ExtendedClaims::next_to_fill(const std::string& pod, File& file) {
  const std::shared_ptr<Latch> latch = file.order ? file.order->latch.lock() : nullptr;
  if (!latch) return std::nullopt;
  Order& order = *file.order;
  const std::string& key = order.claim.claim;
  const Stamp& stamp = *mirror_.stamp_of("Pod", pod);
  if (!owners_.contains(key) || owners_.at(key) != pod)
    return claim_creation(key, {order.pod.name, stamp.uid}, order.requests);
  if (!order.reservation) {
    order.reservation = devices_.reserve(order.pod, order.claim);
    order.reservation->await([this, pod, key](const std::string& failure) {
      if (const auto waiting = files_.find(pod); waiting != files_.end() && waiting->second.has_ordered(key))
        waiting->second.order->failure = failure;
      review(pod);
    });
  }
  if (!order.reservation->is_open()) return std::nullopt;
  if (file.shown_claim != key) {
    return claim_status_patch(pod, stamp,
                              Json::object({{"requestMappings", order.mappings}, {"resourceClaimName", name_in(key)}}));
  }
  order.latch.reset();
  latch->finish_step();
  return std::nullopt;
}

void ExtendedClaims::take_answer(const std::string& pod, const std::string& request, const Response& response) {
  if (response.is_deferral()) return;
  const auto go_on = [=, this] {
    with_letters_.erase(pod);
    review(pod);
  };
  const auto found = files_.find(pod);
  if (found == files_.end()) return go_on();
  File& file = found->second;
  if (response.ok() || response.status == 404 || response.status == 409) {
    file.answered = request;
    return go_on();
  }
  monitor_.warn("a ResourceClaim for extended resources could not be written",
                fmt::format("{}: {}", pod, response.describe()));
  if (response.is_refusal() && file.order && file.order->failure.empty()) {
    file.order->failure = "the resourceclaim for its extended resources could not be written: " + response.describe();
    return go_on();
  }
  client_.after(1s, go_on);
}

}  // namespace stowage::kube
