#include <algorithm>

#include <renshu/graph/session.hpp>
#include <renshu/tensor/creation.hpp>

#include "fuzz/target.hpp"
#include "support/memory.hpp"

namespace renshu::fuzz {
namespace {

Tensor small_onnx_input(const ValueInfo& input) {
  Shape shape;
  for (const Dimension& axis : input.shape.value_or(std::vector<Dimension>(2))) {
    shape.push_back(std::min<std::int64_t>(axis.size.value_or(shape.empty() ? 1 : 8), 32));
  }
  return ones(shape, input.dtype.value_or(DType::f32));
}

void load_and_run_onnx(std::string_view bytes) {
  static const testing::MemoryRoom room{64 * testing::mebibyte};
  const Session session{as_file(bytes, "model.onnx")};
  std::vector<Field> feeds;
  for (const ValueInfo& input : session.info().inputs) feeds.emplace_back(input.name, small_onnx_input(input));
  session.run(Example{std::move(feeds)});
}

}  // namespace

const Target onnx{"onnx", "onnx/*.onnx small_graphs/*.onnx", load_and_run_onnx};

}  // namespace renshu::fuzz
