// Snapshots store these hashes, so what goes into them must not change.
#include "io/read/template_digest.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include <fmt/format.h>

#include "io/read/decode_rules.h"
#include "io/read/yaml_scalars.h"
#include "model/quantity.h"
#include "model/stable_hash.h"

namespace stowage::io {
namespace digest {
namespace {

constexpr std::string_view kRestartedAt = "kubectl.kubernetes.io/restartedAt";

/// A value that the API server fills in or leaves out, and that therefore says nothing.
struct Default {
  std::string_view key;
  std::string_view value;
  std::string_view parent;  ///< Empty for any.
};

constexpr Default kDefaults[] = {
    {"apiVersion", "v1", "fieldRef"},
    {"cachingMode", "ReadWrite", "azureDisk"},
    {"defaultMode", "420"},
    {"divisor", "0"},
    {"dnsPolicy", "ClusterFirst"},
    {"expirationSeconds", "3600"},
    {"failureThreshold", "0"},
    {"failureThreshold", "3"},
    {"fsType", "ext4", "azureDisk"},
    {"hostIPC", "false"},
    {"hostNetwork", "false"},
    {"hostPID", "false"},
    {"hostPort", "0"},
    {"initialDelaySeconds", "0"},
    {"iscsiInterface", "default"},
    {"keyring", "/etc/ceph/keyring", "rbd"},
    {"kind", "Shared", "azureDisk"},
    {"partition", "0"},
    {"path", "/", "httpGet"},
    {"periodSeconds", "0"},
    {"periodSeconds", "10"},
    {"pool", "rbd", "rbd"},
    {"protocol", "TCP"},
    {"readOnly", "false"},
    {"restartPolicy", "Always", "spec"},
    {"schedulerName", "default-scheduler"},
    {"scheme", "HTTP"},
    {"stdin", "false"},
    {"stdinOnce", "false"},
    {"successThreshold", "0"},
    {"successThreshold", "1"},
    {"terminationGracePeriodSeconds", "30"},
    {"terminationMessagePath", "/dev/termination-log"},
    {"terminationMessagePolicy", "File"},
    {"timeoutSeconds", "0"},
    {"timeoutSeconds", "1"},
    {"tty", "false"},
    {"user", "admin", "rbd"},
    {"volumeMode", "Filesystem"},
};

/// Their keys and values are the user's own.
constexpr auto kFreeMaps =
    std::to_array<std::string_view>({"annotations", "labels", "matchLabels", "nodeSelector", "volumeAttributes"});
constexpr auto kAmounts = std::to_array<std::string_view>({"limits", "overhead", "requests"});
constexpr auto kAbsentIfEmpty = std::to_array<std::string_view>({"emptyDir", "metadata", "options", "resources"});
/// Controllers and `kubectl rollout restart` add these to a template's labels and annotations.
constexpr auto kAddedKeys = std::to_array<std::string_view>({"pod-template-hash", "controller-uid", "job-name",
                                                             "batch.kubernetes.io/controller-uid",
                                                             "batch.kubernetes.io/job-name", kRestartedAt});

bool is_among(std::span<const std::string_view> keys, std::string_view key) {
  return std::ranges::count(keys, key) > 0;
}

std::string_view text_in(Field field) { return field.kind() == Element::Kind::kScalar ? field.text() : ""; }

std::string_view default_pull_policy(std::string_view image) {
  const std::string_view name = image.substr(0, image.find('@'));
  const bool has_tag = name.find(':', name.rfind('/') + 1) != std::string_view::npos;
  return name.ends_with(":latest") || (!has_tag && name == image) ? "Always" : "IfNotPresent";
}

std::string canonical_text(std::string_view text, std::string_view key, std::string_view parent) {
  if (is_among(kAmounts, parent) || key == "sizeLimit" || key == "divisor") {
    if (const auto amount = parse_quantity(text)) return fmt::format("{}", *amount);
  }
  const auto truth = key == "value" ? std::nullopt : parse_yaml_boolean(text);
  return truth ? fmt::format("{}", *truth) : std::string(text);
}

/// Nothing if the member says no more than its absence would.
std::optional<std::uint64_t> hash_scalar(Field member, Field mapping, std::string_view parent) {
  const std::string_view key = member.key();
  if (member.text().empty()) return std::nullopt;
  if (is_among(kFreeMaps, parent))
    return is_among(kAddedKeys, key) ? std::nullopt : std::optional(stable_hash(member.text()));
  const std::string text = canonical_text(member.text(), key, parent);
  const auto is_it = [&](const Default& each) {
    return each.key == key && each.value == text && (each.parent.empty() || each.parent == parent);
  };
  const bool is_default = std::ranges::any_of(kDefaults, is_it) ||
                          (key == "serviceAccount" && !text_in(mapping["serviceAccountName"]).empty()) ||
                          (key == "imagePullPolicy" && text == default_pull_policy(text_in(mapping["image"]))) ||
                          (key == "pullPolicy" && text == default_pull_policy(text_in(mapping["reference"])));
  return is_default ? std::nullopt : std::optional(stable_hash(text));
}

std::uint64_t hash_value(Field field, std::string_view key);

std::optional<std::uint64_t> hash_member(Field member, Field mapping, std::string_view parent) {
  const std::string_view key = member.key();
  if (!member || key == "creationTimestamp") return std::nullopt;
  if (member.kind() == Element::Kind::kScalar) return hash_scalar(member, mapping, parent);
  const std::uint64_t hash = hash_value(member, key);
  const bool may_vanish = member.kind() == Element::Kind::kSequence || is_among(kAbsentIfEmpty, key) ||
                          is_among(kFreeMaps, key) || is_among(kAmounts, key) ||
                          (key == "securityContext" && parent == "spec");
  return hash == 0 && may_vanish ? std::nullopt : std::optional(hash);
}

/// 0 if it is empty. The order of a mapping's members does not count.
std::uint64_t hash_value(Field field, std::string_view key) {
  std::uint64_t hash = 0;
  if (field.kind() == Element::Kind::kSequence) {
    for (const Field item : field.items()) hash = stable_hash("-", hash) + hash_value(item, key);
  } else if (field.kind() == Element::Kind::kMapping) {
    for (const Field member : field.members()) {
      const std::string_view name = member.key() == "serviceAccount" ? "serviceAccountName" : member.key();
      if (const auto own = hash_member(member, field, key)) hash += stable_hash(name, *own);
    }
  } else if (!field.text().empty()) {
    hash = stable_hash(field.text());
  }
  return hash;
}

TemplateDigest parse_digest(std::string_view text, Field annotations) {
  TemplateDigest digest;
  for (std::uint64_t* part : {&digest.pods, &digest.restart, &digest.immutable}) {
    const std::string_view digits = text.substr(0, text.find('-'));
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), *part, 16);
    if (error != std::errc() || end != digits.end())
      annotations[kTemplateDigestAnnotation].fail("is not as stowage writes it; remove it");
    text.remove_prefix(std::min(text.size(), digits.size() + 1));
  }
  return digest;
}

}  // namespace
}  // namespace digest

TemplateDigest digest_of(Field workload) {
  using digest::hash_value;
  const Field metadata = workload["metadata"];
  if (const auto stored = find_annotation(metadata, kTemplateDigestAnnotation))
    return digest::parse_digest(*stored, metadata["annotations"]);
  const Field spec = workload["spec"];
  const Field pattern = spec["template"];
  std::uint64_t immutable = hash_value(spec["serviceName"], "");
  for (const Field claim : spec["volumeClaimTemplates"].items()) {
    for (const std::string_view part : {"metadata", "spec"})
      immutable = stable_hash(part, immutable) + hash_value(claim[part], part);
  }
  const auto restarted = find_annotation(pattern["metadata"], digest::kRestartedAt);
  return {.pods = hash_value(pattern, "template"),
          .restart = restarted ? stable_hash(*restarted) : 0,
          .immutable = immutable,
          .is_of_excerpt = metadata["uid"] && metadata["creationTimestamp"] && !pattern["spec"]["dnsPolicy"]};
}

std::string spell(const TemplateDigest& digest) {
  return fmt::format("{:x}-{:x}-{:x}", digest.pods, digest.restart, digest.immutable);
}

}  // namespace stowage::io
