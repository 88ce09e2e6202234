#include "whatif/node_query.h"

#include <algorithm>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "model/errors.h"
#include "model/spelling.h"

namespace stowage::whatif {
namespace {

/// As `kubectl get nodes -o name` writes it.
constexpr std::string_view kNodePrefix = "node/";

std::string trimmed(std::string_view text) { return std::string(absl::StripAsciiWhitespace(std::string(text))); }

/// Splits at the commas that are not in parentheses.
std::vector<std::string> terms_of(std::string_view query) {
  std::vector<std::string> terms(1);
  bool is_in_set = false;
  for (const char c : query) {
    is_in_set = c == '(' || (is_in_set && c != ')');
    if (c == ',' && !is_in_set) {
      terms.emplace_back();
    } else {
      terms.back() += c;
    }
  }
  std::ranges::transform(terms, terms.begin(), trimmed);
  return terms;
}

Requirement parse_requirement(std::string_view term, std::string_view flag) {
  for (const std::string_view sign : {"!=", "==", "="}) {
    if (const std::size_t at = term.find(sign); at != std::string_view::npos)
      return {trimmed(term.substr(0, at)),
              sign == "!=" ? Operator::kNotIn : Operator::kIn,
              {trimmed(term.substr(at + sign.size()))}};
  }
  const std::size_t open = term.find('(');
  if (open == std::string_view::npos) {
    return term.starts_with('!') ? Requirement{trimmed(term.substr(1)), Operator::kDoesNotExist}
                                 : Requirement{std::string(term), Operator::kExists};
  }
  const std::vector<std::string> words = absl::StrSplit(std::string(term.substr(0, open)), ' ', absl::SkipEmpty());
  if (words.size() != 2 || (words[1] != "in" && words[1] != "notin") || !term.ends_with(')'))
    throw InputError(fmt::format("{}: expected KEY in (A,B) or KEY notin (A,B), found {}", flag, in_quotes(term)));
  return {words[0], words[1] == "in" ? Operator::kIn : Operator::kNotIn,
          terms_of(term.substr(open + 1, term.size() - open - 2))};
}

std::string hint_for(const Requirement& first, const std::vector<Node>& nodes) {
  constexpr std::size_t kMostValuesNamed = 5;
  std::set<std::string> values;
  NearestWord nearest(first.key);
  for (const Node& node : nodes) {
    nearest.consider(node.name);
    const std::string* value = node.labels.find(first.key);
    if (value != nullptr && values.size() < kMostValuesNamed) values.insert(printable(*value));
  }
  if (!values.empty()) return fmt::format("; {} has values such as {}", printable(first.key), fmt::join(values, ", "));
  const std::string hint = first.op == Operator::kExists ? nearest.hint() : "";
  return hint.empty() ? fmt::format("; a zone is {}=NAME", kZoneLabel) : hint;
}

}  // namespace

std::vector<NodeIndex> find_nodes(const std::string& query, const std::vector<Node>& nodes, std::string_view flag) {
  const std::vector<std::string> terms = terms_of(query);
  std::vector<NodeIndex> found;
  std::set<std::string> unknown;
  for (const std::string& term : terms)
    unknown.insert(term.starts_with(kNodePrefix) ? term.substr(kNodePrefix.size()) : term);
  for (NodeIndex node{}; node < nodes.size(); ++node) {
    if (unknown.erase(nodes[node].name) > 0) found.push_back(node);
  }
  if (!found.empty() && !unknown.empty())
    throw InputError(fmt::format("{}: there is no node {}", flag, in_quotes(*unknown.begin())));
  if (!found.empty()) return found;

  LabelSelector selector;
  std::ranges::transform(terms, std::back_inserter(selector.requirements),
                         [&](const std::string& term) { return parse_requirement(term, flag); });
  for (NodeIndex node{}; node < nodes.size(); ++node) {
    if (selector.matches(nodes[node].labels)) found.push_back(node);
  }
  if (!found.empty()) return found;
  throw InputError(fmt::format("{}: {} is no node's name, and selects no node's labels{}", flag, in_quotes(query),
                               hint_for(selector.requirements.front(), nodes)));
}

}  // namespace stowage::whatif
