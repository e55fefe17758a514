#include <algorithm>
#include <array>

#include "vision/models/backbones.hpp"
#include "vision/models/configs.hpp"

namespace renshu::detail {
namespace {

struct Stage {
  std::int64_t channels;
  std::size_t blocks;
  std::int64_t stride;
};

// Those after the first, which does not expand.
constexpr std::array stages{Stage{24, 2, 2}, Stage{32, 3, 2},  Stage{64, 4, 2},
                            Stage{96, 3, 1}, Stage{160, 3, 2}, Stage{320, 1, 1}};
constexpr std::int64_t expansion = 6;
constexpr Activation relu6 = Activation::relu6;

class MobileNet : public Assembly<Backbone> {
 public:
  explicit MobileNet(const BackboneOptions& options)
      : Assembly(unit_style(options),
                 BackboneTraits{.channels = scaled_channels(stages.back().channels, options),
                                .low_channels = expansion * scaled_channels(stages.front().channels, options),
                                .output_stride = options.output_stride,
                                .norm_momentum = options.norm_momentum}) {
    const std::int64_t stem = scaled_channels(32, options);
    std::int64_t in = scaled_channels(16, options);
    runs_.push_back({});
    append(add_unit("conv_stem", "bn1",
                    {.in = options.image_channels, .out = stem, .kernel = 3, .stride = 2, .activation = relu6}));
    Group& blocks = add_group("blocks");
    Group& first = blocks.add_group(0).add_group(0);
    append(first.add_unit("conv_dw", "bn1",
                          {.in = stem, .out = stem, .kernel = 3, .depthwise = true, .activation = relu6}));
    append(first.add_unit("conv_pw", "bn2", {.in = stem, .out = in}));

    StridePlan plan{options.output_stride, 2};
    for (std::size_t number = 0; number < stages.size(); ++number) {
      Group& stage = blocks.add_group(number + 1);
      const std::int64_t out = scaled_channels(stages[number].channels, options);
      for (std::size_t block = 0; block < stages[number].blocks; ++block) {
        const std::int64_t dilation = plan.dilation();
        const std::int64_t stride = plan.take(block == 0 ? stages[number].stride : 1);
        add_block(stage.add_group(block), std::exchange(in, out), out, stride, dilation);
      }
    }
  }

  BackboneFeatures forward(const Tensor& images, bool with_low) override {
    BackboneFeatures features{.high = images};
    for (const Run& run : runs_) {
      const Tensor residual = run.adds_input ? features.high : Tensor{};
      std::span<const ConvNorm> units = run.units;
      if (with_low && &run == &runs_[1]) {
        features.high = features.low = ConvNorm::chain(units.first(2), features.high);
        units = units.subspan(2);
      }
      features.high = ConvNorm::chain(units, features.high, residual);
    }
    return features;
  }

 private:
  /// Blocks between which no image is needed for a residual.
  struct Run {
    std::vector<ConvNorm> units{};
    bool adds_input = false;
  };

  void append(const ConvNorm& unit) { runs_.back().units.push_back(unit); }

  void add_block(Group& block, std::int64_t in, std::int64_t out, std::int64_t stride, std::int64_t dilation) {
    const bool adds_input = stride == 1 && in == out;
    if (adds_input || runs_.back().adds_input) runs_.push_back({.adds_input = adds_input});
    const std::int64_t wide = expansion * in;
    append(block.add_unit("conv_pw", "bn1", {.in = in, .out = wide, .activation = relu6}));
    append(block.add_unit("conv_dw", "bn2",
                          {.in = wide,
                           .out = wide,
                           .kernel = 3,
                           .stride = stride,
                           .dilation = dilation,
                           .depthwise = true,
                           .activation = relu6}));
    append(block.add_unit("conv_pwl", "bn3", {.in = wide, .out = out}));
  }

  std::vector<Run> runs_;  // the second is the block whose depthwise output is the low-level features
};

class Neck : public Assembly<Layer> {
 public:
  Neck(const BackboneOptions& options, std::int64_t channels)
      : Assembly(unit_style(options)),
        unit_(
            add_unit("conv_head", "bn2",
                     {.in = scaled_channels(stages.back().channels, options), .out = channels, .activation = relu6})) {}

  Tensor forward(const Tensor& x) override { return unit_(x); }

 private:
  ConvNorm unit_;
};

}  // namespace

std::shared_ptr<Backbone> make_mobilenet(const BackboneOptions& options) { return make<MobileNet>(options); }

std::vector<std::string> expanding_mobilenet_blocks() {
  std::vector<std::string> paths;
  for (std::size_t stage = 0; stage < stages.size(); ++stage) {
    for (std::size_t block = 0; block < stages[stage].blocks; ++block)
      paths.push_back(format("backbone.blocks.{}.{}", stage + 1, block));
  }
  return paths;
}

std::pair<std::shared_ptr<Layer>, std::int64_t> make_mobilenet_neck(const BackboneOptions& options) {
  const std::int64_t channels = std::max<std::int64_t>(scaled_channels(1280, options), 1280);
  return {make<Neck>(options, channels), channels};
}

}  // namespace renshu::detail
