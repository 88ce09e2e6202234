#include "cel/lexer.h"

#include <algorithm>
#include <charconv>
#include <string_view>
#include <utility>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "cel/text.h"

namespace stowage::cel {
namespace {

class Lexer {
 public:
  explicit Lexer(const Source& source) : source_(source) {}

  Token next() {
    skip_space_and_comments();
    start_ = at_;
    if (rest().empty()) return token(Token::Sort::kEnd);
    if (absl::ascii_isdigit(peek()) || (peek() == '.' && absl::ascii_isdigit(peek(1)))) return number();
    if (is_string_at(0)) return string();
    if (is_one_of(0, "bB") && is_string_at(1)) source_.reject_unsupported(at_, "a bytes literal");
    if (absl::ascii_isalpha(peek()) || peek() == '_') return word();
    return symbol();
  }

 private:
  [[nodiscard]] std::string_view rest() const { return source_.text.substr(at_); }
  [[nodiscard]] char peek(std::size_t ahead = 0) const { return ahead < rest().size() ? rest()[ahead] : '\0'; }
  [[nodiscard]] bool is_one_of(std::size_t ahead, std::string_view set) const {
    return set.find(peek(ahead)) != set.npos;
  }
  [[nodiscard]] bool is_string_at(std::size_t ahead) const {
    return is_one_of(ahead + (is_one_of(ahead, "rR") ? 1 : 0), "'\"");
  }
  [[nodiscard]] Token token(Token::Sort sort) const {
    return {sort, std::string(source_.text.substr(start_, at_ - start_)), start_};
  }

  bool take(std::string_view text) {
    if (!rest().starts_with(text)) return false;
    at_ += text.size();
    return true;
  }

  void skip_while(bool (*is_skipped)(unsigned char)) {
    while (is_skipped(peek())) ++at_;
  }

  void skip_space_and_comments() {
    for (;;) {
      while (is_one_of(0, " \t\r\n\f")) ++at_;
      if (!take("//")) return;
      at_ += std::min(rest().find('\n'), rest().size());
    }
  }

  Token number() {
    if (absl::ascii_isxdigit(peek(2)) && take("0x")) {
      skip_while(absl::ascii_isxdigit);
    } else {
      skip_while(absl::ascii_isdigit);
      const std::size_t whole_end = at_;
      if (absl::ascii_isdigit(peek(1)) && take(".")) skip_while(absl::ascii_isdigit);
      if (const std::size_t marks = is_one_of(1, "+-") ? 2 : 1;
          is_one_of(0, "eE") && absl::ascii_isdigit(peek(marks))) {
        at_ += marks;
        skip_while(absl::ascii_isdigit);
      }
      if (at_ != whole_end) return token(Token::Sort::kDouble);
    }
    Token integer = token(Token::Sort::kInt);
    if (take("u") || take("U")) integer.sort = Token::Sort::kUint;
    return integer;
  }

  Token string() {
    const bool is_raw = take("r") || take("R");
    const std::string_view quote = rest().substr(0, peek(1) == peek() && peek(2) == peek() ? 3 : 1);
    at_ += quote.size();
    std::string text;
    while (!take(quote)) {
      if (rest().empty() || (quote.size() == 1 && is_one_of(0, "\r\n"))) {
        source_.reject(start_, "the string has no closing quote");
      }
      if (!is_raw && peek() == '\\') {
        append_character(text, escape());
      } else if (take("\r\n") || take("\r")) {
        text += '\n';
      } else {
        text += source_.text[at_++];
      }
    }
    return {Token::Sort::kString, std::move(text), start_};
  }

  char32_t escape() {
    constexpr std::string_view kLetters = "abfnrtv\\'\"`?";
    constexpr std::string_view kMeanings = "\a\b\f\n\r\t\v\\'\"`?";
    const std::size_t backslash = at_++;
    if (const std::size_t which = kLetters.find(peek()); which != kLetters.npos) {
      ++at_;
      return static_cast<unsigned char>(kMeanings[which]);
    }
    const bool is_octal = is_one_of(0, "0123");
    const std::size_t length = is_octal ? 3 : take("x") || take("X") ? 2 : take("u") ? 4 : take("U") ? 8 : 0;
    const std::string_view digits = rest().substr(0, length);
    std::uint32_t code = 0;
    const auto [end, fault] = std::from_chars(digits.begin(), digits.end(), code, is_octal ? 8 : 16);
    if (fault != std::errc() || std::cmp_not_equal(end - digits.begin(), length) || code > 0x10FFFF ||
        (code >= 0xD800 && code <= 0xDFFF)) {
      source_.reject(backslash, "invalid escape sequence");
    }
    at_ += length;
    return code;
  }

  Token word() {
    skip_while([](unsigned char byte) { return absl::ascii_isalnum(byte) || byte == '_'; });
    Token name = token(Token::Sort::kName);
    if (name.text == "in" || name.text == "true" || name.text == "false" || name.text == "null") {
      name.sort = Token::Sort::kSymbol;
    }
    return name;
  }

  Token symbol() {
    for (const std::string_view pair : {"==", "!=", "<=", ">=", "&&", "||"}) {
      if (take(pair)) return token(Token::Sort::kSymbol);
    }
    if (!is_one_of(0, "<>[]{}().,-!?:+*/%")) {
      source_.reject(at_, fmt::format("unexpected {}", go_quoted(rest().substr(0, length_of_characters(rest(), 1)))));
    }
    ++at_;
    return token(Token::Sort::kSymbol);
  }

  const Source& source_;
  std::size_t start_ = 0;
  std::size_t at_ = 0;
};

}  // namespace

std::vector<Token> tokenize(const Source& source) {
  Lexer lexer(source);
  std::vector<Token> tokens;
  do {
    tokens.push_back(lexer.next());
  } while (tokens.back().sort != Token::Sort::kEnd);
  return tokens;
}

}  // namespace stowage::cel
