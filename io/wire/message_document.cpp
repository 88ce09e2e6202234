#include "io/wire/message_document.h"

#include <fmt/format.h>
#include <simdjson.h>

#include "io/wire/limits.h"
#include "model/errors.h"

namespace stowage::io {
namespace {

constexpr const char* kMalformed = "is not a Protobuf message of this type";
constexpr const char* kNotText = "has a string that is not UTF-8";

std::string describe_unknown(WireTag tag) {
  return fmt::format("field number {} is unknown to this version, or has the wrong type", tag.number);
}

}  // namespace

void MessageDocument::read(std::string_view bytes, const WireMessage& type) {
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

void MessageDocument::read_fields(std::string_view bytes, const WireMessage& type, std::uint32_t parent) {
  document_[parent].kind = Element::Kind::kMapping;
  const bool is_whole = for_each_wire_field(bytes, [&](WireTag tag, std::uint64_t bits, std::string_view value) {
    if (document_.size() > kMostValues) {
      if (!fault_) note_fault(parent, fmt::format("has more than the limit of {} values", kMostChanges));
      return;
    }
    const WireField* field = type.find(tag.number);
    if (field == nullptr || tag.encoding != field->encoding()) {
      if (!fault_) note_fault(parent, describe_unknown(tag));
    } else if (tag.encoding == WireEncoding::kBytes) {
      add_bytes(value, *field, parent);
    } else {
      add_number(bits, *field, parent);
    }
  });
  if (!is_whole) note_fault(parent, kMalformed);
}

void MessageDocument::add_bytes(std::string_view bytes, const WireField& field, std::uint32_t parent) {
  const WireMessage* type = field.message();
  std::uint32_t element = member(parent, field);
  if (field.form == WireField::Form::kMap) return add_entry(bytes, type, element);
  if (field.is_list()) {
    document_[element].kind = Element::Kind::kSequence;
    element = append(element);
  }
  if (type != nullptr && field.form != WireField::Form::kUnreadList) return read_fields(bytes, *type, element);
  if (type == nullptr && !simdjson::validate_utf8(bytes)) return note_fault(element, kNotText);
  const bool is_unset = bytes.empty() && field.form == WireField::Form::kPlain;
  document_[element].kind = is_unset ? Element::Kind::kNull : Element::Kind::kScalar;
  document_[element].text = bytes;
}

void MessageDocument::add_entry(std::string_view bytes, const WireMessage* value_type, std::uint32_t map) {
  document_[map].kind = Element::Kind::kMapping;
  const std::uint32_t entry = append(map);
  const bool is_whole = for_each_wire_field(bytes, [&](WireTag tag, std::uint64_t, std::string_view text) {
    const bool is_key = tag == WireTag{1, WireEncoding::kBytes};
    if (!is_key && tag != WireTag{2, WireEncoding::kBytes}) return note_fault(map, describe_unknown(tag));
    if (!is_key && value_type != nullptr) return read_fields(text, *value_type, entry);
    if (!simdjson::validate_utf8(text)) return note_fault(map, kNotText);
    (is_key ? document_[entry].key : document_[entry].text) = text;
  });
  if (!document_[entry].text.empty()) document_[entry].kind = Element::Kind::kScalar;
  if (!is_whole) note_fault(map, kMalformed);
}

void MessageDocument::add_number(std::uint64_t bits, const WireField& field, std::uint32_t parent) {
  std::string& text = numbers_.emplace_back();
  switch (field.type) {
    case WireField::Type::kBool: text = bits != 0 ? "true" : "false"; break;
    case WireField::Type::kInt32: text = std::to_string(static_cast<std::int32_t>(bits)); break;
    case WireField::Type::kInt64: text = std::to_string(static_cast<std::int64_t>(bits)); break;
    case WireField::Type::kUint32: text = std::to_string(static_cast<std::uint32_t>(bits)); break;
    default: text = std::to_string(bits);
  }
  Element& element = document_[member(parent, field)];
  element.kind = (bits == 0 || text == "0") && field.form == WireField::Form::kPlain ? Element::Kind::kNull
                                                                                     : Element::Kind::kScalar;
  element.text = text;
}

/// A field that comes again merges with what it had, and one of a oneof clears the others.
std::uint32_t MessageDocument::member(std::uint32_t parent, const WireField& field) {
  std::uint32_t found = Element::kNone;
  for (std::uint32_t each = document_[parent].first_child; each != Element::kNone; each = document_[each].next) {
    if (origins_[each].field == &field) {
      found = each;
    } else if (field.oneof >= 0 && origins_[each].field->oneof == field.oneof) {
      document_[each] = {.key = document_[each].key, .next = document_[each].next};
      origins_[each].last_child = Element::kNone;
    }
  }
  if (found != Element::kNone) return found;
  found = append(parent);
  origins_[found].field = &field;
  document_[found].key = field.key;
  return found;
}

std::uint32_t MessageDocument::append(std::uint32_t parent) {
  origins_.emplace_back();
  return origins_[parent].last_child = append_child(document_, parent, origins_[parent].last_child);
}

void MessageDocument::note_fault(std::uint32_t element, std::string problem) {
  if (!fault_) fault_.emplace(element, std::move(problem));
}

}  // namespace stowage::io
