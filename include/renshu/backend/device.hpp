#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

#include <renshu/core/api.hpp>

namespace renshu {

/// Where a tensor lives and its ops run.
class RENSHU_API Device {
 public:
  /// The families of device.
  enum class Kind : std::uint8_t { cpu, meta, cuda };

  /// The CPU.
  constexpr Device() noexcept = default;
  /// The device with this name: "cpu", "cuda", "cuda:1", "meta", or "auto" for `best_device()`. Throws ArgumentError
  /// for any other, and with the reason for a card that cannot be used.
  explicit Device(std::string_view name);

  /// The CPU.
  static constexpr Device cpu() noexcept { return {}; }
  /// A device without data. Ops on it check shapes and count memory, but compute nothing.
  static constexpr Device meta() noexcept { return Device{Kind::meta}; }
  /// An NVIDIA card, counted among those that `CUDA_VISIBLE_DEVICES` leaves. It is not touched until it is used.
  static constexpr Device cuda(int index = 0) noexcept { return Device{Kind::cuda, index}; }

  /// The device's family.
  constexpr Kind kind() const noexcept { return kind_; }
  /// Which of its family it is.
  constexpr int index() const noexcept { return index_; }
  /// Whether both are the same device.
  constexpr bool operator==(const Device& other) const noexcept = default;

 private:
  constexpr explicit Device(Kind kind, int index = 0) noexcept : kind_(kind), index_(index) {}

  Kind kind_ = Kind::cpu;
  int index_ = 0;
};

/// The devices that can compute on this machine, fastest first.
RENSHU_API std::vector<Device> available_devices();

/// The fastest device that can compute on this machine.
RENSHU_API Device best_device();

/// Waits until a device has done all that was asked of it, as before reading a clock. Reading a tensor waits by itself.
RENSHU_API void synchronize(Device device);

/// The device's name.
RENSHU_API std::string to_string(Device device);

/// Prints the device's name.
RENSHU_API std::ostream& operator<<(std::ostream& out, Device device);

}  // namespace renshu
