stowage_library(stowage_server STATIC .)
target_link_libraries(stowage_server PUBLIC stowage_stream stowage_grpc PRIVATE prometheus-cpp::pull)
stowage_optimise_lightly(stowage_server)
