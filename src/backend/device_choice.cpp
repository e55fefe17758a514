#include "backend/front/device_choice.hpp"

#include <span>
#include <string>
#include <utility>
#include <vector>

#include <renshu/backend/hardware.hpp>
#include <renshu/core/log.hpp>

#include "backend/cards.hpp"
#include "core/format.hpp"
#include "core/front/bytes.hpp"

// What "auto" means.
namespace renshu {
namespace {

using detail::format;

constexpr std::int64_t least_useful_bytes = std::int64_t{16} << 20U;

/// Goes through the cards in their order, and ends at the CPU.
class DeviceSearch {
 public:
  DeviceSearch() { go_on(); }

  Device device() const { return device_; }

  void pass_over(std::string reason) {
    reasons_.push_back(std::move(reason));
    go_on();
  }

  std::string line() const {
    const std::string reasons = detail::join(reasons_, "; ");
    if (backend::is_card(device_)) {
      return format("using {}, {}{}{}", device_, cards_[static_cast<std::size_t>(device_.index())].name,
                    reasons.empty() ? "" : ", since ", reasons);
    }
    return "using the CPU, since " + (cards_.empty() ? "there is no card to use ('renshu devices' says why)" : reasons);
  }

 private:
  void go_on() {
    while (next_ < std::ssize(cards_)) {
      device_ = Device::cuda(next_++);
      std::string problem = problem_of(device_);
      if (problem.empty()) return;
      reasons_.push_back(std::move(problem));
    }
    device_ = Device::cpu();
  }

  static std::string problem_of(Device card) {
    try {
      const MemoryBudget budget = memory_budget(card);
      if (budget.tensor_bytes >= least_useful_bytes) return {};
      return format("{} is too full, with {}", card, budget);
    } catch (const Error& error) {
      return error.what();
    }
  }

  std::span<const backend::Card> cards_ = backend::card_survey().cards;
  int next_ = 0;
  Device device_;
  std::vector<std::string> reasons_;
};

/// The search of this thread's `on_best_device`, for as long as its job may start again.
thread_local const DeviceSearch* open_search = nullptr;

class OpenSearch {
 public:
  explicit OpenSearch(const DeviceSearch& search) : outer_(std::exchange(open_search, &search)) {}
  OpenSearch(const OpenSearch&) = delete;
  OpenSearch& operator=(const OpenSearch&) = delete;
  ~OpenSearch() { open_search = outer_; }

 private:
  const DeviceSearch* outer_;
};

}  // namespace

Device best_device() {
  // Asked once, so that a program which fills the card does not find its next model on another device.
  static const Device best = DeviceSearch{}.device();
  return best;
}

void on_best_device(const std::function<void(Device)>& job) {
  DeviceSearch search;
  const OpenSearch scope{search};
  while (true) {
    const Device device = search.device();
    try {
      job(device);
      keep_device();
      return;
    } catch (const OutOfMemory& error) {
      const std::string_view message = error.what();
      const std::string lead = format("out of memory on {}: ", device);
      const std::size_t place = message.find(lead);
      if (open_search == nullptr || !backend::is_card(device) || place == std::string_view::npos) throw;
      const std::string_view need = message.substr(place + lead.size());
      release_cached_memory(device);
      search.pass_over(format("{} is too full for this job, with {} to spare: {}", device,
                              describe_bytes(memory_budget(device).tensor_bytes), need.substr(0, need.find('\n'))));
    }
  }
}

void keep_device(bool always_say) {
  const DeviceSearch* search = std::exchange(open_search, nullptr);
  if (search == nullptr) return;
  const bool had_choice = !backend::card_survey().cards.empty();
  log_message(always_say || had_choice ? LogLevel::info : LogLevel::debug, "device", search->line());
}

}  // namespace renshu
