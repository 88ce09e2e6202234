#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "io/read/operators/custom_object.h"

namespace stowage::io {

/// What a template computes with: a part of an object, or something made from such parts. It never changes, and
/// remembers where it was read, so that an error in an object that is made from it can name the field that a user
/// wrote. Asking for the wrong type throws ValueError.
class Value {
 public:
  using Kind = Element::Kind;
  /// The keys are empty in a list.
  using Children = std::vector<std::pair<std::string, Value>>;

  struct Place {
    const CustomObject* object = nullptr;  ///< Null for a value that was not read.
    std::string path;
    std::uint32_t line = 0;
  };

  Value() = default;
  /// The object must outlive it.
  static Value of(const CustomObject& object);
  static Value of_text(std::string text);
  static Value of_number(double number);
  static Value of_boolean(bool value) { return of_text(value ? "true" : "false"); }
  static Value list(Children items) { return container(Kind::kSequence, std::move(items), {}); }
  static Value mapping(Children members) { return container(Kind::kMapping, std::move(members), {}); }
  /// `value` at the end of a path of mappings.
  static Value nested_in(std::initializer_list<std::string_view> keys, Value value);

  Kind kind() const;
  bool is_null() const { return kind() == Kind::kNull; }
  /// Null, or a text, list or mapping with nothing in it.
  bool is_empty() const;
  const Place& place() const;
  /// Grows with the memory that it would take as a document.
  std::size_t weight() const;

  /// Empty if it is null.
  std::string_view text() const;
  std::string_view required_text() const;
  double number() const;
  /// False if it is null.
  bool boolean() const;
  /// Of a list, a mapping or null.
  std::span<const Children::value_type> children() const;
  /// A member, or an item by its number. Null if there is none.
  Value operator[](std::string_view key) const;

  /// Mappings are merged key by key, and lists are joined, except that items with one `name` are merged. Otherwise
  /// `over` wins, unless it is null.
  Value merged_with(const Value& over) const;
  /// The same value, which takes the place of whatever it is merged over.
  Value replacing() const;

  [[noreturn]] void fail(std::string problem) const;

 private:
  struct Node;

  explicit Value(Node node);
  static Value read(Field field, Place place);
  static Value container(Kind kind, Children children, Place place);
  const Node& node() const;
  [[noreturn]] void fail_as_not(std::string_view expected) const;

  std::shared_ptr<const Node> node_;
};

struct ValueError {
  Value::Place place;
  std::string problem;
};

/// A value in the form that the decoders read.
class ValueDocument {
 public:
  explicit ValueDocument(const Value& value);

  Field root() const { return Field(document_); }
  /// For an error in `root()`. It has no object if that part was not read from one.
  Value::Place place_of(const FieldError& error) const;

 private:
  void fill(std::uint32_t element, std::string_view key, const Value& value);

  Document document_ = Document(1);
  std::vector<Value> values_;  ///< By element.
};

}  // namespace stowage::io
