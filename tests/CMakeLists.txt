find_package(GTest REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS SSL)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# Tests spend their time in the library, so compiling them quickly matters more than optimizing them.
add_compile_options(-O0)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(renshu_test_support STATIC ${support_sources} $<TARGET_OBJECTS:renshu_objects>)
if(RENSHU_JOIN_TESTS)
  renshu_join_sources(renshu_test_support)
endif()
target_include_directories(renshu_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(renshu_test_support PUBLIC renshu_objects GTest::gmock GTest::gtest rapidcheck)
set_property(SOURCE support/files.cpp PROPERTY COMPILE_DEFINITIONS RENSHU_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")

add_library(renshu_test_main OBJECT main.cpp)
target_link_libraries(renshu_test_main PUBLIC GTest::gtest)

# Stands in for the CUDA module.
renshu_add_module(test-card test_card/hidden_memory.cpp test_card/module.cpp)
target_include_directories(renshu-test-card PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
set(test_card $<TARGET_FILE:renshu-test-card>)

# One program per folder of src/, from the *_test.cpp files and their helpers in the folder of the same name here.
set(folders core backend tensor ops io nn data optim text vision graph distributed train tasks c_api device)
if(RENSHU_BUILD_PROGRAMS)
  list(APPEND folders cli)
endif()
foreach(folder ${folders})
  renshu_find_sources(sources ${folder})
  add_executable(${folder}_tests ${sources})
  if(RENSHU_JOIN_TESTS)
    renshu_join_sources(${folder}_tests)
  endif()
  target_link_libraries(${folder}_tests PRIVATE renshu_test_support renshu_test_main)
  # Tests run side by side, so idle OpenMP threads must sleep rather than spin.
  gtest_discover_tests(${folder}_tests TEST_PREFIX ${folder}. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       PROPERTIES TIMEOUT 600 ENVIRONMENT OMP_WAIT_POLICY=passive)
endforeach()

target_link_libraries(io_tests PRIVATE OpenSSL::SSL)
target_sources(c_api_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/train/failing_heap.cpp)

foreach(program device_tests ops_tests graph_tests)
  add_dependencies(${program} renshu-test-card)
endforeach()
target_compile_definitions(device_tests PRIVATE RENSHU_TEST_CARD="${test_card}")

# Runs some tests of a program again, on the test card.
function(renshu_repeat_on_test_card name program filter)
  add_test(NAME device.${name} COMMAND ${program} --gtest_filter=${filter})
  set(variables RENSHU_TEST_DEVICE=cuda RENSHU_CUDA_MODULE=${test_card} CUDA_VISIBLE_DEVICES=0 OMP_WAIT_POLICY=passive)
  set_tests_properties(device.${name} PROPERTIES TIMEOUT 600 ENVIRONMENT "${variables}")
endfunction()
# The largest sizes try only the kernels, which are the CPU's.
renshu_repeat_on_test_card(OpTable ops_tests Table/Values.*:Table/Gradients.*:PyTorch.*-*AcrossThreads*)
renshu_repeat_on_test_card(OnnxNodes graph_tests OnnxNodes.*)

if(TARGET renshu-mpi)
  add_dependencies(distributed_tests renshu-mpi renshu-test-card)
  find_program(RENSHU_MPIRUN mpirun REQUIRED)
  set(on_ranks $<TARGET_FILE:distributed_tests> --gtest_filter=OnRanks.* --gtest_brief=1)
  add_test(NAME distributed.2_ranks COMMAND ${RENSHU_MPIRUN} -n 2 --bind-to none ${on_ranks})
  add_test(NAME distributed.4_ranks COMMAND ${RENSHU_MPIRUN} -n 4 --bind-to none ${on_ranks})
  add_test(NAME distributed.over_tcp COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/distributed/over_tcp.sh ${on_ranks})
  # Open MPI does not free what it starts with.
  set(variables OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
                PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
                OMPI_MCA_pml=ob1 OMP_NUM_THREADS=1 ASAN_OPTIONS=detect_leaks=0)
  set_tests_properties(distributed.2_ranks distributed.4_ranks distributed.over_tcp
                       PROPERTIES TIMEOUT 600 PROCESSORS 2 SKIP_RETURN_CODE 77 ENVIRONMENT "${variables}")
  # The twin has the CUDA module's kernels.
  set(cards test-card)
  if(NOT RENSHU_SANITIZE)
    list(APPEND cards cuda-twin)
  endif()
  foreach(module ${cards})
    add_test(NAME distributed.2_ranks_on_${module}
             COMMAND ${RENSHU_MPIRUN} -n 2 --bind-to none $<TARGET_FILE:distributed_tests> --gtest_filter=OnRanks.*Card*)
    set_tests_properties(distributed.2_ranks_on_${module} PROPERTIES TIMEOUT 600 PROCESSORS 2 ENVIRONMENT
                         "${variables};RENSHU_TEST_DEVICE=cuda;RENSHU_CUDA_MODULE=$<TARGET_FILE:renshu-${module}>")
  endforeach()
endif()

add_subdirectory(fuzz)

# The test presets avx2 and sse4 preload this into every program.
add_library(renshu_simd_limit MODULE simd_limit/simd_limit.cpp)
target_link_libraries(renshu_simd_limit PRIVATE PkgConfig::libhwy)

if(NOT RENSHU_SANITIZE)
  add_subdirectory(modules)
endif()

if(RENSHU_BUILD_PROGRAMS)
  # Preloaded into the program, to make its calls fail or stand still.
  add_library(renshu_faults MODULE faults/faults.cpp)
  target_link_libraries(renshu_faults PRIVATE renshu::renshu ${CMAKE_DL_LIBS})
  target_include_directories(renshu_faults PRIVATE ${PROJECT_SOURCE_DIR}/src)
  set_target_properties(renshu_faults PROPERTIES CXX_VISIBILITY_PRESET default)

  add_dependencies(cli_tests renshu-cli renshu_faults renshu-test-card)
  target_sources(cli_tests PRIVATE ${PROJECT_SOURCE_DIR}/cli/memory_evidence.cpp)
  set_property(SOURCE cli/program.cpp cli/ranks_test.cpp PROPERTY COMPILE_DEFINITIONS RENSHU_PROGRAM="$<TARGET_FILE:renshu-cli>")
  set_property(SOURCE cli/faulty_run.cpp PROPERTY COMPILE_DEFINITIONS RENSHU_FAULTS="$<TARGET_FILE:renshu_faults>")
  set_property(SOURCE cli/devices_test.cpp PROPERTY COMPILE_DEFINITIONS RENSHU_TEST_CARD="${test_card}")

  add_subdirectory(compat)
endif()
