#include "common_flags.hpp"

#include <renshu/backend/hardware.hpp>
#include <renshu/core/log.hpp>
#include <renshu/core/threads.hpp>

#include "backend/front/device_choice.hpp"
#include "byte_size.hpp"
#include "command.hpp"

namespace renshu::cli {

std::vector<Flag> CommonFlags::flags() {
  std::vector<Flag> all{{"--device", text(device_), "auto, cpu, cuda or cuda:N (default: auto)"},
                        {"--threads", number<int>(threads_), "Threads to compute with (default: the cores allowed)"},
                        {"--memory-limit", byte_size(memory_limit_), "Such as 4G (default: what is free or allowed)"}};
  for (Flag& flag : log_.flags()) all.push_back(std::move(flag));
  return all;
}

void CommonFlags::run(const Command& command) const {
  log_.apply();
  const Communicator ranks = command.uses_ranks ? Communicator::world() : Communicator{};
  set_thread_count(threads_);
  const auto run_on = [&](Device device) { command.run(settings_for(device, ranks)); };
  // One rank cannot start again on another device. Asking for "cuda" where there is no card says why.
  if (ranks.size() > 1 && (device_ == "auto" || (device_ == "cuda" && ranks.device() != Device::cpu()))) {
    run_on(ranks.device());
  } else if (device_ != "auto") {
    run_on(Device{device_});
  } else if (command.uses_device) {
    on_best_device(run_on);
  } else {
    run_on(Device::cpu());
  }
}

CommonSettings CommonFlags::settings_for(Device device, const Communicator& ranks) const {
  if (device == Device::meta()) throw ArgumentError{"the meta device cannot compute; choose auto, cpu or cuda"};
  set_memory_limit(memory_limit_, device);
  if (log_enabled(LogLevel::debug, "device")) {
    std::string hardware = to_string(device_info(device));
    hardware.pop_back();
    log_message(LogLevel::debug, "device", hardware);
  }
  return {.device = device, .quiet = log_.is_quiet(), .ranks = ranks};
}

}  // namespace renshu::cli
