# The CUDA module. kernels/ and plans/ need no toolkit, and the tests build them for the host too.

file(GLOB plan_sources CONFIGURE_DEPENDS plans/*.cpp)
add_library(renshu_cuda_plans OBJECT EXCLUDE_FROM_ALL ${plan_sources})
set_target_properties(renshu_cuda_plans PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(renshu_cuda_plans PUBLIC renshu_module_support)

macro(renshu_do_without_cuda reason)
  if(RENSHU_CUDA STREQUAL "ONLY")
    message(FATAL_ERROR "The CUDA module cannot be built, since ${reason}")
  endif()
  message(STATUS "Renshu: no CUDA module, since ${reason}")
  return()
endmacro()

if(NOT RENSHU_CUDA OR RENSHU_SANITIZE)
  renshu_do_without_cuda("RENSHU_CUDA is off or RENSHU_SANITIZE is set")
endif()
find_package(CUDAToolkit 12.0 QUIET)
if(NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE)
  renshu_do_without_cuda("there is no CUDA toolkit of version 12 or later; CUDAToolkit_ROOT can name one")
endif()

# Both libraries are loaded at run time, and PyPI's packages have them under their versioned names alone.
set(hints ${CUDNN_ROOT} $ENV{CUDNN_ROOT} ${CUDAToolkit_LIBRARY_DIR} ${CUDAToolkit_INCLUDE_DIRS})
find_path(RENSHU_CUBLAS_INCLUDE_DIR cublasLt.h HINTS ${hints} PATH_SUFFIXES include)
find_path(RENSHU_CUDNN_INCLUDE_DIR cudnn_graph.h HINTS ${hints} PATH_SUFFIXES include)
find_library(RENSHU_CUBLAS_LIBRARY NAMES cublasLt libcublasLt.so.${CUDAToolkit_VERSION_MAJOR} HINTS ${hints}
             PATH_SUFFIXES lib lib64)
find_library(RENSHU_CUDNN_LIBRARY libcudnn.so.9 HINTS ${hints} PATH_SUFFIXES lib lib64)
if(NOT RENSHU_CUBLAS_INCLUDE_DIR OR NOT RENSHU_CUBLAS_LIBRARY)
  renshu_do_without_cuda("the toolkit has no cuBLASLt")
endif()
if(NOT RENSHU_CUDNN_INCLUDE_DIR OR NOT RENSHU_CUDNN_LIBRARY)
  renshu_do_without_cuda("there is no cuDNN 9; CUDNN_ROOT can name its prefix")
endif()

# Code for 8.0 also runs on 8.6 and 8.9, and the driver compiles that for 9.0 for any later card.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90 CACHE STRING "The cards to compile for")
endif()
if(NOT DEFINED ENV{CUDACXX})
  set(ENV{CUDACXX} ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
include(CheckLanguage)
check_language(CUDA)
if(NOT CMAKE_CUDA_COMPILER)
  unset(CMAKE_CUDA_COMPILER CACHE)
  renshu_do_without_cuda("nvcc does not work with this machine's g++; CUDAHOSTCXX can name another")
endif()
enable_language(CUDA)
# CMake knows this from 3.25.2 on.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
if(NOT CMAKE_CUDA_COMPILER_LAUNCHER)
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
endif()

# Most of nvcc's time goes to the headers, so the kernels are joined. Names in their unnamed namespaces must differ.
file(GLOB kernels RELATIVE ${PROJECT_SOURCE_DIR}/src CONFIGURE_DEPENDS kernels/*.cpp)
list(TRANSFORM kernels REPLACE "(.+)" "#include \"\\1\"")
list(JOIN kernels "\n" includes)
file(CONFIGURE OUTPUT kernels.cu CONTENT "${includes}\n")
add_library(renshu_cuda_kernels OBJECT ${CMAKE_CURRENT_BINARY_DIR}/kernels.cu driver/compiled.cu)
target_include_directories(renshu_cuda_kernels PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
# The folder's options are not for nvcc, nor is clang-tidy, which sees these sources as the tests build them.
set_target_properties(renshu_cuda_kernels PROPERTIES
  COMPILE_OPTIONS "--expt-relaxed-constexpr;-Xcompiler=-Wall,-Wextra" EXPORT_COMPILE_COMMANDS OFF
  POSITION_INDEPENDENT_CODE ON CUDA_STANDARD 20 CUDA_VISIBILITY_PRESET hidden CUDA_RUNTIME_LIBRARY None)
if(RENSHU_WARNINGS_AS_ERRORS)
  target_compile_options(renshu_cuda_kernels PRIVATE -Werror=all-warnings -Xcompiler=-Werror)
endif()

# The tests link this part too, to let the libraries judge our descriptors.
add_library(renshu_cuda_libraries OBJECT driver/convolutions.cpp driver/libraries.cpp driver/products.cpp)
set_target_properties(renshu_cuda_libraries PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(renshu_cuda_libraries SYSTEM PUBLIC ${RENSHU_CUDNN_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS}
                                                               ${RENSHU_CUBLAS_INCLUDE_DIR})
find_package(Threads REQUIRED)
find_library(RENSHU_CUDART_LIBRARY cudart_static HINTS ${CUDAToolkit_LIBRARY_DIR} REQUIRED)
target_link_libraries(renshu_cuda_libraries PUBLIC renshu_module_support ${RENSHU_CUDART_LIBRARY} Threads::Threads
                                                   ${CMAKE_DL_LIBS} rt)
cmake_path(GET RENSHU_CUBLAS_LIBRARY PARENT_PATH cublas_folder)
cmake_path(GET RENSHU_CUDNN_LIBRARY PARENT_PATH cudnn_folder)
list(JOIN CMAKE_CUDA_ARCHITECTURES " " architectures)
set_property(SOURCE driver/libraries.cpp PROPERTY COMPILE_DEFINITIONS RENSHU_CUBLAS_FOLDER="${cublas_folder}"
                                                                      RENSHU_CUDNN_FOLDER="${cudnn_folder}")
set_property(SOURCE driver/card_runtime.cpp PROPERTY COMPILE_DEFINITIONS RENSHU_CUDA_ARCHITECTURES="${architectures}")

renshu_add_module(cuda driver/card_runtime.cpp driver/module.cpp driver/uploads.cpp
                  ${PROJECT_SOURCE_DIR}/src/core/shared_library.cpp)
target_link_libraries(renshu-cuda PRIVATE renshu_cuda_kernels renshu_cuda_libraries renshu_cuda_plans)
set_target_properties(renshu-cuda PROPERTIES LINKER_LANGUAGE CXX CUDA_RUNTIME_LIBRARY None)
if(TARGET renshu)
  renshu_ship_module(cuda)
endif()
