#include "io/read/decode_rules.h"

#include <algorithm>
#include <chrono>

#include <absl/time/time.h>

#include "model/stable_hash.h"
#include "stowage/v1/fields.h"

namespace stowage::io {
namespace {

Requirement decode_requirement(Field field, std::size_t op) {
  Requirement requirement{std::string(field["key"].required_text()), static_cast<Operator>(op),
                          field["values"].texts()};
  const std::size_t count = requirement.values.size();
  switch (requirement.op) {
    case Operator::kIn:
    case Operator::kNotIn:
      if (count == 0) field["values"].fail("must have a value for In and NotIn");
      break;
    case Operator::kExists:
    case Operator::kDoesNotExist:
      if (count != 0) field["values"].fail("must be empty for Exists and DoesNotExist");
      break;
    case Operator::kGt:
    case Operator::kLt:
      if (count != 1) field["values"].fail("must have exactly one value for Gt and Lt");
  }
  return requirement;
}

NodeSelectorTerm decode_node_term(Field field) {
  field.allow_only(proto::kNodeAffinityTerm.fields);
  NodeSelectorTerm term;
  for (const Field each : field["matchExpressions"].items()) {
    const std::size_t op = each["operator"].choice(kOperatorNames);
    term.labels.push_back(decode_requirement(each, op));
  }
  for (const Field each : field["matchFields"].items()) {
    each["key"].choice({"metadata.name"});
    term.name.push_back(decode_requirement(each, each["operator"].choice({"In", "NotIn"})));
    if (term.name.back().values.size() != 1) each["values"].fail("must have exactly one value in matchFields");
  }
  return term;
}

PodAffinityTerm decode_pod_term(Field field, PodAffinityTerm::Kind kind, int weight) {
  return {.kind = kind,
          .weight = weight,
          .topology_key = std::string(field["topologyKey"].required_text()),
          .selector = decode_label_selector(field["labelSelector"]),
          .namespaces = field["namespaces"].texts(),
          .namespace_selector = decode_label_selector(field["namespaceSelector"]),
          .match_label_keys = field["matchLabelKeys"].texts(),
          .mismatch_label_keys = field["mismatchLabelKeys"].texts()};
}

/// A time as the API server writes it, which every pod has several of. absl::ParseTime is far slower.
std::optional<std::int64_t> parse_utc_seconds(std::string_view text) {
  const auto fits = [](char c, char pattern) { return pattern == '0' ? c >= '0' && c <= '9' : c == pattern; };
  if (!std::ranges::equal(text, std::string_view("0000-00-00T00:00:00Z"), fits)) return std::nullopt;
  const auto two_digits = [&](std::size_t at) { return (text[at] - '0') * 10 + (text[at + 1] - '0'); };
  const auto date = std::chrono::year(two_digits(0) * 100 + two_digits(2)) / two_digits(5) / two_digits(8);
  if (!date.ok() || two_digits(11) > 23 || two_digits(14) > 59 || two_digits(17) > 59) return std::nullopt;
  const std::int64_t days = std::chrono::sys_days(date).time_since_epoch().count();
  return ((days * 24 + two_digits(11)) * 60 + two_digits(14)) * 60 + two_digits(17);
}

}  // namespace

std::optional<std::string> fault_in_name(std::string_view name) {
  constexpr std::size_t kLongestName = 253;
  if (name.empty()) return "is required";
  if (name.size() > kLongestName) return in_quotes(name) + " is longer than 253 bytes";
  if (std::ranges::any_of(name, [](unsigned char c) { return c < ' ' || c == 0x7f || c == '/'; })) {
    return in_quotes(name) + " has a slash or a control character";
  }
  return std::nullopt;
}

std::string_view decode_name(Field name) {
  if (auto fault = fault_in_name(name.text())) name.fail(*std::move(fault));
  return name.text();
}

std::string decode_own_name(Field object) { return std::string(decode_name(object["metadata"]["name"])); }

std::string_view decode_namespace_in(Field metadata) {
  const Field ns = metadata["namespace"];
  return ns.text().empty() ? "default" : decode_name(ns);
}

std::string decode_qualified_name(Field metadata) {
  return std::string(decode_namespace_in(metadata)).append("/").append(decode_name(metadata["name"]));
}

std::uint64_t decode_uid(Field uid) { return uid.text().empty() ? 0 : stable_hash(uid.text()); }

std::optional<Field> find_controller(Field metadata) {
  for (const Field owner : metadata["ownerReferences"].items()) {
    if (owner["controller"].boolean_or(false)) return owner;
  }
  return std::nullopt;
}

std::optional<std::string_view> find_annotation(Field metadata, std::string_view key) {
  std::optional<std::string_view> last;
  for (const Field annotation : metadata["annotations"].members()) {
    if (annotation.key() == key) last = annotation.text();
  }
  return last;
}

Labels decode_labels(Field labels) {
  std::vector<Labels::Label> decoded;
  decoded.reserve(labels.members().size());
  for (const Field label : labels.members()) {
    if (decoded.emplace_back(label.key(), label.text()).second.starts_with("{{")) label.fail("is not a label's value");
  }
  return Labels::from(std::move(decoded));
}

std::optional<LabelSelector> decode_label_selector(Field selector) {
  if (!selector) return std::nullopt;
  selector.allow_only(proto::kLabelSelector.fields);  // Anything else would leave it matching everything.
  LabelSelector decoded = LabelSelector::requiring(decode_labels(selector["matchLabels"]));
  for (const Field each : selector["matchExpressions"].items()) {
    const std::size_t op = each["operator"].choice({"In", "NotIn", "Exists", "DoesNotExist"});
    decoded.requirements.push_back(decode_requirement(each, op));
  }
  return decoded;
}

Thousandths decode_quantity(Field quantity) {
  if (!quantity) return 0;
  std::string_view text = quantity.text();
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  const auto amount = parse_quantity(text);
  if (!amount) quantity.fail(in_quotes(quantity.text()) + " is not a quantity, such as 500m, 2, 1.5Gi or 1G");
  if (*amount < 0) quantity.fail(in_quotes(text) + " is negative");
  return *amount;
}

std::optional<std::int64_t> decode_time(Field field) {
  if (field.text().empty()) return std::nullopt;
  if (const auto seconds = parse_utc_seconds(field.text())) return seconds;
  absl::Time time;
  if (!absl::ParseTime(absl::RFC3339_full, std::string(field.text()), &time, nullptr) &&
      !absl::ParseTime("%Y-%m-%d %H:%M:%E*S%Ez", std::string(field.text()), &time, nullptr)) {  // As PyYAML writes it.
    field.fail(in_quotes(field.text()) + " is not a time, such as 2025-06-01T12:00:00Z");
  }
  return absl::ToUnixSeconds(time);
}

TaintEffect decode_taint_effect(Field effect) { return static_cast<TaintEffect>(effect.choice(kTaintEffectNames)); }

Taint decode_taint(Field taint) {
  return {std::string(taint["key"].required_text()), std::string(taint["value"].text()),
          decode_taint_effect(taint["effect"])};
}

Toleration decode_toleration(Field field) {
  Toleration toleration{.key = std::string(field["key"].text())};
  if (field["operator"].choice_or_first({"Equal", "Exists"}) == 0) toleration.value = field["value"].text();
  if (!field["effect"].text().empty()) toleration.effect = decode_taint_effect(field["effect"]);
  toleration.expires = static_cast<bool>(field["tolerationSeconds"]);
  return toleration;
}

bool decode_may_preempt(Field preemption_policy) {
  return preemption_policy.choice_or_first({"PreemptLowerPriority", "Never"}) == 0;
}

std::vector<NodeSelectorTerm> decode_required_terms(Field required) {
  std::vector<NodeSelectorTerm> terms;
  for (const Field term : required["nodeSelectorTerms"].items()) terms.push_back(decode_node_term(term));
  if (required && terms.empty()) required["nodeSelectorTerms"].fail("must have at least one term");
  return terms;
}

NodeAffinity decode_node_affinity(Field affinity) {
  NodeAffinity decoded{.required = decode_required_terms(affinity[kRequired])};
  for (const Field each : affinity[kPreferred].items()) {
    decoded.preferred.push_back({each["weight"].int32(1, 100), decode_node_term(each["preference"])});
  }
  return decoded;
}

std::vector<SpreadConstraint> decode_spread_constraints(Field constraints) {
  std::vector<SpreadConstraint> decoded;
  for (const Field each : constraints.items()) {
    SpreadConstraint constraint{
        .topology_key = std::string(each["topologyKey"].required_text()),
        .max_skew = each["maxSkew"].int32(1),
        .hard = each["whenUnsatisfiable"].choice_or_first({"DoNotSchedule", "ScheduleAnyway"}) == 0,
        .selector = decode_label_selector(each["labelSelector"]),
        .match_label_keys = each["matchLabelKeys"].texts(),
        .min_domains = each["minDomains"] ? each["minDomains"].int32(1) : 1,
        .honors_node_affinity = each["nodeAffinityPolicy"].choice_or_first({"Honor", "Ignore"}) == 0,
        .honors_taints = each["nodeTaintsPolicy"].choice_or_first({"Ignore", "Honor"}) == 1};
    for (const SpreadConstraint& earlier : decoded) {
      if (earlier.topology_key == constraint.topology_key && earlier.hard == constraint.hard) {
        each["topologyKey"].fail("repeats an earlier constraint's topologyKey and whenUnsatisfiable");
      }
    }
    decoded.push_back(std::move(constraint));
  }
  return decoded;
}

std::vector<PodAffinityTerm> decode_pod_affinity(Field affinity) {
  using Kind = PodAffinityTerm::Kind;
  std::vector<PodAffinityTerm> terms;
  const auto decode = [&](Field field, Kind required, Kind preferred) {
    for (const Field each : field[kRequired].items()) terms.push_back(decode_pod_term(each, required, 0));
    for (const Field each : field[kPreferred].items()) {
      terms.push_back(decode_pod_term(each["podAffinityTerm"], preferred, each["weight"].int32(1, 100)));
    }
  };
  decode(affinity["podAffinity"], Kind::kRequired, Kind::kPreferred);
  decode(affinity["podAntiAffinity"], Kind::kRequiredAnti, Kind::kPreferredAnti);
  return terms;
}

}  // namespace stowage::io
