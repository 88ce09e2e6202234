#include "io/read/operators/expression.h"

#include <algorithm>
#include <optional>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "io/read/operators/functions.h"

namespace stowage::io {
namespace {

bool is_name_character(char c) { return absl::ascii_isalnum(c) || c == '_'; }

}  // namespace

bool is_variable_name(std::string_view text) {
  return !text.empty() && !absl::ascii_isdigit(text.front()) && std::ranges::all_of(text, is_name_character);
}

void Evaluation::spend(std::size_t steps) {
  steps_taken += steps;
  if (steps_taken > kMostSteps) throw ValueError{{}, "takes more than the limit of 20,000,000 steps to expand"};
}

class Expression::Parser {
 public:
  Parser(std::string_view& rest, const VariableNames& names, Field field)
      : rest_(rest), whole_(rest), names_(names), field_(field) {}

  Expression parse_until(std::string_view closing) {
    Expression expression = parse_above(0);
    expect(closing);
    return expression;
  }

 private:
  /// It bounds the depth of recursion too.
  static constexpr std::size_t kLongest = 500;

  static Expression call(Function function, std::vector<Expression> arguments) {
    Expression expression;
    expression.function_ = function;
    expression.arguments_ = std::move(arguments);
    return expression;
  }

  static Expression constant(std::string_view text) {
    Expression expression;
    expression.constant_ = Value::of_text(std::string(text));
    return expression;
  }

  [[noreturn]] void fail(std::string_view expected) const {
    field_.fail(fmt::format("expected {} {}", expected, rest_.empty() ? "at the end" : "before " + in_quotes(rest_)));
  }

  template <class Belongs>
  std::string_view take_while(Belongs belongs) {
    const std::string_view taken = rest_.substr(0, std::ranges::find_if_not(rest_, belongs) - rest_.begin());
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool take(std::string_view symbol) {
    take_while([](char c) { return absl::ascii_isspace(c); });
    if (whole_.size() - rest_.size() > kLongest) field_.fail("has an expression past the limit of 500 characters");
    if (!rest_.starts_with(symbol)) return false;
    rest_.remove_prefix(symbol.size());
    return true;
  }

  void expect(std::string_view symbol) {
    if (!take(symbol)) fail(symbol);
  }

  const BinaryOperator* take_operator_above(int precedence) {
    for (const BinaryOperator& each : binary_operators()) {
      if (each.precedence > precedence && take(each.symbol)) return &each;
    }
    return nullptr;
  }

  Expression parse_above(int precedence) {
    Expression left = parse_operand();
    while (const BinaryOperator* next = take_operator_above(precedence)) {
      Expression right = parse_above(next->precedence);
      left = call(next->function, {std::move(left), std::move(right)});
    }
    return left;
  }

  Expression parse_operand() {
    if (take("!")) return call(negation, {parse_operand()});
    Expression operand = parse_atom();
    for (;;) {
      if (take("[")) {
        Expression key = parse_until("]");
        operand = call(subscript, {std::move(operand), std::move(key)});
      } else if (take(".")) {
        const std::string_view key = take_while(is_name_character);
        if (key.empty()) fail("the name of a field");
        operand = call(subscript, {std::move(operand), constant(key)});
      } else {
        return operand;
      }
    }
  }

  Expression parse_atom() {
    if (take("(")) return parse_until(")");
    if (take("[")) return call(list_of_arguments, parse_arguments("]"));
    if (take("'")) {
      Expression text = constant(take_while([](char c) { return c != '\''; }));
      expect("'");
      return text;
    }
    if (!rest_.empty() && absl::ascii_isdigit(rest_.front()))
      return constant(take_while([](char c) { return absl::ascii_isdigit(c) || c == '.'; }));
    const std::string_view name = take_while(is_name_character);
    if (name.empty()) fail("a value");
    if (name == "true" || name == "false") return constant(name);
    return take("(") ? parse_call(name) : variable(name);
  }

  std::vector<Expression> parse_arguments(std::string_view closing) {
    std::vector<Expression> arguments;
    while (!take(closing)) {
      if (!arguments.empty() && !take(",")) fail(fmt::format("a comma or {}", closing));
      arguments.push_back(parse_above(0));
    }
    return arguments;
  }

  Expression parse_call(std::string_view name) {
    const auto found = std::ranges::find(named_functions(), name, &NamedFunction::name);
    if (found == named_functions().end()) {
      std::vector<std::string_view> known;
      for (const NamedFunction& each : named_functions()) known.push_back(each.name);
      field_.fail(fmt::format("{} is not a function; expected one of {}", in_quotes(name), fmt::join(known, ", ")));
    }
    std::vector<Expression> arguments = parse_arguments(")");
    if (arguments.size() < found->fewest_arguments || arguments.size() > found->most_arguments)
      field_.fail(
          fmt::format("{} has too {} arguments", name, arguments.size() > found->most_arguments ? "many" : "few"));
    return call(found->function, std::move(arguments));
  }

  Expression variable(std::string_view name) const {
    Expression expression;
    expression.slot_ = names_.rend() - std::find(names_.rbegin(), names_.rend(), name) - 1;
    if (expression.slot_ >= 0) return expression;
    VariableNames known = names_;
    std::erase(known, "");
    field_.fail(fmt::format("{} is not a variable here; expected one of {}", in_quotes(name), fmt::join(known, ", ")));
  }

  std::string_view& rest_;
  std::string_view whole_;
  const VariableNames& names_;
  Field field_;
};

Expression Expression::parse(std::string_view& rest, const VariableNames& names, Field field) {
  return Parser(rest, names, field).parse_until(")");
}

Value Expression::evaluate(Evaluation& evaluation) const {
  evaluation.spend(1);
  if (function_ != nullptr) return function_({arguments_, evaluation});
  return slot_ >= 0 ? evaluation.variables[slot_] : constant_;
}

}  // namespace stowage::io
