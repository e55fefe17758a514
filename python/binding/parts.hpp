#pragma once

#include "binding/interpreter.hpp"

// Each adds one part of the API to the module.

namespace renshu::python {

void bind_errors();
void bind_runtime(nb::module_& module);
void bind_log(nb::module_& module);
void bind_tensor(nb::module_& module);
void bind_creation(nb::module_& module);
void bind_scopes(nb::module_& module);
void bind_custom_op(nb::module_& module);
void bind_math(nb::module_& module);
void bind_network_ops(nb::module_& module);
void bind_files(nb::module_& module);
void bind_datasets(nb::module_& module);
void bind_modules(nb::module_& module);
void bind_layers(nb::module_& module);
void bind_optimizers(nb::module_& module);
void bind_trainer(nb::module_& module);
void bind_triggers(nb::module_& module);
void bind_extensions(nb::module_& module);
void bind_text(nb::module_& module);
void bind_vision(nb::module_& module);
void bind_graphs(nb::module_& module);
void bind_tasks(nb::module_& module);

}  // namespace renshu::python
