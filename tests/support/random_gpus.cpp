#include <memory>
#include <string>

#include "tests/support/random_additions.h"

namespace stowage::test {
namespace {

class SharedGpuMaker {
 public:
  SharedGpuMaker(Cluster& cluster, Dice& dice) : cluster_(cluster), dice_(dice) {}

  void run() {
    using enum GpuPolicy;
    cluster_.gpu_policy = dice_.pick({kProfile, kProfile, kBestFit, kSpread, kFgd, kFgd});
    for (Node& node : cluster_.nodes) {
      if (dice_.chance(0.85)) equip(node);
    }
    for (Workload& workload : cluster_.workloads) {
      if (dice_.chance(0.75)) add_to(workload);
    }
    for (Pod& pod : cluster_.pods) {
      if (!wants_gpus(*pod.spec) && dice_.chance(0.3)) give(request(), pod);
    }
  }

 private:
  GpuScheme scheme() {
    using enum GpuScheme;
    return dice_.chance(mixed_) ? dice_.pick({kFgd, kKai, kHami, kVolcano}) : scheme_;
  }

  void equip(Node& node) {
    const GpuScheme own = scheme();
    const std::int64_t count = dice_.pick({1, 1, 2, 2, 4, 8, 66});
    if (own == GpuScheme::kFgd || own == GpuScheme::kKai) {
      node.allocatable.set(own == GpuScheme::kFgd ? kFgdGpuCount : kNvidiaGpu, Thousandths{count} * 1000);
      node.labels.set(kFgdGpuModel, dice_.pick({"T4", "V100"}));
      if (dice_.chance(0.8)) node.labels.set("nvidia.com/gpu.memory", dice_.pick({"15360", "32768"}));
      return;
    }
    NodeGpus gpus{own};
    for (int card = 0; card < count % 63; ++card) {
      gpus.cards.push_back({"id" + std::to_string(card), dice_.pick({"T4", "V100"}), dice_.pick({15360, 32768}),
                            dice_.pick({100, 100, 200}), dice_.pick({2, 10}), dice_.chance(0.9)});
    }
    node.allocatable.set(kNvidiaGpu, Thousandths{count} * 10'000);
    node.registered_gpus = SharedValue(std::move(gpus));
  }

  GpuRequest request() {
    GpuRequest made{.scheme = dice_.chance(0.2) ? GpuScheme::kNone : scheme()};
    const bool is_of_containers = made.scheme == GpuScheme::kHami || made.scheme == GpuScheme::kVolcano;
    for (int asks = is_of_containers ? dice_.pick({1, 1, 2}) : 1; asks > 0; --asks) {
      GpuAsk& ask =
          made.asks.emplace_back(GpuAsk{dice_.pick({100, 250, 330, 500, 700, 1000}), dice_.pick({1, 1, 1, 2})});
      if (made.scheme != GpuScheme::kFgd && dice_.chance(0.3)) ask.mebibytes = dice_.pick({3000, 8000, 20000});
      if (is_of_containers) ask.cores = dice_.pick({0, 0, 25, 50, 100});
      if (made.scheme == GpuScheme::kNone || made.scheme == GpuScheme::kHami) made.whole += ask.count;
    }
    if (made.scheme != GpuScheme::kKai && dice_.chance(0.2)) made.models = {"V100"};
    if (is_of_containers && dice_.chance(0.1)) made.avoided_ids = {"id0"};
    return made;
  }

  void give(const GpuRequest& wanted, Pod& pod) {
    const auto spec = std::make_shared<PodSpec>(*pod.spec);
    if (wanted.scheme != GpuScheme::kNone) spec->gpus = SharedValue(wanted);
    for (Resources* amounts : {&spec->requests.ask, &spec->requests.ask_scored, &spec->requests.held}) {
      if (wanted.whole > 0) amounts->set(kNvidiaGpu, Thousandths{wanted.whole} * 1000);
    }
    pod.spec = spec;
    if (pod.node_name.empty() || dice_.chance(0.3)) return;
    GpuShares recorded{wanted.scheme};
    for (int card = dice_.below(2), left = wanted.asks.front().count; left > 0; --left, ++card) {
      recorded.shares.push_back(wanted.scheme == GpuScheme::kFgd ? GpuShare{.card = card}
                                                                 : GpuShare{.id = "id" + std::to_string(card)});
    }
    pod.gpu_shares = std::make_shared<GpuShares>(std::move(recorded));
  }

  void add_to(Workload& workload) {
    const GpuRequest wanted = request();
    give(wanted, workload.pod);
    for (Pod& pod : cluster_.pods) {
      if (pod.owner.name == workload.pod.name) give(wanted, pod);
    }
  }

  Cluster& cluster_;
  Dice& dice_;
  GpuScheme scheme_ = dice_.pick({GpuScheme::kFgd, GpuScheme::kKai, GpuScheme::kHami, GpuScheme::kVolcano});
  double mixed_ = dice_.pick({0.0, 0.0, 0.4});
};

}  // namespace

void add_shared_gpus(Cluster& cluster, Dice& dice) { SharedGpuMaker(cluster, dice).run(); }

}  // namespace stowage::test
