#include "cel/evaluator.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "cel/functions.h"

namespace stowage::cel {
namespace {

constexpr std::size_t kMostArguments = 4;

/// One variable. That of `cel.bind` gets its value when it is first read.
struct Scope {
  Scope* outer = nullptr;
  std::optional<Value> value;
  const Expression* initializer = nullptr;

  Scope& of(const Expression& variable) {
    Scope* own = this;
    for (std::size_t i = 0; i < variable.scopes_out; ++i) own = own->outer;
    return *own;
  }
};

/// If `cel.bind` gives a variable an empty list, cel-go's `+` appends to that list in place. Reading the variable after
/// that is an error here, so that it cannot give a wrong answer.
void forbid_reuse_if_appended(const Expression& left, Scope& scope) {
  if (left.form != Form::kVariable) return;
  Scope& own = scope.of(left);
  if (own.initializer != nullptr && own.value->is(Kind::kList) && own.value->as_list().empty()) {
    own.value = Error{"using a variable's empty list again after + is not supported"};
  }
}

/// The error that a condition stands for if it is no bool.
Value error_of_condition(const Value& condition) { return condition.is(Kind::kError) ? condition : no_such_overload(); }

bool is_error(const std::optional<Value>& value) { return value && value->is(Kind::kError); }

/// Nothing if the key is missing.
std::optional<Value> look_up(const Value& object, const Value& key) {
  if (key.kind() > Kind::kString) return Error{fmt::format("invalid qualifier type: {}", go_type_of(key))};
  if (object.is(Kind::kMap)) return object.as_map().find(key);
  if (!object.is(Kind::kList)) return std::nullopt;
  if (!key.is_number()) return Error{fmt::format("unsupported index type '{}' in list", name_of(key.kind()))};
  const std::optional<std::int64_t> index = exact_int(key);
  if (!index) return Error{fmt::format("unsupported index value {} in list", scalar_text(key))};
  if (*index < 0 || *index >= std::ssize(object.as_list())) return std::nullopt;
  return object.as_list()[*index];
}

/// `&&`, `||`, `all` and `exists`: the first term with the deciding value wins, even over errors before it.
class Junction {
 public:
  explicit Junction(bool deciding) : deciding_(deciding), result_(!deciding) {}

  bool is_decided_by(const Value& term) {
    if (term.is(Kind::kBool) && term.as_bool() == deciding_) {
      result_ = term;
      return true;
    }
    if (!term.is(Kind::kBool) && result_.is(Kind::kBool)) result_ = error_of_condition(term);
    return false;
  }

  [[nodiscard]] const Value& result() const { return result_; }

 private:
  bool deciding_;
  Value result_;
};

class Evaluator {
 public:
  Value evaluate(const Expression& expression, Scope& scope) {
    budget_.spend(1);
    switch (expression.form) {
      case Form::kLiteral: return expression.literal;
      case Form::kVariable: return variable(expression, scope);
      case Form::kSelect:
      case Form::kIndex: return path(expression, scope);
      case Form::kHas: return presence(expression, scope);
      case Form::kList:
      case Form::kMap: return collection(expression, scope);
      case Form::kAnd:
      case Form::kOr: return junction(expression, scope);
      case Form::kConditional: return conditional(expression, scope);
      case Form::kOrValue: return or_value(expression, scope);
      case Form::kCall: return call(expression, scope);
      case Form::kBind: return binding(expression, scope);
      default: return loop(expression, scope);
    }
  }

 private:
  Value variable(const Expression& use, Scope& scope) {
    Scope& own = scope.of(use);
    if (!own.value) own.value = evaluate(*own.initializer, *own.outer);
    if (!own.value->is(Kind::kOptional) || own.value->content() == nullptr) return *own.value;
    return Value::optional(through_go_value(*own.value->content()));
  }

  /// cel-go reads an optional variable's content as a plain Go value, and cannot turn every such value back.
  Value through_go_value(const Value& content) {
    constexpr std::string_view kFault = "unsupported conversion to ref.Val: ({}){}";
    if (content.is(Kind::kVersion)) {
      budget_.spend_on_bytes(content.as_version().text.size());
      return Error{fmt::format(kFault, "semver.Version", content.as_version().text)};
    }
    if (content.is(Kind::kQuantity)) {
      return Error{fmt::format(kFault, "*resource.Quantity", content.as_quantity().canonical_text())};
    }
    if (!content.is(Kind::kMap)) return content;
    List entries;  // Without the empty map for unknown domains.
    for (const Value& key : content.as_map().keys()) entries.insert(entries.end(), {key, *content.as_map().find(key)});
    return map_of_entries(entries);
  }

  Value map_of_entries(const List& keys_and_values) {
    budget_.spend_on_elements(keys_and_values.size() + 1);
    for (const Value& each : keys_and_values)
      budget_.spend_on_bytes(each.is(Kind::kString) ? each.as_string().size() : 0);
    return {std::make_shared<const LiteralMap>(keys_and_values)};
  }

  Value binding(const Expression& bind, Scope& scope) {
    Scope inner{.outer = &scope, .initializer = bind.operands.data()};
    return evaluate(bind.operands[1], inner);
  }

  Value path(const Expression& end, Scope& scope) {
    bool is_optional = false;
    std::optional<Value> found = follow(end, scope, is_optional);
    return is_optional && !is_error(found) ? Value::optional(std::move(found)) : *found;
  }

  /// As a branch of `?:`, cel-go's `has` of an optional gives that optional and not a bool.
  Value presence(const Expression& has, Scope& scope, bool is_branch = false) {
    bool is_optional = false;
    std::optional<Value> found = follow(has.operands[0], scope, is_optional);
    if (found && !is_error(found)) found = look_up(*found, has.operands[1].literal);
    if (is_error(found)) return *found;
    return is_branch && is_optional ? Value::optional(std::move(found)) : Value(found.has_value());
  }

  /// Walks a chain of fields and keys. From its first optional step on, what is missing is nothing and not an error.
  std::optional<Value> follow(const Expression& step, Scope& scope, bool& is_optional) {
    if (step.form != Form::kSelect && step.form != Form::kIndex) {
      const Value start = evaluate(step, scope);
      is_optional = start.is(Kind::kOptional);
      if (!is_optional) return start;
      return start.content() != nullptr ? std::optional(*start.content()) : std::nullopt;
    }
    std::optional<Value> object = follow(step.operands[0], scope, is_optional);
    if (!object || is_error(object)) return object;
    const Value key = evaluate(step.operands[1], scope);
    if (key.is(Kind::kError)) return key;
    if (key.is(Kind::kString)) budget_.spend_on_bytes(key.as_string().size());
    is_optional |= step.is_optional;
    std::optional<Value> found = look_up(*object, key);
    if (found || is_optional) return found;
    return Error{(object->is(Kind::kList) ? "index out of bounds: " : "no such key: ") + scalar_text(key)};
  }

  Value collection(const Expression& literal, Scope& scope) {
    budget_.spend_on_elements(literal.operands.size() + 1);
    List elements;
    for (const Expression& operand : literal.operands) {
      const Value& element = elements.emplace_back(evaluate(operand, scope));
      if (element.is(Kind::kError)) return element;
    }
    return literal.form == Form::kMap ? map_of_entries(elements) : Value(std::move(elements));
  }

  Value junction(const Expression& expression, Scope& scope) {
    Junction junction(expression.form == Form::kOr);
    for (const Expression& term : expression.operands) {
      if (junction.is_decided_by(evaluate(term, scope))) break;
    }
    return junction.result();
  }

  Value conditional(const Expression& choice, Scope& scope) {
    const Value condition = evaluate(choice.operands[0], scope);
    if (!condition.is(Kind::kBool)) return error_of_condition(condition);
    const Expression& branch = choice.operands[condition.as_bool() ? 1 : 2];
    return branch.form == Form::kHas ? presence(branch, scope, true) : evaluate(branch, scope);
  }

  Value or_value(const Expression& call, Scope& scope) {
    Value receiver = evaluate(call.operands[0], scope);
    if (!receiver.is(Kind::kOptional)) return receiver;
    return receiver.content() != nullptr ? *receiver.content() : evaluate(call.operands[1], scope);
  }

  Value call(const Expression& call, Scope& scope) {
    std::array<Value, kMostArguments> arguments;
    std::size_t count = 0;
    for (const Expression& operand : call.operands) arguments[count++] = evaluate(operand, scope);
    if (arguments[0].is(Kind::kList) && call.name == "_+_") forbid_reuse_if_appended(call.operands[0], scope);
    return dispatch(call.overloads, {call.name, std::span(arguments).first(count), budget_, call.pattern.get()});
  }

  Value loop(const Expression& macro, Scope& scope) {
    Value range = evaluate(macro.operands[0], scope);
    if (range.is(Kind::kError)) return range;
    if (range.is(Kind::kMap)) {
      range = range.as_map().keys();
      budget_.spend(range.as_list().size());
    }
    if (!range.is(Kind::kList)) return Error{fmt::format("got '{}', expected iterable type", go_type_of(range))};
    Scope inner{.outer = &scope};
    if (macro.form != Form::kAll && macro.form != Form::kExists) return gather(macro, range.as_list(), inner);
    Junction junction(macro.form == Form::kExists);
    for (const Value& element : range.as_list()) {
      inner.value = element;
      if (junction.is_decided_by(evaluate(macro.operands[1], inner))) break;
    }
    return junction.result();
  }

  /// Of several errors, cel-go's expansion of the macro keeps the condition's last, or else the new elements' first.
  Value gather(const Expression& macro, const List& range, Scope& inner) {
    List gathered;
    std::optional<Value> error;
    for (const Value& element : range) {
      inner.value = element;
      const Value condition = evaluate(macro.operands[1], inner);
      if (!condition.is(Kind::kBool)) {
        error = error_of_condition(condition);
      } else if (condition.as_bool()) {
        budget_.spend_on_elements(1);
        gathered.push_back(macro.form == Form::kTransform ? evaluate(macro.operands[2], inner) : element);
        if (!error && gathered.back().is(Kind::kError)) error = gathered.back();
      }
    }
    if (error) return *error;
    return macro.form == Form::kExistsOne ? Value(gathered.size() == 1) : Value(std::move(gathered));
  }

  Budget budget_;
};

}  // namespace

Value evaluate(const Expression& root, const Map& device) {
  Scope outermost{.value = Value::borrow(device)};
  return Evaluator().evaluate(root, outermost);
}

}  // namespace stowage::cel
