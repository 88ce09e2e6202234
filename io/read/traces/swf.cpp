#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "io/read/parse_all_of.h"
#include "io/read/traces/formats.h"
#include "io/read/traces/trace_builder.h"
#include "model/quantity.h"

namespace stowage::io {
namespace {

using simulate::JobShape;
using simulate::kMostPodsInAJob;
using simulate::Trace;

constexpr std::size_t kSwfFields = 18;

/// The number of a header line such as "; MaxProcs: 100".
std::optional<std::int64_t> swf_header_value(const std::vector<std::string_view>& words, std::string_view name) {
  const std::string line = fmt::to_string(fmt::join(words, ""));
  const std::string start = fmt::format(";{}:", name);
  if (!line.starts_with(start)) return std::nullopt;
  return parse_integer(line.substr(start.size(), line.find_first_not_of("0123456789", start.size()) - start.size()));
}

std::array<std::int64_t, kSwfFields> read_swf_row(const TableText& table) {
  if (table.cells().size() != kSwfFields)
    table.fail(fmt::format("has {} fields, and a job of the Standard Workload Format has 18", table.cells().size()));
  std::array<std::int64_t, kSwfFields> fields{};
  for (std::size_t i = 0; i < kSwfFields; ++i) {
    const std::optional<double> number = parse_all_of<double>(table.cells()[i]);
    if (!number || !(*number >= -1 && *number <= static_cast<double>(simulate::kMostSeconds)))
      table.fail(i, "is not a number from -1 to 100,000,000,000");
    fields.at(i) = std::llround(*number);
  }
  return fields;
}

/// On a cluster, a job has a pod for each processor. On the header's machine, it is one pod.
JobShape swf_shape(std::int64_t processors, std::int64_t kibibytes, bool has_cluster) {
  if (!has_cluster) return {{{std::string(kCpu), Thousandths{1000} * processors}}, 1};
  JobShape shape{{{std::string(kCpu), Thousandths{1000}}}, static_cast<std::uint32_t>(processors)};
  if (kibibytes > 0) shape.requests.emplace_back(kMemory, Thousandths{1024'000} * kibibytes);
  return shape;
}

}  // namespace

bool is_swf(const Source& source) {
  constexpr std::size_t kMostBytes = 4096;
  const Source start{.text = source.text.substr(0, kMostBytes)};
  TableText table(start, TableText::kWhiteSpace);
  const auto is_number = [](std::string_view cell) { return parse_all_of<double>(cell).has_value(); };
  return table.next_row() && (table.cells().front().starts_with(';') ||
                              (table.cells().size() > 1 && std::ranges::all_of(table.cells(), is_number)));
}

Trace read_swf(const Source& source, bool has_cluster, Warnings& warnings) {
  enum : std::size_t {
    kId,
    kSubmit,
    kRun = 3,
    kGiven,
    kAsked = 7,
    kLimit,
    kKibibytes,
    kStatus,
    kUser,
    kQueue = 14,
    kAfter = 16
  };
  TableText table(source, TableText::kWhiteSpace);
  TraceBuilder builder(table, warnings);
  std::optional<std::int64_t> processors;
  std::optional<std::int64_t> nodes;
  while (table.next_row()) {
    if (table.cells().front().starts_with(';')) {
      processors = processors ? processors : swf_header_value(table.cells(), "MaxProcs");
      nodes = nodes ? nodes : swf_header_value(table.cells(), "MaxNodes");
      continue;
    }
    const auto fields = read_swf_row(table);
    const std::size_t size_field = fields[kAsked] > 0 ? kAsked : kGiven;
    const std::int64_t size = fields.at(size_field);
    if (fields[kStatus] >= 2 && fields[kStatus] <= 4) {
      builder.skip("they are parts of a job that has a row of its own");
      continue;
    }
    if (fields[kSubmit] < 0 || fields[kRun] <= 0 || size <= 0) {
      builder.skip("they have no submit time, run time or size");
      continue;
    }
    if (has_cluster && size > kMostPodsInAJob) table.fail(size_field, "is past the limit of 1,000,000 pods in a job");
    if (fields[kAfter] > 0) warnings.add("these jobs do not wait for their preceding jobs", table.place());
    const auto read_shape = [&] { return swf_shape(size, fields[kKibibytes], has_cluster); };
    const auto name_in = [&](std::size_t field) { return fields.at(field) < 0 ? "" : table.cells()[field]; };
    builder.add(std::string(table.cells()[kId]), {fields[kSubmit], fields[kRun], std::max<Time>(fields[kLimit], 0)},
                name_in(kUser), name_in(kQueue),
                std::array<std::size_t, 2>{size_field, has_cluster ? kKibibytes : size_field}, read_shape);
  }
  if (has_cluster) return std::move(builder.trace);
  const std::int64_t size = processors.value_or(nodes.value_or(0));
  if (size <= 0 || size > INT32_MAX)
    throw InputError(source.name + ": the header has no MaxProcs to give the size of the machine; name a cluster");
  builder.trace.machine = {.name = "machine", .allocatable = {.cpu = 1000 * size, .pods = size}};
  return std::move(builder.trace);
}

}  // namespace stowage::io
