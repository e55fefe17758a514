#include "trial_inputs.hpp"

#include <algorithm>

#include <renshu/core/error.hpp>
#include <renshu/tensor/creation.hpp>

namespace renshu::cli {
namespace {

constexpr std::int64_t usual_side = 224;
constexpr std::int64_t usual_channels = 3;
constexpr std::int64_t usual_length = 128;

std::string_view without_port(std::string_view name) {
  return name.ends_with(":0") ? name.substr(0, name.size() - 2) : name;
}

std::size_t place_of_input(const std::vector<ValueInfo>& inputs, const std::string& name) {
  std::string known;
  for (std::size_t place = 0; place < inputs.size(); ++place) {
    if (without_port(inputs[place].name) == without_port(name)) return place;
    known += "\n  " + to_string(inputs[place]);
  }
  throw ArgumentError{"--shape: the graph has no input '" + name + "'; its inputs are:" + known};
}

std::int64_t usual_size(const std::vector<Dimension>& axes, std::size_t axis) {
  if (axes.size() != 4) return usual_length;
  const bool has_channels_last = axes[3].size || axes[3].name.find("channel") != std::string::npos;
  return axis == (has_channels_last ? 3 : 1) ? usual_channels : usual_side;
}

}  // namespace

Example trial_inputs(const std::vector<ValueInfo>& inputs, const std::map<std::string, Shape>& given,
                     std::int64_t batch_size, Device device) {
  std::vector<std::optional<Shape>> shapes(inputs.size());
  std::map<std::string, std::int64_t> named_sizes;
  for (const auto& [name, shape] : given) {
    const std::size_t place = place_of_input(inputs, name);
    shapes[place] = shape;
    const std::vector<Dimension> axes = inputs[place].shape.value_or(std::vector<Dimension>{});
    for (int axis = 0; axis < std::min<int>(shape.rank(), static_cast<int>(axes.size())); ++axis) {
      if (!axes[axis].name.empty()) named_sizes[axes[axis].name] = shape[axis];
    }
  }

  std::vector<Field> feeds;
  bool has_batch_size = batch_size == 1;
  for (std::size_t place = 0; place < inputs.size(); ++place) {
    const ValueInfo& input = inputs[place];
    if (!shapes[place] && !input.shape) throw ShapeError{"the file gives no shape for '" + input.name + "'"};
    Shape shape = shapes[place].value_or(Shape{});
    const std::vector<Dimension> axes = input.shape.value_or(std::vector<Dimension>{});
    for (std::size_t axis = 0; !shapes[place] && axis < axes.size(); ++axis) {
      const std::int64_t guess = axis == 0 ? batch_size : usual_size(axes, axis);
      const std::string& name = axes[axis].name;
      shape.push_back(axes[axis].size.value_or(name.empty() ? guess : named_sizes.emplace(name, guess).first->second));
    }
    has_batch_size = has_batch_size || (!shape.empty() && shape[0] == batch_size);
    const DType dtype = input.dtype.value_or(DType::f32);
    // The graph may read a lone number, such as a switch, on the host.
    feeds.emplace_back(input.name,
                       full(shape, is_integer(dtype) ? 1 : 0, dtype, shape.empty() ? Device::cpu() : device));
  }
  if (!has_batch_size) throw ArgumentError{"--batch-size does not apply, since no input's first axis is left free"};
  return Example{std::move(feeds)};
}

}  // namespace renshu::cli
