#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <renshu/backend/memory.hpp>

namespace renshu {

/// One bound on a device's memory.
struct MemoryLimit {
  std::string source;            ///< Such as "ulimit -v".
  std::int64_t limit_bytes = 0;  ///< The bound.
  std::int64_t free_bytes = 0;   ///< What is left of it now.
};

/// What a device is, and how much of it may be used.
struct DeviceInfo {
  Device device;                    ///< Which device.
  std::string name;                 ///< Its maker's name for it.
  std::string vector_instructions;  ///< The instruction set that elementwise kernels use, such as "AVX2".
  std::string matrix_library;       ///< What multiplies matrices, with its version and instruction set.
  int threads = 0;                  ///< The threads that ops use.
  std::string threads_source;       ///< What decided that number.
  std::vector<MemoryLimit> limits;  ///< All that the system imposes.
  MemoryBudget budget;              ///< What they leave for tensors.
  std::string capability{};         ///< A card's compute capability, such as "8.6".
  std::string problem{};            ///< Why a card cannot be used, if it cannot. Its memory is then not known.
};

/// All the hardware that might compute.
struct Hardware {
  std::vector<DeviceInfo> devices;  ///< Every card in sight, even one that cannot be used, and then the CPU.
  std::string why_no_card;          ///< Empty if there is a card in sight.
};

/// Describes the CPU or a card, which it starts in order to learn what memory is free.
RENSHU_API DeviceInfo device_info(Device device = {});
/// The description as indented lines.
RENSHU_API std::string to_string(const DeviceInfo& info);

/// Describes every device, as `renshu devices` does.
RENSHU_API Hardware survey_hardware();
/// The descriptions as indented lines.
RENSHU_API std::string to_string(const Hardware& hardware);

}  // namespace renshu
