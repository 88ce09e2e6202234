#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "io/write/html.h"
#include "io/write/simulation_writers.h"

namespace stowage::simulate {
namespace {

constexpr std::string_view kCurveStyle =
    R"(table{table-layout:auto;margin:10px 0 22px;font-variant-numeric:tabular-nums}
th,td{padding:4px 16px 4px 0}
.charts{display:grid;grid-template-columns:repeat(auto-fit,minmax(min(100%,460px),1fr));gap:0 32px}
svg{width:100%;font-size:12px}text{fill:#566273}line{stroke:#d9dfe7}
polyline{fill:none;stroke-width:1.5;stroke-linejoin:round}
.legend{margin-top:20px}.legend span{margin-right:18px}.legend i{display:inline-block;width:18px;height:4px;margin:0 6px 3px 0}
)";

/// They stay apart for the colour-blind.
constexpr std::array kCurveColours = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                      "#e69f00", "#56b4e9", "#1b2430", "#8a8f98"};

using Curve = std::vector<std::pair<double, double>>;

struct Axis {
  double most = 1;
  double step = 1;
  std::function<std::string(double)> label;

  /// From 0 to a round number that is at least `value`.
  static Axis up_to(double value, double unit, std::string suffix) {
    const double least_step = std::max(value / unit, 1e-3) / 6;
    const double power = std::pow(10, std::floor(std::log10(least_step)));
    const double step = unit * power *
                        (least_step <= power       ? 1
                         : least_step <= 2 * power ? 2
                         : least_step <= 5 * power ? 5
                                                   : 10);
    return {std::max(std::ceil(value / step - 1e-9), 1.0) * step, step,
            [unit, suffix = std::move(suffix)](double at) { return fmt::format("{:.7g}{}", at / unit, suffix); }};
  }

  static Axis of_shares(double value) { return up_to(std::max(value, 0.01), 0.01, "%"); }
  static Axis of_counts(double value) { return up_to(std::max(value, 1.0), 1, ""); }

  static Axis of_seconds(double value) {
    if (value > 4 * 86400) return up_to(value, 86400, " d");
    if (value > 4 * 3600) return up_to(value, 3600, " h");
    return value > 4 * 60 ? up_to(value, 60, " min") : up_to(std::max(value, 1.0), 1, " s");
  }
};

void write_chart(std::string_view title, std::string_view note, const std::vector<Curve>& curves,
                 Axis (*make_x)(double), Axis (*make_y)(double), io::Output& out) {
  std::pair<double, double> most;
  for (const Curve& curve : curves) {
    for (const auto& [x, y] : curve) most = {std::max(most.first, x), std::max(most.second, y)};
  }
  const Axis x_axis = make_x(most.first);
  const Axis y_axis = make_y(most.second);
  const auto left = [&](double x) { return 58 + 476 * x / x_axis.most; };
  const auto top = [&](double y) { return 200 - 190 * y / y_axis.most; };
  out.print("<div><h2>{0}</h2><p class=quiet>{1}</p><svg viewBox=\"0 0 560 226\" role=img aria-label=\"{0}\">\n",
            io::as_html(title), io::as_html(note));
  for (int tick = 0; tick * y_axis.step < y_axis.most * 1.001; ++tick) {
    out.print("<line x1=58 x2=534 y1={0:.1f} y2={0:.1f} /><text x=52 y={0:.1f} dy=4 text-anchor=end>{1}</text>\n",
              top(tick * y_axis.step), y_axis.label(tick * y_axis.step));
  }
  for (int tick = 0; tick * x_axis.step < x_axis.most * 1.001; ++tick)
    out.print("<text x={:.1f} y=218 text-anchor=middle>{}</text>", left(tick * x_axis.step),
              x_axis.label(tick * x_axis.step));
  for (std::size_t i = 0; i < curves.size(); ++i) {
    out.print("\n<polyline stroke=\"{}\" points=\"", kCurveColours.at(i % kCurveColours.size()));
    for (const auto& [x, y] : curves[i]) out.print("{:.1f},{:.1f} ", left(x), top(y));
    out.print("\"/>");
  }
  out.print("</svg></div>\n");
}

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
  write_chart("Utilisation", "The share of " + resource + " that pods request, from the first arrival on.",
              over_time(contenders, [](const Period& each) { return each.utilization.front(); }), Axis::of_seconds,
              Axis::of_shares, out);
  write_chart("Fragmentation", "The share of " + resource + " that is free where a typical pod does not fit.",
              over_time(contenders, &Period::fragmentation), Axis::of_seconds, Axis::of_shares, out);
  write_chart("Waiting jobs", "The jobs that have arrived and are not running.",
              over_time(contenders, &Period::waiting_jobs), Axis::of_seconds, Axis::of_counts, out);
  std::vector<Curve> waits;
  for (const Contender& each : contenders) {
    Curve& curve = waits.emplace_back();
    for (std::size_t percentile = 0; percentile + 1 < each.summary.wait_percentiles.size(); ++percentile)
      curve.emplace_back(static_cast<double>(percentile) / 100, each.summary.wait_percentiles[percentile]);
  }
  write_chart("Waiting time", "The longest wait among this share of the jobs, up to 99%.", waits, Axis::of_shares,
              Axis::of_seconds, out);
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
  io::begin_page("stowage simulation", kCurveStyle, out);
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
