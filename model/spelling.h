#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace stowage {

/// Finds what a user may have meant to type, among the words that it is shown.
class NearestWord {
 public:
  explicit NearestWord(std::string_view typed);

  /// `answer` is what to suggest if `word` is the nearest. The first of equals wins.
  void consider(std::string_view word, std::string_view answer);
  void consider(std::string_view word) { consider(word, word); }

  /// "; did you mean X?", or nothing if no word is near.
  std::string hint() const;

 private:
  std::string typed_;
  std::string answer_;
  std::size_t distance_;  ///< That the next word must be below.
};

}  // namespace stowage
