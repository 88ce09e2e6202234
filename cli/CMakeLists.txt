add_executable(stowage bench.cpp convert.cpp generate.cpp kube.cpp main.cpp place.cpp serve.cpp snapshot.cpp terminal.cpp)
target_link_libraries(stowage PRIVATE stowage_bench stowage_cuda stowage_kube CLI11::CLI11)
# Optimising CLI11 takes half a minute and gains nothing.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS STOWAGE_VERSION="${PROJECT_VERSION}")
stowage_warnings(stowage)
