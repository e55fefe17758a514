add_executable(renshu-bench arithmetic_rate.cpp main.cpp workloads.cpp)
target_link_libraries(renshu-bench PRIVATE renshu::renshu CLI11::CLI11 PkgConfig::libhwy)
set_property(SOURCE main.cpp PROPERTY COMPILE_OPTIONS -O0) # flags and printing only

if(RENSHU_BUILD_TESTS)
  add_test(NAME bench.mlp COMMAND renshu-bench mlp --json --steps 2 --warmup 1)
  set_tests_properties(bench.mlp PROPERTIES PASS_REGULAR_EXPRESSION [[^{"step_ms": [0-9.]+, "peak_rss_mb": [0-9.]+]])
  # By hand: 100 x (2 x 784,000 + 3 x 1,000,000 + 3 x 10,000) multiply-adds.
  add_test(NAME bench.gemm_share COMMAND renshu-bench mlp --json --steps 1 --warmup 0 --gemm-share --avx2)
  set_tests_properties(bench.gemm_share PROPERTIES PASS_REGULAR_EXPRESSION [["step_gflop": 0\.9196, ]])
endif()

add_executable(renshu-session-bench session.cpp)
target_link_libraries(renshu-session-bench PRIVATE renshu::renshu)

add_executable(renshu-export-cases EXCLUDE_FROM_ALL export_cases.cpp)
target_link_libraries(renshu-export-cases PRIVATE renshu::renshu)
target_compile_options(renshu-export-cases PRIVATE -O0) # its time is spent in the library
