# Everything here is a Debian package; scripts/install-deps lists them.

find_package(absl REQUIRED)
find_package(CLI11 REQUIRED)
find_package(CURL 7.77 REQUIRED)
find_package(fmt REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(prometheus-cpp REQUIRED)
find_package(Protobuf REQUIRED)
find_package(RapidJSON REQUIRED)
find_package(simdjson REQUIRED)
find_package(ZLIB REQUIRED)

find_library(CIVETWEB civetweb REQUIRED)

find_package(PkgConfig REQUIRED)
pkg_check_modules(clp REQUIRED IMPORTED_TARGET clp)
pkg_check_modules(gmp REQUIRED IMPORTED_TARGET gmpxx)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-0.1)

# gRPC's own CMake package insists on all its code generators, and pkg-config takes most of a minute over it.
add_library(stowage_grpc INTERFACE)
foreach(name grpc++_reflection grpc++ grpc gpr)
  find_library(${name}_LIBRARY ${name} REQUIRED)
  target_link_libraries(stowage_grpc INTERFACE ${${name}_LIBRARY})
endforeach()
target_link_libraries(stowage_grpc INTERFACE absl::cord absl::statusor absl::synchronization)

find_package(Kokkos REQUIRED)
if(TARGET trilinos_kokkoscore)
  # Debian builds Kokkos as part of Trilinos, and its target names a folder of headers that does not exist.
  find_path(KOKKOS_HEADERS Kokkos_Core.hpp PATH_SUFFIXES trilinos REQUIRED)
  set_target_properties(Kokkos::kokkos PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES ${KOKKOS_HEADERS} INTERFACE_LINK_LIBRARIES trilinos_kokkoscore)
endif()
