#pragma once

#include <cstdio>
#include <functional>
#include <string_view>
#include <type_traits>
#include <vector>

#include <fmt/format.h>

#include "io/write/escape.h"

namespace stowage::io {

/// Buffered text for a stream. Throws std::system_error if the stream does not take it.
class Output {
 public:
  explicit Output(std::FILE* stream) : stream_(stream) {}

  /// The arguments may come from the input, so their control characters are escaped, line breaks among them.
  template <class... Arguments>
  void print(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    if ((is_safe(arguments) && ...)) return append(format, arguments...);
    append(format, made_safe(arguments)...);
  }

  /// For what has an encoding of its own, such as JSON or Protobuf.
  void write_verbatim(std::string_view bytes) { append("{}", bytes); }

  /// Text that has not been flushed is lost.
  void flush();

 private:
  static constexpr std::size_t kFlushBytes = 1 << 16;

  template <class Value>
  static bool is_safe(const Value& value) {
    if constexpr (std::is_convertible_v<Value, std::string_view>) {
      return is_printable_ascii(value);
    } else {
      return std::is_arithmetic_v<Value>;
    }
  }

  template <class Value>
  static auto made_safe(const Value& value) {
    if constexpr (std::is_arithmetic_v<Value>) {
      return value;
    } else {
      return escape_controls(fmt::to_string(value));
    }
  }

  void append(fmt::string_view format, const auto&... arguments) {
    fmt::vformat_to(fmt::appender(buffer_), format, fmt::make_format_args(arguments...));
    if (buffer_.size() > kFlushBytes) flush();
  }

  std::FILE* stream_;
  fmt::memory_buffer buffer_;
};

/// Writes a file whole or not at all: whatever `write` throws, an earlier file stays as it was. "-" is standard output.
/// Throws std::system_error.
void write_file(const std::string& path, const std::function<void(Output&)>& write);

/// "1,234,567".
std::string with_commas(std::uint64_t number);

/// "1 pod", "2 pods".
std::string counted(std::uint64_t number, std::string_view noun, std::string_view plural_suffix = "s");

using Rows = std::vector<std::vector<std::string>>;

/// A row that says how many more there are stands for the rest. Returns whether it has left any out.
bool keep_first_rows(Rows& rows, std::size_t most);

/// Aligned to the left, and with a blank line after them. Writes nothing if there are no rows.
void write_columns(const std::vector<std::string>& headings, const Rows& rows, Output& out);

}  // namespace stowage::io
