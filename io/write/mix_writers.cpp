#include "io/write/mix_writers.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include <fmt/format.h>

#include "io/write/answers.h"

namespace stowage::whatif {
namespace {

std::string cost_text(double cost, const MixAnswer& answer) {
  return price_text(cost, answer.is_priced_by_cpu) + (answer.is_priced_by_cpu ? " cpu" : "");
}

std::string verdict_on(const MixAnswer& answer) {
  const bool counts_nodes = answer.minimize == Minimize::kNodes;
  const double value = counts_nodes ? static_cast<double>(answer.nodes()) : answer.cost();
  const std::string bound = counts_nodes ? io::counted(std::llround(answer.bound), "node")
                                         : cost_text(std::floor(answer.bound * 1e4 + 1e-3) / 1e4, answer);
  const bool meets_bound = value <= answer.bound * (1 + 1e-8);
  std::string verdict = fmt::format("The lower bound is {}", bound);
  if (meets_bound || answer.is_best) {
    verdict += fmt::format("{} no mix {} works", meets_bound ? ", so" : ", but under the scheduler's rules",
                           counts_nodes ? "of fewer nodes" : "that costs less");
  } else if (answer.bound > 0) {
    verdict += fmt::format(", and this mix is {:.1f}% above it", 100 * (value / answer.bound - 1));
  }
  return verdict + (answer.hit_time_limit ? ". The search stopped at the time limit." : ".");
}

std::vector<const MixAnswer::Purchase*> purchases_in_order(const MixAnswer& answer) {
  std::vector<const MixAnswer::Purchase*> purchases;
  for (const MixAnswer::Purchase& each : answer.purchases) purchases.push_back(&each);
  std::ranges::stable_sort(purchases, {}, [](const MixAnswer::Purchase* each) {
    return std::tuple(each->pool, each->type, zone_of(each->nodes.front()));
  });
  return purchases;
}

io::Report::Section purchases_of(const MixAnswer& answer) {
  const bool is_cpu = answer.is_priced_by_cpu;
  io::Rows rows = {{"NODEPOOL", "TYPE", "ZONE", "CAPACITY TYPE", "NODES", is_cpu ? "CPU EACH" : "PRICE EACH", "TOTAL"}};
  for (const MixAnswer::Purchase* each : purchases_in_order(answer)) {
    const Node& node = each->nodes.front();
    rows.push_back({each->pool, each->type, std::string(zone_of(node)), is_spot(node) ? "spot" : "",
                    io::with_commas(each->nodes.size()), price_text(each->price, is_cpu),
                    price_text(each->price * static_cast<double>(each->nodes.size()), is_cpu)});
  }
  for (std::size_t column = rows.front().size(); column-- > 0;) {
    if (!std::all_of(rows.begin() + 1, rows.end(), [&](const auto& row) { return row[column].empty(); })) continue;
    for (std::vector<std::string>& row : rows) row.erase(row.begin() + static_cast<std::ptrdiff_t>(column));
  }
  return {"Nodes to add", rows.front(), io::Rows(rows.begin() + 1, rows.end())};
}

io::Report::Section pods_left_out_of(const MixAnswer& answer) {
  std::map<std::pair<std::string_view, std::string_view>, std::uint64_t> counts;
  for (const MixAnswer::LeftOut& each : answer.left_out) ++counts[{each.workload, each.reason}];
  io::Rows rows;
  for (const auto& [group, pods] : counts)
    rows.push_back({std::string(group.first), io::with_commas(pods), std::string(group.second)});
  return {"Beyond help", {"NOT PLACED", "PODS", "REASON"}, std::move(rows)};
}

}  // namespace

std::string price_text(double price, bool is_cpu) {
  const double rounded = std::round(price * 1e4) / 1e4;
  std::string decimals = fmt::format("{:.4f}", rounded - std::floor(rounded)).substr(1);
  decimals.resize(std::max<std::size_t>(decimals.find_last_not_of('0') + 1, is_cpu ? 0 : 3));
  return io::with_commas(static_cast<std::uint64_t>(rounded)) + (decimals == "." ? "" : decimals);
}

std::string headline_of(const MixAnswer& answer) {
  const std::size_t left = answer.left_out.size();
  const std::string outcome = left == 0 ? fmt::format("every pending pod fits ({})", io::with_commas(answer.pods))
                                        : fmt::format("{} of {} fit, and no mix was found for the other {}",
                                                      io::with_commas(answer.pods - left),
                                                      io::counted(answer.pods, "pending pod"), io::with_commas(left));
  if (answer.purchases.empty()) return fmt::format("Add no nodes: {}.", outcome);
  return fmt::format("Add {} {} {}. Then {}.", io::counted(answer.nodes(), "node"),
                     answer.is_priced_by_cpu ? "with" : "at a price of", cost_text(answer.cost(), answer), outcome);
}

void write_table(const MixAnswer& answer, io::Output& out) {
  out.print("{}\n", headline_of(answer));
  if (!answer.purchases.empty()) out.print("{}\n", verdict_on(answer));
  out.print("\n");
  write_side_effects(answer.drain, out);
  io::write_columns(purchases_of(answer), out);
  io::write_columns(pods_left_out_of(answer), out);
}

io::Report report_of(const MixAnswer& answer) {
  io::Report report{.verdict = io::Report::verdict_of(answer.helps_all()),
                    .answer = headline_of(answer) + (answer.purchases.empty() ? "" : ' ' + verdict_on(answer)),
                    .cards = {{io::with_commas(answer.nodes()), "nodes to add"},
                              {cost_text(answer.cost(), answer), "in all"},
                              {io::with_commas(answer.left_out.size()), "pods beyond help"}},
                    .sections = {purchases_of(answer), pods_left_out_of(answer)}};
  add_side_effects(answer.drain, report);
  return report;
}

io::Json::Members members_of(const MixAnswer& answer) {
  using io::Json;
  const auto purchase = [](const MixAnswer::Purchase* each) {
    const Node& node = each->nodes.front();
    return Json::object({{"type", each->type},
                         {"zone", Json::null_if_empty(std::string(zone_of(node)))},
                         {"nodePool", Json::null_if_empty(each->pool)},
                         {"spot", is_spot(node)},
                         {"count", each->nodes.size()},
                         {"price", each->price}});
  };
  const auto left_out = [](const MixAnswer::LeftOut& each) {
    return Json::object({{"pod", each.pod}, {"reason", each.reason}});
  };
  return {{"nodes", answer.nodes()},
          {"cost", answer.cost()},
          {"minimize", answer.minimize == Minimize::kNodes ? "nodes" : "cost"},
          {"bound", answer.bound},
          {"isBest", answer.is_best},
          {"hitTimeLimit", answer.hit_time_limit},
          {"mixesRun", answer.mixes_run},
          {"pods", answer.pods},
          {"placed", answer.pods - answer.left_out.size()},
          {"add", Json::list(purchases_in_order(answer), purchase)},
          {"beyondHelp", Json::list(answer.left_out, left_out)},
          {"drain", json_of_drain(answer.drain)}};
}

}  // namespace stowage::whatif
