#include <functional>
#include <thread>

#include <renshu/nn/module.hpp>
#include <renshu/tensor/autograd.hpp>
#include <renshu/tensor/creation.hpp>

#include "binding/binder.hpp"
#include "binding/parts.hpp"
#include "binding/subclasses.hpp"

// The library's scopes as context managers.

namespace renshu::python {
namespace {

template <class Scope, class... Arguments>
class Context {
 public:
  explicit Context(Arguments... arguments) : arguments_(std::move(arguments)...) {}
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() { leave(); }

  void enter() {
    if (scope_) throw ArgumentError{"this context is in use; make a new one"};
    scope_ = std::apply([](const auto&... arguments) { return std::make_unique<Scope>(arguments...); }, arguments_);
    thread_ = std::this_thread::get_id();
  }

  void leave() noexcept {
    // On another thread it would undo what that thread has never done.
    if (thread_ != std::this_thread::get_id())
      static_cast<void>(scope_.release());  // NOLINT(bugprone-unused-return-value)
    scope_.reset();
  }

 private:
  std::tuple<Arguments...> arguments_;
  std::unique_ptr<Scope> scope_;
  std::thread::id thread_;
};

struct SharedEvalMode : EvalMode {
  explicit SharedEvalMode(const std::shared_ptr<Module>& module) : EvalMode(completed(*module)) {}
};

template <class Kind>
Class<Kind> bind_context(nb::module_& module, const char* name, const char* doc) {
  return Class<Kind>{module, name, nb::is_final{}, doc}
      .template def<KeepGil>("__enter__", &Kind::enter)
      .template def<KeepGil>("__exit__", [](Kind& self, const nb::args& /*exception*/) { self.leave(); });
}

}  // namespace

void bind_scopes(nb::module_& module) {
  using NoGradContext = Context<NoGrad>;
  bind_context<NoGradContext>(module, "NoGrad", "Inside `with NoGrad():` this thread's ops record no gradient.")
      .def("__init__", [](NoGradContext* self) { new (self) NoGradContext{}; });
  def(module, "is_grad_enabled", is_grad_enabled);

  using DeviceContext = Context<DefaultDevice, Device>;
  bind_context<DeviceContext>(module, "DefaultDevice",
                              "Inside `with DefaultDevice(device):` this thread makes its tensors there.")
      .def(
          "__init__", [](DeviceContext* self, std::string_view device) { new (self) DeviceContext{Device{device}}; },
          "device"_a);

  using PrecisionContext = Context<PrecisionScope, Precision>;
  bind_context<PrecisionContext>(
      module, "PrecisionScope",
      "Inside `with PrecisionScope(precision):` this thread's products round their factors to it.")
      .def(
          "__init__", [](PrecisionContext* self, Precision precision) { new (self) PrecisionContext{precision}; },
          "precision"_a);

  using EvalContext = Context<SharedEvalMode, std::shared_ptr<Module>>;
  bind_context<EvalContext>(module, "EvalMode",
                            "Inside `with EvalMode(module):` it is in evaluation mode, and afterwards as it was.")
      .def(
          "__init__",
          [](EvalContext* self, std::shared_ptr<Module> model) { new (self) EvalContext{std::move(model)}; },
          "model"_a);
}

}  // namespace renshu::python
