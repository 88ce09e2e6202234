#include "io/read/decode_policy.h"

#include "controlplane/quota_tree.h"
#include "io/read/decode_rules.h"
#include "model/kinds.h"
#include "stowage/v1/fields.h"

namespace stowage::io {
namespace {

/// Every field is optional, so a misspelt or misplaced one would lift a rule unseen.
Field checked_spec(Field object, std::span<const std::string_view> fields) {
  const Field version = object["apiVersion"];
  if (!version.text().empty()) version.choice({kKindOf<Queue>.versions.front()});
  object.allow_only({"apiVersion", "kind", "metadata", "spec", "status"});
  object["spec"].allow_only(fields);
  return object["spec"];
}

LabelSelector decode_nodes(Field selector) { return decode_label_selector(selector).value_or(LabelSelector{}); }

std::optional<std::int32_t> decode_at_least(std::int32_t least, Field field) {
  return field ? std::optional(field.int32(least)) : std::nullopt;
}

NameFilter decode_name_filter(Field field) {
  NameFilter filter;
  for (const Field item : field.items()) {
    const bool excludes = item.text().starts_with('!');
    const std::string_view name = item.text().substr(excludes ? 1 : 0);
    if (name.empty()) item.fail("must name something; YAML needs quotes around \"!name\"");
    if (name != "*" && name.find_first_of("*?{}, ") != std::string_view::npos)
      item.fail(in_quotes(item.text()) + " is not one name, \"!name\" or \"*\"");
    (excludes ? filter.excluded : filter.included).emplace_back(name);
  }
  return filter;
}

LimitRule decode_limit_rule(Field field) {
  field.allow_only(proto::kLimitSetRule.fields);
  LimitRule rule{decode_name_filter(field["users"]), decode_name_filter(field["queues"]),
                 decode_nodes(field["nodeSelector"])};
  for (const Field each : field["per"].items())
    *std::array{&rule.per_user, &rule.per_queue, &rule.per_node}.at(each.choice({"user", "queue", "node"})) = true;
  rule.limits = decode_amounts(field["limit"]);
  return rule;
}

}  // namespace

Amounts decode_amounts(Field field) {
  Amounts amounts;
  for (const Field each : field.members()) {
    const std::string_view resource = each.key();
    if (resource != kCpu && resource != kPods && !is_counted_in_bytes(resource) && !is_scalar_resource(resource))
      each.fail("is not a resource, such as pods, cpu, memory or nvidia.com/gpu");
    each.required_text();
    const Thousandths quantity = decode_quantity(each);
    if (resource != kCpu && !is_counted_in_bytes(resource) && quantity % 1000 != 0) each.fail("must be a whole number");
    amounts.emplace(resource, resource == kCpu ? to_thousandths(quantity) : round_up_to_units(quantity));
  }
  return amounts;
}

Queue decode_as(As<Queue>, Field object) {
  const Field spec = checked_spec(object, proto::kQueueSpec.fields);
  Queue queue{.key = decode_own_name(object),
              .parent = std::string(spec["parent"].text()),
              .borrows = spec["borrow"].boolean_or(false),
              .nodes = decode_nodes(spec["nodeSelector"]),
              .slots_per_node = decode_at_least(0, spec["slotsPerNode"]),
              .is_round_robin = spec["nodeOrder"].choice_or_first({"Score", "RoundRobin"}) == 1,
              .reclaims = spec["reclaim"].boolean_or(false)};
  if (const Field share = spec["share"]) {
    if (spec["quota"]) share.fail("contradicts spec.quota; a queue has one or the other");
    queue.share = parse_share(share.text());
    if (!queue.share) share.fail(in_quotes(share.text()) + " is not a fraction from 0 to 1, such as 0.25 or 1/3");
  }
  if (spec["quota"]) queue.quota = decode_amounts(spec["quota"]);
  for (const Field each : spec["subordinateTo"].items()) {
    each.allow_only(proto::kQueueSuperior.fields);
    queue.superiors.push_back({std::string(decode_name(each["queue"])), decode_at_least(1, each["threshold"])});
  }
  return queue;
}

QueuePolicy decode_as(As<QueuePolicy>, Field object) {
  constexpr std::int32_t kMostBookings = 10'000;
  const Field spec = checked_spec(object, proto::kQueuePolicySpec.fields);
  QueuePolicy policy{.key = decode_own_name(object),
                     .pool = decode_nodes(spec["poolSelector"]),
                     .most_bookings = spec["maxReservations"] ? spec["maxReservations"].int32(0, kMostBookings) : 0,
                     .default_run_seconds = decode_at_least(1, spec["defaultRunSeconds"]),
                     .now = decode_time(spec["now"]),
                     .omits_units = spec["units"].members().empty()};
  if (!policy.omits_units) policy.units = decode_amounts(spec["units"]);
  for (const Field unit : spec["units"].members()) {
    if (decode_quantity(unit) == 0) unit.fail("must be above 0");
  }
  return policy;
}

LimitSet decode_as(As<LimitSet>, Field object) {
  const Field spec = checked_spec(object, proto::kLimitSetSpec.fields);
  LimitSet set{decode_own_name(object)};
  for (const Field rule : spec["rules"].items()) set.rules.push_back(decode_limit_rule(rule));
  return set;
}

bool asks_for_booking(Field metadata) {
  for (const Field annotation : metadata["annotations"].members()) {
    if (annotation.key() == kReserveAnnotation) return annotation.boolean_or(false);
  }
  return false;
}

std::int32_t decode_run_seconds(Field spec) {
  const Field deadline = spec["activeDeadlineSeconds"];
  if (!deadline) return 0;
  const std::int64_t seconds = parse_integer(deadline.text()).value_or(0);
  return seconds >= 1 && seconds <= INT32_MAX ? static_cast<std::int32_t>(seconds) : -1;
}

bool has_idle_policy_marks(Field object, const Pod& pattern) {
  const Field metadata = object["metadata"];
  const auto is_idle = [&](std::string_view label) {
    return metadata["labels"][label] && !pattern.labels.contains(label);
  };
  const bool is_queued = pattern.labels.contains(kQueueLabel) || pattern.reserves;
  return is_idle(kQueueLabel) || is_idle(kUserLabel) || (asks_for_booking(metadata) && !pattern.reserves) ||
         (is_queued && object["spec"]["activeDeadlineSeconds"] && pattern.run_seconds == 0);
}

}  // namespace stowage::io
