renshu_find_sources(sources .)
renshu_find_sources(loaded_at_run_time ./modules)
list(REMOVE_ITEM sources ${loaded_at_run_time})

# Both libraries and the tests are linked from these objects, so tests can reach what is hidden.
add_library(renshu_objects OBJECT ${sources})
if(RENSHU_SANITIZE)
  renshu_join_sources(renshu_objects)
endif()
set_target_properties(renshu_objects PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(renshu_objects PUBLIC ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(renshu_objects PRIVATE -fno-math-errno -fno-semantic-interposition)
target_include_directories(renshu_objects SYSTEM PUBLIC ${RENSHU_HEADER_ONLY_INCLUDE_DIRS})
target_link_libraries(renshu_objects
  PUBLIC Threads::Threads OpenMP::OpenMP_CXX OneDNN::OneDNN PkgConfig::libhwy PkgConfig::libzip ZLIB::ZLIB CURL::libcurl
         OpenSSL::Crypto PNG::PNG nlohmann_json::nlohmann_json PkgConfig::libutf8proc MeCab::MeCab
         Iconv::Iconv PkgConfig::libjpeg PkgConfig::libwebp ${CMAKE_DL_LIBS})
set_property(SOURCE core/version.cpp PROPERTY COMPILE_DEFINITIONS RENSHU_VERSION="${PROJECT_VERSION}")
get_target_property(toml_folders tomlplusplus::tomlplusplus INTERFACE_INCLUDE_DIRECTORIES)
list(REMOVE_ITEM toml_folders ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
list(TRANSFORM toml_folders PREPEND -isystem)
# A settings file is read in no time, but optimizing its parser takes long.
set_property(SOURCE tasks/config_file.cpp PROPERTY COMPILE_OPTIONS ${toml_folders} -O1)

file(GLOB dnnl_sources CONFIGURE_DEPENDS backend/cpu/dnnl/*.cpp)
if(NOT OneDNN_INCLUDE_DIR IN_LIST CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES)
  set_property(SOURCE ${dnnl_sources} PROPERTY COMPILE_OPTIONS -isystem${OneDNN_INCLUDE_DIR})
endif()

add_library(renshu SHARED)
add_library(renshu_static STATIC)
add_library(renshu::renshu ALIAS renshu)
add_library(renshu::static ALIAS renshu_static)
foreach(library renshu renshu_static)
  target_link_libraries(${library} PRIVATE $<BUILD_INTERFACE:renshu_objects>)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_compile_features(${library} INTERFACE cxx_std_20)
endforeach()

set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
target_link_options(renshu PRIVATE LINKER:--as-needed "SHELL:-Xlinker \"--version-script=${exports}\"")
set_target_properties(renshu PROPERTIES LINK_DEPENDS ${exports})

# A versioned library needs symbolic links, which neither a cloud drive nor a wheel can hold.
file(CREATE_LINK librenshu.so ${CMAKE_CURRENT_BINARY_DIR}/link-probe RESULT link_failure SYMBOLIC)
file(REMOVE ${CMAKE_CURRENT_BINARY_DIR}/link-probe)
if(NOT link_failure AND NOT SKBUILD)
  set_target_properties(renshu PROPERTIES VERSION ${PROJECT_VERSION}
                                          SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()

set_target_properties(renshu_static PROPERTIES OUTPUT_NAME renshu EXPORT_NAME static
                                               EXCLUDE_FROM_ALL $<OR:$<BOOL:${SKBUILD}>,$<NOT:$<BOOL:${RENSHU_INSTALL}>>>)
add_custom_command(TARGET renshu_static POST_BUILD VERBATIM
                   COMMAND ${CMAKE_COMMAND} -DARCHIVE=$<TARGET_FILE:renshu_static> -DNM=${CMAKE_NM}
                           -DOBJCOPY=${CMAKE_OBJCOPY} -P ${PROJECT_SOURCE_DIR}/cmake/IsolateArchive.cmake)

# That renames symbols, which cannot be done in objects made for link-time optimization.
set_target_properties(renshu_objects PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
get_directory_property(inherited_options COMPILE_OPTIONS)
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
if("${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}} ${inherited_options}" MATCHES -flto)
  target_compile_options(renshu_objects PRIVATE -fno-lto)
endif()
