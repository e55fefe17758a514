#pragma once

#include <span>
#include <string_view>

#include "graph/export/translator.hpp"

namespace renshu::graph::tracing {

/// How one of our ops is spelled in ONNX. The spelling must mean the same in every opset from `base_opset` on, since a
/// `Graph` in the module may raise it.
struct Rule {
  std::string_view op;
  ValueId (*translate)(Translator& t);  ///< Returns the first output.
};

std::span<const Rule> elementwise_rules();
std::span<const Rule> shape_rules();
std::span<const Rule> image_rules();
std::span<const Rule> layer_rules();

// What several families share.

/// ONNX has little arithmetic for bools and bytes.
inline DType arithmetic_dtype(DType dtype) { return dtype <= DType::u8 ? DType::i32 : dtype; }

/// `value`, which is of `dtype`, in the dtype of the step's result.
inline ValueId as_result(Translator& t, ValueId value, DType dtype) {
  return dtype == t.result().dtype ? value : t.cast(value, t.result().dtype);
}

/// Applies the step's "activation".
ValueId activated(Translator& t, ValueId value);

/// Input 0 resized to `size`, a list of two, by the step's "method" and "align_corners".
ValueId resized(Translator& t, ValueId size);

/// The rule of `attention`.
ValueId attended(Translator& t);

/// The batch norm of input 0, with its weight, bias, mean and variance from input `first` on.
ValueId batch_normalized(Translator& t, std::size_t first);

}  // namespace renshu::graph::tracing
