// Keeps text from the input from driving a terminal, or from reordering the text around it.
#pragma once

#include <string>
#include <string_view>

namespace stowage::io {

/// Such text needs no escapes.
inline bool is_printable_ascii(std::string_view text) {
  unsigned char others = 0;  // Without an early exit, the loop is vectorised.
  for (const unsigned char byte : text) others |= static_cast<unsigned char>(byte < ' ' || byte > '~');
  return others == 0;
}

/// Spells control characters, direction marks and bytes that are not UTF-8 as codes, such as \x1b and \u202e.
std::string escape_controls(std::string_view text);

/// Quoted if need be, and never taken for a formula.
std::string csv_cell(std::string_view text);

}  // namespace stowage::io
