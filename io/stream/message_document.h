// Protobuf messages as documents, and back. Their fields have Kubernetes' names, so one set of decoders serves files
// and streams, with the same checks and the same messages.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "io/read/document.h"

namespace google::protobuf {
class Descriptor;
class FieldDescriptor;
class Message;
}  // namespace google::protobuf

namespace stowage {
struct ObjectKind;
namespace v1 {
class Change;
class Metadata;
}  // namespace v1
}  // namespace stowage

namespace stowage::io {

/// Goes from the wire straight to a document, since generated messages and their reflection take four times as long.
///
/// The fields of stream.proto keep their names, and those of the other schemas get their JSON names. The items of a
/// list of messages in stream.proto, of which there may be a million, stay bytes, to be read one at a time.
class MessageDocument {
 public:
  /// The document points into `bytes`.
  void read(std::string_view bytes, const google::protobuf::Descriptor& type);
  /// As if these had come after the bytes that were read.
  void merge(std::string_view bytes);

  /// As much as could be read. It lasts until the next change.
  Field root() const { return Field(document_); }
  /// The same, but throws InputError, with a path below `where`, at malformed bytes or a field that the schema lacks.
  Field checked_root(std::string_view where) const;

 private:
  struct Origin {
    const google::protobuf::FieldDescriptor* field = nullptr;
    std::uint32_t last_child = Element::kNone;
  };

  void read_fields(std::string_view bytes, const google::protobuf::Descriptor& type, std::uint32_t parent);
  void add_bytes(std::string_view bytes, const google::protobuf::FieldDescriptor& field, std::uint32_t parent);
  /// `value_type` is null for text.
  void add_entry(std::string_view bytes, const google::protobuf::Descriptor* value_type, std::uint32_t map);
  void add_number(std::uint64_t bits, const google::protobuf::FieldDescriptor& field, std::uint32_t parent);
  std::uint32_t member(std::uint32_t parent, const google::protobuf::FieldDescriptor& field);
  std::uint32_t append(std::uint32_t parent);
  void note_fault(std::uint32_t element, std::string problem);

  const google::protobuf::Descriptor* type_ = nullptr;
  Document document_;
  std::vector<Origin> origins_;  ///< By element.
  std::deque<std::string> numbers_;
  std::optional<std::pair<std::uint32_t, std::string>> fault_;
};

/// Copies the fields that the message has room for. The decoders must have accepted `field`, so that one of the wrong
/// type is one that they do not read.
void fill_message(Field field, google::protobuf::Message& message);

/// Makes the change an excerpt of the object, and returns the message that holds it. A workload's gets the digest of
/// its whole template.
google::protobuf::Message& fill_excerpt(Field object, const ObjectKind& kind, v1::Change& change);

/// Makes the change one that holds an object of this kind.
google::protobuf::Message& object_in(v1::Change& change, const ObjectKind& kind);

v1::Metadata& metadata_in(google::protobuf::Message& object);

}  // namespace stowage::io
