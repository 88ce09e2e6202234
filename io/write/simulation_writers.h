// The forms in which replays are written. Several are compared side by side.
#pragma once

#include <string>
#include <vector>

#include "io/write/output.h"
#include "simulate/summary.h"

namespace stowage::simulate {

using Contenders = std::vector<Contender>;

bool all_jobs_finish(const Contenders& contenders);

/// Unless `lists_all`, it shows only the users and queues that have the most jobs.
void write_table(const Contenders& contenders, bool lists_all, io::Output& out);
void write_json(const Contenders& contenders, bool lists_jobs, const Warnings& warnings, io::Output& out);
/// A row for each job.
void write_csv(const Contenders& contenders, io::Output& out);
void write_html_report(const Contenders& contenders, const Warnings& warnings, io::Output& out);

// What the table and the page have in common.

struct TextTable {
  std::vector<std::string> headings;
  io::Rows rows;
};

/// "45 s", "12 min", "1.9 h", "3.4 d".
std::string describe_seconds(double seconds);
std::string headline_of(const Contenders& contenders);
/// A column for each contender.
TextTable overview_of(const Contenders& contenders);
/// By queue, user and size, where there are several.
std::vector<TextTable> breakdowns_of(const Contenders& contenders, std::size_t most_rows);
/// Why the jobs that never started did not.
TextTable reasons_of(const Contenders& contenders, std::size_t most_rows);

}  // namespace stowage::simulate
