#include "io/read/stray_fields.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <numeric>

#include <absl/strings/str_split.h>

#include "model/resources.h"
#include "stowage/v1/fields.h"

namespace stowage::io {
namespace {

/// A message in which a misspelt or misplaced field could change a placement. It is checked wherever it is reached from
/// an object through such messages alone. The fields that stowage reads come from the .proto.
struct CheckedMessage {
  const proto::Message& message;
  const char* unread = "";   ///< Kubernetes' other fields there.
  const char* amounts = "";  ///< The fields whose keys must be a node's resources.
};

constexpr CheckedMessage kCheckedMessages[] = {
    {proto::kMetadata, "deletionGracePeriodSeconds finalizers generateName managedFields resourceVersion selfLink"},

    {proto::kNode, "apiVersion kind"},
    {proto::kNodeSpec, "configSource externalID podCIDR podCIDRs providerID"},
    {proto::kNodeTaint, "timeAdded"},
    {proto::kNodeStatus,
     "addresses conditions config daemonEndpoints declaredFeatures features phase runtimeHandlers "
     "volumesAttached volumesInUse",
     "allocatable"},

    {proto::kPod, "apiVersion kind"},
    {proto::kPodSpec,
     "automountServiceAccountToken dnsConfig dnsPolicy enableServiceLinks ephemeralContainers hostAliases hostIPC "
     "hostPID hostUsers hostname hostnameOverride imagePullSecrets os readinessGates restartPolicy securityContext "
     "serviceAccount serviceAccountName setHostnameAsFQDN shareProcessNamespace subdomain "
     "terminationGracePeriodSeconds"},
    {proto::kContainer,
     "args command env envFrom imagePullPolicy lifecycle livenessProbe readinessProbe resizePolicy restartPolicyRules "
     "securityContext startupProbe stdin stdinOnce terminationMessagePath terminationMessagePolicy tty volumeDevices "
     "volumeMounts workingDir"},
    {proto::kContainerPort, "name"},
    {proto::kResources, "claims", "requests limits"},
    {proto::kToleration},
    {proto::kTopologySpreadConstraint},
    {proto::kAffinity},
    {proto::kNodeAffinity},
    {proto::kNodeAffinityRequired},
    {proto::kNodeAffinityPreferred},
    {proto::kPodAffinity},
    {proto::kPodAffinityTerm},
    {proto::kPodAffinityPreferred},

    {proto::kWorkload, "apiVersion kind"},
    {proto::kWorkloadSpec,
     "activeDeadlineSeconds manualSelector minReadySeconds persistentVolumeClaimRetentionPolicy "
     "progressDeadlineSeconds revisionHistoryLimit serviceName strategy successPolicy ttlSecondsAfterFinished"},
    {proto::kPodTemplate},
    {proto::kPodSet, "apiVersion kind"},
    {proto::kPodSetSpec},

    {proto::kPersistentVolumeClaim, "apiVersion kind"},
    {proto::kClaimSpec, "dataSource dataSourceRef"},
    {proto::kPersistentVolume, "apiVersion kind"},
    {proto::kPersistentVolumeSpec,
     "mountOptions persistentVolumeReclaimPolicy azureFile cephfs fc flexVolume flocker glusterfs hostPath iscsi local "
     "nfs photonPersistentDisk quobyte rbd scaleIO storageos vsphereVolume"},
    {proto::kPersistentVolumeAffinity},
    {proto::kStorageClass, "apiVersion kind allowVolumeExpansion mountOptions parameters reclaimPolicy"},

    {proto::kPodSpecNamed},
    {proto::kDeviceClass, "apiVersion kind"},
    {proto::kDeviceClassSpec, "config"},
    {proto::kResourceSlice, "apiVersion kind"},
    {proto::kResourceSliceSpec},
    {proto::kResourceSlicePool},
    {proto::kDevice, "basic bindingFailureConditions"},
    {proto::kResourceClaim, "apiVersion kind"},
    {proto::kResourceClaimTemplate, "apiVersion kind"},
    {proto::kResourceClaimTemplateSpec, "metadata"},
    {proto::kResourceClaimSpec},
    {proto::kResourceClaimDevices, "config"},
    {proto::kResourceClaimConstraint},
    {proto::kDeviceRequest, "adminAccess allocationMode capacity count deviceClassName selectors tolerations"},
    {proto::kDeviceRequestTerms},
    {proto::kDeviceTaintRule, "apiVersion kind status"},
    {proto::kDeviceTaintRuleSpec},
    {proto::kDeviceTaintRuleSelector},
};

std::vector<std::string_view> words_in(const char* list) {
  std::vector<std::string_view> words;
  for (const auto word : absl::StrSplit(list, ' ', absl::SkipEmpty())) words.emplace_back(word.data(), word.size());
  return words;
}

/// The fields of a mapping, or of each mapping in a list.
struct Schema {
  /// With null if its inside is not looked at.
  using Member = std::pair<std::string_view, const Schema*>;

  void add(std::string_view name, const Schema* inner = nullptr) {
    members.emplace_back(name, inner);
    by_size[name.size() % by_size.size()].push_back(members.back());
  }

  const Member* find(std::string_view key) const {
    for (const Member& member : by_size[key.size() % by_size.size()]) {
      if (same_key(member.first, key)) return &member;
    }
    return nullptr;
  }

  std::vector<Member> members;
  std::array<std::vector<Member>, 16> by_size;
  bool allows_scalar_resources = false;
};

static_assert(std::ranges::all_of(kObjectKinds,
                                  [](const ObjectKind& kind) {
                                    return std::ranges::count(proto::kChange.fields, kind.stream_field) == 1;
                                  }),
              "Each kind needs a field of Change in stream.proto.");

class Schemas {
 public:
  Schemas() {
    for (const std::string_view resource : words_in("cpu memory ephemeral-storage pods")) amounts_.add(resource);
    amounts_.allows_scalar_resources = true;
    const proto::Message& change = proto::kChange;
    for (std::size_t i = 0; i < kObjectKinds.size(); ++i) {
      const ObjectKind& kind = kObjectKinds[i];
      const std::size_t field = std::ranges::find(change.fields, kind.stream_field) - change.fields.begin();
      // Kubernetes' workloads are all checked alike.
      const bool is_workload = kind.type.kind == Removal::Kind::kWorkload && !kind.has(ObjectKind::kNeverServed);
      // A claim's amounts are of storage, which is not a node's resource.
      by_kind_[i] = build(is_workload ? proto::kWorkload.name : change.types[field], !kind.is<Claim>());
    }
  }

  /// Null if the kind is not checked.
  const Schema* of(const ObjectKind& kind) const { return by_kind_[&kind - kObjectKinds.data()]; }

 private:
  const Schema* build(std::string_view type, bool checks_amounts) {
    const auto* checked = std::ranges::find(kCheckedMessages, type, [](const auto& each) { return each.message.name; });
    if (checked == std::end(kCheckedMessages)) return nullptr;
    const auto [entry, is_new] = built_.try_emplace({type, checks_amounts});
    Schema& schema = entry->second;
    if (!is_new) return &schema;
    const proto::Message& message = checked->message;
    const std::vector<std::string_view> amounts = words_in(checks_amounts ? checked->amounts : "");
    for (std::size_t i = 0; i < message.fields.size(); ++i) {
      const bool has_amounts = std::ranges::count(amounts, message.fields[i]) > 0;
      schema.add(message.fields[i], has_amounts ? &amounts_ : build(message.types[i], checks_amounts));
    }
    for (const std::string_view name : words_in(checked->unread)) schema.add(name);
    return &schema;
  }

  Schema amounts_;
  std::map<std::pair<std::string_view, bool>, Schema> built_;
  std::array<const Schema*, kObjectKinds.size()> by_kind_{};
};

/// The edits that turn one into the other, whatever their case.
std::size_t distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (std::tolower(letter) == std::tolower(to[i - 1]) ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

/// A field of this level with nearly the name, or else the nearest one below with the very name.
std::string guess(std::string_view key, const Schema& schema) {
  for (std::size_t edits = 0; edits <= std::min<std::size_t>(2, key.size() / 4); ++edits) {
    std::vector<std::string_view> near;
    for (const auto& [name, unused] : schema.members) {
      if (key.size() <= name.size() + edits && distance(key, name) == edits) near.push_back(name);
    }
    if (!near.empty()) return std::string(std::ranges::min(near));
  }
  std::vector<std::pair<std::string, const Schema*>> to_visit = {{"", &schema}};
  for (std::size_t i = 0; i < to_visit.size(); ++i) {
    for (const auto& [name, inner] : to_visit[i].second->members) {
      if (name == key) return to_visit[i].first + std::string(name);
      if (inner != nullptr) to_visit.emplace_back(to_visit[i].first + std::string(name) + '.', inner);
    }
  }
  return "";
}

/// Each with the schema that lacks it.
using Strays = std::vector<std::pair<Field, const Schema*>>;

void check(Field field, const Schema& schema, Strays& strays) {
  if (field.kind() == Element::Kind::kSequence) {
    for (const Field item : field.items()) check(item, schema, strays);
  }
  if (field.kind() != Element::Kind::kMapping) return;
  for (const Field member : field.members()) {
    if (const Schema::Member* known = schema.find(member.key())) {
      if (known->second != nullptr) check(member, *known->second, strays);
    } else if (member && !(schema.allows_scalar_resources && is_scalar_resource(member.key()))) {
      strays.emplace_back(member, &schema);
    }
  }
}

}  // namespace

std::vector<std::string> find_stray_fields(Field object, const ObjectKind& kind) {
  static const Schemas kSchemas;
  constexpr std::size_t kMostDescribed = 40;  // Finding a path takes a walk through the whole object.
  Strays strays;
  if (const Schema* schema = kSchemas.of(kind)) check(object, *schema, strays);
  std::vector<std::string> described;
  for (const auto& [field, schema] : std::span(strays).first(std::min(strays.size(), kMostDescribed))) {
    const std::string meant = guess(field.key(), *schema);
    described.push_back(object.path_to(field) + (meant.empty() ? "" : " (" + meant + "?)"));
  }
  if (strays.size() > kMostDescribed)
    described.back() += " and " + std::to_string(strays.size() - kMostDescribed) + " more of its fields";
  return described;
}

}  // namespace stowage::io
