#pragma once

#include <optional>
#include <string>
#include <vector>

#include <renshu/backend/device.hpp>
#include <renshu/distributed/communicator.hpp>

#include "flag.hpp"
#include "log_flags.hpp"

namespace renshu::cli {

struct Command;

/// What the flags that every command takes come to.
struct CommonSettings {
  Device device;
  bool quiet = false;
  Communicator ranks{};
};

/// Those flags.
class CommonFlags {
 public:
  /// They write to this object.
  std::vector<Flag> flags();
  /// Sets the library up as they ask, and runs a command: again on another device, if "auto" finds a card too full.
  void run(const Command& command) const;

 private:
  CommonSettings settings_for(Device device, const Communicator& ranks) const;

  std::string device_ = "auto";
  int threads_ = 0;
  std::optional<std::int64_t> memory_limit_;
  LogFlags log_;
};

}  // namespace renshu::cli
