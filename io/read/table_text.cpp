#include "io/read/table_text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/time/time.h>
#include <fmt/format.h>

#include "model/quantity.h"
#include "simulate/trace.h"

namespace stowage::io {
namespace {

std::string_view without_blanks(std::string_view text) {
  const auto is_plain = [](char c) { return c > ' ' && c <= '~'; };
  for (std::size_t before = 0; before != text.size() && !text.empty();) {
    if (is_plain(text.front()) && is_plain(text.back())) break;
    before = text.size();
    for (const std::string_view blank : {" ", "\t", "\r", "\u00a0", "\u200b"}) {
      if (text.starts_with(blank)) text.remove_prefix(blank.size());
      if (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return text;
}

/// Takes a number that is not negative off the front.
std::optional<double> take_number(std::string_view& text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || !(number >= 0)) return std::nullopt;
  text.remove_prefix(end - text.data());
  return number;
}

/// [DAYS-][HOURS:]MINUTES:SECONDS, of which the first number has been taken.
std::optional<double> rest_of_clock(double first, std::string_view text) {
  const bool has_days = text.starts_with('-');
  double seconds = has_days ? 0 : first;
  int fields = has_days ? 0 : 1;
  for (char separator = has_days ? '-' : ':'; text.starts_with(separator); separator = ':', ++fields) {
    const auto number = take_number(text = text.substr(1));
    if (!number) return std::nullopt;
    seconds = 60 * seconds + *number;
  }
  if (!text.empty() || fields > 3 || (has_days && fields < 3)) return std::nullopt;
  return seconds + (has_days ? first * 86400 : 0);
}

std::optional<double> rest_of_units(double first, std::string_view text) {
  double seconds = 0;
  for (std::optional<double> number = first; number && !text.empty(); number = take_number(text)) {
    const std::size_t unit = std::string_view("smhd").find(text.front());
    if (unit == std::string_view::npos) break;
    seconds += *number * std::array{1, 60, 3600, 86400}.at(unit);
    if ((text = text.substr(1)).empty()) return seconds;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Time> parse_duration(std::string_view text) {
  std::optional<double> seconds = take_number(text);
  if (seconds && !text.empty())
    seconds =
        text.front() == ':' || text.front() == '-' ? rest_of_clock(*seconds, text) : rest_of_units(*seconds, text);
  if (!seconds || *seconds > static_cast<double>(simulate::kMostSeconds)) return std::nullopt;
  return std::llround(*seconds);
}

std::optional<Time> parse_moment(std::string_view text) {
  if (const auto seconds = parse_duration(text)) return seconds;
  absl::Time time;
  for (const char* format : {"%Y-%m-%dT%H:%M:%E*S", "%Y-%m-%dT%H:%M:%E*S%Ez", "%Y-%m-%d %H:%M:%E*S",
                             "%Y-%m-%d %H:%M:%E*S%Ez", "%Y-%m-%d %H:%M"}) {
    if (!absl::ParseTime(format, std::string(text), &time, nullptr)) continue;
    const Time seconds = absl::ToUnixSeconds(time);
    if (seconds >= 0 && seconds <= simulate::kMostSeconds) return seconds;
  }
  return std::nullopt;
}

TableText::TableText(const Source& source, char separator)
    : source_(&source),
      rest_(without_byte_order_mark(source.text)),
      separator_(separator),
      line_end_(rest_.find('\n') == std::string_view::npos ? '\r' : '\n') {}

std::optional<TableText> TableText::with_header(const Source& source, std::string_view separators,
                                                std::string_view column) {
  auto found = with_header(source, separators, [&](std::string_view name) { return name == column; });
  const auto is_of_yaml = [](const std::string& name) { return name.find(':') != std::string::npos; };
  return found && std::ranges::none_of(found->header_, is_of_yaml) ? found : std::nullopt;
}

std::optional<TableText> TableText::with_header(const Source& source, std::string_view separators,
                                                absl::FunctionRef<bool(std::string_view)> is_known) {
  constexpr std::size_t kMostLines = 20;
  constexpr std::size_t kMostBytes = 1 << 16;
  for (const char separator : separators) {
    TableText table(source, separator);
    const std::string_view whole = table.rest_;
    for (table.rest_ = whole.substr(0, kMostBytes); !table.rest_.empty() && table.next_line_ <= kMostLines;) {
      const std::string_view start = table.rest_;
      try {
        table.split_line();
      } catch (const InputError&) {  // A title may have quotes of any sort.
        table.rest_ = start.substr(std::min(start.find(table.line_end_), start.size() - 1) + 1);
        table.next_line_ = table.line_ + 1;
        continue;
      }
      if (table.cells_.size() < 2 || table.cells_.front().starts_with('#')) continue;
      for (const std::string_view cell : table.cells_)
        table.header_.push_back(absl::AsciiStrToLower(std::string(cell)));
      if (std::ranges::any_of(table.header_, is_known)) {
        table.rest_ = whole.substr(table.rest_.data() - whole.data());
        return table;
      }
      table.header_.clear();
    }
  }
  return std::nullopt;
}

bool TableText::next_row() {
  const auto is_empty = [](std::string_view cell) { return cell.empty(); };
  do {
    if (rest_.empty()) return false;
    split_line();
  } while (std::ranges::all_of(cells_, is_empty));
  if (header_.empty()) return true;
  // A spreadsheet may add empty columns, and leave out the empty cells that end a row.
  while (cells_.size() > header_.size() && cells_.back().empty()) cells_.pop_back();
  if (cells_.size() > header_.size() || (cells_.size() < header_.size() && separator_ == '|'))
    fail(fmt::format("has {} cells, and the header has {}", cells_.size(), header_.size()));
  cells_.resize(header_.size());
  return true;
}

void TableText::split_line() {
  line_ = next_line_++;
  cells_.clear();
  unquoted_.clear();
  const auto ends_cell = [&](char c) {
    return c == line_end_ || c == separator_ || (separator_ == kWhiteSpace && (c == '\t' || c == '\r'));
  };
  for (bool goes_on = true; goes_on;) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    const bool is_quoted = rest_.starts_with('"') && separator_ != kWhiteSpace && separator_ != '|';
    if (is_quoted) read_quoted_cell();
    const std::size_t end = std::ranges::find_if(rest_, ends_cell) - rest_.begin();
    const std::string_view cell = without_blanks(rest_.substr(0, end));
    if (is_quoted && !cell.empty()) fail("has text after a closing quote");
    if (!is_quoted && (separator_ != kWhiteSpace || !cell.empty())) cells_.push_back(cell);
    goes_on = end < rest_.size() && rest_[end] != line_end_;
    rest_.remove_prefix(std::min(end + 1, rest_.size()));
  }
}

void TableText::read_quoted_cell() {
  std::string& cell = unquoted_.emplace_back();
  for (bool is_first = true; rest_.starts_with('"'); is_first = false) {
    const std::size_t end = rest_.find('"', 1);
    if (end == std::string_view::npos) fail("has a quote that is not closed");
    cell += rest_.substr(is_first ? 1 : 0, is_first ? end - 1 : end);
    rest_.remove_prefix(end + 1);
  }
  next_line_ += std::ranges::count(cell, line_end_);
  cells_.push_back(without_blanks(cell));
}

std::optional<std::size_t> TableText::find_column(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) {
    if (std::ranges::count(header_, name) > 1) fail(fmt::format("the header has the column {} twice", name));
    if (const auto found = std::ranges::find(header_, name); found != header_.end()) return found - header_.begin();
  }
  return std::nullopt;
}

std::size_t TableText::column(std::initializer_list<std::string_view> names) const {
  if (const auto found = find_column(names)) return *found;
  fail(fmt::format("the header has no column {}", *names.begin()));
}

std::int64_t TableText::integer(std::size_t column, std::int64_t least, std::int64_t most) const {
  std::string_view digits = cells_[column];
  if (digits.ends_with(".0")) digits.remove_suffix(2);  // As pandas writes a column that has gaps.
  const std::optional<std::int64_t> number = parse_integer(digits);
  if (!number || *number < least || *number > most)
    fail(column, fmt::format("is not a whole number from {} to {}", least, most));
  return *number;
}

Time TableText::duration(std::size_t column) const {
  if (const auto seconds = parse_duration(cells_[column])) return *seconds;
  fail(column, kNoDuration);
}

Time TableText::moment(std::size_t column) const {
  if (const auto seconds = parse_moment(cells_[column])) return *seconds;
  fail(column, kNoMoment);
}

std::string TableText::place() const { return fmt::format("{}:{}", source_->name, line_); }

void TableText::fail(std::string_view problem) const { throw InputError(fmt::format("{}: {}", place(), problem)); }

void TableText::fail(std::size_t column, std::string_view problem) const {
  fail(fmt::format("{}: {} {}", header_.empty() ? fmt::format("field {}", column + 1) : printable(header_[column]),
                   in_quotes(cells_[column]), problem));
}

}  // namespace stowage::io
