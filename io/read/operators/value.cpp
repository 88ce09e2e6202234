#include "io/read/operators/value.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <ranges>

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include "io/read/yaml_scalars.h"
#include "model/quantity.h"

namespace stowage::io {
namespace {

constexpr std::size_t kHeaviestValue = 2'000'000;
constexpr std::size_t kBytesPerWeight = 32;
constexpr std::array<std::string_view, 4> kNamesOfValues = {"null", "a single value", "a list", "a mapping"};

std::string path_below(const std::string& path, std::string_view key) {
  return path.empty() || key.empty() ? path + std::string(key) : fmt::format("{}.{}", path, key);
}

/// What an item of a list is merged by. Empty if it has no name.
std::string_view merge_key_of(const Value& item) {
  if (item.kind() != Value::Kind::kMapping) return {};
  const Value name = item["name"];
  return name.kind() == Value::Kind::kScalar ? name.text() : "";
}

}  // namespace

struct Value::Node {
  Kind kind = Kind::kNull;
  std::string text;
  Children children;
  Place place;
  std::size_t weight = 1;
  int depth = 0;
  bool replaces = false;
};

Value::Value(Node node) : node_(std::make_shared<Node>(std::move(node))) {}

const Value::Node& Value::node() const {
  static const Node kNull;
  return node_ ? *node_ : kNull;
}

Value Value::of(const CustomObject& object) { return read(object.root(), {&object}); }

Value Value::read(Field field, Place place) {
  place.line = field.line();
  if (field.kind() == Kind::kNull || field.kind() == Kind::kScalar)
    return Value({field.kind(), std::string(field.text()), {}, std::move(place)});
  const bool is_list = field.kind() == Kind::kSequence;
  Children children;
  for (const Field child : is_list ? field.items() : field.members()) {
    std::string path =
        is_list ? fmt::format("{}[{}]", place.path, children.size()) : path_below(place.path, child.key());
    children.emplace_back(is_list ? "" : child.key(), read(child, {place.object, std::move(path)}));
  }
  return container(field.kind(), std::move(children), std::move(place));
}

Value Value::of_text(std::string text) {
  const std::size_t weight = 1 + text.size() / kBytesPerWeight;
  return Value({.kind = Kind::kScalar, .text = std::move(text), .weight = weight});
}

Value Value::of_number(double number) {
  if (!std::isfinite(number)) throw ValueError{{}, "a result is not a finite number"};
  return of_text(fmt::format("{}", number));
}

Value Value::nested_in(std::initializer_list<std::string_view> keys, Value value) {
  for (const std::string_view key : std::views::reverse(keys)) value = mapping({{std::string(key), value}});
  return value;
}

Value Value::container(Kind kind, Children children, Place place) {
  Node node{.kind = kind, .children = std::move(children), .place = std::move(place)};
  for (const auto& [key, child] : node.children) {
    node.weight += child.weight() + key.size() / kBytesPerWeight;
    node.depth = std::max(node.depth, child.node().depth + 1);
  }
  if (node.weight > kHeaviestValue) throw ValueError{node.place, "has more than the limit of 2,000,000 values"};
  if (node.depth > kMostNesting) throw ValueError{node.place, "is nested more than the limit of 512 levels deep"};
  return Value(std::move(node));
}

Value::Kind Value::kind() const { return node().kind; }
bool Value::is_empty() const { return node().text.empty() && node().children.empty(); }
const Value::Place& Value::place() const { return node().place; }
std::size_t Value::weight() const { return node().weight; }

std::string_view Value::text() const {
  if (kind() != Kind::kScalar && !is_null()) fail_as_not("a single value");
  return node().text;
}

std::string_view Value::required_text() const {
  if (is_null()) fail("is required");
  return text();
}

double Value::number() const {
  const std::string_view digits = required_text();
  double number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error != std::errc() || end != digits.end() || !std::isfinite(number)) fail_as_not("a number");
  return number;
}

bool Value::boolean() const {
  if (is_null()) return false;
  const std::optional<bool> value = parse_yaml_boolean(node().text);
  if (!value) fail_as_not("true or false");
  return *value;
}

std::span<const Value::Children::value_type> Value::children() const {
  if (kind() == Kind::kScalar) fail_as_not("a list or a mapping");
  return node().children;
}

Value Value::operator[](std::string_view key) const {
  const Children& all = node().children;
  if (const auto index = kind() == Kind::kSequence ? parse_integer(key) : std::nullopt) {
    if (*index >= 0 && *index < std::ssize(all)) return all[*index].second;
  } else if (kind() != Kind::kMapping && !is_null()) {
    fail_as_not("a mapping");
  } else if (const auto found = std::ranges::find(all.rbegin(), all.rend(), key, &Children::value_type::first);
             found != all.rend()) {
    return found->second;
  }
  if (place().object == nullptr) return {};
  return Value({.place = {place().object, path_below(place().path, key), place().line}});
}

Value Value::merged_with(const Value& over) const {
  if (over.is_null()) return *this;
  if (over.node().replaces || (is_null() && (over.place().object != nullptr || over.kind() == Kind::kScalar)))
    return over;
  if (!is_null() && kind() != over.kind()) {
    const bool is_mine = place().object != nullptr;
    (is_mine ? *this : over).fail_as_not(kNamesOfValues.at(static_cast<std::size_t>(is_mine ? over.kind() : kind())));
  }
  if (over.kind() == Kind::kScalar) return over;

  const auto key_of = [&](const Children::value_type& child) {
    return over.kind() == Kind::kMapping ? std::string_view(child.first) : merge_key_of(child.second);
  };
  absl::flat_hash_map<std::string_view, std::size_t> indexes;
  for (const auto& child : children()) indexes[key_of(child)] = &child - children().data();
  Children merged = node().children;
  for (const auto& child : over.children()) {
    if (const auto found = indexes.find(key_of(child)); found != indexes.end() && !found->first.empty()) {
      merged[found->second].second = merged[found->second].second.merged_with(child.second);
    } else {
      merged.push_back(child);
    }
  }
  return container(over.kind(), std::move(merged), place().object != nullptr ? place() : over.place());
}

Value Value::replacing() const {
  Node copy = node();
  copy.replaces = true;
  return Value(std::move(copy));
}

void Value::fail(std::string problem) const { throw ValueError{place(), std::move(problem)}; }

void Value::fail_as_not(std::string_view expected) const {
  const bool is_template = node().text.find("{{") != std::string::npos;
  fail(fmt::format(
      "expected {}, found {}{}", expected,
      kind() == Kind::kScalar ? in_quotes(node().text) : kNamesOfValues.at(static_cast<std::size_t>(kind())),
      is_template ? "; if this is a Helm template, render it first" : ""));
}

ValueDocument::ValueDocument(const Value& value) { fill(0, {}, value); }

void ValueDocument::fill(std::uint32_t element, std::string_view key, const Value& value) {
  values_.push_back(value);
  document_[element] = {.key = key, .kind = value.kind()};
  if (value.kind() == Value::Kind::kScalar) {
    document_[element].text = value.text();
    return;
  }
  std::uint32_t last = Element::kNone;
  for (const auto& [name, child] : value.children()) fill(last = append_child(document_, element, last), name, child);
}

Value::Place ValueDocument::place_of(const FieldError& error) const {
  Value::Place place = values_.at(error.element - document_.data()).place();
  place.path = path_below(place.path, error.missing_key);
  return place;
}

}  // namespace stowage::io
