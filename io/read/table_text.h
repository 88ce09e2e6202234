// Text in rows and columns, and the values in its cells. All of it throws InputError, which names the file and line.
#pragma once

#include <cstdint>
#include <deque>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/functional/function_ref.h>

#include "io/read/source.h"
#include "model/policy.h"

namespace stowage::io {

/// Seconds ("90", "1.5"), a duration of Go's ("1h30m", and "7d" too) or of Slurm's ("1-02:30:00", "30:00"). It is
/// rounded to whole seconds. Nothing unless it is one of those, from 0 up to `kMostSeconds`.
std::optional<Time> parse_duration(std::string_view text);
/// Such a duration, or a date and time. Without an offset, that is taken as UTC.
std::optional<Time> parse_moment(std::string_view text);
inline constexpr std::string_view kNoDuration = "is not a duration, such as 90, 1h30m or 01:30:00";
inline constexpr std::string_view kNoMoment = "is neither a number of seconds nor a time, such as 2026-01-31T08:00:00Z";

/// Goes through the rows that are not empty. Cells are trimmed.
class TableText {
 public:
  /// Cells are separated by runs of white space.
  static constexpr char kWhiteSpace = ' ';

  /// The source must outlive it.
  TableText(const Source& source, char separator);

  /// Looks among the first lines for one that has this cell, with any of the separators. Names are in lower case. The
  /// rows that follow must then have no more cells.
  static std::optional<TableText> with_header(const Source& source, std::string_view separators,
                                              std::string_view column);
  /// The same for a cell of which `is_known` holds.
  static std::optional<TableText> with_header(const Source& source, std::string_view separators,
                                              absl::FunctionRef<bool(std::string_view)> is_known);

  bool next_row();
  const std::vector<std::string_view>& cells() const { return cells_; }
  const std::vector<std::string>& header() const { return header_; }
  char separator() const { return separator_; }
  std::size_t line() const { return line_; }
  /// The first of these that the header has.
  std::optional<std::size_t> find_column(std::initializer_list<std::string_view> names) const;
  std::size_t column(std::initializer_list<std::string_view> names) const;

  /// Empty if there is no such column.
  std::string_view text(std::optional<std::size_t> column) const { return column ? cells_[*column] : ""; }
  std::int64_t integer(std::size_t column, std::int64_t least, std::int64_t most) const;
  Time duration(std::size_t column) const;
  Time moment(std::size_t column) const;

  /// FILE:LINE.
  std::string place() const;
  [[noreturn]] void fail(std::string_view problem) const;
  [[noreturn]] void fail(std::size_t column, std::string_view problem) const;

 private:
  void split_line();
  /// The rest starts with a quote.
  void read_quoted_cell();

  const Source* source_;
  std::string_view rest_;
  char separator_;
  char line_end_;
  std::size_t line_ = 0;
  std::size_t next_line_ = 1;
  std::vector<std::string> header_;
  std::vector<std::string_view> cells_;
  std::deque<std::string> unquoted_;
};

}  // namespace stowage::io
