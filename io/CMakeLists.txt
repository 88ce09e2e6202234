set(schemas stowage/v1/objects stowage/v1/devices stowage/v1/policy stowage/v1/profile stowage/v1/queues
  stowage/v1/node_pools stowage/v1/stream)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/proto)
list(TRANSFORM schemas PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/proto/ OUTPUT_VARIABLE schema_files)
list(TRANSFORM schema_files APPEND .proto)
list(TRANSFORM schemas PREPEND ${generated}/ OUTPUT_VARIABLE generated_sources)
list(TRANSFORM generated_sources APPEND .pb.h OUTPUT_VARIABLE generated_headers)
list(TRANSFORM generated_sources APPEND .pb.cc)
file(MAKE_DIRECTORY ${generated}/stowage/v1)
add_custom_command(OUTPUT ${generated_sources} ${generated_headers} DEPENDS ${schema_files}
  COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR}/proto --cpp_out ${generated} ${schema_files})
add_custom_target(stowage_schemas DEPENDS ${generated_headers} SOURCES ${schema_files})
add_library(stowage_proto STATIC ${generated_sources})
add_dependencies(stowage_proto stowage_schemas)
target_include_directories(stowage_proto SYSTEM PUBLIC ${generated})
target_link_libraries(stowage_proto PUBLIC protobuf::libprotobuf)
set_target_properties(stowage_proto PROPERTIES UNITY_BUILD OFF)
stowage_optimise_lightly(stowage_proto)

# The readers take the names of fields from the schemas, though they do not link Protobuf.
add_executable(stowage_list_fields proto/list_fields.cpp)
target_link_libraries(stowage_list_fields PRIVATE protobuf::libprotobuf)
# It runs during the build, so it is not instrumented.
set_target_properties(stowage_list_fields PROPERTIES
  COMPILE_OPTIONS "" LINK_OPTIONS "" RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
stowage_warnings(stowage_list_fields)
set(field_names ${generated}/stowage/v1/fields.h)
set(wire_messages ${generated}/stowage/v1/wire_messages.h)
add_custom_command(OUTPUT ${field_names} ${wire_messages} BYPRODUCTS schemas.pb DEPENDS ${schema_files} stowage_list_fields
  COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR}/proto --descriptor_set_out schemas.pb ${schema_files}
  COMMAND stowage_list_fields schemas.pb ${field_names} ${wire_messages})

# The built-in WorkloadKinds are part of the program.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS read/operators/workload_kinds.yaml)
file(READ read/operators/workload_kinds.yaml workload_kinds)
configure_file(read/operators/workload_kinds.h.in ${generated}/stowage/v1/workload_kinds.h @ONLY)

stowage_library(stowage_read STATIC read ${field_names})
target_include_directories(stowage_read SYSTEM PRIVATE ${generated} ${RAPIDJSON_INCLUDE_DIRS})
target_link_libraries(stowage_read PUBLIC stowage_host
  PRIVATE absl::strings absl::time OpenSSL::Crypto simdjson::simdjson PkgConfig::yaml ZLIB::ZLIB)

stowage_library(stowage_write STATIC write)
target_link_libraries(stowage_write PUBLIC stowage_simulate stowage_whatif PRIVATE absl::strings absl::time)
target_include_directories(stowage_write SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIRS})

stowage_library(stowage_wire STATIC wire ${wire_messages})
target_include_directories(stowage_wire SYSTEM PRIVATE ${generated})
target_link_libraries(stowage_wire PUBLIC stowage_optimize stowage_read PRIVATE simdjson::simdjson)

# Kept out of the public library: Protobuf aborts a program that links two copies of one schema.
stowage_library(stowage_stream STATIC stream)
target_link_libraries(stowage_stream PUBLIC stowage_proto stowage_wire stowage_write)
