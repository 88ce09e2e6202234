stowage_library(stowage_kube STATIC .)
target_link_libraries(stowage_kube PUBLIC stowage_server absl::time prometheus-cpp::core
  PRIVATE absl::strings CURL::libcurl simdjson::simdjson ${CIVETWEB})
# It waits for the network.
target_compile_options(stowage_kube PRIVATE $<$<CONFIG:Release>:-O1>)
