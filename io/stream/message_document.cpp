#include "io/stream/message_document.h"

#include <fmt/format.h>
#include <google/protobuf/message.h>
#include <google/protobuf/wire_format.h>
#include <simdjson.h>

#include "io/read/decode_rules.h"
#include "io/read/decode_topology.h"
#include "io/read/template_digest.h"
#include "io/stream/limits.h"
#include "model/errors.h"
#include "model/kinds.h"
#include "stowage/v1/stream.pb.h"

namespace stowage::io {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;
using Wire = google::protobuf::internal::WireFormatLite;

constexpr const char* kMalformed = "is not a Protobuf message of this type";
constexpr const char* kNotText = "has a string that is not UTF-8";

/// Calls `take(tag, bits, bytes)` for each field, with whichever value it has. Returns false if the message is
/// malformed.
template <class Take>
bool for_each_wire_field(std::string_view message, Take take) {
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const std::uint8_t*>(message.data()),
                                               static_cast<int>(message.size()));
  while (input.CurrentPosition() < std::ssize(message)) {
    const std::uint32_t tag = input.ReadTag();
    const Wire::WireType type = Wire::GetTagWireType(tag);
    std::uint64_t bits = 0;
    const bool is_read = type == Wire::WIRETYPE_VARINT || type == Wire::WIRETYPE_LENGTH_DELIMITED
                             ? input.ReadVarint64(&bits)
                         : type == Wire::WIRETYPE_FIXED64 ? input.ReadLittleEndian64(&bits)
                                                          : Wire::SkipField(&input, tag);
    const std::string_view bytes = message.substr(input.CurrentPosition(), bits);
    if (tag == 0 || !is_read) return false;
    if (type == Wire::WIRETYPE_LENGTH_DELIMITED && (bytes.size() < bits || !input.Skip(static_cast<int>(bits))))
      return false;
    take(tag, bits, bytes);
  }
  return true;
}

bool is_of_the_stream(const FieldDescriptor& field) {
  static const auto* const kStream = v1::Request::descriptor()->file();
  return field.file() == kStream;
}

std::string describe_unknown(std::uint32_t tag) {
  return fmt::format("field number {} is unknown to this version, or has the wrong type", Wire::GetTagFieldNumber(tag));
}

void fill_singular(Field value, const FieldDescriptor& field, Message& message) {
  const Reflection& reflection = *message.GetReflection();
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_MESSAGE: return fill_message(value, *reflection.MutableMessage(&message, &field));
    case FieldDescriptor::CPPTYPE_BOOL: return reflection.SetBool(&message, &field, value.boolean_or(false));
    case FieldDescriptor::CPPTYPE_INT32: return reflection.SetInt32(&message, &field, value.int32(INT32_MIN));
    case FieldDescriptor::CPPTYPE_INT64:
      return reflection.SetInt64(&message, &field, value.integer(INT64_MIN, INT64_MAX));
    default: return reflection.SetString(&message, &field, std::string(value.text()));
  }
}

void fill_repeated(Field values, const FieldDescriptor& field, Message& message) {
  const Reflection& reflection = *message.GetReflection();
  for (const Field value : field.is_map() ? values.members() : values.items()) {
    if (field.is_map()) {
      if (field.name() == "annotations" && std::ranges::count(kAnnotations, value.key()) == 0 &&
          !is_topology_annotation(value.key()))
        continue;
      Message& entry = *reflection.AddMessage(&message, &field);
      entry.GetReflection()->SetString(&entry, field.message_type()->map_key(), std::string(value.key()));
      fill_singular(value, *field.message_type()->map_value(), entry);
    } else if (field.message_type() != nullptr) {
      fill_message(value, *reflection.AddMessage(&message, &field));
    } else {
      reflection.AddString(&message, &field, std::string(value.text()));
    }
  }
}

/// The messages have only the form of resource.k8s.io/v1.
void fill_from_v1beta1(Field field, Message& message) {
  static const Descriptor* const kDevice = v1::Device::descriptor();
  static const Descriptor* const kRequest = v1::DeviceRequest::descriptor();
  const Descriptor* type = message.GetDescriptor();
  if (type == kDevice && field["basic"]) fill_message(field["basic"], message);
  if (type != kRequest || field["deviceClassName"].text().empty()) return;
  v1::DeviceRequest::Terms& exactly = *static_cast<v1::DeviceRequest&>(message).mutable_exactly();
  fill_message(field, exactly);
  exactly.clear_name();
}

}  // namespace

void MessageDocument::read(std::string_view bytes, const Descriptor& type) {
  type_ = &type;
  document_.assign(1, {});
  origins_.assign(1, {});
  numbers_.clear();
  fault_.reset();
  merge(bytes);
}

void MessageDocument::merge(std::string_view bytes) { read_fields(bytes, *type_, 0); }

Field MessageDocument::checked_root(std::string_view where) const {
  if (!fault_) return root();
  const std::string path = root().path_to(Field(document_, fault_->first));
  throw InputError(fmt::format("{}: {}{}{}", where, path, path.empty() ? "" : ": ", fault_->second));
}

void MessageDocument::read_fields(std::string_view bytes, const Descriptor& type, std::uint32_t parent) {
  document_[parent].kind = Element::Kind::kMapping;
  const bool is_whole = for_each_wire_field(bytes, [&](std::uint32_t tag, std::uint64_t bits, std::string_view value) {
    if (document_.size() > kMostValues) {
      if (!fault_) note_fault(parent, fmt::format("has more than the limit of {} values", kMostChanges));
      return;
    }
    const FieldDescriptor* field = type.FindFieldByNumber(Wire::GetTagFieldNumber(tag));
    if (field == nullptr ||
        Wire::GetTagWireType(tag) != google::protobuf::internal::WireFormat::WireTypeForFieldType(field->type())) {
      if (!fault_) note_fault(parent, describe_unknown(tag));
    } else if (Wire::GetTagWireType(tag) == Wire::WIRETYPE_LENGTH_DELIMITED) {
      add_bytes(value, *field, parent);
    } else {
      add_number(bits, *field, parent);
    }
  });
  if (!is_whole) note_fault(parent, kMalformed);
}

void MessageDocument::add_bytes(std::string_view bytes, const FieldDescriptor& field, std::uint32_t parent) {
  std::uint32_t element = member(parent, field);
  if (field.is_map()) return add_entry(bytes, field.message_type()->map_value()->message_type(), element);
  if (field.is_repeated()) {
    document_[element].kind = Element::Kind::kSequence;
    element = append(element);
  }
  const Descriptor* type = field.message_type();
  if (type != nullptr && !(field.is_repeated() && is_of_the_stream(field))) return read_fields(bytes, *type, element);
  if (type == nullptr && !simdjson::validate_utf8(bytes)) return note_fault(element, kNotText);
  const bool is_unset = bytes.empty() && !field.is_repeated() && !field.has_presence();
  document_[element].kind = is_unset ? Element::Kind::kNull : Element::Kind::kScalar;
  document_[element].text = bytes;
}

void MessageDocument::add_entry(std::string_view bytes, const Descriptor* value_type, std::uint32_t map) {
  document_[map].kind = Element::Kind::kMapping;
  const std::uint32_t entry = append(map);
  const bool is_whole = for_each_wire_field(bytes, [&](std::uint32_t tag, std::uint64_t, std::string_view text) {
    const bool is_key = tag == Wire::MakeTag(1, Wire::WIRETYPE_LENGTH_DELIMITED);
    if (!is_key && tag != Wire::MakeTag(2, Wire::WIRETYPE_LENGTH_DELIMITED))
      return note_fault(map, describe_unknown(tag));
    if (!is_key && value_type != nullptr) return read_fields(text, *value_type, entry);
    if (!simdjson::validate_utf8(text)) return note_fault(map, kNotText);
    (is_key ? document_[entry].key : document_[entry].text) = text;
  });
  if (!document_[entry].text.empty()) document_[entry].kind = Element::Kind::kScalar;
  if (!is_whole) note_fault(map, kMalformed);
}

void MessageDocument::add_number(std::uint64_t bits, const FieldDescriptor& field, std::uint32_t parent) {
  std::string& text = numbers_.emplace_back();
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_BOOL: text = bits != 0 ? "true" : "false"; break;
    case FieldDescriptor::CPPTYPE_INT32: text = std::to_string(static_cast<std::int32_t>(bits)); break;
    case FieldDescriptor::CPPTYPE_INT64: text = std::to_string(static_cast<std::int64_t>(bits)); break;
    case FieldDescriptor::CPPTYPE_UINT32: text = std::to_string(static_cast<std::uint32_t>(bits)); break;
    default: text = std::to_string(bits);
  }
  Element& element = document_[member(parent, field)];
  element.kind = (bits == 0 || text == "0") && !field.has_presence() ? Element::Kind::kNull : Element::Kind::kScalar;
  element.text = text;
}

/// A field that comes again merges with what it had, and one of a oneof clears the others.
std::uint32_t MessageDocument::member(std::uint32_t parent, const FieldDescriptor& field) {
  std::uint32_t found = Element::kNone;
  for (std::uint32_t each = document_[parent].first_child; each != Element::kNone; each = document_[each].next) {
    if (origins_[each].field == &field) {
      found = each;
    } else if (field.containing_oneof() != nullptr &&
               origins_[each].field->containing_oneof() == field.containing_oneof()) {
      document_[each] = {.key = document_[each].key, .next = document_[each].next};
      origins_[each].last_child = Element::kNone;
    }
  }
  if (found != Element::kNone) return found;
  found = append(parent);
  origins_[found].field = &field;
  document_[found].key = is_of_the_stream(field) ? field.name() : field.json_name();
  return found;
}

std::uint32_t MessageDocument::append(std::uint32_t parent) {
  origins_.emplace_back();
  return origins_[parent].last_child = append_child(document_, parent, origins_[parent].last_child);
}

void MessageDocument::note_fault(std::uint32_t element, std::string problem) {
  if (!fault_) fault_.emplace(element, std::move(problem));
}

void fill_message(Field field, Message& message) {
  const auto& type = *message.GetDescriptor();
  for (int i = 0; i < type.field_count(); ++i) {
    const FieldDescriptor& member = *type.field(i);
    try {
      if (const Field value = field[member.json_name()])
        (member.is_repeated() ? fill_repeated : fill_singular)(value, member, message);
    } catch (const FieldError&) {
      message.GetReflection()->ClearField(&message, &member);
    }
  }
  fill_from_v1beta1(field, message);
}

v1::Metadata& metadata_in(Message& object) {
  const auto* field = object.GetDescriptor()->FindFieldByName("metadata");
  return static_cast<v1::Metadata&>(*object.GetReflection()->MutableMessage(&object, field));
}

Message& fill_excerpt(Field object, const ObjectKind& kind, v1::Change& change) {
  Message& message = object_in(change, kind);
  fill_message(object, message);
  if (kind.type.kind != Removal::Kind::kWorkload) return message;
  try {
    if (const TemplateDigest digest = digest_of(object); !digest.is_of_excerpt)
      (*metadata_in(message).mutable_annotations())[std::string(kTemplateDigestAnnotation)] = spell(digest);
  } catch (const FieldError&) {  // `check` reports it, if it reads this workload.
  }
  return message;
}

Message& object_in(v1::Change& change, const ObjectKind& kind) {
  const FieldDescriptor* member = v1::Change::descriptor()->FindFieldByName(std::string(kind.stream_field));
  return *v1::Change::GetReflection()->MutableMessage(&change, member);
}

}  // namespace stowage::io
