#pragma once

#include <renshu/tensor/tensor.hpp>

#include "binding/interpreter.hpp"

namespace renshu::python {

/// `x[index]`, as in NumPy. Index tensors must stand side by side.
Tensor get_item(const Tensor& x, nb::handle index);

/// `x[index] = value`, in place.
void set_item(const Tensor& x, nb::handle index, nb::handle value);

}  // namespace renshu::python
