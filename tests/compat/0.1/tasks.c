// Given this folder, it asks the saved model of each task, and trains one.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <renshu/c_api.h>

enum { longest_path = 4096 };

static void require(int holds, const char* what) {
  if (holds) return;
  (void)fprintf(stderr, "broken: %s\n", what);
  exit(1);
}

static void check(const renshu_status* status) { require(status == NULL, renshu_status_message(status)); }

static const char* joined(char* path, const char* folder, const char* name) {
  require(snprintf(path, longest_path, "%s/%s", folder, name) < longest_path, "a path's length");
  return path;
}

static renshu_predictions* ask(const char* folder, const char* name, const char* task, const char* input) {
  char path[longest_path];
  const char* const options[] = {"device", "cpu", NULL};
  renshu_model* model = NULL;
  renshu_predictions* predictions = NULL;
  const char* text = NULL;
  check(renshu_model_open(joined(path, folder, name), options, &model));
  check(renshu_model_task(model, &text));
  require(strcmp(text, task) == 0, "the task");
  check(renshu_model_label(model, 1, &text));
  require(strcmp(text, "明るい") == 0, "a label");
  check(renshu_model_predict_file(model, joined(path, folder, input), &predictions));
  renshu_model_free(model);
  return predictions;
}

static int count_steps(const renshu_metrics* metrics, void* steps) {
  check(renshu_metrics_find(metrics, "iteration", steps));
  return 0;
}

static void train(const char* folder) {
  char data[longest_path];
  char model[longest_path];
  const char* const options[] = {
      "data", joined(data, folder, "data/shades"), "model", joined(model, folder, "runs/mlp/model"), "steps", "3",
      NULL};
  renshu_metrics* evaluation = NULL;
  double steps = 0;
  double samples = 0;
  check(renshu_train("image-classification", options, count_steps, &steps, &evaluation));
  check(renshu_metrics_find(evaluation, "samples", &samples));
  require(steps == 3 && samples == 4, "a training");
  renshu_metrics_free(evaluation);
}

int main(int argc, char** argv) {
  require(argc == 2, "the argument");
  const char* label = NULL;
  float probability = 0;
  renshu_predictions* answers = ask(argv[1], "runs/mlp/model", "image-classification", "data/shades/val/dark/0.png");
  check(renshu_predictions_label(answers, 0, &label, &probability));
  require(probability >= 0.5F, "the likelier of two classes");
  renshu_predictions_free(answers);

  size_t count = 0;
  answers = ask(argv[1], "runs/bert/model", "text-classification", "data/texts/dev.tsv");
  check(renshu_predictions_count(answers, &count));
  require(count == 6, "an answer for each row");
  renshu_predictions_free(answers);

  const renshu_tensor* mask = NULL;
  const int64_t* shape = NULL;
  answers = ask(argv[1], "runs/deeplab/model", "segmentation", "data/scenes/val/images/0.png");
  check(renshu_predictions_mask(answers, 0, &mask));
  check(renshu_tensor_shape(mask, &shape, &count));
  require(count == 2 && shape[0] == 33, "a mask's shape");
  renshu_predictions_free(answers);

  renshu_session* session = NULL;
  renshu_status* status = renshu_session_open("absent.onnx", NULL, &session);
  require(renshu_status_code(status) == RENSHU_ERROR_INPUT, "an error's code");
  renshu_status_free(status);
  require(RENSHU_OK == 0 && RENSHU_ERROR_OTHER == 1 && RENSHU_ERROR_ARGUMENT == 2 && RENSHU_ERROR_INPUT == 3 &&
              RENSHU_ERROR_OUT_OF_MEMORY == 4 && RENSHU_ERROR_OUTPUT == 5 && RENSHU_ERROR_INTERRUPTED == 6 &&
              RENSHU_ERROR_NON_FINITE == 7,
          "the numbers of errors");
  require(RENSHU_DTYPE_UNKNOWN == 0 && RENSHU_DTYPE_BOOL == 1 && RENSHU_DTYPE_U8 == 2 && RENSHU_DTYPE_I32 == 3 &&
              RENSHU_DTYPE_I64 == 4 && RENSHU_DTYPE_F16 == 5 && RENSHU_DTYPE_BF16 == 6 && RENSHU_DTYPE_F32 == 7 &&
              RENSHU_DTYPE_F64 == 8,
          "the numbers of dtypes");
  train(argv[1]);
  return 0;
}
