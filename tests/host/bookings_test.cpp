#include <gmock/gmock.h>

#include "tests/support/dice.h"
#include "tests/support/policy_objects.h"

namespace stowage::test {
namespace {

using testing::_;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string lasting(int seconds) { return fmt::format("activeDeadlineSeconds: {}", seconds); }

std::string running(const std::string& node, int cpu, int seconds, const std::string& metadata = "",
                    const std::string& name = "") {
  return pod("on-" + node + name, "nodeName: " + node + ", " + lasting(seconds), metadata, fmt::format("cpu: {}", cpu));
}

auto booked(const std::string& pod, const std::string& node, int wait) {
  return FieldsAre("default/" + pod, node, _, wait);
}

const std::string kLarge = in_queue("") + kReserves;

TEST(Bookings, TakeTheEarliestTimeAndFollowEachOther) {
  const Outcome outcome =
      place_checked(queue_policy("maxReservations: 3") + nodes(2, "cpu: 4") + running("n0", 1, 500) +
                    running("n1", 1, 100) + array("large", 1000, kLarge, lasting(300), "cpu: 4"));
  EXPECT_THAT(outcome.report.bookings,
              ElementsAre(booked("large-0", "n1", 100), booked("large-1", "n1", 400), booked("large-2", "n0", 500)));
}

TEST(Bookings, CountFromNow) {
  const auto bookings = [](const std::string& settings) {
    return place_checked(queue_policy("maxReservations: 1, " + settings) + nodes(1, "cpu: 4") +
                         with_status(pod("old", "nodeName: n0"), "startTime: '2026-01-01T00:00:00Z'") +
                         array("large", 1, kLarge, "", "cpu: 4"))
        .report.bookings;
  };
  EXPECT_THAT(bookings(""), IsEmpty());
  EXPECT_THAT(bookings("defaultRunSeconds: 600"), ElementsAre(booked("large-0", "n0", 600)));
  EXPECT_THAT(bookings("defaultRunSeconds: 600, now: '2026-01-01T00:04:00Z'"),
              ElementsAre(booked("large-0", "n0", 360)));
  EXPECT_THAT(bookings("defaultRunSeconds: 600, now: '2026-01-02T00:00:00Z'"), ElementsAre(booked("large-0", "n0", 1)));
}

TEST(Bookings, LeaveWhatTheyDoNotNeed) {
  const Outcome outcome = place_checked(queue_policy("maxReservations: 1") + nodes(1, "cpu: 8") +
                                        running("n0", 4, 100) + array("large", 1, kLarge, "", "cpu: 6") +
                                        array("long", 9, "") + array("short", 9, "", lasting(100)));
  EXPECT_EQ(placed_by_array(outcome), (std::map<std::string, int>{{"large", 0}, {"long", 2}, {"short", 2}}));
}

TEST(Bookings, HoldLimitsAndGrantsToo) {
  for (const std::string& policy : {queue("q", "quota: {cpu: 4}"), queue("q") + limit_set("s", "{limit: {cpu: 4}}")}) {
    const Outcome outcome = place_checked(
        policy + queue_policy("maxReservations: 1") + nodes(3, "cpu: 4") + running("n0", 2, 100, in_queue("q")) +
        array("large", 1, in_queue("q") + kReserves, "", "cpu: 4") + array("long", 1, in_queue("q")));
    EXPECT_THAT(outcome.report.bookings, ElementsAre(booked("large-0", "n0", 100)));
    EXPECT_THAT(outcome.decisions.back(),
                HasSubstr("is booked for default/large-0, and the pod would not end in time."));
  }
}

TEST(Bookings, AGangIsBookedWholeAndInOneDomain) {
  const Outcome outcome = place_checked(queue_policy("maxReservations: 1") + nodes(2, "cpu: 4", "rack: a") +
                                        nodes(2, "cpu: 4", "rack: b", 2) + running("n0", 1, 10) +
                                        running("n1", 1, 900) + running("n2", 1, 200) + pod_group("g", 2, "rack") +
                                        array("member", 3, in_group("g") + kReserves, "", "cpu: 4") +
                                        array("long", 99, "") + array("short", 99, "", lasting(150)));
  EXPECT_THAT(outcome.report.bookings, ElementsAre(booked("member-0", "n2", 200), booked("member-1", "n3", 200)));
  EXPECT_EQ(placed_by_array(outcome), (std::map<std::string, int>{{"member", 0}, {"long", 6}, {"short", 7}}));
  EXPECT_THAT(outcome.decisions[2], HasSubstr("The gang is booked to start in 200 s."));
}

std::string random_policy_and_nodes(Dice& dice) {
  std::string objects =
      queue_policy(fmt::format("maxReservations: {}", dice.pick({1, 2, 9}))) +
      queue("a", dice.pick({"", "slotsPerNode: 2", "nodeOrder: RoundRobin"})) +
      queue("b", dice.pick({"", "subordinateTo: [{queue: a, threshold: 2}]"})) +
      limit_set("s", dice.pick({"", "{per: [queue], limit: {cpu: 9}}", "{per: [node], limit: {pods: 3}}"}));
  for (int i = 0; i < 4; ++i) {
    const std::string name = "n" + std::to_string(i);
    objects += node(name, fmt::format("rack: r{}", i / 2), "cpu: 6");
    for (const char* queue : {"a", "b"})
      objects += running(name, dice.below(4), 10 + dice.below(90), in_queue(queue), queue);
  }
  return objects;
}

std::string random_job(int number, Dice& dice) {
  const std::string name = "j" + std::to_string(number);
  const int tasks = 1 + dice.below(3);
  const bool is_gang = dice.chance(0.3);
  const std::string metadata =
      in_queue(dice.pick({"a", "b"}), "", is_gang ? "scheduling.x-k8s.io/pod-group: " + name : "");
  const std::string spec = dice.chance(0.8) ? lasting(1 + dice.below(120)) : "";
  const int cpu = dice.pick({1, 1, 2, 5});
  return pod_group(name, tasks, dice.pick({"", "rack"})) +
         array(name, tasks, metadata + (dice.chance(0.6) ? kReserves : ""), spec, fmt::format("cpu: {}", cpu));
}

// Whatever joins the end of the queue, the bookings before it keep their nodes and times, and the verifier finds that
// they can be kept.
TEST(Bookings, AreNeverDelayedByBackfill) {
  std::size_t backfilled = 0;
  for (std::uint64_t seed = 0; seed < seeds_for(BackendKind::kCpu, 150) && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Dice dice(seed);
    std::string objects = random_policy_and_nodes(dice);
    PolicyReport before = place_checked(objects).report;
    for (int job = 0; job < 8; ++job) {
      const PolicyReport after = place_checked(objects += random_job(job, dice)).report;
      ASSERT_GE(after.bookings.size(), before.bookings.size());
      EXPECT_TRUE(std::ranges::equal(before.bookings, std::span(after.bookings).first(before.bookings.size())));
      backfilled += before.bookings.empty() ? 0 : after.queues[0].placed - before.queues[0].placed;
      before = after;
    }
  }
  EXPECT_GT(backfilled, 0);
}

}  // namespace
}  // namespace stowage::test
