stowage_library(stowage_simulate STATIC .)
target_link_libraries(stowage_simulate PUBLIC stowage_host)
