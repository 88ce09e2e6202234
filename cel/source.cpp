#include "cel/source.h"

#include <algorithm>
#include <string>

#include <fmt/format.h>

#include "cel/selector.h"
#include "cel/text.h"

namespace stowage::cel {
namespace {

std::string place_after(std::string_view before) {
  const std::size_t line_start = before.rfind('\n') + 1;
  const std::size_t column = count_characters(before.substr(line_start)) + 1;
  if (line_start == 0) return fmt::format("column {}", column);
  return fmt::format("line {}, column {}", std::ranges::count(before, '\n') + 1, column);
}

}  // namespace

void Source::reject(std::size_t offset, std::string_view fault) const {
  throw CompileError(fmt::format("{}: {}", place_after(text.substr(0, offset)), fault), false);
}

void Source::reject_unsupported(std::size_t offset, std::string_view feature) const {
  throw CompileError(fmt::format("{}: {} is not supported", place_after(text.substr(0, offset)), feature), true);
}

void Source::check_nesting(std::size_t offset, int depth) const {
  if (depth > kMostNesting) reject_unsupported(offset, fmt::format("nesting more than {} deep", kMostNesting));
}

}  // namespace stowage::cel
