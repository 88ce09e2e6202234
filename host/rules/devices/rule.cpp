#include "host/rules/devices/rule.h"

#include <algorithm>

#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include "model/hashing.h"

namespace stowage::host {

Devices::RunData::RunData(const Backlog& backlog)
    : claims(backlog, [this](const DeviceAllocation& allocation, int sign) { inventory->count(allocation, sign); }),
      kinds(backlog.cluster().catalog) {
  absl::flat_hash_set<ByValue<DeviceClaimSpec>> distinct;
  const auto note = [&](const DeviceClaimSpec& spec) {
    const DeviceClaimSpec*& first_equal = first_equals[&spec];
    if (first_equal != nullptr) return;
    const auto [known, is_new] = distinct.insert({&spec});
    first_equal = known->pointer;
    if (is_new) kinds.note(spec);
  };
  for (const PodDevices& devices : claims.all()) {
    for (const PodDevices::Claim& claim : devices.claims) note(*claim.spec);
    if (devices.extended) note(devices.extended->spec);
  }
}

void Devices::begin_run(const Backlog& backlog) {
  run_.reset();
  if (std::ranges::none_of(backlog.queue(), varies_by_pod)) return;
  run_ = std::make_unique<RunData>(backlog);
  if (!run_->claims.are_used()) return run_.reset();
  run_->inventory.emplace(backlog.cluster().catalog, nodes_, run_->kinds);
  run_->claims.report_allocations();
  run_->inventory->make_sites();
}

Devices::Needs Devices::needs_of(const QueueEntry& entry) {
  Needs needs{run_->claims.of(entry)};
  if (needs.devices == nullptr) return needs;
  needs.is_rejected = needs.devices->rejection().has_value();
  if (needs.is_rejected) return needs;

  const ExtendedClaim* extended = needs.devices->extended.get();
  DemandKey key({}, extended != nullptr ? run_->first_equals.at(&extended->spec) : nullptr,
                extended != nullptr && needs.devices->claims.empty());
  Specs& specs = std::get<0>(key);
  std::vector<NodeReach> reaches;
  for (const PodDevices::Claim& claim : needs.devices->claims) {
    const DeviceAllocation* allocation = claim.allocation();
    if (allocation == nullptr) specs.push_back(run_->first_equals.at(claim.spec));
    if (allocation != nullptr && !allocation->reach.is_everywhere()) reaches.push_back(allocation->reach);
  }
  if (!reaches.empty()) needs.confined_to = &confinement_to(std::move(reaches));
  if (specs.empty() && extended == nullptr) return needs;

  auto demand = run_->demands.find(key);
  if (demand == run_->demands.end())
    demand = run_->demands
                 .try_emplace(key, std::vector(specs.begin(), specs.end()), *needs.devices, nodes_, *run_->inventory)
                 .first;
  demand->second.catch_up(run_->kinds);
  needs.demand = &demand->second;
  return needs;
}

const Devices::Confinement& Devices::confinement_to(std::vector<NodeReach> reaches) {
  const auto [known, is_new] = run_->confinements.try_emplace(std::move(reaches));
  Confinement& confinement = known->second;
  if (!is_new) return confinement;
  confinement.reaches = &known->first;
  confinement.nodes = nodes_within(known->first.front(), nodes_);
  for (const NodeReach& reach : known->first) {
    std::erase_if(confinement.nodes, [&](NodeId node) { return !reach.has(nodes_[node]); });
    if (!reach.node.empty()) confinement.keys.push_back(&nodes_.names());
    for (const NodeSelectorTerm& term : reach.terms) {
      if (!term.name.empty()) confinement.keys.push_back(&nodes_.names());
      for (const Requirement& each : term.labels) confinement.keys.push_back(&nodes_.column(each.key));
    }
  }
  return confinement;
}

bool Devices::Needs::admits(const NodeTable& nodes, NodeId node) const {
  return confined_to == nullptr ||
         std::ranges::all_of(*confined_to->reaches, [&](const NodeReach& reach) { return reach.has(nodes[node]); });
}

std::optional<std::string> Devices::rejection(Plugin, const QueueEntry& entry, PodIndex) const {
  const PodDevices* devices = run_ ? run_->claims.of(entry) : nullptr;
  return devices != nullptr ? devices->rejection() : std::nullopt;
}

bool Devices::Watch::collect(const Devices& rule, const Needs& needs, std::vector<NodeId>& nodes) {
  if (needs.demand == nullptr) return true;
  const std::span<const NodeId> log = rule.run_->inventory->log();
  const std::optional<std::size_t> read = std::exchange(log_read_, log.size());
  if (!read || log.size() - *read > rule.nodes_.node_count()) return false;
  nodes.insert(nodes.end(), log.begin() + static_cast<std::ptrdiff_t>(*read), log.end());
  return true;
}

std::optional<Refusal> Devices::refusal_on(NodeId node, const Needs& needs) const {
  if (needs.is_rejected || (needs.demand != nullptr && !needs.demand->answer_on(node).is_found))
    return Refusal::kCannotAllocate;
  return needs.admits(nodes_, node) ? std::nullopt : std::optional(Refusal::kClaimUnavailable);
}

NodeVerdict Devices::Trial::judge(const Attempt<Devices>& attempt, Plugin) {
  const DeviceDemand* demand = attempt.needs.demand;
  if (demand != nullptr && demand->answer_on(attempt.node).fault) return {NodeVerdict::Kind::kError};
  return NodeVerdict::by(attempt.rule.refusal_on(attempt.node, attempt.needs));
}

void Devices::record_undoing(Journal& journal) {
  journal.record([&claims = run_->claims, before = run_->claims.change_count()] { claims.roll_back(before); });
}

void Devices::reserve(const PodStep& step, Journal& journal) {
  const Needs needs = needs_of(*step.pod.entry);
  if (!needs.any()) return;
  assert_that(!refusal_on(step.node, needs), "a pod is placed only where it gets its devices");
  NewAllocations made;
  if (needs.demand != nullptr) {
    const DeviceInventory& inventory = *run_->inventory;
    const DeviceInventory::Site& site = inventory.site_of(step.node);
    made.resize(needs.demand->claims_on(step.node));
    for (const auto& [claim, slot, request] : needs.demand->answer_on(step.node).picks)
      made[claim].add(*request, inventory.slice_in(site, slot), inventory.device_in(site, slot), nodes_[step.node]);
  }
  record_undoing(journal);
  run_->claims.reserve(*needs.devices, *step.pod.queued, std::move(made));
}

void Devices::after_withdrawal(const PodStep& step, Journal& journal) {
  const PodDevices* devices = run_ ? run_->claims.of(*step.pod.entry) : nullptr;
  if (devices == nullptr) return;
  record_undoing(journal);
  run_->claims.release(*devices, *step.pod.queued);
}

void Devices::deallocate(const ResourceClaim& claim, Journal& journal) {
  record_undoing(journal);
  run_->claims.deallocate(claim);
}

std::string Devices::describe_error(const Needs& needs, PodIndex pod, NodeId node) const {
  const DeviceInventory& inventory = *run_->inventory;
  const DeviceInventory::Site& site = inventory.site_of(node);
  const auto& [sort, position, request, number, fit] = *needs.demand->answer_on(node).fault;
  const std::string claim = "claim " + run_->claims.key_in_search(*needs.devices, pod, position);
  switch (sort) {
    case DeviceFault::Sort::kSelector:
      return fmt::format("{}: selector #{}: CEL runtime error: {}",
                         fit->is_of_class ? "class " + request->device_class : claim, fit->selector, fit->error);
    case DeviceFault::Sort::kTooManyDevices:
      return fmt::format("{}: number of requested devices {} exceeds the claim limit of {}", claim, number,
                         kMostDevicesInAClaim);
    case DeviceFault::Sort::kPoolNotReadyForAll:
      return fmt::format("{}, request {}: asks for all devices, but resource pool {}/{} is currently {}", claim,
                         request->last_name(), site.pools[number].first_slice->driver,
                         site.pools[number].first_slice->pool,
                         site.stock->layout->pools[number].is_incomplete ? "being updated" : "invalid");
    case DeviceFault::Sort::kBrokenConstraint:
      return fmt::format("{}, request {}: cannot add device {}/{}/{} because a claim constraint would not be satisfied",
                         claim, request->last_name(), inventory.slice_in(site, number).driver,
                         inventory.slice_in(site, number).pool, inventory.device_in(site, number).name);
    case DeviceFault::Sort::kInvalidPool: break;
  }
  return fmt::format("pool {} is invalid: duplicate device name {}", site.pools[number].first_slice->pool,
                     site.pools[number].repeated_name);
}

void Devices::add_caveats(const QueueEntry& entry, const Backlog& backlog, const Plan& /*plan*/, Warnings& warnings) {
  if (!entry.has_devices || entry.held_back != nullptr) return;
  const Catalog& catalog = backlog.cluster().catalog;
  const auto warn = [&](std::string_view message) { warnings.add(message, entry.describe(backlog.nodes())); };
  if (entry.pod->resource_claims && !entry.profile->runs(Plugin::kDynamicResources, Stage::kFilter))
    warn("these pods get no devices, since their profile does not run DynamicResources");
  bool has_quota = false;
  catalog.for_each<ResourceQuota>([&](const ResourceQuota& quota) {
    has_quota |= quota.key.starts_with(entry.pod->ns + '/') && std::ranges::any_of(quota.limits, [](const auto& limit) {
                   return limit.resource.find(".resource.k8s.io") != std::string::npos;
                 });
  });
  const auto is_to_be_made = [](const FoundClaims::Claim& each) { return each.claim == nullptr; };
  if (has_quota && entry.pod->uid != 0 && entry.workload == nullptr &&
      std::ranges::any_of(find_claims_of(entry, backlog.cluster()).claims, is_to_be_made))
    warn("these pods exist and their ResourceClaims do not, perhaps for a quota; they are placed as if they had them");
}

}  // namespace stowage::host
