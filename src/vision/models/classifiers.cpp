#include <algorithm>

#include <renshu/ops/dropout.hpp>
#include <renshu/ops/pooling.hpp>
#include <renshu/vision/classifiers.hpp>

#include "vision/models/parts.hpp"

namespace renshu {
namespace {

using detail::Assembly;
using detail::within;

constexpr std::int64_t cnn_channels = 64;
constexpr std::int64_t cnn_hidden = 128;
constexpr std::int64_t cnn_most_cells = 8;
constexpr double cnn_dropout = 0.25;

std::int64_t checked_classes(std::int64_t classes) {
  return within("the number of classes", classes, 1, detail::max_classes);
}

class CnnBody : public Assembly<Layer> {
 public:
  CnnBody(std::int64_t channels, double momentum)
      : Assembly({.norm = {.momentum = momentum}}),
        first_(add_stage("1", within("the number of image channels", channels, 1, detail::max_channels),
                         cnn_channels / 2)),
        second_(add_stage("2", cnn_channels / 2, cnn_channels)),
        third_(add_stage("3", cnn_channels, cnn_channels)) {}

  Tensor forward(const Tensor& x) override { return third_(halve(second_(halve(first_(x))))); }

 private:
  static Tensor halve(const Tensor& x) { return max_pool2d(x, 2, {.padding = Padding::same()}); }

  ConvNorm add_stage(const std::string& number, std::int64_t in, std::int64_t out) {
    return add_unit("conv" + number, "bn" + number,
                    {.in = in, .out = out, .kernel = 3, .activation = Activation::relu});
  }

  ConvNorm first_;
  ConvNorm second_;
  ConvNorm third_;
};

/// Unlike a global average it keeps where things are, which tells much in small, centred images.
class CnnNeck : public Layer {
 public:
  CnnNeck(Size2d size, double momentum)
      : cells_(cells_along(size.height), cells_along(size.width)),
        linear_(add<Linear>("linear", cnn_channels * cells_.height * cells_.width, cnn_hidden,
                            LinearOptions{.bias = false})),
        norm_(add<BatchNorm>("bn", cnn_hidden, BatchNormOptions{.momentum = momentum})) {}

  Tensor forward(const Tensor& x) override {
    const Tensor features = adaptive_avg_pool2d(x, cells_).permute({0, 2, 3, 1}).flatten(1);  // as they lie in memory
    return dropout(norm_.activated(linear_(features), Activation::relu), cnn_dropout, is_training());
  }

 private:
  static std::int64_t cells_along(std::int64_t side) {
    return std::min((within("an image's side", side, 1, detail::max_network_side) + 3) / 4, cnn_most_cells);
  }

  Size2d cells_;
  Linear& linear_;
  BatchNorm& norm_;
};

}  // namespace

PooledClassifier::PooledClassifier(const std::shared_ptr<Backbone>& backbone, std::int64_t classes,
                                   const std::shared_ptr<Layer>& neck, std::int64_t neck_channels)
    : backbone_(add_child("backbone", backbone)),
      neck_(neck ? &add_child("neck", neck) : nullptr),
      logits_(add<Linear>("logits", neck ? neck_channels : backbone_.traits().channels, checked_classes(classes),
                          LinearOptions{.weight_init = init::normal(0.01)})) {
  if ((neck != nullptr) != (neck_channels > 0)) {
    detail::fail<ArgumentError>("a classifier's neck and its channels must be given together");
  }
}

Tensor PooledClassifier::forward(const Tensor& images) {
  const Tensor features = backbone_(images).high;
  return logits_(adaptive_avg_pool2d(neck_ ? (*neck_)(features) : features, 1).flatten(1));
}

SmallCnn::SmallCnn(std::int64_t channels, Size2d size, std::int64_t classes, double norm_momentum)
    : backbone_(add<CnnBody>("backbone", channels, norm_momentum)),
      neck_(add<CnnNeck>("neck", size, norm_momentum)),
      logits_(add<Linear>("logits", cnn_hidden, checked_classes(classes))) {}

Tensor SmallCnn::forward(const Tensor& images) { return logits_(neck_(backbone_(images))); }

}  // namespace renshu
