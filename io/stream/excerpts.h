// Documents as Protobuf messages.
#pragma once

#include "io/read/document.h"

namespace google::protobuf {
class Message;
}

namespace stowage {
struct ObjectKind;
namespace v1 {
class Change;
class Metadata;
}  // namespace v1
}  // namespace stowage

namespace stowage::io {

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
