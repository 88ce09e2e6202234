#include "controlplane/quota_ledger.h"

#include <algorithm>

#include <fmt/format.h>

#include "controlplane/limit_ranges.h"
#include "controlplane/quota_usage.h"
#include "model/kinds.h"
#include "model/names.h"

namespace stowage {
namespace {

constexpr std::string_view kExceededQuota = "exceeded quota: ";

bool has_limit_on_claims(const LimitRange& range) {
  return std::ranges::count(range.rules, LimitRange::Rule::Type::kClaim, &LimitRange::Rule::type) > 0;
}

bool claim_awaits_creation(const Claim& claim) {
  return claim.uid == 0 && !claim.bind_completed && claim.selected_node.empty();
}

/// Why the quota refuses a pod for what its containers do not state, or nothing.
std::string lack_under(const ResourceQuota& quota, std::span<const std::string_view> unstated) {
  std::vector<std::string_view> lacking;
  for (const ResourceQuota::Limit& limit : quota.limits) {
    const auto is_meant = [&](std::string_view name) {
      return name == limit.resource || name == "requests." + limit.resource;
    };
    if (std::ranges::any_of(unstated, is_meant)) lacking.emplace_back(limit.resource);
  }
  if (lacking.empty()) return "";
  return fmt::format("failed quota: {}: every container must specify {}", quota.key, fmt::join(lacking, ", "));
}

/// Whether the quota is on the number of such workloads, or of the ReplicaSets that they make.
bool limits_number_of(Workload::Kind kind, const ResourceQuota& quota) {
  const auto names = [](std::string_view resource, Workload::Kind counted) {
    const std::string_view plural = kind_of(as_workload(counted)).plural;
    return resource == plural || resource.substr(0, resource.find('.')) == fmt::format("count/{}", plural);
  };
  return std::ranges::any_of(quota.limits, [&](const ResourceQuota::Limit& limit) {
    return names(limit.resource, kind) ||
           (kind == Workload::Kind::kDeployment && names(limit.resource, Workload::Kind::kReplicaSet));
  });
}

}  // namespace

template <class Object>
void QuotaLedger::charge(Books& books, const Object& object, std::int64_t copies,
                         std::vector<Thousandths> Account::*sums) {
  for (Account& account : books.accounts) {
    if (!object.is_in_scopes_of(*account.quota)) continue;
    for (std::size_t i = 0; i < account.quota->limits.size(); ++i)
      (account.*sums)[i] += object.usage_of(account.quota->limits[i].resource) * copies;
  }
}

template <class Object>
QuotaLedger::Verdict QuotaLedger::room_for(const Books& books, const Object& object, std::uint32_t copies) {
  Verdict verdict{copies};
  for (const auto& [quota, counted, created] : books.accounts) {
    if (!object.is_in_scopes_of(*quota)) continue;
    for (std::size_t i = 0; i < quota->limits.size(); ++i) {
      const ResourceQuota::Limit& limit = quota->limits[i];
      const Thousandths each = object.usage_of(limit.resource);
      const Thousandths used = std::max(limit.used, counted[i] + limit.used_by_others) + created[i];
      const Thousandths left = std::max<Thousandths>(0, limit.hard - used);
      if (each * verdict.created <= left) continue;
      verdict.created = static_cast<std::uint32_t>(left / each);
      verdict.refusal = fmt::format("{}{}, requested: {}, used: {}, limited: {}", kExceededQuota, quota->key,
                                    describe_quota_amount(limit.resource, each),
                                    describe_quota_amount(limit.resource, used + each * verdict.created),
                                    describe_quota_amount(limit.resource, limit.hard));
    }
  }
  return verdict;
}

bool QuotaLedger::is_needed_for(const Catalog& catalog) {
  bool is_needed = catalog.has_any<ResourceQuota>();
  catalog.for_each<LimitRange>([&](const LimitRange& range) { is_needed |= has_limit_on_claims(range); });
  return is_needed;
}

QuotaLedger::QuotaLedger(const Cluster& cluster) : cluster_(&cluster), priorities_(cluster) {
  cluster.catalog.for_each<ResourceQuota>([&](const ResourceQuota& quota) {
    Books& books = books_[std::string(namespace_in(quota.key))];
    const std::vector<Thousandths> zeros(quota.limits.size());
    books.accounts.push_back({&quota, zeros, zeros});
    books.limits_claims |= std::ranges::any_of(quota.limits, is_used_by_claims, &ResourceQuota::Limit::resource);
  });
  cluster.catalog.for_each<LimitRange>([&](const LimitRange& range) {
    if (has_limit_on_claims(range)) books_[std::string(namespace_in(range.key))].limits_claims = true;
  });
  for (auto& [ns, books] : books_)
    std::ranges::sort(books.accounts, {}, [](const Account& each) { return std::string_view(each.quota->key); });

  cluster.catalog.for_each<Claim>([&](const Claim& claim) {
    if (!claim_awaits_creation(claim)) count_claim(claim.key, claim);
  });
  cluster.catalog.for_each<ResourceClaim>([&](const ResourceClaim& claim) {
    if (Books* books = books_of(claim.ns())) charge(*books, DevicesUnderQuota::of(claim), 1, &Account::counted);
  });
  for (const auto& [key, assumed] : cluster.assumed_claims.by_claim()) {
    if (assumed.creation && cluster.catalog.find<Claim>(key) == nullptr) count_claim(key, *assumed.creation);
  }
}

QuotaLedger::Books* QuotaLedger::books_of(std::string_view ns) {
  const auto found = books_.find(std::string(ns));
  return found != books_.end() ? &found->second : nullptr;
}

QuotaLedger::Books* QuotaLedger::books_limiting(std::string_view claim_key) {
  Books* books = books_of(namespace_in(claim_key));
  return books != nullptr && books->limits_claims ? books : nullptr;
}

void QuotaLedger::count(const Pod& pod, std::uint32_t copies) {
  Books* books = books_of(pod.ns);
  if (books == nullptr) return;
  const std::optional<Pod> admitted = pod.draft ? admit(pod, cluster_->catalog).pod : std::nullopt;
  charge(*books, PodUnderQuota{admitted ? *admitted : pod, priorities_.class_name_of(*pod.spec)}, copies,
         &Account::counted);
  if (pod.resource_claims) charge(*books, DevicesUnderQuota::of(pod, cluster_->catalog), copies, &Account::counted);
}

void QuotaLedger::give_back(const Pod& pod) {
  Books* books = books_of(pod.ns);
  if (books == nullptr) return;
  charge(*books, PodUnderQuota{pod, priorities_.class_name_of(*pod.spec)}, -1, &Account::created);
  charge(*books, DevicesUnderQuota::of(pod, cluster_->catalog), -1, &Account::created);
}

void QuotaLedger::count_own_pods() {
  for (const Pod& pod : cluster_->pods) {
    if (!awaits_creation(pod)) count(pod);
  }
}

void QuotaLedger::count_claim(std::string_view key, const Claim& claim) {
  if (Books* books = books_limiting(key))
    charge(*books, ClaimUnderQuota{claim.spec, class_of_claim(claim, cluster_->catalog)}, 1, &Account::counted);
}

void QuotaLedger::create_claims() {
  std::vector<const Claim*> claims;
  cluster_->catalog.for_each<Claim>([&](const Claim& claim) {
    if (claim_awaits_creation(claim) && books_limiting(claim.key) != nullptr) claims.push_back(&claim);
  });
  std::ranges::sort(claims, {}, &Claim::key);
  for (const Claim* claim : claims) {
    if (std::string refusal = create_claim(*claim, *books_limiting(claim->key)); !refusal.empty())
      refused_claims_[claim->key] = std::move(refusal);
  }
}

std::string QuotaLedger::create_claim(const Claim& claim, Books& books) const {
  const Catalog& catalog = cluster_->catalog;
  const ClaimUnderQuota object{claim.spec, class_of_claim(claim, catalog)};
  std::string refusal = check_claim_size(limit_ranges_in(namespace_in(claim.key), catalog), claim.spec);
  if (refusal.empty()) refusal = room_for(books, object, 1).refusal;
  if (!refusal.empty()) return fmt::format("claim {}: {}", claim.key, refusal);
  charge(books, object, 1, &Account::created);
  return "";
}

bool QuotaLedger::exists(const std::string& claim_key) const {
  return cluster_->assumed_claims.by_claim().contains(claim_key) ||
         (cluster_->catalog.find<Claim>(claim_key) != nullptr && !refused_claims_.contains(claim_key));
}

void QuotaLedger::create_claims_of(const Replicas& replicas, ClaimUse::Source source, Books& books,
                                   Verdict& verdict) const {
  const Pod& pod = *replicas.pod;
  if (!books.limits_claims || !pod.volumes || replicas.workload == nullptr ||
      std::ranges::count(pod.volumes->claims, source, &ClaimUse::source) == 0) {
    return;
  }
  for (std::uint32_t replica = 0; replica < verdict.created; ++replica) {
    for (const ClaimUse& use : pod.volumes->claims) {
      if (use.source != source) continue;
      const Claim claim{.key = use.claim_key(pod.ns, replicas.name(replica, cluster_->nodes)), .spec = use.pattern};
      if (std::string refusal = exists(claim.key) ? "" : create_claim(claim, books); !refusal.empty()) {
        verdict = {replica, std::move(refusal)};
        return;
      }
    }
  }
}

QuotaLedger::Verdict QuotaLedger::create(const Replicas& replicas, std::span<const std::string_view> unstated,
                                         Warnings& warnings) {
  const Pod& pod = *replicas.pod;
  Books* books = books_of(pod.ns);
  if (books == nullptr) return {replicas.count};
  const PodUnderQuota object{pod, priorities_.class_name_of(*pod.spec)};
  const Workload* workload = replicas.workload;
  const bool is_of_new_workload = workload != nullptr && !workload->pod.name.empty() && !workload->pod.created;
  for (const Account& account : books->accounts) {
    if (is_of_new_workload && limits_number_of(workload->kind, *account.quota))
      warnings.add("quotas on the number of workloads are not applied to these pods",
                   replicas.describe(cluster_->nodes));
    if (!object.is_in_scopes_of(*account.quota)) continue;
    if (std::string lack = lack_under(*account.quota, unstated); !lack.empty()) return {0, std::move(lack)};
  }

  // A StatefulSet makes a pod's claims before the pod. With any other claim refused, the pod exists and waits.
  Verdict verdict = room_for(*books, object, replicas.count);
  create_claims_of(replicas, ClaimUse::Source::kStatefulSet, *books, verdict);
  charge(*books, object, verdict.created, &Account::created);
  create_claims_of(replicas, ClaimUse::Source::kEphemeral, *books, verdict);
  if (pod.resource_claims) {
    const DevicesUnderQuota devices = DevicesUnderQuota::of(pod, cluster_->catalog);
    if (Verdict room = room_for(*books, devices, verdict.created); room.created < verdict.created)
      verdict = {room.created, "its ResourceClaim: " + room.refusal};
    charge(*books, devices, verdict.created, &Account::created);
  }
  if (!pod.volumes) return verdict;
  for (const ClaimUse& use : pod.volumes->claims) {
    const auto refused = refused_claims_.find(use.claim_key(pod.ns, pod.name));
    if (refused != refused_claims_.end()) return {0, refused->second};
  }
  return verdict;
}

std::vector<ResourceQuota> QuotaLedger::settled_quotas() const {
  std::vector<ResourceQuota> quotas;
  for (const auto& [ns, books] : books_) {
    for (const Account& account : books.accounts) {
      std::vector<ResourceQuota::Limit>& limits = quotas.emplace_back(*account.quota).limits;
      for (std::size_t i = 0; i < limits.size(); ++i)
        limits[i].used_by_others =
            std::max(limits[i].used_by_others, std::exchange(limits[i].used, 0) - account.counted[i]);
    }
  }
  return quotas;
}

void settle_quota_usage(Cluster& cluster) {
  if (!cluster.catalog.has_any<ResourceQuota>()) return;
  QuotaLedger ledger(cluster);
  ledger.count_own_pods();
  for (ResourceQuota& quota : ledger.settled_quotas()) cluster.catalog.put(std::move(quota));
}

std::string_view exceeded_quota_in(std::string_view reason) {
  const std::size_t at = reason.find(kExceededQuota);
  if (at == std::string_view::npos) return "";
  reason.remove_prefix(at + kExceededQuota.size());
  return reason.substr(0, reason.find(','));
}

}  // namespace stowage
