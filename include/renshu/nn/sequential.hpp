#pragma once

#include <functional>
#include <memory>
#include <vector>

#include <renshu/nn/module.hpp>

namespace renshu {

/// Applies layers and functions in turn. They are named "0", "1" and so on, as in PyTorch.
///
///     auto mlp = rs::make<rs::Sequential>(rs::make<rs::Linear>(784, 100), rs::relu, rs::make<rs::Linear>(100, 10));
class RENSHU_API Sequential : public Layer {
 public:
  /// Appends each step.
  template <class... Steps>
    requires(!std::derived_from<std::remove_cvref_t<Steps>, Module> && ...)
  explicit Sequential(Steps&&... steps) {
    (append(std::forward<Steps>(steps)), ...);
  }

  /// Adds a layer at the end.
  void append(const std::shared_ptr<Layer>& layer);
  /// Adds a function without parameters at the end.
  void append(std::function<Tensor(const Tensor&)> function);

  /// The last step's output, or `x` if there are none.
  Tensor forward(const Tensor& x) override;

 private:
  std::vector<Layer*> steps_;
};

}  // namespace renshu
