#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "cel/source.h"

namespace stowage::cel {

struct Token {
  enum class Sort : std::uint8_t { kSymbol, kName, kInt, kUint, kDouble, kString, kEnd };

  Sort sort;
  /// A string without its quotes and escapes, or a number without its `u`. The symbols include `in`, `true`, `false`
  /// and `null`.
  std::string text;
  std::size_t offset;
};

/// The last token is kEnd.
std::vector<Token> tokenize(const Source& source);

}  // namespace stowage::cel
