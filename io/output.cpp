#include "io/output.h"

#include <cerrno>
#include <system_error>

namespace stowage::io {

void Output::flush() {
  if (std::fwrite(buffer_.data(), 1, buffer_.size(), stream_) != buffer_.size() || std::fflush(stream_) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write the output");
  }
  buffer_.clear();
}

std::string json_string(std::string_view text) {
  std::string escaped;
  escaped.reserve(text.size() + 2);
  escaped += '"';
  for (const char c : text) {
    if (static_cast<unsigned char>(c) < ' ') {
      escaped += fmt::format("\\u{:04x}", static_cast<int>(c));
      continue;
    }
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += c;
  }
  escaped += '"';
  return escaped;
}

std::string with_commas(std::uint64_t number) { return fmt::to_string(fmt::group_digits(number)); }

std::string counted(std::uint64_t number, std::string_view noun, std::string_view plural_suffix) {
  return fmt::format("{} {}{}", with_commas(number), noun, number == 1 ? "" : plural_suffix);
}

}  // namespace stowage::io
