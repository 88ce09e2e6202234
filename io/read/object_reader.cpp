#include "io/read/object_reader.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "io/read/config_reader.h"
#include "io/read/decode_devices.h"
#include "io/read/decode_groups.h"
#include "io/read/decode_objects.h"
#include "io/read/decode_policy.h"
#include "io/read/decode_queues.h"
#include "io/read/decode_record.h"
#include "io/read/decode_rules.h"
#include "io/read/decode_topology.h"
#include "io/read/dumps.h"
#include "io/read/pod_creators.h"
#include "io/read/stray_fields.h"
#include "model/quantity.h"

namespace stowage::io {
namespace {

using Kind = Element::Kind;

/// For an object as it is written by hand, before a controller has filled in what the scheduler goes by.
std::optional<std::string_view> lack_of(const Record& record, Field object) {
  if (const auto* claim = std::get_if<Claim>(&record)) {
    if (claim->spec.volume.empty() && claim->spec.storage_class.empty() && !claim->spec.takes_default_class) {
      return "these claims count as unbound, since their storageClassName is empty and they name no volume";
    }
    if (!claim->spec.volume.empty() && !claim->bind_completed) {
      return "these claims count as unbound, since they lack the annotation pv.kubernetes.io/bind-completed";
    }
  }
  if (const auto* volume = std::get_if<Volume>(&record);
      volume != nullptr && volume->claim.empty() && !object["status"]["phase"]) {
    return "these volumes are offered to no waiting claim, since they lack status.phase: Available";
  }
  return std::nullopt;
}

/// The kind that this one differs from only in case, punctuation or a plural.
std::optional<std::string_view> misspelt_kind(std::string_view kind) {
  const auto letters = [](std::string_view text) {
    std::string kept = absl::AsciiStrToLower(std::string(text));
    std::erase_if(kept, [](char c) { return c < 'a' || c > 'z'; });
    return kept;
  };
  const std::string given = letters(kind);
  const auto is_meant = [&](std::string_view known) {
    return kind != known && (given == letters(known) || given == letters(known) + 's');
  };
  for (const ObjectKind& known : kObjectKinds) {
    if (!known.has(ObjectKind::kNoSpellCheck) && is_meant(known.name)) return known.name;
  }
  for (const std::string_view list : {"List", "NodeList", "PodList"}) {
    if (is_meant(list)) return list;
  }
  return std::nullopt;
}

/// Follows `keys` through a document that may have any shape.
std::optional<Field> probe(Field field, std::initializer_list<std::string_view> keys, Kind wanted) {
  for (const std::string_view key : keys) {
    if (field.kind() != Kind::kMapping) return std::nullopt;
    field = field[key];
  }
  return field.kind() == wanted ? std::optional(field) : std::nullopt;
}

std::string_view probe_text(Field field, std::initializer_list<std::string_view> keys) {
  const auto found = probe(field, keys, Kind::kScalar);
  return found ? found->text() : "";
}

/// Empty unless its shape leaves no doubt.
std::string_view evident_kind(Field object) {
  if (probe(object, {"spec", "containers"}, Kind::kSequence)) return "Pod";
  return probe(object, {"status", "allocatable"}, Kind::kMapping) ? "Node" : "";
}

/// The minor version of the node's kubelet, if that is later than the one that stowage follows.
std::optional<std::int64_t> later_minor_version(Field node) {
  constexpr std::int64_t kFollowedMinorVersion = 34;
  std::string_view version = probe_text(node, {"status", "nodeInfo", "kubeletVersion"});
  if (version.starts_with('v')) version.remove_prefix(1);
  if (!version.starts_with("1.")) return std::nullopt;
  version.remove_prefix(2);
  const auto minor = parse_integer(version.substr(0, version.find_first_not_of("0123456789")));
  return minor > kFollowedMinorVersion ? minor : std::nullopt;
}

std::optional<std::string> describe_by_name(Field object, std::string_view kind) {
  try {
    const std::string_view ns = probe_text(object, {"metadata", "namespace"});
    if (const std::string_view name = probe_text(object, {"metadata", "name"}); !name.empty()) {
      return fmt::format("{} {}", kind, printable(fmt::format("{}{}{}", ns, ns.empty() ? "" : "/", name)));
    }
  } catch (const FieldError&) {  // A repeated key. The number still finds the object.
  }
  return std::nullopt;
}

std::string describe(Field object, std::string_view kind, std::size_t number) {
  return describe_by_name(object, kind).value_or(fmt::format("{} number {}", kind, number));
}

[[noreturn]] void refuse_without_kind(Field object) {
  if (object.kind() != Kind::kMapping) {
    object.fail("is plain text, not a Kubernetes object; kubectl get needs -o yaml or -o json");
  }
  if (object["items"]) object["kind"].fail("is required; kubectl writes it after the items, so is the file cut short?");
  object["kind"].fail(object["Name"] ? "is required; use kubectl get -o yaml, not describe" : "is required");
}

}  // namespace

void ObjectReader::read(Field object, ListType implied) {
  if (!object) return;
  if (object.kind() == Kind::kSequence) {
    for (const Field item : object.items()) read(item, implied);
    return;
  }
  const std::size_t number = ++objects_;
  std::string_view kind = "object";
  try {
    const bool is_mapping = object.kind() == Kind::kMapping;
    const bool may_be_anything = is_in_folder() && is_mapping && object["kind"].kind() != Kind::kScalar;
    std::string_view given = is_mapping && !may_be_anything ? object["kind"].text() : "";
    if (is_mapping && given.empty()) given = kind_of_unlabelled(object, implied);
    if (given.empty()) {
      if (is_mapping && object.members().empty()) return;
      const bool is_cut_short = setting_ == Setting::kFolder && is_mapping && object["apiVersion"] && object["items"];
      if (!is_in_folder() || is_cut_short) refuse_without_kind(object);
      has_kindless_ = true;
      return;
    }
    kind = given;
    const std::string_view api_version = object["apiVersion"].text_or(kind == implied.kind ? implied.api_version : "");
    if (kind.ends_with("List") && object["items"].kind() != Kind::kMapping && !object["spec"]) {
      --objects_;
      has_list_ = true;
      if (!object["metadata"]["continue"].text().empty())
        warnings_.add("these files hold only one page of a longer list", source_);
      for (const Field item : object["items"].items()) read(item, {api_version, kind.substr(0, kind.size() - 4)});
    } else {
      decode(object, api_version, kind);
    }
  } catch (const FieldError& error) {
    throw InputError(object.explain(error, source_, describe(object, kind, number)));
  }
}

std::string_view ObjectReader::kind_of_unlabelled(Field object, ListType implied) const {
  if (!implied.kind.empty()) return implied.kind;
  if (!implied.api_version.empty() && !evident_kind(object).empty()) return evident_kind(object);
  if (setting_ == Setting::kStream) return "";
  // Go's clients leave out a list's kind and apiVersion, but not its metadata, which kubectl writes after the kind.
  if (probe(object, {"items"}, Kind::kSequence) && probe(object, {"metadata"}, Kind::kMapping)) return "List";
  if (probe_text(object, {"metadata", "name"}).empty()) return "";
  const std::string_view by_path = kind_in_bundle(source_);
  return by_path.empty() ? evident_kind(object) : by_path;
}

void ObjectReader::pass_over(const Tally& other) {
  position += other.positions;
  objects_ += other.objects;
  has_list_ = has_list_ || other.has_list;
  has_kindless_ = has_kindless_ || other.has_kindless;
}

std::string ObjectReader::subject_of_warning(Field object, std::string_view kind) {
  if (auto named = describe_by_name(object, kind)) return *std::move(named);
  has_warned_by_number_ = true;
  return describe(object, kind, objects_);
}

void ObjectReader::decode(Field object, std::string_view api_version, std::string_view kind) {
  const ObjectKind* known = find_kind(group_in(api_version), kind);
  if (known == nullptr) {
    if (kind != kConfigurationKind || setting_ != Setting::kStream) return skip(object, api_version, kind);
    return sink_(Profiles{decode_config(object, warnings_), true}, object);
  }
  Change change = decode_object(object, known->type);
  if (setting_ == Setting::kStream) decode_name(object["metadata"]["name"]);
  warn_of_idle_input(change, object, kind);
  for (const std::string_view annotation : find_idle_topology_annotations(object, change)) {
    warnings_.add("these topology annotations are not honoured",
                  fmt::format("{} {}", subject_of_warning(object, kind), annotation));
  }
  warn_of_other_software(*known, object);
  sink_(std::move(change), object);
  for (const std::string& stray : find_stray_fields(object, *known)) {
    warnings_.add("these fields are ignored, since Kubernetes 1.34 does not have them there",
                  subject_of_warning(object, kind) + " " + stray);
  }
}

Change ObjectReader::decode_object(Field object, ModelType type) {
  switch (type.kind) {
    case Removal::Kind::kNode: return decode_node(object);
    case Removal::Kind::kPod: return decode_pod(object, position++);
    case Removal::Kind::kWorkload: return decode_workload(object, type.workload_kind, position++);
    case Removal::Kind::kService: return decode_service(object);
    case Removal::Kind::kNamespace: return decode_namespace(object);
    case Removal::Kind::kPriorityClass: return decode_priority_class(object);
    default: return decode_record(object, type.record_kind);
  }
}

/// What Kubernetes would accept, but has less effect than its author may think.
void ObjectReader::warn_of_idle_input(const Change& change, Field object, std::string_view kind) {
  const Workload* workload = std::get_if<Workload>(&change);
  const Pod* pod = workload != nullptr ? &workload->pod : std::get_if<Pod>(&change);
  if (pod != nullptr && has_idle_gang_marks(object["metadata"], pod->group.get())) {
    warnings_.add("these objects' gang labels or annotations have no effect; a pod or its template must name the group",
                  subject_of_warning(object, kind));
  }
  if (workload != nullptr && has_idle_policy_marks(object, *pod)) {
    warnings_.add(
        "these workloads' own queue, user, reserve or activeDeadlineSeconds has no effect on placement; it belongs in "
        "the pod template",
        subject_of_warning(object, kind));
  }
  if (std::holds_alternative<Namespace>(change) && !probe_text(object, {"metadata", "deletionTimestamp"}).empty()) {
    warnings_.add("these namespaces are being deleted, so a cluster would create no more pods in them",
                  subject_of_warning(object, kind));
  }
  const Record* record = std::get_if<Record>(&change);
  if (record == nullptr) return;
  if (const auto lack = lack_of(*record, object)) warnings_.add(*lack, subject_of_warning(object, kind));
  if (!std::holds_alternative<PodGroup>(*record) && !std::holds_alternative<GroupedWorkload>(*record)) return;
  for (const std::string& path : find_unhonoured_fields(object)) {
    warnings_.add("these fields of pod groups are not honoured", subject_of_warning(object, kind) + " " + path);
  }
}

void ObjectReader::warn_of_other_software(const ObjectKind& kind, Field object) {
  for (const std::string& path : find_unhonoured_queue_fields(object, kind)) {
    warnings_.add("these fields of Kueue's and Volcano's queues are not honoured",
                  subject_of_warning(object, kind.name) + " " + path);
  }
  if (const auto minor = kind.is<Node>() ? later_minor_version(object) : std::nullopt) {
    warnings_.add(fmt::format("these nodes run Kubernetes 1.{}, whose scheduler may decide otherwise than that of "
                              "1.34, which stowage follows",
                              *minor),
                  subject_of_warning(object, kind.name));
  }
  if (kind.is<ResourceSlice>() && has_binding_conditions(object)) {
    warnings_.add("the bindingConditions and bindsToNode of these slices' devices are ignored",
                  subject_of_warning(object, kind.name));
  }
  if (kind.type == as_workload(Workload::Kind::kJob) && is_managed_elsewhere(object["spec"])) {
    warnings_.add("no pods are added for these Jobs, since their managedBy names another controller",
                  subject_of_warning(object, kind.name));
  }
}

void ObjectReader::keep(Field object, std::string_view api_version, std::string_view kind) {
  CustomObject kept(object, api_version, kind);
  kept.source = source_;
  kept.subject = subject_of_warning(object, kind);
  kept.position = position;
  kept.is_gathered = setting_ == Setting::kGathered;
  if (setting_ == Setting::kStream && !object["metadata"]["name"] && creates_pods(object, group_in(api_version), kind))
    return warnings_.add("these objects are skipped, since they have no name", kept.subject);
  custom_sink(std::move(kept));
}

void ObjectReader::skip(Field object, std::string_view api_version, std::string_view kind) {
  const std::string_view group = group_in(api_version);
  if (custom_sink && is_workload_kind(group, kind)) return keep(object, api_version, kind);
  const auto warn = [&](std::string_view message) { warnings_.add(message, subject_of_warning(object, kind)); };
  if (kind == "Status" && probe_text(object, {"status"}) == "Failure") {
    object["message"].fail("the file holds an API server's refusal: " + in_quotes(object["message"].text()));
  }
  if (const auto meant = misspelt_kind(kind))
    object["kind"].fail(fmt::format("{} should be {}", in_quotes(kind), *meant));
  if (kind == "PodGroup" || kind == "CompositePodGroup" || kind == "Workload" || kind == "Queue" ||
      kind == "QueuePolicy" || kind == "LimitSet" || object["apiVersion"].text().starts_with("stowage.io/")) {
    warn("these kinds of pod group and queue policy are not applied; the objects are skipped");
  } else if (kind.ends_with("ResourceQuota")) {
    warn("these kinds of quota are not applied; a cluster may refuse to create some of the pods");
  } else if (kind == kConfigurationKind) {
    warnings_.add("a KubeSchedulerConfiguration among the inputs is skipped; only --config sets one", source_);
  } else if (custom_sink && may_be_described(group, kind) && object["spec"].kind() == Kind::kMapping) {
    keep(object, api_version, kind);
  } else if (creates_pods(object, group, kind)) {
    warn(kUnknownCreatorWarning);
  }
}

}  // namespace stowage::io
