// Numbers as a spreadsheet writes them.
#pragma once

#include <optional>
#include <string_view>

#include "io/read/table_text.h"

namespace stowage::io {

/// A number may have a currency, a decimal comma and groups of digits. Whether 1,234 is more than a thousand depends on
/// the file's other numbers, so those are noted first.
class SheetNumbers {
 public:
  void note(std::string_view cell);

  /// Of the table's present row, and nothing for an empty cell. `unit` may follow it. Throws InputError.
  std::optional<double> read(const TableText& table, std::optional<std::size_t> column,
                             std::string_view unit = {}) const;

 private:
  /// Nothing if it cannot be told.
  std::optional<char> decimal_mark_in(std::string_view digits, char separator) const;

  bool has_decimal_points_ = false;
  bool has_decimal_commas_ = false;
};

}  // namespace stowage::io
