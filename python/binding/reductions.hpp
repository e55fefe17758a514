#pragma once

#include <renshu/ops/reduction.hpp>

#include "binding/binder.hpp"

namespace renshu::python {

/// Calls `add(name, function, extras...)` for each reduction, since they are both functions and methods. The extras
/// leave out the tensor.
template <class Add>
void for_each_reduction(const Add& add) {
  using Reduce = Tensor (*)(const Tensor&, const Axes&, bool);
  const auto axes = "axes"_a = nb::tuple();
  const auto keep_axes = "keep_axes"_a = false;
  for (const auto& [name, reduce] : std::initializer_list<std::pair<const char*, Reduce>>{{"sum", sum},
                                                                                          {"mean", mean},
                                                                                          {"prod", prod},
                                                                                          {"max", max},
                                                                                          {"min", min},
                                                                                          {"any", any},
                                                                                          {"all", all},
                                                                                          {"norm", norm},
                                                                                          {"logsumexp", logsumexp}}) {
    add(name, reduce, axes, keep_axes);
  }
  add("variance", variance, axes, keep_axes, "correction"_a = 1);
  add("stddev", stddev, axes, keep_axes, "correction"_a = 1);
  add("argmax", argmax, "axis"_a = nb::none(), keep_axes);
  add("argmin", argmin, "axis"_a = nb::none(), keep_axes);
}

}  // namespace renshu::python
