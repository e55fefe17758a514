#include <algorithm>

#include <renshu/backend/hardware.hpp>
#include <renshu/core/threads.hpp>

#include "backend/cards.hpp"
#include "backend/cpu/dnnl/version.hpp"
#include "backend/cpu/simd/targets.hpp"
#include "core/format.hpp"
#include "core/front/bytes.hpp"
#include "core/memory_ceilings.hpp"
#include "core/system.hpp"
#include "core/thread_budget.hpp"

namespace renshu {
namespace {

using detail::format;

// Arm's kernel gives no name.
std::string processor_name() {
  const std::string text = detail::read_system_file("/proc/cpuinfo").value_or("");
  const std::size_t colon = text.find(": ", text.find("model name"));
  return colon == std::string::npos ? "an unnamed processor"
                                    : text.substr(colon + 2, text.find('\n', colon) - colon - 2);
}

DeviceInfo card_info(Device device) {
  backend::card_allocator(device);  // throws if there is no such card
  const backend::CardSurvey& survey = backend::card_survey();
  const backend::Card& card = survey.cards[static_cast<std::size_t>(device.index())];
  DeviceInfo info;
  info.device = device;
  info.name = card.name;
  info.matrix_library = survey.libraries;
  info.capability = format("{}.{}", card.major, card.minor);
  try {
    const std::int64_t free_bytes = backend::runtime_for(device).free_bytes();
    info.budget = memory_budget(device);
    info.limits.push_back({.source = "the card", .limit_bytes = card.total_bytes, .free_bytes = free_bytes});
  } catch (const Error& error) {
    info.problem = error.what();
  }
  return info;
}

}  // namespace

DeviceInfo device_info(Device device) {
  if (backend::is_card(device)) return card_info(device);
  if (device != Device::cpu()) detail::fail<ArgumentError>("the {} device is not hardware", device);
  DeviceInfo info{.device = device,
                  .name = processor_name(),
                  .vector_instructions = backend::cpu::active_simd_target().name,
                  .matrix_library = backend::cpu::dnnl_description(),
                  .threads = thread_count(),
                  .threads_source = std::string{detail::thread_count_source()},
                  .limits = {},
                  .budget = memory_budget(device)};
  for (const detail::MemoryCeiling& ceiling : detail::memory_ceilings()) {
    info.limits.push_back({.source = std::string{ceiling.name},
                           .limit_bytes = ceiling.limit,
                           .free_bytes = std::max<std::int64_t>(ceiling.limit - ceiling.used, 0)});
  }
  return info;
}

std::string to_string(const DeviceInfo& info) {
  std::string text = format("{}: {}\n", info.device, info.name);
  if (backend::is_card(info.device)) {
    text += format("  compute   capability {}\n  libraries {}\n", info.capability, info.matrix_library);
  } else {
    text += format("  vectors   {}\n  matrices  {}\n  threads   {} ({})\n", info.vector_instructions,
                   info.matrix_library, info.threads, info.threads_source);
  }
  if (!info.problem.empty()) return text + format("  problem   {}\n", info.problem);
  for (const MemoryLimit& limit : info.limits) {
    text += format("  memory    {} free of {} ({})\n", describe_bytes(limit.free_bytes),
                   describe_bytes(limit.limit_bytes), limit.source);
  }
  return text + format("  budget    {}\n", info.budget);
}

Hardware survey_hardware() {
  const backend::CardSurvey& survey = backend::card_survey();
  Hardware hardware{.devices = {}, .why_no_card = survey.cards.empty() ? survey.problem : ""};
  for (int index = 0; index < std::ssize(survey.cards); ++index) {
    hardware.devices.push_back(device_info(Device::cuda(index)));
  }
  hardware.devices.push_back(device_info(Device::cpu()));
  return hardware;
}

std::string to_string(const Hardware& hardware) {
  std::string text = detail::join(hardware.devices, "");
  return hardware.why_no_card.empty() ? text : text + format("cuda: none\n  problem   {}\n", hardware.why_no_card);
}

}  // namespace renshu
