# Programs also link one of stowage_cuda and its emulation.
stowage_library(stowage_host STATIC
  backend_choice.cpp image_index.cpp packed_nodes.cpp queue_run.cpp residents.cpp resource_table.cpp
  caveats.cpp cell_map.cpp cell_map_cache.cpp class_view.cpp count_table.cpp domain_census.cpp engine.cpp
  explanation.cpp label_column.cpp ledger.cpp node_check.cpp node_table.cpp packed_cluster.cpp place.cpp pod_class.cpp
  pod_sets.cpp ranking.cpp verify.cpp window.cpp
  reference/filters.cpp reference/scheduler.cpp reference/scores.cpp reference/state.cpp
  rules/image_locality.cpp rules/inter_pod_affinity.cpp rules/node_ports.cpp rules/resource_rules.cpp
  rules/static_rules.cpp rules/topology_spread.cpp)
target_link_libraries(stowage_host PUBLIC stowage_model stowage_kernels absl::function_ref)
