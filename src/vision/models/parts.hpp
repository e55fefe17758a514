#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <renshu/nn/conv_norm.hpp>

#include "core/format.hpp"
#include "vision/models/limits.hpp"

// What image networks are put together from.
namespace renshu::detail {

/// Returns `value`, or throws ArgumentError if it is not from `low` to `high`.
inline std::int64_t within(std::string_view what, std::int64_t value, std::int64_t low, std::int64_t high) {
  if (value < low || value > high) fail<ArgumentError>("{} must be from {} to {}, but is {}", what, low, high, value);
  return value;
}

/// A convolution with its batch norm and activation.
struct Unit {
  std::int64_t in;
  std::int64_t out;
  Size2d kernel = 1;
  std::int64_t stride = 1;
  Size2d dilation = 1;
  bool depthwise = false;
  Activation activation = Activation::none;
  Initializer weight_init = init::he_normal();
};

/// What the units of one network share.
struct UnitStyle {
  BatchNormOptions norm{};
  bool same_padding = false;  ///< Otherwise both sides get half of the window.
};

/// A module to which units and groups of them can be added from outside, so that a network can give its weights any
/// path, and still run units of several groups as one chain.
template <class Base>
class Assembly : public Base {
 public:
  template <class... Arguments>
  explicit Assembly(const UnitStyle& style, const Arguments&... arguments) : Base(arguments...), style_(style) {}

  Assembly<Module>& add_group(std::string name) {
    return this->template add<Assembly<Module>>(std::move(name), style_);
  }
  Assembly<Module>& add_group(std::size_t number) { return add_group(std::to_string(number)); }

  std::pair<Conv2d&, BatchNorm&> add_layers(std::string conv_name, std::string norm_name, const Unit& unit) {
    const Padding even{unit.kernel.height / 2 * unit.dilation.height, unit.kernel.width / 2 * unit.dilation.width};
    const Conv2dOptions options{.stride = unit.stride,
                                .padding = style_.same_padding ? Padding::same() : even,
                                .dilation = unit.dilation,
                                .groups = unit.depthwise ? unit.in : 1,
                                .bias = false,
                                .weight_init = unit.weight_init};
    return {this->template add<Conv2d>(std::move(conv_name), unit.in, unit.out, unit.kernel, options),
            this->template add<BatchNorm>(std::move(norm_name), unit.out, style_.norm)};
  }

  ConvNorm add_unit(std::string conv_name, std::string norm_name, const Unit& unit) {
    const auto [conv, norm] = add_layers(std::move(conv_name), std::move(norm_name), unit);
    return {conv, norm, unit.activation};
  }

  /// A unit in a group of its own, as "conv" and "bn".
  ConvNorm add_unit(std::string name, const Unit& unit) {
    return add_group(std::move(name)).add_unit("conv", "bn", unit);
  }

 private:
  UnitStyle style_;
};

using Group = Assembly<Module>;

}  // namespace renshu::detail
