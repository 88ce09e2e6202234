#include <gmock/gmock.h>

#include "model/tie_break.h"
#include "tests/support/placing.h"

namespace stowage::test {
namespace {

using testing::ElementsAre;

TEST(Queue, GoesByPriorityThenAgeThenPosition) {
  EXPECT_THAT(
      place_checked(node("n") + pod("undated") +
                    workload("Job", "job", "", "", "creationTimestamp: 2020-01-01T00:00:00Z") +
                    pod("young", "", "creationTimestamp: 2025-01-01T10:00:00Z") +
                    pod("old", "", "creationTimestamp: 2025-01-01T11:00:00+02:00") + pod("urgent", "priority: 1"))
          .decisions,
      ElementsAre("default/urgent n", "default/old n", "default/young n", "default/undated n", "default/job-0 n"));
}

TEST(Queue, TakesPrioritiesFromClassesAndTheLowestGlobalDefault) {
  const std::string classes = R"(
--- {kind: PriorityClass, metadata: {name: a}, value: 30, globalDefault: true}
--- {kind: PriorityClass, metadata: {name: b}, value: 10, globalDefault: true}
)";
  const Outcome outcome =
      place_checked(classes + node("n") + pod("five", "priority: 5") + pod("plain") + pod("twenty", "priority: 20") +
                    pod("lost", "priorityClassName: absent") + pod("named", "priorityClassName: a") +
                    pod("system", "priorityClassName: system-node-critical"));
  EXPECT_THAT(outcome.decisions, ElementsAre("default/system n", "default/named n", "default/twenty n",
                                             "default/plain n", "default/lost n", "default/five n"));
  EXPECT_THAT(outcome.subjects_of("PriorityClass is not in the input"), ElementsAre("default/lost"));
}

TEST(Queue, LeavesOutWhatTheSchedulerNeverTries) {
  const Outcome outcome = place_checked(node("n") + pod("foreign", "schedulerName: yunikorn") +
                                        pod("leaving", "", "deletionTimestamp: 2025-01-01T00:00:00Z") +
                                        pod("orphan", "nodeName: gone") + pod("gated", "schedulingGates: [{name: g}]"));
  EXPECT_THAT(outcome.decisions, ElementsAre("default/gated: SchedulingGated"));
  EXPECT_THAT(outcome.subjects_of("\"yunikorn\""), ElementsAre("default/foreign"));
  EXPECT_THAT(outcome.subjects_of("nodes are not in the input"), ElementsAre("default/orphan"));
}

std::vector<std::string> in_tie_order(const std::vector<std::string>& names, std::optional<std::uint64_t> seed) {
  std::vector<Node> nodes;
  for (const std::string& name : names) nodes.push_back({.name = name});
  std::vector<std::string> ordered;
  for (const NodeIndex index : tie_break_order(nodes, seed)) ordered.push_back(names[index]);
  return ordered;
}

TEST(TieBreak, IsBytewiseByName) {
  std::vector<std::string> names = {
      "n2", "n10", "N", "\xc3\xa9", "exactly8", "exactly8-", "a-long-shared-prefix-b", "a-long-shared-prefix-a"};
  for (int i = 0; i < 3000; ++i) names.push_back("worker-" + std::to_string(i * 7919 % 3001));
  const auto ordered = in_tie_order(names, std::nullopt);
  std::ranges::sort(names);
  EXPECT_EQ(ordered, names);
}

TEST(TieBreak, WithASeedDependsOnTheSeedAndNotOnTheInputOrder) {
  const std::vector<std::string> names = {"a", "b", "c", "d", "e", "f", "g", "h"};
  EXPECT_EQ(in_tie_order(names, 1), in_tie_order({names.rbegin(), names.rend()}, 1));
  EXPECT_NE(in_tie_order(names, 1), in_tie_order(names, 2));
  EXPECT_NE(in_tie_order(names, 0), names);
}

}  // namespace
}  // namespace stowage::test
