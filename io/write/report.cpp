#include "io/write/report.h"

#include <algorithm>
#include <array>
#include <span>

#include <absl/strings/ascii.h>
#include <absl/time/clock.h>
#include <absl/time/time.h>

#include "io/write/html.h"
#include "io/write/report_nodes.h"

namespace stowage::io {
namespace {

constexpr std::string_view kReportStyle =
    R"(header{border-left:6px solid #2d6cb5;padding-left:16px}.yes{border-color:#1f8a4c}.no{border-color:#c8401e}
h1{line-height:1.25}h1+p{font-size:17px}
.origin{margin-top:12px;font-size:13px}code{font-size:13px}
.rows{max-height:420px;overflow:auto;border-bottom:1px solid #d9dfe7}.rows thead th{position:sticky;top:0;background:#fff}
.text table{table-layout:auto}.text th,.text .short{white-space:nowrap}
td{font-variant-numeric:tabular-nums}@media print{.rows{max-height:none}}
)";

std::string describe_date(absl::Time time) { return absl::FormatTime("%Y-%m-%d %H:%M UTC", time, absl::UTCTimeZone()); }

std::string_view first_sentence_of(std::string_view text) {
  const std::size_t end = text.find(". ");
  return end == std::string_view::npos ? text : text.substr(0, end + 1);
}

void write_answer(const Report& report, const ReportRequest& request, Output& out) {
  constexpr std::array kClasses = {"none", "yes", "no"};  // By `Verdict`.
  const std::string_view first = first_sentence_of(report.answer);
  out.print("<header class={}><h1>{}</h1><p>{}</p></header>\n", kClasses.at(static_cast<std::size_t>(report.verdict)),
            as_html(first.substr(0, first.size() - (first.ends_with('.') ? 1 : 0))),
            as_html(std::string_view(report.answer).substr(first.size())));
  const auto describe_source = [](const ReportRequest::Source& source) {
    if (!source.modified) return source.name;
    return fmt::format("{} (modified {})", source.name, describe_date(absl::FromUnixSeconds(*source.modified)));
  };
  out.print("<p class=\"origin quiet\"><code>{}</code><br>Written {} from {}.</p>\n<div class=cards>",
            as_html(request.command_line), describe_date(absl::Now()), sample_of(request.sources, describe_source));
  for (const Report::Card& card : report.cards) write_card(card.figure, card.caption, out);
  out.print("</div>\n");
}

/// "PODS LEFT" becomes "Pods left". One that is not in capitals is a name, and stays as it is.
std::string as_heading(std::string text) {
  if (text.size() > 1 && std::ranges::none_of(text, absl::ascii_islower))
    std::transform(text.begin() + 1, text.end(), text.begin() + 1, absl::ascii_tolower);
  return as_html(text);
}

void write_section(const Report::Section& section, Output& out) {
  constexpr std::size_t kMostRows = 50;
  constexpr std::size_t kLongestUnbroken = 40;
  if (section.rows.empty() && section.notes.empty()) return;
  out.print("<h2>{}</h2>\n", as_html(section.title));
  if (!section.rows.empty()) {
    out.print("<div class=\"rows text\"><table><thead><tr>");
    for (const std::string& heading : section.headings) out.print("<th>{}", as_heading(heading));
    out.print("</thead>\n");
    for (std::size_t row = 0; row < std::min(section.rows.size(), kMostRows); ++row) {
      out.print("<tr>");
      for (const std::string& cell : section.rows[row]) {
        const bool is_short = cell.size() <= kLongestUnbroken && &cell != &section.rows[row].back();
        out.print("<td{}>{}", is_short ? " class=short" : "", as_html(cell));
      }
      if (row < section.small_print.size()) out.print("<small>{}</small>", as_html(section.small_print[row]));
      out.print("\n");
    }
    out.print("</table></div>\n");
  }
  if (section.rows.size() > kMostRows) {
    out.print("<p class=quiet>These are the first {} of {}.</p>\n", kMostRows, counted(section.rows.size(), "row"));
  }
  for (const std::string& note : std::span(section.notes).first(std::min(section.notes.size(), kMostRows)))
    out.print("<p>{}</p>\n", as_html(note));
  if (section.notes.size() > kMostRows)
    out.print("<p class=quiet>And {} more.</p>\n", with_commas(section.notes.size() - kMostRows));
}

}  // namespace

void write_report(const Report& report, const ReportRequest& request, const Warnings& warnings, Output& out) {
  begin_page(as_html(escape_controls(first_sentence_of(report.answer))),
             fmt::format("{}{}{}", kReportStyle, kNodeStyle, report.charts.empty() ? "" : kChartStyle), out);
  write_answer(report, request, out);
  for (const LineChart& chart : report.charts) {
    out.print("<div class=charts style=\"max-width:720px\">");
    write_chart(chart, out);
    out.print("</div>\n");
  }
  for (const Report::Section& section : report.sections) write_section(section, out);
  write_node_states(report, request.group_by, out);
  end_page(warnings, out);
}

}  // namespace stowage::io
