cmake_minimum_required(VERSION 3.25)
project(renshu VERSION 0.1.0 DESCRIPTION "Train and run neural networks from C++" LANGUAGES CXX)

option(RENSHU_BUILD_PROGRAMS "Build renshu, renshu-bench and the examples" ${PROJECT_IS_TOP_LEVEL})
option(RENSHU_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(RENSHU_JOIN_TESTS "Compile each folder of tests as one file: quicker at first, slower after an edit" OFF)
option(RENSHU_INSTALL "Give `cmake --install` the library, and the program if it is built" ${PROJECT_IS_TOP_LEVEL})
option(RENSHU_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
option(RENSHU_PYTHON "Build the Python extension, which needs nanobind" OFF)
set(RENSHU_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
set(RENSHU_CUDA ON CACHE STRING "Build the CUDA module: ON if its toolkit is found, OFF, or ONLY that module")

# First, since a parent project may have modules of the same names.
list(PREPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(BuildSettings)

if(RENSHU_CUDA STREQUAL "ONLY")
  find_path(RENSHU_HEADER_ONLY_INCLUDE_DIRS fmt/core.h HINTS ${PROJECT_SOURCE_DIR}/bundled REQUIRED)
  include(Modules)
  add_subdirectory(src/modules/cuda)
  return()
endif()

include(Dependencies)
include(Modules)

add_subdirectory(src)
add_subdirectory(src/modules/cuda)
# These serve mpirun, and must be built against the MPI of the machine that runs them.
if(NOT SKBUILD)
  add_subdirectory(src/modules/mpi)
  add_subdirectory(src/modules/nccl)
endif()

if(RENSHU_BUILD_TESTS)
  enable_testing()
endif()

if(RENSHU_BUILD_PROGRAMS)
  add_subdirectory(cli)
  if(NOT SKBUILD)
    add_subdirectory(bench)
    add_subdirectory(examples)
  endif()
endif()

if(RENSHU_PYTHON)
  add_subdirectory(python)
endif()

if(RENSHU_BUILD_TESTS)
  add_subdirectory(tests)
  add_subdirectory(bench/ops)
  include(LintOnly)
endif()

if(RENSHU_INSTALL)
  include(Install)
  if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
    include(Packages)
  endif()
endif()
