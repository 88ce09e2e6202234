// A parsed JSON or YAML value, and checked access to its fields.
#pragma once

#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/errors.h"

namespace stowage::io {

inline constexpr int kMostNesting = 512;

/// A value takes 48 bytes of memory, however little text it has. No object that an API server can store has this many,
/// and lists of real objects have far more text for each.
inline constexpr std::size_t kMostDenseValues = 2'000'000;
inline constexpr std::string_view kTooDense = "has more than the limit of 2,000,000 values with under 6 bytes for each";

inline bool is_too_dense(std::size_t values, std::size_t bytes) {
  return values > kMostDenseValues && values > bytes / 6;
}

/// The text is neither YAML nor JSON.
class SyntaxError : public InputError {
 public:
  using InputError::InputError;
};

/// Every scalar stays text, so that no quantity passes through a double and `version: 1.10` keeps its zero.
/// The text belongs to the parser. A YAML alias shares its anchor's children.
struct Element {
  enum class Kind : std::uint8_t { kNull, kScalar, kSequence, kMapping };
  static constexpr std::uint32_t kNone = UINT32_MAX;
  static constexpr std::uint32_t kSizeBits = 24;

  std::string_view key;
  std::string_view text;
  std::uint32_t first_child = kNone;
  std::uint32_t next = kNone;
  std::uint32_t line = 0;  ///< 0 if unknown.
  Kind kind = Kind::kNull;
  /// A parser may set the `size_bit`s that no key of a mapping has. Most fields that are asked for are absent.
  std::uint32_t absent_sizes : kSizeBits = 0;

  static constexpr std::uint32_t size_bit(std::string_view key) { return 1U << key.size() % kSizeBits; }
};

/// The root comes first.
using Document = std::vector<Element>;

/// Adds an element after `last`, the parent's last child so far or `kNone`.
inline std::uint32_t append_child(Document& document, std::uint32_t parent, std::uint32_t last) {
  const auto child = static_cast<std::uint32_t>(document.size());
  document.emplace_back();
  (last == Element::kNone ? document[parent].first_child : document[last].next) = child;
  return child;
}

/// Keys of one length nearly always start differently, which saves most calls of memcmp.
inline bool same_key(std::string_view a, std::string_view b) {
  return a.size() == b.size() && (a.empty() || (a[0] == b[0] && std::memcmp(a.data(), b.data(), a.size()) == 0));
}

/// Thrown by `Field`. Whoever knows the file and the object turns it into an InputError.
struct FieldError {
  const Element* element = nullptr;
  std::string missing_key;  ///< If the field is absent; `element` is then its nearest ancestor.
  std::string problem;
};

/// A place in a document, which may hold nothing. Null counts as absent, and of two equal keys the later counts.
/// Asking for the wrong type throws FieldError.
class Field {
 public:
  class Iterator {
   public:
    Iterator(const Element* elements, std::uint32_t index) : elements_(elements), index_(index) {}
    Field operator*() const { return {elements_, elements_ + index_}; }
    void operator++() { index_ = elements_[index_].next; }
    bool operator==(const Iterator&) const = default;

   private:
    const Element* elements_;
    std::uint32_t index_;
  };

  struct Children {
    Iterator first;
    Iterator last;

    Iterator begin() const { return first; }
    Iterator end() const { return last; }
    bool empty() const { return first == last; }
    std::size_t size() const;
  };

  explicit Field(const Document& document, std::uint32_t element = 0) : Field(document.data(), &document[element]) {}

  explicit operator bool() const { return kind() != Element::Kind::kNull; }
  Element::Kind kind() const { return missing_key_.empty() ? element_->kind : Element::Kind::kNull; }
  std::string_view key() const { return element_->key; }
  std::uint32_t line() const { return element_->line; }

  Field operator[](std::string_view key) const {
    if (!missing_key_.empty()) return *this;
    const Element* member = (element_->absent_sizes & Element::size_bit(key)) != 0 ? nullptr : find_member(key);
    return member != nullptr ? Field(elements_, member) : Field(elements_, element_, key);
  }
  Children items() const { return children(Element::Kind::kSequence); }
  Children members() const { return children(Element::Kind::kMapping); }

  /// Empty if absent.
  std::string_view text() const {
    expect(Element::Kind::kScalar);
    return *this ? element_->text : std::string_view();
  }
  std::string_view text_or(std::string_view fallback) const { return text().empty() ? fallback : text(); }
  std::string_view required_text() const;
  std::vector<std::string> texts() const;

  bool boolean_or(bool fallback) const;
  std::int64_t integer(std::int64_t least, std::int64_t most) const;
  std::int32_t int32(std::int32_t least, std::int32_t most = std::numeric_limits<std::int32_t>::max()) const {
    return static_cast<std::int32_t>(integer(least, most));
  }

  /// The position of the text among `options`.
  std::size_t choice(std::span<const std::string_view> options) const;
  std::size_t choice(std::initializer_list<std::string_view> options) const { return choice(std::span(options)); }
  /// The same, and the first option if absent.
  std::size_t choice_or_first(std::initializer_list<std::string_view> options) const {
    return text().empty() ? 0 : choice(options);
  }

  /// Fails at a member that is not among `keys`.
  void allow_only(std::span<const std::string_view> keys) const;
  void allow_only(std::initializer_list<std::string_view> keys) const { allow_only(std::span(keys)); }

  [[noreturn]] void fail(std::string problem) const;

  /// Such as "spec.containers[0].name".
  std::string path_to(Field descendant) const;

  /// "FILE[:LINE]: OBJECT: spec.containers[0].name: PROBLEM", for an error at or below this field.
  std::string explain(const FieldError& error, std::string_view file, std::string_view object) const;

 private:
  Field(const Element* elements, const Element* element, std::string_view missing_key = {})
      : elements_(elements), element_(element), missing_key_(missing_key) {}

  Children children(Element::Kind expected) const {
    expect(expected);
    return {{elements_, *this ? element_->first_child : Element::kNone}, {elements_, Element::kNone}};
  }
  void expect(Element::Kind expected) const {
    if (kind() != expected && *this) fail_as_not(expected);
  }
  [[noreturn]] void fail_as_not(Element::Kind expected) const;
  const Element* find_member(std::string_view key) const;
  bool find_path(const Element* target, std::string& path) const;

  const Element* elements_;
  const Element* element_;
  std::string_view missing_key_;
};

}  // namespace stowage::io
