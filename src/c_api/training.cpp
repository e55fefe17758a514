#include <limits>
#include <memory>

#include "c_api/boundary.hpp"
#include "tasks/front/any_task.hpp"

using namespace renshu;
using namespace renshu::c_api;

struct renshu_metrics {
  Metrics values;
};

renshu_status* renshu_train(const char* task, const char* const* options, renshu_progress_callback progress,
                            void* user_data, renshu_metrics** evaluation) {
  return guarded([&] {
    if (evaluation != nullptr) clear_results(evaluation);
    TrainSettings settings{.device = Device::cpu()};
    if (progress != nullptr) {
      settings.on_step = [&](const Metrics& values) {
        const renshu_metrics metrics{values};
        return progress(&metrics, user_data) == 0;
      };
    }
    Evaluation result = train_task(parse_task(given(task, "task")), option_values(options), settings);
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
