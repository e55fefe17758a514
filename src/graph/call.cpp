#include <renshu/core/error.hpp>

#include "core/format.hpp"
#include "graph/operator.hpp"
#include "tensor/tensor_impl.hpp"

namespace renshu::graph {
namespace {

constexpr std::int64_t longest_list = std::int64_t{1} << 20;

void check_list(const Tensor& list, std::size_t input, bool of_reals) {
  if (is_floating(list.dtype()) != of_reals || list.numel() > longest_list) {
    detail::fail<DTypeError>("input {} must be a short list of {}, but is {}", input,
                             of_reals ? "real numbers" : "integers", detail::describe(list));
  }
}

}  // namespace

Call::Call(const Node& called, std::span<Tensor> frame, std::optional<Device> device)
    : node(called), frame_(frame), device_(device.value_or(Device::cpu())) {
  for (const ValueId input : node.inputs) {
    if (input != no_value && device_ == Device::cpu()) device_ = frame[input].device();
  }
}

const Tensor& Call::at(std::size_t input) const {
  if (!has(input)) detail::fail<ArgumentError>("input {} is missing", input);
  return frame_[node.inputs[input]];
}

std::vector<std::int64_t> Call::integers(std::size_t input) const {
  if (!has(input)) return {};
  check_list(at(input), input, false);
  return at(input).to_vector<std::int64_t>();
}

std::vector<double> Call::reals(std::size_t input) const {
  if (!has(input)) return {};
  check_list(at(input), input, true);
  return at(input).to_vector<double>();
}

bool Call::wants(std::size_t output) const noexcept {
  return output < node.outputs.size() && node.outputs[output] != no_value;
}

void Call::set(std::size_t output, Tensor result) {
  if (wants(output)) frame_[node.outputs[output]] = std::move(result);
}

}  // namespace renshu::graph
