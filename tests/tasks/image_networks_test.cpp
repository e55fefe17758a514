#include <renshu/core/files.hpp>
#include <renshu/ops/arithmetic.hpp>
#include <renshu/tensor/creation.hpp>
#include <renshu/vision/image.hpp>

#include "support/scoped_variable.hpp"
#include "support/toy_image_files.hpp"
#include "tasks/toy_run.hpp"

namespace renshu::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;

class ImageNetworks : public ToyRun {
  ScopedVariable cache_{"RENSHU_CACHE", scratch / "cache"};
};

TEST_F(ImageNetworks, ACnnLearnsIdxImagesAndTakesThemInAnyForm) {
  settings.model = "cnn";
  settings.epochs = 12;
  const Evaluation trained = train_image_classification(settings, {.labels = {"top", "second", "third"}});
  EXPECT_EQ(trained.metrics.at("accuracy"), 1);
  for (const fs::path& path : {settings.out, settings.out / "model", settings.out / "snapshot_iter_36"}) {
    EXPECT_EQ(ImageClassifier{path}.evaluate(settings.data).metrics, trained.metrics) << path;
  }
  const ImageClassifier classifier{settings.out};
  const Tensor bytes = tensor(ToySplit{.count = 3, .seed = 9}.pixels(), Shape{3, 4, 4});
  const std::vector<float> expected = classifier.predict(bytes[1]).probabilities;
  write_image(scratch / "picture.png", bytes[1].unsqueeze(0));
  fs::rename(scratch / "picture.png", scratch / "picture");
  EXPECT_TRUE(near(tensor(classifier.predict(scratch / "picture").probabilities), tensor(expected), 1e-4));
  for (const Tensor& images : {bytes, bytes.flatten(1), bytes.unsqueeze(-1), bytes / 255}) {
    const Prediction second = classifier.predict_all(images).at(1);
    EXPECT_EQ(second.label, "second");
    EXPECT_TRUE(near(tensor(second.probabilities), tensor(expected), 1e-4)) << images.shape();
  }
  EXPECT_TRUE(throws<InputError>([&] { classifier.predict_all(zeros({2, 2, 4, 4})); }, {"[2, 2, 4, 4]"}));
}

TEST_F(ImageNetworks, AnMlpTakesPicturesOfAnySize) {
  train();
  const Tensor image = tensor(ToySplit{.count = 3}.pixels(), Shape{3, 4, 4})[2].unsqueeze(0);
  write_image(scratch / "large.png", resize_image(image, 32));
  EXPECT_EQ(ImageClassifier{settings.out}.predict(scratch / "large.png").label, "2");

  settings.data = write_toy_colours(scratch / "colours", 10);
  settings.overwrite = true;
  settings.epochs = 8;
  EXPECT_EQ(train_image_classification(settings, {.image_size = 4}).metrics.at("accuracy"), 1);
  EXPECT_EQ(ImageClassifier{settings.out}.predict(settings.data / "緑/0.jpg").label, "緑");
  EXPECT_TRUE(throws<ArgumentError>([&] { train_image_classification(settings, {.network = {.optimizer = "sgd"}}); },
                                    {"--optimizer", "mlp"}));
}

TEST_F(ImageNetworks, ABackboneLearnsFoldersAndIsFineTunedWithItsOwnPreprocessing) {
  settings.data = scratch / "colours";
  write_toy_colours(settings.data / "train", 8);
  write_toy_colours(settings.data / "val", 2);
  settings.model = "resnet18";
  settings.batch_size = 12;
  settings.epochs = 15;
  const Evaluation trained = train_image_classification(settings, {.network = {.width = 0.125}, .image_size = 24});
  EXPECT_THAT(trained.labels, ElementsAre("blue", "red", "緑"));
  EXPECT_EQ(trained.metrics.at("accuracy"), 1);
  EXPECT_EQ(ImageClassifier{settings.out}.evaluate(settings.data).metrics, trained.metrics);
  EXPECT_EQ(ImageClassifier{settings.out}.predict(settings.data / "val/red/1.png").label, "red");

  settings.model = settings.out.string();
  settings.out = scratch / "tuned";
  settings.epochs = 1;
  settings.lr = 1e-12;
  const ImageTrainOptions frozen{.network = {.freeze_batch_norm = true}};
  EXPECT_NEAR(train_image_classification(settings, frozen).metrics.at("loss"), trained.metrics.at("loss"), 1e-6);
  fs::remove_all(settings.model);
  settings.resume = "";
  settings.epochs = 2;
  EXPECT_NEAR(train_image_classification(settings, frozen).metrics.at("loss"), trained.metrics.at("loss"), 1e-6);

  write_file(settings.data / "train/red/0.jpg", "");
  write_file(settings.data / "val/blue/1.png", "text");
  EXPECT_EQ(check_image_classification(settings).problems.size(), 2);
}

}  // namespace
}  // namespace renshu::testing
