// The public API, through the shared library.
#include "stowage/scheduler.h"

#include <numeric>
#include <thread>

#include <gmock/gmock.h>

namespace {

using stowage::Scheduler;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::string node(const std::string& name, int cpu = 4) {
  return "--- {kind: Node, metadata: {name: " + name +
         "}, status: {allocatable: {pods: 1000, cpu: " + std::to_string(cpu) + "}}}\n";
}

std::string pod(const std::string& name, const std::string& cpu = "3", const std::string& node_name = "") {
  return "--- {kind: Pod, metadata: {name: " + name + "}, spec: {nodeName: '" + node_name +
         "', containers: [{resources: {requests: {cpu: " + cpu + "}}}]}}\n";
}

std::vector<std::string> lines(const Scheduler::Placements& placements) {
  std::vector<std::string> text;
  for (const auto& each : placements.decisions)
    text.push_back(each.pod + ' ' + (each.reason ? "-" : each.node) + (each.was_placed_before ? " before" : ""));
  return text;
}

class Library : public testing::Test {
 protected:
  Library() { scheduler_.upsert(node("a") + node("b")); }

  Scheduler scheduler_;
};

TEST(LibraryOptions, ChooseTheGpuPolicy) {
  const std::string third =
      "{kind: Pod, metadata: {name: p, annotations: {gpu-fraction: '0.3'}}, spec: {containers: [{}]}}";
  for (const auto& [policy, second_card] :
       {std::pair(Scheduler::GpuPolicy::kBestFit, 0U), {Scheduler::GpuPolicy::kSpread, 1U}}) {
    Scheduler scheduler({.gpu_policy = policy});
    scheduler.upsert("{kind: Node, metadata: {name: a}, status: {allocatable: {pods: 9, nvidia.com/gpu: 2}}}");
    EXPECT_THAT(scheduler.place_replicas(third, 1, 0).decisions.at(0).gpus, ElementsAre(0));
    EXPECT_THAT(scheduler.place_replicas(third, 1, 1).decisions.at(0).gpus, ElementsAre(second_card));
  }
}

TEST_F(Library, OptimizesOnRequest) {
  const std::string pods = pod("s", "2") + pod("t", "2") + pod("large", "4");
  scheduler_.optimize_for(stowage::Objective{});
  scheduler_.place(pods, Scheduler::Mode::kDryRun);
  EXPECT_EQ(scheduler_.optimization(), (stowage::Optimization{stowage::Objective::Kind::kPods, 2, 3, 3}));
  scheduler_.optimize_for(std::nullopt);
  EXPECT_THAT(lines(scheduler_.place(pods)), ElementsAre("default/s a", "default/t b", "default/large -"));
  EXPECT_EQ(scheduler_.optimization(), std::nullopt);
  EXPECT_THROW(scheduler_.optimize_for(stowage::Objective{.time_limit_seconds = -1}), stowage::InputError);
}

TEST_F(Library, GivesNodesOrReasons) {
  const auto placements = scheduler_.place_replicas(pod("web"), 3, 7);
  EXPECT_THAT(lines(placements), ElementsAre("default/web-7 a", "default/web-8 b", "default/web-9 -"));
  const stowage::Explanation expected{stowage::Explanation::Kind::kNoFeasibleNode,
                                      "0/2 nodes are available: 2 Insufficient cpu.",
                                      {{{stowage::Refusal::kShortage, "cpu"}, 2}}};
  EXPECT_EQ(*placements.decisions.back().reason, expected);
}

TEST(LibraryOptions, PreemptionMustBeAskedFor) {
  for (const bool preempts : {false, true}) {
    Scheduler scheduler({.preempts = preempts});
    scheduler.upsert_files({"examples/preemption.yaml"});
    EXPECT_EQ(scheduler.place_stored().decisions.at(0).victims,
              std::vector<std::string>(preempts ? 1 : 0, "shop/report"));
  }
}

TEST(LibraryOptions, ReclaimMustBeAskedFor) {
  for (const bool reclaims : {false, true}) {
    Scheduler scheduler({.reclaims = reclaims});
    scheduler.upsert_files({"tests/faults/reclaim"});
    EXPECT_EQ(scheduler.place_stored().decisions.at(0).victims,
              std::vector<std::string>(reclaims ? 1 : 0, "default/a-0"));
  }
}

TEST_F(Library, AnAssumedBindingYieldsToTheFacts) {
  const auto volume = [](const std::string& name, const std::string& spec) {
    return "--- {kind: PersistentVolume, metadata: {name: " + name +
           "}, status: {phase: Available}, spec: {storageClassName: s" + spec + "}}\n";
  };
  const auto claim = [](const std::string& uid) {
    return "--- {kind: PersistentVolumeClaim, metadata: {name: c, uid: " + uid + "}, spec: {storageClassName: s}}\n";
  };
  const auto volume_of = [&](const std::string& user) {
    const std::string text = "{kind: Pod, metadata: {name: " + user +
                             "}, spec: {containers: [{}], volumes: [{persistentVolumeClaim: {claimName: c}}]}}";
    return scheduler_.place(text).decisions.at(0).claims.at(0).volume;
  };
  scheduler_.upsert(
      "{kind: StorageClass, metadata: {name: s}, provisioner: d, volumeBindingMode: WaitForFirstConsumer}");
  scheduler_.upsert(claim("old") + volume("v2", "") + volume("v3", ""));
  EXPECT_EQ(volume_of("p"), "v2");
  scheduler_.upsert(volume("v2", ", claimRef: {namespace: default, name: another}"));
  EXPECT_EQ(volume_of("q"), "v3");
  scheduler_.upsert(claim("old") + volume("v1", ""));
  EXPECT_EQ(volume_of("r"), "v3");
  scheduler_.upsert(claim("new"));
  EXPECT_EQ(volume_of("s"), "v1");
}

TEST_F(Library, SaysWhichVolumeAClaimGets) {
  scheduler_.upsert_files({"examples/volumes.yaml"});
  const Scheduler::ClaimBinding binding = scheduler_.place_backlog().decisions.at(0).claims.at(0);
  EXPECT_EQ(binding.claim + ' ' + binding.volume, "shop/data-db-0 ssd-b");
}

TEST_F(Library, ADryRunLeavesNoTrace) {
  EXPECT_THAT(lines(scheduler_.place(pod("x"), Scheduler::Mode::kDryRun)), ElementsAre("default/x a"));
  EXPECT_THAT(lines(scheduler_.place(pod("y") + pod("x"))), ElementsAre("default/y a", "default/x b"));
}

TEST_F(Library, ARepeatedRequestTakesNoMoreRoom) {
  scheduler_.place_replicas(pod("web"), 1, 1);
  EXPECT_THAT(lines(scheduler_.place_replicas(pod("web"), 3)),
              ElementsAre("default/web-1 a before", "default/web-0 b", "default/web-2 -"));
}

TEST_F(Library, OnlyAnUnconfirmedPlacementIsReleased) {
  scheduler_.place(pod("x") + pod("y"));
  scheduler_.upsert(pod("x", "3", "a"));
  EXPECT_FALSE(scheduler_.release("default/x"));
  EXPECT_TRUE(scheduler_.release("default/y"));
  EXPECT_THAT(lines(scheduler_.place(pod("z"))), ElementsAre("default/z b"));
  scheduler_.remove("Pod", "default/x");
  EXPECT_THAT(lines(scheduler_.place(pod("w"))), ElementsAre("default/w a"));
}

TEST_F(Library, AStoredPodWaitsUntilItFitsAndReturnsWhenReleased) {
  scheduler_.upsert(pod("big", "6"));
  EXPECT_THAT(lines(scheduler_.place_backlog()), ElementsAre("default/big -"));
  scheduler_.upsert(node("b", 8));
  EXPECT_THAT(lines(scheduler_.place_backlog()), ElementsAre("default/big b"));
  EXPECT_THAT(lines(scheduler_.place_backlog()), ElementsAre());
  scheduler_.release("default/big");
  EXPECT_THAT(lines(scheduler_.place_backlog()), ElementsAre("default/big b"));
}

TEST_F(Library, AStatefulSetsTerminatingPodKeepsItsRoomAndIsNotReplacedYet) {
  scheduler_.upsert(R"(
--- {kind: StatefulSet, metadata: {name: db}, spec: {template: {spec: {containers: [{resources: {requests: {cpu: 3}}}]}}}}
--- {kind: Pod, spec: {nodeName: a, containers: [{resources: {requests: {cpu: 3}}}]}, metadata: {name: db-0,
     deletionTimestamp: "2025-01-01T00:00:00Z", ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, controller: true}]}}
)");
  EXPECT_THAT(lines(scheduler_.place_stored()), ElementsAre());
  const auto placements = scheduler_.place_backlog();
  EXPECT_THAT(lines(placements), ElementsAre());
  EXPECT_THAT(placements.warnings,
              ElementsAre(testing::FieldsAre(HasSubstr("not replaced until"), ElementsAre("default/db-0"))));
  EXPECT_THAT(lines(scheduler_.place(pod("x") + pod("y"))), ElementsAre("default/x b", "default/y -"));
}

TEST_F(Library, RanksByTheProfileThatWasUpserted) {
  scheduler_.upsert(node("c", 8) + node("d", 1));
  EXPECT_EQ(scheduler_.rank(pod("x"), 1).best.at(0).node, "c");
  scheduler_.upsert(
      "{kind: KubeSchedulerConfiguration, profiles: [{plugins: {score: {disabled: [{name: '*'}], enabled: [{name: "
      "NodeResourcesFit}]}}, "
      "pluginConfig: [{name: NodeResourcesFit, args: {scoringStrategy: {type: MostAllocated}}}]}]}");
  const Scheduler::BestNodes nodes = scheduler_.rank(pod("x"), 10);
  EXPECT_THAT(nodes.best,
              ElementsAre(testing::FieldsAre("a", 75), testing::FieldsAre("b", 75), testing::FieldsAre("c", 37)));
  EXPECT_EQ(nodes.feasible_nodes, 3);
}

TEST_F(Library, BadInputIsNamedAndChangesNothing) {
  const auto refuses = [](const char* words) { return ThrowsMessage<stowage::InputError>(HasSubstr(words)); };
  EXPECT_THAT([&] { scheduler_.upsert(node("c", 99) + pod("p", "lots")); },
              refuses("Pod p: spec.containers[0].resources.requests.cpu"));
  EXPECT_THAT([&] { scheduler_.upsert_files({"examples/shop", "absent.yaml"}); }, refuses("absent.yaml: No such file"));
  EXPECT_THAT([&] { scheduler_.place(pod("x") + pod("x")); }, refuses("default/x is in the request twice"));
  EXPECT_THAT([&] { scheduler_.place(pod("x") + node("c")); }, refuses("Node c: kind: expected Pod"));
  EXPECT_THAT([&] { scheduler_.place_replicas(pod("x"), 5'000'001); }, refuses("limit of 5000000 pods"));
  EXPECT_THAT([&] { scheduler_.remove("Pod", "x"); }, refuses("NAMESPACE/NAME"));
  EXPECT_THAT([&] { scheduler_.rank(pod("x"), 0); }, refuses("most: must be from 1"));
  EXPECT_THAT([&] { Scheduler({.threads = -1}); }, refuses("threads"));
  EXPECT_EQ(scheduler_.rank(pod("x"), 1).feasible_nodes, 2);
}

TEST_F(Library, PlacesTheExampleAsTheProgramDoes) {
  Scheduler shop;
  shop.upsert_files({"examples/shop"});
  EXPECT_THAT(lines(shop.place_backlog()),
              ElementsAre("shop/frontend-0 large-a", "shop/frontend-1 large-b", "shop/frontend-2 web-c",
                          "shop/cache-0 large-a", "shop/cache-1 large-b", "shop/train-0 gpu-c", "shop/train-1 gpu-c"));
  EXPECT_THAT(lines(shop.place_backlog()), ElementsAre());
}

TEST(LibraryDevices, AnAllocationIsNamedAndHoldsUntilItsPodIsReleased) {
  Scheduler scheduler;
  scheduler.upsert_files({"examples/devices.yaml"});
  const std::vector<stowage::AllocatedClaim> claims = scheduler.place_stored().decisions.at(0).devices;
  ASSERT_EQ(claims.size(), 1);
  using Device = stowage::AllocatedClaim::Device;
  EXPECT_THAT(claims[0].devices, ElementsAre(Device{"pair", "gpu.example.com", "large", "gpu-1"},
                                             Device{"pair", "gpu.example.com", "large", "gpu-2"}));
  EXPECT_EQ(claims[0].name, "gpus");
  EXPECT_TRUE(claims[0].is_new);
  EXPECT_THAT(claims[0].allocation,
              HasSubstr(R"("nodeSelectorTerms":[{"matchFields":[{"key":"metadata.name","operator":"In",)"));
  const auto last_replica = [&] { return scheduler.place_backlog(Scheduler::Mode::kDryRun).decisions.back().node; };
  EXPECT_EQ(last_replica(), "");

  scheduler.remove("Pod", "default/train");
  EXPECT_NE(last_replica(), "");
  scheduler.upsert(
      "{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: held}, spec: {devices: "
      "{requests: [{name: pair, exactly: {deviceClassName: gpu, count: 2}}]}}, status: {allocation: " +
      claims[0].allocation + "}}");
  EXPECT_EQ(last_replica(), "");
}

TEST(LibraryFiles, AStreamFileGivesItsObjectsAndProfiles) {
  Scheduler stored;
  stored.upsert_files({"tests/cli/stored/version-1/cluster.pb"});
  // The file has the profile of examples/bin-packing.yaml, which puts the frontends on the small nodes.
  EXPECT_THAT(lines(stored.place_backlog()),
              ElementsAre("shop/frontend-0 web-a", "shop/frontend-1 web-b", "shop/frontend-2 web-c",
                          "shop/cache-0 large-a", "shop/cache-1 large-b", "shop/train-0 gpu-c", "shop/train-1 gpu-c"));
  EXPECT_THAT([&] { stored.upsert_files({"tests/cli/stored/version-1/plan.pb"}); },
              ThrowsMessage<stowage::InputError>(HasSubstr("plan.pb: holds a plan's replies, not a cluster")));
}

TEST_F(Library, AppliesAPolicyAndReportsOnIt) {
  Scheduler batch;
  batch.upsert_files({"examples/policy/htcondor.yaml"});
  EXPECT_EQ(batch.place_backlog().decisions.back().reason->kind, stowage::Explanation::Kind::kPolicy);
  EXPECT_EQ(batch.policy_report().queues.at(1).placed, 5);
  batch.remove("QueuePolicy", "pool");
  batch.place_backlog();
  EXPECT_EQ(batch.policy_report().queues.at(2).running, 4);
  EXPECT_EQ(batch.policy_report().queues.at(2).placed, 1);
  batch.upsert("{apiVersion: stowage.io/v1alpha1, kind: Queue, metadata: {name: a}, spec: {parent: a}}");
  EXPECT_THAT([&] { batch.place_stored(); }, ThrowsMessage<stowage::InputError>(HasSubstr("Queue a: spec.parent")));
}

TEST_F(Library, ThreadsTakeTurnsAndSchedulersShareNothing) {
  std::array<int, 8> placed{};
  std::vector<std::jthread> threads;
  for (int& count : placed) {
    threads.emplace_back([&, name = "t" + std::to_string(threads.size())] {
      Scheduler own;
      own.upsert(node("own"));
      EXPECT_THAT(lines(own.place(pod("x"))), ElementsAre("default/x own"));
      for (std::uint32_t i = 0; i < 20; ++i)
        count += scheduler_.place_replicas(pod(name, "100m"), 1, i).decisions.at(0).reason ? 0 : 1;
    });
  }
  threads.clear();
  EXPECT_EQ(std::reduce(placed.begin(), placed.end()), 80);
}

}  // namespace
