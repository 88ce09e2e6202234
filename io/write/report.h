// The page that `--report` writes for every question. It has no scripts or links, and does not grow with the cluster.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/write/line_chart.h"
#include "io/write/output.h"
#include "model/errors.h"
#include "whatif/node_use.h"

namespace stowage::io {

/// What a question has to say. All of it is plain text, which the page escapes.
struct Report {
  enum class Verdict { kNone, kYes, kNo };

  struct Card {
    std::string figure;
    std::string caption;
  };

  /// Left out if it has neither rows nor notes. Of a long table, only the first rows are shown.
  struct Section {
    std::string title;
    std::vector<std::string> headings;  ///< In capitals, as for a terminal.
    Rows rows;
    std::vector<std::string> notes;
    std::vector<std::string> small_print;  ///< Empty, or for each row a line below its last cell.
  };

  /// The nodes at one time, such as "Before". A node that has gone may be left out, or be listed as lost.
  struct State {
    std::string name;
    std::vector<whatif::NodeUse> nodes;
  };

  static Verdict verdict_of(bool passes) { return passes ? Verdict::kYes : Verdict::kNo; }

  Verdict verdict = Verdict::kNone;
  std::string answer;  ///< Its first sentence is the page's heading.
  std::vector<Card> cards;
  std::vector<Section> sections;
  std::vector<State> states;
  std::string label;  ///< A label of nodes that the question is about, by which they are grouped first. May be empty.
  std::vector<LineChart> charts;  ///< They come before the sections.
};

/// As a terminal shows it.
inline void write_columns(const Report::Section& section, Output& out) {
  write_columns(section.headings, section.rows, out);
}

/// What the user has asked for, and of which files.
struct ReportRequest {
  struct Source {
    std::string name;
    std::optional<std::int64_t> modified;  ///< In seconds since 1970.
  };

  std::string path;                   ///< Empty if no report is wanted.
  std::vector<std::string> group_by;  ///< If empty, nodes are grouped by pool, instance type and zone.
  std::string command_line;
  std::vector<Source> sources;
};

void write_report(const Report& report, const ReportRequest& request, const Warnings& warnings, Output& out);

}  // namespace stowage::io
