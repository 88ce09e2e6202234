#include "io/wire/wire_format.h"

#include <fmt/format.h>

#include "io/wire/limits.h"
#include "stowage/v1/wire_messages.h"

namespace stowage::io {

const WireMessage* WireField::message() const { return message_index < 0 ? nullptr : &kWireMessages.at(message_index); }

const WireMessage& WireMessage::named(std::string_view name) {
  return kWireMessages.at(std::ranges::find(kWireMessages, name, &WireMessage::name) - kWireMessages.begin());
}

std::string framed(std::string_view message) {
  std::string frame;
  std::size_t length = message.size();
  for (; length >= 0x80; length >>= 7) frame += static_cast<char>(length | 0x80);
  frame += static_cast<char>(length);
  frame += message;
  return frame;
}

std::string describe_excess(std::size_t length) {
  return fmt::format("request: has {} bytes, which is past the limit of {}", length, kMostMessageBytes);
}

}  // namespace stowage::io
