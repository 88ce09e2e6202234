#include "cel/parser.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "cel/lexer.h"
#include "cel/text.h"

namespace stowage::cel {
namespace {

constexpr auto kReservedWords =
    std::to_array<std::string_view>({"as", "break", "const", "continue", "else", "for", "function", "if", "import",
                                     "let", "loop", "package", "namespace", "return", "var", "void", "while"});

/// How tightly a binary operator binds, or 0 for any other token.
int precedence_of(const Token& token) {
  if (token.sort != Token::Sort::kSymbol) return 0;
  const std::string& symbol = token.text;
  if (symbol == "||") return 1;
  if (symbol == "&&") return 2;
  if (symbol == "==" || symbol == "!=" || symbol == "in" || symbol[0] == '<' || symbol[0] == '>') return 3;
  if (symbol == "+" || symbol == "-") return 4;
  return symbol == "*" || symbol == "/" || symbol == "%" ? 5 : 0;
}

/// The macro that a method call stands for, if any.
std::optional<Form> macro_of(const Expression& call) {
  const std::size_t arguments = call.operands.size() - 1;
  const Expression& receiver = call.operands[0];
  if (call.name == "bind" && arguments == 3 && receiver.form == Form::kVariable && receiver.name == "cel") {
    return Form::kBind;
  }
  if (call.name == "map" && (arguments == 2 || arguments == 3)) return Form::kTransform;
  if (arguments != 2) return std::nullopt;
  if (call.name == "all") return Form::kAll;
  if (call.name == "exists") return Form::kExists;
  if (call.name == "exists_one") return Form::kExistsOne;
  return call.name == "filter" ? std::optional(Form::kFilter) : std::nullopt;
}

class Parser {
 public:
  explicit Parser(const Source& source) : source_(source), tokens_(tokenize(source)) {}

  Expression whole() {
    Expression root = expression();
    if (peek().sort != Token::Sort::kEnd) reject_next("an operator");
    return root;
  }

 private:
  [[nodiscard]] const Token& peek(std::size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }
  [[nodiscard]] bool is_next(std::string_view symbol) const {
    return peek().sort == Token::Sort::kSymbol && peek().text == symbol;
  }
  [[nodiscard]] bool is_negative_number_next() const {
    return is_next("-") && (peek(1).sort == Token::Sort::kInt || peek(1).sort == Token::Sort::kDouble);
  }

  bool take(std::string_view symbol) {
    if (!is_next(symbol)) return false;
    ++next_;
    return true;
  }

  void expect(std::string_view symbol) {
    if (!take(symbol)) reject_next(go_quoted(symbol));
  }

  [[noreturn]] void reject_next(std::string_view wanted) const {
    const std::string found = peek().sort == Token::Sort::kEnd ? "the end" : go_quoted(peek().text);
    source_.reject(peek().offset, fmt::format("expected {}, but found {}", wanted, found));
  }

  void attach(Expression& parent, Expression operand) const {
    parent.height = std::max(parent.height, operand.height + 1);
    source_.check_nesting(parent.offset, parent.height);
    parent.operands.push_back(std::move(operand));
  }

  /// Puts a new node in the place of `operand`, and that below it.
  void wrap(Expression& operand, Form form, std::string name, std::size_t offset) const {
    Expression parent{.form = form, .offset = offset, .name = std::move(name)};
    attach(parent, std::move(operand));
    operand = std::move(parent);
  }

  Expression expression() {
    source_.check_nesting(peek().offset, ++depth_);
    Expression result = binary(1);
    if (const std::size_t offset = peek().offset; take("?")) {
      wrap(result, Form::kConditional, "_?_:_", offset);
      attach(result, binary(1));
      expect(":");
      attach(result, expression());
    }
    --depth_;
    return result;
  }

  Expression binary(int least_precedence) {
    Expression left = unary();
    while (precedence_of(peek()) >= least_precedence) {
      const Token& symbol = tokens_[next_++];
      const Form form = symbol.text == "&&" ? Form::kAnd : symbol.text == "||" ? Form::kOr : Form::kCall;
      if (form == Form::kCall || left.form != form) {
        wrap(left, form, symbol.text == "in" ? "@in" : fmt::format("_{}_", symbol.text), symbol.offset);
      }
      attach(left, binary(precedence_of(symbol) + 1));
    }
    return left;
  }

  Expression unary() {
    const Token& first = peek();
    bool is_applied = false;  // cel-go drops the signs in pairs, whatever the operand's type.
    if (is_next("!") || (is_next("-") && !is_negative_number_next())) {
      while (take(first.text)) is_applied = !is_applied;
    }
    Expression operand = primary();
    while (is_next(".") || is_next("[")) is_next(".") ? member(operand) : index(operand);
    if (is_applied) wrap(operand, Form::kCall, first.text + '_', first.offset);
    return operand;
  }

  void index(Expression& object) {
    const std::size_t offset = tokens_[next_++].offset;
    const bool is_optional = take("?");
    wrap(object, Form::kIndex, is_optional ? "_[?_]" : "_[_]", offset);
    object.is_optional = is_optional;
    attach(object, expression());
    expect("]");
  }

  void member(Expression& object) {
    expect(".");
    const bool is_optional = take("?");
    if (peek().sort != Token::Sort::kName) reject_next("a name");
    const Token& name = tokens_[next_++];
    if (!is_optional && take("(")) {
      wrap(object, name.text == "orValue" ? Form::kOrValue : Form::kCall, name.text, name.offset);
      object.is_method = true;
      arguments(object);
      if (const std::optional<Form> macro = macro_of(object)) expand(object, *macro);
      return;
    }
    wrap(object, Form::kSelect, name.text, name.offset);
    object.is_optional = is_optional;
    attach(object, {.literal = name.text});
  }

  void arguments(Expression& call) {
    if (take(")")) return;
    do {
      attach(call, expression());
    } while (take(","));
    expect(")");
  }

  void expand(Expression& call, Form macro) const {
    std::vector<Expression>& operands = call.operands;
    if (operands[1].form != Form::kVariable) source_.reject(operands[1].offset, "expected the name of a variable");
    call.form = macro;
    call.name = operands[1].name;
    operands.erase(operands.begin() + (macro == Form::kBind ? 0 : 1), operands.begin() + 2);
    if (macro == Form::kTransform && operands.size() == 2) operands.insert(operands.begin() + 1, {.literal = true});
  }

  Expression primary() {
    if (peek().sort == Token::Sort::kName) return named();
    if (is_next("[")) return collection(Form::kList, "]");
    if (is_next("{")) return collection(Form::kMap, "}");
    if (!take("(")) return {.offset = peek().offset, .literal = literal()};
    Expression inner = expression();
    expect(")");
    return inner;
  }

  Expression named() {
    const Token& name = tokens_[next_++];
    if (std::ranges::find(kReservedWords, name.text) != kReservedWords.end()) {
      source_.reject(name.offset, fmt::format("{} is a reserved word", name.text));
    }
    Expression result{.form = Form::kVariable, .offset = name.offset, .name = name.text};
    if (name.text == "google" && peek(1).text == "protobuf") source_.reject_unsupported(name.offset, "google.protobuf");
    if (!take("(")) return result;
    result.form = Form::kCall;
    arguments(result);
    if (name.text != "has" || result.operands.size() != 1) return result;
    Expression& field = result.operands[0];
    if (field.form != Form::kSelect || field.is_optional) source_.reject(name.offset, "has() needs a field, as in a.b");
    field.form = Form::kHas;
    return std::move(field);
  }

  Expression collection(Form form, std::string_view closer) {
    Expression result{.form = form, .offset = tokens_[next_++].offset};
    if (!take(",")) {
      do {
        if (is_next(closer)) break;
        if (is_next("?")) source_.reject_unsupported(peek().offset, "an optional element");
        attach(result, expression());
        if (form == Form::kList) continue;
        expect(":");
        attach(result, expression());
      } while (take(","));
    }
    expect(closer);
    return result;
  }

  Value literal() {
    if (take("true")) return true;
    if (take("false")) return false;
    if (is_next("null")) source_.reject_unsupported(peek().offset, "null");
    if (is_next(".") && peek(1).sort == Token::Sort::kName) source_.reject_unsupported(peek().offset, "a leading dot");
    const std::string sign = is_negative_number_next() && take("-") ? "-" : "";
    if (peek().sort == Token::Sort::kSymbol || peek().sort == Token::Sort::kEnd) reject_next("a value");
    const Token& token = tokens_[next_++];
    if (token.sort == Token::Sort::kString) return token.text;
    if (token.sort == Token::Sort::kInt) return integer<std::int64_t>(sign, token);
    if (token.sort == Token::Sort::kUint) return integer<std::uint64_t>(sign, token);
    const double number = nearest_double(sign + token.text);
    if (std::isinf(number)) source_.reject(token.offset, "the number is out of range");
    return number;
  }

  template <typename Integer>
  [[nodiscard]] Integer integer(const std::string& sign, const Token& token) const {
    const bool is_hexadecimal = token.text.starts_with("0x");
    const std::string text = sign + token.text.substr(is_hexadecimal ? 2 : 0);
    Integer number = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), number, is_hexadecimal ? 16 : 10).ec != std::errc()) {
      source_.reject(token.offset, "the number is out of range");
    }
    return number;
  }

  const Source& source_;
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  int depth_ = 0;
};

}  // namespace

Expression parse(const Source& source) { return Parser(source).whole(); }

}  // namespace stowage::cel
