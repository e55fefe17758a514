#include <cmath>
#include <random>

#include <nlohmann/json.hpp>

#include <renshu/core/threads.hpp>
#include <renshu/io/tensor_files.hpp>
#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/convolution.hpp>
#include <renshu/ops/normalization.hpp>
#include <renshu/ops/pooling.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/ops/resize.hpp>
#include <renshu/ops/unary.hpp>
#include <renshu/tensor/creation.hpp>

#include "ops/table_fixture.hpp"
#include "support/files.hpp"

namespace renshu::testing {
namespace {

using nlohmann::json;

/// As in make_image_cases.py.
Tensor pattern(const Shape& shape, std::int64_t salt, DType dtype) {
  const Tensor index = arange(shape.numel()) + 101 * salt;
  return ((index * index * 31 + index * 17) % 509 - 254).to(dtype).reshape(shape) / 64;
}

Size2d size_from(const json& pair) { return {pair[0].get<std::int64_t>(), pair[1].get<std::int64_t>()}; }

Conv2dOpOptions windows_from(const json& entry) {
  const json& sides = entry["padding"];
  return {size_from(entry["stride"]),
          sides.is_string() ? Padding::same() : Padding{sides[0], sides[1], sides[2], sides[3]},
          size_from(entry["dilation"]), entry["groups"]};
}

Activation activation_from(const json& entry) {
  if (entry["activation"] == "none") return Activation::none;
  return entry["activation"] == "relu" ? Activation::relu : Activation::relu6;
}

Tensors run_norm(const json& entry, const Tensors& in) {
  const Shape vector{in[0].size(1)};
  const BatchNormTensors norm{in[1], in[2], pattern(vector, 20, in[0].dtype()) / 4,
                              pattern(vector, 21, in[0].dtype()) + 4.5};
  const bool is_alone = entry["op"] == "batch_norm";
  const BatchNormOpOptions options{entry["training"], 0.25, 1e-3, activation_from(entry), is_alone ? in[3] : Tensor{}};
  return {
      is_alone ? batch_norm(in[0], norm, options) : normalized_conv2d(in[0], norm, options, in[3], windows_from(entry)),
      norm.running_mean, norm.running_var};
}

Tensor run_resizing(const json& entry, const Tensor& x) {
  const Size2d size = size_from(entry["size"]);
  const ResizeOptions resizing{entry["method"] == "nearest" ? Interpolation::nearest : Interpolation::bilinear,
                               entry["corners"]};
  if (entry["op"] == "resize") return resize(x, size, resizing);
  const std::int64_t classes = x.size(1);
  const Tensor labels =
      abs(pattern({x.size(0), size.height, size.width}, 30, DType::f32) * 64).to(DType::i64) % (classes + 1);
  const std::map<std::string, Reduction> reductions{
      {"mean", Reduction::mean}, {"sum", Reduction::sum}, {"none", Reduction::none}};
  return resized_cross_entropy(x, labels,
                               {entry["weighted"].get<bool>() ? pattern({classes}, 31, x.dtype()) + 4.5 : Tensor{},
                                classes, entry["smoothing"], reductions.at(entry["reduction"])},
                               resizing);
}

Tensors run(const json& entry, Tensors in) {
  in.resize(4);
  const std::string op = entry["op"];
  const Conv2dOpOptions windows = windows_from(entry);
  if (op == "conv2d") return {activated_conv2d(in[0], in[1], in[2], windows, activation_from(entry), in[3])};
  if (op == "conv_transpose2d") {
    return {conv_transpose2d(
        in[0], in[1], in[2],
        {windows.stride, windows.padding, windows.dilation, windows.groups, size_from(entry["extra"])})};
  }
  if (op == "group_norm") return {group_norm(in[0], windows.groups, in[1], in[2], 1e-3)};
  if (op.starts_with("resize")) return {run_resizing(entry, in[0])};
  if (op.starts_with("adaptive")) {
    return {(op == "adaptive_max_pool2d" ? adaptive_max_pool2d : adaptive_avg_pool2d)(in[0], size_from(entry["size"]))};
  }
  if (!op.ends_with("pool2d")) return run_norm(entry, in);
  const PoolOptions options{windows.stride, windows.padding, entry["ceil"], entry["count"]};
  return {(op == "max_pool2d" ? max_pool2d : avg_pool2d)(in[0], size_from(entry["window"]), options)};
}

TEST(ImageOps, AgreeWithPyTorchOnValuesAndGradients) {
  const Bundle expected = load_bundle(fixture("ops/image_cases.safetensors"));
  const json cases = json::parse(expected.texts.at("cases"));
  std::size_t compared = 0;
  for (std::size_t number = 0; number < cases.size(); ++number) {
    SCOPED_TRACE(cases[number].dump());
    const auto check = [&](DType dtype) {
      Tensors inputs;
      for (const json& shape : cases[number]["inputs"]) {
        inputs.push_back(
            pattern(Shape{shape.get<std::vector<std::int64_t>>()}, std::ssize(inputs), dtype).requires_grad(true));
      }
      Tensors results = run(cases[number], inputs);
      results[0].backward({.grad = pattern(results[0].shape(), 10, dtype)});
      for (const Tensor& input : inputs) results.push_back(input.grad());
      for (std::size_t place = 0; place < results.size(); ++place) {
        const Tensor& theirs = expected.tensors.at(std::to_string(number) + '.' + std::to_string(place));
        EXPECT_TRUE(near(results[place], theirs, dtype == DType::f64 ? 2e-7 : 3e-5)) << "result " << place;
      }
      return results.size();
    };
    compared += check(DType::f64);
    on_every_simd_target([&] { check(DType::f32); });
  }
  EXPECT_EQ(compared, expected.tensors.size());
}

/// Small whole numbers, so that every order of summing gives the same result.
Tensor whole_numbers(const Shape& shape) { return randint(-2, 3, shape).to(DType::f32); }

/// The output and both gradients.
Tensors convolve_by_loops(const Tensor& images, const Tensor& weight, const Tensor& grad,
                          const Conv2dOpOptions& options) {
  const auto last = [](const Tensor& tensor) { return tensor.permute({0, 2, 3, 1}).to_vector(); };
  const std::array given{last(images), last(weight), last(grad)};
  std::array sums{std::vector<float>(given[0].size()), std::vector<float>(given[1].size()),
                  std::vector<float>(given[2].size())};
  const Shape in = images.shape();
  const Shape filters = weight.shape();
  const Shape out = grad.shape();
  const std::int64_t channels = filters[1];
  for_each_index({out[0], out[2], out[3], filters[2], filters[3]}, [&](const Index& i) {
    const std::int64_t y =
        i[1] * options.stride.height + i[3] * options.dilation.height - options.padding.before.height;
    const std::int64_t x = i[2] * options.stride.width + i[4] * options.dilation.width - options.padding.before.width;
    if (y < 0 || y >= in[2] || x < 0 || x >= in[3]) return;
    for (std::int64_t o = 0; o < out[1]; ++o) {
      const std::int64_t pixel = ((i[0] * in[2] + y) * in[3] + x) * in[1] + o / (out[1] / options.groups) * channels;
      const std::int64_t tap = ((o * filters[2] + i[3]) * filters[3] + i[4]) * channels;
      const std::int64_t result = ((i[0] * out[2] + i[1]) * out[3] + i[2]) * out[1] + o;
      const float slope = given[2][result];
      const float* values = &given[0][pixel];
      const float* factors = &given[1][tap];
      float* value_grads = &sums[0][pixel];
      float* factor_grads = &sums[1][tap];
      float sum = 0;
      for (std::int64_t c = 0; c < channels; ++c) {
        sum += values[c] * factors[c];
        value_grads[c] += slope * factors[c];
        factor_grads[c] += slope * values[c];
      }
      sums[2][result] += sum;
    }
  });
  const auto first = [](const std::vector<float>& values, const Shape& shape) {
    return tensor(values, {shape[0], shape[2], shape[3], shape[1]}).permute({0, 3, 1, 2});
  };
  return {first(sums[2], out), first(sums[0], in), first(sums[1], filters)};
}

/// Also through a norm that is a plain ReLU, which the kernels apply as they read.
void check_convolution(const Shape& image_shape, const Shape& weight_shape, const Conv2dOpOptions& options) {
  SCOPED_TRACE(::testing::Message{} << image_shape << " by " << weight_shape);
  const Tensor images = whole_numbers(image_shape);
  const Tensor weight = whole_numbers(weight_shape);
  const Tensor grad = whole_numbers(conv2d(images, weight, {}, options).shape());
  const Tensors expected = convolve_by_loops(relu(images), weight, grad, options);
  const BatchNormTensors identity{.running_mean = zeros({image_shape[1]}), .running_var = ones({image_shape[1]})};
  for (const int threads : {1, 3}) {
    set_thread_count(threads);
    const Tensor x = images.detach().requires_grad(true);
    const Tensor w = weight.detach().requires_grad(true);
    const Tensor out = threads == 1
                           ? conv2d(relu(x), w, {}, options)
                           : normalized_conv2d(x, identity, {.eps = 0, .activation = Activation::relu}, w, options);
    out.backward({.grad = grad});
    EXPECT_TRUE(near(out, expected[0], 0));
    EXPECT_TRUE(near(x.grad(), expected[1] * sign(relu(images)), 0));
    EXPECT_TRUE(near(w.grad(), expected[2], 0));
  }
  set_thread_count(0);
}

TEST(Convolution, MatchesPlainLoopsForRandomGeometry) {
  std::mt19937 engine{5};
  const auto upto = [&](std::int64_t most) { return static_cast<std::int64_t>(engine() % most) + 1; };
  for (int trial = 0; trial < 150; ++trial) {
    SCOPED_TRACE(trial);
    const bool is_depthwise = trial % 3 == 0;
    const Size2d window{upto(4), upto(4)};
    const Conv2dOpOptions options{.stride = {upto(3), upto(3)},
                                  .padding = {upto(5) - 1, upto(5) - 1, upto(5) - 1, upto(5) - 1},
                                  .dilation = {upto(3), upto(3)},
                                  .groups = is_depthwise ? upto(40) : upto(2)};
    const std::int64_t channels = is_depthwise ? 1 : upto(9);
    check_convolution({upto(3), channels * options.groups, (window.height - 1) * options.dilation.height + upto(14),
                       (window.width - 1) * options.dilation.width + upto(20)},
                      {options.groups * (is_depthwise ? 1 : upto(12)), channels, window.height, window.width}, options);
  }
}

TEST(Convolution, MatchesPlainLoopsAcrossThreadsAndTiles) {
  check_convolution({2, 70, 45, 47}, {40, 70, 1, 1}, {});
  check_convolution({1, 300, 5, 7}, {90, 150, 1, 1}, {.groups = 2});
  check_convolution({2, 3, 90, 77}, {20, 3, 7, 7}, {.stride = 2, .padding = 3});
  check_convolution({2, 72, 9, 10}, {40, 72, 3, 3}, {.stride = 2, .padding = 1});
  check_convolution({1, 40, 41, 43}, {8, 40, 3, 3}, {.padding = 2, .dilation = 2});
  check_convolution({2, 37, 33, 35}, {37, 1, 3, 3}, {.padding = 6, .dilation = 6, .groups = 37});
  check_convolution({3, 48, 40, 41}, {48, 1, 3, 3}, {.stride = 2, .padding = {0, 0, 1, 1}, .groups = 48});
}

TEST(Convolution, MatchesPlainLoopsWhereWinogradServes) {
  on_every_simd_target([] { check_convolution({2, 27, 11, 12}, {25, 27, 3, 3}, {.padding = 1}); });
  check_convolution({3, 24, 37, 35}, {40, 24, 3, 3}, {.padding = {0, 5, 3, 1}, .dilation = {2, 3}});
  check_convolution({1, 90, 20, 20}, {80, 90, 3, 3}, {.padding = 1});
  const Tensor x = whole_numbers({2, 24, 15, 15});
  const Tensor weight = whole_numbers({24, 24, 3, 3});
  const Tensor bias = whole_numbers({24});
  EXPECT_TRUE(near(activated_conv2d(x, weight, bias, {.padding = 1}, Activation::relu, x),
                   relu(convolve_by_loops(x, weight, x, {.padding = 1})[0] + bias.reshape({-1, 1, 1}) + x), 0));
}

TEST(BatchNorm, KeepsItsDigitsFarFromZero) {
  const Tensor x = randn({8, 3, 40, 40}) + 1000;
  const BatchNormTensors norm{.running_mean = zeros({3}), .running_var = zeros({3})};
  batch_norm(x, norm, {.training = true, .momentum = 1});
  EXPECT_TRUE(near(norm.running_var, variance(x.to(DType::f64), {0, 2, 3}), 1e-6));
}

TEST(BatchNorm, UsesTheRunningStatisticsForOneValue) {
  const BatchNormTensors norm{.running_mean = tensor({1.0, 2.0}), .running_var = tensor({4.0, 1.0})};
  const Tensor out = batch_norm(full({1, 2, 1, 1}, 5), norm, {.training = true, .eps = 0});
  EXPECT_TRUE(near(out.flatten(), tensor({2.0, 3.0}), 0));
  EXPECT_TRUE(near(norm.running_mean, tensor({1.0, 2.0}), 0));
}

TEST(ImageOps, LetNanThrough) {
  const Tensor x = zeros({1, 2, 2, 2});
  x[0][1][0][1].fill(NAN);
  on_every_simd_target([&] {
    EXPECT_TRUE(std::isnan(max_pool2d(x, 2)[0][1].item()));
    EXPECT_TRUE(std::isnan(sum(activated_conv2d(x, ones({1, 2, 1, 1}), {}, {}, Activation::relu6)).item()));
    EXPECT_TRUE(std::isnan(resized_cross_entropy(x, zeros({1, 3, 3}, DType::i64)).item()));
  });
}

TEST(ResizedCrossEntropy, IsZeroWhereAllIsIgnored) {
  const Tensor logits = randn({1, 3, 2, 2}).requires_grad(true);
  const Tensor loss = resized_cross_entropy(logits, full({1, 9, 9}, 255, DType::u8), {.ignore_label = 255});
  loss.backward();
  EXPECT_EQ(loss.item(), 0);
  EXPECT_TRUE(near(logits.grad(), zeros_like(logits), 0));
}

TEST(ImageOps, SayWhatIsWrong) {
  const Tensor x = zeros({1, 3, 4, 5});
  const Tensor weight = zeros({2, 3, 3, 3});
  EXPECT_TRUE(throws<ShapeError>([&] { conv2d(x[0], weight); }, {"conv2d", "[3, 4, 5]", "unsqueeze"}));
  EXPECT_TRUE(throws<ShapeError>([&] { conv2d(x.permute({0, 2, 3, 1}), weight); }, {"takes 3 channels", "permute"}));
  EXPECT_TRUE(throws<ShapeError>([&] { conv2d(x, weight, {}, {.dilation = 2}); }, {"4 x 5", "5 high"}));
  EXPECT_TRUE(throws<ShapeError>([&] { conv2d(x, weight, zeros({3})); }, {"2 channels", "bias"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { conv2d(x, weight, {}, {.stride = 0}); }, {"stride", "0 x 0"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { conv2d(x, weight, {}, {.groups = 3}); }, {"3 groups"}));
  EXPECT_TRUE(throws<DTypeError>([&] { conv2d(x.to(DType::u8), weight); }, {"floating-point"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { conv_transpose2d(x, weight.transpose(0, 1), {}, {.output_padding = 1}); },
                                    {"output padding"}));
  EXPECT_TRUE(throws<ShapeError>([&] { conv_transpose2d(x, weight.transpose(0, 1), {}, {.padding = 3}); }, {"cuts 6"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { max_pool2d(x, 2, {.padding = 2}); }, {"less than the window"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { resize(x, {0, 3}); }, {"resize", "0 x 3"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { batch_norm(x, {}); }, {"running mean"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { group_norm(x, 2); }, {"3 channels", "2 groups"}));
  EXPECT_TRUE(throws<IndexError>([&] { resized_cross_entropy(x, full({1, 8, 8}, 3, DType::i64)); }, {"label 3"}));
}

}  // namespace
}  // namespace renshu::testing
