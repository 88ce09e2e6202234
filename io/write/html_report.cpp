#include "io/write/html_report.h"

#include <algorithm>
#include <cmath>

#include "io/write/answers.h"
#include "io/write/html.h"

namespace stowage::whatif {
namespace {

using io::as_html;

constexpr std::size_t kMostCells = 450;  // For each resource.
constexpr std::size_t kMostZones = 16;
constexpr std::size_t kMostResources = 6;
constexpr std::size_t kMostReasons = 40;

constexpr std::string_view kMapStyle = R"(tr>:first-child{width:130px}
.map{display:flex;flex-wrap:wrap;gap:1px}i{display:inline-block;width:12px;height:12px;vertical-align:-1px}
.few i{width:26px;height:26px}
.l0{background:#edf1f6}.l1{background:#cfe0f2}.l2{background:#9cc2e6}.l3{background:#5f9bd3}.l4{background:#2d6cb5}
.l5{background:#123c78}.l6{background:#c8401e}.none{box-shadow:inset 0 0 0 1px #d9dfe7}
)";

class HeatMap {
 public:
  HeatMap(const Usage& usage, std::span<const Usage::Total> resources)
      : usage_(usage), nodes_(usage.backlog.nodes()), resources_(resources) {}

  void write(io::Output& out) const {
    const std::size_t nodes_in_a_cell = (nodes_.size() + kMostCells - 1) / kMostCells;
    out.print(
        "<h2>Allocation by node and zone</h2><p class=quiet>A square is {}, the fullest first, and has the same place "
        "in each column.<br><i class=l0></i> empty",
        nodes_in_a_cell > 1 ? "up to " + io::counted(nodes_in_a_cell, "node") : "a node");
    for (int level = 1; level <= 5; ++level) out.print(" <i class=l{}></i> to {}%", level, 20 * level);
    out.print(" <i class=l6></i> over <i class=none></i> not offered</p>\n<table{}><thead><tr><th>Zone",
              nodes_.size() <= 60 ? " class=few" : "");
    for (const Usage::Total& each : resources_) out.print("<th>{}", as_html(each.resource));
    out.print("</thead>\n");
    for (const auto& [zone, members] : zones()) {
      out.print("<tr><th>{}<small>{}</small>", as_html(zone), io::counted(members.size(), "node"));
      for (const Usage::Total& each : resources_) {
        const auto [held, offered] = sums_over(members, each.resource);
        out.print("<td><div class=map>");
        for (std::size_t first = 0; first < members.size(); first += nodes_in_a_cell)
          write_cell(std::span(members).subspan(first, std::min(nodes_in_a_cell, members.size() - first)),
                     each.resource, out);
        out.print("</div><small>{} of {}</small>\n", percent(held, offered),
                  describe_amount(each.resource, offered, 1));
      }
    }
    out.print("</table>\n");
  }

 private:
  using Zones = std::vector<std::pair<std::string, std::vector<NodeIndex>>>;

  /// By name. The smallest are joined if there are too many.
  Zones zones() const {
    std::map<std::string, std::vector<NodeIndex>> by_name;
    std::vector<double> fullness(nodes_.size());
    for (NodeIndex node{}; node < nodes_.size(); ++node) {
      const std::string* zone = nodes_[node].labels.find(kZoneLabel);
      by_name[zone != nullptr ? *zone : "(no zone)"].push_back(node);
      for (const Usage::Total& each : resources_) {
        const auto [held, offered] = sums_over({&node, 1}, each.resource);
        if (offered > 0) fullness[node] = std::max(fullness[node], held / offered);
      }
    }
    Zones zones(by_name.begin(), by_name.end());
    if (zones.size() > kMostZones) {
      std::ranges::stable_sort(zones, std::greater(), [](const auto& zone) { return zone.second.size(); });
      auto& [name, rest] = zones[kMostZones - 1];
      name = fmt::format("({} more zones)", zones.size() - kMostZones + 1);
      for (const auto& zone : std::span(zones).subspan(kMostZones))
        std::ranges::copy(zone.second, std::back_inserter(rest));
      zones.resize(kMostZones);
    }
    for (auto& zone : zones)
      std::ranges::stable_sort(zone.second, std::greater(), [&](NodeIndex node) { return fullness[node]; });
    return zones;
  }

  std::pair<double, double> sums_over(std::span<const NodeIndex> some, std::string_view resource) const {
    std::pair<double, double> sums;
    for (const NodeIndex node : some) {
      sums.first += static_cast<double>(usage_.held[node].amount(resource));
      sums.second += static_cast<double>(nodes_[node].allocatable.amount(resource));
    }
    return sums;
  }

  void write_cell(std::span<const NodeIndex> some, std::string_view resource, io::Output& out) const {
    const auto [held, offered] = sums_over(some, resource);
    out.print("<i class={} title=\"{}{}: {}\"></i>",
              offered > 0 ? fmt::format("l{}", std::min(6.0, std::ceil(5 * held / offered))) : "none",
              as_html(nodes_[some.front()].name), some.size() > 1 ? fmt::format(" and {} more", some.size() - 1) : "",
              percent(held, offered));
  }

  const Usage& usage_;
  const std::vector<Node>& nodes_;
  std::span<const Usage::Total> resources_;
};

void write_reasons(const PlanResult& result, io::Output& out) {
  const std::vector<PlanResult::UnplacedGroup> groups = result.unplaced_groups();
  out.print("<h2>Pods that are not placed</h2>{}<table>\n", groups.empty() ? "<p>There are none.</p>" : "");
  std::size_t others = 0;
  for (const PlanResult::UnplacedGroup& group : groups) {
    if (std::cmp_greater_equal(&group - groups.data(), kMostReasons)) {
      others += group.pods;
      continue;
    }
    out.print("<tr><th>{}<td>{}<small>{}</small>\n", io::counted(group.pods, "pod"), as_html(group.reason),
              io::sample_of(group.ranges, [&](PlanResult::PodRange each) { return result.describe(each); }));
  }
  if (others > 0)
    out.print("<tr><th>{}<td>{} more; the plan has all.\n", io::counted(others, "pod"),
              io::counted(groups.size() - kMostReasons, "reason"));
  out.print("</table>\n");
}

}  // namespace

void write_html_report(const io::PlanReport& report, const std::string& note, io::Output& out) {
  const PlanResult result = io::result_of(report.placement);
  const Result::Summary& summary = result.summary();
  const Usage usage(*report.placement.backlog, report.placement.plan);
  const std::vector<Usage::Total> totals = usage.totals();
  const auto resources = std::span(totals).first(std::min(totals.size(), kMostResources));
  io::begin_page("stowage plan", kMapStyle, out);
  out.print("<h1>{} of {} placed</h1><p>{}</p>\n<div class=cards>", io::with_commas(summary.placed),
            io::counted(summary.pods, "pending pod"),
            as_html(note + (summary.optimization ? ' ' + io::describe(*summary.optimization) : "")));
  io::write_card(io::with_commas(summary.unplaced()), "not placed", out);
  io::write_card(io::with_commas(summary.victims), "evicted", out);
  io::write_card(io::with_commas(usage.nodes_in_use()),
                 fmt::format("of {} in use", io::counted(usage.held.size(), "node")), out);
  for (const Usage::Total& each : resources)
    io::write_card(percent(each.held, each.allocatable), each.resource + " allocated", out);
  out.print("</div>\n");
  HeatMap(usage, resources).write(out);
  write_reasons(result, out);

  io::end_page(report.warnings, out);
}

}  // namespace stowage::whatif
