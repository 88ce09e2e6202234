#include "io/read/sheet_numbers.h"

#include <algorithm>
#include <charconv>
#include <string>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

namespace stowage::io {
namespace {

/// Without its currency, and without the spaces and apostrophes that group its digits.
std::string bare_number(std::string_view text) {
  std::string digits(text);
  for (const char* mark : {"$", "€", "£", "¥", "USD", "EUR", "GBP", "CHF", " ", "\u00a0", "\u202f", "'", "’"})
    absl::StrReplaceAll({{mark, ""}}, &digits);
  return digits;
}

/// Whether it could be a whole number in groups of three digits, such as 1,234.
bool is_grouped_by(char mark, std::string_view digits) {
  const std::size_t first = digits.find(mark);
  if (first == 0 || first > 3 || digits.front() == '0' || (digits.size() - first) % 4 != 0) return false;
  for (std::size_t i = first; i < digits.size(); ++i) {
    if ((i - first) % 4 == 0 ? digits[i] != mark : !absl::ascii_isdigit(digits[i])) return false;
  }
  return true;
}

}  // namespace

void SheetNumbers::note(std::string_view cell) {
  if (cell.find_first_of(".,") == std::string_view::npos) return;
  const std::string digits = bare_number(cell);
  const char mark = digits[digits.find_last_of(".,")];
  if (digits.find_first_not_of("0123456789.,") == std::string::npos && !is_grouped_by(mark, digits))
    (mark == '.' ? has_decimal_points_ : has_decimal_commas_) = true;
}

std::optional<char> SheetNumbers::decimal_mark_in(std::string_view digits, char separator) const {
  const std::size_t last = digits.find_last_of(".,");
  if (last == std::string_view::npos) return '.';
  const char mark = digits[last];
  if (!is_grouped_by(mark, digits)) return mark;
  if (digits.find(mark) != last) return mark == '.' ? ',' : '.';
  if (has_decimal_points_ != has_decimal_commas_) return has_decimal_points_ ? '.' : ',';
  return !has_decimal_points_ && (mark == ',') == (separator == ';') ? std::optional(mark) : std::nullopt;
}

std::optional<double> SheetNumbers::read(const TableText& table, std::optional<std::size_t> column,
                                         std::string_view unit) const {
  constexpr double kLargest = 1e12;
  const std::string_view given = table.text(column);
  if (given.empty()) return std::nullopt;
  std::string digits = bare_number(given.ends_with(unit) ? given.substr(0, given.size() - unit.size()) : given);
  const std::optional<char> mark = decimal_mark_in(digits, table.separator());
  if (!mark) table.fail(*column, "may have decimals or thousands; add a decimal, or drop the mark");
  const char grouping = *mark == '.' ? ',' : '.';
  if (is_grouped_by(grouping, std::string_view(digits).substr(0, digits.find(*mark)))) std::erase(digits, grouping);
  std::ranges::replace(digits, ',', '.');
  double value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error != std::errc() || *end != '\0' || !(value >= 0 && value <= kLargest))
    table.fail(*column, "is not a number from 0 to 10^12");
  return value;
}

}  // namespace stowage::io
