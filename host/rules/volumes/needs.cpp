#include "host/rules/volumes/needs.h"

#include <bit>

#include "host/pack/listed_nodes.h"
#include "model/sort_unique.h"

namespace stowage::host {
namespace {

bool has_zone_labels(const Volume& volume) {
  return !volume.labels.empty() &&
         std::ranges::any_of(kVolumeZoneLabels, [&](std::string_view key) { return volume.labels.contains(key); });
}

}  // namespace

bool VolumeTopology::admits(const Node& node) const {
  return !lacks_volume_ && std::ranges::all_of(by_affinity_, [&](const Volume* each) { return each->reaches(node); }) &&
         std::ranges::all_of(by_zone_, [&](const Volume* each) { return each->is_in_zone_of(node); }) &&
         std::ranges::all_of(selected_nodes_, [&](std::string_view name) { return name == node.name; });
}

/// A list that has all of the nodes and perhaps others, if one can be had without looking at every node.
std::optional<std::vector<NodeId>> VolumeTopology::narrow_down(NodeTable& table) const {
  if (lacks_volume_) return std::vector<NodeId>();
  if (!selected_nodes_.empty()) {
    const NodeId node = table.find(selected_nodes_.front());
    return std::vector<NodeId>(node == kNoNode ? 0 : 1, node);
  }
  std::optional<std::vector<NodeId>> shortest;
  for (const Volume* volume : by_affinity_) {
    std::optional<std::vector<NodeId>> nodes(std::in_place);
    for (auto term = volume->affinity.begin(); nodes && term != volume->affinity.end(); ++term) {
      if (const auto listed = listed_by(*term, table)) {
        nodes->insert(nodes->end(), listed->begin(), listed->end());
      } else {
        nodes.reset();
      }
    }
    if (nodes && (!shortest || nodes->size() < shortest->size())) shortest = std::move(nodes);
  }
  return shortest;
}

std::span<const NodeId> VolumeTopology::nodes(NodeTable& table) const {
  if (nodes_) return *nodes_;
  nodes_ = narrow_down(table);
  if (!nodes_) nodes_.emplace(table.occupied_rows());
  sort_unique(*nodes_);
  std::erase_if(*nodes_, [&](NodeId node) { return !admits(table[node]); });
  return *nodes_;
}

VolumeNeeds VolumeCompiler::compile(const Mounts& mounts, const Profile& profile) {
  const bool binds = profile.runs(Plugin::kVolumeBinding, Stage::kFilter);
  const bool checks_zones = profile.runs(Plugin::kVolumeZone, Stage::kFilter);
  VolumeTopology topology;
  for (const Mounts::Use& use : mounts.claims) {
    const ClaimState& claim = *use.state;
    if (binds && claim.is_bound && !topology.lacks_volume_) {
      topology.lacks_volume_ = claim.volume == nullptr;
      if (claim.volume != nullptr && !claim.volume->affinity.empty()) topology.by_affinity_.push_back(claim.volume);
    }
    if (binds && claim.is_waiting() && !claim.selected_node.empty())
      topology.selected_nodes_.push_back(claim.selected_node);
    if (checks_zones && use.is_named && claim.volume != nullptr && has_zone_labels(*claim.volume)) {
      topology.by_zone_.push_back(claim.volume);
    }
  }
  return {&mounts, intern(topology), signature_of(mounts, profile)};
}

const VolumeTopology* VolumeCompiler::topology_of(const Volume& volume) {
  VolumeTopology topology;
  if (!volume.affinity.empty()) topology.by_affinity_.push_back(&volume);
  return intern(topology);
}

const VolumeTopology* VolumeCompiler::intern(const VolumeTopology& topology) {
  if (!topology.lacks_volume_ && topology.by_affinity_.empty() && topology.by_zone_.empty() &&
      topology.selected_nodes_.empty()) {
    return nullptr;
  }
  spelling_.assign(1, topology.lacks_volume_ ? '!' : '=');
  for (const Volume* volume : topology.by_affinity_) {
    spelling_ += 'a';
    for (const NodeSelectorTerm& term : volume->affinity) {
      spelling_ += term.name.empty() ? 't' : 'n';
      spell(term.labels);
    }
  }
  for (const Volume* volume : topology.by_zone_) {
    spelling_ += 'z';
    for (const std::string_view key : kVolumeZoneLabels) {
      const std::string* value = volume->labels.find(key);
      spell(value != nullptr ? std::string_view(*value) : "");
    }
  }
  for (const std::string_view name : topology.selected_nodes_) {
    spelling_ += 's';
    spell(name);
  }
  const auto [entry, is_new] = topologies_.try_emplace(spelling_, topology);
  VolumeTopology& kept = entry->second;
  if (!is_new) return &kept;

  const auto read = [&](const LabelColumn& key) {
    if (key.domain_count() > 0 && std::ranges::count(kept.keys_, &key) == 0) kept.keys_.push_back(&key);
  };
  for (const Volume* volume : kept.by_affinity_) {
    for (const NodeSelectorTerm& term : volume->affinity) {
      for (const Requirement& requirement : term.labels) read(nodes_.column(requirement.key));
    }
  }
  for (const std::string_view key :
       std::span(kVolumeZoneLabels).first(kept.by_zone_.empty() ? 0 : kVolumeZoneLabels.size())) {
    read(nodes_.column(key));
  }
  if (!kept.selected_nodes_.empty()) read(nodes_.names());
  return &kept;
}

std::uint32_t VolumeCompiler::signature_of(const Mounts& mounts, const Profile& profile) {
  spelling_.clear();
  if (!mounts.disks.empty() && profile.runs(Plugin::kVolumeRestrictions, Stage::kFilter)) spelling_ += 'd';
  if (filters_.has_limits() && profile.runs(Plugin::kNodeVolumeLimits, Stage::kFilter)) {
    for (const Attachable& each : attachables_of(mounts, true)) {
      if (!filters_.is_limited(each.driver)) continue;
      spelling_ += 'l';
      spell(each.driver);
    }
    if (filters_.is_limited(kPortworxDriver))
      spelling_.append(std::ranges::count(attachables_of(mounts, false), kPortworxDriver, &Attachable::driver), 'p');
  }
  if (profile.runs(Plugin::kVolumeBinding, Stage::kFilter)) spell_waiting_claims(mounts);
  return spelling_.empty() ? 0 : signatures_.try_emplace(spelling_, signatures_.size() + 1).first->second;
}

void VolumeCompiler::spell_waiting_claims(const Mounts& mounts) {
  for (const Mounts::Use& use : mounts.claims) {
    const ClaimState& state = *use.state;
    const bool is_repeated = std::ranges::find(mounts.claims, &state, &Mounts::Use::state) != &use;
    if (!state.is_waiting() || is_repeated || (state.selected_node.empty() && !state.pool->can_refuse())) continue;
    const ClaimSpec& spec = state.claim->spec;
    spelling_ += 'w';
    spell(spec.storage_class);
    spell(state.selected_node);
    spell(state.pool->reserves_for(*state.key) ? std::string_view(*state.key) : "");
    spell(state.pool->size_matters() || state.pool->reserves_for(*state.key) || mounts.claims.size() > 1 ? spec.bytes
                                                                                                         : 0);
    spell(spec.attributes_class);
    spell(spec.access_modes * 2 + (spec.is_block ? 1 : 0));
    spell(spec.selector.value_or(LabelSelector{}).requirements);
  }
}

void VolumeCompiler::spell(std::int64_t number) {
  const auto bytes = std::bit_cast<std::array<char, sizeof number>>(number);
  spelling_.append(bytes.data(), bytes.size());
}

void VolumeCompiler::spell(std::string_view text) {
  spell(std::ssize(text));
  spelling_ += text;
}

void VolumeCompiler::spell(const std::vector<Requirement>& requirements) {
  spell(std::ssize(requirements));
  for (const auto& [key, op, values] : requirements) {
    spell(key);
    spelling_ += static_cast<char>(op);
    spell(std::ssize(values));
    for (const std::string& value : values) spell(value);
  }
}

}  // namespace stowage::host
