// What stands between `$(` and `)` in a WorkloadKind. docs/workload-kinds.md describes the language.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/read/operators/value.h"

namespace stowage::io {

/// The names of the variables in scope, outermost first.
using VariableNames = std::vector<std::string>;

/// The state of the work on one object.
struct Evaluation {
  static constexpr std::size_t kMostSteps = 20'000'000;

  /// Throws ValueError past the limit.
  void spend(std::size_t steps);

  std::vector<Value> variables;  ///< As in VariableNames.
  /// Both look in the object's namespace, for a custom resource and for a kind that stowage reads.
  std::function<Value(std::string_view group, std::string_view kind, std::string_view name)> lookup;
  std::function<bool(std::string_view kind, std::string_view name)> exists;
  std::size_t steps_taken = 0;
};

class Expression {
 public:
  /// Takes an expression and its closing parenthesis off the front of `rest`, which is part of `field`'s text or key.
  /// Throws FieldError.
  static Expression parse(std::string_view& rest, const VariableNames& names, Field field);

  /// Throws ValueError.
  Value evaluate(Evaluation& evaluation) const;

  /// Each is evaluated when it is asked for.
  struct Arguments {
    Value operator[](std::size_t index) const { return all[index].evaluate(evaluation); }
    std::size_t size() const { return all.size(); }

    std::span<const Expression> all;
    Evaluation& evaluation;
  };
  using Function = Value (*)(const Arguments&);

 private:
  class Parser;

  // It is a call if it has a function, else a variable if it has a slot, and else a constant.
  Function function_ = nullptr;
  std::vector<Expression> arguments_;
  std::ptrdiff_t slot_ = -1;
  Value constant_;
};

bool is_variable_name(std::string_view text);

}  // namespace stowage::io
