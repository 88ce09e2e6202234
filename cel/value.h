#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "cel/failure.h"
#include "cel/quantity.h"
#include "cel/type.h"
#include "cel/version.h"

namespace stowage::cel {

class Map;
class Value;
using List = std::vector<Value>;

/// Cheap to copy. Only quantities change, and those never outlive an evaluation.
class Value {
 public:
  Value() = default;
  Value(bool truth) : held_(truth) {}
  Value(std::int64_t number) : held_(number) {}
  Value(std::uint64_t number) : held_(number) {}
  Value(double number) : held_(number) {}
  Value(const char*) = delete;
  Value(std::string text);
  Value(List elements);
  Value(std::shared_ptr<const Map> map) : held_(std::move(map)) {}
  Value(Quantity quantity);
  Value(SemanticVersion version);
  Value(Error error);
  template <typename Parsed>
  Value(std::variant<Parsed, Error> result)
      : Value(result.index() == 0 ? Value(std::get<0>(std::move(result))) : Value(std::get<1>(std::move(result)))) {}

  static Value optional(std::optional<Value> content);

  /// The string or the map must outlive the value and its copies.
  static Value borrow(const std::string& text);
  static Value borrow(const Map& map);

  [[nodiscard]] Kind kind() const { return static_cast<Kind>(held_.index()); }
  [[nodiscard]] bool is(Kind other) const { return kind() == other; }
  [[nodiscard]] bool is_number() const { return is(Kind::kInt) || is(Kind::kUint) || is(Kind::kDouble); }

  [[nodiscard]] bool as_bool() const { return std::get<bool>(held_); }
  [[nodiscard]] std::int64_t as_int() const { return std::get<std::int64_t>(held_); }
  [[nodiscard]] std::uint64_t as_uint() const { return std::get<std::uint64_t>(held_); }
  [[nodiscard]] double as_double() const { return std::get<double>(held_); }
  [[nodiscard]] const std::string& as_string() const { return *std::get<Shared<std::string>>(held_); }
  [[nodiscard]] const List& as_list() const { return *std::get<Shared<List>>(held_); }
  [[nodiscard]] const Map& as_map() const { return *std::get<Shared<Map>>(held_); }
  /// Null if the optional is empty.
  [[nodiscard]] const Value* content() const { return std::get<Shared<Value>>(held_).get(); }
  [[nodiscard]] Quantity& as_quantity() const { return *std::get<std::shared_ptr<Quantity>>(held_); }
  [[nodiscard]] const SemanticVersion& as_version() const { return *std::get<Shared<SemanticVersion>>(held_); }
  [[nodiscard]] const Error& as_error() const { return *std::get<Shared<Error>>(held_); }

 private:
  template <typename Held>
  using Shared = std::shared_ptr<const Held>;

  std::variant<bool, std::int64_t, std::uint64_t, double, Shared<std::string>, Shared<List>, Shared<Map>, Shared<Value>,
               std::shared_ptr<Quantity>, Shared<SemanticVersion>, Shared<Error>>
      held_;
};

class Map {
 public:
  virtual ~Map() = default;

  [[nodiscard]] virtual std::optional<Value> find(const Value& key) const = 0;
  [[nodiscard]] virtual List keys() const = 0;
  [[nodiscard]] virtual bool contains(const Value& key) const { return find(key).has_value(); }
  [[nodiscard]] virtual std::size_t size() const { return keys().size(); }
};

/// A map that an expression spells out.
class LiteralMap final : public Map {
 public:
  /// Keys and values alternate. Of equal keys the last wins.
  explicit LiteralMap(const List& keys_and_values);

  [[nodiscard]] std::optional<Value> find(const Value& key) const override;
  [[nodiscard]] List keys() const override;
  [[nodiscard]] std::size_t size() const override { return entries_.size(); }

 private:
  struct KeyOrder {
    bool operator()(const Value& a, const Value& b) const;
  };

  std::map<Value, Value, KeyOrder> entries_;
};

Value no_such_overload();

/// Nothing if `a` is a quantity or a version that refuses to be compared with `b`.
std::optional<bool> are_equal(const Value& a, const Value& b, Budget& budget);

/// Unordered unless they are two bools, two strings, or two numbers of any types.
std::partial_ordering compare_scalars(const Value& a, const Value& b);

/// The number as an int, if nothing is lost.
std::optional<std::int64_t> exact_int(const Value& number);

/// Of a bool, a number or a string.
std::string scalar_text(const Value& scalar);

/// What Go's %T says of cel-go's value.
std::string_view go_type_of(const Value& value);

/// Throws Abort for a version, which Go cannot look up in a hash table.
void check_hashable(const Value& value);

}  // namespace stowage::cel
