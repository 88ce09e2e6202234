// Protobuf messages as documents. Their fields have Kubernetes' names, so one set of decoders serves files
// and streams, with the same checks and the same messages.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "io/read/document.h"
#include "io/wire/wire_format.h"

namespace stowage::io {

/// Goes from the wire straight to a document, since generated messages and their reflection take four times as long.
///
/// The fields of stream.proto keep their names, and those of the other schemas get their JSON names. The items of a
/// list of messages in stream.proto, of which there may be a million, stay bytes, to be read one at a time.
class MessageDocument {
 public:
  /// The document points into `bytes`.
  void read(std::string_view bytes, const WireMessage& type);
  /// As if these had come after the bytes that were read.
  void merge(std::string_view bytes);

  /// As much as could be read. It lasts until the next change.
  Field root() const { return Field(document_); }
  /// The same, but throws InputError, with a path below `where`, at malformed bytes or a field that the schema lacks.
  Field checked_root(std::string_view where) const;

 private:
  struct Origin {
    const WireField* field = nullptr;
    std::uint32_t last_child = Element::kNone;
  };

  void read_fields(std::string_view bytes, const WireMessage& type, std::uint32_t parent);
  void add_bytes(std::string_view bytes, const WireField& field, std::uint32_t parent);
  /// `value_type` is null for text.
  void add_entry(std::string_view bytes, const WireMessage* value_type, std::uint32_t map);
  void add_number(std::uint64_t bits, const WireField& field, std::uint32_t parent);
  std::uint32_t member(std::uint32_t parent, const WireField& field);
  std::uint32_t append(std::uint32_t parent);
  void note_fault(std::uint32_t element, std::string problem);

  const WireMessage* type_ = nullptr;
  Document document_;
  std::vector<Origin> origins_;  ///< By element.
  std::deque<std::string> numbers_;
  std::optional<std::pair<std::uint32_t, std::string>> fault_;
};

}  // namespace stowage::io
