#include "binding/parts.hpp"

NB_MODULE(_core, module) {
  using namespace renshu::python;
  // What the library still holds when Python ends is abandoned on purpose.
  nb::set_leak_warnings(false);
  module.doc() = "The C++ library. Use it through the package renshu.";

  bind_errors();
  for (const auto bind :
       {bind_runtime, bind_log,        bind_tensor,  bind_creation, bind_custom_op, bind_math,       bind_network_ops,
        bind_files,   bind_datasets,   bind_modules, bind_scopes,   bind_layers,    bind_optimizers, bind_triggers,
        bind_trainer, bind_extensions, bind_text,    bind_vision,   bind_graphs,    bind_tasks}) {
    bind(module);
  }
  helper("atexit", "register")(nb::cpp_function(close_interpreter));
}
