#include <renshu/core/interruption.hpp>
#include <renshu/io/tensor_files.hpp>
#include <renshu/tasks/image_classification.hpp>
#include <renshu/tasks/segmentation.hpp>
#include <renshu/tasks/text_classification.hpp>
#include <renshu/tensor/observer.hpp>

#include "device/on_card.hpp"
#include "support/files.hpp"
#include "support/idx_folder.hpp"
#include "support/scoped_variable.hpp"
#include "support/toy_image_files.hpp"
#include "support/toy_texts.hpp"

namespace renshu::testing {
namespace {

/// Notes the card's count of waits at the end of each update.
struct WaitsAtEachStep : OpObserver {
  void after(const OpEvent& event) override {
    if (event.op == "optimizer_step" && controls != nullptr) waits.push_back(controls->waits);
  }
  CardControls* controls = card_controls();
  std::vector<std::int64_t> waits;
};

/// Four steps of a toy job, all within its first epoch.
class TaskOnCard : public OnCard, public ::testing::WithParamInterface<Task> {
 protected:
  TaskOnCard() {
    if (GetParam() == Task::image_classification) {
      settings.data = write_toy_folder(scratch / "data");
      settings.model = "cnn";
    } else if (GetParam() == Task::segmentation) {
      settings.data = write_toy_scenes(write_toy_scenes(scratch / "data", "train", 20, {17, 24}), "val", 2);
      settings.model = "deeplab-resnet18";
    } else {
      settings.data = write_toy_texts(scratch / "data");
      settings.model = write_tiny_bert(scratch / "bert").string();
      settings.micro_batch_size = 3;
    }
  }

  Evaluation train(const std::string& out, Device device) {
    settings.out = scratch / out;
    settings.device = device;
    if (GetParam() == Task::image_classification) return train_image_classification(settings);
    if (GetParam() == Task::text_classification) return train_text_classification(settings);
    SegmentationTrainOptions options{.network = {.width = 0.125}, .form = {.atrous_rates = {{1}}}};
    options.hard_pixels = 0.5;
    options.balance_classes = true;
    return train_segmentation(settings, options);
  }

  /// Stops after two steps on one device, and goes on from the snapshot on another.
  Evaluation train_in_two_parts(const std::string& out, Device first, Device second) {
    settings.on_step = [](const Metrics& metrics) { return metrics.at("iteration") < 2; };
    EXPECT_THROW(train(out, first), Interrupted);
    settings.on_step = {};
    settings.resume = "";
    Evaluation evaluation = train(out, second);
    settings.resume.reset();
    return evaluation;
  }

  Evaluation evaluate(const std::string& out, Device device) const {
    const std::string model = scratch / out;
    if (GetParam() == Task::image_classification)
      return ImageClassifier{model, {.device = device}}.evaluate(settings.data);
    if (GetParam() == Task::segmentation) return Segmenter{model, {.device = device}}.evaluate(settings.data);
    return TextClassifier{model, {.device = device}}.evaluate(settings.data);
  }

  Bundle weights(const std::string& out) const { return load_bundle(scratch / out / "model/model.safetensors"); }

  ScratchFolder scratch;
  ScopedVariable cache{"RENSHU_CACHE", scratch / "cache"};
  TrainSettings settings{.steps = 4, .batch_size = 4};
  // The test card has the CPU's kernels, but for those that join convolutions with batch norms. A real one rounds
  // otherwise throughout, which a few steps make grow.
  const double on_test_card = GetParam() == Task::segmentation ? 1e-3 : 1e-6;
  double allowed = card_controls() == nullptr ? 5e-2 : on_test_card;
};

TEST_P(TaskOnCard, TrainsWithoutWaitingAndResumesToTheBit) {
  WaitsAtEachStep steps;
  {
    const ObserverScope watching{steps};
    train("whole", card);
  }
  if (steps.controls != nullptr) {
    ASSERT_EQ(steps.waits.size(), 4);
    EXPECT_EQ(steps.waits.back(), steps.waits.front());
  }
  train_in_two_parts("resumed", card, card);
  const Bundle resumed = weights("resumed");
  for (const auto& [name, tensor] : weights("whole").tensors) {
    EXPECT_TRUE(same_bits(resumed.tensors.at(name), tensor)) << name;
  }
}

TEST_P(TaskOnCard, SnapshotsAndModelsMoveBetweenDevices) {
  const double loss = train("cpu", Device::cpu()).metrics.at("loss");
  EXPECT_NEAR(train_in_two_parts("onto", Device::cpu(), card).metrics.at("loss"), loss, allowed * loss);
  EXPECT_NEAR(train_in_two_parts("off", card, Device::cpu()).metrics.at("loss"), loss, allowed * loss);
  EXPECT_NEAR(evaluate("cpu", card).metrics.at("loss"), loss, 1e-4 * loss);
}

INSTANTIATE_TEST_SUITE_P(Each, TaskOnCard,
                         ::testing::Values(Task::image_classification, Task::segmentation, Task::text_classification),
                         [](const auto& task) { return to_string(task.param).substr(0, 4); });

}  // namespace
}  // namespace renshu::testing
