#include <ostream>

#include <renshu/backend/device.hpp>

#include "backend/backend.hpp"
#include "backend/cpu/cpu_backend.hpp"
#include "core/format.hpp"

namespace renshu {

Device::Device(std::string_view name) {
  if (name == "auto") {
    *this = best_device();
  } else if (name == "meta") {
    *this = meta();
  } else if (name != "cpu") {
    detail::fail<ArgumentError>("there is no device '{}' in this build; choose auto or one of: {}", name,
                                detail::join(available_devices()));
  }
}

std::vector<Device> available_devices() { return {Device::cpu()}; }

Device best_device() { return available_devices().front(); }

void synchronize(Device /*device*/) {}

std::string to_string(Device device) { return device.kind() == Device::Kind::cpu ? "cpu" : "meta"; }

std::ostream& operator<<(std::ostream& out, Device device) { return out << to_string(device); }

const backend::Backend* backend::backend_for(Device device) {
  static const cpu::CpuBackend cpu_backend;
  return device.kind() == Device::Kind::cpu ? &cpu_backend : nullptr;
}

}  // namespace renshu
