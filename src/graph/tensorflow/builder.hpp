#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include <renshu/core/scalar.hpp>

#include "graph/model.hpp"
#include "graph/tensorflow/tensors.hpp"

namespace renshu::graph::tensorflow {

using Integers = std::vector<std::int64_t>;

/// Whether a value is known before the graph runs.
enum class Fixity : std::uint8_t { varying, by_default, fixed };

/// Adds nodes to a model, and keeps what is known of their values. A GraphDef has as inputs much that ONNX has as
/// attributes, so it can also compute the constant ones.
class Builder {
 public:
  /// `file_size` bounds the tensors that it makes.
  explicit Builder(std::size_t file_size);

  Model& model() noexcept { return model_; }

  /// A value that no node makes.
  ValueId source(Value value);
  ValueId literal(Tensor tensor) { return source({.stored = std::move(tensor)}); }
  ValueId number(Scalar value, DType dtype = DType::i64);
  ValueId list(const Integers& values);

  /// Appends a node with `count` new outputs.
  std::vector<ValueId> add_with_outputs(Node node, std::size_t count);
  ValueId add(std::string op, std::vector<ValueId> inputs, Attributes attributes = {});

  /// `x` itself if it is known to have that dtype.
  ValueId cast(ValueId x, DType dtype);
  ValueId transpose(ValueId x, Integers order) { return add("Transpose", {x}, {{"perm", std::move(order)}}); }
  ValueId reshape(ValueId x, ValueId shape) { return add("Reshape", {x, shape}, {{"allowzero", 1}}); }
  ValueId join(std::vector<ValueId> lists) { return add("Concat", std::move(lists), {{"axis", 0}}); }
  /// Those elements of a list.
  ValueId pick(ValueId from, const Integers& places) { return add("Gather", {from, list(places)}); }
  /// One entry of an axis, without that axis.
  ValueId select(ValueId x, std::int64_t axis, ValueId index) { return add("Gather", {x, index}, {{"axis", axis}}); }
  /// Integers of any dtype and shape as a list of i64.
  ValueId as_list(ValueId x);
  /// `x`, in a run where `condition` holds throughout.
  ValueId checked(ValueId x, ValueId condition, std::string message);

  Fixity fixity(ValueId id) const { return facts_[id].fixity; }
  /// With `free_size` where it is not known. Nothing if the rank is not.
  std::optional<Shape> shape(ValueId id) const { return facts_[id].shape; }
  std::optional<int> rank(ValueId id) const;
  /// `free_size` if it is not known.
  std::int64_t size(ValueId id, int axis) const;
  /// Tells what a rule knows better.
  void note_shape(ValueId id, const Shape& known) { facts_[id].shape = known; }

  /// Undefined if the value varies. A default on which it depends can no longer be fed.
  Tensor constant(ValueId id);
  /// The elements of a short constant of integers that depends on no default.
  std::optional<Integers> fixed_integers(ValueId id);
  /// From now on `id` counts as that constant.
  void fix(ValueId id, Tensor value);

  /// Counts bytes of tensors. Throws InputError once they are out of all proportion to the file.
  void reserve(double bytes);

 private:
  struct Facts {
    std::optional<Shape> shape{};
    Fixity fixity = Fixity::varying;
  };

  Fixity fixity_of(const Node& node) const;
  void compute(const Node& node);

  Model model_;
  std::vector<Facts> facts_;
  std::vector<Tensor> known_;
  std::unordered_map<ValueId, std::size_t> recipe_places_;
  std::vector<Node> recipes_;  // of the values that do not vary, in order
  double bytes_left_;
};

}  // namespace renshu::graph::tensorflow
