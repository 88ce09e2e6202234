#include "kube/claim_patches.h"

#include <algorithm>

#include <absl/functional/function_ref.h>
#include <google/protobuf/unknown_field_set.h>
#include <simdjson.h>

#include "io/write/allocation_json.h"

namespace stowage::kube {
namespace {

/// Unlike a merge patch, it leaves the nulls in a driver's parameters alone.
constexpr const char* kJsonPatch = "application/json-patch+json";

Json consumer_entry(const PodIdentity& pod) {
  return Json::object({{"resource", "pods"}, {"name", pod.name}, {"uid", pod.uid}});
}

Json config_entry(const char* source, const std::vector<std::string>& requests, const DriverConfig& config) {
  return Json::object({{"source", source},
                       {"requests", Json::only_if(!requests.empty(), requests)},
                       {"opaque", Json::verbatim(config.opaque)}});
}

std::vector<Json> configs_for(const DeviceAllocation& allocation, const DeviceClaimSpec& spec,
                              const std::map<std::string, DriverConfigs>& configs) {
  const auto of = [&](const std::string& name) {
    return configs.contains(name) ? configs.at(name) : std::span<const DriverConfig>();
  };
  std::vector<Json> entries;
  for (const auto& [name, requests] : classes_in(allocation, spec)) {
    for (const DriverConfig& each : of(name)) entries.push_back(config_entry("FromClass", requests, each));
  }
  for (const DriverConfig& each : of("")) {
    const DeviceConstraint scope{.requests = each.requests};
    const auto is_covered = [&](const DeviceResult& result) { return scope.covers({.name = result.request}); };
    if (each.requests.empty() || std::ranges::any_of(allocation.results, is_covered))
      entries.push_back(config_entry("FromClaim", each.requests, each));
  }
  return entries;
}

using google::protobuf::UnknownField;
using google::protobuf::UnknownFieldSet;

// Field numbers of Kubernetes' generated.proto files, by message.
constexpr int kEnvelopeRaw = 2;
constexpr int kClaimMetadata = 1, kClaimStatus = 3;
constexpr int kMetadataVersion = 6, kMetadataFinalizers = 14;
constexpr int kStatusReservedFor = 2;
constexpr int kConsumerResource = 3, kConsumerName = 4, kConsumerUid = 5;

using EditFields = absl::FunctionRef<void(UnknownFieldSet&)>;

bool is_text(const UnknownField& field, int number) {
  return field.number() == number && field.type() == UnknownField::TYPE_LENGTH_DELIMITED;
}

/// What is not a message counts as an empty one, and the API server then refuses the write.
std::string edited(const std::string& message, EditFields edit) {
  UnknownFieldSet fields;
  fields.ParseFromString(message);
  edit(fields);
  std::string bytes;
  fields.SerializeToString(&bytes);
  return bytes;
}

void edit_member(UnknownFieldSet& fields, int number, EditFields edit) {
  for (int i = 0; i < fields.field_count(); ++i) {
    if (is_text(fields.field(i), number))
      fields.mutable_field(i)->set_length_delimited(edited(fields.field(i).length_delimited(), edit));
  }
}

/// Edits one part of a stored claim, and makes the write depend on the version.
std::string edited_claim(const std::string& stored, const std::string& version, int part, EditFields edit) {
  const std::string magic("k8s\0", 4);
  return magic + edited(stored.substr(std::min(magic.size(), stored.size())), [&](UnknownFieldSet& envelope) {
           edit_member(envelope, kEnvelopeRaw, [&](UnknownFieldSet& claim) {
             edit_member(claim, part, edit);
             edit_member(claim, kClaimMetadata, [&](UnknownFieldSet& metadata) {
               metadata.DeleteByNumber(kMetadataVersion);
               metadata.AddLengthDelimited(kMetadataVersion, version);
             });
           });
         });
}

bool is_one_of(std::span<const PodIdentity> pods, const std::string& consumer) {
  UnknownFieldSet fields;
  fields.ParseFromString(consumer);
  for (int i = 0; i < fields.field_count(); ++i) {
    if (is_text(fields.field(i), kConsumerUid))
      return std::ranges::count(pods, fields.field(i).length_delimited(), &PodIdentity::uid) > 0;
  }
  return false;
}

}  // namespace

std::optional<DriverConfigs> read_driver_configs(const std::string& object) {
  simdjson::dom::parser parser;
  simdjson::dom::object spec;
  if (parser.parse(object)["spec"].get(spec) != simdjson::SUCCESS) return std::nullopt;
  DriverConfigs configs;
  simdjson::dom::array entries;
  if (spec["config"].get(entries) != simdjson::SUCCESS && spec["devices"]["config"].get(entries) != simdjson::SUCCESS)
    return configs;
  for (const simdjson::dom::element entry : entries) {
    simdjson::dom::element opaque;
    if (entry["opaque"].get(opaque) != simdjson::SUCCESS) return std::nullopt;
    DriverConfig& config = configs.emplace_back(DriverConfig{.opaque = simdjson::minify(opaque)});
    simdjson::dom::array requests;
    if (entry["requests"].get(requests) != simdjson::SUCCESS) continue;
    for (const simdjson::dom::element request : requests) {
      std::string_view name;
      if (request.get(name) != simdjson::SUCCESS) return std::nullopt;
      config.requests.emplace_back(name);
    }
  }
  return configs;
}

std::vector<std::pair<std::string, std::vector<std::string>>> classes_in(const DeviceAllocation& allocation,
                                                                         const DeviceClaimSpec& spec) {
  std::vector<std::pair<std::string, std::vector<std::string>>> classes;
  for (const std::vector<DeviceRequest>& alternatives : spec.requests) {
    for (const DeviceRequest& request : alternatives) {
      if (std::ranges::count(allocation.results, request.name, &DeviceResult::request) == 0) continue;
      auto known = std::ranges::find_if(classes, [&](const auto& each) { return each.first == request.device_class; });
      if (known == classes.end()) known = classes.insert(known, {request.device_class, {}});
      known->second.push_back(request.name);
    }
  }
  return classes;
}

Request ClaimPatches::add_finalizer() const {
  const Json metadata =
      Json::object({{"resourceVersion", version}, {"finalizers", Json::list({Json(kClaimFinalizer)})}});
  return {"PATCH", path, io::compact_json({{"metadata", metadata}}), kStrategicPatch};
}

Request ClaimPatches::add_finalizer(const std::string& stored) const {
  const auto add = [](UnknownFieldSet& metadata) { metadata.AddLengthDelimited(kMetadataFinalizers, kClaimFinalizer); };
  return {"PUT", path, edited_claim(stored, version, kClaimMetadata, add), kProtobuf};
}

Request ClaimPatches::allocate(const DeviceAllocation& allocation, const DeviceClaimSpec& spec,
                               const std::map<std::string, DriverConfigs>& configs,
                               std::span<const PodIdentity> pods) const {
  const auto set = [](const char* field, const Json& value) {
    return Json::object({{"op", "add"}, {"path", field}, {"value", value}});
  };
  const Json steps =
      Json::list({set("/metadata/resourceVersion", version),
                  set("/status/allocation", io::json_of_allocation(allocation, configs_for(allocation, spec, configs))),
                  set("/status/reservedFor", Json::list(pods, consumer_entry))});
  return {"PATCH", path + "/status", steps.text(io::JsonLayout::kCompact), kJsonPatch};
}

Request ClaimPatches::change_reservations(const std::string& stored, std::span<const PodIdentity> added,
                                          std::span<const PodIdentity> removed) const {
  const auto change = [&](UnknownFieldSet& status) {
    for (int i = status.field_count(); i-- > 0;) {
      if (!is_text(status.field(i), kStatusReservedFor)) continue;
      const std::string& consumer = status.field(i).length_delimited();
      if (is_one_of(removed, consumer) || is_one_of(added, consumer)) status.DeleteSubrange(i, 1);
    }
    for (const PodIdentity& pod : added) {
      status.AddLengthDelimited(kStatusReservedFor, edited("", [&](UnknownFieldSet& consumer) {
                                  consumer.AddLengthDelimited(kConsumerResource, "pods");
                                  consumer.AddLengthDelimited(kConsumerName, pod.name);
                                  consumer.AddLengthDelimited(kConsumerUid, pod.uid);
                                }));
    }
  };
  return {"PUT", path + "/status", edited_claim(stored, version, kClaimStatus, change), kProtobuf};
}

Request ClaimPatches::deallocate() const {
  const Json status = Json::object({{"allocation", Json()}, {"reservedFor", Json()}, {"devices", Json()}});
  return {"PATCH", path + "/status",
          io::compact_json({{"metadata", Json::object({{"resourceVersion", version}})}, {"status", status}}),
          kMergePatch};
}

}  // namespace stowage::kube
