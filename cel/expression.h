#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "cel/value.h"

namespace stowage::cel {

struct Overload;
class Pattern;

/// Each comment lists the operands.
enum class Form : std::uint8_t {
  kLiteral,
  kVariable,
  kList,         ///< The elements.
  kMap,          ///< Keys and values in turn.
  kSelect,       ///< The object, and the field's name as a literal.
  kHas,          ///< The same.
  kIndex,        ///< The object and the key.
  kAnd,          ///< Two or more terms.
  kOr,           ///< The same.
  kConditional,  ///< The condition and the two branches.
  kOrValue,      ///< The optional and the default.
  kCall,         ///< Any receiver, and the arguments. The other operators are calls too.
  kBind,         ///< The variable's value, and the body.
  kAll,          ///< The range and the condition.
  kExists,       ///< The same.
  kExistsOne,    ///< The same.
  kFilter,       ///< The same.
  kTransform,    ///< The macro `map`: the range, a condition, and the new element.
};

struct Expression {
  Form form = Form::kLiteral;
  bool is_optional = false;  ///< `.?` or `[?`.
  bool is_method = false;
  int height = 0;
  std::size_t offset = 0;  ///< In the source.
  std::string name;        ///< Of the function, or of the variable that is read or declared.
  Value literal;
  std::vector<Expression> operands;

  // The checker fills in the rest.
  std::size_t scopes_out = 0;  ///< How many declarations lie between a variable and its own.
  std::vector<const Overload*> overloads;
  std::shared_ptr<const Pattern> pattern;  ///< Of a `matches` with a literal.
};

}  // namespace stowage::cel
