#include "model/node_affinity.h"

#include <algorithm>

#include "model/sort_unique.h"

namespace stowage {

bool NodeSelectorTerm::matches(const Node& node) const {
  return (!labels.empty() || !name.empty()) &&
         std::ranges::all_of(labels, [&](const Requirement& each) { return each.matches(node.labels); }) &&
         std::ranges::all_of(name, [&](const Requirement& each) { return each.admits(&node.name); });
}

bool NodeAffinity::allows(const Node& node) const {
  for (const auto& [key, value] : selector) {
    const std::string* actual = node.labels.find(key);
    if (actual == nullptr || *actual != value) return false;
  }
  return required.empty() || std::ranges::any_of(required, [&](const auto& term) { return term.matches(node); });
}

std::int64_t NodeAffinity::preference_for(const Node& node) const {
  std::int64_t sum = 0;
  for (const auto& [weight, term] : preferred) sum += term.matches(node) ? weight : 0;
  return sum;
}

std::optional<std::vector<std::string>> NodeAffinity::named_nodes() const {
  if (required.empty()) return std::nullopt;
  std::vector<std::string> names;
  for (const NodeSelectorTerm& term : required) {
    const auto first = std::ranges::find(term.name, Operator::kIn, &Requirement::op);
    if (first == term.name.end()) return std::nullopt;
    for (const std::string& name : first->values) {
      const auto agrees = [&](const Requirement& each) { return each.op != Operator::kIn || each.admits(&name); };
      if (std::ranges::all_of(term.name, agrees)) names.push_back(name);
    }
  }
  sort_unique(names);
  return names;
}

std::string NodeAffinity::only_named_node() const {
  const auto named = named_nodes();
  return named && named->size() == 1 ? named->front() : "";
}

const Requirement* NodeAffinity::bad_preference() const {
  for (const auto& [weight, term] : preferred) {
    const auto bad = std::ranges::find_if(term.labels, &Requirement::has_bad_operand);
    if (bad != term.labels.end()) return &*bad;
  }
  return nullptr;
}

NodeSelectorTerm NodeAffinity::pin_to(const std::string& node_name) {
  return {.labels = {}, .name = {{"metadata.name", Operator::kIn, {node_name}}}};
}

}  // namespace stowage
