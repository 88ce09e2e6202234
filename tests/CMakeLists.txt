find_package(GTest REQUIRED)
include(GoogleTest)

# Tests take longer to optimise than to run.
add_compile_options(-O0)

function(stowage_discover target)
  gtest_discover_tests(${target} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES ${ARGN})
endfunction()

function(has_grpc result program)
  execute_process(COMMAND ${program} -c "import grpc, google.protobuf" RESULT_VARIABLE status ERROR_QUIET)
  if(NOT status EQUAL 0)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(PYTHON_WITH_GRPC python3 HINTS /usr/bin VALIDATOR has_grpc REQUIRED)

# Each test_NAME.py of a folder becomes the test PREFIX.NAME. Further arguments are its properties.
function(stowage_python_suites prefix folder)
  cmake_parse_arguments(PARSE_ARGV 2 given "" "" "")
  file(GLOB scripts CONFIGURE_DEPENDS ${folder}/test_*.py)
  if(NOT scripts)
    message(FATAL_ERROR "There is no test_*.py in ${folder}")
  endif()
  foreach(script IN LISTS scripts)
    string(REGEX REPLACE ".*/test_(.*)[.]py" "${prefix}.\\1" name ${script})
    add_test(NAME ${name} COMMAND ${PYTHON_WITH_GRPC} ${script} --verbose)
    set_tests_properties(${name} PROPERTIES
      SKIP_REGULAR_EXPRESSION "Ran 0 tests in [0-9.]+s..OK" ${given_UNPARSED_ARGUMENTS})
  endforeach()
endfunction()

# Stands for tests that this build does not run. It words its reason as unittest does.
function(stowage_skipped_test name reason)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "${name} ... skipped '${reason}'")
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
endfunction()

file(WRITE ${PROJECT_BINARY_DIR}/CTestCustom.cmake "set(CTEST_CUSTOM_POST_TEST
  [[\"${PYTHON_WITH_GRPC}\" \"${CMAKE_CURRENT_SOURCE_DIR}/support/list_skips.py\" Testing/Temporary]])")

# Test support, and the tests that have a case for each backend.
add_library(stowage_backend_tests OBJECT
  support/placing.cpp support/plain_cluster.cpp support/random_additions.cpp support/random_cluster.cpp
  support/random_devices.cpp support/random_gpus.cpp
  support/random_policy.cpp
  host/property_test.cpp host/recordings_test.cpp host/session_property_test.cpp host/trials_test.cpp kernels/backend_test.cpp)
target_link_libraries(stowage_backend_tests PUBLIC stowage_bench GTest::gmock GTest::gtest_main)

add_executable(stowage_tests
  host/bookings_test.cpp host/bulk_test.cpp host/gangs_test.cpp host/name_set_test.cpp host/preemption_test.cpp
  optimize/optimize_test.cpp host/queues_test.cpp host/quotas_test.cpp host/rules_test.cpp
  reference/policy_test.cpp reference/verify_test.cpp host/volumes_test.cpp io/cluster_reader_test.cpp io/json_test.cpp
  io/config_reader_test.cpp kernels/arithmetic_test.cpp controlplane/admission_test.cpp controlplane/backlog_test.cpp
  controlplane/controllers_test.cpp model/quantity_test.cpp model/requests_test.cpp simulate/replay_test.cpp
  whatif/mix_test.cpp whatif/questions_test.cpp)
target_link_libraries(stowage_tests PRIVATE stowage_backend_tests stowage_cuda stowage_whatif)
stowage_discover(stowage_tests)

add_executable(stowage_table_tests io/tables_test.cpp)
target_link_libraries(stowage_table_tests PRIVATE stowage_proto stowage_read stowage_cuda GTest::gmock GTest::gtest_main)
stowage_discover(stowage_table_tests)

add_executable(stowage_cel_tests cel/selector_test.cpp)
target_link_libraries(stowage_cel_tests PRIVATE stowage_cel GTest::gtest_main)
stowage_discover(stowage_cel_tests)

add_executable(stowage_library_tests library/scheduler_test.cpp)
target_link_libraries(stowage_library_tests PRIVATE stowage::stowage GTest::gmock GTest::gtest_main)
stowage_discover(stowage_library_tests)

# The same cases for `cuda`, with its source compiled for the CPU.
add_executable(stowage_emulated_tests
  emulation/card_test.cpp emulation/cuda_backend.cpp emulation/device_memory_test.cpp emulation/thread_block.cpp)
target_include_directories(stowage_emulated_tests BEFORE PRIVATE emulation)
target_link_libraries(stowage_emulated_tests PRIVATE stowage_backend_tests)
stowage_discover(stowage_emulated_tests TEST_PREFIX Emulated. TEST_FILTER "*/cuda:Card.*:DeviceMemory.*")

# These link only with libFuzzer, but the linter needs to know how they compile.
add_executable(stowage_stream_fuzzer fuzz/mutator.cpp fuzz/stream_fuzzer.cpp)
add_executable(stowage_reader_fuzzer fuzz/reader_fuzzer.cpp)
add_executable(stowage_selector_fuzzer fuzz/selector_fuzzer.cpp)
target_link_libraries(stowage_stream_fuzzer PRIVATE stowage_stream stowage_cuda)
target_link_libraries(stowage_reader_fuzzer PRIVATE stowage_stream stowage_cuda)
target_link_libraries(stowage_selector_fuzzer PRIVATE stowage_cel)
foreach(name stream reader selector)
  target_link_options(stowage_${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  if(STOWAGE_FUZZER)
    add_test(NAME Fuzz.${name} COMMAND ${PROJECT_SOURCE_DIR}/scripts/fuzz 10 ${PROJECT_BINARY_DIR} ${name})
  else()
    set_target_properties(stowage_${name}_fuzzer PROPERTIES EXCLUDE_FROM_ALL ON)
    stowage_skipped_test(Fuzz.${name} "the fuzzers run in the sanitize preset")
  endif()
endforeach()

if(STOWAGE_SANITIZE STREQUAL thread)
  stowage_skipped_test(Thread.other_tests "the thread preset runs only the tests of the server")
elseif(STOWAGE_SANITIZE)
  stowage_skipped_test(Sanitize.other_suites "the sanitize preset leaves out the suites that CMakePresets.json names")
endif()

stowage_python_suites(Structure structure)
add_subdirectory(cli)
add_subdirectory(kube)
add_subdirectory(python)
