#include "tests/support/random_policy.h"

#include <algorithm>

namespace stowage::test {
namespace {

class PolicyMaker {
 public:
  PolicyMaker(Cluster& cluster, Dice& dice) : cluster_(cluster), dice_(dice) {}

  void run() {
    for (int i = 0; i < kRandomQueues; ++i) cluster_.catalog.put(queue(i));
    for (int i = dice_.pick({0, 0, 1, 3}); i > 0; --i) {
      LimitSet set{"s" + std::to_string(i)};
      while (set.rules.empty() || dice_.chance(0.5)) set.rules.push_back(rule());
      cluster_.catalog.put(set);
    }
    cluster_.catalog.put(settings());
    for (Workload& workload : cluster_.workloads) {
      enrol(workload.pod);
      for (Pod& pod : cluster_.pods) {
        if (pod.owner.name == workload.pod.name) follow(pod, workload.pod);
      }
    }
  }

 private:
  double leaning() { return dice_.pick({0.0, 0.3, 0.8}); }
  std::string user() { return "u" + std::to_string(dice_.below(3)); }
  std::int64_t part_of_cluster() { return dice_.below(2 * cluster_.nodes.size() + 2); }

  LabelSelector nodes(double chance) {
    if (!dice_.chance(chance)) return {};
    return {{{"pool", dice_.pick({Operator::kIn, Operator::kNotIn}), {"0", std::to_string(dice_.below(4))}}}};
  }

  Queue queue(int number) {
    Queue made{.key = queue_name(number),
               .borrows = dice_.chance(0.7),
               .nodes = nodes(narrow_ / 2),
               .is_round_robin = dice_.chance(in_turn_)};
    if (number > 0 && dice_.chance(0.4)) made.parent = queue_name(dice_.below(number));
    if (dice_.chance(quotas_)) {
      made.share = dice_.pick({"0", "1/10", "1/20", "1/3", "1/2"});
    } else if (dice_.chance(quotas_)) {
      made.quota = {{"cpu", 700 * part_of_cluster()}, {"pods", part_of_cluster()}};
    }
    if (dice_.chance(narrow_)) made.slots_per_node = dice_.below(4);
    while (number > 0 && dice_.chance(narrow_ / 2))
      made.superiors.push_back({queue_name(dice_.below(number)), 1 + dice_.below(2)});
    return made;
  }

  template <class Name>
  NameFilter filter(Name name) {
    NameFilter made;
    while (dice_.chance(0.25)) made.included.push_back(dice_.chance(0.2) ? "*" : name());
    if (dice_.chance(0.2)) made.excluded.push_back(name());
    return made;
  }

  LimitRule rule() {
    LimitRule made{filter([&] { return user(); }),
                   filter([&] { return queue_name(dice_.below(kRandomQueues)); }),
                   nodes(0.4),
                   dice_.chance(0.4),
                   dice_.chance(0.4),
                   dice_.chance(0.4)};
    const auto amount = [&] { return made.per_node ? 1 + dice_.below(4) : 2 * part_of_cluster(); };
    if (dice_.chance(0.7)) made.limits["pods"] = amount();
    if (dice_.chance(0.3)) made.limits["cpu"] = 900 * amount();
    return made;
  }

  QueuePolicy settings() {
    QueuePolicy made{.key = "policy", .pool = nodes(0.6), .most_bookings = dice_.pick({0, 1, 3, 40})};
    if (dice_.chance(0.5)) made.units["cpu"] = dice_.pick({1, 250, 3000});
    if (dice_.chance(0.3)) made.units["pods"] = 1;
    if (dice_.chance(0.5)) made.default_run_seconds = 20;
    if (dice_.chance(0.3)) made.now = 12;
    return made;
  }

  void enrol(Pod& pod) {
    if (dice_.chance(0.9)) pod.labels.set(kQueueLabel, queue_name(dice_.below(kRandomQueues)));
    if (dice_.chance(0.8)) pod.labels.set(kUserLabel, user());
    pod.run_seconds = dice_.pick({0, 3, 10, 10, 25, 60});
    pod.reserves = dice_.chance(0.5);
  }

  void follow(Pod& pod, const Pod& pattern) {
    if (dice_.chance(0.15)) return enrol(pod);
    for (const std::string_view key : {kQueueLabel, kUserLabel}) {
      if (const std::string* value = pattern.labels.find(key)) pod.labels.set(key, *value);
    }
    pod.run_seconds = pattern.run_seconds;
    pod.reserves = pattern.reserves;
  }

  Cluster& cluster_;
  Dice& dice_;
  const double quotas_ = leaning();
  const double narrow_ = leaning();
  const double in_turn_ = leaning() / 2;
};

}  // namespace

void add_policy(Cluster& cluster, Dice& dice) {
  PolicyMaker(cluster, dice).run();
  for (int i = 0; i < kRandomQueues; ++i) {
    Queue queue = *cluster.catalog.find<Queue>(queue_name(i));
    queue.reclaims = dice.chance(0.4);
    cluster.catalog.put(queue);
  }
}

void add_crowded_policy(Cluster& cluster, Dice& dice) {
  add_policy(cluster, dice);
  for (Node& node : cluster.nodes) node.allocatable.cpu = std::min<std::int64_t>(node.allocatable.cpu, 4000);
  QueuePolicy settings = *cluster.catalog.find<QueuePolicy>("policy");
  settings.most_bookings = dice.pick({2, 8, 40});
  if (dice.chance(0.8)) settings.default_run_seconds = 20;
  if (dice.chance(0.7)) settings.pool = {};
  cluster.catalog.put(settings);
  if (dice.chance(0.3)) return;
  for (int i = 0; i < kRandomQueues; ++i) {
    Queue queue = *cluster.catalog.find<Queue>(queue_name(i));
    queue.quota.reset();
    queue.share = dice.pick({"1/10", "1/5", "1/3"});
    cluster.catalog.put(queue);
  }
}

}  // namespace stowage::test
