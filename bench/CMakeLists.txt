stowage_library(stowage_bench STATIC
  busy.cpp chart.cpp gpu_trace.cpp machine.cpp measurement.cpp report.cpp seeded_random.cpp sketch.cpp workloads.cpp)
target_link_libraries(stowage_bench PUBLIC stowage_optimize stowage_read stowage_write)
stowage_optimise_lightly(stowage_bench)

if(STOWAGE_MICROBENCHMARKS)
  find_package(benchmark REQUIRED)
  add_executable(stowage_microbenchmarks microbenchmarks.cpp)
  target_link_libraries(stowage_microbenchmarks PRIVATE stowage_bench stowage_cuda benchmark::benchmark simdjson::simdjson)
  stowage_warnings(stowage_microbenchmarks)

  add_executable(stowage_stream_benchmark stream_benchmark.cpp)
  target_link_libraries(stowage_stream_benchmark PRIVATE stowage_bench stowage_cuda stowage_server)
  stowage_warnings(stowage_stream_benchmark)
endif()
