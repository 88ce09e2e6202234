#include "io/read/operators/operators.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include "io/read/decode_rules.h"
#include "io/read/object_reader.h"
#include "io/read/operators/lineage.h"
#include "io/read/operators/workload_kind.h"
#include "io/read/pod_creators.h"
#include "model/kinds.h"

namespace stowage::io {
namespace {

constexpr std::size_t kMostMadeObjects = 1'000'000;
constexpr int kLongestChainOfKinds = 8;

Value text_value(std::string_view text) { return Value::of_text(std::string(text)); }

/// An object of the input whose kind is described.
struct DescribedObject {
  const CustomObject* object = nullptr;
  const WorkloadKind* kind = nullptr;
  std::string ns;
  std::string name;
  bool has_controller = false;
  bool is_expanded = false;

  std::string made_by() const { return fmt::format("{}.{}/{}", kind->kind, kind->group, name); }
};

class Expansion {
 public:
  Expansion(const ExpansionContext& context, const ExpansionSink& sink, Warnings& warnings)
      : context_(context), sink_(sink), warnings_(warnings) {}

  void run(std::span<const CustomObject> objects) {
    for (const auto some : {context_.background, objects}) {
      for (const CustomObject& object : some) kinds_.add(object);
    }
    for (const CustomObject& object : objects) guarded(object, [&] { sort_in(object); });
    if (described_.empty()) return;
    index_context();
    // What one operator's object has created for another is expanded as a part of it, if that still wants it.
    for (const bool have_controllers : {false, true}) {
      for (DescribedObject& each : described_) {
        if (each.has_controller == have_controllers && !each.is_expanded)
          guarded(*each.object, [&] { expand_root(each); });
      }
    }
  }

 private:
  using Key = std::tuple<const WorkloadKind*, std::string, std::string>;  // And the namespace and the name.

  /// The object of the input that is being expanded.
  struct Root {
    const DescribedObject& described;
    std::size_t steps_taken = 0;
  };

  static Key key_for(const WorkloadKind& kind, std::string_view ns, std::string_view name) {
    return {&kind, std::string(kind.is_namespaced ? ns : ""), std::string(name)};
  }

  template <class Work>
  void guarded(const CustomObject& object, Work work) {
    std::string message;
    try {
      return work();
    } catch (const FieldError& error) {
      message = object.explain(error);
    } catch (const ValueError& error) {
      const auto& [read_from, path, line] = error.place;
      const CustomObject& culprit = read_from != nullptr ? *read_from : object;
      message = fmt::format("{}{}: {}: {}{}{}", culprit.source, line > 0 ? fmt::format(":{}", line) : "",
                            culprit.subject, path, path.empty() ? "" : ": ", error.problem);
    }
    if (!sink_.on_error) throw InputError(message);
    sink_.on_error(std::move(message));
  }

  void skip(const CustomObject& object, std::string_view warning) {
    warnings_.add(warning, object.subject);
    if (sink_.skip) sink_.skip(object);
  }

  void sort_in(const CustomObject& object) {
    if (is_workload_kind(object.group(), object.kind)) return;
    const WorkloadKind* kind = kinds_.find(object.group(), object.kind);
    if (kind == nullptr) {
      if (creates_pods(object.root(), object.group(), object.kind)) skip(object, kUnknownCreatorWarning);
    } else if (std::ranges::count(kind->api_versions, object.api_version) == 0) {
      skip(object, "these objects would create pods, but their API versions are not supported, so they are skipped");
    } else if (kind->is_scheduled && !context_.runs_cron_jobs) {
      skip(object,
           "these objects would create pods on a schedule, and are skipped; --run-cronjobs adds one run of each");
    } else {
      const Field metadata = object.root()["metadata"];
      const bool is_generated = !metadata["name"] && metadata["generateName"];
      std::string name(decode_name(metadata[is_generated ? "generateName" : "name"]));
      if (is_generated) name += std::to_string(described_.size());
      const std::string_view ns =
          metadata["namespace"].text().empty() ? context_.default_ns : decode_namespace_in(metadata);
      described_.push_back({&object, kind, std::string(ns), std::move(name), find_controller(metadata).has_value()});
      copies_[key_for(*kind, described_.back().ns, described_.back().name)].push_back(described_.size() - 1);
    }
  }

  void index_context() {
    for (const CustomObject& object : context_.background) {
      const WorkloadKind* kind = kinds_.find(object.group(), object.kind);
      if (kind == nullptr) continue;
      guarded(object, [&] {
        const Field metadata = object.root()["metadata"];
        background_.emplace(key_for(*kind, metadata["namespace"].text_or("default"), metadata["name"].text()), &object);
      });
    }
    for (const Service& each : context_.services) services_.insert(each.ns + '/' + each.name);
    for (const Workload& each : context_.workloads) {
      if (!each.made_by.empty()) expanded_before_.insert(each.pod.ns + '/' + each.made_by);
    }
    context_.catalog.for_each<Autoscaler>([&](const Autoscaler& each) {
      if (each.custom_target_kind.empty()) return;
      const Autoscaler*& kept =
          autoscalers_[fmt::format("{}/{}/{}", each.ns(), each.custom_target_kind, each.target_name)];
      if (kept == nullptr || kept->key < each.key) kept = &each;
    });
  }

  /// With its name and namespace filled in. A manifest gets what only the cluster knows from its copy in a dump.
  Value value_of(const DescribedObject& described) const {
    Value value = Value::of(*described.object);
    const auto complete_from = [&](const Value& copy) {
      const Value identity = Value::mapping(
          {{"uid", copy["metadata"]["uid"]}, {"creationTimestamp", copy["metadata"]["creationTimestamp"]}});
      value = value.merged_with(Value::mapping({{"metadata", identity}, {"status", copy["status"]}}));
    };
    const Key key = key_for(*described.kind, described.ns, described.name);
    for (const std::size_t index : copies_.at(key)) {
      if (&described_[index] != &described && value["status"].is_empty())
        complete_from(Value::of(*described_[index].object));
    }
    if (context_.updates_background && background_.contains(key)) {
      const Value live = Value::of(*background_.at(key));
      complete_from(live);
      if (value["spec"]["replicas"].is_null() && !live["spec"]["replicas"].is_null())
        value = value.merged_with(Value::nested_in({"spec", "replicas"}, live["spec"]["replicas"]));
    }
    const Value metadata =
        Value::mapping({{"name", text_value(described.name)}, {"namespace", text_value(described.ns)}});
    return value.merged_with(Value::mapping({{"apiVersion", text_value(described.object->api_version)},
                                             {"kind", text_value(described.kind->kind)},
                                             {"metadata", metadata}}));
  }

  Value look_up(std::string_view group, std::string_view kind_name, std::string_view ns, std::string_view name) {
    const WorkloadKind* kind = kinds_.find(group, kind_name);
    if (kind == nullptr) return {};
    const Key key = key_for(*kind, ns, name);
    const auto [entry, is_new] = looked_up_.try_emplace(key);
    if (is_new && copies_.contains(key)) {
      entry->second = value_of(described_[copies_.at(key).back()]);
    } else if (is_new && background_.contains(key)) {
      entry->second = Value::of(*background_.at(key));
    }
    return entry->second;
  }

  bool is_in_input(const ObjectKind& kind, std::string_view ns, std::string_view name) const {
    const std::string key = kind.has(ObjectKind::kNamespaced) ? fmt::format("{}/{}", ns, name) : std::string(name);
    if (kind.is<Service>()) return services_.contains(key);
    return kind.type.kind == Removal::Kind::kRecord && context_.catalog.find(kind.type.record_kind, key) != nullptr;
  }

  void begin(DescribedObject& described, const CustomObject& root) const {
    described.is_expanded = true;
    if (sink_.begin)
      sink_.begin({.kind = Removal::Kind::kImplied, .ns = described.ns, .name = described.made_by()}, root);
  }

  void expand_root(DescribedObject& described) {
    begin(described, *described.object);
    const std::string key = described.ns + '/' + described.made_by();
    if (expanded_before_.contains(key)) {
      return warnings_.add("these objects are skipped, since a snapshot or a stream file has their workloads already",
                           described.object->subject);
    }
    Value object = value_of(described);
    if (const auto found = autoscalers_.find(key); found != autoscalers_.end()) {
      const auto live = background_.find(key_for(*described.kind, described.ns, described.name));
      Field replicas = described.object->root()["spec"]["replicas"];
      if (!replicas && context_.updates_background && live != background_.end())
        replicas = live->second->root()["spec"]["replicas"];
      const std::uint32_t bounded = found->second->bound(replicas ? replicas.int32(0) : 1);
      object = object.merged_with(Value::nested_in({"spec", "replicas"}, Value::of_number(bounded)));
    }
    Root root{described};
    expand(object, *described.kind, root, {});
  }

  Evaluation evaluation_of(const Value& object, const Root& root) {
    const Value metadata = object["metadata"];
    const std::string ns(metadata["namespace"].text());
    return {.variables = {metadata["name"], metadata["namespace"], object["apiVersion"], object["kind"], metadata,
                          object["spec"], object["status"]},
            .lookup = [this, ns](auto group, auto kind, auto name) { return look_up(group, kind, ns, name); },
            .exists =
                [this, ns](std::string_view kind, std::string_view name) {
                  const ObjectKind* known = find_kind("", kind);
                  return known != nullptr && is_in_input(*known, ns, name);
                },
            .steps_taken = root.steps_taken};
  }

  /// Returns whether there were any.
  bool give_warnings(const Template& list, Evaluation& evaluation, const Root& root) {
    std::set<std::string> messages;
    list.for_each(evaluation, [&](const Value& each) { messages.emplace(each["message"].required_text()); });
    for (const std::string& message : messages) warnings_.add(message, root.described.object->subject);
    return !messages.empty();
  }

  void expand(const Value& object, const WorkloadKind& kind, Root& root, Lineage lineage) {
    if (++lineage.depth > kLongestChainOfKinds)
      throw ValueError{{},
                       fmt::format("its kinds create each other past the limit of {} levels", kLongestChainOfKinds)};
    if (!object["metadata"]["deletionTimestamp"].is_empty()) return;
    Evaluation evaluation = evaluation_of(object, root);
    Template::bind(kind.variables, evaluation);
    if (kind.finished.evaluate(evaluation).boolean()) return;
    const bool is_suspended = kind.suspended.evaluate(evaluation).boolean();
    lineage.add(object, kind, is_suspended);
    if (is_suspended && !lineage.is_submitted()) return;
    if (!lineage.is_submitted() && names_local_queue(object)) {
      warnings_.add("the queue labels of these objects have no effect, since Kueue does not manage their kinds",
                    root.described.object->subject);
    }
    if (give_warnings(kind.unsupported, evaluation, root)) {
      if (sink_.skip) sink_.skip(*root.described.object);
      return;
    }
    give_warnings(kind.warnings, evaluation, root);
    kind.creates.for_each(evaluation, [&](const Value& made) {
      evaluation.spend(made.weight());
      root.steps_taken = evaluation.steps_taken;
      create(with_defaults(made, object, kind), root, lineage);
      evaluation.steps_taken = root.steps_taken;
    });
    root.steps_taken = evaluation.steps_taken;
  }

  static Value with_defaults(const Value& made, const Value& creator, const WorkloadKind& kind) {
    if (made.kind() != Value::Kind::kMapping || made["kind"].is_empty() || made["metadata"]["name"].is_empty())
      throw ValueError{{}, fmt::format("the WorkloadKind of {} creates something without a kind or a name", kind.kind)};
    const Value metadata = creator["metadata"];
    Value::Children defaults = {{"namespace", metadata["namespace"]}};
    if (!kind.is_scheduled) defaults.emplace_back("creationTimestamp", metadata["creationTimestamp"]);
    if (made["metadata"]["ownerReferences"].is_null()) {
      const Value owner = Value::mapping({{"apiVersion", creator["apiVersion"]},
                                          {"kind", text_value(kind.kind)},
                                          {"name", metadata["name"]},
                                          {"controller", Value::of_boolean(true)}});
      defaults.emplace_back("ownerReferences", Value::list({{"", owner}}));
    }
    return made.merged_with(Value::nested_in({"metadata"}, Value::mapping(std::move(defaults))));
  }

  void create(const Value& made, Root& root, const Lineage& lineage) {
    if (++made_objects_ > kMostMadeObjects)
      throw ValueError{{}, "takes operators' objects past the limit of 1,000,000 objects that they create"};
    const std::string_view group = group_in(made["apiVersion"].text());
    const std::string_view name = made["kind"].text();
    if (const WorkloadKind* kind = kinds_.find(group, name)) {
      const auto found = copies_.find(key_for(*kind, root.described.ns, made["metadata"]["name"].text()));
      if (found == copies_.end()) return expand(made, *kind, root, lineage);
      for (const std::size_t index : found->second) begin(described_[index], *root.described.object);
      return expand(value_of(described_[found->second.back()]), *kind, root, lineage);
    }
    const ObjectKind* known = find_kind(group, name);
    const bool is_workload = known != nullptr && known->type.kind == Removal::Kind::kWorkload;
    if (!is_workload && (known == nullptr || (known->type.kind != Removal::Kind::kRecord && !known->is<Service>()))) {
      throw ValueError{{},
                       fmt::format("its WorkloadKind cannot create the kind {}; {}", in_quotes(name),
                                   name == "Pod" ? "use a PodSet" : "check the kind and its apiVersion")};
    }
    if (is_workload) return decode(lineage.mark(made, root.described.made_by()), *known, root);
    const std::string_view own_name = made["metadata"]["name"].text();
    if (!is_in_input(*known, root.described.ns, own_name) &&
        made_before_.insert(fmt::format("{}/{}/{}", known->name, root.described.ns, own_name)).second) {
      decode(made, *known, root);
    }
  }

  void decode(const Value& made, const ObjectKind& kind, const Root& root) {
    const CustomObject& object = *root.described.object;
    const ValueDocument document(made);
    ObjectReader reader(object.source, ObjectReader::Setting::kFile, warnings_,
                        [&](Change&& change, Field field) { sink_.take(std::move(change), field, object); });
    reader.position = object.position;
    try {
      reader.decode(document.root(), kind.versions.front(), kind.name);
    } catch (const FieldError& error) {
      Value::Place place = document.place_of(error);
      if (place.object != nullptr) throw ValueError{std::move(place), error.problem};
      throw ValueError{
          {},
          document.root().explain(error, "what it creates",
                                  fmt::format("{} {}", kind.name, printable(made["metadata"]["name"].text())))};
    }
  }

  const ExpansionContext& context_;
  const ExpansionSink& sink_;
  Warnings& warnings_;
  WorkloadKinds kinds_;
  std::vector<DescribedObject> described_;
  std::map<Key, std::vector<std::size_t>> copies_;  ///< Indexes of `described_`.
  std::map<Key, const CustomObject*> background_;
  std::map<Key, Value> looked_up_;
  absl::flat_hash_set<std::string> services_;
  // By namespace and `made_by`.
  absl::flat_hash_set<std::string> expanded_before_;
  absl::flat_hash_map<std::string, const Autoscaler*> autoscalers_;

  absl::flat_hash_set<std::string> made_before_;  ///< Apart from workloads.
  std::size_t made_objects_ = 0;
};

}  // namespace

void expand_custom_objects(std::span<const CustomObject> objects, const ExpansionContext& context,
                           const ExpansionSink& sink, Warnings& warnings) {
  if (!objects.empty()) Expansion(context, sink, warnings).run(objects);
}

void splice_custom_objects(std::span<const CustomObject> objects, std::vector<Change>& changes, Warnings& warnings) {
  if (objects.empty()) return;
  Catalog catalog;
  std::vector<Service> services;
  for (const Change& change : changes) {
    if (const auto* record = std::get_if<Record>(&change)) catalog.put(*record);
    if (const auto* service = std::get_if<Service>(&change)) services.push_back(*service);
  }
  std::vector<std::vector<Change>> made(objects.size());
  const auto add = [&](Change change, const CustomObject& root) {
    made[&root - objects.data()].push_back(std::move(change));
  };
  expand_custom_objects(objects, {catalog, services},
                        {[&](Change&& change, Field, const CustomObject& root) { add(std::move(change), root); }, add},
                        warnings);
  std::vector<Change> all;
  auto next = changes.begin();
  for (std::size_t i = 0; i < objects.size(); ++i) {
    for (; next != changes.begin() + static_cast<std::ptrdiff_t>(objects[i].position); ++next)
      all.push_back(std::move(*next));
    std::ranges::move(made[i], std::back_inserter(all));
  }
  std::move(next, changes.end(), std::back_inserter(all));
  changes = std::move(all);
}

}  // namespace stowage::io
