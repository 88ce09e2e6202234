// A session against fresh runs, through random histories. A seed is a full bug report.
#include <gtest/gtest.h>

#include "host/session/session.h"
#include "model/kinds.h"
#include "tests/support/dice.h"
#include "tests/support/plain_cluster.h"
#include "tests/support/random_cluster.h"

namespace stowage::test {
namespace {

/// Does the same to a session and to a plain cluster. Its objects come from two scenarios that use the same names.
class History {
 public:
  History(BackendKind backend, std::uint64_t seed, Size size)
      : dice_(seed),
        size_(size),
        pools_{random_scenario(seed, size), random_scenario(~seed, size)},
        tie_seed_(seed % 4 == 0 ? std::optional(seed) : std::nullopt),
        session_(
            {backend, 1 + static_cast<int>(seed % 2), tie_seed_, random_tuning(seed), pools_[0].cluster.gpu_policy},
            pools_[0].profiles),
        plain_(pools_[0].profiles, tie_seed_, pools_[0].cluster.gpu_policy) {
    for (Change& change : changes_that_build(pools_[0].cluster)) {
      if (std::holds_alternative<Record>(change) || dice_.chance(0.8)) apply(std::move(change));
    }
  }

  void step() {
    for (int changes = dice_.pick({0, 1, 1, 3, 12}); changes > 0; --changes) apply(random_change());
    for (const std::string& name : plain_.pod_names()) {
      if (dice_.chance(0.04)) ASSERT_EQ(session_.release({name}, warnings_), plain_.release(name) ? 1 : 0) << name;
    }
    dice_.chance(0.25) ? rank() : place();
  }

  int runs() const { return runs_; }
  int packings() const { return static_cast<int>(session_.driver().packings()); }

 private:
  template <class T>
  const T& any_of(const std::vector<T>& options) {
    return options[dice_.below(options.size())];
  }
  const Scenario& pool() { return pools_[dice_.chance(0.7) ? 0 : 1]; }
  std::string node_name() { return "n" + std::to_string(dice_.below(size_.nodes)); }

  void apply(Change change) {
    plain_.apply(change);
    session_.apply({std::move(change)}, warnings_);
  }

  Pod new_pod(std::string name) {
    const Workload& workload = any_of(pool().cluster.workloads);
    Pod pod = workload.pod;
    pod.name = std::move(name);
    if (dice_.chance(0.6)) pod.owner = {"apps/v1", std::string(name_of(workload.kind)), workload.pod.name};
    if (dice_.chance(0.2)) pod.created = dice_.below(1000);
    if (dice_.chance(0.1)) {
      auto spec = std::make_shared<PodSpec>(*pod.spec);
      spec->priority.reset();
      spec->priority_class = "high";
      pod.spec = spec;
    }
    return pod;
  }

  Pod changed_pod() {
    Pod pod = new_pod("p" + std::to_string(dice_.below(20)));
    if (const auto names = plain_.pod_names(); !names.empty() && dice_.chance(0.4)) {
      const Removal known = Removal::of("Pod", any_of(names));
      std::tie(pod.ns, pod.name) = std::tie(known.ns, known.name);
    }
    if (dice_.chance(0.7)) pod.node_name = node_name();
    pod.finished = dice_.chance(0.1);
    pod.terminating = dice_.chance(0.1);
    if (dice_.chance(0.5)) pod.started = dice_.below(5);
    return pod;
  }

  Node changed_node() {
    const Node& other = any_of(pool().cluster.nodes);
    const auto known = plain_.nodes().find(other.name);
    if (known == plain_.nodes().end()) return other;
    Node node = known->second;
    const Node& donor = any_of(pool().cluster.nodes);
    switch (dice_.below(7)) {
      case 0: return other;
      case 1: node.unschedulable = !node.unschedulable; break;
      case 2: node.images = donor.images; break;
      case 3:
        node.labels.set(dice_.pick({"pool", "rack", "kubernetes.io/hostname", "unread"}),
                        std::to_string(dice_.below(9)));
        break;
      case 4: node.taints = donor.taints; break;
      default: node.allocatable = donor.allocatable;
    }
    return node;
  }

  Removal removal() {
    const Workload& workload = any_of(pool().cluster.workloads);
    const std::vector<std::string> pods = plain_.pod_names();
    switch (dice_.below(12)) {
      case 0: return Removal::of(name_of(workload.kind), workload.pod.qualified_name());
      case 1: return Removal::of("Service", workload.pod.qualified_name());
      case 2:
        return dice_.pick({Removal::of("Namespace", "other"), Removal::of("PriorityClass", "high"),
                           Removal::of("Profile", "second")});
      default:
        return pods.empty() || dice_.chance(0.4) ? Removal::of("Node", node_name()) : Removal::of("Pod", any_of(pods));
    }
  }

  Change changed_record() {
    std::vector<Record> records = Catalog(pool().cluster.catalog).take_all();
    if (records.empty()) return removal();
    std::ranges::sort(records, {}, [](const Record& each) { return std::pair(each.index(), key_of(each)); });
    const Record& record = any_of(records);
    return dice_.chance(0.7) || std::holds_alternative<Queue>(record)
               ? Change(record)
               : Change(Removal::of(kind_of(record).name, key_of(record)));
  }

  Change random_change() {
    if (dice_.chance(0.002) && !size_.has_policy) return Reset{};
    if (dice_.chance(0.1)) return changed_record();
    const Workload& workload = any_of(pool().cluster.workloads);
    switch (dice_.below(30)) {
      case 0: return Profiles{pool().profiles, dice_.chance(0.5)};
      case 1: return Namespace{dice_.pick({"default", "other"}), {{"team", dice_.pick({"red", "blue"})}}};
      case 2: return NamedPriorityClass{"high", {dice_.pick({5, 50}), dice_.chance(0.3)}};
      case 3: return Service{workload.pod.ns, workload.pod.name, {{"tier", "t" + std::to_string(dice_.below(3))}}};
      case 4:
      case 5: return workload;
      default:
        return dice_.chance(0.35)   ? Change(changed_node())
               : dice_.chance(0.45) ? Change(changed_pod())
                                    : Change(removal());
    }
  }

  void place() {
    host::Batch batch;
    batch.with_stored_pods = dice_.chance(0.3);
    batch.with_missing_replicas = batch.with_stored_pods && dice_.chance(0.5);
    batch.preemption = dice_.chance(0.8) ? Preemption::kOn : Preemption::kOff;
    batch.is_dry_run = dice_.chance(0.3);
    for (int groups = dice_.pick({1, 1, 3}); groups > 0; --groups) {
      batch.add({new_pod("b" + std::to_string(batch_names_++)), dice_.pick({1U, 1U, 2U, 7U}), 0});
    }
    ++runs_;
    ASSERT_EQ(as_text(session_.place(batch, warnings_)), plain_.place(batch));
  }

  void rank() {
    const Pod pod = new_pod("ranked");
    if (std::ranges::count(plain_.profiles(), pod.spec->scheduler_name, &Profile::name) == 0) return;
    const std::size_t most = dice_.pick({1, 3, 1000});
    const host::NamedRanking ranking = session_.rank(pod, most, warnings_);
    std::vector<std::string> lines;
    for (const auto& [node, score] : ranking.best) lines.push_back(node + ' ' + std::to_string(score));
    lines.push_back(std::to_string(ranking.feasible_nodes));
    if (ranking.reason) lines.push_back(ranking.reason->text);
    ++runs_;
    ASSERT_EQ(lines, plain_.rank(pod, most));
  }

  Dice dice_;
  Size size_;
  std::array<Scenario, 2> pools_;
  std::optional<std::uint64_t> tie_seed_;
  Warnings warnings_;
  host::Session session_;
  PlainCluster plain_;
  int batch_names_ = 0;
  int runs_ = 0;
};

class MatchesFreshRuns : public testing::TestWithParam<BackendKind> {
 protected:
  void SetUp() override { SKIP_WITHOUT_GPU(GetParam()); }

  /// Returns the share of runs for which the nodes were packed anew.
  static double replay(std::uint64_t first_seed, int seeds_on_cpu, Size size) {
    constexpr int kSteps = 25;
    double runs = 0;
    double packings = 0;
    for (std::uint64_t seed = first_seed; seed < first_seed + seeds_for(GetParam(), seeds_on_cpu) && !HasFailure();
         ++seed) {
      History history(GetParam(), seed, size);
      for (int step = 0; step < kSteps && !HasFailure(); ++step) {
        SCOPED_TRACE("seed " + std::to_string(seed) + ", step " + std::to_string(step));
        history.step();
      }
      runs += history.runs();
      packings += history.packings();
    }
    return packings / runs;
  }
};

TEST_P(MatchesFreshRuns, OnSmallClusters) {
  EXPECT_LT(replay(0, 120, {.nodes = 16, .workloads = 6, .most_replicas = 6}), 0.8)
      << "most runs should reuse the packed nodes";
}

TEST_P(MatchesFreshRuns, UnderPolicies) {
  replay(3'000'000, 60, {.nodes = 8, .workloads = 6, .most_replicas = 6, .has_policy = true});
}

TEST_P(MatchesFreshRuns, OnTinyClusters) { replay(1'000'000, 60, {.nodes = 3, .workloads = 3, .most_replicas = 3}); }

TEST_P(MatchesFreshRuns, OnCellsOfSeveralBlocks) {
  if (GetParam() == BackendKind::kCuda && gpu_is_emulated()) GTEST_SKIP() << "it is too slow under emulation";
  replay(2'000'000, 6, {.nodes = 700, .workloads = 5, .most_replicas = 8});
}

INSTANTIATE_TEST_SUITE_P(, MatchesFreshRuns,
                         testing::Values(BackendKind::kCpu, BackendKind::kCuda, BackendKind::kReference),
                         [](const auto& test) { return std::string(name_of(test.param)); });

}  // namespace
}  // namespace stowage::test
