#include "io/cluster_reader.h"

#include <algorithm>
#include <filesystem>
#include <tuple>

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "io/decode_objects.h"
#include "io/decode_rules.h"
#include "io/stray_fields.h"

namespace stowage::io {
namespace {

namespace fs = std::filesystem;
using Kind = Element::Kind;

bool is_manifest(const fs::path& path) {
  const fs::path name = absl::AsciiStrToLower(path.filename().string());
  const fs::path extension = (name.extension() == ".gz" ? name.stem() : name).extension();
  return extension == ".yaml" || extension == ".yml" || extension == ".json";
}

std::optional<Workload::Kind> workload_kind(std::string_view group, std::string_view name) {
  using enum Workload::Kind;
  for (const auto kind : {kDeployment, kReplicaSet, kReplicationController, kStatefulSet, kDaemonSet, kJob}) {
    const std::string_view home = kind == kJob ? "batch" : kind == kReplicationController ? "v1" : "apps";
    if (name == name_of(kind) && (group.empty() || group == home || group == "extensions")) return kind;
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
  for (const std::string_view known :
       {"Node", "Pod", "Service", "Namespace", "PriorityClass", "Deployment", "ReplicaSet", "ReplicationController",
        "StatefulSet", "DaemonSet", "Job", "List", "NodeList", "PodList"}) {
    if (kind != known && (given == letters(known) || given == letters(known) + 's')) return known;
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

bool has_pod_template(Field object) {
  return probe(object, {"spec", "template", "spec", "containers"}, Kind::kSequence) ||
         probe(object, {"spec", "containers"}, Kind::kSequence) ||
         probe(object, {"spec", "jobTemplate"}, Kind::kMapping);
}

std::string describe(Field object, std::string_view kind, std::size_t number) {
  try {
    const std::string_view ns = probe_text(object, {"metadata", "namespace"});
    if (const std::string_view name = probe_text(object, {"metadata", "name"}); !name.empty()) {
      const std::string safe = in_quotes(fmt::format("{}{}{}", ns, ns.empty() ? "" : "/", name));
      return fmt::format("{} {}", kind, safe.substr(1, safe.rfind('"') - 1));
    }
  } catch (const FieldError&) {  // A repeated key. The number still finds the object.
  }
  return fmt::format("{} number {}", kind, number);
}

using Identity = std::tuple<std::string_view, std::string_view, std::string_view>;  // Kind, namespace, name.

Identity identity_of(const Node& node) { return {"Node", "", node.name}; }
Identity identity_of(const Pod& pod) { return {"Pod", pod.ns, pod.name}; }
Identity identity_of(const Workload& workload) { return {name_of(workload.kind), workload.pod.ns, workload.pod.name}; }

bool agree(const Node& a, const Node& b) { return a == b; }

bool agree(const Pod& a, const Pod& b) {
  const auto contents = [](const Pod& pod) {
    return std::tie(pod.labels, *pod.spec, pod.owner, pod.node_name, pod.created, pod.finished, pod.terminating);
  };
  return contents(a) == contents(b);
}

bool agree(const Workload& a, const Workload& b) {
  return agree(a.pod, b.pod) && a.replicas == b.replicas && a.selector == b.selector;
}

}  // namespace

void ClusterReader::read_path(const std::string& path) {
  std::error_code unreadable;  // Left for `load` to report.
  if (path != "-" && fs::is_directory(path, unreadable)) {
    read_folder(path);
  } else {
    read(load(path));
  }
}

void ClusterReader::read_folder(const std::string& folder) {
  std::vector<fs::path> files;
  try {
    for (auto entry = fs::recursive_directory_iterator(folder, fs::directory_options::follow_directory_symlink);
         entry != fs::end(entry); ++entry) {
      if (entry->path().filename().string().starts_with('.')) {
        entry.disable_recursion_pending();
      } else if (!entry->is_directory() && is_manifest(entry->path())) {
        files.push_back(entry->path());
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw InputError(
        fmt::format("{}: {}", error.path1().empty() ? folder : error.path1().string(), error.code().message()));
  }
  if (files.empty()) throw InputError(fmt::format("{}: the folder has no .yaml, .yml or .json file", folder));
  std::ranges::sort(files);
  is_in_folder_ = true;
  for (const fs::path& file : files) read(load(file));
  is_in_folder_ = false;
}

void ClusterReader::read(Source source) {
  milestones_.push_back({source.name});
  objects_in_source_ = 0;
  has_list_ = false;
  for_each_document(source, [&](Field object, ListType implied) { read_object(object, implied); });
  if (objects_in_source_ == 0 && !has_list_) warnings_.add("these files hold no objects", source.name);
  milestones_.back() = {source.name, cluster_.nodes.size(), cluster_.pods.size(), cluster_.workloads.size()};
}

void ClusterReader::read_object(Field object, ListType implied) {
  if (!object) return;
  if (object.kind() == Kind::kSequence) {
    for (const Field item : object.items()) read_object(item, implied);
    return;
  }
  const std::string& source = milestones_.back().source;
  const std::size_t number = ++objects_in_source_;
  std::string_view kind = "object";
  try {
    const bool is_mapping = object.kind() == Kind::kMapping;
    if (!is_mapping || (object["kind"].text().empty() && implied.kind.empty())) {
      if (is_mapping && object.members().empty()) return;
      if (is_in_folder_ && !(is_mapping && (object["metadata"] || object["items"]))) {
        return warnings_.add("these files hold something other than Kubernetes objects, which is skipped", source);
      }
      if (is_mapping) object["kind"].fail("is required");
      object.fail("is plain text, not a Kubernetes object; kubectl get needs -o yaml or -o json");
    }
    kind = object["kind"].text_or(implied.kind);
    const std::string_view api_version = object["apiVersion"].text_or(kind == implied.kind ? implied.api_version : "");
    if (kind.ends_with("List") && object["items"].kind() != Kind::kMapping && !object["spec"]) {
      --objects_in_source_;
      has_list_ = true;
      if (!object["metadata"]["continue"].text().empty())
        warnings_.add("these files hold only one page of a longer list", source);
      for (const Field item : object["items"].items())
        read_object(item, {api_version, kind.substr(0, kind.size() - 4)});
    } else {
      add(object, api_version.substr(0, api_version.find('/')), kind);
    }
  } catch (const FieldError& error) {
    throw InputError(object.explain(error, source, describe(object, kind, number)));
  }
}

void ClusterReader::add(Field object, std::string_view group, std::string_view kind) {
  const bool is_core = group.empty() || group == "v1";
  const auto warn_of_strays = [&](Shape shape) {
    for (const std::string& stray : find_stray_fields(object, shape)) {
      warnings_.add("these fields are ignored, since Kubernetes 1.34 does not have them there",
                    describe(object, kind, objects_in_source_) + " " + stray);
    }
  };
  if (is_core && kind == "Node") {
    cluster_.nodes.push_back(decode_node(object));
    warn_of_strays(Shape::kNode);
  } else if (is_core && kind == "Pod") {
    add_pod(decode_pod(object, position_++));
    warn_of_strays(Shape::kPod);
  } else if (const auto workload = workload_kind(group, kind)) {
    cluster_.workloads.push_back(decode_workload(object, *workload, position_++));
    warn_of_strays(Shape::kWorkload);
  } else if (is_core && kind == "Service") {
    cluster_.services.push_back(decode_service(object));
  } else if (is_core && kind == "Namespace") {
    // Several manifests often declare the same one.
    Labels& labels = cluster_.namespaces[std::string(decode_name(object["metadata"]["name"]))];
    for (const Field label : object["metadata"]["labels"].members()) {
      const std::string* earlier = labels.find(label.key());
      if (earlier != nullptr && *earlier != label.text()) label.fail("differs from an earlier Namespace of this name");
      labels.set(label.key(), label.text());
    }
  } else if (kind == "PriorityClass" && (group.empty() || group == "scheduling.k8s.io")) {
    const Field name = object["metadata"]["name"];
    const PriorityClass decoded = decode_priority_class(object);
    if (cluster_.priority_classes.emplace(decode_name(name), decoded).first->second != decoded) {
      name.fail("an earlier PriorityClass of this name differs");
    }
  } else {
    skip(object, kind);
  }
}

void ClusterReader::skip(Field object, std::string_view kind) {
  const auto warn = [&](std::string_view message) {
    warnings_.add(message, describe(object, kind, objects_in_source_));
  };
  if (kind == "Status" && probe_text(object, {"status"}) == "Failure") {
    object["message"].fail("the file holds an API server's refusal: " + in_quotes(object["message"].text()));
  }
  if (const auto meant = misspelt_kind(kind))
    object["kind"].fail(fmt::format("{} should be {}", in_quotes(kind), *meant));
  if (kind == "LimitRange" || kind == "RuntimeClass") {
    warn("admission is not applied; these objects would change new pods on a cluster");
  } else if (kind == "PodGroup" || kind == "Workload" || object["apiVersion"].text().starts_with("stowage.io/")) {
    warn("gangs and queue policies are not applied; these objects are skipped");
  } else if (kind == "KubeSchedulerConfiguration") {
    warnings_.add("a KubeSchedulerConfiguration among the inputs is skipped; only --config sets one",
                  milestones_.back().source);
  } else if (has_pod_template(object) || kind == "Job") {
    warn("these objects would create pods, but their kinds are not supported, so they are skipped");
  }
}

void ClusterReader::add_pod(Pod pod) {
  // Replicas follow each other in a dump, and one spec for all of them halves the memory.
  if (!cluster_.pods.empty() && *cluster_.pods.back().spec == *pod.spec) pod.spec = cluster_.pods.back().spec;
  cluster_.pods.push_back(std::move(pod));
}

template <class Object>
void ClusterReader::drop_repeats(std::vector<Object>& objects, std::size_t Milestone::*count) {
  const auto source_of = [&](std::size_t index) -> const std::string& {
    return std::ranges::upper_bound(milestones_, index, {}, count)->source;
  };
  const auto hash = [&](std::uint32_t i) { return absl::HashOf(identity_of(objects[i])); };
  const auto equal = [&](std::uint32_t a, std::uint32_t b) {
    return identity_of(objects[a]) == identity_of(objects[b]);
  };
  absl::flat_hash_set<std::uint32_t, decltype(hash), decltype(equal)> seen(0, hash, equal);
  seen.reserve(objects.size());
  std::vector<bool> is_repeat(objects.size());
  for (std::uint32_t i = 0; i < objects.size(); ++i) {
    const auto [first, is_new] = seen.insert(i);
    if (is_new) continue;
    const auto [kind, ns, name] = identity_of(objects[i]);
    std::string object = fmt::format("{} {}{}{}", kind, ns, ns.empty() ? "" : "/", name);
    if (!agree(objects[*first], objects[i])) {
      throw InputError(fmt::format("{}: {}: metadata.name: a different {} of this name is in {}", source_of(i), object,
                                   kind, source_of(*first)));
    }
    warnings_.add("these objects are in the input twice, and count once", std::move(object));
    is_repeat[i] = true;
  }
  if (seen.size() == objects.size()) return;
  std::erase_if(objects, [&](const Object& object) { return is_repeat[&object - objects.data()]; });
}

Cluster ClusterReader::finish() && {
  drop_repeats(cluster_.nodes, &Milestone::nodes);
  drop_repeats(cluster_.pods, &Milestone::pods);
  drop_repeats(cluster_.workloads, &Milestone::workloads);
  return std::move(cluster_);
}

Cluster read_cluster(const std::vector<std::string>& paths, Warnings& warnings) {
  ClusterReader reader(warnings);
  for (const std::string& path : paths) reader.read_path(path);
  return std::move(reader).finish();
}

}  // namespace stowage::io
