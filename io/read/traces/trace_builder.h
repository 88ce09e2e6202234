#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>
#include <fmt/format.h>

#include "io/read/table_text.h"
#include "io/read/traces/clock_check.h"
#include "model/cluster.h"
#include "model/errors.h"
#include "simulate/trace.h"

namespace stowage::io {

/// Numbers the shapes, users and queues, and counts the rows that are skipped.
class TraceBuilder {
 public:
  TraceBuilder(const TableText& table, Warnings& warnings) : table_(table), warnings_(warnings) {}

  /// Rows with the same cells in `shape_columns` have the same shape.
  void add(std::string name, simulate::Timing timing, std::string_view user, std::string_view queue,
           std::span<const std::size_t> shape_columns, absl::FunctionRef<simulate::JobShape()> read_shape) {
    if (trace.rows.size() == kMostPendingPods) table_.fail("is past the limit of 50,000,000 jobs");
    const auto describe = [&] { return fmt::format("that of line {}", table_.line()); };
    if (const auto clash = clock_.note(timing.arrival, describe)) table_.fail("the arrival " + *clash);
    key_.clear();
    for (const std::size_t column : shape_columns) (key_ += table_.cells()[column]) += '\0';
    const auto [shape, is_new] = shapes_.try_emplace(key_, trace.shapes.size());
    if (is_new) trace.shapes.push_back(read_shape());
    trace.rows.push_back({std::move(name), timing, shape->second, number_of(user, users_, trace.users),
                          number_of(queue, queues_, trace.queues)});
  }

  void skip(std::string_view why) {
    ++trace.skipped_rows;
    warnings_.inform(fmt::format("these rows of the trace are skipped, since {}", why), table_.place());
  }

  simulate::Trace trace;

 private:
  using Numbers = absl::flat_hash_map<std::string, std::uint32_t>;

  std::uint32_t number_of(std::string_view name, Numbers& numbers, std::vector<std::string>& names) {
    const auto [entry, is_new] = numbers.try_emplace(key_ = name, names.size());
    if (is_new) names.push_back(key_);
    return entry->second;
  }

  const TableText& table_;
  Warnings& warnings_;
  ClockCheck clock_;
  Numbers shapes_;
  Numbers users_;
  Numbers queues_;
  std::string key_;
};

}  // namespace stowage::io
