#include <memory>

#include <renshu/backend/hardware.hpp>

#include "../command.hpp"
#include "../output.hpp"

namespace renshu::cli {
namespace {

Json json_of(const DeviceInfo& info) {
  Json limits = Json::array();
  for (const MemoryLimit& limit : info.limits) {
    limits.push_back({{"source", limit.source}, {"limit_bytes", limit.limit_bytes}, {"free_bytes", limit.free_bytes}});
  }
  if (info.device != Device::cpu()) {
    Json card{{"device", to_string(info.device)},
              {"name", info.name},
              {"capability", info.capability},
              {"matrix_library", info.matrix_library}};
    if (info.problem.empty()) {
      card.update({{"memory_limits", limits}, {"memory_budget", cli::json_of(info.budget)}});
    } else {
      card["problem"] = info.problem;
    }
    return card;
  }
  return {{"device", to_string(info.device)},
          {"name", info.name},
          {"vector_instructions", info.vector_instructions},
          {"matrix_library", info.matrix_library},
          {"threads", info.threads},
          {"threads_source", info.threads_source},
          {"memory_limits", limits},
          {"memory_budget", cli::json_of(info.budget)}};
}

void show_devices(bool json) {
  const Hardware hardware = survey_hardware();
  Json object{{"devices", Json::array()}};
  for (const DeviceInfo& info : hardware.devices) object["devices"].push_back(json_of(info));
  if (!hardware.why_no_card.empty()) object["why_no_card"] = hardware.why_no_card;
  print(json ? json_line(object) : to_string(hardware));
}

}  // namespace

Command devices_command() {
  const auto json = std::make_shared<bool>(false);
  return {.name = "devices",
          .summary = "Show the hardware, and how much of it may be used",
          .flags = {{"--json", toggle(*json), "Print one JSON object"}},
          .run = [json](const CommonSettings& /*common*/) { show_devices(*json); },
          .uses_device = false};
}

}  // namespace renshu::cli
