#include "tests/fuzz/mutator.h"

#include <deque>
#include <map>

#include "stowage/v1/stream.pb.h"

namespace stowage::test {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

/// The messages and the strings inside some requests, from which new values are taken.
struct Parts {
  void gather(Message& message) {
    all.push_back(&message);
    by_type[message.GetDescriptor()].push_back(&message);
    const auto& reflection = *message.GetReflection();
    std::vector<const FieldDescriptor*> fields;
    reflection.ListFields(message, &fields);
    for (const FieldDescriptor* field : fields) {
      const bool is_list = field->is_repeated();
      for (int i = 0; i < (is_list ? reflection.FieldSize(message, field) : 1); ++i) {
        if (field->message_type() != nullptr) {
          gather(is_list ? *reflection.MutableRepeatedMessage(&message, field, i)
                         : *reflection.MutableMessage(&message, field));
        } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
          strings.push_back(is_list ? reflection.GetRepeatedString(message, field, i)
                                    : reflection.GetString(message, field));
          by_field[field].push_back(strings.back());
        }
      }
    }
  }

  std::vector<Message*> all;
  std::map<const google::protobuf::Descriptor*, std::vector<const Message*>> by_type;
  std::map<const FieldDescriptor*, std::vector<std::string>> by_field;
  std::vector<std::string> strings = {"", "Node", "Pod", "Profile", "ReplicaSet", "Exists", "9Ei", "1n", "-1"};
};

class FieldMutator {
 public:
  FieldMutator(Parts& parts, Dice& dice, const MutateBytes& mutate_bytes)
      : parts_(parts), dice_(dice), mutate_bytes_(mutate_bytes) {}

  void mutate(Message& message) {
    const auto& type = *message.GetDescriptor();
    if (type.field_count() == 0) return;
    const FieldDescriptor* field = type.field(dice_.below(type.field_count()));
    const auto& reflection = *message.GetReflection();
    if (dice_.chance(0.15)) return reflection.ClearField(&message, field);
    const auto number = dice_.pick<std::int64_t>({0, 1, 1, 2, 3, 50, 100, -1, INT32_MAX, INT64_MAX});
    switch (field->cpp_type()) {
      case FieldDescriptor::CPPTYPE_MESSAGE: return add_message(message, field);
      case FieldDescriptor::CPPTYPE_STRING:
        return field->is_repeated() ? reflection.AddString(&message, field, text_for(field))
                                    : reflection.SetString(&message, field, text_for(field));
      case FieldDescriptor::CPPTYPE_BOOL: return reflection.SetBool(&message, field, true);
      case FieldDescriptor::CPPTYPE_ENUM: return reflection.SetEnumValue(&message, field, static_cast<int>(number));
      case FieldDescriptor::CPPTYPE_INT32:
        return reflection.SetInt32(&message, field, static_cast<std::int32_t>(number));
      case FieldDescriptor::CPPTYPE_UINT32: return reflection.SetUInt32(&message, field, number);
      case FieldDescriptor::CPPTYPE_INT64: return reflection.SetInt64(&message, field, number);
      default: return reflection.SetUInt64(&message, field, number);
    }
  }

 private:
  std::string text_for(const FieldDescriptor* field) {
    const auto& options = parts_.by_field[field].empty() || dice_.chance(0.2) ? parts_.strings : parts_.by_field[field];
    const std::string& text = options[dice_.below(options.size())];
    return dice_.chance(0.3) ? mutate_bytes_(text) : text;
  }

  void add_message(Message& parent, const FieldDescriptor* field) {
    const std::vector<const Message*>& alike = parts_.by_type[field->message_type()];
    const std::string copy = alike.empty() ? "" : alike[dice_.below(alike.size())]->SerializeAsString();
    Message& child = field->is_repeated() ? *parent.GetReflection()->AddMessage(&parent, field)
                                          : *parent.GetReflection()->MutableMessage(&parent, field);
    child.ParseFromString(copy);
    if (!copy.empty()) return;
    parts_.by_type.clear();  // Setting a field may have destroyed some of them.
    for (int i = 0; i < 2; ++i) mutate(child);
  }

  Parts& parts_;
  Dice& dice_;
  const MutateBytes& mutate_bytes_;
};

}  // namespace

void mutate_requests(std::vector<std::string>& requests, Dice& dice, const MutateBytes& mutate_bytes) {
  if (requests.empty()) requests.emplace_back();
  const int chosen = dice.below(requests.size());
  switch (dice.below(12)) {
    case 0: requests.erase(requests.begin() + chosen); return;
    case 1: requests.push_back(requests[chosen]); return;
    case 2: requests[chosen] = mutate_bytes(requests[chosen]); return;
  }
  std::deque<v1::Request> parsed(requests.size());
  Parts parts;
  std::size_t first = 0;
  std::size_t end = 0;
  for (int i = 0; i < std::ssize(requests); ++i) {
    if (!parsed[i].ParseFromString(requests[i])) parsed[i].Clear();
    if (i == chosen) first = parts.all.size();
    parts.gather(parsed[i]);
    if (i == chosen) end = parts.all.size();
  }
  FieldMutator(parts, dice, mutate_bytes).mutate(*parts.all[first + dice.below(end - first)]);
  requests[chosen] = parsed[chosen].SerializeAsString();
}

}  // namespace stowage::test
