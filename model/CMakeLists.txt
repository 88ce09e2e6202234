stowage_library(stowage_model STATIC .)
target_link_libraries(stowage_model
  PUBLIC stowage_cel absl::flat_hash_map absl::flat_hash_set absl::function_ref absl::inlined_vector absl::node_hash_map fmt::fmt
  PRIVATE absl::strings absl::time)
