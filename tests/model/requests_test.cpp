#include <gtest/gtest.h>

#include "tests/support/placing.h"

namespace stowage::test {
namespace {

constexpr std::int64_t kMebi = 1 << 20;

Requests requests_of(const std::string& spec, const std::string& status = "") {
  return parse("{kind: Pod, metadata: {name: p}, spec: {" + spec + "}, status: {" + status + "}}")
      .cluster.pods.at(0)
      .spec->requests;
}

TEST(Requests, RoundUpOnlyTheTotal) {
  const std::string container = "{resources: {requests: {memory: 0.1Gi}}}";
  EXPECT_EQ(requests_of("containers: [" + container + ", " + container + "]").ask.memory, 214748365);
}

TEST(Requests, TakeLimitsButKeepAnExplicitZero) {
  const Requests requests =
      requests_of("containers: [{resources: {requests: {cpu: 0}, limits: {cpu: 2, memory: 1Mi}}}]");
  EXPECT_EQ(requests.ask, (Resources{.memory = kMebi}));
  EXPECT_EQ(requests.ask_scored, requests.ask);
}

TEST(Requests, StandInsGoToEachContainerAndOnlyIntoScores) {
  const Requests requests = requests_of("containers: [{}, {}]");
  EXPECT_EQ(requests.ask, Resources{});
  EXPECT_EQ(requests.held, (Resources{.pods = 1}));
  EXPECT_EQ(requests.ask_scored, (Resources{.cpu = 200, .memory = 400 * kMebi}));
  EXPECT_EQ(requests.held_scored, requests.ask_scored);
}

TEST(Requests, AnInitContainerRunsBesideEarlierSidecarsOnly) {
  EXPECT_EQ(requests_of(R"(containers: [{resources: {requests: {cpu: 1}}}], overhead: {cpu: 10m}, initContainers: [
      {restartPolicy: Always, resources: {requests: {cpu: 2}}}, {resources: {requests: {cpu: 9}}},
      {restartPolicy: Always, resources: {requests: {cpu: 4}}}])")
                .ask.cpu,
            11010);
}

TEST(Requests, PodLevelOnesAreHeldButNotScoredWith) {
  const Requests requests =
      requests_of("resources: {requests: {cpu: 3}}, containers: [{resources: {requests: {cpu: 1}}}, {}]");
  EXPECT_EQ(requests.ask.cpu, 3000);
  EXPECT_EQ(requests.ask_scored.cpu, 1100);
  EXPECT_EQ(requests.held_scored, (Resources{.cpu = 3000, .memory = 400 * kMebi}));
}

TEST(Requests, APodLevelLimitDefaultsToTheContainersAndThenToItself) {
  EXPECT_EQ(
      requests_of("resources: {limits: {cpu: 3, memory: 5Mi}}, containers: [{resources: {requests: {cpu: 1}}}]").ask,
      (Resources{.cpu = 1000, .memory = 5 * kMebi}));
}

TEST(Requests, AResizeHoldsTheLargestUnlessItIsInfeasible) {
  const std::string spec = "containers: [{name: c, resources: {requests: {cpu: 4, memory: 1Mi}}}]";
  const std::string status =
      "containerStatuses: [{name: c, resources: {requests: {cpu: 1}}, allocatedResources: {memory: 2Mi}}]";
  EXPECT_EQ(requests_of(spec, status).held, (Resources{.cpu = 4000, .memory = 2 * kMebi, .pods = 1}));
  EXPECT_EQ(requests_of(spec, status + ", conditions: [{type: PodResizePending, reason: Infeasible}]").held.cpu, 1000);
}

TEST(Requests, KeepOnlyTheNamesThatTheSchedulerCounts) {
  const Resources ask = requests_of(R"(containers: [{resources: {requests: {gpu: 1, requests.x.io/a: 1, x.io/b: 2,
      kubernetes.io/c: 3, hugepages-2Mi: 4, attachable-volumes-d: 5}}}])")
                            .ask;
  EXPECT_EQ(ask.scalars,
            (decltype(ask.scalars){
                {"attachable-volumes-d", 5}, {"hugepages-2Mi", 4}, {"kubernetes.io/c", 3}, {"x.io/b", 2}}));
}

}  // namespace
}  // namespace stowage::test
