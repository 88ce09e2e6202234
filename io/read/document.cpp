#include "io/read/document.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include <fmt/format.h>

#include "io/read/yaml_scalars.h"
#include "model/quantity.h"

namespace stowage::io {

using Kind = Element::Kind;

namespace {

/// Such as 2.0 or 1e3, which kubectl sends as integers.
std::optional<std::int64_t> parse_whole_float(std::string_view text) {
  constexpr double kLargestExact = 0x1p53;
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || number != std::trunc(number) || std::abs(number) > kLargestExact)
    return std::nullopt;
  return static_cast<std::int64_t>(number);
}

}  // namespace

std::size_t Field::Children::size() const {
  std::size_t count = 0;
  for (Iterator each = first; each != last; ++each) ++count;
  return count;
}

void Field::fail_as_not(Kind expected) const {
  constexpr std::array<std::string_view, 4> kNames = {"null", "a single value", "a list", "a mapping"};
  fail(fmt::format("expected {}, found {}", kNames.at(static_cast<std::size_t>(expected)),
                   kind() == Kind::kScalar ? in_quotes(element_->text) : kNames.at(static_cast<std::size_t>(kind()))));
}

const Element* Field::find_member(std::string_view key) const {
  const Element* found = nullptr;
  expect(Kind::kMapping);
  for (std::uint32_t i = *this ? element_->first_child : Element::kNone; i != Element::kNone; i = elements_[i].next) {
    if (!same_key(elements_[i].key, key)) continue;
    // kubectl would drop the first of two objects that have run together, and say nothing.
    if (found != nullptr && (key == "kind" || key == "items"))
      Field(elements_, &elements_[i]).fail("appears twice; is a --- missing?");
    found = &elements_[i];
  }
  return found;
}

std::string_view Field::required_text() const {
  if (text().empty()) fail("is required");
  return text();
}

std::vector<std::string> Field::texts() const {
  std::vector<std::string> all;
  for (const Field item : items()) all.emplace_back(item.text());
  return all;
}

bool Field::boolean_or(bool fallback) const {
  if (!*this) return fallback;
  if (const auto value = parse_yaml_boolean(text())) return *value;
  fail(fmt::format("expected true or false, found {}", in_quotes(text())));
}

std::int64_t Field::integer(std::int64_t least, std::int64_t most) const {
  const std::string_view digits = required_text();
  if (digits.size() > 1 && digits.starts_with('0') && digits[1] != '.')
    fail(in_quotes(text()) + " could be octal or decimal; drop the leading 0");
  std::optional<std::int64_t> value = parse_integer(digits);
  if (!value) value = parse_whole_float(digits);
  if (!value || *value < least || *value > most) {
    fail(fmt::format("expected a whole number from {} to {}, found {}", least, most, in_quotes(text())));
  }
  return *value;
}

std::size_t Field::choice(std::span<const std::string_view> options) const {
  const auto found = std::ranges::find(options, required_text());
  if (found == options.end())
    fail(fmt::format("expected one of {}, found {}", fmt::join(options, ", "), in_quotes(text())));
  return found - options.begin();
}

void Field::allow_only(std::span<const std::string_view> keys) const {
  for (const Field member : members()) {
    if (std::ranges::count(keys, member.key()) == 0) {
      member.fail(fmt::format("is not a field here; expected one of {}", fmt::join(keys, ", ")));
    }
  }
}

void Field::fail(std::string problem) const {
  if (kind() == Kind::kScalar && element_->text.find("{{") != std::string_view::npos)
    problem += "; if this is a Helm template, render it first";
  throw FieldError{element_, std::string(missing_key_), std::move(problem)};
}

bool Field::find_path(const Element* target, std::string& path) const {
  if (element_ == target) return true;
  if (kind() != Kind::kSequence && kind() != Kind::kMapping) return false;
  std::size_t index = 0;
  for (const Field child : children(kind())) {
    if (child.find_path(target, path)) {
      path.insert(0, kind() == Kind::kSequence ? fmt::format("[{}]", index) : fmt::format(".{}", child.key()));
      return true;
    }
    ++index;
  }
  return false;
}

std::string Field::path_to(Field descendant) const {
  std::string path;
  find_path(descendant.element_, path);
  if (!descendant.missing_key_.empty()) path.append(".").append(descendant.missing_key_);
  return path.starts_with('.') ? path.substr(1) : path;
}

std::string Field::explain(const FieldError& error, std::string_view file, std::string_view object) const {
  const std::string path = path_to({elements_, error.element, error.missing_key});
  return fmt::format("{}{}: {}: {}{}{}", file, error.element->line > 0 ? fmt::format(":{}", error.element->line) : "",
                     object, path, path.empty() ? "" : ": ", error.problem);
}

}  // namespace stowage::io
