#include "model/spelling.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "model/errors.h"

namespace stowage {
namespace {

constexpr std::size_t kMostSlips = 2;

/// The fewest characters to add, drop or replace.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

NearestWord::NearestWord(std::string_view typed)
    : typed_(typed), distance_(std::min(kMostSlips, typed.size() / 2) + 1) {}

void NearestWord::consider(std::string_view word, std::string_view answer) {
  if (std::max(word.size(), typed_.size()) - std::min(word.size(), typed_.size()) >= distance_) return;
  if (const std::size_t distance = edit_distance(typed_, word); distance < distance_) {
    distance_ = distance;
    answer_ = answer;
  }
}

std::string NearestWord::hint() const { return answer_.empty() ? "" : "; did you mean " + printable(answer_) + '?'; }

}  // namespace stowage
