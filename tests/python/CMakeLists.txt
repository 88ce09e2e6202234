if(STOWAGE_SANITIZE)
  stowage_skipped_test(Python.package "the package only starts the program, which has tests of its own")
else()
  stowage_python_suites(Python . TIMEOUT 1200 ENVIRONMENT
    "STOWAGE=$<TARGET_FILE:stowage>;PYTHONPATH=${PROJECT_BINARY_DIR}/python:${PROJECT_SOURCE_DIR}/tests/cli")
endif()
