#include "kube/claim_binder.h"

#include <fmt/format.h>

#include "io/read/decode_rules.h"
#include "model/names.h"

namespace stowage::kube {
namespace {

bool is_bound(const Claim& claim) { return claim.bind_completed && !claim.spec.volume.empty(); }

/// The metadata of a patch that annotates just this version of an object.
Json annotated(const Stamp& stamp, std::string_view key, std::string_view value) {
  return Json::object({{"resourceVersion", stamp.version}, {"annotations", Json::object({{key, value}})}});
}

}  // namespace

void ClaimBinder::prepare(const Pod& pod, const std::string& node, const Prerequisites* prerequisites,
                          Latches& latches) {
  if (!pod.volumes || !mirror_.profile_of(pod).runs(Plugin::kVolumeBinding, Stage::kFilter)) return;
  for (const ClaimUse& use : pod.volumes->claims) {
    const Claim* claim = mirror_.catalog().find<Claim>(use.claim_key(pod.ns, pod.name));
    if (claim == nullptr || is_bound(*claim)) continue;
    const auto& latch = latches.emplace_back(std::make_shared<Latch>());
    latch->add_step();
    awaited_.emplace(claim->key, Awaited{latch, node, !claim->selected_node.empty()});
    if (prerequisites == nullptr) continue;
    const auto binding = std::ranges::find(prerequisites->claims, claim->key, &ClaimBinding::claim);
    if (binding != prerequisites->claims.end()) write(*binding, node, latch);
  }
}

void ClaimBinder::write(const ClaimBinding& binding, const std::string& node, const std::weak_ptr<Latch>& latch) {
  const auto on_response = [=](const Response& response) {
    if (const auto held = latch.lock(); held && !response.ok() && !response.is_deferral())
      held->fail(fmt::format("claim {} could not be prepared: {}", name_in(binding.claim), response.describe()));
  };
  outbox_.post(
      Outbox::kUrgent,
      {[=, this] { return latch.expired() ? std::nullopt : compose(binding, node, *latch.lock()); }, on_response});
}

std::optional<Request> ClaimBinder::compose(const ClaimBinding& binding, const std::string& node, Latch& latch) const {
  const Claim* claim = mirror_.catalog().find<Claim>(binding.claim);
  if (claim == nullptr || is_bound(*claim)) return std::nullopt;
  const Stamp& stamp = *mirror_.stamp_of("PersistentVolumeClaim", binding.claim);
  if (binding.volume.empty()) {
    if (!claim->selected_node.empty()) return std::nullopt;
    const Json metadata = annotated(stamp, io::kSelectedNodeAnnotation, node);
    return Request{"PATCH", path_of("persistentvolumeclaims", binding.claim),
                   io::compact_json({{"metadata", metadata}}), kMergePatch};
  }
  const Volume* volume = mirror_.catalog().find<Volume>(binding.volume);
  if (volume != nullptr && volume->claim == binding.claim) return std::nullopt;
  if (volume == nullptr || !volume->claim.empty()) {
    latch.fail(fmt::format("volume {} is no longer free", binding.volume));
    return std::nullopt;
  }
  const Json metadata =
      annotated(*mirror_.stamp_of("PersistentVolume", binding.volume), "pv.kubernetes.io/bound-by-controller", "yes");
  const Json reference = Json::object({{"apiVersion", "v1"},
                                       {"kind", "PersistentVolumeClaim"},
                                       {"namespace", namespace_in(binding.claim)},
                                       {"name", name_in(binding.claim)},
                                       {"uid", stamp.uid}});
  return Request{"PATCH", path_of("persistentvolumes", binding.volume),
                 io::compact_json({{"metadata", metadata}, {"spec", Json::object({{"claimRef", reference}})}}),
                 kMergePatch};
}

std::optional<std::string> ClaimBinder::outcome_of(const std::string& key, Awaited& awaited) const {
  const auto failure = [&](std::string_view what) { return fmt::format("claim {} {}", name_in(key), what); };
  const Claim* claim = mirror_.catalog().find<Claim>(key);
  if (claim == nullptr || claim->terminating) return failure("has been deleted");
  if (is_bound(*claim)) {
    const Volume* volume = mirror_.catalog().find<Volume>(claim->spec.volume);
    const auto node = mirror_.store().bound().find_node(awaited.node);
    if (volume == nullptr) return std::nullopt;
    return node && volume->reaches(mirror_.store().nodes()[*node]) ? ""
                                                                   : failure("got a volume out of its node's reach");
  }
  // A provisioner that cannot serve the node takes the annotation away.
  if (claim->selected_node != awaited.node && (awaited.was_selected || !claim->selected_node.empty()))
    return failure("could not be provisioned for node " + awaited.node);
  awaited.was_selected = !claim->selected_node.empty();
  return std::nullopt;
}

void ClaimBinder::claim_changed(const std::string& key) {
  for (auto [each, end] = awaited_.equal_range(key); each != end;) {
    const std::shared_ptr<Latch> latch = each->second.latch.lock();
    const std::optional<std::string> outcome = latch ? outcome_of(key, each->second) : std::nullopt;
    each = !latch || outcome ? awaited_.erase(each) : std::next(each);
    if (outcome) outcome->empty() ? latch->finish_step() : latch->fail(*outcome);
  }
}

}  // namespace stowage::kube
