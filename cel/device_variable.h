// The variable `device`. It reads the device in place, so judging costs only what the selector looks at.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "cel/selector.h"
#include "cel/value.h"

namespace stowage::cel {

/// `device.attributes` or `device.capacity`. It finds an empty map for a domain that it does not contain.
template <typename Stored>
class DomainMap final : public Map {
 public:
  explicit DomainMap(const std::map<std::string, Stored>& entries) : entries_(entries) {}

  [[nodiscard]] std::optional<Value> find(const Value& domain) const override;
  [[nodiscard]] List keys() const override;
  [[nodiscard]] bool contains(const Value& domain) const override;

 private:
  class NameMap;

  const std::map<std::string, Stored>& entries_;
  /// An evaluation can change a quantity, and must then meet the same one again.
  mutable std::map<const Stored*, Value> parsed_;
};

/// Serves one evaluation.
class DeviceVariable final : public Map {
 public:
  explicit DeviceVariable(const Device& device);
  ~DeviceVariable() override;

  /// The type of a field, if there is such a field.
  static std::optional<Type> type_of(const std::string& field);

  [[nodiscard]] std::optional<Value> find(const Value& field) const override;
  [[nodiscard]] List keys() const override;

 private:
  const Device& device_;
  DomainMap<Attribute> attributes_;
  DomainMap<std::string> capacity_;
};

}  // namespace stowage::cel
