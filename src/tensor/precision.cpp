#include <array>
#include <utility>

#include <renshu/tensor/precision.hpp>

#include "backend/cards.hpp"
#include "backend/cpu/dnnl/bf16.hpp"
#include "core/format.hpp"

namespace renshu {
namespace {

// In the order of the enumeration.
constexpr std::array<std::string_view, 3> precision_names{"f32", "bf16", "fp16"};

thread_local Precision precision_of_thread = Precision::f32;

}  // namespace

std::string_view to_string(Precision precision) noexcept {
  return precision_names[static_cast<std::size_t>(precision)];
}

Precision parse_precision(std::string_view name) {
  for (std::size_t index = 0; index < precision_names.size(); ++index) {
    if (precision_names[index] == name) return static_cast<Precision>(index);
  }
  detail::fail<ArgumentError>("there is no precision '{}'; give f32, bf16 or fp16", name);
}

Precision current_precision() noexcept { return precision_of_thread; }

bool has_hardware_for(Precision precision, Device device) {
  if (precision == Precision::f32) return true;
  if (backend::is_card(device)) {
    // Tensor cores have had fp16 since compute capability 7.0, and bf16 since 8.0.
    const std::vector<backend::Card>& cards = backend::card_survey().cards;
    const auto index = static_cast<std::size_t>(device.index());
    return index < cards.size() && cards[index].major >= (precision == Precision::bf16 ? 8 : 7);
  }
  return device == Device::cpu() && precision == Precision::bf16 && backend::cpu::uses_bf16_hardware();
}

PrecisionScope::PrecisionScope(Precision precision) noexcept
    : enclosing_(std::exchange(precision_of_thread, precision)) {}

PrecisionScope::~PrecisionScope() { precision_of_thread = enclosing_; }

}  // namespace renshu
