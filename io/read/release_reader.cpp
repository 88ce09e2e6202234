#include "io/read/release_reader.h"

#include <algorithm>

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "io/read/cluster_reader.h"
#include "io/read/decode_objects.h"
#include "io/read/decode_rules.h"
#include "io/read/pod_creators.h"
#include "io/read/template_digest.h"
#include "model/kinds.h"

namespace stowage::io {
namespace {

UpdateStrategy decode_update_strategy(Field spec, Workload::Kind kind) {
  using enum UpdateStrategy::Type;
  const bool is_deployment = kind == Workload::Kind::kDeployment;
  if (!is_deployment && kind != Workload::Kind::kDaemonSet && kind != Workload::Kind::kStatefulSet) return {};
  const Field field = spec[is_deployment ? "strategy" : "updateStrategy"];
  if (field["type"].choice_or_first({"RollingUpdate", is_deployment ? "Recreate" : "OnDelete"}) == 1)
    return {is_deployment ? kRecreate : kOnDelete};
  const Field rolling = field["rollingUpdate"];
  const Portion quarter{25, true};
  const Portion surge = decode_portion(rolling["maxSurge"], INT32_MAX).value_or(is_deployment ? quarter : Portion{});
  const Portion unavailable = is_deployment ? quarter : Portion{surge.number == 0 ? 1 : 0};
  return {kRollingUpdate, surge, decode_portion(rolling["maxUnavailable"]).value_or(unavailable),
          rolling["partition"] ? static_cast<std::uint32_t>(rolling["partition"].int32(0)) : 0};
}

RolloutFields decode_rollout_fields(Field object, Workload::Kind kind) {
  const Field spec = object["spec"];
  const Field status = object["status"];
  RolloutFields fields{digest_of(object), decode_update_strategy(spec, kind)};
  fields.states_paused = static_cast<bool>(spec["paused"]);
  if (kind == Workload::Kind::kStatefulSet) fields.update_revision = status["updateRevision"].text();
  if (kind == Workload::Kind::kJob) {
    fields.is_suspended = spec["suspend"].boolean_or(false);
    fields.succeeded = status["succeeded"] ? status["succeeded"].int32(0) : 0;
    const std::uint32_t parallelism = spec["parallelism"] ? spec["parallelism"].int32(0) : 1;
    fields.replicas = fields.is_suspended ? 0 : parallelism;
  } else if (spec["replicas"]) {
    fields.replicas = spec["replicas"].int32(0);
  }
  return fields;
}

/// A misspelt field would leave the default in its place, and with it another answer.
void require_sound_strategy(Field spec, const ReleasedWorkload& released, Warnings& warnings) {
  using enum Workload::Kind;
  const Workload::Kind kind = released.workload.kind;
  if (kind != kDeployment && kind != kDaemonSet && kind != kStatefulSet) return;
  const Field field = spec[kind == kDeployment ? "strategy" : "updateStrategy"];
  if (const Field other = spec[kind == kDeployment ? "updateStrategy" : "strategy"]) {
    warnings.add("these fields are ignored, since Kubernetes 1.34 does not have them there",
                 fmt::format("{} spec.{}", title_of(released), other.key()));
  }
  field.allow_only({"type", "rollingUpdate"});
  const UpdateStrategy& strategy = released.fields.strategy;
  if (strategy.type != UpdateStrategy::Type::kRollingUpdate) return;
  const Field rolling = field["rollingUpdate"];
  rolling.allow_only({"maxUnavailable", kind == kStatefulSet ? "partition" : "maxSurge"});
  if (strategy.max_surge.number == 0 && strategy.max_unavailable.number == 0)
    rolling["maxUnavailable"].fail("may not be 0 when maxSurge is 0");
  if (kind == kDaemonSet && strategy.max_surge.number > 0 && strategy.max_unavailable.number > 0)
    rolling["maxUnavailable"].fail("must be 0 when maxSurge is not");
}

void move_to_namespace(Change& object, const std::string& ns) {
  const auto rename = [&](auto& record) { record.key.replace(0, record.key.find('/'), ns); };
  std::visit(Overloaded{[&](Pod& pod) { pod.ns = ns; }, [&](Workload& workload) { workload.pod.ns = ns; },
                        [&](Service& service) { service.ns = ns; }, [&](Record& record) { std::visit(rename, record); },
                        [](auto&) {}},
             object);
}

class ReleaseBuilder {
 public:
  ReleaseBuilder(const std::string& ns, Warnings& warnings) : ns_(ns), warnings_(warnings) {}

  void add(Change object, Field field) {
    if (std::holds_alternative<Node>(object)) field["kind"].fail("a release has no nodes; give them with the cluster");
    if (kind_of(object)->has(ObjectKind::kNamespaced) && field["metadata"]["namespace"].text().empty()) {
      release_.guesses_namespace = ns_.empty();
      if (!ns_.empty()) move_to_namespace(object, ns_);
    }
    std::optional<ReleaseHook> hook = decode_release_hook(field["metadata"]);
    if (auto* pod = std::get_if<Pod>(&object)) {
      keep({.workload = {.kind = Workload::Kind::kJob, .pod = std::move(*pod)}, .hook = hook, .is_bare_pod = true});
    } else if (auto* workload = std::get_if<Workload>(&object)) {
      RolloutFields fields = decode_rollout_fields(field, workload->kind);
      ReleasedWorkload released{std::move(*workload), std::move(fields), hook};
      require_sound_strategy(field["spec"], released, warnings_);
      keep(std::move(released));
    } else if (!hook || hook->on_install != ReleaseHook::Time::kNever ||
               hook->on_upgrade != ReleaseHook::Time::kNever) {
      release_.others.push_back(std::move(object));
    }
  }

  /// From the subject of a warning, "KIND NAME" or "KIND NAMESPACE/NAME", for a kind that nothing can describe.
  void add_unknown(const std::string& subject) {
    const std::pair<std::string, std::string> words = absl::StrSplit(subject, absl::MaxSplits(' ', 1));
    const std::size_t slash = words.second.find('/');
    Pod named{.name = words.second.substr(slash + 1), .position = UINT64_MAX};
    if (slash != std::string::npos || !ns_.empty())
      named.ns = slash != std::string::npos ? words.second.substr(0, slash) : ns_;
    keep({.workload = {.kind = Workload::Kind::kPodSet, .pod = std::move(named)},
          .object = OperatorObject{.kind = words.first, .reason = std::string(kUnknownPodsReason)}});
  }

  Release finish() && { return std::move(release_); }

 private:
  void keep(ReleasedWorkload released) {
    const std::string key = title_of(released) + (released.hook ? '/' + released.hook->events : "");
    const auto [entry, is_new] = positions_.try_emplace(key, release_.workloads.size());
    if (is_new) return release_.workloads.push_back(std::move(released));
    warnings_.inform(kReleasedTwiceWarning, title_of(released));
    released.workload.pod.position = release_.workloads[entry->second].workload.pod.position;
    release_.workloads[entry->second] = std::move(released);
  }

  const std::string& ns_;
  Warnings& warnings_;
  Release release_;
  std::map<std::string, std::size_t> positions_;
};

}  // namespace

std::optional<ReleaseHook> decode_release_hook(Field metadata) {
  const auto argo = find_annotation(metadata, "argocd.argoproj.io/hook");
  const auto events = argo ? argo : find_annotation(metadata, "helm.sh/hook");
  if (!events || events == "Sync") return std::nullopt;
  const auto weight = find_annotation(metadata, argo ? "argocd.argoproj.io/sync-wave" : "helm.sh/hook-weight");
  ReleaseHook hook{.events = std::string(*events), .weight = parse_integer(weight.value_or("")).value_or(0)};
  const std::vector<std::string> listed = absl::StrSplit(hook.events, absl::ByAnyChar(", "));
  const auto has = [&](const std::string& event) { return std::ranges::count(listed, event) > 0; };
  const auto time_on = [&](const std::string& action) {
    if (has("pre-" + action) || has("PreSync")) return ReleaseHook::Time::kBefore;
    return has("post-" + action) || has("PostSync") ? ReleaseHook::Time::kAfter : ReleaseHook::Time::kNever;
  };
  hook.on_install = time_on("install");
  hook.on_upgrade = time_on("upgrade");
  return hook;
}

Release read_release(const std::vector<std::string>& paths, const std::string& ns, ReleasedObjects& objects,
                     Warnings& warnings) {
  if (const auto fault = ns.empty() ? std::nullopt : fault_in_name(ns)) throw InputError("--namespace: " + *fault);
  ReleaseBuilder builder(ns, warnings);
  std::uint64_t position = 0;
  bool has_objects = false;
  for (const std::string& path : paths) {
    for (const std::filesystem::path& file : files_in(path)) {
      Source source = load(file);
      ObjectReader reader(source.name, file == path ? ObjectReader::Setting::kFile : ObjectReader::Setting::kFolder,
                          warnings, [&](Change&& object, Field field) { builder.add(std::move(object), field); });
      reader.position = position;
      reader.custom_sink = [&](CustomObject object) { objects.add(std::move(object)); };
      for_each_document(source, [&](Field object, ListType implied) { reader.read(object, implied); });
      position = reader.position;
      has_objects |= reader.tally().objects > 0 && !reader.tally().has_kindless;
      if (reader.tally().has_kindless)
        warnings.add("these files hold something other than Kubernetes objects, which is skipped", source.name);
    }
  }
  if (!has_objects && position == 0)
    throw InputError("--apply: there are no objects to apply; did the command that renders them fail?");
  const auto unknown = std::ranges::find(warnings.list(), kUnknownCreatorWarning, &Warning::message);
  for (const std::string& subject : unknown != warnings.list().end() ? unknown->subjects : std::vector<std::string>())
    builder.add_unknown(subject);
  return std::move(builder).finish();
}

DetailsCollector::DetailsCollector(const Release& release) {
  for (const ReleasedWorkload& each : release.workloads) {
    namespaces_.insert(each.workload.pod.ns);
    names_.insert(each.workload.pod.name);
  }
  for (const Change& each : release.others) {
    if (const auto* autoscaler = std::get_if<Autoscaler>(std::get_if<Record>(&each))) {
      namespaces_.emplace(autoscaler->ns());
      names_.insert(autoscaler->target_name);
    }
  }
}

void DetailsCollector::inspect(const Change& object, Field field) {
  if (const auto* pod = std::get_if<Pod>(&object); pod != nullptr && namespaces_.contains(pod->ns)) {
    const auto cost = parse_integer(find_annotation(field["metadata"], kDeletionCostAnnotation).value_or(""));
    if (!cost || *cost < INT32_MIN || *cost > INT32_MAX) return;
    const std::lock_guard lock(mutex_);
    details_.deletion_costs[pod->qualified_name()] = static_cast<std::int32_t>(*cost);
  }
  const auto* workload = std::get_if<Workload>(&object);
  if (workload == nullptr || !namespaces_.contains(workload->pod.ns)) return;
  if (!names_.contains(workload->pod.name) && !names_.contains(workload->pod.owner.name)) return;
  RolloutFields fields = decode_rollout_fields(field, workload->kind);
  const std::lock_guard lock(mutex_);
  details_.workloads[title_of(*workload)] = std::move(fields);
}

}  // namespace stowage::io
