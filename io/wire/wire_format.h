// Protobuf's wire format, and what the schemas say of each field. The C++ library reads stream files with these, and
// must not link Protobuf, which aborts a program that has two copies of one schema.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace stowage::io {

enum class WireEncoding : std::uint8_t { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };

struct WireTag {
  std::uint32_t number = 0;
  WireEncoding encoding{};

  bool operator==(const WireTag&) const = default;
};

struct WireMessage;

struct WireField {
  enum class Type : std::uint8_t { kBool, kInt32, kInt64, kUint32, kUint64, kFixed64, kBytes };
  enum class Form : std::uint8_t {
    kPlain,  ///< Zero, or empty, is the same as unset.
    kOptional,
    kList,
    kUnreadList,  ///< Its messages stay bytes in a `MessageDocument`.
    kMap,
  };

  std::uint32_t number = 0;
  std::string_view key;  ///< In a `MessageDocument`.
  Type type{};
  Form form{};
  int oneof = -1;
  int message_index = -1;

  bool is_list() const { return form == Form::kList || form == Form::kUnreadList; }
  WireEncoding encoding() const {
    if (type == Type::kBytes) return WireEncoding::kBytes;
    return type == Type::kFixed64 ? WireEncoding::kFixed64 : WireEncoding::kVarint;
  }
  /// Its type, or that of a map's values. Null unless that is a message.
  const WireMessage* message() const;
};

struct WireMessage {
  std::string_view name;
  std::span<const WireField> fields;

  /// One of the schemas' messages, such as "Request".
  static const WireMessage& named(std::string_view name);

  const WireField* find(std::uint32_t number) const {
    const auto found = std::ranges::find(fields, number, &WireField::number);
    return found != fields.end() ? &*found : nullptr;
  }
};

/// Removes it from the front of `bytes`. Nothing if it is malformed.
inline std::optional<std::uint64_t> take_varint(std::string_view& bytes) {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<std::uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

/// Calls `take(tag, bits, bytes)` for each field, with whichever value it has. Returns false if the message is
/// malformed.
template <class Take>
bool for_each_wire_field(std::string_view message, Take take) {
  using enum WireEncoding;
  while (!message.empty()) {
    const std::uint64_t key = take_varint(message).value_or(0);
    if (key == 0 || key > UINT32_MAX) return false;
    const WireTag tag{static_cast<std::uint32_t>(key >> 3), static_cast<WireEncoding>(key & 7)};
    std::optional<std::uint64_t> number;
    if (tag.encoding == kVarint || tag.encoding == kBytes) number = take_varint(message);
    if (tag.encoding == kFixed64 || tag.encoding == kFixed32) number = tag.encoding == kFixed64 ? 8 : 4;
    if (!number || (tag.encoding != kVarint && *number > message.size())) return false;
    const std::string_view bytes = message.substr(0, tag.encoding == kVarint ? 0 : *number);
    message.remove_prefix(bytes.size());
    std::uint64_t bits = tag.encoding == kVarint ? *number : 0;
    for (std::size_t i = 0; tag.encoding == kFixed64 && i < bytes.size(); ++i)
      bits |= std::uint64_t{static_cast<std::uint8_t>(bytes[i])} << 8 * i;
    take(tag, bits, bytes);
  }
  return true;
}

/// The message after its length, as in a stream or in a field.
std::string framed(std::string_view message);

inline constexpr const char* kCutShort = "the input is cut short, or is not a row of length-delimited messages";

/// For a message that is longer than `kMostMessageBytes`.
std::string describe_excess(std::size_t length);

}  // namespace stowage::io
