find_package(GTest REQUIRED)
include(GoogleTest)

# Tests take longer to optimise than to run.
add_compile_options(-O0)

add_library(stowage_test_support STATIC support/placing.cpp support/random_cluster.cpp)
target_link_libraries(stowage_test_support PUBLIC stowage_bench GTest::gmock GTest::gtest_main)

# These have a case for each backend.
add_library(stowage_backend_tests OBJECT host/property_test.cpp host/recordings_test.cpp kernels/backend_test.cpp)
target_link_libraries(stowage_backend_tests PUBLIC stowage_test_support)

add_executable(stowage_tests
  host/bulk_test.cpp host/rules_test.cpp host/verify_test.cpp io/cluster_reader_test.cpp io/config_reader_test.cpp
  kernels/arithmetic_test.cpp model/backlog_test.cpp model/controllers_test.cpp model/quantity_test.cpp
  model/requests_test.cpp)
target_link_libraries(stowage_tests PRIVATE stowage_backend_tests stowage_cuda)
gtest_discover_tests(stowage_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)

find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
add_test(NAME CommandLine COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/cli/test_cli.py)
set_tests_properties(CommandLine PROPERTIES ENVIRONMENT STOWAGE=$<TARGET_FILE:stowage>)

# The same cases for `cuda`, with its source compiled for the CPU.
find_program(NVCC nvcc)
cmake_path(GET NVCC PARENT_PATH nvcc_folder)
find_path(THRUST_HEADERS thrust/device_vector.h HINTS ${nvcc_folder}/../include PATH_SUFFIXES cccl REQUIRED)
add_executable(stowage_emulated_tests emulation/cuda_backend.cpp emulation/device_memory_test.cpp emulation/thread_block.cpp)
target_include_directories(stowage_emulated_tests BEFORE PRIVATE emulation)
target_include_directories(stowage_emulated_tests SYSTEM PRIVATE ${THRUST_HEADERS})
target_compile_definitions(stowage_emulated_tests PRIVATE THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP)
target_link_libraries(stowage_emulated_tests PRIVATE stowage_backend_tests)
gtest_discover_tests(stowage_emulated_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
  TEST_PREFIX Emulated. TEST_FILTER "*/cuda:DeviceMemory.*")
