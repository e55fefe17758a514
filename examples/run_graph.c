// Runs an ONNX model or a frozen TensorFlow graph from C. It fills the float inputs with ones, and prints what each
// float output starts with.
//
//     cc run_graph.c -lrenshu && ./a.out model.onnx

#include <stdio.h>
#include <stdlib.h>

#include <renshu/c_api.h>

enum { most_values = 16, most_axes = 8, most_shown = 5 };

static void check(renshu_status* status) {
  if (status == NULL) return;
  const renshu_code code = renshu_status_code(status);
  (void)fprintf(stderr, "%s\n", renshu_status_message(status));
  renshu_status_free(status);
  exit(code);
}

static renshu_tensor* ones_for(const renshu_value* input) {
  const int64_t* declared = NULL;
  size_t rank = 0;
  check(renshu_value_shape(input, &declared, &rank));
  int64_t shape[most_axes] = {0};
  size_t count = 1;
  for (size_t axis = 0; axis < rank && axis < most_axes; ++axis) {
    const int64_t if_free = axis == 0 ? 1 : 224;
    shape[axis] = declared[axis] < 0 ? if_free : declared[axis];
    count *= (size_t)shape[axis];
  }
  float* ones = calloc(count, sizeof(float));
  for (size_t i = 0; ones != NULL && i < count; ++i) ones[i] = 1;
  renshu_tensor* tensor = NULL;
  check(renshu_tensor_create(RENSHU_DTYPE_F32, shape, rank, ones, count * sizeof(float), &tensor));
  free(ones);
  return tensor;
}

static void show(const renshu_value* output, const renshu_tensor* result) {
  const char* name = NULL;
  renshu_dtype dtype = RENSHU_DTYPE_UNKNOWN;
  const void* data = NULL;
  size_t bytes = 0;
  check(renshu_value_name(output, &name));
  check(renshu_tensor_dtype(result, &dtype));
  check(renshu_tensor_data(result, &data, &bytes));
  if (dtype != RENSHU_DTYPE_F32) return;
  printf("%s:", name);
  for (size_t i = 0; i < bytes / sizeof(float) && i < most_shown; ++i) printf(" %g", ((const float*)data)[i]);
  printf("\n");
}

int main(int argc, char** argv) {
  renshu_session* session = NULL;
  size_t input_count = 0;
  size_t output_count = 0;
  check(renshu_session_open(argc > 1 ? argv[1] : "model.onnx", NULL, &session));
  check(renshu_session_input_count(session, &input_count));
  check(renshu_session_output_count(session, &output_count));
  if (input_count > most_values || output_count > most_values) {
    (void)fputs("this example has no room for so many values\n", stderr);
    return 1;
  }

  const renshu_value* value = NULL;
  renshu_tensor* inputs[most_values];
  renshu_tensor* outputs[most_values];
  for (size_t i = 0; i < input_count; ++i) {
    check(renshu_session_input(session, i, &value));
    inputs[i] = ones_for(value);
  }
  check(renshu_session_run(session, NULL, inputs, input_count, NULL, outputs, output_count));
  for (size_t i = 0; i < output_count; ++i) {
    check(renshu_session_output(session, i, &value));
    show(value, outputs[i]);
    renshu_tensor_free(outputs[i]);
  }
  for (size_t i = 0; i < input_count; ++i) renshu_tensor_free(inputs[i]);
  renshu_session_free(session);
  return 0;
}
