#include "io/stream/message_document.h"

#include <fmt/format.h>
#include <google/protobuf/message.h>

#include "model/errors.h"

namespace stowage::io {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

constexpr int kSingular = -1;

std::optional<int> first_unknown_field(const Message& message) {
  const auto& unknown = message.GetReflection()->GetUnknownFields(message);
  return unknown.empty() ? std::nullopt : std::optional(unknown.field(0).number());
}

[[noreturn]] void refuse_field(std::string_view where, std::string_view path, int number) {
  throw InputError(fmt::format("{}: {}{}field number {} is unknown to this version, or has the wrong type", where, path,
                               path.empty() ? "" : ": ", number));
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

}  // namespace

Field MessageDocument::view(const Message& message, std::string_view where) {
  document_.assign(1, {});
  numbers_.clear();
  unknown_.clear();
  add_members(message, 0, 0);
  const Field root(document_);
  for (const auto& [element, number] : unknown_) refuse_field(where, root.path_to(Field(document_, element)), number);
  return root;
}

void MessageDocument::add_members(const Message& message, std::uint32_t parent, std::size_t depth) {
  document_[parent].kind = Element::Kind::kMapping;
  if (const auto number = first_unknown_field(message)) unknown_.emplace_back(parent, *number);
  const Reflection& reflection = *message.GetReflection();
  if (depth == fields_by_depth_.size()) fields_by_depth_.emplace_back();
  reflection.ListFields(message, &fields_by_depth_[depth]);

  std::uint32_t member = Element::kNone;
  for (const FieldDescriptor* field : fields_by_depth_[depth]) {
    member = append_child(document_, parent, member);
    document_[member].key = field->json_name();
    if (!field->is_repeated()) {
      add_value(message, *field, kSingular, member, depth);
      continue;
    }
    document_[member].kind = field->is_map() ? Element::Kind::kMapping : Element::Kind::kSequence;
    std::uint32_t child = Element::kNone;
    for (int item = 0, items = reflection.FieldSize(message, field); item < items; ++item) {
      child = append_child(document_, member, child);
      if (field->is_map()) {
        add_entry(reflection.GetRepeatedMessage(message, field, item), child);
      } else {
        add_value(message, *field, item, child, depth);
      }
    }
  }
}

void MessageDocument::add_entry(const Message& entry, std::uint32_t element) {
  const Reflection& reflection = *entry.GetReflection();
  Element& added = document_[element];
  added.key = reflection.GetStringReference(entry, entry.GetDescriptor()->map_key(), nullptr);
  added.text = reflection.GetStringReference(entry, entry.GetDescriptor()->map_value(), nullptr);
  added.kind = added.text.empty() ? Element::Kind::kNull : Element::Kind::kScalar;
}

void MessageDocument::add_value(const Message& message, const FieldDescriptor& field, int item, std::uint32_t element,
                                std::size_t depth) {
  const Reflection& reflection = *message.GetReflection();
  std::string_view text;
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return add_members(item == kSingular ? reflection.GetMessage(message, &field)
                                           : reflection.GetRepeatedMessage(message, &field, item),
                         element, depth + 1);
    case FieldDescriptor::CPPTYPE_BOOL: text = reflection.GetBool(message, &field) ? "true" : "false"; break;
    case FieldDescriptor::CPPTYPE_INT32:
      text = numbers_.emplace_back(std::to_string(reflection.GetInt32(message, &field)));
      break;
    case FieldDescriptor::CPPTYPE_INT64:
      text = numbers_.emplace_back(std::to_string(reflection.GetInt64(message, &field)));
      break;
    default:
      text = item == kSingular ? reflection.GetStringReference(message, &field, nullptr)
                               : reflection.GetRepeatedStringReference(message, &field, item, nullptr);
  }
  document_[element].kind = Element::Kind::kScalar;
  document_[element].text = text;
}

void refuse_unknown_fields(const Message& message, std::string_view where) {
  if (const auto number = first_unknown_field(message)) refuse_field(where, "", *number);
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
}

}  // namespace stowage::io
