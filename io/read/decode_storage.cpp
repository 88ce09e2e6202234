#include "io/read/decode_storage.h"

#include <algorithm>

#include <absl/strings/str_split.h>

#include "io/read/decode_rules.h"
#include "stowage/v1/fields.h"

namespace stowage::io {
namespace {

std::int64_t decode_bytes(Field quantity) { return round_up_to_units(decode_quantity(quantity)); }

VolumeTraits decode_traits(Field object, Field size) {
  const Field spec = object["spec"];
  VolumeTraits traits{
      std::string(
          find_annotation(object["metadata"], kStorageClassAnnotation).value_or(spec["storageClassName"].text())),
      std::string(spec["volumeAttributesClassName"].text()), decode_bytes(size), 0,
      spec["volumeMode"].choice_or_first({"Filesystem", "Block"}) == 1};
  for (const Field mode : spec["accessModes"].items()) {
    traits.access_modes |= 1U << mode.choice({"ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"});
  }
  return traits;
}

/// Of a claim, or a template of one.
ClaimSpec decode_claim_spec(Field object) {
  const Field spec = object["spec"];
  return {decode_traits(object, spec["resources"]["requests"]["storage"]), decode_label_selector(spec["selector"]),
          std::string(spec["volumeName"].text()),
          !spec["storageClassName"] && !find_annotation(object["metadata"], kStorageClassAnnotation)};
}

/// From a pod's volume or a PersistentVolume's spec.
std::optional<Disk> decode_disk(Field sources) {
  // In the order of `Disk::Sort`.
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kIds = {{{"awsElasticBlockStore", "volumeID"},
                                                                                  {"gcePersistentDisk", "pdName"},
                                                                                  {"azureDisk", "diskURI"},
                                                                                  {"cinder", "volumeID"},
                                                                                  {"portworxVolume", "volumeID"},
                                                                                  {"iscsi", "iqn"},
                                                                                  {"rbd", "image"}}};
  for (const Field source : sources.members()) {
    const auto* const known = std::ranges::find(kIds, source.key(), [](const auto& each) { return each.first; });
    if (known == kIds.end() || !source) continue;
    Disk disk{static_cast<Disk::Sort>(known - kIds.begin()), std::string(source[known->second].text()),
              source["monitors"].texts(), source["readOnly"].boolean_or(false)};
    if (disk.sort == Disk::Sort::kRbd && !disk.id.empty()) disk.id.append("@").append(source["pool"].text_or("rbd"));
    return disk;
  }
  return std::nullopt;
}

}  // namespace

std::shared_ptr<const PodVolumes> decode_pod_volumes(Field volumes, std::optional<Field> claim_templates) {
  using Source = ClaimUse::Source;
  PodVolumes decoded;
  if (claim_templates) {
    for (const Field each : claim_templates->items()) {
      decoded.claims.push_back(
          {Source::kStatefulSet, std::string(each["metadata"]["name"].text()), decode_claim_spec(each)});
    }
  }
  const std::size_t templates = decoded.claims.size();
  for (const Field volume : volumes.items()) {
    if (templates > 0 &&
        std::ranges::count(std::span(decoded.claims).first(templates), volume["name"].text(), &ClaimUse::name) > 0)
      continue;
    if (const Field claim = volume["persistentVolumeClaim"]) {
      decoded.claims.push_back({Source::kNamed, std::string(claim["claimName"].text())});
    } else if (const Field ephemeral = volume["ephemeral"]) {
      decoded.claims.push_back({Source::kEphemeral, std::string(volume["name"].text()),
                                decode_claim_spec(ephemeral["volumeClaimTemplate"])});
    } else if (std::optional<Disk> disk = decode_disk(volume)) {
      disk->handle = translate_to_csi_handle(*disk);
      decoded.disks.push_back(*std::move(disk));
    }
  }
  return decoded.claims.empty() && decoded.disks.empty() ? nullptr : std::make_shared<PodVolumes>(std::move(decoded));
}

Claim decode_as(As<Claim>, Field object) {
  const Field metadata = object["metadata"];
  const std::optional<Field> owner = find_controller(metadata);
  return {.key = decode_qualified_name(metadata),
          .spec = decode_claim_spec(object),
          .selected_node = std::string(find_annotation(metadata, kSelectedNodeAnnotation).value_or("")),
          .owner_name = std::string(owner ? (*owner)["name"].text() : ""),
          .owner_uid = owner ? decode_uid((*owner)["uid"]) : 0,
          .uid = decode_uid(metadata["uid"]),
          .bind_completed = find_annotation(metadata, kBindCompletedAnnotation).has_value(),
          .lost = object["status"]["phase"].text() == "Lost",
          .terminating = !metadata["deletionTimestamp"].text().empty()};
}

Volume decode_as(As<Volume>, Field object) {
  const Field spec = object["spec"];
  Volume volume{.key = decode_own_name(object),
                .traits = decode_traits(object, spec["capacity"]["storage"]),
                .labels = decode_labels(object["metadata"]["labels"]),
                .affinity = decode_required_terms(spec["nodeAffinity"]["required"]),
                .available = object["status"]["phase"].text() == "Available",
                .terminating = !object["metadata"]["deletionTimestamp"].text().empty()};
  if (const Field csi = spec["csi"]) {
    volume.driver = csi["driver"].required_text();
    volume.handle = csi["volumeHandle"].required_text();
    volume.is_csi = true;
  } else if (const std::optional<Disk> disk = decode_disk(spec)) {
    volume.handle = translate_to_csi_handle(*disk, volume.labels);
    if (!volume.handle.empty()) volume.driver = disk->driver();
  }
  if (const Field claim = spec["claimRef"]) {
    volume.claim = std::string(claim["namespace"].text()).append("/").append(claim["name"].text());
    volume.claim_uid = decode_uid(claim["uid"]);
  }
  return volume;
}

StorageClass decode_as(As<StorageClass>, Field object) {
  StorageClass decoded{
      .key = decode_own_name(object),
      .provisioner = std::string(object["provisioner"].required_text()),
      .waits_for_consumer = object["volumeBindingMode"].choice_or_first({"Immediate", "WaitForFirstConsumer"}) == 1,
      .is_default = find_annotation(object["metadata"], kDefaultClassAnnotation) == "true" ||
                    find_annotation(object["metadata"], kBetaDefaultClassAnnotation) == "true",
      .created = decode_time(object["metadata"]["creationTimestamp"])};
  for (const Field topology : object["allowedTopologies"].items()) {
    topology.allow_only(proto::kStorageClassTopology.fields);
    NodeSelectorTerm& term = decoded.allowed_topologies.emplace_back();
    for (const Field each : topology["matchLabelExpressions"].items()) {
      term.labels.push_back({std::string(each["key"].required_text()), Operator::kIn, each["values"].texts()});
    }
  }
  return decoded;
}

CsiNode decode_as(As<CsiNode>, Field object) {
  CsiNode node{decode_own_name(object)};
  const std::string migrated(find_annotation(object["metadata"], kMigratedPluginsAnnotation).value_or(""));
  const std::vector<std::string> plugins = absl::StrSplit(migrated, ',');
  node.migrates_portworx = std::ranges::count(plugins, kPortworxPlugin) > 0;
  for (const Field driver : object["spec"]["drivers"].items()) {
    if (const Field count = driver["allocatable"]["count"])
      node.limits.emplace(driver["name"].required_text(), count.int32(0));
  }
  return node;
}

CsiDriver decode_as(As<CsiDriver>, Field object) {
  return {decode_own_name(object), object["spec"]["storageCapacity"].boolean_or(false)};
}

StorageCapacity decode_as(As<StorageCapacity>, Field object) {
  const Field largest = object["maximumVolumeSize"] ? object["maximumVolumeSize"] : object["capacity"];
  return {decode_qualified_name(object["metadata"]), std::string(object["storageClassName"].required_text()),
          decode_label_selector(object["nodeTopology"]), largest ? std::optional(decode_bytes(largest)) : std::nullopt};
}

Attachment decode_as(As<Attachment>, Field object) {
  const Field spec = object["spec"];
  return {decode_own_name(object), std::string(spec["attacher"].required_text()),
          std::string(spec["nodeName"].required_text()), std::string(spec["source"]["persistentVolumeName"].text())};
}

}  // namespace stowage::io
