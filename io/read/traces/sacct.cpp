#include <algorithm>
#include <array>
#include <map>

#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "io/read/traces/formats.h"
#include "io/read/traces/trace_builder.h"
#include "model/gpus.h"
#include "model/quantity.h"

namespace stowage::io {
namespace {

using simulate::JobShape;
using simulate::kMostPodsInAJob;
using simulate::Trace;

/// Slurm's amounts have binary suffixes, and memory without one is in mebibytes.
Thousandths read_tres_amount(const TableText& table, std::size_t column, std::string_view name, std::string text) {
  const bool has_suffix = !text.empty() && std::string_view("KMGTP").find(text.back()) != std::string_view::npos;
  const auto amount = parse_quantity(text + (has_suffix ? "i" : name == "mem" ? "Mi" : ""));
  if (!amount || *amount < 0) table.fail(column, fmt::format("has no valid amount of {}", printable(name)));
  return *amount;
}

JobShape read_tres(const TableText& table, std::size_t column, std::int64_t nodes, Warnings& warnings) {
  std::map<std::string_view, Thousandths> totals;
  Thousandths typed_gpus = 0;
  const std::vector<std::string> items = absl::StrSplit(std::string(table.text(column)), ',', absl::SkipEmpty());
  for (const std::string& item : items) {
    const std::size_t equals = item.find('=');
    if (equals == std::string::npos) table.fail(column, "is not a list such as cpu=8,mem=32G,node=2,gres/gpu=4");
    const std::string_view name = std::string_view(item).substr(0, equals);
    const Thousandths amount = read_tres_amount(table, column, name, item.substr(equals + 1));
    if (name == "cpu" || name == "mem" || name == "gres/gpu") {
      totals[name == "cpu" ? kCpu : name == "mem" ? kMemory : kNvidiaGpu] = amount;
    } else if (name == "node") {
      nodes = nodes > 0 ? nodes : std::min<std::int64_t>(round_up_to_units(amount), kMostPodsInAJob);
    } else if (name.starts_with("gres/gpu:")) {
      typed_gpus += amount;
      warnings.add("these jobs may get any model of GPU, although they name one", table.place());
    } else if (name != "billing" && name != "energy") {
      warnings.add(fmt::format("these jobs' requests for {} are ignored", printable(name)), table.place());
    }
  }
  if (typed_gpus > 0) totals.try_emplace(kNvidiaGpu, typed_gpus);
  JobShape shape{.pods = static_cast<std::uint32_t>(std::max<std::int64_t>(nodes, 1))};
  for (const auto& [resource, total] : totals) {
    const Thousandths step = resource == kCpu ? 1 : 1000;
    shape.requests.emplace_back(resource, (total + shape.pods * step - 1) / (shape.pods * step) * step);
  }
  return shape;
}

/// The column Submit alone does not say that the table is meant to be sacct's.
void require_columns_of_sacct(const TableText& table) {
  std::vector<std::string_view> missing;
  if (!table.find_column({"jobidraw", "jobid"})) missing.emplace_back("JobIDRaw");
  if (!table.find_column({"elapsedraw", "elapsed"})) missing.emplace_back("ElapsedRaw");
  if (!table.find_column({"reqtres", "alloctres"})) missing.emplace_back("ReqTRES");
  if (missing.empty()) return;
  table.fail(
      fmt::format("the header lacks the columns arrival and duration, which a CSV trace needs; if this is the output "
                  "of sacct, add {} to its -o",
                  fmt::join(missing, ",")));
}

}  // namespace

Trace read_sacct(TableText table, Warnings& warnings) {
  require_columns_of_sacct(table);
  const std::size_t id = table.column({"jobidraw", "jobid"});
  const std::size_t submit = table.column({"submit"});
  const std::size_t elapsed = table.column({"elapsedraw", "elapsed"});
  const std::size_t tres = table.column({"reqtres", "alloctres"});
  const auto limit = table.find_column({"timelimitraw", "timelimit"});
  const auto nodes = table.find_column({"nnodes"});
  const auto start = table.find_column({"start"});
  const auto state = table.find_column({"state"});
  const auto user = table.find_column({"user"});
  const auto partition = table.find_column({"partition"});
  const Time limit_unit = limit && table.header()[*limit] == "timelimitraw" ? 60 : 1;
  const auto is_given = [&](std::optional<std::size_t> column) {
    constexpr std::array<std::string_view, 6> kNotGiven = {"",          "Unknown",         "None",
                                                           "UNLIMITED", "Partition_Limit", "INVALID"};
    return std::ranges::count(kNotGiven, table.text(column)) == 0;
  };
  constexpr std::array<std::string_view, 3> kUnfinished = {"PENDING", "RUNNING", "SUSPENDED"};

  TraceBuilder builder(table, warnings);
  while (table.next_row()) {
    if (table.text(id) == "JobIDRaw" || table.text(id) == "JobID") continue;  // Several outputs have been joined.
    if (table.text(id).find('.') != std::string_view::npos) {
      builder.skip("they are steps of jobs");
    } else if (std::ranges::count(kUnfinished, table.text(state)) > 0) {
      builder.skip("their jobs had not ended");
    } else if (!is_given(submit) || (start && !is_given(start)) || table.duration(elapsed) == 0) {
      builder.skip("their jobs never ran");
    } else {
      const Time estimate = is_given(limit) ? std::min(table.duration(*limit) * limit_unit, simulate::kMostSeconds) : 0;
      const auto read_shape = [&] {
        // From 1,024 on, sacct may write a count as 1K or 1.50K.
        const bool is_counted = is_given(nodes) && !table.text(nodes).ends_with('K');
        return read_tres(table, tres, is_counted ? table.integer(*nodes, 0, kMostPodsInAJob) : 0, warnings);
      };
      builder.add(std::string(table.text(id)), {table.moment(submit), table.duration(elapsed), estimate},
                  table.text(user), table.text(partition), std::array{tres, nodes.value_or(tres)}, read_shape);
    }
  }
  return std::move(builder.trace);
}

}  // namespace stowage::io
