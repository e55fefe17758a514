# The extension renshu._core, with its docstrings and its type stub.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind 3 CONFIG REQUIRED)

file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/*.hpp)
add_custom_command(
  OUTPUT doc_comments.cpp
  COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/scripts/doc_comments.py --table doc_comments.cpp
  DEPENDS ${headers} ${PROJECT_SOURCE_DIR}/scripts/doc_comments.py
  VERBATIM)
add_library(renshu_doc_comments OBJECT ${CMAKE_CURRENT_BINARY_DIR}/doc_comments.cpp)
set_target_properties(renshu_doc_comments PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(renshu_doc_comments PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})

renshu_find_sources(sources binding)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(_core PRIVATE renshu::renshu renshu_doc_comments)
target_include_directories(_core PRIVATE ${PROJECT_SOURCE_DIR}/src)
# Neither another library's sources nor generated ones are for our checks.
target_compile_options(nanobind-static PRIVATE -w)
set_target_properties(nanobind-static renshu_doc_comments PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

nanobind_add_stub(renshu_stub MODULE _core OUTPUT _core.pyi INCLUDE_PRIVATE PYTHON_PATH $<TARGET_FILE_DIR:_core> DEPENDS _core
                  PATTERN_FILE ${CMAKE_CURRENT_SOURCE_DIR}/stub_patterns.txt)

if(SKBUILD)
  set_target_properties(_core PROPERTIES INSTALL_RPATH $ORIGIN/${CMAKE_INSTALL_LIBDIR})
  install(TARGETS _core DESTINATION .)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/_core.pyi DESTINATION .)
endif()
