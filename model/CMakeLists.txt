stowage_library(stowage_model STATIC
  admission.cpp assumed_claims.cpp backlog.cpp catalog.cpp change.cpp claims.cpp cluster.cpp controllers.cpp
  daemon_set.cpp default_spread.cpp errors.cpp gangs.cpp go_log.cpp labels.cpp limit_ranges.cpp node_affinity.cpp ordinal_labels.cpp
  plan.cpp pod.cpp profile.cpp quantity.cpp refusal.cpp replicas.cpp requests.cpp resources.cpp storage.cpp taints.cpp
  tie_break.cpp usage.cpp volume_filters.cpp volume_pool.cpp
  policy/accounts.cpp policy/calendar.cpp policy/meters.cpp policy/policy.cpp policy/policy_run.cpp policy/quota_tree.cpp
  policy/quotas.cpp policy/report.cpp policy/rotation.cpp policy/wording.cpp)
target_link_libraries(stowage_model
  PUBLIC absl::flat_hash_map absl::flat_hash_set absl::function_ref absl::inlined_vector absl::node_hash_map fmt::fmt
  PRIVATE absl::strings absl::time PkgConfig::gmp)
