# Everything here is a Debian package; scripts/install-deps lists them.

find_package(absl REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(prometheus-cpp REQUIRED)
find_package(Protobuf REQUIRED)
find_package(simdjson REQUIRED)
find_package(ZLIB REQUIRED)

find_package(PkgConfig REQUIRED)
# gRPC's own CMake package would insist on its code generators, which the build does not use.
pkg_check_modules(grpc REQUIRED IMPORTED_TARGET grpc++)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-0.1)

find_package(Kokkos REQUIRED)
if(TARGET trilinos_kokkoscore)
  # Debian builds Kokkos as part of Trilinos, and its target names a folder of headers that does not exist.
  find_path(KOKKOS_HEADERS Kokkos_Core.hpp PATH_SUFFIXES trilinos REQUIRED)
  set_target_properties(Kokkos::kokkos PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES ${KOKKOS_HEADERS} INTERFACE_LINK_LIBRARIES trilinos_kokkoscore)
endif()
