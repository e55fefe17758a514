#include "tasks/front/any_task.hpp"

#include <atomic>

#include <renshu/backend/hardware.hpp>

#include "backend/front/device_choice.hpp"

namespace renshu {
namespace {

/// Held while a training runs. A second would draw the first one's random numbers.
class TrainingTurn {
 public:
  TrainingTurn() {
    if (is_taken().test_and_set()) throw ArgumentError{"another training is running, and only one may run at a time"};
  }
  TrainingTurn(const TrainingTurn&) = delete;
  TrainingTurn& operator=(const TrainingTurn&) = delete;
  ~TrainingTurn() { is_taken().clear(); }

 private:
  static std::atomic_flag& is_taken() noexcept {
    static std::atomic_flag flag;
    return flag;
  }
};

/// Gives `options` to the flags of each of `targets`, and returns the name of the device.
template <class... Targets>
std::string read_with_device(const flags::Values& options, Targets&... targets) {
  std::string device = "auto";
  std::vector<flags::Flag> all{{"--device", flags::text(device), "Where to compute"}};
  for (const std::vector<flags::Flag>& part : {flags::of(targets)...}) all.insert(all.end(), part.begin(), part.end());
  flags::assign(all, options);
  if (device == to_string(Device::meta())) throw ArgumentError{"the meta device cannot compute"};
  return device;
}

/// Calls `job` with the task's own options, and its functions that train and check.
template <class Job>
auto with_parts_of(Task task, const Job& job) {
  if (ImageTrainOptions own; task == Task::image_classification) {
    return job(own, train_image_classification, check_image_classification);
  }
  if (SegmentationTrainOptions own; task == Task::segmentation) {
    return job(own, train_segmentation, check_segmentation);
  }
  TextTrainOptions own;
  return job(own, train_text_classification, check_text_classification);
}

}  // namespace

Task parse_task(std::string_view name) {
  for (const Task task : {Task::image_classification, Task::segmentation, Task::text_classification}) {
    if (name == to_string(task)) return task;
  }
  throw ArgumentError{"there is no task '" + std::string{name} +
                      "'; give image-classification, segmentation or text-classification"};
}

Evaluation train_task(Task task, const flags::Values& options, TrainSettings settings) {
  const TrainingTurn turn;
  return with_parts_of(task, [&](auto& own, auto train, auto /*check*/) {
    const std::string device = read_with_device(options, settings, settings.hub, own);
    Evaluation evaluation;
    const auto train_on = [&](Device chosen) {
      settings.device = chosen;
      evaluation = train(settings, own);
    };
    device == "auto" ? on_best_device(train_on) : train_on(Device{device});
    return evaluation;
  });
}

DataCheck check_task(Task task, const flags::Values& options) {
  return with_parts_of(task, [&](auto& own, auto /*train*/, auto check) {
    TrainSettings settings{.device = Device::cpu()};
    read_with_device(options, settings, settings.hub, own);
    return check(settings, own);
  });
}

TrainedModel load_trained_model(const std::string& name, const flags::Values& options) {
  // The task decides which options there are, but those of the Hub decide where the task is read.
  HubOptions hub;
  SegmenterOptions segmenting{.device = Device::cpu()};
  TextClassifierOptions classifying{.device = Device::cpu()};
  TextDataOptions table;
  const Device device{read_with_device(options, hub, segmenting, classifying, table)};
  const Task task = task_of_model(name, hub);

  if (task == Task::segmentation) {
    segmenting.device = device;
    read_with_device(options, segmenting.hub, segmenting);
    return {task, Segmenter{name, segmenting}};
  }
  if (task == Task::text_classification) {
    classifying.device = device;
    read_with_device(options, classifying.hub, classifying, table);
    return {task, TextClassifier{name, classifying}, table};
  }
  read_with_device(options, hub);
  return {task, ImageClassifier{name, {.device = device, .hub = hub}}};
}

Evaluation evaluate_trained_model(const TrainedModel& model, const std::filesystem::path& data,
                                  const std::string& split, const flags::Values& options) {
  if (const auto* classifier = std::get_if<TextClassifier>(&model.predictor)) {
    TextDataOptions table = model.table;
    std::vector<flags::Flag> all = flags::of(table);
    std::ranges::copy(flags::of_labels(table), std::back_inserter(all));
    flags::assign(all, options);
    return classifier->evaluate(data, split, table);
  }
  if (const auto* segmenter = std::get_if<Segmenter>(&model.predictor)) {
    SegmentationDataOptions masks;
    flags::assign(flags::of(masks), options);
    return segmenter->evaluate(data, split, masks);
  }
  if (!options.empty()) throw ArgumentError{"an image classifier's evaluation has no option " + options.front().first};
  return std::get<ImageClassifier>(model.predictor).evaluate(data, split);
}

}  // namespace renshu
