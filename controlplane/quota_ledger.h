// Holds new pods and claims to their namespaces' ResourceQuotas, and new claims to their LimitRanges.
#pragma once

#include <span>

#include "controlplane/admission.h"
#include "model/errors.h"
#include "model/replicas.h"

namespace stowage {

/// What is used of each quota. All that exists must be counted before anything is created.
class QuotaLedger {
 public:
  struct Verdict {
    std::uint32_t created = 0;  ///< The first so many replicas.
    std::string refusal;        ///< Of the next.
  };

  static bool is_needed_for(const Catalog& catalog);
  /// Counts the claims that exist. The cluster must outlive it.
  explicit QuotaLedger(const Cluster& cluster);

  void count(const Pod& pod, std::uint32_t copies = 1);
  /// The pod has been admitted and counted, or created, and is gone.
  void give_back(const Pod& pod);
  /// Those of the cluster that exist.
  void count_own_pods();

  /// Those of the input that do not exist yet, in order of name.
  void create_claims();
  /// With the claims that controllers make for them. Their pod has been admitted, which gave `unstated`.
  Verdict create(const Replicas& replicas, std::span<const std::string_view> unstated, Warnings& warnings);

  /// Copies of the quotas, in which `used_by_others` takes the place of `used`.
  std::vector<ResourceQuota> settled_quotas() const;

 private:
  struct Account {
    const ResourceQuota* quota = nullptr;
    std::vector<Thousandths> counted;  ///< By limit, as is the next.
    std::vector<Thousandths> created;
  };

  struct Books {
    std::vector<Account> accounts;  ///< By name.
    bool limits_claims = false;
  };

  /// Null if the namespace has neither a quota nor a limit on claims.
  Books* books_of(std::string_view ns);
  Books* books_limiting(std::string_view claim_key);
  void count_claim(std::string_view key, const Claim& claim);
  /// Returns why it is refused, or nothing.
  std::string create_claim(const Claim& claim, Books& books) const;
  /// For the replicas that the verdict has created, which it lowers if a claim is refused.
  void create_claims_of(const Replicas& replicas, ClaimUse::Source source, Books& books, Verdict& verdict) const;
  bool exists(const std::string& claim_key) const;

  template <class Object>
  static void charge(Books& books, const Object& object, std::int64_t copies, std::vector<Thousandths> Account::*sums);
  template <class Object>
  static Verdict room_for(const Books& books, const Object& object, std::uint32_t copies);

  const Cluster* cluster_;
  Priorities priorities_;
  absl::flat_hash_map<std::string, Books> books_;  ///< By namespace.
  absl::flat_hash_map<std::string, std::string> refused_claims_;
};

/// Works out what each quota's status counts beyond the cluster's own objects. Pods that are then taken out of the
/// cluster give their share back.
void settle_quota_usage(Cluster& cluster);

/// NAMESPACE/NAME of the quota that a reason says is exceeded, or nothing.
std::string_view exceeded_quota_in(std::string_view reason);

}  // namespace stowage
