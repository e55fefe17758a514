// Trains a classifier from C, and then asks it about an image in memory.
//
//     cc train_and_predict.c -lrenshu && ./a.out [EPOCHS [FOLDER_OF_FASHION_MNIST]]

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <renshu/c_api.h>

static void check(renshu_status* status) {
  if (status == NULL) return;
  const renshu_code code = renshu_status_code(status);
  (void)fprintf(stderr, "%s\n", renshu_status_message(status));
  renshu_status_free(status);
  exit(code);
}

static double metric(const renshu_metrics* metrics, const char* name) {
  double value = 0;
  check(renshu_metrics_find(metrics, name, &value));
  return value;
}

static int show_progress(const renshu_metrics* metrics, void* user_data) {
  int* tenths_shown = user_data;
  if (metric(metrics, "progress") * 10 >= *tenths_shown + 1) {
    ++*tenths_shown;
    printf("step %.0f: loss %.3f\n", metric(metrics, "iteration"), metric(metrics, "main/loss"));
  }
  return 0;  // anything else would save a snapshot and stop
}

// Two bright legs that meet at the top.
static renshu_tensor* draw_trousers(void) {
  uint8_t pixels[28][28] = {{0}};
  for (int row = 0; row < 28; ++row) {
    memset(&pixels[row][9], 200, 10);
    if (row > 8) memset(&pixels[row][13], 0, 2);
  }
  const int64_t shape[] = {28, 28, 1};
  renshu_tensor* image = NULL;
  check(renshu_tensor_create(RENSHU_DTYPE_U8, shape, 3, pixels, sizeof pixels, &image));
  return image;
}

int main(int argc, char** argv) {
  // clang-format off
  const char* settings[] = {
      "data", argc > 2 ? argv[2] : "/usr/share/datasets/fashion-mnist",
      "labels", "T-shirt,trousers,pullover,dress,coat,sandal,shirt,sneaker,bag,boot",
      "model", "mlp",
      "epochs", argc > 1 ? argv[1] : "1",
      "out", "result-c",
      "resume", "true",
      NULL};
  // clang-format on
  int tenths_shown = 0;
  renshu_metrics* evaluation = NULL;
  check(renshu_train("image-classification", settings, show_progress, &tenths_shown, &evaluation));
  printf("accuracy %.3f\n", metric(evaluation, "accuracy"));
  renshu_metrics_free(evaluation);

  renshu_model* model = NULL;
  renshu_predictions* predictions = NULL;
  renshu_tensor* image = draw_trousers();
  check(renshu_model_open("result-c", NULL, &model));
  check(renshu_model_predict_pixels(model, image, &predictions));

  const char* label = NULL;
  float probability = 0;
  check(renshu_predictions_label(predictions, 0, &label, &probability));
  printf("the drawing shows %s, with probability %.2f\n", label, probability);

  renshu_predictions_free(predictions);
  renshu_tensor_free(image);
  renshu_model_free(model);
  return 0;
}
