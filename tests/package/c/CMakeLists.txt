# A user's project that has no C++ at all.
cmake_minimum_required(VERSION 3.25)
project(c_consumer LANGUAGES C)

find_package(renshu REQUIRED)
add_executable(example ${EXAMPLE})
target_link_libraries(example PRIVATE renshu::renshu)
