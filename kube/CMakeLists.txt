stowage_library(stowage_kube STATIC
  binder.cpp claim_binder.cpp client.cpp credentials.cpp elector.cpp evictor.cpp exec_plugin.cpp journal.cpp kinds.cpp
  kubeconfig.cpp lister.cpp live_scheduler.cpp mirror.cpp outbox.cpp probe_server.cpp reflector.cpp reporter.cpp
  snapshot.cpp term.cpp waitlist.cpp)
target_link_libraries(stowage_kube PUBLIC stowage_server absl::time PRIVATE absl::strings CURL::libcurl ${CIVETWEB})
# It waits for the network.
target_compile_options(stowage_kube PRIVATE $<$<CONFIG:Release>:-O1>)
