enable_language(C)
set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)

# Each example takes the number of epochs as its first argument, so that the tests can run it briefly.
function(renshu_example name expected_output)
  file(GLOB source ${name}.cpp ${name}.c)
  add_executable(example-${name} ${source})
  target_link_libraries(example-${name} PRIVATE renshu::renshu)
  if(RENSHU_BUILD_TESTS)
    add_test(NAME examples.${name}
             COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:example-${name}> -DEXPECTED=${expected_output}
                     "-DARGUMENTS=${ARGN}" -DFOLDER=${CMAKE_CURRENT_BINARY_DIR}/${name}
                     -P ${PROJECT_SOURCE_DIR}/cmake/RunExample.cmake)
    set_tests_properties(examples.${name} PROPERTIES ENVIRONMENT "OMP_WAIT_POLICY=passive;CUDA_VISIBLE_DEVICES=-1")
  endif()
endfunction()

# The classifiers must reach 60% in their 30 steps, where chance is 10%.
renshu_example(mnist "\n0 +[0-9.]+ +0\\.[6-9]")
renshu_example(manual_loop "test accuracy 0\\.[6-9]")
renshu_example(custom_op_and_extension "silent_units.*\n0 +[0-9.]+ +0\\.[6-9][0-9]* +[0-9]")
renshu_example(train_and_predict "step 30: loss.*accuracy 0\\.[6-9].*shows trousers")
renshu_example(gan "discriminator/loss.*\n0 +[0-9.]+ +[0-9.]+\n.*samples.npy")
# The noisy images are 0.05 from the clean ones, and guessing bytes has a loss of 5.5.
renshu_example(autoencoder "\n0 +[0-9.]+ +0\\.0[0-3]")
renshu_example(character_model "\n0 +[23]\\." ${PROJECT_SOURCE_DIR}/docs/training.md)
# Its body is tiny and random, and still does better than chance.
renshu_example(fine_tune_onnx "clothes.onnx: test accuracy 0\\.(1[4-9]|[2-9])"
               ${PROJECT_SOURCE_DIR}/tests/fixtures/onnx/resnet-20.onnx view)

add_executable(example-run_graph run_graph.c)
target_link_libraries(example-run_graph PRIVATE renshu::renshu)
if(RENSHU_BUILD_TESTS)
  add_test(NAME examples.run_graph COMMAND example-run_graph ${PROJECT_SOURCE_DIR}/tests/fixtures/small_graphs/affine.onnx)
  set_tests_properties(examples.run_graph PROPERTIES PASS_REGULAR_EXPRESSION "^scores: 6.5 -5.75\n")
endif()

# These need a published model, so the tests only compile them.
foreach(name segmentation text_classification)
  add_executable(example-${name} ${name}.cpp)
  target_link_libraries(example-${name} PRIVATE renshu::renshu)
endforeach()
