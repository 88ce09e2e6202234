// YAML or JSON with expressions and directives in it. docs/workload-kinds.md describes the language.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/functional/function_ref.h>

#include "io/read/operators/expression.h"

namespace stowage::io {

/// The constructors throw FieldError, and the rest ValueError.
class Template {
 public:
  /// Always null.
  Template() = default;
  /// Leaves `names` as it finds them.
  Template(Field field, VariableNames& names) : Template(field, names, false) {}
  /// One for each member of the mapping, whose keys are added to `names`.
  static std::vector<Template> bindings_in(Field mapping, VariableNames& names);

  Value evaluate(Evaluation& evaluation) const;
  /// Visits the items that it would add to a list, without holding them all.
  void for_each(Evaluation& evaluation, absl::FunctionRef<void(const Value&)> visit) const;
  /// Adds their values to the variables.
  static void bind(const std::vector<Template>& bindings, Evaluation& evaluation);

 private:
  class Text {
   public:
    Text() = default;
    Text(std::string_view text, const VariableNames& names, Field field);

    /// An expression that is all of the text keeps its type.
    Value evaluate(Evaluation& evaluation) const;

   private:
    std::string source_;
    std::vector<Expression> expressions_;
    std::vector<Value> literals_;  ///< Before, between and after them.
  };

  Template(Field field, VariableNames& names, bool is_item);
  void read_directives(Field mapping, VariableNames& names, bool is_item);
  void read_loop(Field loop, VariableNames& names);
  bool enter(Evaluation& evaluation) const;
  void visit_once(Evaluation& evaluation, absl::FunctionRef<void(const Value&)> visit) const;
  Value body(Evaluation& evaluation) const;

  Element::Kind kind_ = Element::Kind::kNull;
  Text text_;
  std::vector<Text> keys_;
  std::vector<Template> children_;
  // The directives, in the order in which they apply.
  std::optional<Text> loop_;
  std::vector<Template> bindings_;
  std::optional<Text> condition_;
  std::vector<Template> base_;  ///< At most one.
  bool replaces_ = false;
};

}  // namespace stowage::io
