#include "io/read/operators/template.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

namespace stowage::io {
namespace {

constexpr double kMostRepeats = 20'000;
constexpr std::array<std::string_view, 5> kDirectives = {"$for", "$let", "$if", "$from", "$replace"};

bool is_directive(std::string_view key) { return key.starts_with('$') && is_variable_name(key.substr(1)); }

std::string_view without_spaces(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(' ')));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

std::size_t count_repeats(const Value& source) {
  if (source.kind() != Value::Kind::kScalar) return source.children().size();
  const double count = source.number();
  if (count < 0 || count > kMostRepeats || count != std::floor(count))
    source.fail("expected a whole number from 0 to the limit of 20,000, found " + in_quotes(source.text()));
  return static_cast<std::size_t>(count);
}

void visit_flattened(const Value& value, Evaluation& evaluation, absl::FunctionRef<void(const Value&)> visit) {
  evaluation.spend(1);
  if (value.kind() == Value::Kind::kSequence) {
    for (const auto& [key, item] : value.children()) visit_flattened(item, evaluation, visit);
  } else if (!value.is_null()) {
    visit(value);
  }
}

}  // namespace

Template::Text::Text(std::string_view text, const VariableNames& names, Field field) : source_(text) {
  std::string literal;
  for (std::size_t start = 0; (start = text.find("$(")) != std::string_view::npos;) {
    const bool is_escaped = start > 0 && text[start - 1] == '$';
    literal += text.substr(0, start);
    text.remove_prefix(start + 2);
    if (is_escaped) {
      literal += '(';
    } else {
      literals_.push_back(Value::of_text(std::exchange(literal, {})));
      expressions_.push_back(Expression::parse(text, names, field));
    }
  }
  literals_.push_back(Value::of_text(literal.append(text)));
}

Value Template::Text::evaluate(Evaluation& evaluation) const try {
  if (expressions_.empty()) return literals_.front();
  if (expressions_.size() == 1 && literals_[0].is_empty() && literals_[1].is_empty())
    return expressions_.front().evaluate(evaluation);
  std::string text(literals_.front().text());
  for (std::size_t i = 0; i < expressions_.size(); ++i) {
    const Value part = expressions_[i].evaluate(evaluation);
    evaluation.spend(part.required_text().size());
    text.append(part.text()).append(literals_[i + 1].text());
  }
  return Value::of_text(std::move(text));
} catch (ValueError& error) {
  if (error.place.object == nullptr) error.problem = fmt::format("in {}: {}", in_quotes(source_), error.problem);
  throw;
}

Template::Template(Field field, VariableNames& names, bool is_item) : kind_(field.kind()) {
  const std::size_t outer = names.size();
  if (kind_ == Element::Kind::kScalar) {
    text_ = Text(field.text(), names, field);
  } else if (kind_ == Element::Kind::kSequence) {
    for (const Field item : field.items()) children_.push_back(Template(item, names, true));
  } else if (kind_ == Element::Kind::kMapping) {
    read_directives(field, names, is_item);
    for (const Field member : field.members()) {
      if (is_directive(member.key())) continue;
      keys_.emplace_back(member.key(), names, member);
      children_.emplace_back(member, names);
    }
  }
  names.resize(outer);
}

void Template::read_directives(Field mapping, VariableNames& names, bool is_item) {
  for (const Field member : mapping.members()) {
    if (is_directive(member.key()) && std::ranges::count(kDirectives, member.key()) == 0)
      member.fail(fmt::format("is not a directive; expected one of {}", fmt::join(kDirectives, ", ")));
  }
  if (const Field loop = mapping["$for"]) {
    if (!is_item) loop.fail("belongs in an item of a list");
    read_loop(loop, names);
  }
  bindings_ = bindings_in(mapping["$let"], names);
  if (const Field condition = mapping["$if"]) condition_.emplace(condition.text(), names, condition);
  replaces_ = static_cast<bool>(mapping["$replace"]);
  if (replaces_ && mapping["$from"]) mapping["$replace"].fail("cannot stand beside $from");
  if (const Field base = mapping[replaces_ ? "$replace" : "$from"]) base_.emplace_back(base, names);
}

void Template::read_loop(Field loop, VariableNames& names) {
  constexpr std::string_view kIn = " in ";
  const std::string_view text = loop.text();
  const std::string_view variables = text.substr(0, text.find(kIn));
  const std::size_t comma = variables.find(',');
  const std::string_view key = comma == std::string_view::npos ? "" : without_spaces(variables.substr(0, comma));
  const std::string_view item = without_spaces(variables.substr(comma + 1));
  if (variables == text || !is_variable_name(item) || (!key.empty() && !is_variable_name(key)))
    loop.fail("expected ITEM in $(...) or KEY, ITEM in $(...), found " + in_quotes(text));
  loop_.emplace(without_spaces(text.substr(variables.size() + kIn.size())), names, loop);
  names.emplace_back(key);
  names.emplace_back(item);
}

std::vector<Template> Template::bindings_in(Field mapping, VariableNames& names) {
  std::vector<Template> bindings;
  for (const Field member : mapping.members()) {
    if (!is_variable_name(member.key())) member.fail("a variable's name has only letters, digits and underscores");
    bindings.emplace_back(member, names);
    names.emplace_back(member.key());
  }
  return bindings;
}

void Template::bind(const std::vector<Template>& bindings, Evaluation& evaluation) {
  for (const Template& binding : bindings) evaluation.variables.push_back(binding.evaluate(evaluation));
}

/// Returns whether its condition holds.
bool Template::enter(Evaluation& evaluation) const {
  evaluation.spend(1);
  bind(bindings_, evaluation);
  return !condition_ || condition_->evaluate(evaluation).boolean();
}

Value Template::evaluate(Evaluation& evaluation) const {
  const std::size_t outer = evaluation.variables.size();
  Value value = enter(evaluation) ? body(evaluation) : Value();
  evaluation.variables.resize(outer);
  return value;
}

void Template::for_each(Evaluation& evaluation, absl::FunctionRef<void(const Value&)> visit) const {
  if (!loop_) return visit_once(evaluation, visit);
  const Value source = loop_->evaluate(evaluation);
  std::vector<Value>& variables = evaluation.variables;
  for (std::size_t i = 0, count = count_repeats(source); i < count; ++i) {
    const Value number = Value::of_text(std::to_string(i));
    variables.push_back(source.kind() == Value::Kind::kMapping ? Value::of_text(source.children()[i].first) : number);
    variables.push_back(source.kind() == Value::Kind::kScalar ? number : source.children()[i].second);
    visit_once(evaluation, visit);
    variables.resize(variables.size() - 2);
  }
}

void Template::visit_once(Evaluation& evaluation, absl::FunctionRef<void(const Value&)> visit) const {
  const std::size_t outer = evaluation.variables.size();
  if (enter(evaluation)) {
    if (kind_ == Element::Kind::kSequence) {
      for (const Template& item : children_) item.for_each(evaluation, visit);
    } else if (children_.empty() && !base_.empty() && !replaces_) {
      base_.front().for_each(evaluation, visit);
    } else {
      visit_flattened(body(evaluation), evaluation, visit);
    }
  }
  evaluation.variables.resize(outer);
}

Value Template::body(Evaluation& evaluation) const {
  if (kind_ == Element::Kind::kNull) return {};
  if (kind_ == Element::Kind::kScalar) return text_.evaluate(evaluation);
  Value::Children children;
  if (kind_ == Element::Kind::kSequence) {
    for (const Template& item : children_)
      item.for_each(evaluation, [&](const Value& each) { children.emplace_back("", each); });
    return Value::list(std::move(children));
  }
  for (std::size_t i = 0; i < children_.size(); ++i) {
    Value member = children_[i].evaluate(evaluation);
    if (!member.is_null()) children.emplace_back(keys_[i].evaluate(evaluation).required_text(), std::move(member));
  }
  if (base_.empty()) return Value::mapping(std::move(children));
  Value value = base_.front().evaluate(evaluation);
  if (!children_.empty()) {
    evaluation.spend(value.weight());
    value = value.merged_with(Value::mapping(std::move(children)));
  }
  return replaces_ ? value.replacing() : value;
}

}  // namespace stowage::io
