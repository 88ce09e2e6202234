#include "io/read/operators/custom_object.h"

#include <memory_resource>

namespace stowage::io {

bool is_workload_kind(std::string_view group, std::string_view kind) {
  return group == "stowage.io" && kind == kWorkloadKind;
}

bool may_be_described(std::string_view group, std::string_view kind) {
  if (group == "batch") return kind == "CronJob";
  // CustomResourceDefinitions are large, and not worth keeping.
  return group.find('.') != std::string_view::npos && group != "apiextensions.k8s.io" && group != "stowage.io";
}

struct CustomObject::Copy {
  std::string_view keep(std::string_view text) {
    auto* kept = static_cast<char*>(texts.allocate(text.size() + 1, 1));
    return {kept, text.copy(kept, text.size())};
  }

  void fill(std::uint32_t element, Field field) {
    document[element] = {.key = keep(field.key()), .line = field.line(), .kind = field.kind()};
    if (field.kind() == Element::Kind::kScalar) document[element].text = keep(field.text());
    if (field.kind() == Element::Kind::kScalar || !field) return;
    std::uint32_t last = Element::kNone;
    for (const Field child : field.kind() == Element::Kind::kMapping ? field.members() : field.items()) {
      if (child.key() != "managedFields") fill(last = append_child(document, element, last), child);
    }
  }

  Document document = Document(1);
  std::pmr::monotonic_buffer_resource texts;
};

CustomObject::CustomObject(Field object, std::string_view api_version, std::string_view kind)
    : api_version(api_version), kind(kind) {
  const auto copy = std::make_shared<Copy>();
  copy->fill(0, object);
  copy->document.shrink_to_fit();
  copy_ = copy;
}

Field CustomObject::root() const { return Field(copy_->document); }

}  // namespace stowage::io
