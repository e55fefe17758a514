#include <cmath>

#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/convolution.hpp>
#include <renshu/ops/softmax.hpp>
#include <renshu/tensor/creation.hpp>
#include <renshu/vision/inference.hpp>

#include "support/matchers.hpp"
#include "support/memory.hpp"

namespace renshu::testing {
namespace {

Tensor random_image(std::int64_t height, std::int64_t width) {
  set_seed(1);
  return randint(0, 256, {3, height, width}).to(DType::u8);
}

/// It sees 5 pixels a side, at stride 4.
PixelNetwork local_network(std::int64_t classes = 3) {
  return [weight = randn({classes, 3, 5, 5})](const Tensor& x) {
    return conv2d(x, weight, {}, {.stride = 4, .padding = 2});
  };
}

/// Also checks that each pixel is visited once.
Tensor all_logits(const PixelNetwork& network, const Tensor& image, const SegmentImageOptions& options,
                  int* tiles = nullptr) {
  Tensor logits;
  const Tensor visits = zeros({image.size(1), image.size(2)});
  visit_pixel_logits(network, image, options, [&](const ImageRegion& region, const Tensor& part) {
    if (!logits.defined()) logits = zeros({part.size(2), image.size(1), image.size(2)});
    crop(logits, region).copy_from(part.permute({2, 0, 1}));
    crop(visits, region) += 1;
    if (tiles != nullptr) ++*tiles;
  });
  EXPECT_TRUE(same_bits(visits, ones_like(visits)));
  return logits;
}

TEST(Inference, PutsEachLogitOnItsPixelAtAnySize) {
  const PixelNetwork subsample = [](const Tensor& x) {
    return x.slice(2, 0, Tensor::end, 4).slice(3, 0, Tensor::end, 4);
  };
  for (const Size2d size : {Size2d{1, 1}, Size2d{1, 7}, Size2d{16, 30}, Size2d{17, 131}}) {
    const Tensor image = random_image(size.height, size.width);
    const Tensor logits = all_logits(subsample, image, {.tile = 65, .alignment = 4, .statistics = {{0.5}, {0.25}}});
    EXPECT_TRUE(near(subsample(logits.unsqueeze(0)), subsample((image / 255.0 - 0.5).unsqueeze(0) * 4), 1e-4));
  }
}

TEST(Inference, SmoothsWhatItShrinks) {
  const Tensor stripes = ((arange(65) % 2) * 255).to(DType::u8).expand({3, 65, 65});
  const PixelNetwork identity = [](const Tensor& x) { return x; };
  const Tensor seen = all_logits(identity, stripes, {.scales = {0.125}, .alignment = 1, .statistics = {{0}, {1}}});
  EXPECT_TRUE(near(seen, full_like(seen, 0.5), 0.05));
}

TEST(Inference, TilesGiveWhatTheWholeImageDoes) {
  const Tensor image = random_image(150, 203);
  const PixelNetwork network = local_network();
  std::int64_t longest = 0;
  const PixelNetwork watched = [&](const Tensor& x) {
    longest = std::max({longest, x.size(2), x.size(3)});
    return network(x);
  };
  int tiles = 0;
  EXPECT_TRUE(near(all_logits(watched, image, {.tile = 65, .alignment = 4}, &tiles),
                   all_logits(network, image, {.alignment = 4}), 1e-3));
  EXPECT_GT(tiles, 9);
  all_logits(watched, image, {.scales = {0.5, 3}, .flip = true, .tile = 65, .alignment = 4});
  EXPECT_EQ(longest, 65);
}

TEST(Inference, AveragesProbabilitiesOverScalesAndMirrors) {
  // The logit of class 1 tells the column of the network's input, and its width.
  const PixelNetwork network = [](const Tensor& x) {
    const Tensor logits = zeros({1, 2, x.size(2), x.size(3)});
    logits[0][1].copy_from(arange(x.size(3)) / 4.0 - 0.1 * static_cast<double>(x.size(3)));
    return logits;
  };
  const Tensor logits = all_logits(network, random_image(3, 9), {.scales = {0.5, 2}, .flip = true, .alignment = 1});
  std::vector<float> expected(9);
  for (int column = 0; column < 9; ++column) {
    for (const double width : {5, 17}) {
      for (const int place : {column, 8 - column}) {
        expected[column] += static_cast<float>(0.25 / (1 + std::exp(0.1 * width - place * (width - 1) / 32)));
      }
    }
  }
  EXPECT_TRUE(near(softmax(logits, 0)[1][2], tensor(expected), 1e-5));
}

TEST(Inference, TakesSmallerTilesWhereMemoryIsShort) {
  const Tensor image = random_image(400, 400);
  const PixelNetwork network = local_network(64);  // 41 MB of logits
  const Tensor whole = segment_image(network, image, {.alignment = 4});
  release_cached_memory();
  const MemoryRoom room{16 * mebibyte};
  const CapturedLog log;
  const std::vector<std::uint8_t> tiled = segment_image(network, image, {.alignment = 4}).to_vector<std::uint8_t>();
  EXPECT_TRUE(contains(log.text(), {"memory is short"}));
  int differences = 0;
  for (std::size_t i = 0; const std::uint8_t label : whole.values<std::uint8_t>())
    differences += label == tiled[i++] ? 0 : 1;
  EXPECT_LT(differences, 16) << "only ties may fall otherwise";

  const PixelNetwork greedy = [](const Tensor& /*x*/) { return zeros({1, 3, 4096, 4096}); };
  EXPECT_TRUE(throws<OutOfMemory>([&] { segment_image(greedy, image); }));
}

TEST(Inference, RefusesWhatCannotWork) {
  const Tensor image = random_image(8, 8);
  const PixelNetwork network = local_network();
  EXPECT_TRUE(throws<ShapeError>([&] { segment_image(network, image[0]); }, {"[8, 8]"}));
  EXPECT_TRUE(throws<DTypeError>([&] { segment_image(network, image / 255.0); }, {"u8"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { segment_image(network, image, {.scales = {}}); }, {"one scale"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { segment_image(network, image, {.scales = {NAN}}); }, {"nan"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { segment_image(network, image, {.tile = 8}); }, {"from 65"}));
  EXPECT_TRUE(throws<ShapeError>([&] { segment_image(local_network(256), image); }, {"255 classes"}));
}

}  // namespace
}  // namespace renshu::testing
