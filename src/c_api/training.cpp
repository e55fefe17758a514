#include <atomic>
#include <limits>
#include <memory>

#include <renshu/backend/hardware.hpp>
#include <renshu/tasks/image_classification.hpp>
#include <renshu/tasks/segmentation.hpp>
#include <renshu/tasks/text_classification.hpp>

#include "c_api/boundary.hpp"

using namespace renshu;
using namespace renshu::c_api;

struct renshu_metrics {
  Metrics values;
};

namespace {

/// Held while a training runs. A second would draw the first one's random numbers.
class TrainingTurn {
 public:
  TrainingTurn() {
    if (is_taken().test_and_set()) throw Misuse{"another training is running, and only one may run at a time"};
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

Evaluation train_any_task(const std::string& task, const char* const* options, TrainSettings& settings) {
  const auto run = [&](auto train, auto& own, HubOptions& hub) {
    Evaluation evaluation;
    const auto train_on = [&](Device device) {
      settings.device = device;
      evaluation = train(settings, own);
    };
    const bool is_auto = read_options(options, settings.device, {flags::of(settings), flags::of(hub), flags::of(own)});
    is_auto ? on_best_device(train_on) : train_on(settings.device);
    return evaluation;
  };
  if (ImageTrainOptions own; task == to_string(Task::image_classification)) {
    return run(train_image_classification, own, own.network.hub);
  }
  if (SegmentationTrainOptions own; task == to_string(Task::segmentation)) {
    return run(train_segmentation, own, own.network.hub);
  }
  if (TextTrainOptions own; task == to_string(Task::text_classification)) {
    return run(train_text_classification, own, own.hub);
  }
  throw Misuse{"there is no task '" + task + "'; give image-classification, segmentation or text-classification"};
}

}  // namespace

renshu_status* renshu_train(const char* task, const char* const* options, renshu_progress_callback progress,
                            void* user_data, renshu_metrics** evaluation) {
  return guarded([&] {
    if (evaluation != nullptr) clear_results(evaluation);
    const TrainingTurn turn;
    TrainSettings settings{.device = Device::cpu()};
    if (progress != nullptr) {
      settings.progress = [&](const Metrics& values) {
        const renshu_metrics metrics{values};
        return progress(&metrics, user_data) == 0;
      };
    }
    Evaluation result = train_any_task(given(task, "task"), options, settings);
    result.metrics["samples"] = static_cast<double>(result.samples);
    if (evaluation != nullptr) *evaluation = new renshu_metrics{std::move(result.metrics)};
  });
}

void renshu_metrics_free(renshu_metrics* metrics) { delete metrics; }

renshu_status* renshu_metrics_find(const renshu_metrics* metrics, const char* name, double* value) {
  return guarded([&] {
    clear_results(value);
    const Metrics& values = given(metrics, "metrics")->values;
    const auto found = values.find(given(name, "name"));
    *value = found == values.end() ? std::numeric_limits<double>::quiet_NaN() : found->second;
  });
}

renshu_status* renshu_metrics_count(const renshu_metrics* metrics, size_t* count) {
  return guarded([&] {
    clear_results(count);
    *count = given(metrics, "metrics")->values.size();
  });
}

renshu_status* renshu_metrics_entry(const renshu_metrics* metrics, size_t index, const char** name, double* value) {
  return guarded([&] {
    clear_results(name, value);
    const auto& entry = item_at(given(metrics, "metrics")->values, index);
    *name = entry.first.c_str();
    *value = entry.second;
  });
}
