add_executable(stowage bench.cpp generate.cpp main.cpp place.cpp terminal.cpp)
target_link_libraries(stowage PRIVATE stowage_bench stowage_cuda CLI11::CLI11)
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS STOWAGE_VERSION="${PROJECT_VERSION}")
stowage_warnings(stowage)
