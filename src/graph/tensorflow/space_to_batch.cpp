// SpaceToBatchND and BatchToSpaceND, and the dilated convolution that TensorFlow spells with them.

#include <algorithm>
#include <array>

#include "graph/tensorflow/rules.hpp"
#include "graph/tensorflow/terms.hpp"
#include "graph/tensorflow/words.hpp"

namespace renshu::graph::tensorflow {
namespace {

/// Each is split in two, beside the batch and the rest.
constexpr std::size_t most_block_axes = (max_rank - 2) / 2;
constexpr std::int64_t largest_block = 1 << 16;
constexpr std::size_t most_steps_between = 8;

Integers block_of(const Step& step) {
  Integers block =
      step.def.op.ends_with("ND") ? step.constant_list(1, "block shape") : Integers(2, step.integer("block_size"));
  if (block.empty() || block.size() > most_block_axes) refuse("is not supported on {} axes", block.size());
  for (const std::int64_t size : block) {
    if (size < 1 || size > largest_block) refuse("has a block of the size {}", size);
  }
  return block;
}

/// The axes after the batch.
Integers block_axes(const Integers& block) {
  Integers axes;
  while (axes.size() < block.size()) axes.push_back(std::ssize(axes) + 1);
  return axes;
}

/// The sizes of a tensor that blocks are taken from or put into, as lists.
struct BlockedSizes {
  BlockedSizes(Builder& graph, ValueId x, const Integers& block)
      : batch(graph.add("Shape", {x}, {{"end", 1}})),
        space(graph.add("Shape", {x}, {{"start", 1}, {"end", std::ssize(block) + 1}})),
        rest(graph.add("Shape", {x}, {{"start", std::ssize(block) + 1}})),
        blocks(graph.add("ReduceProd", {graph.list(block)})) {}

  ValueId batch;
  ValueId space;
  ValueId rest;
  ValueId blocks;
};

/// The axes after the blocks keep their sizes, which a grouped convolution may need.
ValueId with_kept_sizes(Builder& graph, ValueId result, ValueId x, const Integers& block) {
  if (std::optional<Shape> shape = graph.shape(x); shape && shape->rank() > std::ssize(block)) {
    (*shape)[0] = free_size;
    for (const std::int64_t axis : block_axes(block)) (*shape)[static_cast<int>(axis)] = free_size;
    graph.note_shape(result, *shape);
  }
  return result;
}

ValueId translate_space_to_batch(Builder& graph, Step& step) {
  const Integers block = block_of(step);
  const std::int64_t count = std::ssize(block);
  const ValueId padded =
      graph.add("Pad", {step[0], onnx_pads(graph, step.inputs.back()), no_value, graph.list(block_axes(block))});
  const BlockedSizes sizes{graph, padded, block};
  const ValueId coarse = graph.add("Div", {sizes.space, graph.list(block)});
  std::vector<ValueId> split{sizes.batch};
  Integers fine_axes;
  Integers coarse_axes{0};
  for (std::int64_t i = 0; i < count; ++i) {
    split.insert(split.end(), {graph.pick(coarse, {i}), graph.list({block[static_cast<std::size_t>(i)]})});
    coarse_axes.push_back(2 * i + 1);
    fine_axes.push_back(2 * i + 2);
  }
  split.push_back(graph.list({-1}));
  Integers order = fine_axes;
  order.insert(order.end(), coarse_axes.begin(), coarse_axes.end());
  order.push_back(2 * count + 1);
  const ValueId moved = graph.transpose(graph.reshape(padded, graph.join(split)), order);
  const ValueId batch = graph.add("Mul", {sizes.batch, sizes.blocks});
  return with_kept_sizes(graph, graph.reshape(moved, graph.join({batch, coarse, sizes.rest})), step[0], block);
}

ValueId moved_to_space(Builder& graph, const Step& step, const Integers& block) {
  const std::int64_t count = std::ssize(block);
  const BlockedSizes sizes{graph, step[0], block};
  const ValueId batch = graph.add("Div", {sizes.batch, sizes.blocks});
  const ValueId split = graph.reshape(step[0], graph.join({graph.list(block), batch, sizes.space, graph.list({-1})}));
  Integers order{count};
  for (std::int64_t i = 0; i < count; ++i) order.insert(order.end(), {count + 1 + i, i});
  order.push_back(2 * count + 1);
  const ValueId fine = graph.add("Mul", {sizes.space, graph.list(block)});
  const ValueId whole = graph.reshape(graph.transpose(split, order), graph.join({batch, fine, sizes.rest}));
  const ValueId crops = graph.cast(step.inputs.back(), DType::i64);
  const ValueId end = graph.add("Sub", {fine, graph.select(crops, 1, graph.number(1))});
  const ValueId cropped =
      graph.add("Slice", {whole, graph.select(crops, 1, graph.number(0)), end, graph.list(block_axes(block))});
  return with_kept_sizes(graph, cropped, step[0], block);
}

/// Whether a step treats every pixel of its first input alike, whatever image it lies in.
bool is_pixelwise(const Builder& graph, const Step& step) {
  if (step.def.op.starts_with("FusedBatchNorm")) return !step.flag("is_training", true);
  if (has_word("BatchNormWithGlobalNormalization BiasAdd Identity Relu Relu6", step.def.op)) return true;
  if (!has_word("Add AddV2 Mul RealDiv Sub", step.def.op)) return false;
  // What varies along the last axis alone, in NHWC.
  const std::optional<Shape> other = graph.shape(step[1]);
  return other && other->rank() <= 4 &&
         std::all_of(other->begin(), other->end() - (other->empty() ? 0 : 1), [](auto size) { return size == 1; });
}

bool is_plain_convolution(const Step& step) {
  const Integers ones{1, 1, 1, 1};
  return has_word("Conv2D DepthwiseConv2dNative", step.def.op) && step.text("padding") == "VALID" &&
         step.integers("strides") == ones && step.integers("dilations", ones) == ones;
}

/// The paddings less the crops, in ONNX's order, if the parts that depend on the image's size cancel.
std::optional<Integers> net_pads(Translator& translator, ValueId paddings, ValueId crops, std::int64_t axes) {
  Integers pads;
  for (const std::int64_t side : {0, 1}) {
    for (std::int64_t axis = 0; axis < axes; ++axis) {
      const Term added = term_of(translator, paddings, {axis, side});
      const Term removed = term_of(translator, crops, {axis, side});
      if (added.value != removed.value || added.place != removed.place || added.offset < removed.offset) return {};
      pads.push_back(added.offset - removed.offset);
    }
  }
  return pads;
}

/// A convolution of each block is a dilated one of the padded image, and cropping its result is padding less. Returns
/// `no_value` if the step does not end such a pattern.
ValueId as_dilated_convolution(Builder& graph, const Step& step, const Integers& block) {
  Translator& translator = step.translator;
  std::vector<const Step*> between;
  const Step* convolution = translator.maker(step[0]);
  while (convolution && between.size() < most_steps_between && is_pixelwise(graph, *convolution)) {
    between.push_back(convolution);
    convolution = translator.maker((*convolution)[0]);
  }
  if (convolution == nullptr || !is_plain_convolution(*convolution)) return no_value;
  const Step* to_batch = translator.maker((*convolution)[0]);
  if (to_batch == nullptr || !to_batch->def.op.starts_with("SpaceToBatch") || block_of(*to_batch) != block) {
    return no_value;
  }
  std::optional<Integers> pads = net_pads(translator, to_batch->inputs.back(), step.inputs.back(), std::ssize(block));
  if (!pads) return no_value;
  if (convolution->is_channels_first()) {
    if (block.size() != 3 || block[0] != 1 || (*pads)[0] != 0 || (*pads)[3] != 0 || !between.empty()) return no_value;
    if (term_of(translator, step.inputs.back(), {0, 0}).offset != 0) return no_value;
    pads = Integers{(*pads)[1], (*pads)[2], (*pads)[4], (*pads)[5]};
  } else if (block.size() != 2 || std::ranges::any_of(between, &Step::is_channels_first)) {
    return no_value;
  }

  const auto with_input = [](Step copy, ValueId x) {
    copy.inputs[0] = x;
    return copy;
  };
  ValueId y =
      dilated_convolution(graph, with_input(*convolution, (*to_batch)[0]), {block.end() - 2, block.end()}, *pads);
  for (; !between.empty(); between.pop_back()) {
    Step again = with_input(*between.back(), y);
    y = find_rule(again.def.op)->translate(graph, again);
  }
  return y;
}

ValueId translate_batch_to_space(Builder& graph, Step& step) {
  const Integers block = block_of(step);
  const ValueId dilated = as_dilated_convolution(graph, step, block);
  return dilated == no_value ? moved_to_space(graph, step, block) : dilated;
}

constexpr std::array space_to_batch_rule_table{
    Rule{"BatchToSpace", translate_batch_to_space, 2, "block_size"},
    Rule{"BatchToSpaceND", translate_batch_to_space, 3},
    Rule{"SpaceToBatch", translate_space_to_batch, 2, "block_size"},
    Rule{"SpaceToBatchND", translate_space_to_batch, 3},
};

}  // namespace

std::span<const Rule> space_to_batch_rules() { return space_to_batch_rule_table; }

}  // namespace renshu::graph::tensorflow
