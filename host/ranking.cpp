#include "host/ranking.h"

namespace stowage::host {
namespace {

/// TaintToleration and NodeAffinity score a node by its percentage of the highest raw value. Taints count against it;
/// the 100 that they are taken from is the same on every node, and so is left out.
void add_percentages(std::span<Contender> contenders, std::uint32_t Contender::*raw, std::int64_t weight) {
  std::int64_t highest = 0;
  for (const Contender& contender : contenders) highest = std::max<std::int64_t>(highest, contender.*raw);
  if (highest == 0) return;
  for (Contender& contender : contenders) contender.total += weight * (100 * std::int64_t{contender.*raw} / highest);
}

}  // namespace

const Contender& pick_winner(const PodClass& pod_class, std::span<Contender> contenders,
                             TopologySpread::CountDomains count_domains) {
  if (contenders.size() == 1) return contenders.front();
  const Pipeline& pipeline = *pod_class.pipeline;
  for (Contender& contender : contenders) contender.total = kernels::merit_of(contender.key);
  add_percentages(contenders, &Contender::soft_taints, -pipeline.taint_weight);
  add_percentages(contenders, &Contender::preference, pipeline.node_affinity_weight);
  pod_class.spread.add_scores(contenders, pipeline.spread_weight, count_domains);
  InterPodAffinity::add_scores(contenders, pipeline.pod_affinity_weight);
  return *std::ranges::max_element(
      contenders, {}, [](const Contender& each) { return std::pair(each.total, each.key & kernels::kRowMask); });
}

}  // namespace stowage::host
