// Loads a cluster, places three replicas, and places one of them again as if its bind had failed.
// usage: place_replicas FILE|DIR...
#include <iostream>

#include <stowage/scheduler.h>

constexpr const char* kWorker = R"(
kind: Pod
metadata: {name: worker, namespace: shop}
spec:
  containers:
  - image: worker:1
    resources: {requests: {cpu: 1500m, memory: 1Gi}}
)";

void print(const std::vector<stowage::Warning>& warnings) {
  for (const stowage::Warning& warning : warnings) std::cerr << "warning: " << warning.message << '\n';
}

void print(const stowage::Scheduler::Placements& placements) {
  print(placements.warnings);
  for (const auto& decision : placements.decisions) {
    std::cout << decision.pod << ": " << (decision.reason ? decision.reason->text : decision.node) << '\n';
  }
}

int main(int argc, char** argv) try {
  stowage::Scheduler scheduler;
  print(scheduler.upsert_files({argv + 1, argv + argc}));

  const auto placements = scheduler.place_replicas(kWorker, 3);
  print(placements);

  const auto& first = placements.decisions.front();
  if (first.reason) return 1;
  scheduler.release(first.pod);
  // An upsert replaces the whole node, so a real scheduler would send the rest of it too.
  scheduler.upsert("{kind: Node, metadata: {name: " + first.node + "}, spec: {unschedulable: true}}");
  std::cout << first.node << " is cordoned\n";
  print(scheduler.place_replicas(kWorker, 1));
} catch (const stowage::InputError& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
