#include <renshu/tensor/creation.hpp>
#include <renshu/tensor/op.hpp>

#include "binding/binder.hpp"
#include "binding/callbacks.hpp"
#include "binding/parts.hpp"

namespace renshu::python {
namespace {

struct CustomOp {
  std::string name;
  Reference forward;
  Reference backward;
};

nb::object call_with(const Reference& function, const std::vector<Tensor>& tensors) {
  return nb::handle{function.get()}(*nb::tuple{nb::cast(tensors)});
}

void pass_gradient(const Reference& function, const std::vector<Saved>& inputs, Backward& pass) {
  std::vector<Tensor> arguments{pass.grad()};
  for (const Saved& input : inputs) arguments.push_back(*input);
  const std::vector<Tensor> gradients = in_python([&] {
    const nb::object result = call_with(function, arguments);
    std::vector<Tensor> found;
    for (const nb::handle item : nb::isinstance<nb::tuple>(result) ? nb::tuple{result} : nb::make_tuple(result)) {
      found.push_back(item.is_none() ? Tensor{} : to_tensor(item));
    }
    return found;
  });
  if (gradients.size() != inputs.size()) {
    throw GradientError{"backward must give one gradient, or None, for each of the " + std::to_string(inputs.size()) +
                        " inputs, but gave " + std::to_string(gradients.size())};
  }
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    if (pass.needs(i)) pass.set(i, gradients[i].defined() ? gradients[i] : zeros_like(*inputs[i]));
  }
}

Tensor run_op(const CustomOp& custom, const nb::args& arguments) {
  std::vector<Tensor> inputs;
  for (const nb::handle argument : arguments) inputs.push_back(to_tensor(argument));
  const Unlocked scope;
  Op op{custom.name, inputs};
  const Tensor output = in_python([&] { return to_tensor(call_with(custom.forward, inputs)); });
  return op.finish(output, [function = custom.backward, saved = std::vector<Saved>(inputs.begin(), inputs.end())](
                               Backward& pass) { pass_gradient(function, saved, pass); });
}

}  // namespace

void bind_custom_op(nb::module_& module) {
  Class<CustomOp>{module, "Op", nb::is_final{}, "An op of your own, with its gradient."}
      .def<KeepGil>(
          "__init__",
          [](CustomOp* self, std::string name, const nb::callable& forward, const nb::callable& backward) {
            new (self) CustomOp{std::move(name), reference_to(forward), reference_to(backward)};
          },
          "name"_a, "forward"_a, "backward"_a,
          nb::sig("def __init__(self, name: str, forward: collections.abc.Callable[..., object], "
                  "backward: collections.abc.Callable[..., object]) -> None"),
          "`forward(*inputs)` gives the output. `backward(grad, *inputs)` gives the gradient of each input, or None, "
          "in a "
          "tuple if there are several. Both may give arrays.")
      .def<KeepGil>("__call__", run_op, "Runs it.");
}

}  // namespace renshu::python
