#include <algorithm>
#include <functional>

#include "io/write/html.h"
#include "io/write/line_chart.h"
#include "io/write/simulation_writers.h"

namespace stowage::simulate {
namespace {

constexpr std::string_view kCurveStyle =
    R"(table{table-layout:auto;margin:10px 0 22px;font-variant-numeric:tabular-nums}
th,td{padding:4px 16px 4px 0}
.legend{margin-top:20px}.legend span{margin-right:18px}.legend i{display:inline-block;width:18px;height:4px;margin:0 6px 3px 0}
)";

using io::Axis;
using io::Curve;
using io::kCurveColours;

std::vector<Curve> over_time(const Contenders& contenders, const std::function<double(const Period&)>& value_of) {
  std::vector<Curve> curves;
  for (const Contender& each : contenders) {
    Curve& curve = curves.emplace_back();
    for (const Period& period : each.outcome.periods) {
      const auto start = static_cast<double>(period.start - each.outcome.whole.start);
      curve.emplace_back(start + static_cast<double>(period.seconds) / 2, value_of(period));
    }
  }
  return curves;
}

void write_charts(const Contenders& contenders, io::Output& out) {
  const std::string& resource = contenders.front().outcome.resources.front();
  out.print("<p class=legend>");
  for (std::size_t i = 0; i < contenders.size(); ++i) {
    out.print("<span><i style=\"background:{}\"></i>{}</span> ", kCurveColours.at(i % kCurveColours.size()),
              io::as_html(contenders[i].name));
  }
  out.print("</p><div class=charts>\n");
  io::write_chart({"Utilisation", "The share of " + resource + " that pods request, from the first arrival on.",
                   over_time(contenders, [](const Period& each) { return each.utilization.front(); }), Axis::of_seconds,
                   Axis::of_shares},
                  out);
  io::write_chart({"Fragmentation", "The share of " + resource + " that is free where a typical pod does not fit.",
                   over_time(contenders, &Period::fragmentation), Axis::of_seconds, Axis::of_shares},
                  out);
  io::write_chart({"Waiting jobs", "The jobs that have arrived and are not running.",
                   over_time(contenders, &Period::waiting_jobs), Axis::of_seconds, Axis::of_counts},
                  out);
  std::vector<Curve> waits;
  for (const Contender& each : contenders) {
    Curve& curve = waits.emplace_back();
    for (std::size_t percentile = 0; percentile + 1 < each.summary.wait_percentiles.size(); ++percentile)
      curve.emplace_back(static_cast<double>(percentile) / 100, each.summary.wait_percentiles[percentile]);
  }
  io::write_chart({"Waiting time", "The longest wait among this share of the jobs, up to 99%.", waits, Axis::of_shares,
                   Axis::of_seconds},
                  out);
  out.print("</div>\n");
}

void write_html_table(const TextTable& table, io::Output& out) {
  out.print("<table><thead><tr>");
  for (const std::string& heading : table.headings) out.print("<th>{}", io::as_html(heading));
  out.print("</thead>\n");
  for (const std::vector<std::string>& row : table.rows) {
    out.print("<tr>");
    for (const std::string& cell : row) out.print("<td>{}", io::as_html(cell));
    out.print("\n");
  }
  out.print("</table>\n");
}

}  // namespace

void write_html_report(const Contenders& contenders, const Warnings& warnings, io::Output& out) {
  constexpr std::size_t kMostRows = 20;
  io::begin_page("stowage simulation", fmt::format("{}{}", kCurveStyle, io::kChartStyle), out);
  out.print("<h1>{}</h1>\n<div class=cards>", io::as_html(headline_of(contenders)));
  for (const Contender& each : contenders)
    io::write_card(describe_seconds(each.summary.all.wait.mean), "mean wait under " + each.name, out);
  if (const auto& [name, outcome, summary] = contenders.front(); contenders.size() == 1) {
    io::write_card(describe_seconds(summary.all.wait.p99), "p99 wait", out);
    io::write_card(fmt::format("{:.1f}%", 100 * outcome.whole.utilization.front()),
                   outcome.resources.front() + " utilisation", out);
    io::write_card(io::with_commas(summary.all.evictions), "evictions", out);
  }
  out.print("</div>\n");
  write_charts(contenders, out);
  out.print("<h2>Summary</h2>\n");
  write_html_table(overview_of(contenders), out);
  for (const TextTable& table : breakdowns_of(contenders, kMostRows)) write_html_table(table, out);
  if (const TextTable reasons = reasons_of(contenders, kMostRows); !reasons.rows.empty())
    write_html_table(reasons, out);
  io::end_page(warnings, out);
}

}  // namespace stowage::simulate
