// What the HTML pages have in common. Each stands alone, and has no script.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/ranges.h>

#include "io/write/output.h"
#include "model/errors.h"

namespace stowage::io {

/// Shortened, and safe as an element's text or in an attribute in double quotes.
std::string as_html(std::string_view text);

/// The first few, and how many more.
template <class Items, class Name>
std::string sample_of(const Items& items, Name name) {
  constexpr std::size_t kMostNames = 12;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < std::min(items.size(), kMostNames); ++i) names.push_back(as_html(name(items[i])));
  return fmt::format("{}{}", fmt::join(names, ", "), items.size() > kMostNames ? " and more" : "");
}

/// All that comes before the page's content. `style` has the page's own rules.
void begin_page(std::string_view title, std::string_view style, Output& out);
void write_card(std::string_view figure, std::string_view caption, Output& out);
void end_page(const Warnings& warnings, Output& out);

}  // namespace stowage::io
