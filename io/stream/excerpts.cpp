#include "io/stream/excerpts.h"

#include <algorithm>

#include <google/protobuf/message.h>

#include "io/read/decode_gpus.h"
#include "io/read/decode_rules.h"
#include "io/read/decode_topology.h"
#include "io/read/template_digest.h"
#include "model/kinds.h"
#include "stowage/v1/stream.pb.h"

namespace stowage::io {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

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
          !is_topology_annotation(value.key()) && !is_gpu_annotation(value.key()))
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
