# Modules are loaded at run time and do not link librenshu, so that they serve the static library too. Each has its own
# copy of the few sources behind shapes, dtypes and errors.

set(support call_context.cpp dtype.cpp error.cpp format.cpp shape.cpp)
list(TRANSFORM support PREPEND ${PROJECT_SOURCE_DIR}/src/core/)
add_library(renshu_module_support OBJECT EXCLUDE_FROM_ALL ${support} ${PROJECT_SOURCE_DIR}/src/modules/version.cpp)
set_target_properties(renshu_module_support PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_definitions(renshu_module_support PRIVATE RENSHU_VERSION="${PROJECT_VERSION}")
target_include_directories(renshu_module_support PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_include_directories(renshu_module_support SYSTEM PUBLIC ${RENSHU_HEADER_ONLY_INCLUDE_DIRS})

# Builds librenshu-NAME.so from the given sources, as the target renshu-NAME.
function(renshu_add_module name)
  add_library(renshu-${name} MODULE ${ARGN})
  target_link_libraries(renshu-${name} PRIVATE renshu_module_support)
  set(exports ${PROJECT_SOURCE_DIR}/cmake/module-exports.map)
  target_link_options(renshu-${name} PRIVATE LINKER:--as-needed "SHELL:-Xlinker \"--version-script=${exports}\"")
  if(NOT RENSHU_SANITIZE)
    target_link_options(renshu-${name} PRIVATE LINKER:--no-undefined)
  endif()
  set_target_properties(renshu-${name} PROPERTIES LINK_DEPENDS ${exports})
endfunction()

# Puts a module beside the library, and builds it for any program that links that.
function(renshu_ship_module name)
  add_dependencies(renshu renshu-${name})
  get_target_property(folder renshu LIBRARY_OUTPUT_DIRECTORY)
  if(NOT folder)
    get_target_property(folder renshu BINARY_DIR)
  endif()
  set_target_properties(renshu-${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${folder}")
endfunction()
