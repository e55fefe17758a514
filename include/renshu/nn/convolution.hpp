#pragma once

#include <cstdint>

#include <renshu/nn/init.hpp>
#include <renshu/nn/module.hpp>
#include <renshu/ops/convolution.hpp>

namespace renshu {

/// Options of `Conv2d`. The first four are those of `Conv2dOpOptions`.
struct Conv2dOptions {
  Size2d stride = 1;                               ///< The step between windows.
  Padding padding{};                               ///< Of zeros.
  Size2d dilation = 1;                             ///< The step between the elements of a window.
  std::int64_t groups = 1;                         ///< As many as there are channels makes it depthwise.
  bool bias = true;                                ///< Whether to add a bias.
  Initializer weight_init = init::lecun_normal();  ///< The weight's first values.
  Initializer bias_init = init::constant(0);       ///< The bias's first values.
};

/// A convolution of images.
class RENSHU_API Conv2d : public Layer {
 public:
  /// Maps `in` channels to `out`, through windows of `kernel` pixels.
  Conv2d(std::int64_t in, std::int64_t out, Size2d kernel, const Conv2dOptions& options = {});

  /// [batch, in, height, width] to [batch, out, new height, new width].
  Tensor forward(const Tensor& x) override;
  /// How the windows lie.
  const Conv2dOpOptions& options() const noexcept { return options_; }

  Parameter weight;  ///< [out, in / groups, height, width], channels-last in memory.
  Parameter bias;    ///< [out], or undefined.

 private:
  friend class ConvNorm;
  Conv2dOpOptions options_;
};

/// A transposed convolution, which enlarges images.
class RENSHU_API ConvTranspose2d : public Layer {
 public:
  /// Maps `in` channels to `out`. `output_padding` is as in `ConvTranspose2dOpOptions`.
  ConvTranspose2d(std::int64_t in, std::int64_t out, Size2d kernel, const Conv2dOptions& options = {},
                  Size2d output_padding = 0);

  /// [batch, in, height, width] to [batch, out, new height, new width].
  Tensor forward(const Tensor& x) override;

  Parameter weight;  ///< [in, out / groups, height, width], channels-last in memory.
  Parameter bias;    ///< [out], or undefined.

 private:
  ConvTranspose2dOpOptions options_;
};

}  // namespace renshu
