#include <renshu/train/extensions/dump_graph.hpp>
#include <renshu/train/extensions/evaluator.hpp>
#include <renshu/train/extensions/fail_on_non_number.hpp>
#include <renshu/train/extensions/log_report.hpp>
#include <renshu/train/extensions/observe_value.hpp>
#include <renshu/train/extensions/plot_report.hpp>
#include <renshu/train/extensions/print_report.hpp>
#include <renshu/train/extensions/profile_report.hpp>
#include <renshu/train/extensions/progress_bar.hpp>
#include <renshu/train/extensions/snapshot.hpp>
#include <renshu/train/extensions/tensorboard.hpp>
#include <renshu/train/run_report.hpp>

#include "binding/binder.hpp"
#include "binding/interruptible.hpp"
#include "binding/parts.hpp"
#include "binding/training.hpp"

namespace renshu::python {
namespace {

using Keys = std::vector<std::string>;

template <class Kind>
class Held : public BuiltIn {
 public:
  explicit Held(Kind extension) : own_(std::make_shared<Kind>(std::move(extension))), current_(own_.get()) {}
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;
  ~Held() override { dispose(std::move(own_)); }

  Kind& get() const {
    if (runner_) runner_->require_access();
    return *current_;
  }

  void add_to(OwnedTrainer& trainer, ExtendOptions options) override {
    if (current_ == nullptr || current_ != own_.get())
      throw ArgumentError{"this extension has been given to a trainer already; make a new one"};
    if constexpr (std::is_copy_constructible_v<Kind>) {
      current_ = &trainer.extend(*own_, std::move(options));
    } else {
      current_ = &trainer.extend(std::move(*std::exchange(current_, nullptr)), std::move(options));
    }
    runner_ = trainer.runner;
  }

 private:
  std::shared_ptr<Kind> own_;
  Kind* current_;
  std::shared_ptr<const Runner> runner_;
};

/// Adds the class, which is constructed from what `make` returns.
template <class Kind, class... Arguments, class... Extras>
auto bind_extension(nb::module_& module, const char* name, Kind (*make)(Arguments...), const Extras&... extras) {
  return Class<Held<Kind>, BuiltIn>{module, name, nb::is_final{}, nb::dynamic_attr{}}.def(
      "__init__", [make](Held<Kind>* self, Arguments... arguments) { new (self) Held<Kind>{make(arguments...)}; },
      extras...);
}

Evaluator make_evaluator(const Owned<Iterator>& iterator, const std::shared_ptr<Module>& model,
                         const std::optional<LossFunction>& loss, const std::optional<Converter>& converter,
                         const DeviceName& device, const std::optional<std::function<void(const Batch&)>>& step,
                         const std::optional<std::function<void()>>& before,
                         const std::optional<std::function<Metrics()>>& after, bool show_progress) {
  return {iterator,
          model,
          {.loss = loss.value_or(nullptr),
           .converter = converter.value_or(nullptr),
           .device = named_device(device),
           .step = step.value_or(nullptr),
           .before = before.value_or(nullptr),
           .show_progress = show_progress,
           .after = after.value_or(nullptr)}};
}

void bind_writers(nb::module_& module) {
  bind_extension(module, "Evaluator", make_evaluator, "iterator"_a, "model"_a, nb::kw_only{}, "loss"_a = nb::none(),
                 "converter"_a = nb::none(), "device"_a = nb::none(), "step"_a = nb::none(), "before"_a = nb::none(),
                 "after"_a = nb::none(), "show_progress"_a = false)
      .def<Interruptible>("evaluate", [](const Held<Evaluator>& self) { return self.get().evaluate(); });
  bind_extension(
      module, "ObserveValue",
      +[](const std::string& key, const OfTrainer<TensorOrScalar>& value) {
        return ObserveValue{key, [value](const Trainer& trainer) { return value(owned(trainer)); }};
      },
      "key"_a, "value"_a);
  def(
      module, "observe_lr",
      [](const std::string& optimizer, const std::string& key) {
        return new Held<ObserveValue>{observe_lr(optimizer, key)};
      },
      "optimizer"_a = "main", "key"_a = "lr", nb::rv_policy::take_ownership);
}

void bind_reports(nb::module_& module) {
  const auto all_keys = "keys"_a = nb::tuple();
  bind_extension(
      module, "LogReport", +[](const Keys& keys, const std::string& filename) { return LogReport{{keys, filename}}; },
      all_keys, nb::kw_only{}, "filename"_a = "log")
      .property("rows", [](const Held<LogReport>& self) { return self.get().rows(); })
      .def<KeepGil>("_repr_html_", [](const Held<LogReport>& self) {
        return nb::str{helper("renshu._display", "framed")(to_html({.log = self.get().rows()}))};
      });
  bind_extension(
      module, "PrintReport",
      +[](const Keys& columns, const std::string& log_report) { return PrintReport{columns, {log_report}}; },
      "columns"_a = nb::tuple(), nb::kw_only{}, "log_report"_a = "");
  bind_extension(
      module, "PlotReport",
      +[](const Keys& y_keys, const std::string& x_key, const std::string& filename, bool markers, bool grid) {
        return PlotReport{y_keys, {x_key, filename, markers, grid}};
      },
      "y_keys"_a, nb::kw_only{}, "x_key"_a = "iteration", "filename"_a = "plot.svg", "markers"_a = true,
      "grid"_a = true);
  bind_extension(
      module, "ProgressBar",
      +[](double plain_interval, int bar_length) { return ProgressBar{{plain_interval, bar_length}}; }, nb::kw_only{},
      "plain_interval"_a = 30.0, "bar_length"_a = 30);
  bind_extension(
      module, "TensorBoard",
      +[](const Keys& keys, const Keys& images, const std::filesystem::path& folder) {
        return TensorBoard{{keys, images, folder}};
      },
      all_keys, nb::kw_only{}, "images"_a = nb::tuple(), "folder"_a = "tensorboard");
  bind_extension(
      module, "ProfileReport",
      +[](std::optional<int> depth, std::int64_t warmup, std::int64_t steps) {
        return ProfileReport{{depth, warmup, steps}};
      },
      nb::kw_only{}, "depth"_a = nb::none(), "warmup"_a = 2, "steps"_a = 10)
      .property("analysis", [](const Held<ProfileReport>& self) { return self.get().analysis(); });
  bind_extension(
      module, "DumpGraph",
      +[](const std::string& key, const std::string& filename) { return DumpGraph{key, filename}; }, "key"_a,
      "filename"_a = "cg.dot");
}

}  // namespace

void bind_extensions(nb::module_& module) {
  const Class<BuiltIn> base{module, "_BuiltInExtension", "An extension that the library has. Each serves one trainer."};
  bind_writers(module);
  bind_reports(module);
  bind_extension(module, "FailOnNonNumber", +[] { return FailOnNonNumber{}; });
  bind_extension(
      module, "Snapshot",
      +[](const std::string& filename, std::optional<std::int64_t> keep, const std::shared_ptr<Module>& target,
          bool on_error) { return Snapshot{{filename, keep, target, on_error}}; },
      nb::kw_only{}, "filename"_a = SnapshotOptions{}.filename, "keep"_a = nb::none(), "target"_a = nb::none(),
      "on_error"_a = false);
}

}  // namespace renshu::python
