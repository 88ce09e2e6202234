# This folder of the build holds the whole package, so it can be put on PYTHONPATH.
set(package ${CMAKE_CURRENT_BINARY_DIR}/stowage)
file(MAKE_DIRECTORY ${package}/bin)
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/stowage stowage/*.py stowage/py.typed)
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/stowage/${module} ${package}/${module} SYMBOLIC)
endforeach()
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/stowage ${package}/bin/stowage SYMBOLIC)

find_program(GRPC_PYTHON_PLUGIN grpc_python_plugin REQUIRED)
get_target_property(schema_files stowage_schemas SOURCES)
list(FILTER schema_files INCLUDE REGEX "[.]proto$")
add_custom_command(OUTPUT ${package}/v1/stream_pb2.py DEPENDS ${schema_files}
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR}/io/proto --python_out . --pyi_out . --grpc_out .
    --plugin=protoc-gen-grpc=${GRPC_PYTHON_PLUGIN} ${schema_files})
add_custom_target(stowage_python_stubs ALL DEPENDS ${package}/v1/stream_pb2.py)

# What a wheel holds beyond python/stowage. See pyproject.toml.
install(TARGETS stowage DESTINATION stowage/bin COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY ${package}/v1 DESTINATION stowage COMPONENT python EXCLUDE_FROM_ALL PATTERN __pycache__ EXCLUDE)
