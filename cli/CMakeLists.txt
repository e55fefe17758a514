renshu_find_sources(sources .)
add_executable(renshu-cli ${sources})
set_target_properties(renshu-cli PROPERTIES OUTPUT_NAME renshu)
target_link_libraries(renshu-cli PRIVATE renshu::renshu CLI11::CLI11 nlohmann_json::nlohmann_json)
target_include_directories(renshu-cli PRIVATE ${PROJECT_SOURCE_DIR}/src)
# Reading flags takes no time, but optimizing the code that does takes a minute.
target_compile_options(renshu-cli PRIVATE -O0)
