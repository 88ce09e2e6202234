stowage_python_suites(Program . TIMEOUT 1200
  ENVIRONMENT "STOWAGE=$<TARGET_FILE:stowage>;PYTHONPATH=${PROJECT_BINARY_DIR}/python;STOWAGE_SANITIZE=${STOWAGE_SANITIZE}")

if(STOWAGE_MICROBENCHMARKS)
  add_test(NAME Program.stream_benchmark COMMAND stowage_stream_benchmark 300)
else()
  stowage_skipped_test(Program.stream_benchmark "STOWAGE_MICROBENCHMARKS is off")
endif()
