// Protobuf messages as documents, and back. Their fields have Kubernetes' names, so one set of decoders serves files
// and streams, with the same checks and the same messages.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "io/document.h"

namespace google::protobuf {
class FieldDescriptor;
class Message;
}  // namespace google::protobuf

namespace stowage::io {

class MessageDocument {
 public:
  /// The result points into the message, and lasts until the next call. Throws InputError, with a path below `where`,
  /// at a field that the schema does not have.
  Field view(const google::protobuf::Message& message, std::string_view where);

 private:
  void add_members(const google::protobuf::Message& message, std::uint32_t parent, std::size_t depth);
  void add_entry(const google::protobuf::Message& entry, std::uint32_t element);
  void add_value(const google::protobuf::Message& message, const google::protobuf::FieldDescriptor& field, int item,
                 std::uint32_t element, std::size_t depth);

  Document document_;
  std::deque<std::string> numbers_;
  std::deque<std::vector<const google::protobuf::FieldDescriptor*>> fields_by_depth_;
  std::vector<std::pair<std::uint32_t, int>> unknown_;  ///< Elements, and the numbers of the fields.
};

/// Throws InputError if the message itself has a field that the schema does not.
void refuse_unknown_fields(const google::protobuf::Message& message, std::string_view where);

/// Copies the fields that the message has room for. The decoders must have accepted `field`, so that one of the wrong
/// type is one that they do not read.
void fill_message(Field field, google::protobuf::Message& message);

}  // namespace stowage::io
