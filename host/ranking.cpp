#include "host/ranking.h"

namespace stowage::host {
namespace {

/// TaintToleration and NodeAffinity score a node by its percentage of the highest raw value.
void add_percentages(std::span<Contender> contenders, std::uint32_t Contender::*raw, std::int64_t weight) {
  std::int64_t highest = 0;
  for (const Contender& contender : contenders) highest = std::max<std::int64_t>(highest, contender.*raw);
  if (highest == 0) return;
  for (Contender& contender : contenders) contender.total += weight * (100 * std::int64_t{contender.*raw} / highest);
}

}  // namespace

void add_up_scores(const PodClass& pod_class, std::span<Contender> contenders,
                   TopologySpread::CountDomains count_domains) {
  const Pipeline& pipeline = *pod_class.pipeline;
  // A merit is one more than its score, and taints count down from 100.
  for (Contender& each : contenders) each.total = kernels::merit_of(each.key) - 1 + 100 * pipeline.taint_weight;
  add_percentages(contenders, &Contender::soft_taints, -pipeline.taint_weight);
  add_percentages(contenders, &Contender::preference, pipeline.node_affinity_weight);
  pod_class.spread.add_scores(contenders, pipeline.spread_weight, count_domains);
  InterPodAffinity::add_scores(contenders, pipeline.pod_affinity_weight);
}

}  // namespace stowage::host
