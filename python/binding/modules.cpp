#include <renshu/nn/analysis.hpp>
#include <renshu/nn/weights.hpp>
#include <renshu/train/classifier.hpp>

#include "binding/binder.hpp"
#include "binding/parts.hpp"
#include "binding/subclasses.hpp"

namespace renshu::python {
namespace {

using Named = std::vector<std::pair<std::string, Tensor>>;

struct LayerSubclass : Subclass<Layer> {
  Tensor forward(const Tensor& x) override { return call<Tensor>("forward", x); }
};

struct ObjectiveSubclass : Subclass<Objective> {
  Loss loss(const Batch& batch) override { return call<Loss>("loss", batch); }
};

/// Names what only subclasses may use.
struct Protected : Module {
  using Module::add_buffer;
  using Module::add_parameter;
  using Module::CallScope;

  static void attach_to(Module& parent, const std::string& name, const std::shared_ptr<Module>& child) {
    Module& (Module::* const method)(std::string, const std::shared_ptr<Module>&) = &Protected::add_child<Module>;
    (parent.*method)(name, child);
  }
};

Named as_pairs(const std::vector<NamedTensor>& tensors) {
  Named pairs;
  for (const auto& [name, tensor] : tensors) pairs.emplace_back(name, tensor);
  return pairs;
}

nb::object call_forward(nb::handle_t<Module> self, const nb::args& arguments, const nb::kwargs& keywords) {
  const Protected::CallScope scope{nb::cast<const Module&>(self)};
  return self.attr("forward")(*arguments, **keywords);
}

nb::object add_child(Module& self, const std::string& name, nb::handle_t<Module> child) {
  Protected::attach_to(self, name, nb::cast<std::shared_ptr<Module>>(child));
  return nb::borrow(child);
}

void bind_module(nb::module_& module) {
  module.attr("_Child") = helper("typing", "TypeVar")("_Child");
  Class<Module, Subclass<Module>> base{
      module, "Module", nb::is_weak_referenceable{},
      "Holds parameters, buffers and child modules. A subclass calls `super().__init__()`, and defines a `forward` "
      "with any "
      "arguments. A module that is assigned to an attribute becomes a child, as do those in a list or a dict."};
  base.raw().def(nb::init<>(), docstring("Module", "Module").c_str());
  base.def<KeepGil>("__call__", call_forward,
                    nb::sig("def __call__(self, *args: typing.Any, **kwargs: typing.Any) -> typing.Any"),
                    "Calls `forward`, and gives errors this module's path meanwhile.")
      .def("named_parameters", [](const Module& self) { return as_pairs(completed(self).named_parameters()); })
      .def("named_buffers", [](const Module& self) { return as_pairs(self.named_buffers()); })
      .def("named_tensors", [](const Module& self) { return as_pairs(self.named_tensors()); })
      .def(
          "parameters", [](const Module& self) { return completed(self).parameters(); },
          "The parameters of this module and all below it.")
      .def(
          "named_modules",
          [](Module& self) {
            std::vector<std::pair<std::string, Module*>> parts;
            for (const auto& [name, part] : self.named_modules()) parts.emplace_back(name, part);
            return parts;
          },
          nb::rv_policy::reference_internal)
      .def("at", &Module::at, "dotted_path"_a, nb::rv_policy::reference_internal)
      .property("is_training", &Module::is_training)
      .def(
          "train",
          [](Module& self, bool training) {
            completed(self).train(training);
            return &self;
          },
          "training"_a = true, nb::rv_policy::reference,
          nb::sig("def train(self, training: bool = True) -> typing.Self"))
      .def(
          "eval",
          [](Module& self) {
            completed(self).eval();
            return &self;
          },
          nb::rv_policy::reference, nb::sig("def eval(self) -> typing.Self"))
      .property("couples_examples",
                [](const Module& self) {
                  return dynamic_cast<const WrittenInPython*>(&self) == nullptr && self.couples_examples();
                })
      .def("freeze", &Module::freeze, "frozen"_a = true)
      .def("zero_grad", &Module::zero_grad)
      .def(
          "to",
          [](Module& self, std::string_view device) {
            completed(self).to(Device{device});
            return &self;
          },
          "device"_a, nb::rv_policy::reference, nb::sig("def to(self, device: str) -> typing.Self"))
      .def(
          "to",
          [](Module& self, DType dtype) {
            completed(self).to(dtype);
            return &self;
          },
          "dtype"_a.noconvert(), nb::rv_policy::reference, nb::sig("def to(self, dtype: DType) -> typing.Self"),
          "Converts all floating-point parameters and buffers.")
      .def<KeepGil>("add_child", add_child, "name"_a, "child"_a,
                    nb::sig("def add_child(self, name: str, child: _Child) -> _Child"))
      .def("add_parameter", &Protected::add_parameter, "name"_a, "initial"_a)
      .def("add_buffer", &Protected::add_buffer, "name"_a, "initial"_a);
  def<KeepGil>(module, "_is_initialized", [](nb::handle self) { return nb::inst_check(self) && nb::inst_ready(self); });
}

void bind_weights(nb::module_& module) {
  Class<LoadWeightsResult>{module, "LoadWeightsResult"}
      .field("missing", &LoadWeightsResult::missing)
      .field("unused", &LoadWeightsResult::unused);
  def(
      module, "save_weights",
      [](const Module& model, const std::filesystem::path& path) { save_weights(completed(model), path); }, "model"_a,
      "file"_a);
  def(
      module, "load_weights",
      [](Module& model, const std::filesystem::path& path, const std::optional<std::string>& prefix, bool strict,
         const std::vector<std::string>& skip) { return load_weights(completed(model), path, {prefix, strict, skip}); },
      "model"_a, "file"_a, nb::kw_only{}, "prefix"_a = nb::none(), "strict"_a = true, "skip"_a = nb::tuple());

  Class<Analysis>{module, "Analysis"}
      .def("__repr__", [](const Analysis& analysis) { return to_string(analysis); })
      .def("to_json", [](const Analysis& analysis) { return to_json(analysis); }, "The figures as one JSON object.");
  def(
      module, "analyze",
      [](const std::shared_ptr<Module>& model, const std::function<Tensor()>& call, std::optional<int> depth,
         bool backward, std::int64_t warmup,
         std::int64_t steps) { return analyze(model, call, {depth, backward, warmup, steps}); },
      "model"_a, "call"_a, nb::kw_only{}, "depth"_a = nb::none(), "backward"_a = false, "warmup"_a = 2, "steps"_a = 10);
}

}  // namespace

void bind_modules(nb::module_& module) {
  bind_module(module);

  Class<Layer, Module, LayerSubclass> layer{module, "Layer"};
  layer.raw().def(nb::init<>(), "A subclass defines `forward(x)`.");
  layer.def("__call__", &Layer::operator(), "x"_a)
      .def(
          "forward",
          [](Layer& self, const Tensor& x) {
            refuse_if_abstract(self, "forward");
            return self.forward(x);
          },
          "x"_a);

  Class<Loss>{module, "Loss", nb::is_final{}}
      .def(
          "__init__", [](Loss* self, const Tensor& sum, const TensorOrScalar& count) { new (self) Loss{sum, count}; },
          "sum"_a, "count"_a,
          "The sum over the valid targets, and how many there were. A plain tensor stands for a mean.")
      .property("value", &Loss::value);
  Class<Objective, Module, ObjectiveSubclass> objective{module, "Objective"};
  objective.raw().def(nb::init<>(), "A subclass defines `loss(batch)`, which gives a `Loss` or a tensor.");
  objective.def(
      "loss",
      [](Objective& self, const Batch& batch) {
        refuse_if_abstract(self, "loss");
        return self.loss(batch);
      },
      "batch"_a, nb::sig("def loss(self, batch: Batch) -> Loss | Tensor"));

  Class<Classifier, Objective>{module, "Classifier", nb::is_final{}}
      .def(
          "__init__",
          [](Classifier* self, const std::shared_ptr<Layer>& network, const MaybeTensor& class_weights,
             std::optional<std::int64_t> ignore_label, double label_smoothing, bool classes_last) {
            new (self)
                Classifier{network, {given(class_weights), ignore_label, label_smoothing, nullptr, classes_last}};
          },
          "predictor"_a, nb::kw_only{}, "class_weights"_a = nb::none(), "ignore_label"_a.none() = -1,
          "label_smoothing"_a = 0.0, "classes_last"_a = false)
      .part("predictor", [](Classifier& self) { return &self.predictor; });
  bind_weights(module);
}

}  // namespace renshu::python
