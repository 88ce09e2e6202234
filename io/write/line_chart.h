// Curves in an HTML page.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "io/write/output.h"

namespace stowage::io {

inline constexpr std::string_view kChartStyle =
    R"(.charts{display:grid;grid-template-columns:repeat(auto-fit,minmax(min(100%,460px),1fr));gap:0 32px}
svg{width:100%;font-size:12px}text{fill:#566273}line{stroke:#d9dfe7}
polyline{fill:none;stroke-width:1.5;stroke-linejoin:round}
)";

/// They stay apart for the colour-blind.
inline constexpr std::array kCurveColours = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                             "#e69f00", "#56b4e9", "#1b2430", "#8a8f98"};

using Curve = std::vector<std::pair<double, double>>;

/// Each function makes one from 0 to a round number that is at least `value`.
struct Axis {
  static Axis of_amounts(double value);
  static Axis of_counts(double value);
  static Axis of_seconds(double value);
  static Axis of_shares(double value);

  double most = 1;
  double step = 1;
  std::function<std::string(double)> label;
};

struct LineChart {
  std::string title;
  std::string note;
  std::vector<Curve> curves;
  Axis (*make_x)(double) = Axis::of_amounts;
  Axis (*make_y)(double) = Axis::of_amounts;
};

/// It belongs in an element of the class "charts".
void write_chart(const LineChart& chart, Output& out);

}  // namespace stowage::io
