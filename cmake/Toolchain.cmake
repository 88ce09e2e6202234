# Compilers and their flags.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The static libraries also go into the shared one, which shows only include/stowage.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CCACHE})
endif()

set(STOWAGE_HAS_CUDA OFF)
if(STOWAGE_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
      set(CMAKE_CUDA_ARCHITECTURES 80-real 90 100-real 120-real) # 90 brings PTX, which serves every other card.
    endif()
    set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
    enable_language(CUDA)
    # Debian 12's CMake does not know that nvcc has C++20.
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA_STANDARD 20)
    set(CMAKE_CUDA_EXTENSIONS OFF)
    if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 13.0)
      message(WARNING "Building without the CUDA backend, which needs nvcc 13.0 or later")
    else()
      set(STOWAGE_HAS_CUDA ON)
    endif()
  endif()
endif()
message(STATUS "CUDA backend: ${STOWAGE_HAS_CUDA}")

# Scores must round as kube-scheduler's do, so nothing may be fused. The other two flags let loops be vectorised and
# change no result.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fno-math-errno;-fno-trapping-math>")
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-fmad=false;-Xcompiler=-ffp-contract=off>")

if(STOWAGE_SANITIZE)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=${STOWAGE_SANITIZE};-fno-sanitize-recover=all>")
  # These guard every use of a member or every call, and would take CI past its time. AddressSanitizer reports null
  # pointers anyway.
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-fno-sanitize=null,vptr,alignment>")
  if(STOWAGE_SANITIZE MATCHES address)
    add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,Clang>:-fsanitize-address-use-after-return=never>")
  endif()
  add_compile_options(
    "$<$<COMPILE_LANG_AND_ID:CXX,Clang>:-fsanitize-ignorelist=${PROJECT_SOURCE_DIR}/cmake/sanitizer_ignorelist.txt>")
  add_compile_definitions(_GLIBCXX_ASSERTIONS STOWAGE_SANITIZED)
  add_link_options(-fsanitize=${STOWAGE_SANITIZE})
endif()

if(STOWAGE_FUZZER)
  add_compile_options(-fsanitize-coverage=inline-8bit-counters,pc-table)
endif()

function(stowage_warnings target)
  # Designated initialisers leave out the members that keep their defaults.
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers>"
    # GCC 12 takes the unused storage of every absl::InlinedVector that is moved for a read of it.
    "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-maybe-uninitialized>"
    # Clang lacks GCC's ivdep, and warns of what libstdc++ 12 uses in stable_sort.
    "$<$<COMPILE_LANG_AND_ID:CXX,Clang>:-Wno-unknown-pragmas;-Wno-deprecated-declarations>"
    "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra,-Wno-missing-field-initializers>")
  set_target_properties(${target} PROPERTIES COMPILE_WARNING_AS_ERROR ${STOWAGE_WERROR})
endfunction()

# For code that little time is spent in. It then compiles in two thirds of the time.
function(stowage_optimise_lightly target)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endfunction()

# Takes folders as well as files. A folder stands for the sources below it.
function(stowage_library target type)
  set(sources)
  foreach(path IN LISTS ARGN)
    if(IS_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${path})
      file(GLOB_RECURSE path CONFIGURE_DEPENDS ${path}/*.cpp)
    endif()
    list(APPEND sources ${path})
  endforeach()
  add_library(${target} ${type} ${sources})
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  stowage_warnings(${target})
endfunction()
