#include "io/stream/framing.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include "model/errors.h"

namespace stowage::io {
namespace {

using google::protobuf::io::CodedInputStream;

void require_whole(bool is_whole) {
  if (!is_whole) throw InputError(kCutShort);
}

}  // namespace

std::optional<std::size_t> FrameReader::next_length() {
  CodedInputStream coded(&input_);
  const void* buffered = nullptr;
  int length = 0;
  if (!coded.GetDirectBufferPointer(&buffered, &length)) return std::nullopt;
  require_whole(coded.ReadVarintSizeAsInt(&length));
  return length;
}

std::string FrameReader::read(std::size_t length) {
  std::string message;
  // A CodedInputStream waits for input as soon as it is made.
  if (length > 0) require_whole(CodedInputStream(&input_).ReadString(&message, static_cast<int>(length)));
  return message;
}

void FrameReader::skip(std::size_t length) { require_whole(input_.Skip(static_cast<int>(length))); }

}  // namespace stowage::io
