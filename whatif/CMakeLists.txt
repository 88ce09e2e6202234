stowage_library(stowage_whatif STATIC .)
target_link_libraries(stowage_whatif PUBLIC stowage_optimize PRIVATE absl::strings)
# The engine does the heavy work.
target_compile_options(stowage_whatif PRIVATE $<$<CONFIG:Release>:-O1>)
