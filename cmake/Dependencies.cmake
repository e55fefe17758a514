# The dependencies, all from the distribution. Every missing one is named at once, with the package that holds it.

set(missing_libraries)
set(missing_packages)

# A macro, so that what find_package sets stays visible.
macro(renshu_require condition library package)
  if(NOT ${condition})
    list(APPEND missing_libraries "${library}")
    list(APPEND missing_packages ${package})
  endif()
endmacro()

find_package(Threads REQUIRED)

find_package(OpenMP QUIET COMPONENTS CXX)
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  string(REGEX MATCH "^[0-9]+" clang_major ${CMAKE_CXX_COMPILER_VERSION})
  renshu_require(OpenMP_CXX_FOUND OpenMP libomp-${clang_major}-dev)
else()
  renshu_require(OpenMP_CXX_FOUND OpenMP g++)
endif()

find_package(OneDNN 2.6 QUIET)
renshu_require(OneDNN_FOUND "oneDNN 2.6" libdnnl-dev)
find_package(ZLIB QUIET)
renshu_require(ZLIB_FOUND zlib zlib1g-dev)
find_package(PNG 1.6 QUIET)
renshu_require(PNG_FOUND "libpng 1.6" libpng-dev)
find_package(CURL 7.85 QUIET)
renshu_require(CURL_FOUND "libcurl 7.85" libcurl4-openssl-dev)
find_package(OpenSSL QUIET COMPONENTS Crypto)
renshu_require(OpenSSL_FOUND OpenSSL libssl-dev)

# libzip's CMake file demands its command-line tools, and Highway's its test libraries.
find_package(PkgConfig QUIET)
renshu_require(PKG_CONFIG_FOUND pkg-config pkg-config)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(libzip QUIET IMPORTED_TARGET libzip>=1.7)
  pkg_check_modules(libhwy QUIET IMPORTED_TARGET libhwy>=1.0.3)
  pkg_check_modules(libutf8proc QUIET IMPORTED_TARGET libutf8proc)
  pkg_check_modules(libjpeg QUIET IMPORTED_TARGET libjpeg)
  pkg_check_modules(libwebp QUIET IMPORTED_TARGET libwebp)
endif()
renshu_require(libzip_FOUND "libzip 1.7" libzip-dev)
renshu_require(libhwy_FOUND "Highway 1.0.3" libhwy-dev)
renshu_require(libutf8proc_FOUND utf8proc libutf8proc-dev)
renshu_require(libjpeg_FOUND libjpeg-turbo libjpeg-dev)
renshu_require(libwebp_FOUND libwebp libwebp-dev)
find_package(MeCab QUIET)
renshu_require(MeCab_FOUND MeCab libmecab-dev)
find_package(Iconv QUIET)
renshu_require(Iconv_FOUND iconv libc6-dev)

# Of these we use the headers alone.
find_package(fmt 9 QUIET)
renshu_require(fmt_FOUND "fmt 9" libfmt-dev)
find_package(spdlog 1.10 QUIET)
renshu_require(spdlog_FOUND "spdlog 1.10" libspdlog-dev)
find_package(nlohmann_json 3.11 QUIET)
renshu_require(nlohmann_json_FOUND "nlohmann-json 3.11" nlohmann-json3-dev)
find_package(tomlplusplus 3 QUIET)
renshu_require(tomlplusplus_FOUND "toml++ 3" libtomlplusplus-dev)
find_path(Protozero_INCLUDE_DIR protozero/pbf_writer.hpp)
renshu_require(Protozero_INCLUDE_DIR protozero libprotozero-dev)

if(RENSHU_BUILD_PROGRAMS)
  find_package(CLI11 2.1 QUIET)
  renshu_require(CLI11_FOUND "CLI11 2.1" libcli11-dev)
endif()

if(missing_packages)
  list(JOIN missing_libraries ", " missing_libraries)
  list(JOIN missing_packages " " missing_packages)
  message(FATAL_ERROR "Renshu needs these, which are missing or older than the version shown:\n"
                      "  ${missing_libraries}\n"
                      "On Debian or Ubuntu, run:\n"
                      "  sudo apt-get install ${missing_packages}\n"
                      "If they are installed in a prefix of their own, add it to CMAKE_PREFIX_PATH.")
endif()

# Linking spdlog's own header-only target would bring in fmt's shared library.
set(RENSHU_HEADER_ONLY_INCLUDE_DIRS
    $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>
    $<TARGET_PROPERTY:spdlog::spdlog_header_only,INTERFACE_INCLUDE_DIRECTORIES>
    ${Protozero_INCLUDE_DIR})
