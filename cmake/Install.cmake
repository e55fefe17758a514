# What `cmake --install` copies. No installed file names the prefix, so the whole tree can be moved.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/renshu)

# A dependency outside the system's folders, such as another oneDNN, is still found after installing.
set_target_properties(renshu PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS renshu EXPORT renshu INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
# A wheel renames the libraries that it bundles, so a static library could not name them.
if(NOT SKBUILD)
  install(TARGETS renshu_static EXPORT renshu INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endif()
install(EXPORT renshu NAMESPACE renshu:: FILE renshu-targets.cmake DESTINATION ${config_folder})
install(DIRECTORY include/renshu TYPE INCLUDE)
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/renshu)
install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/renshu
        PATTERN CMakeLists.txt EXCLUDE PATTERN .clang-tidy EXCLUDE)

if(RENSHU_BUILD_PROGRAMS)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(renshu-cli PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib} INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS renshu-cli)
endif()

if(SKBUILD AND TARGET renshu-cuda)
  # Where pip puts NVIDIA's libraries: CUDA 13's, CUDA 12's, and cuDNN.
  set(nvidia $ORIGIN/../../nvidia)
  set_target_properties(renshu-cuda PROPERTIES INSTALL_RPATH "${nvidia}/cu13/lib;${nvidia}/cublas/lib;${nvidia}/cudnn/lib")
endif()

foreach(module renshu-cuda renshu-mpi renshu-nccl)
  if(TARGET ${module})
    install(TARGETS ${module} DESTINATION ${CMAKE_INSTALL_LIBDIR})
  endif()
endforeach()

write_basic_package_version_file(package/renshu-config-version.cmake COMPATIBILITY AnyNewerVersion)

# These list what the shared library turned out to need, so they are written after it is linked.
set(folder ${PROJECT_BINARY_DIR}/package/$<CONFIG>)
set(pkg_config_files ${folder}/renshu.pc ${folder}/renshu-static.pc)
file(GLOB templates ${CMAKE_CURRENT_LIST_DIR}/*.in)
file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
add_custom_command(
  OUTPUT ${pkg_config_files} ${folder}/renshu-config.cmake
  COMMAND ${CMAKE_COMMAND} -DLIBRARY=$<TARGET_FILE:renshu> -DOBJDUMP=${CMAKE_OBJDUMP} -DFOLDER=${folder}
          -DVERSION=${PROJECT_VERSION} -DDESCRIPTION=${PROJECT_DESCRIPTION} -DLIB_TO_INCLUDE=${lib_to_include}
          -P ${CMAKE_CURRENT_LIST_DIR}/DescribePackage.cmake
  DEPENDS renshu ${templates} ${CMAKE_CURRENT_LIST_DIR}/DescribePackage.cmake
  COMMENT "Describing the package for CMake and pkg-config"
  VERBATIM)
add_custom_target(renshu_package_files ALL DEPENDS ${pkg_config_files})

if(NOT SKBUILD)
  install(FILES ${pkg_config_files} DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()
install(FILES ${folder}/renshu-config.cmake ${PROJECT_BINARY_DIR}/package/renshu-config-version.cmake
        DESTINATION ${config_folder})
