#include "io/write/report_nodes.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <span>
#include <tuple>

#include <absl/container/flat_hash_map.h>

#include "io/write/answers.h"
#include "io/write/html.h"
#include "model/node_pool.h"

namespace stowage::io {
namespace node_states {
namespace {

using whatif::NodeUse;
using whatif::percent;

constexpr std::size_t kMostCells = 450;  // For each resource, in all states together.
constexpr std::size_t kMostGroups = 16;
constexpr std::size_t kMostResources = 6;

/// A node goes by the first of the labels that it has.
struct Grouping {
  std::string name;
  std::vector<std::string_view> labels;
};

Grouping grouping_by(std::string_view label) { return {std::string(label.substr(label.rfind('/') + 1)), {label}}; }

std::vector<Grouping> usual_groupings() {
  return {{"pool",
           {"cloud.google.com/gke-nodepool", "eks.amazonaws.com/nodegroup", "alpha.eksctl.io/nodegroup-name",
            kNodePoolLabel, "kubernetes.azure.com/agentpool", "agentpool", "kops.k8s.io/instancegroup",
            "doks.digitalocean.com/node-pool", "pool", "nodepool", "node-pool"}},
          {"instance type", {kInstanceTypeLabel, kBetaInstanceTypeLabel}},
          {"zone", {kZoneLabel}}};
}

/// One node through all states. It is null in those that lack it.
struct History {
  std::vector<const NodeUse*> states;
  const NodeUse* latest = nullptr;
  double fullness = 0;  ///< Of its scarcest resource, when it was last in service.

  bool is_in_service(std::size_t state) const { return states[state] != nullptr && !states[state]->is_lost; }
  /// Nodes that come and go alike have the same.
  std::pair<bool, bool> course() const { return {!is_in_service(states.size() - 1), !is_in_service(0)}; }
};

using Members = std::span<const History* const>;

struct Group {
  std::string name;
  std::vector<const History*> members;
};

struct Sum {
  double held = 0;
  double offered = 0;
  std::size_t nodes = 0;

  double share() const { return offered > 0 ? held / offered : 0; }
};

/// Of the nodes that are in service.
Sum sum_of(Members members, std::size_t state, std::string_view resource) {
  Sum sum;
  for (const History* each : members) {
    if (!each->is_in_service(state)) continue;
    sum.held += static_cast<double>(each->states[state]->held.amount(resource));
    sum.offered += static_cast<double>(each->states[state]->allocatable.amount(resource));
    ++sum.nodes;
  }
  return sum;
}

const std::string* value_in(const Grouping& grouping, const NodeUse& node) {
  for (const std::string_view label : grouping.labels) {
    if (const std::string* value = node.labels.find(label)) return value;
  }
  return nullptr;
}

class Writer {
 public:
  Writer(std::span<const Report::State> states, Output& out) : states_(states), out_(out) {
    follow_nodes();
    choose_resources();
    for (History& each : histories_) {
      all_.push_back(&each);
      for (std::size_t state = 0; state < states_.size(); ++state) {
        if (!each.is_in_service(state)) continue;
        each.fullness = 0;
        for (const std::string_view resource : resources_)
          each.fullness = std::max(each.fullness, sum_of({&all_.back(), 1}, state, resource).share());
      }
    }
    std::ranges::stable_sort(all_, {}, [](const History* each) { return std::pair(each->course(), -each->fullness); });
  }

  void write(std::string_view label, const std::vector<std::string>& group_by) const {
    if (all_.empty()) return;
    std::vector<std::string> names;
    for (const Report::State& state : states_) names.push_back(as_html(state.name));
    out_.print("<h2>{}</h2><p class=quiet>The pods' requests, as a share of what the nodes in service offer.</p>\n",
               fmt::to_string(fmt::join(names, " &rarr; ")));
    write_sums("", {{"All nodes", all_}});
    const std::vector<Grouping> groupings = group_by.empty() ? default_groupings(label) : groupings_by(group_by);
    const Grouping* mapped = nullptr;
    for (const Grouping& grouping : groupings) {
      const std::vector<Group> groups = groups_of(grouping);
      write_sums("By " + grouping.name, shortened(groups));
      if (mapped == nullptr && (!group_by.empty() || (groups.size() > 1 && groups.size() <= kMostGroups)))
        mapped = &grouping;
    }
    write_map(mapped != nullptr ? shortened(groups_of(*mapped)) : std::vector<Group>{{"All nodes", all_}},
              mapped != nullptr ? "By " + mapped->name : "");
  }

 private:
  void follow_nodes() {
    absl::flat_hash_map<std::string_view, std::size_t> positions;
    for (std::size_t state = 0; state < states_.size(); ++state) {
      for (const NodeUse& node : states_[state].nodes) {
        const auto [position, is_new] = positions.try_emplace(node.name, histories_.size());
        if (is_new) histories_.push_back({std::vector<const NodeUse*>(states_.size())});
        History& history = histories_[position->second];
        history.latest = history.states[state] = &node;
      }
    }
  }

  void choose_resources() {
    std::set<std::string_view> others;
    for (const Report::State& state : states_) {
      for (const NodeUse& node : state.nodes)
        node.held.for_each([&](std::string_view resource, std::int64_t) { others.insert(resource); });
    }
    resources_ = {kCpu, kMemory, kPods};
    for (const std::string_view resource : resources_) others.erase(resource);
    resources_.insert(resources_.end(), others.begin(), others.end());
    resources_.resize(std::min(resources_.size(), kMostResources));
  }

  static std::vector<Grouping> groupings_by(const std::vector<std::string>& labels) {
    std::vector<Grouping> groupings;
    groupings.reserve(labels.size());
    for (const std::string& label : labels) groupings.push_back(grouping_by(label));
    return groupings;
  }

  /// Those that some node has a label of. The question's own label comes first.
  std::vector<Grouping> default_groupings(std::string_view label) const {
    std::vector<Grouping> groupings = usual_groupings();
    std::erase_if(groupings, [&](const Grouping& each) { return std::ranges::count(each.labels, label) > 0; });
    if (!label.empty()) groupings.insert(groupings.begin(), grouping_by(label));
    std::erase_if(groupings, [&](const Grouping& grouping) {
      return std::ranges::none_of(all_,
                                  [&](const History* each) { return value_in(grouping, *each->latest) != nullptr; });
    });
    return groupings;
  }

  std::vector<Group> groups_of(const Grouping& grouping) const {
    std::map<std::string_view, std::vector<const History*>> by_value;
    std::vector<const History*> unlabelled;
    for (const History* each : all_) {
      const std::string* value = value_in(grouping, *each->latest);
      (value != nullptr ? by_value[*value] : unlabelled).push_back(each);
    }
    std::vector<Group> groups;
    groups.reserve(by_value.size() + 1);
    for (auto& [value, members] : by_value) groups.push_back({std::string(value), std::move(members)});
    if (!unlabelled.empty()) groups.push_back({"(no label)", std::move(unlabelled)});
    return groups;
  }

  /// If there are too many, those that change most stay, and the others are joined.
  std::vector<Group> shortened(std::vector<Group> groups) const {
    if (groups.size() <= kMostGroups) return groups;
    std::vector<std::tuple<double, std::size_t, std::size_t>> order;
    for (std::size_t i = 0; i < groups.size(); ++i) {
      double change = 0;
      for (const std::string_view resource : resources_) {
        change = std::max(change, std::abs(sum_of(groups[i].members, states_.size() - 1, resource).share() -
                                           sum_of(groups[i].members, 0, resource).share()));
      }
      order.emplace_back(-change, all_.size() - groups[i].members.size(), i);
    }
    std::ranges::sort(order);
    std::vector<Group> kept;
    Group rest{fmt::format("({} others, which change less)", with_commas(groups.size() - kMostGroups + 1))};
    for (const auto& [change, smallness, i] : order) {
      if (kept.size() + 1 < kMostGroups) {
        kept.push_back(std::move(groups[i]));
      } else {
        rest.members.insert(rest.members.end(), groups[i].members.begin(), groups[i].members.end());
      }
    }
    std::ranges::stable_sort(rest.members, {},
                             [](const History* each) { return std::pair(each->course(), -each->fullness); });
    kept.push_back(std::move(rest));
    return kept;
  }

  void write_headings(std::string_view first, std::string_view second) const {
    out_.print("<thead><tr><th>{}<th>{}", as_html(first), second);
    for (const std::string_view resource : resources_) out_.print("<th>{}", as_html(resource));
    out_.print("</thead>\n");
  }

  /// "1 → 2", or "1" if it does not change.
  void write_course(std::vector<std::string> figures) const {
    if (std::ranges::count(figures, figures.front()) == std::ssize(figures)) figures.resize(1);
    out_.print("<td>{}", fmt::to_string(fmt::join(figures, " &rarr; ")));
  }

  void write_sums(std::string_view title, const std::vector<Group>& groups) const {
    out_.print("<table class=nodes>");
    write_headings(title, "Nodes");
    for (const Group& group : groups) {
      out_.print("<tr><td>{}", as_html(group.name));
      std::vector<std::string> figures;
      for (std::size_t state = 0; state < states_.size(); ++state)
        figures.push_back(with_commas(sum_of(group.members, state, kPods).nodes));
      write_course(std::exchange(figures, {}));
      for (const std::string_view resource : resources_) {
        std::string bars;
        for (std::size_t state = 0; state < states_.size(); ++state) {
          const Sum sum = sum_of(group.members, state, resource);
          figures.push_back(percent(sum.held, sum.offered));
          bars += fmt::format("<u style=--w:{:.0f}%></u>", 100 * sum.share());
        }
        write_course(std::exchange(figures, {}));
        out_.write_verbatim(bars);
      }
      out_.print("\n");
    }
    out_.print("</table>\n");
  }

  void write_map(const std::vector<Group>& groups, std::string_view title) const {
    constexpr std::size_t kMostLargeCells = 60;
    const std::size_t nodes_in_a_cell = (all_.size() * states_.size() + kMostCells - 1) / kMostCells;
    out_.print(
        "<h2>Node by node</h2><p class=quiet>A square is {}, and has the same place in each column.<br><i "
        "class=l0></i> empty",
        nodes_in_a_cell > 1 ? "up to " + counted(nodes_in_a_cell, "similar node") : "a node");
    for (int level = 1; level <= 5; ++level) out_.print(" <i class=l{}></i> to {}%", level, 20 * level);
    out_.print(
        " <i class=l6></i> over <i class=none></i> not offered <i class=out></i> out of service</p>\n<table "
        "class=\"nodes{}\">",
        all_.size() <= kMostLargeCells ? " few" : "");
    write_headings(title, "");
    for (const Group& group : groups) {
      const std::vector<Members> cells = cells_of(group.members, nodes_in_a_cell);
      for (std::size_t state = 0; state < states_.size(); ++state) {
        out_.print("<tr{}><td>{}<td class=quiet>{}", state > 0 ? " class=later" : "",
                   state > 0 ? "" : as_html(group.name), as_html(states_[state].name));
        for (const std::string_view resource : resources_) {
          out_.print("<td><div class=map>");
          for (const Members cell : cells) write_cell(cell, state, resource);
          out_.print("</div>\n");
        }
      }
    }
    out_.print("</table>\n");
  }

  /// Nodes that come or go share no cell with those that stay.
  static std::vector<Members> cells_of(Members members, std::size_t most) {
    std::vector<Members> cells;
    while (!members.empty()) {
      std::size_t size = 1;
      while (size < std::min(most, members.size()) && members[size]->course() == members.front()->course()) ++size;
      cells.push_back(members.first(size));
      members = members.subspan(size);
    }
    return cells;
  }

  void write_cell(Members cell, std::size_t state, std::string_view resource) const {
    const History& first = *cell.front();
    if (first.states[state] == nullptr) return;
    const Sum sum = sum_of(cell, state, resource);
    const std::string level = sum.offered > 0 ? fmt::format("l{}", std::min(6.0, std::ceil(5 * sum.share()))) : "none";
    out_.print("<i class={} title=\"{}{}: {}\"></i>", sum.nodes == 0 ? "out" : level, as_html(first.latest->name),
               cell.size() > 1 ? fmt::format(" +{}", cell.size() - 1) : "", percent(sum.held, sum.offered));
  }

  std::span<const Report::State> states_;
  Output& out_;
  std::vector<History> histories_;
  std::vector<const History*> all_;  ///< Those that stay come first, and then the fullest.
  std::vector<std::string_view> resources_;
};

}  // namespace
}  // namespace node_states

void write_node_states(const Report& report, const std::vector<std::string>& group_by, Output& out) {
  node_states::Writer(report.states, out).write(report.label, group_by);
}

}  // namespace stowage::io
