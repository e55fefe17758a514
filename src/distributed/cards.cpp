#include "backend/cards.hpp"

#include <algorithm>
#include <set>

#include <renshu/core/error.hpp>
#include <renshu/core/log.hpp>

#include "core/format.hpp"
#include "core/loaded_module.hpp"
#include "distributed/communicator_state.hpp"

// The ranks' graphics cards.
namespace renshu {
namespace {

struct CardLinks {
  const backend::CardLinkModule* module = nullptr;
  std::string problem{};
};

CardLinks find_card_links() {
  const detail::LoadedModule loaded = detail::load_module("nccl", backend::card_link_entry);
  if (loaded.entry == nullptr) return {.problem = loaded.problem};
  try {
    return {.module = reinterpret_cast<const backend::CardLinkModule* (*)()>(loaded.entry)()};
  } catch (const Error& error) {
    return {.problem = error.what()};
  }
}

void warn_of_mixed_devices(const Communicator& ranks, Device device) {
  const std::vector<std::string> kinds = ranks.gather(backend::is_card(device) ? "card" : "");
  const auto on_cpu = std::ranges::count(kinds, "");
  if (on_cpu == 0 || on_cpu == ranks.size()) return;
  log_message(
      LogLevel::warn, "ranks",
      detail::format("{} of {} ranks, from rank {} on, compute on the CPU, and the cards will wait for them; run "
                     "'renshu devices' there",
                     on_cpu, ranks.size(), std::ranges::find(kinds, "") - kinds.begin()));
}

}  // namespace

Device Communicator::device() const {
  if (size() == 1) return best_device();
  std::vector<Device> cards = available_devices();
  std::erase(cards, Device::cpu());
  if (const auto& in_sight = backend::card_survey().cards; cards.empty() && !in_sight.empty()) {
    log_message(LogLevel::warn, "device", "using the CPU, since cuda:0 cannot be used: " + in_sight.front().problem);
  }
  return cards.empty() ? Device::cpu() : cards[static_cast<std::size_t>(local_rank()) % cards.size()];
}

void detail::link_cards(const Communicator& ranks, Device device) {
  CommunicatorState* state = CommunicatorAccess::state(ranks);
  if (state == nullptr || state->linked_card) return;
  warn_of_mixed_devices(ranks, device);
  void* stream = backend::is_card(device) ? backend::runtime_for(device).native_stream() : nullptr;
  const auto [module, problem] = stream != nullptr ? find_card_links() : CardLinks{};

  const std::vector<std::string> cards = ranks.gather(module != nullptr ? module->identity(device.index()) : "");
  const std::set<std::string> distinct{cards.begin(), cards.end()};
  if (module == nullptr || distinct.size() < cards.size() || distinct.contains("")) {
    if (stream == nullptr) return;
    log_message(LogLevel::warn, "ranks",
                "gradients pass through the host, which is slow, since " +
                    (module == nullptr ? problem : "not every rank has NCCL and a card of its own"));
    return;
  }
  for (std::unique_ptr<backend::CardLink>& link : state->links) {
    const std::string address = ranks.gather(ranks.is_lead() ? module->new_address() : "").front();
    link = module->connect(address, ranks.rank(), ranks.size(), device.index(), stream);
  }
  state->linked_card = device;
}

}  // namespace renshu
