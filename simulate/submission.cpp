#include "simulate/submission.h"

#include <memory>
#include <vector>

#include <fmt/format.h>

#include "controlplane/kueue/admit.h"
#include "model/names.h"
#include "model/policy.h"
#include "model/volcano.h"

namespace stowage::simulate {
namespace {

const LocalQueue* find_local_queue(const std::string& name, const Catalog& catalog) {
  if (const auto* exact = catalog.find<LocalQueue>(name)) return exact;
  std::vector<const LocalQueue*> namesakes = catalog.by_name<LocalQueue>();
  std::erase_if(namesakes, [&](const LocalQueue* each) { return !each->key.ends_with('/' + name); });
  if (namesakes.size() > 1) {
    throw InputError(fmt::format("the trace's queue {} may be LocalQueue {} or {}; write it with its namespace",
                                 in_quotes(name), namesakes[0]->key, namesakes[1]->key));
  }
  return namesakes.empty() ? nullptr : namesakes.front();
}

}  // namespace

bool has_queues(const Catalog& catalog) {
  return catalog.has_any<Queue>() || catalog.has_any<VolcanoQueue>() || kueue::is_in(catalog);
}

void submit_to_queue(const std::string& name, const Catalog& catalog, Pod& pod) {
  const LocalQueue* local = find_local_queue(name, catalog);
  if (catalog.has_any<Queue>()) {
    if (local == nullptr || catalog.find<Queue>(name) != nullptr) pod.labels.set(kQueueLabel, name);
  } else if (catalog.has_any<VolcanoQueue>()) {
    if (local == nullptr || catalog.find<VolcanoQueue>(name) != nullptr) pod.labels.set(kVolcanoQueueLabel, name);
  } else if (local == nullptr) {
    pod.labels.set(kKueueQueueLabel, name);
  }
  if (local != nullptr) {
    pod.ns = namespace_in(local->key);
    pod.labels.set(kKueueQueueLabel, name_in(local->key));
  }
  pod.awaits_admission = pod.labels.contains(kKueueQueueLabel);
}

std::string queue_named_by(const Pod& pod, const Catalog& catalog) {
  if (const std::string* own = pod.labels.find(kQueueLabel)) return *own;
  if (const std::string* local = pod.labels.find(kKueueQueueLabel)) return pod.ns + '/' + *local;
  return std::string(volcano_queue_named_by(pod, catalog));
}

std::string_view kueue_workload_of(const Pod& pod, const Catalog& catalog) {
  const std::string* name = pod.labels.find(kKueueGroupLabel);
  return name != nullptr && kueue::is_in(catalog) ? std::string_view(*name) : "";
}

void keep_admission(const Pod& admitted, Pod& pod) {
  auto spec = std::make_shared<PodSpec>(*admitted.spec);
  spec->gated = spec->has_admission_gate = false;
  pod.spec = std::move(spec);
  pod.group = admitted.group;
  pod.awaits_admission = false;
}

void withdraw_admission(const Pod& original, Pod& pod) {
  pod.spec = original.spec;
  const auto group = original.group ? std::make_shared<GroupRef>(*original.group) : nullptr;
  if (group) group->replica = pod.group->replica;
  pod.group = group;
  pod.awaits_admission = true;
}

void warn_of_queue_policies(const Catalog& catalog, Warnings& warnings) {
  for (const ClusterQueue* queue : catalog.by_name<ClusterQueue>()) {
    if (queue->in_queue != ClusterQueue::Victims::kLowerOrNewerEqualPriority) continue;
    warnings.add("in a replay, these ClusterQueues take LowerOrNewerEqualPriority as LowerPriority", queue->key);
  }
}

}  // namespace stowage::simulate
