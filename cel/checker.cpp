#include "cel/checker.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "cel/device_variable.h"
#include "cel/functions.h"
#include "cel/pattern.h"

namespace stowage::cel {
namespace {

constexpr std::size_t kMostPartsOfAType = 64;

// What else Kubernetes declares, up to v1.36.
constexpr std::string_view kOtherLibraries = " format ip lists optional sets strings ";
constexpr std::string_view kTypeNames = " bool bytes double int list map null_type optional_type string type uint ";
constexpr std::string_view kOtherFunctions =
    " allowed bool bytes charAt check cidr containsCIDR containsIP distinct double duration dyn error errored existsOne"
    " family fieldSelector find findAll first flatten format getDate getDayOfMonth getDayOfWeek getDayOfYear"
    " getEscapedPath getFullYear getHost getHostname getHours getMilliseconds getMinutes getMonth getPort getQuery"
    " getScheme getSeconds group includes ip isCIDR isGlobalUnicast isIP isLinkLocalMulticast isLinkLocalUnicast"
    " isLoopback isSorted isURL isUnspecified join labelSelector last lastIndexOf masked max min name namespace"
    " optFlatMap optMap or path prefixLength reason resource reverse serviceAccount slice sort sortBy subresource sum"
    " timestamp transformList transformMap transformMapEntry type uint unwrapOpt url validate value ";

bool is_listed(std::string_view name, std::string_view words) {
  return words.find(fmt::format(" {} ", name)) != words.npos;
}

/// What A and B stand for in one use of an overload.
class TypeArguments {
 public:
  bool accept(const Type& parameter, const Type& argument) {
    if (Type* const known = find(parameter)) {
      if (!are_compatible(argument, *known)) return false;
      *known = common_type(argument, *known);
      return true;
    }
    return argument.is_open() || (parameter.kind == argument.kind && accept(parameter.parameters, argument.parameters));
  }

  bool accept(const std::vector<Type>& parameters, const std::vector<Type>& arguments) {
    return std::ranges::equal(parameters, arguments, [&](const Type& a, const Type& b) { return accept(a, b); });
  }

  Type fill_in(Type type) {
    if (const Type* const known = find(type)) return *known;
    for (Type& parameter : type.parameters) parameter = fill_in(parameter);
    return type;
  }

 private:
  Type* find(const Type& type) { return type.kind == Kind::kA ? &a_ : type.kind == Kind::kB ? &b_ : nullptr; }

  Type a_;
  Type b_;
};

bool is_literal(const Expression& expression) { return expression.form == Form::kLiteral; }

void make_literal(Expression& expression, Value value) {
  expression = {.offset = expression.offset, .literal = std::move(value)};
}

class Checker {
 public:
  explicit Checker(const Source& source) : source_(source) {}

  Type check(Expression& expression) {
    Type type = type_of(expression);
    for (const Expression& operand : expression.operands) {
      expression.height = std::max(expression.height, operand.height + 1);
    }
    source_.check_nesting(expression.offset, expression.height);
    if (type.count_parts() > kMostPartsOfAType) source_.reject_unsupported(expression.offset, "so intricate a type");
    return type;
  }

 private:
  struct Variable {
    std::string_view name;
    Type type;
    int height;  ///< Of the expression that gives it its value.
  };

  Type type_of(Expression& expression) {
    switch (expression.form) {
      case Form::kLiteral: return expression.literal.kind();
      case Form::kVariable: return variable(expression);
      case Form::kList:
      case Form::kMap: return collection(expression);
      case Form::kSelect: return field(expression);
      case Form::kHas: field(expression); return Kind::kBool;
      case Form::kAnd:
      case Form::kOr:
        for (Expression& term : expression.operands) check_condition(term);
        return Kind::kBool;
      case Form::kIndex:
      case Form::kConditional:
      case Form::kOrValue:
      case Form::kCall: return call(expression);
      case Form::kBind: return binding(expression);
      default: return loop(expression);
    }
  }

  void check_condition(Expression& condition) {
    if (const Type type = check(condition); !are_compatible(type, Kind::kBool)) {
      source_.reject(condition.offset, fmt::format("expected bool, but found {}", type.text()));
    }
  }

  [[nodiscard]] std::size_t scopes_out_to(std::string_view name) const {
    return std::ranges::find(variables_.rbegin(), variables_.rend(), name, &Variable::name) - variables_.rbegin();
  }

  Type variable(Expression& use) {
    use.scopes_out = scopes_out_to(use.name);
    if (use.scopes_out == variables_.size()) {
      if (is_listed(use.name, kTypeNames)) source_.reject_unsupported(use.offset, "the type name " + use.name);
      source_.reject(use.offset, fmt::format("undeclared reference to {}", use.name));
    }
    const Variable& declared = variables_.rbegin()[static_cast<std::ptrdiff_t>(use.scopes_out)];
    use.height = declared.height + 1;
    return declared.type;
  }

  Type binding(Expression& bind) {
    Type type = check(bind.operands[0]);
    variables_.push_back({bind.name, std::move(type), bind.operands[0].height});
    Type result = check(bind.operands[1]);
    variables_.pop_back();
    return result;
  }

  Type loop(Expression& macro) {
    const Type range = check(macro.operands[0]);
    const bool is_collection = range.kind == Kind::kList || range.kind == Kind::kMap;
    if (!is_collection && range.kind != Kind::kDyn && range.kind != Kind::kUnknown) {
      source_.reject(macro.offset, fmt::format("expected a list or a map, but found {}", range.text()));
    }
    const Type element = is_collection ? range.parameters[0] : Kind::kDyn;
    variables_.push_back({macro.name, element, macro.operands[0].height});
    check_condition(macro.operands[1]);
    Type result = Kind::kBool;
    if (macro.form == Form::kFilter) result = list_of(element);
    if (macro.form == Form::kTransform) result = list_of(check(macro.operands[2]));
    variables_.pop_back();
    return result;
  }

  Type collection(Expression& literal) {
    const bool is_map = literal.form == Form::kMap;
    Type type = is_map ? map_of({}, {}) : list_of({});
    List constants;
    for (std::size_t i = 0; i < literal.operands.size(); ++i) {
      Expression& element = literal.operands[i];
      Type& others = type.parameters[i % type.parameters.size()];
      const Type own = check(element);
      if (!are_alike(own, others)) {
        source_.reject(element.offset, fmt::format("expected {}, but found {}", others.text(), own.text()));
      }
      others = common_type(others, own);
      if (is_literal(element)) constants.push_back(element.literal);
    }
    if (const Type& key = type.parameters[0];
        is_map && !key.is_open() && (key.kind == Kind::kDouble || key.kind > Kind::kString)) {
      source_.reject_unsupported(literal.offset, "a map key of type " + key.text());
    }
    if (constants.size() == literal.operands.size()) {
      make_literal(literal, is_map ? Value(std::make_shared<const LiteralMap>(constants)) : Value(constants));
    }
    return type;
  }

  Type field(Expression& selection) {
    const Type operand = check(selection.operands[0]);
    const bool is_in_optional = operand.kind == Kind::kOptional;
    const Type& object = is_in_optional ? operand.parameters[0] : operand;
    std::optional<Type> type;
    if (object.kind == Kind::kMap) type = object.parameters[1];
    if (object.kind == Kind::kDevice) type = DeviceVariable::type_of(selection.name);
    if (object.is_open()) type = Kind::kDyn;
    if (!type) source_.reject(selection.offset, fmt::format("{} has no field {}", object.text(), selection.name));
    return is_in_optional || selection.is_optional ? optional_of(*type) : *type;
  }

  Type call(Expression& call) {
    std::vector<Type> arguments;
    if (call.is_method) {
      const Expression& receiver = call.operands[0];
      if (receiver.form == Form::kVariable && is_listed(receiver.name, kOtherLibraries) &&
          scopes_out_to(receiver.name) == variables_.size()) {
        source_.reject_unsupported(receiver.offset, fmt::format("the function {}.{}", receiver.name, call.name));
      }
      arguments.push_back(check(call.operands[0]));
    }
    const std::vector<const Overload*> overloads = overloads_named(call.name);
    if (overloads.empty()) reject_function(call);
    while (arguments.size() < call.operands.size()) arguments.push_back(check(call.operands[arguments.size()]));
    Type result = resolve(call, overloads, arguments);
    prepare(call);
    return result;
  }

  [[noreturn]] void reject_function(const Expression& call) const {
    if (is_listed(call.name, kOtherFunctions)) source_.reject_unsupported(call.offset, "the function " + call.name);
    if (is_listed(call.name, " all exists exists_one ") && call.is_method && call.operands.size() == 4) {
      source_.reject_unsupported(call.offset, call.name + " with two variables");
    }
    if (is_listed(call.name, " all bind exists exists_one filter has map ")) {
      source_.reject(call.offset, fmt::format("wrong arguments for the macro {}", call.name));
    }
    source_.reject(call.offset, fmt::format("undeclared function {}", call.name));
  }

  /// Keeps the overloads that may apply, and returns their result.
  Type resolve(Expression& call, const std::vector<const Overload*>& overloads, const std::vector<Type>& arguments) {
    std::optional<Type> result;
    for (const Overload* const overload : overloads) {
      if (overload->style == (call.is_method ? Style::kFunction : Style::kMethod)) continue;
      TypeArguments type_arguments;
      if (!type_arguments.accept(overload->parameters, arguments)) continue;
      call.overloads.push_back(overload);
      const Type own = type_arguments.fill_in(overload->result);
      result = !result || (own.kind == result->kind && are_alike(own, *result)) ? own : Kind::kDyn;
    }
    if (result) return *result;
    std::vector<std::string> texts;
    for (const Type& argument : arguments) texts.push_back(argument.text());
    source_.reject(call.offset, fmt::format("the {} {} does not take ({})", call.is_method ? "method" : "function",
                                            call.name, fmt::join(texts, ", ")));
  }

  /// Does what cel-go does with constant arguments. That changes which errors there are, and when.
  void prepare(Expression& call) const {
    if (!is_literal(call.operands.back())) return;
    const Value last = call.operands.back().literal;
    if (call.name == "int" || call.name == "string") {
      Budget budget;
      const Value converted = dispatch(call.overloads, {call.name, {&last, 1}, budget});
      if (converted.is(Kind::kError)) source_.reject(call.offset, converted.as_error().message);
      make_literal(call, converted);
    } else if (call.name == "matches") {
      call.pattern = std::make_shared<const Pattern>(last.as_string());
      const std::size_t offset = call.operands.back().offset;
      if (call.pattern->may_be_valid_in_go()) {
        source_.reject_unsupported(offset, "a regular expression that is very large or has (?<");
      }
      if (const std::string fault = call.pattern->fault(); !fault.empty()) source_.reject(offset, fault);
    } else if (call.name == "@in" && last.is(Kind::kList)) {
      if (last.as_list().empty()) {
        make_literal(call, false);
      } else if (last.as_list()[0].kind() <= Kind::kString) {
        call.overloads = overloads_named(kInLiteralSet);
      }
    }
  }

  const Source& source_;
  std::vector<Variable> variables_ = {{"device", Kind::kDevice, 0}};
};

}  // namespace

void check(Expression& root, const Source& source) {
  const Type type = Checker(source).check(root);
  if (type.kind != Kind::kBool && type.kind != Kind::kAny) {
    source.reject(0, fmt::format("the expression must evaluate to bool, not {}", type.text()));
  }
}

}  // namespace stowage::cel
