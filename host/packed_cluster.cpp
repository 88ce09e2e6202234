#include "host/packed_cluster.h"

#include <tuple>

#include "host/rules/image_locality.h"

namespace stowage::host {

/// Builds a PackedCluster in two rounds, because which sets a pod falls into is known only once every rule has asked
/// for its own. The first round compiles each distinct *shape*, a pod without its labels.
class Classifier {
 public:
  Classifier(PackedCluster& packed, const Backlog& backlog, Residents& residents, ImageIndex& images)
      : packed_(packed),
        backlog_(backlog),
        residents_(residents),
        resources_(backlog, residents, packed.resources_, packed.columns_),
        images_(backlog, images, packed.columns_),
        ports_(packed.ports_),
        affinities_(packed.affinities_) {}

  void run() {
    compile_shapes();
    const std::span<const Resident> residents = residents_.of_concern([&] {
      return Concerns{packed_.sets_.first_clauses(), ports_.wanted_numbers(), backlog_.queue()};
    });
    Memberships unused;
    const Pod* previous = nullptr;
    for (const Resident& resident : residents) {
      if (std::exchange(previous, resident.pod) != resident.pod) affinities_.add_carrier_sets(*resident.pod, unused);
      unused.clear();
    }
    split_by_labels();
    count_in(residents);
    split_by_reach(packed_, class_of_entry_);
  }

 private:
  void compile_shapes() {
    using Shape = std::tuple<ByValue<PodSpec>, std::string_view, ByValue<LabelSelector>, bool>;
    absl::flat_hash_map<Shape, std::uint32_t> shapes;
    // Growing a map would hash each spec and selector again, by then a cache miss each.
    const std::size_t likely = std::max(backlog_.cluster().workloads.size(), backlog_.queue().size() / 16);
    shapes.reserve(likely);
    demands_.reserve(likely);
    packed_.sets_.reserve(2 * likely);
    packed_.tables_.reserve(2 * likely);
    class_of_entry_.reserve(backlog_.queue().size());
    for (const QueueEntry& entry : backlog_.queue()) {
      const Shape shape{{entry.pod->spec.get()}, entry.pod->ns, {entry.default_selector}, entry.pinned_to.empty()};
      const auto [known, is_new] = shapes.try_emplace(shape, shapes.size());
      if (is_new) compile_shape(entry, packed_.classes_.emplace_back());
      class_of_entry_.push_back(known->second);
    }
  }

  void compile_shape(const QueueEntry& entry, PodClass& shape) {
    const PodSpec& spec = *entry.pod->spec;
    const Profile& profile = *entry.profile;
    const Pipeline*& pipeline = pipelines_[&profile];
    if (pipeline == nullptr) pipeline = &packed_.pipelines_.emplace_back(profile);
    shape.pipeline = pipeline;
    if (auto error = scoring_error(spec, profile)) shape.scoring_error = std::make_shared<Explanation>(*error);

    shape.statics = &packed_.statics_.compile(spec, profile);
    shape.pinned = !entry.pinned_to.empty() || shape.statics->is_pinned();

    DemandDraft draft;
    resources_.compile(spec.requests, profile, draft);
    images_.compile(spec, profile, draft);
    shape.demand = &store(draft, *pipeline);

    if (profile.runs(Plugin::kNodePorts, Stage::kFilter)) ports_.compile(spec, shape.terms);
    shape.spread.compile(entry, {packed_.nodes_, packed_.sets_, packed_.tables_, *shape.statics, shape.pinned},
                         shape.terms);
    shape.affinity = affinities_.compile(*entry.pod, profile, shape.terms);
    affinities_.add_carrier_sets(*entry.pod, shape.memberships);
  }

  const kernels::Demand& store(const DemandDraft& draft, const Pipeline& pipeline) {
    std::vector<kernels::Row>& rows = packed_.columns_.rows;
    const std::size_t first_row = rows.size();
    kernels::Demand demand = draft.demand;
    DemandKey key{&pipeline, {static_cast<std::int64_t>(demand.most_image_bytes)}};
    const auto append = [&](const Rows& some) {
      const kernels::Range range{static_cast<std::uint32_t>(rows.size()), static_cast<std::uint32_t>(some.size())};
      rows.insert(rows.end(), some.begin(), some.end());
      key.second.push_back(range.size);
      for (const kernels::Row& row : some) key.second.insert(key.second.end(), {row.column, row.amount});
      return range;
    };
    demand.needs = append(draft.needs);
    demand.fit = append(draft.fit);
    demand.balance = append(draft.balance);
    demand.images = append(draft.images);

    const auto [known, is_new] = demands_.try_emplace(std::move(key), &packed_.demands_.emplace_back(demand));
    if (!is_new) {
      packed_.demands_.pop_back();
      rows.resize(first_row);
    }
    return *known->second;
  }

  /// A shape's first set of memberships takes the shape's place, and any others get copies.
  void split_by_labels() {
    struct Variant {
      const QueueEntry* entry = nullptr;
      Memberships selected_by;
    };
    std::vector<Variant> variants(packed_.classes_.size());
    absl::flat_hash_map<std::pair<std::uint32_t, Memberships>, std::uint32_t> further_variants;
    for (std::size_t i = 0; i < backlog_.queue().size(); ++i) {
      std::uint32_t& id = class_of_entry_[i];
      Variant variant{&backlog_.queue()[i], {}};
      packed_.sets_.add_memberships(*variant.entry->pod, variant.selected_by);
      if (variants[id].entry == nullptr) {
        variants[id] = std::move(variant);
      } else if (variant.selected_by != variants[id].selected_by) {
        const auto [known, is_new] = further_variants.try_emplace({id, variant.selected_by}, variants.size());
        if (is_new) {
          packed_.classes_.push_back(packed_.classes_[id]);
          variants.push_back(std::move(variant));
        }
        id = known->second;
      }
    }
    for (std::size_t id = 0; id < variants.size(); ++id) {
      complete(packed_.classes_[id], *variants[id].entry, variants[id].selected_by);
    }
  }

  void complete(PodClass& pod_class, const QueueEntry& entry, const Memberships& selected_by) {
    const PodSpec& spec = *entry.pod->spec;
    pod_class.spread.bind_to(entry.pod->labels);
    pod_class.affinity.bind_to(selected_by);
    affinities_.add_symmetric_terms(spec, *entry.profile, selected_by, pod_class.terms);
    pod_class.list_topology_filters();
    pod_class.memberships.insert(pod_class.memberships.end(), selected_by.begin(), selected_by.end());
    for (const HostPort& port : spec.ports) ports_.add_memberships(port, pod_class.memberships);
    pod_class.footprint = packed_.resources_.footprint(spec.requests);
  }

  void count_in(std::span<const Resident> residents) {
    const auto scope = packed_.nodes_.time_packing();
    Memberships memberships;
    const Pod* previous = nullptr;
    for (const Resident& resident : residents) {
      if (std::exchange(previous, resident.pod) != resident.pod) {
        memberships.clear();
        packed_.add_memberships(*resident.pod, memberships);
        for (const HostPort& port : resident.pod->spec->ports) ports_.add_memberships(port, memberships);
      }
      for (PodSet* set : memberships) set->add(packed_.nodes_.id_of(resident.node));
    }
  }

  using DemandKey = std::pair<const Pipeline*, absl::InlinedVector<std::int64_t, 22>>;

  PackedCluster& packed_;
  const Backlog& backlog_;
  Residents& residents_;
  ResourceCompiler resources_;
  ImageCompiler images_;
  PortCompiler& ports_;
  AffinityCompiler& affinities_;
  std::vector<std::uint32_t> class_of_entry_;
  absl::flat_hash_map<const Profile*, const Pipeline*> pipelines_;
  absl::flat_hash_map<DemandKey, const kernels::Demand*> demands_;
};

static Claims look_up_claims(const Backlog& backlog, kernels::PhaseClock& clock) {
  const kernels::PhaseClock::Scope scope(clock, kernels::Phase::kClassing, "stowage::look_up_claims");
  return Claims(backlog);
}

PackedCluster::PackedCluster(PackedNodes& nodes, const Backlog& backlog, Residents& residents,
                             kernels::PhaseClock& clock)
    : backlog_(backlog),
      residents_(residents),
      columns_(nodes.columns()),
      nodes_(nodes.table()),
      resources_(nodes.resources()),
      statics_(nodes),
      claims_(look_up_claims(backlog, clock)) {
  const kernels::PhaseClock::Scope scope(clock, kernels::Phase::kClassing, "stowage::classify");
  columns_.clear_rules();
  if (backlog.policy() != nullptr)
    policy_ = std::make_unique<PolicyRun>(backlog, claims_, residents.list(nodes_.node_count()));
  Classifier(*this, backlog, residents, nodes.images()).run();
}

void PackedCluster::add_memberships(const Pod& pod, Memberships& memberships) {
  affinities_.add_carrier_sets(pod, memberships);
  sets_.add_memberships(pod, memberships);
}

}  // namespace stowage::host
