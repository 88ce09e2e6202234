#include "cel/device_variable.h"

#include <cstdint>
#include <memory>
#include <set>
#include <string_view>
#include <variant>

namespace stowage::cel {
namespace {

Value value_of(const Attribute& attribute, std::map<const Attribute*, Value>& /*parsed*/) {
  if (const auto* const text = std::get_if<std::string>(&attribute)) return Value::borrow(*text);
  if (const auto* const number = std::get_if<std::int64_t>(&attribute)) return *number;
  if (const auto* const truth = std::get_if<bool>(&attribute)) return *truth;
  return parse_version(std::get<Version>(attribute).text);
}

Value value_of(const std::string& capacity, std::map<const std::string*, Value>& parsed) {
  const auto [entry, is_new] = parsed.try_emplace(&capacity);
  if (is_new) entry->second = Quantity::parse_stored(capacity);
  return entry->second;
}

}  // namespace

template <typename Stored>
class DomainMap<Stored>::NameMap final : public Map {
 public:
  NameMap(const DomainMap& all, const std::string& domain) : all_(all), prefix_(domain + '/') {}

  [[nodiscard]] std::optional<Value> find(const Value& name) const override {
    if (!name.is(Kind::kString)) return std::nullopt;
    const auto entry = all_.entries_.find(prefix_ + name.as_string());
    return entry != all_.entries_.end() ? std::optional(value_of(entry->second, all_.parsed_)) : std::nullopt;
  }

  [[nodiscard]] List keys() const override {
    List names;
    for (auto entry = all_.entries_.lower_bound(prefix_);
         entry != all_.entries_.end() && entry->first.starts_with(prefix_); ++entry) {
      names.emplace_back(entry->first.substr(prefix_.size()));
    }
    return names;
  }

 private:
  const DomainMap& all_;
  std::string prefix_;
};

template <typename Stored>
std::optional<Value> DomainMap<Stored>::find(const Value& domain) const {
  static const LiteralMap empty(List{});
  if (!contains(domain)) return Value::borrow(empty);
  return Value(std::make_shared<const NameMap>(*this, domain.as_string()));
}

template <typename Stored>
List DomainMap<Stored>::keys() const {
  std::set<std::string> domains;
  for (const auto& entry : entries_) domains.insert(entry.first.substr(0, entry.first.find('/')));
  return List(domains.begin(), domains.end());
}

template <typename Stored>
bool DomainMap<Stored>::contains(const Value& domain) const {
  if (!domain.is(Kind::kString)) return false;
  const std::string prefix = domain.as_string() + '/';
  const auto first = entries_.lower_bound(prefix);
  return first != entries_.end() && first->first.starts_with(prefix);
}

template class DomainMap<Attribute>;
template class DomainMap<std::string>;

DeviceVariable::DeviceVariable(const Device& device)
    : device_(device), attributes_(device.attributes), capacity_(device.capacity) {}

DeviceVariable::~DeviceVariable() = default;

std::optional<Type> DeviceVariable::type_of(const std::string& field) {
  if (field == "driver") return Kind::kString;
  if (field == "attributes") return map_of(Kind::kString, map_of(Kind::kString, Kind::kAny));
  if (field == "capacity") return map_of(Kind::kString, map_of(Kind::kString, Kind::kQuantity));
  if (field == "allowMultipleAllocations") return Kind::kBool;
  return std::nullopt;
}

std::optional<Value> DeviceVariable::find(const Value& field) const {
  if (!field.is(Kind::kString)) return std::nullopt;
  const std::string_view name = field.as_string();
  if (name == "driver") return Value::borrow(device_.driver);
  if (name == "attributes") return Value::borrow(attributes_);
  if (name == "capacity") return Value::borrow(capacity_);
  if (name == "allowMultipleAllocations") return device_.allows_multiple_allocations;
  return std::nullopt;
}

List DeviceVariable::keys() const {
  List fields;
  for (const char* const field : {"allowMultipleAllocations", "attributes", "capacity", "driver"}) {
    fields.emplace_back(std::string(field));
  }
  return fields;
}

}  // namespace stowage::cel
