#include "whatif/node_examiner.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "reference/gpus.h"
#include "whatif/device_findings.h"

namespace stowage::whatif {
namespace {

using reference::NodeState;
using reference::PodOnNode;

constexpr double kLasting = 4;

std::string describe_requirement(const Requirement& requirement) {
  constexpr std::array kOperators = {"in", "notin", "exists", "does not exist", ">", "<"};
  if (requirement.op == Operator::kIn && requirement.values.size() == 1)
    return requirement.key + '=' + requirement.values.front();
  return fmt::format("{} {}{}", requirement.key, kOperators.at(static_cast<std::size_t>(requirement.op)),
                     requirement.values.empty() ? "" : fmt::format(" ({})", fmt::join(requirement.values, ", ")));
}

std::string describe_selector(const std::optional<LabelSelector>& selector) {
  if (!selector) return "a missing selector";
  std::vector<std::string> parts;
  std::ranges::transform(selector->requirements, std::back_inserter(parts), describe_requirement);
  return parts.empty() ? "any labels" : fmt::to_string(fmt::join(parts, ", "));
}

std::string describe_mismatch(const NodeAffinity& affinity, const Node& node) {
  const auto unmet_among = [&](const std::vector<Requirement>& requirements) {
    std::vector<std::string> unmet;
    for (const Requirement& each : requirements) {
      if (each.matches(node.labels)) continue;
      const std::string* value = node.labels.find(each.key);
      unmet.push_back(fmt::format("{} (has {})", describe_requirement(each), value != nullptr ? *value : "none"));
    }
    return fmt::to_string(fmt::join(unmet, " and "));
  };
  std::string text = unmet_among(LabelSelector::requiring(affinity.selector).requirements);
  std::vector<std::string> choices;
  for (const NodeSelectorTerm& term : affinity.required) {
    if (term.matches(node)) return "needs " + text;
    const std::string labels = unmet_among(term.labels);
    choices.push_back(!labels.empty()     ? labels
                      : term.name.empty() ? "an empty term"
                                          : describe_requirement(term.name.front()));
  }
  return fmt::format("needs {}{}{}", text, text.empty() || choices.empty() ? "" : " and ", fmt::join(choices, " or "));
}

std::string describe_taints(const PodSpec& spec, const Node& node) {
  std::vector<std::string> taints;
  for (const Taint& taint : node.taints) {
    if (!tolerates_hard_taints(spec.tolerations, {&taint, 1})) taints.push_back(taint.describe());
  }
  return fmt::format("does not tolerate {}", fmt::join(taints, ", "));
}

std::string describe_volumes(const Mounts& mounts) {
  std::vector<std::string> names;
  for (const Mounts::Use& use : mounts.claims) {
    names.push_back(fmt::format("claim {}{}", use.state->name(),
                                use.state->volume != nullptr ? " on volume " + use.state->volume->key : ""));
  }
  for (const Disk& disk : mounts.disks) names.push_back("disk " + disk.id);
  return fmt::to_string(fmt::join(names, ", "));
}

std::string describe_gpu_request(const GpuRequest& request) {
  std::vector<std::string> asks;
  for (const GpuAsk& ask : request.asks) {
    const std::string share = ask.mebibytes > 0       ? fmt::format("{} MiB", ask.mebibytes)
                              : ask.milli < kWholeGpu ? fmt::format("{}%", ask.milli / 10.0)
                                                      : "all";
    asks.push_back(fmt::format("{}{} of {}", share,
                               ask.cores > 0 ? fmt::format(" and {}% of the cores", ask.cores) : "",
                               ask.count == 1 ? "one GPU" : fmt::format("each of {} GPUs", ask.count)));
  }
  std::string text = fmt::format("needs {}", fmt::join(asks, ", and "));
  const auto add = [&](std::string_view words, const std::vector<std::string>& names) {
    if (!names.empty()) text += fmt::format(", {} {}", words, fmt::join(names, " or "));
  };
  add("of the model", request.models);
  add("not of the model", request.avoided_models);
  add("with the id", request.ids);
  add("not with the id", request.avoided_ids);
  return text;
}

std::string describe_cards(const NodeGpus& gpus) {
  std::map<std::string, int> sorts;
  for (const Gpu& card : gpus.cards) {
    ++sorts[fmt::format("{}{}{}", card.is_healthy ? "" : "unhealthy ", card.model.empty() ? "GPU" : card.model,
                        card.mebibytes > 0 ? fmt::format(" of {} MiB", card.mebibytes) : " of unknown memory")];
  }
  std::vector<std::string> parts;
  parts.reserve(sorts.size());
  for (const auto& [sort, cards] : sorts) parts.push_back(fmt::format("{} x {}", cards, sort));
  return parts.empty() ? "has no GPU" : fmt::format("has {}", fmt::join(parts, ", "));
}

Finding describe_lack_of_gpus(const Objection& objection, const reference::Attempt& attempt, const NodeState& node) {
  const std::string needs = describe_gpu_request(gpu_request_of(attempt.spec));
  if (objection.refusal == Refusal::kNoSuchGpus)
    return {objection, needs + "; " + describe_cards(*node.gpus), kLasting};
  std::vector<std::string> free;
  for (const std::int64_t milli : reference::free_gpu_shares(node, attempt.state.cluster.gpu_policy))
    free.push_back(fmt::format("{}%", static_cast<double>(milli) / 10));
  return {objection,
          fmt::format("{}; its GPUs have {} free{}", needs, fmt::join(free, ", "),
                      node.gpus->registered_by != GpuScheme::kNone ? ", and also limit cores and users" : "")};
}

}  // namespace

NodeExaminer::NodeExaminer(const reference::Attempt& attempt) : attempt_(attempt) {
  for (const NodeState& node : attempt.state.nodes) {
    for (const PodOnNode* pod : node.bound_pods) note_blockers(*pod, avoided_, hostile_);
  }
}

void NodeExaminer::note_blockers(const PodOnNode& pod, Blockers& avoided, Blockers& hostile) const {
  const auto note = [&](const Pod& owner, bool is_pending, const Pod& other, Blockers& blockers) {
    for (const PodAffinityTerm& term : owner.spec->affinity) {
      const std::string* value = attempt_.state.nodes[pod.node].label(term.topology_key);
      if (term.kind == PodAffinityTerm::Kind::kRequiredAnti && value != nullptr &&
          attempt_.state.selects(term, owner, is_pending, other)) {
        blockers.try_emplace({term.topology_key, *value}, &pod);
      }
    }
  };
  note(attempt_.pod, true, *pod.pod, avoided);
  note(*pod.pod, false, attempt_.pod, hostile);
}

std::string NodeExaminer::name_of(const PodOnNode& pod) const {
  return pod.queued ? attempt_.state.backlog.qualified_name(*pod.queued) : pod.qualified_name();
}

std::vector<Finding> NodeExaminer::examine(NodeIndex index) {
  const NodeState& node = attempt_.state.nodes[index];
  std::vector<Finding> findings;
  const reference::Verdict first = filters_.judge(node, index);
  if (first.is_feasible()) return findings;
  if (const auto objection = attempt_.state.policy_counts.objection(attempt_.pod, *node.node))
    findings.push_back(spell_out(*objection, node));
  add_findings(node, findings);

  // What is left comes before the filters, or is due to the pods that the node is kept for.
  for (const Objection& objection : first.objections) {
    if (std::ranges::count(findings, objection, &Finding::objection) > 0) continue;
    Finding finding{objection, describe_for_one_node(objection), kLasting};
    if (objection.refusal == Refusal::kNotNamed) {
      if (std::ranges::count(findings, Objection{Refusal::kNodeAffinity}, &Finding::objection) > 0) continue;
    } else if (objection.refusal != Refusal::kOutsideGangDomain) {
      const auto nominee = std::ranges::find(attempt_.nominees, index, &PodOnNode::node);
      finding = {objection, fmt::format("is kept for the nominated pod {}: {}", name_of(**nominee), finding.detail)};
    }
    findings.push_back(std::move(finding));
  }
  return findings;
}

void NodeExaminer::add_findings(const NodeState& node, std::vector<Finding>& findings) const {
  for (const Plugin plugin : attempt_.profile.plugins(Stage::kFilter)) {
    if (plugin == Plugin::kPodTopologySpread) {
      add_spread_findings(node, findings);
    } else if (plugin == Plugin::kInterPodAffinity) {
      add_affinity_findings(node, findings);
    } else {
      for (const Objection& each : filters_.objections(plugin, node)) findings.push_back(spell_out(each, node));
    }
  }
}

void NodeExaminer::add_spread_findings(const NodeState& node, std::vector<Finding>& findings) const {
  for (const reference::Filters::HardSpread& spread : filters_.spreads()) {
    const std::string& key = spread.constraint->topology_key;
    if (const auto skew = filters_.skew_on(node, spread); !skew) {
      findings.push_back(
          {{Refusal::kSpreadKeyMissing}, fmt::format("lacks the label {}, which the pod spreads over", key), kLasting});
    } else if (*skew > spread.constraint->max_skew) {
      findings.push_back({{Refusal::kSpreadSkew},
                          fmt::format("{}={} would have {} more like it than the emptiest, and maxSkew is {}", key,
                                      *node.label(key), *skew, spread.constraint->max_skew)});
    }
  }
}

void NodeExaminer::add_affinity_findings(const NodeState& node, std::vector<Finding>& findings) const {
  if (filters_.objections(Plugin::kInterPodAffinity, node) == std::vector<Objection>{{Refusal::kPodAffinity}}) {
    std::vector<std::string> wants;
    for (const PodAffinityTerm& term : attempt_.spec.affinity) {
      if (term.kind != PodAffinityTerm::Kind::kRequired) continue;
      const std::string* value = node.label(term.topology_key);
      wants.push_back(fmt::format("{} in {}={}", describe_selector(term.selector), term.topology_key,
                                  value != nullptr ? *value : "(none)"));
    }
    findings.push_back({{Refusal::kPodAffinity}, fmt::format("needs a pod with {}", fmt::join(wants, " and "))});
  }
  for (const Labels::Label& label : node.node->labels) {
    const auto add = [&](const Blockers& blockers, Refusal refusal, std::string_view relation) {
      if (!blockers.contains(label)) return;
      findings.push_back(
          {{refusal},
           fmt::format("{} {} in {}={}", relation, name_of(*blockers.at(label)), label.first, label.second)});
    };
    add(avoided_, Refusal::kPodAntiAffinity, "must keep away from");
    if (!avoided_.contains(label) || !hostile_.contains(label) || avoided_.at(label) != hostile_.at(label))
      add(hostile_, Refusal::kExistingAntiAffinity, "is kept away by");
  }
}

std::string NodeExaminer::describe_port_clashes(const NodeState& node) const {
  std::vector<std::string> clashes;
  for (const PodOnNode* pod : node.bound_pods) {
    for (const HostPort& held : pod->pod->spec->ports) {
      if (std::ranges::any_of(attempt_.spec.ports, [&](const HostPort& wanted) { return wanted.clashes_with(held); }))
        clashes.push_back(fmt::format("port {}/{} is held by {}", held.number, held.protocol, name_of(*pod)));
    }
  }
  return fmt::to_string(fmt::join(clashes, ", "));
}

Finding NodeExaminer::spell_out(const Objection& objection, const NodeState& node) const {
  switch (objection.refusal) {
    case Refusal::kUnschedulable: return {objection, describe_for_one_node(objection), kLasting};
    case Refusal::kTaint: return {objection, describe_taints(attempt_.spec, *node.node), kLasting};
    case Refusal::kNodeAffinity:
      return {objection, describe_mismatch(attempt_.spec.node_affinity, *node.node), kLasting};
    case Refusal::kAddedAffinity:
      return {objection, "the profile " + describe_mismatch(attempt_.profile.added_affinity, *node.node), kLasting};
    case Refusal::kPorts: return {objection, describe_port_clashes(node)};
    case Refusal::kCannotAllocate: return {objection, describe_device_refusal(attempt_, *node.node)};
    case Refusal::kClaimUnavailable: return {objection, describe_device_refusal(attempt_, *node.node), kLasting};
    case Refusal::kGpusInUse:
    case Refusal::kNoSuchGpus: return describe_lack_of_gpus(objection, attempt_, node);
    case Refusal::kShortage: break;
    default:
      const bool is_of_volumes = traits_of(objection.refusal).has(RefusalTraits::kOfVolumes);
      return {objection, describe_for_one_node(objection) +
                             (is_of_volumes ? " (" + describe_volumes(*attempt_.mounts) + ')' : "")};
  }
  const std::string& resource = objection.resource;
  const auto offered = static_cast<double>(node.node->allocatable.amount(resource));
  const double free = std::max(0.0, offered - static_cast<double>(node.used.amount(resource)));
  if (resource == kPods) return {objection, fmt::format("has its limit of {} pods", offered)};
  const auto needed = static_cast<double>(attempt_.spec.requests.ask.amount(resource));
  return {objection,
          fmt::format("needs {} {}, {} free of {}", describe_amount(resource, needed), resource,
                      describe_amount(resource, free), describe_amount(resource, offered)),
          1 - free / needed + (needed > offered ? 1 : 0)};
}

}  // namespace stowage::whatif
