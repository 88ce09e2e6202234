stowage_library(stowage_kube STATIC .)
target_link_libraries(stowage_kube PUBLIC stowage_server absl::time prometheus-cpp::core
  PRIVATE absl::strings CURL::libcurl simdjson::simdjson ${CIVETWEB})
# It waits for the network.
stowage_optimise_lightly(stowage_kube)
