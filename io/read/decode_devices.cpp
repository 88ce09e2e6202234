#include "io/read/decode_devices.h"

#include <algorithm>
#include <map>

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include "io/read/decode_rules.h"

namespace stowage::io {
namespace {

/// The API server's limits keep a search shallow.
Field::Children at_most(std::size_t most, Field list) {
  if (list.items().size() > most) list.fail(fmt::format("has more than the limit of {} items", most));
  return list.items();
}

template <class Item, class NameOf>
void require_new_name(Field name, const std::vector<Item>& earlier, NameOf name_of) {
  if (std::ranges::count(earlier, name.text(), name_of) > 0) name.fail(in_quotes(name.text()) + " is listed twice");
}

/// Each of many claims mostly has the same few expressions.
DeviceSelector decode_selector(Field expression) {
  constexpr std::size_t kMostRemembered = 1024;
  thread_local absl::flat_hash_map<std::string, DeviceSelector> known;
  DeviceSelector selector{std::string(expression.required_text())};
  if (const auto found = known.find(selector.expression); found != known.end()) return found->second;
  try {
    selector.compiled = cel::Selector::compile(selector.expression);
  } catch (const cel::CompileError& error) {
    if (!error.is_unsupported) expression.fail(error.what());
    selector.unsupported = error.what();
  }
  if (known.size() == kMostRemembered) known.clear();
  return known[selector.expression] = selector;
}

std::vector<DeviceSelector> decode_selectors(Field selectors) {
  std::vector<DeviceSelector> decoded;
  for (const Field each : at_most(32, selectors)) decoded.push_back(decode_selector(each["cel"]["expression"]));
  return decoded;
}

/// Nothing for an effect such as None, which keeps no device from being allocated.
std::optional<Taint> decode_device_taint(Field taint) {
  if (taint["effect"].choice({"NoSchedule", "NoExecute", "None"}) == 2) return std::nullopt;
  return decode_taint(taint);
}

std::vector<DeviceToleration> decode_device_tolerations(Field tolerations) {
  std::vector<DeviceToleration> decoded;
  for (const Field each : tolerations.items()) {
    if (each["effect"].text() == "None") continue;
    decoded.push_back({decode_toleration(each)});
    if (const Field seconds = each["tolerationSeconds"]) decoded.back().seconds = seconds.integer(INT64_MIN, INT64_MAX);
  }
  return decoded;
}

/// Sorted by name. Of two with one name, the later counts.
std::map<std::string_view, Field> members_by_name(Field mapping) {
  std::map<std::string_view, Field> members;
  for (const Field each : mapping.members()) members.insert_or_assign(each.key(), each);
  return members;
}

OwnedQuantities decode_capacity_amounts(Field amounts) {
  OwnedQuantities decoded;
  for (const auto& [name, amount] : members_by_name(amounts)) decoded.emplace_back(name, decode_quantity(amount));
  return decoded;
}

DeviceRequest decode_request(std::string name, Field terms) {
  DeviceRequest request{std::move(name), std::string(decode_name(terms["deviceClassName"])),
                        decode_selectors(terms["selectors"])};
  if (terms["allocationMode"].choice_or_first({"ExactCount", "All"}) == 1) {
    request.count.reset();
  } else if (terms["count"]) {
    request.count = std::max(1, terms["count"].int32(0));
  }
  request.tolerations = decode_device_tolerations(terms["tolerations"]);
  request.capacity = decode_capacity_amounts(terms["capacity"]["requests"]);
  return request;
}

std::vector<DeviceRequest> decode_alternatives(Field request) {
  const std::string name(decode_name(request["name"]));
  std::vector<DeviceRequest> alternatives;
  for (const Field each : at_most(8, request["firstAvailable"])) {
    require_new_name(each["name"], alternatives, &DeviceRequest::last_name);
    alternatives.push_back(decode_request(fmt::format("{}/{}", name, decode_name(each["name"])), each));
  }
  const Field exactly = request["exactly"];
  const bool is_flat = !exactly && !request["deviceClassName"].text().empty();  // As in v1beta1.
  if (alternatives.empty() != (exactly || is_flat)) request.fail("must have one of exactly and firstAvailable");
  for (const std::string_view key :
       {"deviceClassName", "selectors", "allocationMode", "count", "adminAccess", "tolerations", "capacity"}) {
    if (exactly && request[key]) request[key].fail("belongs under exactly");
  }
  if (!alternatives.empty()) return alternatives;
  const Field terms = is_flat ? request : exactly;
  alternatives.push_back(decode_request(name, terms));
  alternatives.back().admin_access = terms["adminAccess"].boolean_or(false);
  return alternatives;
}

DeviceConstraint decode_device_constraint(Field field, const DeviceClaimSpec& spec) {
  const bool is_distinct = !field["distinctAttribute"].text().empty();
  if (is_distinct != field["matchAttribute"].text().empty())
    field.fail("must have one of matchAttribute and distinctAttribute");
  const Field attribute = field[is_distinct ? "distinctAttribute" : "matchAttribute"];
  if (attribute.text().find('/') == std::string_view::npos) attribute.fail("must be DOMAIN/NAME");
  for (const Field name : field["requests"].items()) {
    const DeviceConstraint alone{.requests = {std::string(name.text())}};
    const auto is_covered = [&](const std::vector<DeviceRequest>& alternatives) {
      return std::ranges::any_of(alternatives, [&](const DeviceRequest& each) { return alone.covers(each); });
    };
    if (std::ranges::none_of(spec.requests, is_covered))
      name.fail(in_quotes(name.text()) + " is not a request of this claim");
  }
  return {std::string(attribute.text()), is_distinct, field["requests"].texts()};
}

DeviceClaimSpec decode_device_claim(Field devices) {
  DeviceClaimSpec spec;
  for (const Field each : at_most(32, devices["requests"])) {
    require_new_name(each["name"], spec.requests, [](const auto& earlier) { return earlier.front().first_name(); });
    spec.requests.push_back(decode_alternatives(each));
  }
  for (const Field each : at_most(32, devices["constraints"]))
    spec.constraints.push_back(decode_device_constraint(each, spec));
  return spec;
}

DeviceAllocation decode_allocation(Field field) {
  DeviceAllocation allocation{.reach = {.terms = decode_required_terms(field["nodeSelector"])}};
  if (const auto names = NodeAffinity{.required = allocation.reach.terms}.named_nodes();
      names && names->size() == 1 && !names->front().empty() &&
      allocation.reach.terms == std::vector{NodeAffinity::pin_to(names->front())}) {
    allocation.reach = {names->front()};
  }
  for (const Field each : field["devices"]["results"].items()) {
    DeviceResult& result = allocation.results.emplace_back(
        DeviceResult{std::string(each["request"].text()), std::string(each["driver"].required_text()),
                     std::string(each["pool"].required_text()), std::string(each["device"].required_text()),
                     each["adminAccess"].boolean_or(false)});
    result.tolerations = decode_device_tolerations(each["tolerations"]);
    if (each["shareID"].text().empty()) continue;
    result.share_id = each["shareID"].text();
    result.consumed = decode_capacity_amounts(each["consumedCapacity"]);
  }
  return allocation;
}

/// Of a slice or a device. Nothing if it has none of the three fields.
std::optional<NodeReach> decode_reach(Field field) {
  NodeReach reach{std::string(field["nodeName"].text()), decode_required_terms(field["nodeSelector"])};
  if (reach.terms.size() > 1) field["nodeSelector"]["nodeSelectorTerms"].fail("must have exactly one term");
  const std::size_t ways =
      reach.terms.size() + (reach.node.empty() ? 0 : 1) + (field["allNodes"].boolean_or(false) ? 1 : 0);
  if (ways > 1) field.fail("must have only one of nodeName, nodeSelector and allNodes");
  return ways == 1 ? std::optional(std::move(reach)) : std::nullopt;
}

cel::Attribute decode_attribute(Field value) {
  const bool is_there[] = {bool(value["int"]), bool(value["bool"]), bool(value["string"]), bool(value["version"])};
  if (std::ranges::count(is_there, true) != 1) value.fail("must have one of int, bool, string and version");
  if (const Field number = value["int"]) return number.integer(INT64_MIN, INT64_MAX);
  if (const Field truth = value["bool"]) return truth.boolean_or(false);
  if (const Field text = value["string"]) return std::string(text.text());
  const Field version = value["version"];
  if (!cel::is_version(version.text())) version.fail(in_quotes(version.text()) + " is not a version, such as 1.2.0");
  return cel::Version{std::string(version.text())};
}

DeviceCapacity decode_capacity(Field field) {
  const auto optional = [](Field amount) { return amount ? std::optional(decode_quantity(amount)) : std::nullopt; };
  const Field policy = field["requestPolicy"];
  const Field range = policy["validRange"];
  field["value"].required_text();
  DeviceCapacity capacity{std::string(field.key()), decode_quantity(field["value"]), optional(policy["default"]),
                          optional(range["min"]),   optional(range["max"]),          optional(range["step"])};
  for (const Field each : policy["validValues"].items()) capacity.valid_values.push_back(decode_quantity(each));
  return capacity;
}

/// `name_key` is the field that names a set.
std::vector<DeviceCounter> decode_counters(Field sets, std::string_view name_key) {
  std::vector<DeviceCounter> counters;
  for (const Field set : sets.items()) {
    const std::string set_name(set[name_key].required_text());
    require_new_name(set[name_key], counters, &DeviceCounter::set);
    for (const auto& [name, counter] : members_by_name(set["counters"]))
      counters.push_back({set_name, std::string(name), decode_quantity(counter["value"])});
  }
  return counters;
}

/// v1beta1 has all but a device's name under `basic`.
Field description_of(Field device) { return device["basic"] ? device["basic"] : device; }

Device decode_device(Field named, const ResourceSlice& slice) {
  const Field field = description_of(named);
  const auto qualified = [&](std::string_view name) {
    return name.find('/') != std::string_view::npos ? std::string(name) : fmt::format("{}/{}", slice.driver, name);
  };
  Device device{.name = std::string(named["name"].required_text()),
                .traits = {.driver = slice.driver,
                           .allows_multiple_allocations = field["allowMultipleAllocations"].boolean_or(false)},
                .consumes = decode_counters(field["consumesCounters"], "counterSet"),
                .reach = decode_reach(field)};
  if (device.reach.has_value() == slice.reach.has_value()) {
    field.fail(
        "must have one of nodeName, nodeSelector and allNodes if, and only if, the slice has perDeviceNodeSelection");
  }
  for (const Field each : field["attributes"].members())
    device.traits.attributes.insert_or_assign(qualified(each.key()), decode_attribute(each));
  for (const auto& [name, capacity] : members_by_name(field["capacity"])) {
    device.capacities.push_back(decode_capacity(capacity));
    device.traits.capacity[qualified(name)] = capacity["value"].text();
  }
  for (const Field each : field["taints"].items()) {
    if (auto taint = decode_device_taint(each)) device.taints.push_back(*std::move(taint));
  }
  return device;
}

}  // namespace

std::shared_ptr<const PodResourceClaims> decode_pod_claims(Field spec, Field status) {
  const Field list = spec["resourceClaims"];
  if (list.items().empty()) return nullptr;
  const auto claims = std::make_shared<PodResourceClaims>();
  for (const Field each : at_most(256, list)) {
    require_new_name(each["name"], *claims, &PodResourceClaim::name);
    PodResourceClaim& claim = claims->emplace_back(
        PodResourceClaim{std::string(each["name"].text()), std::string(each["resourceClaimName"].text()),
                         std::string(each["resourceClaimTemplateName"].text())});
    if (!claim.claim.empty() && !claim.claim_template.empty())
      each.fail("must have only one of resourceClaimName and resourceClaimTemplateName");
    for (const Field made : status["resourceClaimStatuses"].items()) {
      if (made["name"].text() == claim.name && !claim.generated) claim.generated = made["resourceClaimName"].text();
    }
  }
  return claims;
}

DeviceClass decode_as(As<DeviceClass>, Field object) {
  const Field metadata = object["metadata"];
  const Field resource = object["spec"]["extendedResourceName"];
  if (!resource.text().empty() && !is_extended_resource(resource.text()))
    resource.fail(in_quotes(resource.text()) + " is not an extended resource, such as example.com/gpu");
  return {std::string(decode_name(metadata["name"])), decode_selectors(object["spec"]["selectors"]),
          std::string(resource.text()), decode_time(metadata["creationTimestamp"])};
}

ResourceSlice decode_as(As<ResourceSlice>, Field object) {
  const Field spec = object["spec"];
  const Field pool = spec["pool"];
  ResourceSlice slice{
      .key = decode_own_name(object),
      .driver = std::string(spec["driver"].required_text()),
      .pool = std::string(pool["name"].required_text()),
      .generation = pool["generation"] ? pool["generation"].integer(0, INT64_MAX) : 0,
      .slices_in_pool = pool["resourceSliceCount"] ? pool["resourceSliceCount"].integer(1, INT64_MAX) : 1,
      .reach = decode_reach(spec),
      .counters = decode_counters(spec["sharedCounters"], "name")};
  if (slice.reach.has_value() == spec["perDeviceNodeSelection"].boolean_or(false))
    spec.fail("must have one of nodeName, nodeSelector, allNodes and perDeviceNodeSelection");
  slice.devices.reserve(spec["devices"].items().size());
  for (const Field each : spec["devices"].items()) slice.devices.push_back(decode_device(each, slice));
  return slice;
}

static ResourceClaim decode_claim_with(DeviceClaimSpec spec, Field object) {
  const Field metadata = object["metadata"];
  const Field status = object["status"];
  const auto consumer_in = [](Field reference) {
    return ResourceClaim::Consumer{std::string(reference["name"].text()), decode_uid(reference["uid"])};
  };
  ResourceClaim claim{
      .key = decode_qualified_name(metadata),
      .spec = std::move(spec),
      .name_in_owner = std::string(find_annotation(metadata, kExtendedClaimAnnotation) == "true"
                                       ? kExtendedResourcesClaim
                                       : find_annotation(metadata, kPodClaimNameAnnotation).value_or("")),
      .uid = decode_uid(metadata["uid"]),
      .terminating = !metadata["deletionTimestamp"].text().empty()};
  if (const Field allocation = status["allocation"]) claim.allocation = decode_allocation(allocation);
  for (const Field each : status["reservedFor"].items()) claim.reserved_for.push_back(consumer_in(each));
  if (const std::optional<Field> owner = find_controller(metadata)) claim.owner = consumer_in(*owner);
  return claim;
}

ResourceClaim decode_as(As<ResourceClaim>, Field object) {
  return decode_claim_with(decode_device_claim(object["spec"]["devices"]), object);
}

ResourceClaim decode_bare_claim(Field object, const std::string& fault) {
  const DeviceRequest request{.selectors = {{.unsupported = fault}}};
  return decode_claim_with({.requests = {{request}}}, object);
}

ResourceClaimTemplate decode_as(As<ResourceClaimTemplate>, Field object) {
  return {decode_qualified_name(object["metadata"]), decode_device_claim(object["spec"]["spec"]["devices"])};
}

DeviceTaintRule decode_as(As<DeviceTaintRule>, Field object) {
  const Field selector = object["spec"]["deviceSelector"];
  return {decode_own_name(object),
          std::string(selector["driver"].text()),
          std::string(selector["pool"].text()),
          std::string(selector["device"].text()),
          std::string(selector["deviceClassName"].text()),
          decode_selectors(selector["selectors"]),
          decode_device_taint(object["spec"]["taint"])};
}

bool has_binding_conditions(Field slice) {
  for (const Field each : slice["spec"]["devices"].items()) {
    const Field device = description_of(each);
    if (!device["bindingConditions"].items().empty() || device["bindsToNode"].boolean_or(false)) return true;
  }
  return false;
}

}  // namespace stowage::io
