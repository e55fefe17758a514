# renshu-fuzz, which scripts/fuzz builds and runs. Only the readers are compiled again, by Clang, with libFuzzer's
# coverage and the sanitizers. The linker takes whatever else they need from this build's own objects.

set(library ${PROJECT_SOURCE_DIR}/src)
renshu_find_sources(readers ${library}/io ${library}/data/table ${library}/text/data ${library}/text/tokenizer
                    ${library}/vision/image ${library}/vision/data ${library}/graph)
list(FILTER readers EXCLUDE REGEX "/src/io/(hub/(cache|client|repository)|download.*|http|digest|archive|event_file|[a-z_]+_writer)\\.cpp$")
# With the allocator among them, AddressSanitizer sees where each tensor ends.
set(foundations core/escape.cpp core/geometry.cpp core/shape.cpp backend/allocator.cpp backend/memory.cpp)
list(TRANSFORM foundations PREPEND ${library}/)
add_library(renshu_fuzzed_readers OBJECT EXCLUDE_FROM_ALL ${readers} ${foundations})
target_link_libraries(renshu_fuzzed_readers PRIVATE renshu_objects)
set_target_properties(renshu_fuzzed_readers PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # clang-tidy knows them already

renshu_find_sources(targets .)
add_executable(renshu-fuzz EXCLUDE_FROM_ALL ${targets})
target_link_libraries(renshu-fuzz PRIVATE renshu_fuzzed_readers renshu_test_support)

set(with_clang ${CMAKE_CURRENT_SOURCE_DIR}/with-clang)
set_target_properties(renshu_fuzzed_readers renshu-fuzz PROPERTIES CXX_COMPILER_LAUNCHER ${with_clang}
                                                                   CXX_LINKER_LAUNCHER ${with_clang})
