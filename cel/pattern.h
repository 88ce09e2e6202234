#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "cel/failure.h"

namespace re2 {
class RE2;
}

namespace stowage::cel {

/// A regular expression. Go's syntax is RE2's, with very few differences.
class Pattern {
 public:
  explicit Pattern(const std::string& text);
  ~Pattern();

  /// In Go's words, or empty if there is none.
  [[nodiscard]] std::string fault() const;
  /// Whether Go may accept it in spite of the fault.
  [[nodiscard]] bool may_be_valid_in_go() const;
  [[nodiscard]] std::size_t steps_to_compile() const;

  /// Thread-safe.
  bool is_found_in(const std::string& text, Budget& budget) const;

 private:
  std::unique_ptr<const re2::RE2> compiled_;
};

}  // namespace stowage::cel
