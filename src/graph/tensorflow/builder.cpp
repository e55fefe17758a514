#include "graph/tensorflow/builder.hpp"

#include <algorithm>
#include <set>

#include <renshu/tensor/creation.hpp>

#include "graph/onnx/element_types.hpp"
#include "graph/operator.hpp"
#include "graph/tensorflow/inference.hpp"
#include "graph/tensorflow/refusal.hpp"
#include "io/readable_text.hpp"

namespace renshu::graph::tensorflow {
namespace {

constexpr std::size_t most_values = 1'000'000;
constexpr std::int64_t longest_fixed_list = 64;
/// A byte of the file can be an i64, and a constant that repeats one element takes none.
constexpr double bytes_per_file_byte = 8;
constexpr double spare_bytes = 1 << 29;
/// What is computed here is a shape, a flag or at most a filter.
constexpr std::int64_t largest_computed = std::int64_t{1} << 24;

}  // namespace

Builder::Builder(std::size_t file_size)
    : bytes_left_(bytes_per_file_byte * static_cast<double>(file_size) + spare_bytes) {}

ValueId Builder::source(Value value) {
  if (model_.values.size() == most_values) {
    detail::fail<InputError>("the graph has more than {} values", detail::with_commas(most_values));
  }
  Facts facts;
  if (value.stored.defined()) {
    value.info.dtype = value.stored.dtype();
    facts = value.is_default ? Facts{.fixity = Fixity::by_default} : Facts{value.stored.shape(), Fixity::fixed};
  }
  facts_.push_back(facts);
  known_.emplace_back();
  return model_.add_value(std::move(value));
}

ValueId Builder::number(Scalar value, DType dtype) { return literal(full({}, value, dtype)); }

ValueId Builder::list(const Integers& values) { return literal(tensor(values)); }

Fixity Builder::fixity_of(const Node& node) const {
  if (!node.refusal.empty() || !node.blocks.empty() || node.op.starts_with("Random")) return Fixity::varying;
  Fixity least = Fixity::fixed;
  for (const ValueId input : node.inputs) {
    if (input != no_value) least = std::min(least, fixity(input));
  }
  return least;
}

std::vector<ValueId> Builder::add_with_outputs(Node node, std::size_t count) {
  // A check cannot change its value.
  Node recipe = node.op == "renshu.Checked" ? Node{.op = "Identity", .inputs = {node.inputs[0]}} : node;
  const bool is_plain = node.refusal.empty() && node.blocks.empty();
  const Facts facts{is_plain ? inferred_shape(*this, recipe) : std::nullopt, fixity_of(recipe)};
  for (std::size_t i = 0; i < count; ++i) {
    const ValueId output = source({.info = {.dtype = is_plain ? inferred_dtype(model_, recipe, i) : std::nullopt}});
    node.outputs.push_back(output);
    facts_[output] = facts;
    if (facts.fixity != Fixity::varying) recipe_places_[output] = recipes_.size();
  }
  recipe.outputs = node.outputs;
  if (facts.fixity != Fixity::varying) recipes_.push_back(std::move(recipe));
  return model_.nodes.emplace_back(std::move(node)).outputs;
}

ValueId Builder::add(std::string op, std::vector<ValueId> inputs, Attributes attributes) {
  return add_with_outputs({.op = std::move(op), .inputs = std::move(inputs), .attributes = std::move(attributes)},
                          1)[0];
}

ValueId Builder::cast(ValueId x, DType dtype) {
  return model_.values[x].info.dtype == dtype ? x : add("Cast", {x}, {{"to", onnx_code(dtype)}});
}

ValueId Builder::as_list(ValueId x) {
  const ValueId wide = cast(x, DType::i64);
  return rank(x) == 1 ? wide : add("Reshape", {wide, list({-1})});
}

ValueId Builder::checked(ValueId x, ValueId condition, std::string message) {
  return add("renshu.Checked", {x, condition}, {{"message", std::move(message)}});
}

std::optional<int> Builder::rank(ValueId id) const {
  const std::optional<Shape>& known = facts_[id].shape;
  return known ? std::optional{known->rank()} : std::nullopt;
}

std::int64_t Builder::size(ValueId id, int axis) const {
  const std::optional<Shape>& known = facts_[id].shape;
  return known && axis >= -known->rank() && axis < known->rank() ? (*known)[axis] : free_size;
}

Tensor Builder::constant(ValueId id) {
  if (fixity(id) == Fixity::varying) return {};
  std::set<std::size_t> needed;
  std::vector<ValueId> open{id};
  while (!open.empty()) {
    const ValueId next = open.back();
    open.pop_back();
    if (next == no_value || known_[next].defined()) continue;
    if (Value& value = model_.values[next]; value.stored.defined()) {
      known_[next] = value.stored;
      value.is_default = false;
    } else if (const std::size_t place = recipe_places_.at(next); needed.insert(place).second) {
      open.insert(open.end(), recipes_[place].inputs.begin(), recipes_[place].inputs.end());
    }
  }
  try {
    for (const std::size_t place : needed) compute(recipes_[place]);
  } catch (const ArgumentError&) {
    // Or each later reader would repeat the search.
    facts_[id].fixity = Fixity::varying;
    throw;
  }
  return known_[id];
}

void Builder::compute(const Node& node) {
  const Operator& meaning = *find_operator(node.op);
  Node sized = node;
  sized.outputs.clear();
  Call dry_run{sized, known_, Device::meta()};
  const Tensor outline = meaning.run(dry_run);
  if (outline.numel() > largest_computed) {
    detail::fail<ArgumentError>("a constant that it needs has the shape {}, which is too large", outline.shape());
  }
  reserve(static_cast<double>(outline.numel()) * static_cast<double>(element_size(outline.dtype())));
  Call call{node, known_};
  call.set(0, meaning.run(call));
}

std::optional<Integers> Builder::fixed_integers(ValueId id) {
  const std::optional<DType> dtype = model_.values[id].info.dtype;
  if (fixity(id) != Fixity::fixed || !dtype || !is_integer(*dtype)) return {};
  const Tensor values = constant(id);
  return values.numel() <= longest_fixed_list ? std::optional{values.to_vector<std::int64_t>()} : std::nullopt;
}

void Builder::fix(ValueId id, Tensor value) {
  facts_[id] = {value.shape(), Fixity::fixed};
  known_[id] = std::move(value);
}

void Builder::reserve(double bytes) {
  bytes_left_ -= bytes;
  if (bytes_left_ < 0) {
    detail::fail<InputError>("the graph's constants would take over 512 MiB more than a file of this size can hold");
  }
}

}  // namespace renshu::graph::tensorflow
