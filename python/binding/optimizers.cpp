#include <variant>

#include <nanobind/stl/variant.h>

#include <renshu/optim/loss_scaler.hpp>
#include <renshu/optim/optimizer.hpp>

#include "binding/binder.hpp"
#include "binding/parts.hpp"
#include "binding/subclasses.hpp"

namespace renshu::python {
namespace {

using Steps = std::int64_t;
using Rate = std::variant<double, Schedule>;
using Groups = std::vector<ParameterGroup>;

Schedule schedule_of(const Rate& lr) {
  return std::visit([](const auto& one) { return Schedule{one}; }, lr);
}

void bind_schedules(nb::module_& module) {
  Class<Schedule>{module, "Schedule", nb::is_final{}}
      .def(
          "__init__",
          [](Schedule* self, const std::string& description, const std::function<double(Steps)>& rate_at) {
            new (self) Schedule{description, rate_at};
          },
          "description"_a, "rate_at"_a, "A schedule of your own. Resuming checks that `description` is unchanged.")
      .def("__call__", &Schedule::operator(), "step"_a)
      .property("description", &Schedule::description);

  const auto rises = "warmup"_a = 0;
  const auto ends = "end"_a = 0.0;
  def(
      module, "constant_schedule", [](double lr, Steps warmup) { return constant_schedule(lr, warmup); }, "lr"_a,
      nb::kw_only{}, rises);
  def(
      module, "step_schedule",
      [](double lr, Steps every, double factor, Steps warmup, double end) {
        return step_schedule(lr, {every, factor, warmup, end});
      },
      "lr"_a, nb::kw_only{}, "every"_a = 1, "factor"_a = 0.1, rises, ends);
  def(
      module, "linear_schedule",
      [](double lr, Steps steps, Steps warmup, double end) { return linear_schedule(lr, {steps, warmup, end}); },
      "lr"_a, nb::kw_only{}, "steps"_a, rises, ends);
  def(
      module, "cosine_schedule",
      [](double lr, Steps steps, Steps warmup, double end) { return cosine_schedule(lr, {steps, warmup, end}); },
      "lr"_a, nb::kw_only{}, "steps"_a, rises, ends);
  def(
      module, "poly_schedule",
      [](double lr, Steps steps, Steps warmup, double end, double power) {
        return poly_schedule(lr, {steps, warmup, end}, power);
      },
      "lr"_a, nb::kw_only{}, "steps"_a, rises, ends, "power"_a = 0.9);
  def(module, "with_slow_start", with_slow_start, "schedule"_a, "steps"_a, "lr"_a);
}

template <class Kind>
void bind_adam(nb::module_& module, const char* name) {
  Class<Kind, Optimizer>{module, name, nb::is_final{}}.def(
      "__init__",
      [](Kind* self, const std::shared_ptr<Module>& model, const Rate& lr, double beta1, double beta2, double eps,
         std::optional<double> weight_decay, std::optional<double> clip_norm, const Groups& groups) {
        new (self) Kind{completed(model), {schedule_of(lr), beta1, beta2, eps, weight_decay, clip_norm, groups}};
      },
      "model"_a, "lr"_a = 1e-3, nb::kw_only{}, "beta1"_a = 0.9, "beta2"_a = 0.999, "eps"_a = 1e-8,
      "weight_decay"_a = nb::none(), "clip_norm"_a = nb::none(), "groups"_a = nb::tuple());
}

}  // namespace

void bind_optimizers(nb::module_& module) {
  bind_schedules(module);
  Class<ParameterGroup>{module, "ParameterGroup", nb::is_final{}}.def(
      "__init__",
      [](ParameterGroup* self, std::vector<std::string> match, double lr_scale, std::optional<double> weight_decay) {
        new (self) ParameterGroup{std::move(match), lr_scale, weight_decay};
      },
      "match"_a, nb::kw_only{}, "lr_scale"_a = 1.0, "weight_decay"_a = nb::none(),
      docstring("ParameterGroup", "match").c_str());

  Class<Optimizer>{module, "Optimizer"}
      .def("step", &Optimizer::step)
      .def("zero_grad", &Optimizer::zero_grad)
      .def("before_step", &Optimizer::before_step, "hook"_a)
      .def("after_step", &Optimizer::after_step, "hook"_a)
      .def("set_lr", &Optimizer::set_lr, "lr"_a)
      .property("lr", &Optimizer::lr)
      .property("steps", &Optimizer::steps)
      .property("model", &Optimizer::model)
      .property("grad_norm", [](const Optimizer& self) { return if_defined(self.grad_norm()); });
  Class<Sgd, Optimizer>{module, "Sgd", nb::is_final{}}.def(
      "__init__",
      [](Sgd* self, const std::shared_ptr<Module>& model, const Rate& lr, double momentum, bool nesterov,
         double weight_decay, std::optional<double> clip_norm, const Groups& groups) {
        new (self) Sgd{completed(model), {schedule_of(lr), momentum, nesterov, weight_decay, clip_norm, groups}};
      },
      "model"_a, "lr"_a = 0.01, nb::kw_only{}, "momentum"_a = 0.9, "nesterov"_a = false, "weight_decay"_a = 0.0,
      "clip_norm"_a = nb::none(), "groups"_a = nb::tuple());
  bind_adam<Adam>(module, "Adam");
  bind_adam<AdamW>(module, "AdamW");

  Class<LossScaler>{module, "LossScaler", nb::is_final{}}
      .def(
          "__init__",
          [](LossScaler* self, double initial_scale, Steps growth_interval) {
            new (self) LossScaler{{initial_scale, growth_interval}};
          },
          nb::kw_only{}, "initial_scale"_a = 65536.0, "growth_interval"_a = 2000)
      .def(
          "backward", [](LossScaler& self, const Tensor& loss) { self.backward(loss); }, "loss"_a)
      .def("step", &LossScaler::step, "optimizer"_a)
      .property("scale", &LossScaler::scale)
      .property("skipped_steps", &LossScaler::skipped_steps);
}

}  // namespace renshu::python
