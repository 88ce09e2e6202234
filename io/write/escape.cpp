#include "io/write/escape.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>

namespace stowage::io {
namespace {

bool is_control_or_direction(unsigned code_point) {
  constexpr std::array<std::pair<unsigned, unsigned>, 6> kRanges = {
      {{0, 0x1f}, {0x7f, 0x9f}, {0x61c, 0x61c}, {0x200b, 0x200f}, {0x2028, 0x202e}, {0x2060, 0x206f}}};
  return std::ranges::any_of(
      kRanges, [&](const auto& range) { return code_point >= range.first && code_point <= range.second; });
}

}  // namespace

std::string escape_controls(std::string_view text) {
  if (is_printable_ascii(text)) return std::string(text);
  std::string escaped;
  while (!text.empty()) {
    rapidjson::MemoryStream rest(text.data(), text.size());
    unsigned code_point = 0;
    const bool is_utf8 = rapidjson::UTF8<>::Decode(rest, &code_point);
    const std::size_t bytes = is_utf8 ? rest.Tell() : 1;
    if (is_utf8 && !is_control_or_direction(code_point)) {
      escaped += text.substr(0, bytes);
    } else if (bytes == 1) {
      escaped += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    } else {
      escaped += fmt::format("\\u{:04x}", code_point);
    }
    text.remove_prefix(bytes);
  }
  return escaped;
}

std::string csv_cell(std::string_view text) {
  // A spreadsheet would run a cell that starts like a formula.
  std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "'" : "";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell.find_first_of("\",\r\n") == std::string::npos ? cell : '"' + cell + '"';
}

}  // namespace stowage::io
