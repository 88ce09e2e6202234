# Programs also link one of stowage_cuda and its emulation.
stowage_library(stowage_host STATIC
  backend_choice.cpp caveats.cpp cell_map.cpp cell_map_cache.cpp class_view.cpp count_table.cpp domain_census.cpp
  engine.cpp explanation.cpp image_index.cpp label_column.cpp ledger.cpp node_check.cpp node_table.cpp
  packed_cluster.cpp packed_nodes.cpp place.cpp pod_class.cpp pod_sets.cpp queue_run.cpp ranking.cpp residents.cpp
  resource_table.cpp verify.cpp window.cpp
  reference/filters.cpp reference/scheduler.cpp reference/scores.cpp reference/state.cpp
  resident/batch.cpp resident/bound_pods.cpp resident/cohorts.cpp resident/decisions.cpp resident/name_set.cpp
  resident/resident_engine.cpp resident/session.cpp resident/store.cpp
  rules/image_locality.cpp rules/inter_pod_affinity.cpp rules/node_ports.cpp rules/resource_rules.cpp
  rules/static_rules.cpp rules/topology_spread.cpp)
target_link_libraries(stowage_host PUBLIC stowage_model stowage_kernels absl::function_ref absl::node_hash_map)
