#pragma once

#include <optional>

#include <renshu/data/example.hpp>

#include "binding/interpreter.hpp"

// Tensors and examples from Python's values, and tensors as arrays. All of these need the GIL.

namespace renshu::python {

/// A tensor as it is. Of a number, nested lists or an array, a copy. Reals that have no dtype of their own become f32.
Tensor to_tensor(nb::handle value, std::optional<DType> dtype = {});

/// Whether it is another library's array.
bool is_array(nb::handle value) noexcept;

/// A tensor over the memory of a writable array on the CPU.
Tensor share_array(nb::handle array);

/// A NumPy array over the tensor's memory.
nb::object to_numpy(const Tensor& tensor);

/// An object with DLPack's methods, over the tensor's memory.
nb::object to_dlpack_source(const Tensor& tensor);

/// A tuple gives fields by position, a mapping gives them by name, and anything else is one field.
Example to_example(nb::handle value);

/// The same, or a `Batch` as it is. Without a `size` it is the length of the first field.
Batch to_batch(nb::handle value, std::optional<std::int64_t> size = {});

}  // namespace renshu::python
