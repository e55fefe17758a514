#include <cmath>

#include <renshu/core/files.hpp>
#include <renshu/tasks/segmentation.hpp>
#include <renshu/tasks/text_classification.hpp>
#include <renshu/vision/image.hpp>

#include "c_api/calls.hpp"
#include "support/files.hpp"
#include "support/idx_folder.hpp"
#include "support/scoped_variable.hpp"
#include "support/toy_image_files.hpp"
#include "support/toy_texts.hpp"

namespace renshu::testing {
namespace {

using Words = std::vector<std::string>;

double metric_in(const renshu_metrics* metrics, const char* name) {
  double value = 0;
  EXPECT_TRUE(succeeds(renshu_metrics_find(metrics, name, &value)));
  return value;
}

/// The user's data of a progress callback.
struct Watcher {
  static int call(const renshu_metrics* metrics, void* self) {
    auto& watcher = *static_cast<Watcher*>(self);
    watcher.iterations.push_back(metric_in(metrics, "iteration"));
    watcher.progress = metric_in(metrics, "progress");
    EXPECT_GE(metric_in(metrics, "main/loss"), 0);
    if (!std::isnan(metric_in(metrics, "validation/main/accuracy"))) ++watcher.evaluations;
    return watcher.iterations.back() == watcher.stop_at ? 1 : 0;
  }

  double stop_at = 0;
  std::vector<double> iterations{};
  double progress = 0;
  int evaluations = 0;
};

class CTasks : public ::testing::Test {
 protected:
  renshu_status* train(const char* task, Words options, Watcher* watcher = nullptr) {
    options.insert(options.end(), {"data", data, "out", out});
    return renshu_train(task, CTexts{options}, watcher != nullptr ? Watcher::call : nullptr, watcher,
                        evaluation.place());
  }

  renshu_status* open(const Words& options = {}) {
    return renshu_model_open(out.c_str(), CTexts{options}, model.place());
  }

  renshu_status* predict(const Tensor& image) {
    CTensor pixels;
    const auto values = image.permute({1, 2, 0}).to_vector<std::uint8_t>();
    EXPECT_TRUE(succeeds(create(RENSHU_DTYPE_U8, {image.size(1), image.size(2), image.size(0)}, values, pixels)));
    return renshu_model_predict_pixels(model, pixels, predictions.place());
  }

  Words labels() const {
    std::size_t count = 0;
    EXPECT_TRUE(succeeds(renshu_predictions_count(predictions, &count)));
    Words all(count);
    for (std::size_t i = 0; i < count; ++i) {
      const char* label = nullptr;
      float probability = 0;
      if (succeeds(renshu_predictions_label(predictions, i, &label, &probability)) && probability > 0.3) all[i] = label;
    }
    return all;
  }

  std::vector<float> probabilities() const {
    const float* values = nullptr;
    std::size_t count = 0;
    EXPECT_TRUE(succeeds(renshu_predictions_probabilities(predictions, 0, &values, &count)));
    return {values, values + count};
  }

  ScratchFolder scratch;
  ScopedVariable cache{"RENSHU_CACHE", scratch / "cache"};
  std::string data = scratch / "data";
  std::string out = scratch / "run";
  CMetrics evaluation;
  CModel model;
  CPredictions predictions;
};

TEST_F(CTasks, TrainingReportsEachStepAndItsScores) {
  write_toy_folder(data);
  Watcher watcher;
  ASSERT_TRUE(succeeds(train("image-classification", {"model", "mlp", "epochs", "2", "batch_size", "20"}, &watcher)));
  EXPECT_THAT(watcher.iterations, ::testing::ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_EQ(watcher.progress, 1);
  EXPECT_EQ(watcher.evaluations, 2);
  EXPECT_EQ(metric_in(evaluation, "samples"), 21);

  std::size_t count = 0;
  const char* name = nullptr;
  double value = 0;
  ASSERT_TRUE(succeeds(renshu_metrics_count(evaluation, &count)));
  ASSERT_TRUE(succeeds(renshu_metrics_entry(evaluation, 0, &name, &value)));
  EXPECT_STREQ(name, "accuracy");
  EXPECT_EQ(value, 1);
  EXPECT_TRUE(gives(renshu_metrics_entry(evaluation, count, &name, &value), RENSHU_ERROR_ARGUMENT, {"index"}));
}

TEST_F(CTasks, AStoppedTrainingResumesFromItsSettingsFileToTheSameBits) {
  write_toy_folder(data);
  const Words settings{"model", "mlp", "epochs", "2", "batch-size", "20"};
  ASSERT_TRUE(succeeds(train("image-classification", settings)));
  const std::string weights = read_file(out + "/model/model.safetensors");
  // Within an epoch, at its end, and at the end of all.
  for (const int stop : {2, 3, 6}) {
    out = scratch / std::to_string(stop);
    Watcher watcher{.stop_at = static_cast<double>(stop)};
    EXPECT_TRUE(gives(train("image-classification", settings, &watcher), RENSHU_ERROR_INTERRUPTED,
                      {"snapshot_iter_" + std::to_string(stop)}));
    EXPECT_EQ(evaluation, nullptr);
    const CTexts again{"config", out + "/settings.toml", "resume", "true"};
    ASSERT_TRUE(
        succeeds(renshu_train("image-classification", again, stop == 2 ? nullptr : Watcher::call, &watcher, nullptr)));
    EXPECT_EQ(watcher.iterations.size(), stop == 2 ? 2 : 6);
    EXPECT_TRUE(read_file(out + "/model/model.safetensors") == weights);
  }
  EXPECT_TRUE(
      succeeds(train("image-classification", {"config", out + "/settings.toml", "resume", "true", "steps", "7"})));
  EXPECT_TRUE(std::filesystem::exists(out + "/snapshot_iter_7"));
}

TEST_F(CTasks, ASecondTrainingAtTheSameTimeIsRefused) {
  write_toy_folder(data);
  const renshu_progress_callback train_again = [](const renshu_metrics*, void* is_refused) {
    *static_cast<bool*>(is_refused) = static_cast<bool>(
        gives(renshu_train("segmentation", nullptr, nullptr, nullptr, nullptr), RENSHU_ERROR_ARGUMENT, {"at a time"}));
    return 0;
  };
  bool is_refused = false;
  const CTexts settings{"model", "mlp", "steps", "1", "data", data, "out", out};
  EXPECT_TRUE(succeeds(renshu_train("image-classification", settings, train_again, &is_refused, nullptr)));
  EXPECT_TRUE(is_refused);
}

TEST_F(CTasks, EachKindOfFailureHasItsCode) {
  const auto fails = [&](Words options, renshu_code code, const std::string& cause) {
    options.insert(options.end(), {"model", "mlp"});
    return gives(train("image-classification", options), code, {cause});
  };
  EXPECT_TRUE(fails({}, RENSHU_ERROR_INPUT, data));
  write_toy_folder(data);
  EXPECT_TRUE(gives(train("painting", {}), RENSHU_ERROR_ARGUMENT, {"'painting'", "segmentation"}));
  EXPECT_TRUE(fails({"epoch", "1"}, RENSHU_ERROR_ARGUMENT, "no setting epoch"));
  EXPECT_TRUE(fails({"warmup", "1"}, RENSHU_ERROR_ARGUMENT, "no setting warmup"));
  EXPECT_TRUE(fails({"steps", "1.5"}, RENSHU_ERROR_ARGUMENT, "--steps needs a whole number"));
  EXPECT_TRUE(fails({"overwrite", "yes"}, RENSHU_ERROR_ARGUMENT, "true or false"));
  EXPECT_TRUE(fails({"overwrite", "true", "resume", "true"}, RENSHU_ERROR_ARGUMENT, "contradicts"));
  EXPECT_FALSE(std::filesystem::exists(out));
  EXPECT_TRUE(fails({"lr", "1e30"}, RENSHU_ERROR_NON_FINITE, ""));

  const auto throwing = [](const renshu_metrics*, void*) -> int { throw 1; };
  const CTexts options{"data", data, "out", out, "model", "mlp", "overwrite", "true"};
  EXPECT_TRUE(gives(renshu_train("image-classification", options, throwing, nullptr, nullptr), RENSHU_ERROR_OTHER,
                    {"unknown"}));
  const FolderLock another_run{out};
  EXPECT_TRUE(fails({"overwrite", "true"}, RENSHU_ERROR_OUTPUT, "in use"));
}

TEST_F(CTasks, PicturesAreClassifiedAlikeFromFilesAndFromMemory) {
  write_toy_colours(data, 8);
  ASSERT_TRUE(
      succeeds(train("image-classification", {"model", "mlp", "image-size", "4", "steps", "20", "batch-size", "6"})));
  EXPECT_TRUE(gives(open({"tile", "64"}), RENSHU_ERROR_ARGUMENT, {"no setting tile"}));
  ASSERT_TRUE(succeeds(open()));
  const char* text = nullptr;
  ASSERT_TRUE(succeeds(renshu_model_task(model, &text)));
  EXPECT_STREQ(text, "image-classification");
  ASSERT_TRUE(succeeds(renshu_model_label(model, 2, &text)));
  EXPECT_STREQ(text, "緑");

  const std::filesystem::path picture = list_images(data + "/red").front();
  ASSERT_TRUE(succeeds(renshu_model_predict_file(model, picture.c_str(), predictions.place())));
  const std::vector<float> from_file = probabilities();
  ASSERT_TRUE(succeeds(predict(read_image(picture))));
  EXPECT_EQ(labels(), Words{"red"});
  EXPECT_EQ(probabilities(), from_file);

  float score = 0;
  const renshu_tensor* mask = nullptr;
  EXPECT_TRUE(gives(renshu_predictions_score(predictions, 0, &score), RENSHU_ERROR_ARGUMENT, {"no score"}));
  EXPECT_TRUE(gives(renshu_predictions_mask(predictions, 0, &mask), RENSHU_ERROR_ARGUMENT, {"only a segmentation"}));
  EXPECT_TRUE(succeeds(predict(read_image(picture).slice(0, 0, 1))));
  EXPECT_TRUE(gives(predict(read_image(picture).slice(0, 0, 2)), RENSHU_ERROR_ARGUMENT, {"3 or 1"}));
  EXPECT_TRUE(gives(predict(read_image(picture).slice(1, 0, 0)), RENSHU_ERROR_ARGUMENT, {}));
  EXPECT_TRUE(gives(renshu_model_predict_texts(model, &text, nullptr, 1, predictions.place()), RENSHU_ERROR_ARGUMENT,
                    {"takes no texts"}));
}

TEST_F(CTasks, ASegmenterGivesTheMaskThatItGivesInCpp) {
  write_toy_scenes(write_toy_scenes(data, "train", 8), "val", 2);
  ASSERT_TRUE(succeeds(train("segmentation", {"model", "deeplab-resnet18", "width", "0.125", "atrous-rates", "2",
                                              "steps", "12", "batch-size", "4", "flip", "false"})));
  EXPECT_TRUE(contains(read_file(out + "/settings.toml"), {"no-flip = true"}));
  ASSERT_TRUE(succeeds(open({"scales", "1,1.5", "flip", "false"})));
  const std::filesystem::path picture = data + "/JPEGImages/val0.jpg";
  const Tensor expected = Segmenter{out, {.scales = {1, 1.5}}}.predict(picture);
  for (const bool is_file : {true, false}) {
    ASSERT_TRUE(succeeds(is_file ? renshu_model_predict_file(model, picture.c_str(), predictions.place())
                                 : predict(read_image(picture))));
    const renshu_tensor* mask = nullptr;
    ASSERT_TRUE(succeeds(renshu_predictions_mask(predictions, 0, &mask)));
    EXPECT_THAT(sizes_of(mask), ::testing::ElementsAre(32, 40));
    EXPECT_EQ(elements_in<std::uint8_t>(mask), expected.to_vector<std::uint8_t>());
  }
  const Tensor grey = read_image(picture).slice(0, 0, 1);
  const Tensor of_grey = Segmenter{out, {.scales = {1, 1.5}}}.predict(grey.expand({3, 32, 40}).clone());
  const renshu_tensor* mask = nullptr;
  ASSERT_TRUE(succeeds(predict(grey)));
  ASSERT_TRUE(succeeds(renshu_predictions_mask(predictions, 0, &mask)));
  EXPECT_EQ(elements_in<std::uint8_t>(mask), of_grey.to_vector<std::uint8_t>());
}

TEST_F(CTasks, TextsPairsAndScores) {
  const auto learn = [&](ToyTexts kind) {
    data = write_toy_texts(scratch / std::to_string(static_cast<int>(kind)), kind);
    ASSERT_TRUE(succeeds(train("text-classification", {"model", write_tiny_bert(scratch / "bert"), "epochs",
                                                       kind == ToyTexts::sentiment ? "8" : "1", "batch-size", "16",
                                                       "lr", "3e-3", "overwrite", "true"})));
    ASSERT_TRUE(succeeds(open({"batch-size", "1"})));
  };
  const CTexts texts{"a good film", "a bad film"};
  learn(ToyTexts::sentiment);
  ASSERT_TRUE(succeeds(renshu_model_predict_texts(model, texts, nullptr, 2, predictions.place())));
  EXPECT_EQ(labels(), (Words{"pos", "neg"}));
  write_file(scratch / "new.csv", "text,other\na good film,a bad film\n");
  ASSERT_TRUE(succeeds(open({"text-column", "other"})));
  ASSERT_TRUE(succeeds(renshu_model_predict_file(model, (scratch / "new.csv").c_str(), predictions.place())));
  EXPECT_EQ(labels(), Words{"neg"});

  learn(ToyTexts::pairs);
  EXPECT_TRUE(succeeds(renshu_model_predict_texts(model, texts, texts, 2, predictions.place())));
  EXPECT_TRUE(gives(renshu_model_predict_texts(model, texts, nullptr, 2, predictions.place()), RENSHU_ERROR_ARGUMENT,
                    {"pair"}));

  learn(ToyTexts::scores);
  ASSERT_TRUE(succeeds(renshu_model_predict_texts(model, texts, nullptr, 2, predictions.place())));
  float score = 0;
  ASSERT_TRUE(succeeds(renshu_predictions_score(predictions, 1, &score)));
  EXPECT_EQ(score, TextClassifier{out}.predict("a bad film").score);
  const char* label = nullptr;
  EXPECT_TRUE(gives(renshu_predictions_label(predictions, 1, &label, &score), RENSHU_ERROR_ARGUMENT, {"only a score"}));
  std::size_t classes = 1;
  ASSERT_TRUE(succeeds(renshu_model_label_count(model, &classes)));
  EXPECT_EQ(classes, 0);
}

}  // namespace
}  // namespace renshu::testing
