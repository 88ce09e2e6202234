// UTF-8, and Go's ways of writing things.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace stowage::cel {

std::size_t count_characters(std::string_view text);

/// The bytes of the first `count` characters, or of all if there are fewer.
std::size_t length_of_characters(std::string_view text, std::size_t count);

void append_character(std::string& text, char32_t character);

/// Without Unicode's white space at either end.
std::string_view without_outer_space(std::string_view text);

/// Removes the leading decimal digits from `text`, and returns them.
std::string_view take_digits(std::string_view& text);

/// The nearest double to a well-formed decimal number, or an infinity.
double nearest_double(std::string_view number);

/// As Go's %g.
std::string go_double(double number);

/// As Go's %q, except that everything beyond ASCII counts as printable.
std::string go_quoted(std::string_view text);

}  // namespace stowage::cel
