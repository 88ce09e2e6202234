#include "io/read/cluster_reader.h"

#include <algorithm>
#include <filesystem>
#include <tuple>

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "controlplane/implied_workloads.h"
#include "io/read/dumps.h"
#include "io/read/operators/operators.h"
#include "model/kinds.h"

namespace stowage::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kChangedMeanwhile =
    "these objects changed while they were gathered, and the copy that is read last counts";

bool is_folder(const std::string& path) {
  std::error_code unreadable;  // Left for `load` to report.
  return path != "-" && fs::is_directory(path, unreadable);
}

bool is_tar_archive(std::string_view bytes) {
  constexpr std::size_t kMagicOffset = 257;
  return bytes.size() > kMagicOffset && bytes[kMagicOffset - 1] == '\0' &&
         bytes.substr(kMagicOffset).starts_with("ustar");
}

bool is_manifest(const fs::path& path) {
  const fs::path name = absl::AsciiStrToLower(path.filename().string());
  const fs::path extension = (name.extension() == ".gz" ? name.stem() : name).extension();
  return extension == ".yaml" || extension == ".yml" || extension == ".json";
}

/// The kind, the namespace, the name, and whether an operator's object only implies it.
using Identity = std::tuple<std::string_view, std::string_view, std::string_view, bool>;

Identity identity_of(const Node& node) { return {kKindOf<Node>.name, "", node.name, false}; }
Identity identity_of(const Pod& pod) { return {kKindOf<Pod>.name, pod.ns, pod.name, false}; }
Identity identity_of(const Workload& workload) {
  return {name_of(workload.kind), workload.pod.ns, workload.pod.name, !workload.made_by.empty()};
}
Identity identity_of(const Service& service) { return {kKindOf<Service>.name, service.ns, service.name, false}; }

bool agree(const Node& a, const Node& b) { return a == b; }
bool agree(const Service& a, const Service& b) { return a == b; }

bool agree(const Pod& a, const Pod& b) { return are_scheduled_alike(a, b) && a.nominated_node == b.nominated_node; }

bool agree(const Workload& a, const Workload& b) {
  const auto wants = [](const Workload& each) {
    return std::tie(each.replicas, each.selector, each.first_ordinal, each.indexed, each.ended_indexes, each.paused,
                    each.ordered, each.awaits_termination);
  };
  return agree(a.pod, b.pod) && wants(a) == wants(b) && (!a.pod_set || *a.pod_set == *b.pod_set);
}

/// An implied workload has the position of the pod or workload that follows its operator's object. This gives each a
/// position of its own, before that one.
void make_room_for(std::span<Workload> implied, ObjectLists& lists) {
  std::vector<Pod*> in_order;
  for (Workload& each : implied) in_order.push_back(&each.pod);
  std::ranges::stable_sort(in_order, {}, &Pod::position);
  const auto move_on = [&](Pod& pod) {
    pod.position += std::ranges::upper_bound(in_order, pod.position, {}, &Pod::position) - in_order.begin();
  };
  for (Pod& pod : lists.pods) move_on(pod);
  for (Workload& each : std::span(lists.workloads).first(lists.workloads.size() - implied.size())) move_on(each.pod);
  for (std::size_t i = 0; i < in_order.size(); ++i) in_order[i]->position += i;
}

}  // namespace

std::vector<fs::path> files_in(const std::string& path) {
  if (!is_folder(path)) return {path};
  std::vector<fs::path> files;
  try {
    for (auto entry = fs::recursive_directory_iterator(path, fs::directory_options::follow_directory_symlink);
         entry != fs::end(entry); ++entry) {
      if (entry->path().filename().string().starts_with('.')) {
        entry.disable_recursion_pending();
      } else if (!entry->is_directory() && is_manifest(entry->path())) {
        files.push_back(entry->path());
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw InputError(
        fmt::format("{}: {}", error.path1().empty() ? path : error.path1().string(), error.code().message()));
  }
  if (files.empty()) throw InputError(fmt::format("{}: the folder has no .yaml, .yml or .json file", path));
  std::ranges::sort(files);
  return files;
}

void ClusterReader::read_path(const std::string& path) {
  const std::vector<fs::path> files = files_in(path);
  using enum ObjectReader::Setting;
  if (is_folder(path)) setting_ = are_gathered(files) ? kGathered : kFolder;
  for (const fs::path& file : files) read(load(file));
  setting_ = kFile;
}

void ClusterReader::read(Source source) {
  const std::string name = source.name;
  if (is_tar_archive(source.text)) throw InputError(name + ": is a tar archive; unpack it, and name the folder");
  try {
    if (auto objects = hooks_.read_other_format ? hooks_.read_other_format(source) : std::nullopt) {
      add_all(name, *std::move(objects));
    } else {
      read_source(std::move(source), setting_, threads_,
                  {lists_, [&](Change&& object) { return declare(std::move(object)); }, hooks_.observe, warnings_,
                   position_, hooks_.inspect, hooks_.observe_custom});
    }
  } catch (const std::bad_alloc&) {
    throw InputError(name + ": is too large for the memory at hand");
  }
  add_milestone(name, is_gathered());
}

void ClusterReader::add_milestone(const std::string& source, bool is_gathered) {
  milestones_.push_back(
      {source, lists_.nodes.size(), lists_.pods.size(), lists_.workloads.size(), lists_.services.size(), is_gathered});
}

/// Returns whether any of them is a workload.
bool ClusterReader::add_implied_objects(const OperatorOptions& options) {
  std::vector<std::pair<Change, const CustomObject*>> implied;
  const auto take = [&](Change&& object, Field field, const CustomObject& root) {
    if (hooks_.observe) hooks_.observe(object, field);
    if (options.inspect) options.inspect(object, field, root);
    implied.emplace_back(std::move(object), &root);
  };
  std::vector<CustomObject> unshared;
  std::vector<CustomObject>& shared = options.shared_objects != nullptr ? *options.shared_objects : unshared;
  expand_custom_objects(lists_.custom_objects,
                        {cluster_.catalog, lists_.services, lists_.workloads, shared, options.runs_cron_jobs}, {take},
                        warnings_);
  const std::size_t given = lists_.workloads.size();
  for (auto& [object, root] : implied) {
    if (!lists_.take(object)) declare(std::move(object));
    add_milestone(root->source, root->is_gathered);
  }
  std::ranges::move(lists_.custom_objects, std::back_inserter(shared));
  if (lists_.workloads.size() == given) return false;
  make_room_for(std::span(lists_.workloads).subspan(given), lists_);
  return true;
}

void ClusterReader::add_all(const std::string& source, std::vector<Change> objects) {
  for (Change& object : objects) {
    if (auto* pod = std::get_if<Pod>(&object)) pod->position = position_++;
    if (auto* workload = std::get_if<Workload>(&object)) workload->pod.position = position_++;
    if (lists_.take(object)) continue;
    if (const auto conflict = declare(std::move(object))) {
      throw InputError(fmt::format("{}: metadata.{}: {}", source, conflict->field, conflict->problem));
    }
  }
}

std::optional<Conflict> ClusterReader::declare(Change&& object) {
  std::optional<Conflict> conflict;
  const auto lets_change = [&](std::string subject) {
    if (is_gathered()) warnings_.add(kChangedMeanwhile, std::move(subject));
    return is_gathered();
  };
  const auto merge_namespace = [&](Namespace& declared) {  // Several manifests often declare the same one.
    Labels& labels = cluster_.namespaces[declared.name];
    std::vector<Labels::Label> merged(labels.begin(), labels.end());
    for (const auto& [key, value] : declared.labels) {
      const std::string* earlier = labels.find(key);
      if (earlier != nullptr && *earlier != value && !lets_change("Namespace " + declared.name)) {
        conflict = {"labels", fmt::format("{} differs from an earlier Namespace {}", in_quotes(key), declared.name)};
      }
      merged.emplace_back(key, value);
    }
    labels = Labels::from(std::move(merged));
  };
  const auto add_priority_class = [&](NamedPriorityClass& declared) {
    if (cluster_.priority_classes.emplace(declared.name, declared.definition).first->second == declared.definition)
      return;
    conflict = {"name", fmt::format("an earlier PriorityClass {} differs", declared.name)};
  };
  const auto add_record = [&](Record& record) {
    const Record* earlier = cluster_.catalog.find(record.index(), key_of(record));
    if (earlier == nullptr) return cluster_.catalog.put(std::move(record));
    if (*earlier == record) return;
    const std::string subject = fmt::format("{} {}", kind_of(record).name, key_of(record));
    if (lets_change(subject)) return cluster_.catalog.put(std::move(record));
    conflict = {"name", fmt::format("an earlier {} differs", subject)};
  };
  std::visit(Overloaded{[&](Profiles& given) { profiles_ = std::move(given.profiles); }, merge_namespace,
                        add_priority_class, add_record, [](auto&) {}},
             object);
  return conflict;
}

template <class Object>
void ClusterReader::drop_repeats(std::vector<Object>& objects, std::size_t Milestone::*count) {
  const auto origin_of = [&](std::size_t index) -> const Milestone& {
    return *std::ranges::upper_bound(milestones_, index, {}, count);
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
    const auto [kind, ns, name, is_implied] = identity_of(objects[i]);
    std::string object = fmt::format("{} {}{}{}", kind, ns, ns.empty() ? "" : "/", name);
    if (agree(objects[*first], objects[i])) {
      warnings_.inform("these objects are in the input twice, and count once", std::move(object));
      is_repeat[i] = true;
    } else if (origin_of(*first).is_gathered && origin_of(i).is_gathered) {
      warnings_.add(kChangedMeanwhile, std::move(object));
      is_repeat[*first] = true;
      seen.erase(first);
      seen.insert(i);
    } else {
      throw InputError(
          fmt::format("{}: {}: metadata.name: a different {} of this name is in {}{}", origin_of(i).source, object,
                      kind, origin_of(*first).source,
                      std::is_same_v<Object, Workload> ? "; `stowage check --apply` tries an update" : ""));
    }
  }
  if (seen.size() == objects.size()) return;
  std::erase_if(objects, [&](const Object& object) { return is_repeat[&object - objects.data()]; });
}

Cluster ClusterReader::finish(const OperatorOptions& options) && {
  const bool are_out_of_order = add_implied_objects(options);
  cluster_.nodes = std::move(lists_.nodes);
  cluster_.pods = std::move(lists_.pods);
  cluster_.workloads = std::move(lists_.workloads);
  cluster_.services = std::move(lists_.services);
  drop_repeats(cluster_.nodes, &Milestone::nodes);
  drop_repeats(cluster_.pods, &Milestone::pods);
  drop_repeats(cluster_.workloads, &Milestone::workloads);
  drop_repeats(cluster_.services, &Milestone::services);
  settle_implied_workloads(cluster_.workloads);
  join_implied_gangs(cluster_);
  if (are_out_of_order)
    std::ranges::sort(cluster_.workloads, {}, [](const Workload& each) { return each.pod.position; });
  return std::move(cluster_);
}

}  // namespace stowage::io
