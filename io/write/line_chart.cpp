#include "io/write/line_chart.h"

#include <algorithm>
#include <cmath>

#include "io/write/html.h"

namespace stowage::io {
namespace {

Axis axis_up_to(double value, double unit, std::string suffix) {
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

}  // namespace

Axis Axis::of_amounts(double value) { return axis_up_to(value, 1, ""); }
Axis Axis::of_shares(double value) { return axis_up_to(std::max(value, 0.01), 0.01, "%"); }
Axis Axis::of_counts(double value) { return axis_up_to(std::max(value, 1.0), 1, ""); }

Axis Axis::of_seconds(double value) {
  if (value > 4 * 86400) return axis_up_to(value, 86400, " d");
  if (value > 4 * 3600) return axis_up_to(value, 3600, " h");
  return value > 4 * 60 ? axis_up_to(value, 60, " min") : axis_up_to(std::max(value, 1.0), 1, " s");
}

void write_chart(const LineChart& chart, Output& out) {
  const auto& [title, note, curves, make_x, make_y] = chart;
  std::pair<double, double> most;
  for (const Curve& curve : curves) {
    for (const auto& [x, y] : curve) most = {std::max(most.first, x), std::max(most.second, y)};
  }
  const Axis x_axis = make_x(most.first);
  const Axis y_axis = make_y(most.second);
  const auto left = [&](double x) { return 58 + 476 * x / x_axis.most; };
  const auto top = [&](double y) { return 200 - 190 * y / y_axis.most; };
  out.print("<div><h2>{0}</h2><p class=quiet>{1}</p><svg viewBox=\"0 0 560 226\" role=img aria-label=\"{0}\">\n",
            as_html(title), as_html(note));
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

}  // namespace stowage::io
