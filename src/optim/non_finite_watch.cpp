#include <algorithm>
#include <map>
#include <utility>

#include <renshu/optim/non_finite_watch.hpp>
#include <renshu/tensor/observer.hpp>

#include "core/format.hpp"
#include "optim/non_finite.hpp"
#include "tensor/deferred_checks.hpp"
#include "tensor/tensor_impl.hpp"

namespace renshu {
namespace detail {
namespace {

thread_local const NonFiniteTracer* current_tracer = nullptr;

std::string name_of(const OpEvent& event) {
  return format("{}{}{}", event.backward ? "the gradient of " : "", event.op,
                event.module.empty() ? "" : format(" in module '{}'", event.module));
}

std::string made_by(const OpEvent& event, std::string_view kind) {
  return format(
      "It began in {}, whose result is {} although its inputs are finite. If the loss had been growing, "
      "the learning rate is probably too high.",
      name_of(event), kind);
}

}  // namespace

/// Hands each value's origin on to what is computed from it. An infinity that never reaches the loss, as in a mask, is
/// then not blamed.
class NonFiniteTracer final : public OpObserver {
 public:
  explicit NonFiniteTracer(const Module& model) : model_(&model), enclosing_(std::exchange(current_tracer, this)) {}
  NonFiniteTracer(const NonFiniteTracer&) = delete;
  NonFiniteTracer& operator=(const NonFiniteTracer&) = delete;
  ~NonFiniteTracer() override { current_tracer = enclosing_; }

  void after(const OpEvent& event) override {
    if (event.backward) {
      trace_gradient(event);
    } else if (event.op == "optimizer_step") {
      origins_.clear();
      loss_origin_.clear();
      gradient_origin_.clear();
    } else {
      trace_values(event);
    }
  }

  /// A sentence, or nothing if no op has been seen to fail.
  const std::string& origin() const { return loss_origin_.empty() ? gradient_origin_ : loss_origin_; }

 private:
  void trace_values(const OpEvent& event) {
    for (const Tensor& output : event.outputs) {
      const std::string_view kind = non_finite_kind(output);
      const std::string origin = kind.empty() ? "" : origin_of(event, kind);
      if (!origin.empty()) origins_[output.id()] = origin;
      // The last single number that has a gradient is the loss.
      if (output.numel() == 1 && output.requires_grad()) loss_origin_ = origin;
    }
  }

  std::string origin_of(const OpEvent& event, std::string_view result_kind) const {
    for (const std::string_view kind : {"NaN", "infinite"}) {
      const auto input = std::ranges::find(event.inputs, kind, non_finite_kind);
      if (input == event.inputs.end()) continue;
      if (const auto known = origins_.find(input->id()); known != origins_.end()) return known->second;
      return format("It entered at {}, where {} is already {}.", name_of(event), describe_source(*input), kind);
    }
    return made_by(event, result_kind);
  }

  std::string describe_source(const Tensor& tensor) const {
    for (const auto& [name, own] : model_->named_tensors()) {
      if (own.id() == tensor.id()) return format("the model's '{}'", name);
    }
    return format("the data, {},", describe(tensor));
  }

  void trace_gradient(const OpEvent& event) {
    if (!gradient_origin_.empty()) return;
    if (std::ranges::any_of(event.inputs, [](const Tensor& input) { return !non_finite_kind(input).empty(); })) {
      gradient_origin_ = format("It began where gradients were added up, just before {}.", name_of(event));
      return;
    }
    std::vector<Tensor> results{event.outputs.begin(), event.outputs.end()};
    // An op may add to a parameter's gradient in place, and then shows no result.
    if (!std::ranges::all_of(event.outputs, &Tensor::defined)) {
      for (const Tensor& parameter : model_->parameters()) results.push_back(parameter.grad());
    }
    for (const Tensor& result : results) {
      if (const std::string_view kind = non_finite_kind(result); !kind.empty()) gradient_origin_ = made_by(event, kind);
    }
  }

  const Module* model_;
  std::map<std::uint64_t, std::string> origins_;
  std::string loss_origin_;
  std::string gradient_origin_;
  ObserverScope scope_{*this};
  ChecksAtOnce at_once_;  // while the origin is still known
  const NonFiniteTracer* enclosing_;
};

void fail_not_finite(std::int64_t step, std::string_view problem) {
  const std::string origin =
      current_tracer != nullptr
          ? current_tracer->origin()
          : "To find the op that made it, train under a NonFiniteWatch, or with a Trainer on the CPU.";
  fail<NonFiniteError>("in step {}, {}, so training stopped before the update.{}{}", step, problem,
                       origin.empty() ? "" : "\n", origin);
}

}  // namespace detail

NonFiniteWatch::NonFiniteWatch(const Module& model) : tracer_(std::make_unique<detail::NonFiniteTracer>(model)) {}

NonFiniteWatch::~NonFiniteWatch() = default;

}  // namespace renshu
