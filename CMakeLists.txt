cmake_minimum_required(VERSION 3.25)
project(stowage VERSION 0.4.0 DESCRIPTION "kube-scheduler's placements, in bulk" LANGUAGES CXX)

option(STOWAGE_CUDA "Build the CUDA backend if nvcc is found" ON)
option(STOWAGE_TESTS "Build the tests" ON)
option(STOWAGE_MICROBENCHMARKS "Build the benchmark programs of bench/" ON)
option(STOWAGE_FUZZER "Build the fuzzer, which needs Clang" OFF)
option(STOWAGE_WERROR "Treat warnings in the product's source as errors" OFF)
set(STOWAGE_SANITIZE "" CACHE STRING "A value for -fsanitize=, such as address,undefined")

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)

# In the order of the layers: each may include only those before it.
foreach(folder cel model controlplane reference kernels host optimize whatif simulate io serve kube bench library cli python)
  add_subdirectory(${folder})
endforeach()

include(cmake/Packaging.cmake)

if(STOWAGE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
