// The ready jobs on several ranks. What their joint evaluation found is checked by one process, on the saved model.

#include <array>

#include <nlohmann/json.hpp>

#include <renshu/core/files.hpp>
#include <renshu/tasks/image_classification.hpp>
#include <renshu/tasks/segmentation.hpp>
#include <renshu/tasks/text_classification.hpp>
#include <renshu/vision/image.hpp>

#include "distributed/on_ranks.hpp"
#include "support/toy_image_files.hpp"
#include "support/toy_texts.hpp"

namespace renshu::testing {
namespace {

namespace fs = std::filesystem;

constexpr int odd_count = 101;

void expect_same_confusion(const Evaluation& joint, const Evaluation& alone) {
  EXPECT_EQ(alone.samples, odd_count);
  EXPECT_GE(joint.confusion.total(), odd_count);
  for (std::int64_t label = 0; label < alone.confusion.classes(); ++label) {
    for (std::int64_t prediction = 0; prediction < alone.confusion.classes(); ++prediction) {
      EXPECT_EQ(joint.confusion.count(label, prediction), alone.confusion.count(label, prediction));
    }
  }
  EXPECT_NEAR(joint.metrics.at("loss"), alone.metrics.at("loss"), 1e-5);
}

nlohmann::json last_row(const fs::path& out) { return nlohmann::json::parse(read_file(out / "log")).back(); }

TEST_F(OnRanks, ImageClassificationHasOneProcesssConfusionMatrix) {
  on_lead([&] {
    write_toy_colours(folder / "data/train", 4);
    for (int number = 0; number < odd_count; ++number) {
      const char* colour = std::array{"blue", "red", "緑"}.at(number % 3);
      write_image(folder / "data/val" / colour / (std::to_string(number) + ".png"), toy_scene(number).image);
    }
  });
  const TrainSettings settings{.data = folder / "data",
                               .model = "cnn",
                               .out = folder / "run",
                               .steps = 2,
                               .batch_size = 6,
                               .eval_batch_size = 8,
                               .ranks = ranks};
  const Evaluation joint = train_image_classification(settings, {.image_size = 8});
  on_lead([&] { expect_same_confusion(joint, ImageClassifier{settings.out}.evaluate(settings.data)); });
}

TEST_F(OnRanks, SegmentationHasOneProcesssConfusionMatrix) {
  on_lead(
      [&] { write_toy_scenes(write_toy_scenes(folder / "data", "train", 8, {17, 20}), "val", odd_count, {17, 20}); });
  const TrainSettings settings{
      .data = folder / "data", .model = "deeplab-resnet18", .out = folder / "run", .steps = 2, .ranks = ranks};
  const Evaluation joint = train_segmentation(settings, {.network = {.width = 0.125}, .form = {.atrous_rates = {{1}}}});
  on_lead([&] { expect_same_confusion(joint, Segmenter{settings.out}.evaluate(settings.data)); });
}

TEST_F(OnRanks, TextClassificationHasOneProcesssScoresAndResumesOnAnyNumberOfRanks) {
  on_lead([&] {
    write_file(write_toy_texts(folder / "data") / "dev.tsv", toy_table(ToyTexts::sentiment, odd_count, 7));
    write_tiny_bert(folder / "bert", 0);
  });
  TrainSettings settings{.data = folder / "data",
                         .model = folder / "bert",
                         .out = folder / "unbroken",
                         .steps = 6,
                         .batch_size = 10,
                         .lr = 1e-3,
                         .resume = "",
                         .eval_batch_size = 8};
  const TextTrainOptions options{.best_metric = "last"};
  on_lead([&] { train_text_classification(settings, options); });

  // One process begins, all ranks go on, and one ends.
  settings.out = folder / "passed on";
  const auto train_up_to = [&](int last, const Communicator& trainers) {
    settings.ranks = trainers;
    settings.on_step = [last](const Metrics& metrics) { return metrics.at("iteration") < last; };
    return train_text_classification(settings, options);
  };
  on_lead([&] { EXPECT_ANY_THROW(train_up_to(2, {})); });
  EXPECT_ANY_THROW(train_up_to(4, ranks));
  on_lead([&] {
    EXPECT_TRUE(exists(settings.out / "snapshot_iter_4"));
    train_up_to(7, {});
    for (const char* key : {"main/loss", "validation/main/loss"}) {
      EXPECT_NEAR(last_row(settings.out).at(key), last_row(folder / "unbroken").at(key), 1e-5) << key;
    }
  });

  settings.out = folder / "joint";
  const Evaluation alone = train_up_to(7, ranks);  // the lead judges the saved model by itself
  on_lead([&] {
    EXPECT_EQ(alone.samples, odd_count);
    for (const auto& [key, value] : alone.metrics) {
      EXPECT_EQ(last_row(settings.out).at("validation/main/" + key), value) << key;
    }
  });
}

}  // namespace
}  // namespace renshu::testing
