stowage_library(stowage_io STATIC
  cluster_reader.cpp config_reader.cpp decode_objects.cpp decode_plugins.cpp decode_pod_spec.cpp decode_rules.cpp
  document.cpp json_parser.cpp output.cpp plan_writers.cpp source.cpp stray_fields.cpp yaml_parser.cpp)
target_link_libraries(stowage_io PUBLIC stowage_host
  PRIVATE absl::strings absl::time simdjson::simdjson PkgConfig::yaml ZLIB::ZLIB)
