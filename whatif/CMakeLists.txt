stowage_library(stowage_whatif STATIC .)
target_link_libraries(stowage_whatif PUBLIC stowage_optimize PRIVATE absl::strings)
# The engine does the heavy work.
stowage_optimise_lightly(stowage_whatif)
