stowage_library(stowage_model STATIC
  admission.cpp backlog.cpp change.cpp cluster.cpp controllers.cpp daemon_set.cpp default_spread.cpp errors.cpp go_log.cpp
  labels.cpp node_affinity.cpp ordinal_labels.cpp plan.cpp profile.cpp quantity.cpp refusal.cpp replicas.cpp
  requests.cpp resources.cpp taints.cpp tie_break.cpp)
target_link_libraries(stowage_model PUBLIC absl::flat_hash_map absl::flat_hash_set absl::inlined_vector fmt::fmt)
