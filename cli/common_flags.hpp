#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <renshu/backend/device.hpp>

#include "flag.hpp"
#include "log_flags.hpp"

namespace renshu::cli {

/// What the flags that every command takes come to.
struct CommonSettings {
  Device device;
  bool quiet = false;
};

/// Those flags.
class CommonFlags {
 public:
  /// They write to this object.
  std::vector<Flag> flags();
  /// Sets the library up as they ask, and runs a command: again on another device, if "auto" finds a card too full.
  void run(const std::function<void(const CommonSettings&)>& command, bool uses_device) const;

 private:
  CommonSettings settings_for(Device device) const;

  std::string device_ = "auto";
  int threads_ = 0;
  std::optional<std::int64_t> memory_limit_;
  LogFlags log_;
};

}  // namespace renshu::cli
