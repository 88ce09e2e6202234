stowage_library(stowage_cel STATIC .)
target_link_libraries(stowage_cel PRIVATE absl::strings fmt::fmt PkgConfig::gmp PkgConfig::re2)
stowage_optimise_lightly(stowage_cel)
