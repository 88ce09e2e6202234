file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(stowage ${sources})
target_link_libraries(stowage PRIVATE stowage_bench stowage_cuda stowage_kube stowage_whatif absl::strings CLI11::CLI11)
set(backends "cpu, reference")
if(STOWAGE_HAS_CUDA)
  string(PREPEND backends "cuda, ")
endif()
# Optimising CLI11 takes half a minute and gains nothing.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0
  COMPILE_DEFINITIONS "STOWAGE_VERSION=\"${PROJECT_VERSION}\";STOWAGE_BACKENDS=\"${backends}\"")
stowage_warnings(stowage)
stowage_optimise_lightly(stowage)
