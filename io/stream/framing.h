// Messages in a row, each after its length as a varint.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "io/wire/wire_format.h"

namespace google::protobuf::io {
class ZeroCopyInputStream;
}

namespace stowage::io {

/// Every method throws InputError if the input ends inside a message.
class FrameReader {
 public:
  explicit FrameReader(google::protobuf::io::ZeroCopyInputStream& input) : input_(input) {}

  /// Nothing at the end of the input. One of the others must follow.
  std::optional<std::size_t> next_length();
  std::string read(std::size_t length);
  void skip(std::size_t length);

 private:
  google::protobuf::io::ZeroCopyInputStream& input_;
};

}  // namespace stowage::io
