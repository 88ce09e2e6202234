// A step of the build. Turns the schemas, as protoc has parsed them, into a header of their fields' names and one
// of their wire format, so that the readers know those without linking Protobuf.
#include <algorithm>
#include <fstream>
#include <iostream>
#include <stdexcept>
#include <vector>

#include <google/protobuf/descriptor.pb.h>

namespace {

constexpr std::string_view kPackage = ".stowage.v1.";

constexpr std::string_view kPreamble = R"(// Made from the .proto files by io/proto/list_fields.cpp.
#pragma once

#include <array>
#include <span>
#include <string_view>

namespace stowage::io::proto {

struct Message {
  std::string_view name;
  std::span<const std::string_view> fields;
  std::span<const std::string_view> types;  ///< Of each field: a message's name, or empty.
};

)";

/// Fields are named as in a `MessageDocument`.
void write_message(const google::protobuf::DescriptorProto& message, const std::string& scope, bool is_of_the_stream,
                   std::ostream& out) {
  if (message.options().map_entry()) return;
  const std::string name = scope + message.name();
  std::string constant = 'k' + name;
  std::erase(constant, '.');

  const auto write_list = [&](std::string_view suffix, auto text_of) {
    out << "inline constexpr std::array<std::string_view, " << message.field_size() << "> " << constant << suffix
        << '{';
    for (const auto& field : message.field()) out << '"' << text_of(field) << "\", ";
    out << "};\n";
  };
  write_list("Fields", [&](const auto& field) { return is_of_the_stream ? field.name() : field.json_name(); });
  write_list("Types",
             [](const auto& field) { return field.has_type_name() ? field.type_name().substr(kPackage.size()) : ""; });
  out << "inline constexpr Message " << constant << "{\"" << name << "\", " << constant << "Fields, " << constant
      << "Types};\n\n";
  for (const auto& nested : message.nested_type()) write_message(nested, name + '.', is_of_the_stream, out);
}

using Field = google::protobuf::FieldDescriptorProto;

struct Listed {
  std::string name;
  const google::protobuf::DescriptorProto* message = nullptr;
  bool is_of_the_stream = false;
};

void list_message(const Listed& outer, std::vector<Listed>& all) {
  all.push_back(outer);
  for (const auto& nested : outer.message->nested_type())
    list_message({outer.name + '.' + nested.name(), &nested, outer.is_of_the_stream}, all);
}

std::string_view wire_type_of(const Field& field) {
  switch (field.type()) {
    case Field::TYPE_BOOL: return "kBool";
    case Field::TYPE_INT32: return "kInt32";
    case Field::TYPE_INT64: return "kInt64";
    case Field::TYPE_UINT32: return "kUint32";
    case Field::TYPE_UINT64:
    case Field::TYPE_ENUM: return "kUint64";
    case Field::TYPE_FIXED64:
    case Field::TYPE_DOUBLE: return "kFixed64";
    case Field::TYPE_STRING:
    case Field::TYPE_MESSAGE: return "kBytes";
    default: throw std::invalid_argument(field.name() + " has a type that io/wire/wire_format.h lacks");
  }
}

void write_wire_field(const Field& field, bool is_of_the_stream, const std::vector<Listed>& all, std::ostream& out) {
  const auto index_of_type = [&](const Field& each) -> std::ptrdiff_t {
    if (each.type() != Field::TYPE_MESSAGE) return -1;
    return std::ranges::find(all, each.type_name().substr(kPackage.size()), &Listed::name) - all.begin();
  };
  std::ptrdiff_t type = index_of_type(field);
  std::string_view form = type >= 0 || field.has_oneof_index() ? "kOptional" : "kPlain";
  if (field.label() == Field::LABEL_REPEATED) form = type >= 0 && is_of_the_stream ? "kUnreadList" : "kList";
  if (type >= 0 && all.at(type).message->options().map_entry()) {
    form = "kMap";
    type = index_of_type(all.at(type).message->field(1));
  }
  out << "    {" << field.number() << ", \"" << (is_of_the_stream ? field.name() : field.json_name())
      << "\", WireField::Type::" << wire_type_of(field) << ", WireField::Form::" << form << ", "
      << (field.has_oneof_index() ? field.oneof_index() : -1) << ", " << type << "},\n";
}

void write_wire_messages(const std::vector<Listed>& all, std::ostream& out) {
  out << "// Made from the .proto files by io/proto/list_fields.cpp.\n#pragma once\n\n#include <array>\n\n"
      << "#include \"io/wire/wire_format.h\"\n\nnamespace stowage::io {\n\n"
      << "inline constexpr WireField kWireFields[] = {\n";
  for (const Listed& each : all) {
    for (const Field& field : each.message->field()) write_wire_field(field, each.is_of_the_stream, all, out);
  }
  out << "};\n\ninline constexpr std::array<WireMessage, " << all.size() << "> kWireMessages{{\n";
  int first = 0;
  for (const Listed& each : all) {
    const int count = each.message->field_size();
    out << "    {\"" << each.name << "\", std::span(kWireFields).subspan(" << first << ", " << count << ")},\n";
    first += count;
  }
  out << "}};\n\n}  // namespace stowage::io\n";
}

}  // namespace

int main(int argc, char** argv) try {
  std::ifstream in(argc == 4 ? argv[1] : "", std::ios::binary);
  google::protobuf::FileDescriptorSet schemas;
  if (!in || !schemas.ParseFromIstream(&in)) {
    std::cerr << "usage: stowage_list_fields DESCRIPTOR_SET NAMES_HEADER WIRE_HEADER\n";
    return 2;
  }
  std::ofstream names(argv[2]);
  std::vector<Listed> all;
  names << kPreamble;
  for (const auto& file : schemas.file()) {
    const bool is_of_the_stream = file.name().ends_with("/stream.proto");
    for (const auto& message : file.message_type()) {
      write_message(message, "", is_of_the_stream, names);
      list_message({message.name(), &message, is_of_the_stream}, all);
    }
  }
  names << "}  // namespace stowage::io::proto\n";
  std::ofstream wire(argv[3]);
  write_wire_messages(all, wire);
  return names.flush() && wire.flush() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
