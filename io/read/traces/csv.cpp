#include <algorithm>
#include <array>
#include <span>

#include <absl/strings/str_split.h>

#include "io/read/traces/formats.h"
#include "io/read/traces/trace_builder.h"
#include "model/gpus.h"
#include "model/quantity.h"

namespace stowage::io {
namespace {

using simulate::JobShape;
using simulate::kMostPodsInAJob;
using simulate::Trace;

Labels read_node_selector(const TableText& table, std::size_t column) {
  Labels selector;
  const std::vector<std::string> pairs =
      absl::StrSplit(std::string(table.text(column)), absl::ByAnyChar(",; "), absl::SkipEmpty());
  for (const std::string& pair : pairs) {
    const std::size_t equals = pair.find('=');
    if (equals == std::string::npos || equals == 0 || pair[equals - 1] == '!' || equals != pair.rfind('='))
      table.fail(column, "is not a list of KEY=VALUE");
    selector.set(pair.substr(0, equals), pair.substr(equals + 1));
  }
  return selector;
}

/// Empty if the column is not one of a resource.
std::string_view resource_in_column(std::string_view name) {
  if (name == "gpu") return kNvidiaGpu;
  return name == kCpu || name == kMemory || name == kEphemeralStorage || is_extended_resource(name) ? name : "";
}

JobShape read_csv_shape(const TableText& table, std::span<const std::size_t> columns) {
  JobShape shape;
  for (const std::size_t column : columns) {
    const std::string& name = table.header()[column];
    if (table.text(column).empty()) continue;
    if (name == "pods") {
      shape.pods = static_cast<std::uint32_t>(table.integer(column, 1, kMostPodsInAJob));
    } else if (name == "priority") {
      shape.priority = static_cast<std::int32_t>(table.integer(column, INT32_MIN, INT32_MAX));
    } else if (name == "node_selector") {
      shape.node_selector = read_node_selector(table, column);
    } else if (name == "topology") {
      shape.topology_key = table.text(column);
    } else {
      const std::string_view resource = resource_in_column(name);
      const std::optional<Thousandths> amount = parse_quantity(table.text(column));
      if (!amount || *amount < 0) table.fail(column, "is not a quantity, such as 2, 500m or 16Gi");
      if (is_extended_resource(resource) && *amount % 1000 != 0) table.fail(column, "is not a whole number");
      if (*amount > 0) shape.requests.emplace_back(resource, *amount);
    }
  }
  return shape;
}

}  // namespace

Trace read_csv(TableText table, Warnings& warnings) {
  const std::size_t arrival = table.column({"arrival"});
  const std::size_t duration = table.column({"duration"});
  const auto job = table.find_column({"job"});
  const auto estimate = table.find_column({"estimate"});
  const auto user = table.find_column({"user"});
  const auto queue = table.find_column({"queue"});
  if (table.find_column({"gpu"}) && table.find_column({kNvidiaGpu}))
    table.fail("the header has both gpu and nvidia.com/gpu");
  std::vector<std::size_t> of_shape;
  for (std::size_t column = 0; column < table.header().size(); ++column) {
    const std::string& name = table.header()[column];
    if (name == "pods" || name == "priority" || name == "node_selector" || name == "topology" ||
        !resource_in_column(name).empty()) {
      of_shape.push_back(table.column({name}));
    } else if (!name.empty() && std::ranges::count(std::to_array<std::optional<std::size_t>>(
                                                       {arrival, duration, job, estimate, user, queue}),
                                                   column) == 0) {
      warnings.add("these columns of the trace are not known, and are ignored", name);
    }
  }

  TraceBuilder builder(table, warnings);
  while (table.next_row()) {
    if (table.cells().front().starts_with('#') && table.text(duration).empty()) continue;
    builder.add(
        table.text(job).empty() ? std::to_string(builder.trace.rows.size() + 1) : std::string(table.text(job)),
        {table.moment(arrival), table.duration(duration), table.text(estimate).empty() ? 0 : table.duration(*estimate)},
        table.text(user), table.text(queue), of_shape, [&] { return read_csv_shape(table, of_shape); });
  }
  return std::move(builder.trace);
}

}  // namespace stowage::io
