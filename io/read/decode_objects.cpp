#include "io/read/decode_objects.h"

#include <algorithm>

#include <absl/container/flat_hash_set.h>

#include "io/read/decode_devices.h"
#include "io/read/decode_gpus.h"
#include "io/read/decode_groups.h"
#include "io/read/decode_pod_spec.h"
#include "io/read/decode_policy.h"
#include "io/read/decode_queues.h"
#include "io/read/decode_rules.h"
#include "io/read/decode_storage.h"
#include "io/read/decode_topology.h"
#include "model/kinds.h"

namespace stowage::io {
namespace {

std::string_view decode_name_if_any(Field name) { return name.text().empty() ? "" : decode_name(name); }

/// All of a pod that does not come from a template.
Pod decode_identity(Field metadata, std::uint64_t position) {
  Pod pod{.ns = std::string(decode_namespace_in(metadata)),
          .created = decode_time(metadata["creationTimestamp"]),
          .position = position,
          .terminating = decode_time(metadata["deletionTimestamp"]).has_value()};
  if (const Field name = metadata["name"]; name || !metadata["generateName"]) {
    pod.name = decode_name(name);
  } else {
    pod.name = std::string(decode_name(metadata["generateName"])) + std::to_string(position);
  }
  if (const std::optional<Field> owner = find_controller(metadata)) {
    pod.owner = {std::string((*owner)["apiVersion"].text()), std::string((*owner)["kind"].required_text()),
                 std::string((*owner)["name"].required_text())};
  }
  return pod;
}

bool says_preempted(Field status) {
  for (const Field each : status["conditions"].items()) {
    if (each["type"].text() == "DisruptionTarget") {
      return each["status"].text() == "True" && each["reason"].text() == "PreemptionByScheduler";
    }
  }
  return false;
}

bool says_unready(Field status, std::string_view phase) {
  const Field::Children conditions = status["conditions"].items();
  for (const Field each : conditions) {
    if (each["type"].text() == "Ready") return each["status"].text() != "True";
  }
  return !conditions.empty() || !(phase.empty() || phase == "Running");
}

bool has_empty_dir(Field volumes) {
  bool has_one = false;
  for (const Field each : volumes.items()) has_one = has_one || each["emptyDir"];
  return has_one;
}

/// Who and where a pod is, as opposed to what it asks for.
Pod decode_status(Field object, std::uint64_t position) {
  const Field metadata = object["metadata"];
  const Field status = object["status"];
  Pod pod = decode_identity(metadata, position);
  pod.uid = decode_uid(metadata["uid"]);
  pod.labels = decode_labels(metadata["labels"]);
  const Field spec = object["spec"];
  pod.run_seconds = decode_run_seconds(spec);
  pod.node_name = decode_name_if_any(spec["nodeName"]);
  pod.started = decode_time(status["startTime"]).value_or(kNotStarted);
  pod.is_static = find_annotation(metadata, kMirrorAnnotation) || pod.owner.kind == "Node";
  pod.is_preempted = pod.terminating && says_preempted(status);
  pod.nominated_node = status["nominatedNodeName"].text();
  const std::string_view phase = status["phase"].text();
  pod.finished = phase == "Succeeded" || phase == "Failed";
  pod.is_starting = phase == "Pending";
  pod.is_unready = says_unready(status, phase);
  return pod;
}

/// A pod may ask for GPUs in its metadata.
void set_spec(PodSpec&& spec, Field metadata, Pod& pod) {
  if (pod.node_name.empty()) {
    decode_gpu_request(metadata, spec);
  } else {
    pod.gpu_shares = decode_gpus_of_bound_pod(metadata, pod.labels, spec);
  }
  pod.spec = std::make_shared<PodSpec>(std::move(spec));
}

/// Whether the disruption controller has written a budget's status since its spec last changed.
bool has_current_status(Field budget) {
  const Field status = budget["status"];
  for (const Field each : status["conditions"].items()) {
    if (each["reason"].text() == "SyncFailed") return true;  // That leaves `observedGeneration` behind.
  }
  const auto generation_in = [](Field field) { return field ? field.integer(0, INT64_MAX) : 0; };
  const std::int64_t observed = generation_in(status["observedGeneration"]);
  if (observed > 0) return observed >= generation_in(budget["metadata"]["generation"]);
  return status && status["expectedPods"].text() != "0";  // A new budget has zeros, as has one from --dry-run.
}

void require_containers(Field spec) {
  if (!spec) spec.fail("is required");
  if (spec["containers"].items().empty()) spec["containers"].fail("must have at least one container");
}

std::uint32_t decode_count(Field field, std::uint32_t fallback) {
  return field ? static_cast<std::uint32_t>(field.int32(0)) : fallback;
}

/// Such as "1,3-5".
Ordinals decode_indexes(Field field) {
  Ordinals ranges;
  for (std::string_view rest = field.text(); !rest.empty();) {
    const std::string_view range = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(rest.size(), range.size() + 1));
    const auto first = parse_integer(range.substr(0, range.find('-')));
    const auto last = parse_integer(range.substr(range.find('-') + 1));
    if (!first || !last || *first > *last || *last >= INT32_MAX)
      field.fail(in_quotes(range) + " is not a range of indexes");
    ranges.emplace_back(*first, *last + 1);
  }
  return ranges;
}

std::uint64_t count_in(const Ordinals& ranges) {
  std::uint64_t count = 0;
  for (const auto& [first, end] : ranges) count += end - first;
  return count;
}

bool has_ending_condition(Field status) {
  for (const Field condition : status["conditions"].items()) {
    const std::string_view type = condition["type"].text();
    const bool ends_it =
        type == "Complete" || type == "Failed" || type == "FailureTarget" || type == "SuccessCriteriaMet";
    if (ends_it && condition["status"].text() == "True") return true;
  }
  return false;
}

/// `outcome` is "succeeded" or "failed".
std::uint64_t count_ended_pods(Field status, std::string_view outcome) {
  return decode_count(status[outcome], 0) + status["uncountedTerminatedPods"][outcome].items().size();
}

/// What a Job's podFailurePolicy does about an evicted pod.
std::string_view action_on_eviction(Field policy) {
  for (const Field rule : policy["rules"].items()) {
    for (const Field condition : rule["onPodConditions"].items()) {
      const std::string_view status = condition["status"].text();
      if (condition["type"].text() == "DisruptionTarget" && (status.empty() || status == "True"))
        return rule["action"].text();
    }
  }
  return "Count";
}

std::uint32_t count_evictions_left(Field spec, std::uint64_t failures_left) {
  const std::string_view action = action_on_eviction(spec["podFailurePolicy"]);
  if (action == "Ignore") return INT32_MAX;
  const bool is_final = action != "Count" || decode_count(spec["backoffLimitPerIndex"], 1) == 0;
  return is_final ? 0 : static_cast<std::uint32_t>(failures_left);
}

void decode_job(Field object, Workload& job) {
  const Field spec = object["spec"];
  const Field status = object["status"];
  job.indexed = spec["completionMode"].choice_or_first({"NonIndexed", "Indexed"}) == 1;
  job.completions = decode_count(spec["completions"], INT32_MAX);
  const Field replacement = spec["podReplacementPolicy"];
  job.awaits_termination =
      replacement.choice_or_first({"TerminatingOrFailed", "Failed"}) == 1 || spec["podFailurePolicy"];

  const std::uint32_t backoff_limit = decode_count(spec["backoffLimit"], spec["backoffLimitPerIndex"] ? INT32_MAX : 6);
  const std::uint64_t failed = count_ended_pods(status, "failed");
  job.evictions_left = count_evictions_left(spec, backoff_limit - std::min<std::uint64_t>(failed, backoff_limit));
  bool has_ended = has_ending_condition(status) || failed > backoff_limit;
  std::uint64_t done = count_ended_pods(status, "succeeded");
  if (job.indexed) {
    job.ended_indexes = decode_indexes(status["failedIndexes"]);
    has_ended |= count_in(job.ended_indexes) > decode_count(spec["maxFailedIndexes"], INT32_MAX);
    std::ranges::copy(decode_indexes(status["completedIndexes"]), std::back_inserter(job.ended_indexes));
    done = count_in(job.ended_indexes);
  }
  has_ended |= spec["completions"] ? done >= job.completions : done > 0;
  job.replicas = decode_count(spec["parallelism"], 1);
  const bool stays_suspended = spec["suspend"].boolean_or(false) && !is_submitted_to_kueue(object["metadata"]);
  const bool is_idle = stays_suspended || is_managed_elsewhere(spec) || has_ended;
  job.replicas = is_idle ? 0 : std::min(job.replicas, static_cast<std::uint32_t>(job.completions - done));
}

void decode_stateful_set(Field spec, Field status, Workload& set) {
  set.first_ordinal = decode_count(spec["ordinals"]["start"], 0);
  set.ordered = spec["podManagementPolicy"].choice_or_first({"OrderedReady", "Parallel"}) == 0;
  set.awaits_termination = true;
  if (status["currentRevision"].text() != status["updateRevision"].text())
    set.first_updated_ordinal =
        set.first_ordinal + decode_count(spec["updateStrategy"]["rollingUpdate"]["partition"], 0);
}

bool allows_surge(Field strategy) {
  const std::optional<Portion> surge = decode_portion(strategy["rollingUpdate"]["maxSurge"]);
  return strategy["type"].text() != "OnDelete" && surge && surge->number > 0;
}

void decode_pod_set(Field spec, Field status, Workload& set) {
  const auto rules = std::make_shared<PodSetRules>();
  rules->naming = static_cast<PodSetRules::Naming>(spec["naming"].choice_or_first({"Generated", "Numbered", "Exact"}));
  if (rules->naming == PodSetRules::Naming::kExact && set.replicas > 1)
    spec["replicas"].fail("must be 0 or 1 for one name");
  rules->pod_name = spec["podName"] ? decode_name(spec["podName"]) : set.pod.name;
  rules->index_label = spec["indexLabel"].text();
  spec["standsFor"].choice_or_first({"ReplicaSet", "StatefulSet"});
  rules->stands_for = spec["standsFor"].text();
  if (const Field lender = spec["templateRef"]) {
    rules->template_kind = lender["kind"].required_text();
    rules->template_name = decode_name(lender["name"]);
  }
  rules->eviction_warning = spec["evictionWarning"].text();
  rules->succeeded = decode_count(status["succeeded"], 0);
  rules->has_selector = !decode_label_selector(spec["selector"]).value_or(LabelSelector{}).empty();
  set.first_ordinal = decode_count(spec["ordinals"]["start"], 0);
  set.awaits_termination = rules->naming != PodSetRules::Naming::kGenerated;
  set.pod_set = rules;
}

/// The fields that only one kind has.
void decode_particulars(Field object, Workload& workload) {
  using enum Workload::Kind;
  const Field spec = object["spec"];
  switch (workload.kind) {
    case kJob: return decode_job(object, workload);
    case kStatefulSet: return decode_stateful_set(spec, object["status"], workload);
    case kPodSet: return decode_pod_set(spec, object["status"], workload);
    case kDeployment: workload.paused = spec["paused"].boolean_or(false); break;
    case kDaemonSet: workload.awaits_termination = !allows_surge(spec["updateStrategy"]); break;
    case kReplicaSet:
      if (workload.pod.owner.kind.empty() && !workload.pod.terminating)
        workload.own_labels = decode_labels(object["metadata"]["labels"]);
      break;
    case kReplicationController: break;
  }
}

/// Kueue admits a Job, a StatefulSet and all that an operator's object implies whole, and a Deployment's pods one by
/// one.
void decode_queues_of(Field object, Workload& workload) {
  using enum Workload::Kind;
  const Field metadata = object["metadata"];
  decode_queue_marks(object["spec"]["template"]["metadata"], workload.pod);
  submit_to_volcano(find_annotation(metadata, kVolcanoQueueAnnotation).value_or(""), workload.pod);
  if (!is_submitted_to_kueue(metadata)) return;
  const bool is_suspended = workload.kind == kJob && object["spec"]["suspend"].boolean_or(false);
  if (const std::optional<std::string_view> unit = find_annotation(metadata, kUnitAnnotation)) {
    submit_to_kueue(metadata, *unit, is_suspended, workload.pod);
  } else if (workload.kind == kDeployment) {
    submit_to_kueue(metadata, "", true, workload.pod);
  } else if (workload.kind == kJob || workload.kind == kStatefulSet || workload.kind == kPodSet) {
    submit_to_kueue(metadata, std::string(name_of(workload.kind)) + '/' + workload.pod.name,
                    is_suspended || workload.kind != kJob, workload.pod);
  }
}

}  // namespace

Node decode_node(Field object) {
  const Field metadata = object["metadata"];
  const Field spec = object["spec"];
  const Field status = object["status"];
  Node node{.name = std::string(decode_name(metadata["name"])),
            .labels = decode_labels(metadata["labels"]),
            .unschedulable = spec["unschedulable"].boolean_or(false)};

  Field::Children amounts = status["allocatable"].members();
  if (amounts.empty()) amounts = status["capacity"].members();
  for (const Field amount : amounts) node.allocatable.set(amount.key(), decode_quantity(amount));
  decode_registered_gpus(metadata, node);

  for (const Field taint : spec["taints"].items()) node.taints.push_back(decode_taint(taint));

  absl::flat_hash_set<std::string_view> image_names;
  for (const Field image : status["images"].items()) {
    const std::int64_t bytes = image["sizeBytes"] ? image["sizeBytes"].integer(0, INT64_MAX) : 0;
    for (const Field name : image["names"].items()) {
      if (image_names.insert(name.text()).second) node.images.push_back({std::string(name.text()), bytes});
    }
  }
  return node;
}

Pod decode_pod(Field object, std::uint64_t position) {
  const Field metadata = object["metadata"];
  const Field spec = object["spec"];
  Pod pod = decode_status(object, position);
  const bool is_admitted = pod.uid != 0 || !object["status"]["phase"].text().empty();
  const auto draft = is_admitted ? nullptr : std::make_shared<Draft>();
  set_spec(decode_pod_spec(spec, object["status"], draft.get(), &pod.limits), metadata, pod);
  pod.draft = draft;
  pod.volumes = decode_pod_volumes(spec["volumes"]);
  pod.resource_claims = decode_pod_claims(spec, object["status"]);
  pod.has_empty_dir = has_empty_dir(spec["volumes"]);
  pod.group = decode_group_ref(metadata, spec);
  add_topology_request(metadata, pod);
  pod.reserves = asks_for_booking(metadata);
  decode_queue_marks(metadata, pod);
  if (!pod.finished) require_containers(spec);
  return pod;
}

Pod decode_bare_pod(Field object) {
  Pod pod = decode_status(object, 0);
  pod.spec = std::make_shared<PodSpec>(decode_bare_pod_spec(object["spec"], object["status"], nullptr));
  return pod;
}

Workload decode_workload(Field object, Workload::Kind kind, std::uint64_t position) {
  const Field spec = object["spec"];
  const Field pattern = spec["template"];
  Workload workload{.kind = kind, .pod = decode_identity(object["metadata"], position)};
  workload.replicas = decode_count(spec["replicas"], 1);
  decode_particulars(object, workload);
  const bool is_being_deleted = std::exchange(workload.pod.terminating, false);
  if (is_being_deleted) workload.replicas = 0;
  workload.made_by = find_annotation(object["metadata"], kMadeByAnnotation).value_or("");
  const bool borrows_template = workload.pod_set && !workload.pod_set->template_name.empty();
  if (workload.replicas > 0 && !borrows_template) require_containers(pattern["spec"]);

  const auto draft = std::make_shared<Draft>();
  set_spec(decode_pod_spec(pattern["spec"], pattern["status"], draft.get(), &workload.pod.limits), pattern["metadata"],
           workload.pod);
  workload.pod.draft = draft;
  workload.pod.volumes =
      decode_pod_volumes(pattern["spec"]["volumes"], kind == Workload::Kind::kStatefulSet || workload.pod_set
                                                         ? std::optional(spec["volumeClaimTemplates"])
                                                         : std::nullopt);
  workload.pod.resource_claims = decode_pod_claims(pattern["spec"], pattern["status"]);
  workload.pod.group = decode_group_ref(pattern["metadata"], pattern["spec"]);
  add_topology_request(object["metadata"], pattern["metadata"], workload);
  workload.pod.run_seconds = decode_run_seconds(pattern["spec"]);
  workload.pod.reserves = asks_for_booking(pattern["metadata"]);
  workload.pod.labels = decode_labels(pattern["metadata"]["labels"]);
  workload.pod.node_name = decode_name_if_any(pattern["spec"]["nodeName"]);

  const Field selector = spec["selector"];
  workload.selector = kind == Workload::Kind::kReplicationController
                          ? LabelSelector::requiring(decode_labels(selector))
                          : decode_label_selector(selector).value_or(LabelSelector{});
  const bool has_selector = !workload.selector.empty() || kind == Workload::Kind::kReplicationController;
  if (workload.selector.empty()) workload.selector = LabelSelector::requiring(workload.pod.labels);
  workload.adopts = has_selector && !is_being_deleted && !workload.pod_set && !workload.selector.empty() &&
                    workload.selector.matches(workload.pod.labels);
  decode_queues_of(object, workload);
  return workload;
}

bool is_managed_elsewhere(Field job_spec) {
  constexpr std::string_view kJobController = "kubernetes.io/job-controller";
  return job_spec["managedBy"].text_or(kJobController) != kJobController;
}

Autoscaler decode_as(As<Autoscaler>, Field object) {
  const Field spec = object["spec"];
  const Field target = spec["scaleTargetRef"];
  const ObjectKind* kind = find_kind(group_in(target["apiVersion"].text()), target["kind"].text());
  Autoscaler autoscaler{decode_qualified_name(object["metadata"]), std::string(kind != nullptr ? kind->name : ""),
                        std::string(target["name"].text()), decode_count(spec["minReplicas"], 1),
                        decode_count(spec["maxReplicas"], INT32_MAX)};
  if (kind == nullptr)
    autoscaler.custom_target_kind.append(target["kind"].text())
        .append(".")
        .append(group_in(target["apiVersion"].text()));
  if (autoscaler.max_replicas < autoscaler.min_replicas) spec["maxReplicas"].fail("must be at least minReplicas");
  return autoscaler;
}

std::optional<Portion> decode_portion(Field field, std::int64_t most_percent) {
  if (field.text().empty()) return std::nullopt;
  const bool is_percentage = field.text().ends_with('%');
  const auto number = parse_integer(field.text().substr(0, field.text().size() - (is_percentage ? 1 : 0)));
  if (!number || *number < 0 || *number > (is_percentage ? most_percent : INT32_MAX))
    field.fail("expected a whole number or a percentage, found " + in_quotes(field.text()));
  return Portion{*number, is_percentage};
}

Service decode_service(Field object) {
  const Field metadata = object["metadata"];
  return {std::string(decode_namespace_in(metadata)), std::string(decode_name(metadata["name"])),
          decode_labels(object["spec"]["selector"])};
}

Namespace decode_namespace(Field object) {
  return {decode_own_name(object), decode_labels(object["metadata"]["labels"])};
}

NamedPriorityClass decode_priority_class(Field object) {
  return {decode_own_name(object),
          {.value = object["value"] ? object["value"].int32(INT32_MIN) : 0,
           .global_default = object["globalDefault"].boolean_or(false),
           .may_preempt = decode_may_preempt(object["preemptionPolicy"])}};
}

DisruptionBudget decode_as(As<DisruptionBudget>, Field object) {
  const Field status = object["status"];
  DisruptionBudget budget{decode_qualified_name(object["metadata"]),
                          decode_label_selector(object["spec"]["selector"]).value_or(LabelSelector{}),
                          status["disruptionsAllowed"] ? status["disruptionsAllowed"].int32(0) : 0};
  for (const Field pod : status["disruptedPods"].members()) {
    if (!pod.key().empty()) budget.disrupted_pods.emplace_back(pod.key());
  }
  std::ranges::sort(budget.disrupted_pods);
  budget.has_selector = static_cast<bool>(object["spec"]["selector"]);
  budget.has_current_status = has_current_status(object);
  if (const Field count = status["currentHealthy"]) budget.current_healthy = count.int32(0);
  if (const Field count = status["desiredHealthy"]) budget.desired_healthy = count.int32(0);
  budget.always_allows_unready =
      object["spec"]["unhealthyPodEvictionPolicy"].choice_or_first({"IfHealthyBudget", "AlwaysAllow"}) == 1;
  budget.least_available = decode_portion(object["spec"]["minAvailable"]);
  budget.most_unavailable = decode_portion(object["spec"]["maxUnavailable"]);
  return budget;
}

}  // namespace stowage::io
