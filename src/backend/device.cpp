#include <charconv>
#include <optional>
#include <ostream>

#include <renshu/backend/device.hpp>

#include "backend/cards.hpp"
#include "backend/cpu/cpu_backend.hpp"
#include "core/format.hpp"

namespace renshu {
namespace {

std::optional<Device> card_named(std::string_view name) {
  if (name == "cuda") return Device::cuda();
  constexpr std::string_view prefix = "cuda:";
  if (!name.starts_with(prefix)) return std::nullopt;
  int index = -1;
  std::from_chars(name.data() + prefix.size(), name.data() + name.size(), index);
  return index >= 0 && to_string(Device::cuda(index)) == name ? std::optional{Device::cuda(index)} : std::nullopt;
}

}  // namespace

Device::Device(std::string_view name) {
  if (name == "auto") {
    *this = best_device();
  } else if (name == "meta") {
    *this = meta();
  } else if (const std::optional<Device> card = card_named(name)) {
    backend::runtime_for(*card);
    *this = *card;
  } else if (name != "cpu") {
    detail::fail<ArgumentError>("there is no device '{}'; choose auto, cpu, cuda or cuda:N", name);
  }
}

std::vector<Device> available_devices() {
  std::vector<Device> devices;
  for (int index = 0; const backend::Card& card : backend::card_survey().cards) {
    if (card.problem.empty()) devices.push_back(Device::cuda(index));
    ++index;
  }
  devices.push_back(Device::cpu());
  return devices;
}

std::string to_string(Device device) {
  if (backend::is_card(device)) return detail::format("cuda:{}", device.index());
  return device == Device::cpu() ? "cpu" : "meta";
}

std::ostream& operator<<(std::ostream& out, Device device) { return out << to_string(device); }

const backend::Backend* backend::backend_for(Device device) {
  static const cpu::CpuBackend cpu_backend;
  if (device.kind() == Device::Kind::cpu) return &cpu_backend;
  return is_card(device) ? &runtime_for(device) : nullptr;
}

}  // namespace renshu
