#pragma once

#include <algorithm>
#include <cstring>
#include <exception>
#include <functional>
#include <mutex>
#include <type_traits>
#include <utility>
#include <vector>

#include "backend/device_module.hpp"
#include "test_card/controls.hpp"
#include "test_card/hidden_memory.hpp"

namespace renshu::backend {

/// A card that runs the CPU's kernels on hidden memory, and only once the host waits.
class TestCard final : public DeviceRuntime {
 public:
  TestCard(const Backend& host, std::int64_t bytes, testing::CardControls& controls)
      : host_(&host), bytes_(bytes), controls_(&controls) {}

  std::uintptr_t acquire(std::size_t bytes) const noexcept override {
    const std::scoped_lock lock{mutex_};
    return controls_->refuses_segments || std::cmp_greater(bytes, unused_bytes()) ? 0 : memory_.acquire(bytes);
  }
  void release(std::uintptr_t address, std::size_t /*bytes*/) const noexcept override {
    const std::scoped_lock lock{mutex_};
    run_queue();
    memory_.release(address);
  }
  std::int64_t free_bytes() const override {
    const std::scoped_lock lock{mutex_};
    return unused_bytes();
  }

  void upload(void* to, const void* from, std::size_t bytes) const override {
    const std::scoped_lock lock{mutex_};
    const auto* first = static_cast<const std::byte*>(from);
    push([target = memory_.locate(to, bytes), pinned = std::vector<std::byte>(first, first + bytes)] {
      std::memcpy(target, pinned.data(), pinned.size());
    });
  }
  void download(void* to, const void* from, std::size_t bytes) const override {
    synchronize();
    const std::scoped_lock lock{mutex_};
    std::memcpy(to, memory_.locate(from, bytes), bytes);
  }
  void synchronize() const override {
    const std::scoped_lock lock{mutex_};
    run_queue();
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }
  void* native_stream() const noexcept override { return nullptr; }

  void copy(const View& out, const View& in) const override { queue(&Backend::copy, out, in); }
  void fill(const View& out, Scalar value) const override { queue(&Backend::fill, out, value); }
  void unary(const View& out, const View& in, Unary function) const override {
    queue(&Backend::unary, out, in, function);
  }
  void unary_backward(const View& out, const View& grad, const View& saved, Unary function) const override {
    queue(&Backend::unary_backward, out, grad, saved, function);
  }
  void binary(const View& out, const View& a, const View& b, BinaryKind kind, DType compute) const override {
    queue(&Backend::binary, out, a, b, kind, compute);
  }
  void where(const View& out, const View& condition, const View& a, const View& b) const override {
    queue(&Backend::where, out, condition, a, b);
  }
  void random(const View& out, Distribution distribution, std::uint64_t key) const override {
    queue(&Backend::random, out, distribution, key);
  }
  void dropout(const View& out, const View& in, double rate, std::uint64_t key) const override {
    queue(&Backend::dropout, out, in, rate, key);
  }
  void reduce(const View& out, const View& in, ReduceKind kind) const override {
    queue(&Backend::reduce, out, in, kind);
  }
  void arg_reduce(const View& out, const View& in, ReduceKind kind) const override {
    queue(&Backend::arg_reduce, out, in, kind);
  }
  void cumsum(const View& out, const View& in, bool reverse) const override {
    queue(&Backend::cumsum, out, in, reverse);
  }
  void gather(const View& out, const View& in, const View& indices) const override {
    queue(&Backend::gather, out, in, indices);
  }
  void scatter(const View& out, const View& values, const View& indices, bool add) const override {
    queue(&Backend::scatter, out, values, indices, add);
  }
  void matmul(const View& out, const View& a, const View& b, bool accumulate, DType factors) const override {
    queue(&Backend::matmul, out, a, b, accumulate, factors);
  }
  void softmax(const View& out, const View& in, bool logarithm) const override {
    queue(&Backend::softmax, out, in, logarithm);
  }
  void softmax_backward(const View& out, const View& grad, const View& result, bool logarithm) const override {
    queue(&Backend::softmax_backward, out, grad, result, logarithm);
  }
  void layer_norm(const View& out, const LayerNorm& arguments, const ResidualSum& sum, const View& bias,
                  double eps) const override {
    queue(&Backend::layer_norm, out, arguments, sum, bias, eps);
  }
  void layer_norm_backward(const View& out, const View& parameter_grads, const View& grad, const LayerNorm& arguments,
                           const ResidualSum& sum) const override {
    queue(&Backend::layer_norm_backward, out, parameter_grads, grad, arguments, sum);
  }
  void cross_entropy(const View& out, const CrossEntropy& arguments) const override {
    queue(&Backend::cross_entropy, out, arguments);
  }
  void cross_entropy_backward(const View& out, const View& grad, const CrossEntropy& arguments) const override {
    queue(&Backend::cross_entropy_backward, out, grad, arguments);
  }
  void attention(const View& out, const Attention& arguments) const override {
    queue(&Backend::attention, out, arguments);
  }
  void attention_backward(const View& query_grad, const View& key_grad, const View& value_grad, const View& grad,
                          const Attention& arguments) const override {
    queue(&Backend::attention_backward, query_grad, key_grad, value_grad, grad, arguments);
  }
  void convolution(const View& out, const View& in, const View& weight, const Convolution& shape,
                   const ChannelNorm& before, const ChannelNorm& after) const override {
    queue(&Backend::convolution, out, in, weight, shape, before, after);
  }
  void convolution_input_grad(const View& out, const View& grad, const View& weight,
                              const Convolution& shape) const override {
    queue(&Backend::convolution_input_grad, out, grad, weight, shape);
  }
  void convolution_weight_grad(const View& out, const View& grad, const View& in, const Convolution& shape,
                               const ChannelNorm& before) const override {
    queue(&Backend::convolution_weight_grad, out, grad, in, shape, before);
  }
  void batch_norm_coefficients(const View& out, const BatchStatistics& statistics) const override {
    queue(&Backend::batch_norm_coefficients, out, statistics);
  }
  void batch_norm(const View& out, const View& in, const ChannelNorm& norm) const override {
    queue(&Backend::batch_norm, out, in, norm);
  }
  void batch_norm_backward(const View& parameter_grads, const BatchNormGradient& arrays,
                           const ChannelNorm& norm) const override {
    queue(&Backend::batch_norm_backward, parameter_grads, arrays, norm);
  }
  void resample(const View& out, const View& in, const Resampling& maps) const override {
    queue(&Backend::resample, out, in, maps);
  }
  void max_pool(const View& out, const View& winners, const View& in, const Resampling& windows) const override {
    queue(&Backend::max_pool, out, winners, in, windows);
  }
  void max_pool_backward(const View& out, const View& grad, const View& winners, const Resampling& windows,
                         const Resampling& transposed) const override {
    queue(&Backend::max_pool_backward, out, grad, winners, windows, transposed);
  }
  void resized_cross_entropy(const View& out, const ResizedCrossEntropy& arguments) const override {
    queue(&Backend::resized_cross_entropy, out, arguments);
  }
  void resized_cross_entropy_backward(const View& out, const View& grad,
                                      const ResizedCrossEntropy& arguments) const override {
    queue(&Backend::resized_cross_entropy_backward, out, grad, arguments);
  }
  void sgd(const View& weight, const View& grad, const View& velocity, const View& grad_scale,
           const SgdStep& step) const override {
    queue(&Backend::sgd, weight, grad, velocity, grad_scale, step);
  }
  void adam(const View& weight, const View& grad, const View& mean, const View& variance, const View& grad_scale,
            const AdamStep& step) const override {
    queue(&Backend::adam, weight, grad, mean, variance, grad_scale, step);
  }

 private:
  template <class Kernel, class... Arguments>
  void queue(Kernel kernel, Arguments... arguments) const {
    const std::scoped_lock lock{mutex_};
    memory_.each(arguments...);
    push([host = host_, kernel, arguments...] { (host->*kernel)(arguments...); });
  }

  void push(std::function<void()> work) const {
    queue_.push_back(std::move(work));
    ++controls_->queued;
  }

  void run_queue() const noexcept {
    ++controls_->waits;
    controls_->queued -= std::ssize(queue_);
    try {
      for (const auto& work : std::exchange(queue_, {})) work();
    } catch (...) {
      failure_ = std::current_exception();
    }
  }

  std::int64_t unused_bytes() const {
    return std::max<std::int64_t>(bytes_ - memory_.held_bytes() - controls_->taken_bytes, 0);
  }

  const Backend* host_;
  std::int64_t bytes_;
  testing::CardControls* controls_;
  mutable std::mutex mutex_;
  mutable testing::HiddenMemory memory_;
  mutable std::vector<std::function<void()>> queue_;
  mutable std::exception_ptr failure_;
};

}  // namespace renshu::backend
