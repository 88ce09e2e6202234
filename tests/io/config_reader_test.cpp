#include <gmock/gmock.h>

#include "tests/support/placing.h"

namespace stowage::test {
namespace {

using enum Plugin;
using testing::ElementsAre;
using testing::HasSubstr;

Profile profile(const std::string& text) { return parse("", config(text)).profiles.at(0); }

TEST(Config, WithNothingInItIsTheDefault) {
  const Profile empty = parse("", "kind: KubeSchedulerConfiguration").profiles.at(0);
  EXPECT_EQ(empty.name, "default-scheduler");
  EXPECT_EQ(profile("plugins: {}").stages, empty.stages);
  EXPECT_EQ(empty.weight(kTaintToleration), 3);
}

TEST(Config, AnEntryWithoutAWeightHasWeightOne) {
  const Profile read =
      profile(R"(plugins: {multiPoint: {enabled: [{name: TaintToleration}, {name: NodeAffinity, weight: 9},
      {name: ImageLocality, weight: 4}]}, score: {enabled: [{name: NodeAffinity, weight: 0}], disabled: [{name: InterPodAffinity}]}})");
  EXPECT_EQ(read.weight(kTaintToleration), 1);
  EXPECT_EQ(read.weight(kNodeAffinity), 1);
  EXPECT_EQ(read.weight(kImageLocality), 4);
  EXPECT_EQ(read.weight(kInterPodAffinity), 0);
  EXPECT_EQ(read.weight(kPodTopologySpread), 2);
}

TEST(Config, OrdersOverridesThenInheritedThenNewPlugins) {
  EXPECT_THAT(
      profile(R"(plugins: {multiPoint: {disabled: [{name: '*'}], enabled: [{name: NodePorts}, {name: NodeAffinity}]},
      filter: {enabled: [{name: NodeResourcesFit}, {name: NodeAffinity}]}})")
          .plugins(Stage::kFilter),
      ElementsAre(kNodeAffinity, kNodePorts, kNodeResourcesFit));
}

TEST(Config, NotesWhatItCannotFollow) {
  const Outcome outcome =
      place_checked("",
                    "{kind: KubeSchedulerConfiguration, percentageOfNodesToScore: 30, extenders: [{urlPrefix: x}], "
                    "profiles: [{plugins: {score: {disabled: [{name: SelectorSpread}]}}}]}");
  EXPECT_TRUE(outcome.warned_of("all nodes are scored"));
  EXPECT_TRUE(outcome.warned_of("extenders are not called"));
  EXPECT_THAT(outcome.subjects_of("does not have"), ElementsAre("\"SelectorSpread\""));
}

TEST(Config, RefusesWhatKubeSchedulerRefuses) {
  const auto args = [](const std::string& plugin, const std::string& text) {
    return config("pluginConfig: [{name: " + plugin + ", args: {" + text + "}}]");
  };
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"# nothing", "config.yaml: holds no KubeSchedulerConfiguration"},
      {"kind: Node", "kind: expected one of KubeSchedulerConfiguration"},
      {"{kind: KubeSchedulerConfiguration, profile: []}",
       "config.yaml:1: KubeSchedulerConfiguration: profile: is not a field here"},
      {config("schedulerName: a}, {schedulerName: a"), "profiles[1].schedulerName: is also the name"},
      {config("plugins: {filter: {enabled: [{name: Coscheduling}]}}"),
       "filter.enabled[0].name: \"Coscheduling\" is not one of"},
      {config("plugins: {score: {enabled: [{name: NodePorts}]}}"), "NodePorts has no such extension point"},
      {args("NodeResourcesFit", "scoringStrategy: {type: Fullest}"), "args.scoringStrategy.type"},
      {args("NodeResourcesFit", "scoringStrategy: {resources: [{name: cpu, weight: 101}]}"), "resources[0].weight"},
      {args("NodeResourcesFit", "scoringStrategy: {type: RequestedToCapacityRatio}"), "needs a shape"},
      {args("NodeResourcesFit",
            "scoringStrategy: {requestedToCapacityRatio: {shape: [{utilization: 5}, {utilization: 5}]}}"),
       "shape[1].utilization"},
      {args("NodeResourcesBalancedAllocation", "resources: [{name: cpu}, {name: cpu}]"), "listed twice"},
      {args("PodTopologySpread", "defaultConstraints: [{}]"), "needs defaultingType: List"},
      {args("InterPodAffinity", "hardPodAffinityWeight: 101"), "hardPodAffinityWeight"}};
  for (const auto& [text, expected] : cases) EXPECT_THAT(parse_error("", text), HasSubstr(expected));
}

}  // namespace
}  // namespace stowage::test
