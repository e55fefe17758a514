#include <renshu/core/log.hpp>

#include "binding/archive.hpp"
#include "binding/binder.hpp"
#include "binding/interruptible.hpp"
#include "binding/parts.hpp"
#include "binding/training.hpp"

namespace renshu::python {
namespace {

using OwnedUpdater = Owned<StandardUpdater>;
using OwnedIterator = Owned<Iterator>;
using Step = std::function<void(const OwnedUpdater&)>;

/// Calls a `renshu.Extension`. The Python trainer keeps that alive, where the garbage collector can see it, since most
/// extensions refer back to their trainer.
class PythonExtension : public Extension {
 public:
  explicit PythonExtension(nb::handle extension) : extension_(reference_to(nb::weakref{extension})) {}

  void initialize(Trainer& trainer) override { call("initialize", trainer); }
  void observe(const Trainer& trainer) override { call("observe", trainer); }
  void run(Trainer& trainer) override { call("run", trainer); }
  void finalize(Trainer& trainer) override { call("finalize", trainer); }

  void on_error(Trainer& trainer, const std::exception_ptr& error) override {
    in_python([&] { extension().attr("on_error")(to_python(owned(trainer)), to_exception(error)); });
  }

  void serialize(Archive archive) override {
    in_python([&] { call_with_archive(nb::object{extension().attr("serialize")}, archive); });
  }

 private:
  void call(const char* method, const Trainer& trainer) const {
    in_python([&] { extension().attr(method)(to_python(owned(trainer))); });
  }

  nb::object extension() const { return nb::handle{extension_.get()}(); }

  Reference extension_;  // a weak one
};

template <class Value>
void default_to_attribute(std::optional<Value>& option, nb::handle extension, const char* name) {
  if (!option) option = from_python<std::optional<Value>>(extension.attr(name));
}

nb::object extend(nb::handle_t<OwnedTrainer> self, nb::handle added, std::optional<AnyTrigger> trigger,
                  const std::optional<std::string>& name, std::optional<int> priority, std::optional<bool> at_start,
                  std::optional<bool> at_end) {
  auto& trainer = nb::cast<OwnedTrainer&>(self);
  trainer.runner->require_access();
  ExtendOptions options{trigger_of(trigger), name, priority, at_start, at_end};
  if (nb::isinstance<BuiltIn>(added)) {
    nb::cast<BuiltIn&>(added).add_to(trainer, std::move(options));
    added.attr("_trainer") = self;
    return nb::borrow(added);
  }
  const nb::object extension = helper("renshu._extension", "as_extension")(added);
  default_to_attribute(trigger, extension, "trigger");
  options.trigger = trigger_of(trigger);
  default_to_attribute(options.name, extension, "name");
  default_to_attribute(options.priority, extension, "priority");
  default_to_attribute(options.at_start, extension, "at_start");
  default_to_attribute(options.at_end, extension, "at_end");
  if (!options.name) options.name = nb::cast<std::string>(extension.type().attr("__name__"));
  self.attr("__dict__").attr("setdefault")("_extensions", nb::list()).attr("append")(extension);
  trainer.extend(PythonExtension{extension}, std::move(options));
  return nb::borrow(added);
}

template <class Entry, class Given>
std::map<std::string, Entry> by_name(nb::handle entries, const char* what) {
  std::map<std::string, Entry> named;
  const auto add = [&](const std::string& name, nb::handle entry) {
    if (!nb::isinstance<Given>(entry)) {
      throw DTypeError{std::string{"an updater needs "} + what + ", or a dict of them, not a " +
                       nb::inst_name(entry).c_str()};
    }
    named.emplace(name, nb::cast<const Given&>(entry));
  };
  if (!nb::isinstance<nb::dict>(entries)) {
    add("main", entries);
    return named;
  }
  for (const auto [name, entry] : nb::borrow<nb::dict>(entries)) add(nb::str{name}.c_str(), entry);
  return named;
}

void make_updater(OwnedUpdater* self, nb::handle iterator, nb::handle optimizer, const DeviceName& device,
                  const std::optional<LossFunction>& loss, const std::optional<Converter>& converter,
                  std::int64_t accumulation, const std::optional<Step>& step, std::optional<Precision> precision,
                  const std::optional<LossScaler>& loss_scaler) {
  auto iterators = by_name<Iterator, OwnedIterator>(iterator, "an Iterator");
  auto optimizers = by_name<Optimizer, Optimizer>(optimizer, "an Optimizer");
  const Unlocked scope;
  UpdaterOptions options{.device = named_device(device),
                         .loss = loss.value_or(nullptr),
                         .converter = converter.value_or(nullptr),
                         .accumulation = accumulation,
                         .precision = precision.value_or(current_precision()),
                         .loss_scaler = loss_scaler};
  if (step) options.step = [own = *step](const StandardUpdater& updater) { own(OwnedUpdater{updater}); };
  new (self) OwnedUpdater{StandardUpdater{std::move(iterators), std::move(optimizers), std::move(options)}};
}

void bind_updater(nb::module_& module) {
  const auto main = "name"_a = "main";
  Class<OwnedUpdater>{module, "StandardUpdater", nb::is_final{}}
      .def<KeepGil>("__init__", make_updater, "iterator"_a, "optimizer"_a, nb::kw_only{}, "device"_a = nb::none(),
                    "loss"_a = nb::none(), "converter"_a = nb::none(), "accumulation"_a = 1, "step"_a = nb::none(),
                    "precision"_a = nb::none(), "loss_scaler"_a = nb::none())
      .def("update", &StandardUpdater::update)
      .def("next_batch", &StandardUpdater::next_batch, main)
      .def(
          "iterator",
          [](const OwnedUpdater& self, const std::string& name) { return OwnedIterator{self.iterator(name)}; }, main)
      .def("optimizer", &StandardUpdater::optimizer, main)
      .property("models", &StandardUpdater::models)
      .property("iteration", &StandardUpdater::iteration)
      .property("epoch", &StandardUpdater::epoch)
      .property("epoch_detail", &StandardUpdater::epoch_detail)
      .property("is_new_epoch", &StandardUpdater::is_new_epoch);
}

Trainer& accessible(OwnedTrainer& trainer) {
  trainer.runner->require_access();
  return trainer;
}

void run_trainer(OwnedTrainer& trainer) {
  trainer.runner->run([&] {
    const Interruptible scope;
    trainer.run();
    flush_log();
  });
}

std::map<std::string, Tensor> observed_values(OwnedTrainer& trainer) {
  std::map<std::string, Tensor> values;
  for (const auto& [key, reported] : accessible(trainer).observation()) values.emplace(key, reported.value);
  return values;
}

}  // namespace

void bind_trainer(nb::module_& module) {
  bind_updater(module);
  module.attr("_Extension") = helper("typing", "TypeVar")("_Extension");
  Class<OwnedTrainer>{module, "Trainer", nb::is_final{}, nb::dynamic_attr{}, nb::is_weak_referenceable{}}
      .def(
          "__init__",
          [](OwnedTrainer* self, const OwnedUpdater& updater, const std::optional<AnyTrigger>& stop,
             const std::filesystem::path& out) { new (self) OwnedTrainer{Trainer{updater, {trigger_of(stop), out}}}; },
          "updater"_a, "stop"_a = nb::none(), nb::kw_only{}, "out"_a = "result")
      .def<KeepGil>(
          "extend", extend, "extension"_a, nb::kw_only{}, "trigger"_a = nb::none(), "name"_a = nb::none(),
          "priority"_a = nb::none(), "at_start"_a = nb::none(), "at_end"_a = nb::none(),
          nb::sig("def extend(self, extension: _Extension, *, trigger: Trigger | collections.abc.Callable[[Trainer], "
                  "bool] | None = None, "
                  "name: str | None = None, priority: int | None = None, at_start: bool | None = None, at_end: bool | "
                  "None = None) -> _Extension"),
          "Adds one of ours, an `Extension` of yours or a function of the trainer, and returns it. What is left unset "
          "is the extension's own choice.")
      .def(
          "resume",
          [](OwnedTrainer& self, const std::filesystem::path& snapshot) { accessible(self).resume(snapshot); },
          "snapshot"_a)
      .def("resume_if_possible", [](OwnedTrainer& self) { return accessible(self).resume_if_possible(); })
      .def(
          "save", [](OwnedTrainer& self, const std::filesystem::path& snapshot) { accessible(self).save(snapshot); },
          "snapshot"_a)
      .def<KeepGil>("run", run_trainer,
                    "Trains. It can be called once. After Ctrl-C it finishes the step, saves a snapshot and raises "
                    "`Interrupted`.")
      .def("request_stop", &Trainer::request_stop)
      .property("updater", [](const OwnedTrainer& self) { return OwnedUpdater{self.updater()}; })
      .property("iteration", &Trainer::iteration)
      .property("epoch", &Trainer::epoch)
      .property("epoch_detail", &Trainer::epoch_detail)
      .property("elapsed_time", &Trainer::elapsed_time)
      .property("progress", &Trainer::progress)
      .property("is_finished", &Trainer::is_finished)
      .property("is_closing", &Trainer::is_closing)
      .property("out", &Trainer::out)
      .property("observation", observed_values,
                "A copy of what has been reported in this iteration. `report` adds to it.");

  using Weight = std::optional<TensorOrScalar>;
  def(
      module, "report",
      [](std::string_view key, const TensorOrScalar& value, const Weight& weight) { report(key, value, weight); },
      "key"_a, "value"_a, "weight"_a = nb::none());
  def(
      module, "report",
      [](const Module& source, std::string_view key, const TensorOrScalar& value, const Weight& weight) {
        report(source, key, value, weight);
      },
      "source"_a, "key"_a, "value"_a, "weight"_a = nb::none(),
      "Reports a value from a module, under a key such as \"main/accuracy\".");
}

}  // namespace renshu::python
