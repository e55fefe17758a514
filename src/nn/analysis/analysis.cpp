#include <renshu/nn/analysis.hpp>
#include <renshu/tensor/autograd.hpp>
#include <renshu/tensor/creation.hpp>

#include "core/format.hpp"
#include "core/random_state.hpp"
#include "nn/analysis/cost_recorder.hpp"

namespace renshu {
namespace {

/// What trial steps would change in a model.
class ModelState {
 public:
  explicit ModelState(const Module& model) {
    const NoGrad no_grad;
    for (const Tensor& parameter : model.parameters()) gradients_.emplace_back(parameter, parameter.grad());
    for (const auto& [name, buffer] : model.named_buffers()) buffers_.emplace_back(buffer, buffer.clone());
  }

  void restore() {
    const NoGrad no_grad;
    for (auto& [parameter, gradient] : gradients_) parameter.set_grad(gradient);
    for (auto& [buffer, values] : buffers_) buffer.copy_from(values);
  }

 private:
  std::vector<std::pair<Tensor, Tensor>> gradients_;
  std::vector<std::pair<Tensor, Tensor>> buffers_;
};

void run_once(const std::function<Tensor()>& call, bool backward) {
  if (backward) {
    const Tensor output = call();
    output.backward({.grad = ones_like(output)});
  } else {
    const NoGrad no_grad;
    call();
  }
}

}  // namespace

Analysis analyze(const std::shared_ptr<Module>& model, const std::function<Tensor()>& call,
                 const AnalysisOptions& options) {
  detail::check_analysis_settings(options.warmup, options.steps, options.depth);
  if (!call) throw ArgumentError{"analyze needs a function that calls the model"};
  ProfilerOptions profiling{.warmup = options.warmup};
  if (options.trace.empty()) profiling.traced_ops = 0;
  Profiler profiler{model, profiling};

  const detail::RandomScope random{RandomStream{current_seed(), "analysis"}};
  ModelState state{*model};
  try {
    for (std::int64_t step = -options.warmup; step < options.steps; ++step) {
      model->zero_grad();
      profiler.step([&] { run_once(call, options.backward); });
    }
  } catch (...) {
    state.restore();
    throw;
  }
  state.restore();

  if (!options.trace.empty()) profiler.write_trace(options.trace);
  return profiler.analysis(options.depth);
}

Profiler::Profiler(const std::shared_ptr<Module>& model, const ProfilerOptions& options)
    : recorder_(std::make_unique<detail::CostRecorder>(model, options.traced_ops)), warmup_left_(options.warmup) {
  detail::check_analysis_settings(options.warmup, 1, {});
}

Profiler::~Profiler() = default;

void Profiler::step(const std::function<void()>& work) {
  std::optional<ObserverScope> watching;
  if (warmup_left_ > 0) {
    --warmup_left_;
  } else {
    recorder_->begin_step();
    watching.emplace(*recorder_);
  }
  work();
}

Analysis Profiler::analysis(std::optional<int> depth) const { return recorder_->analysis(depth); }

void Profiler::write_trace(const std::filesystem::path& file) const { recorder_->write_trace(file); }

}  // namespace renshu
