#include "backend/cards.hpp"

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>
#include <utility>

#include "backend/allocator.hpp"
#include "backend/host_budget.hpp"
#include "core/format.hpp"
#include "core/immortal.hpp"
#include "core/loaded_module.hpp"
#include "core/ranks.hpp"
#include "core/system.hpp"

namespace renshu::backend {
namespace {

// NVIDIA's libraries take memory of their own as they load kernels, and cannot be made to ask first.
constexpr std::int64_t card_headroom = std::int64_t{256} << 20U;

class CardMemory final : public MemorySource {
 public:
  explicit CardMemory(Device card) : card_(card) {}

  // The allocator asks for the budget first, so the card has been started.
  std::uintptr_t acquire(std::size_t bytes) noexcept override { return runtime_->acquire(bytes); }
  void release(std::uintptr_t address, std::size_t bytes) noexcept override { runtime_->release(address, bytes); }

  MemoryBudget budget(std::optional<std::int64_t> chosen_limit, std::int64_t reserved) const override {
    runtime_ = &runtime_for(card_);
    const std::int64_t ours = std::min(runtime_->free_bytes() + reserved, part_of_card());
    const std::int64_t for_tensors = std::max<std::int64_t>(ours - card_headroom, 0);
    if (chosen_limit && *chosen_limit <= for_tensors) return chosen_budget(chosen_limit, 0);
    return {.tensor_bytes = for_tensors, .limit_bytes = ours, .source = "the card's free memory"};
  }

 private:
  /// A machine's ranks take its cards in turn, and plan at the same moment, so none may count on more than its part.
  std::int64_t part_of_card() const {
    const std::vector<Card>& cards = card_survey().cards;
    const auto usable = std::max<std::int64_t>(std::ranges::count(cards, "", &Card::problem), 1);
    const auto member = detail::membership();
    const std::int64_t sharers = member ? (member->share.local_size + usable - 1) / usable : 1;
    return cards.at(static_cast<std::size_t>(card_.index())).total_bytes / sharers;
  }

  Device card_;
  mutable const DeviceRuntime* runtime_ = nullptr;
};

/// What the library holds for one card.
class CardSlot final : public DeviceServices {
 public:
  explicit CardSlot(Device card) : card_(card), allocator_(card, std::make_unique<CardMemory>(card)) {}

  CachingAllocator& allocator() { return allocator_; }

  /// A failure is not remembered, since the card may only have been full.
  const DeviceRuntime& runtime(const DeviceModule& module) {
    if (const DeviceRuntime* started = started_.load(std::memory_order_acquire)) return *started;
    const std::scoped_lock lock{starting_};
    if (!runtime_) runtime_ = module.open(card_.index(), *this);
    started_.store(runtime_.get(), std::memory_order_release);
    return *runtime_;
  }

  void* allocate(std::size_t bytes) override { return allocator_.allocate(bytes, MemoryUse::activations); }
  void deallocate(void* pointer) noexcept override { allocator_.deallocate(pointer); }
  const Backend& host_kernels() const override { return *backend_for(Device::cpu()); }

 private:
  Device card_;
  std::mutex starting_;
  std::unique_ptr<DeviceRuntime> runtime_;
  std::atomic<const DeviceRuntime*> started_{nullptr};
  CachingAllocator allocator_;
};

struct Cards {
  Cards() {
    // The driver would only say the same, after all its libraries had been loaded.
    if (detail::environment_variable("CUDA_VISIBLE_DEVICES") == "-1") {
      survey.problem = "CUDA_VISIBLE_DEVICES=-1 hides every card";
      return;
    }
    const detail::LoadedModule loaded = detail::load_module("cuda", device_module_entry);
    survey.problem = loaded.problem;
    if (loaded.entry == nullptr) return;
    module = reinterpret_cast<const DeviceModule* (*)()>(loaded.entry)();
    survey = module->survey();
    for (int index = 0; index < std::ssize(survey.cards); ++index) slots.emplace_back(Device::cuda(index));
  }

  CardSlot& slot_of(Device card) {
    if (slots.empty()) refuse(card, survey.problem);
    if (card.index() < 0 || card.index() >= std::ssize(slots)) {
      refuse(card, detail::format("the last card in sight is {}", Device::cuda(static_cast<int>(slots.size()) - 1)));
    }
    return slots[static_cast<std::size_t>(card.index())];
  }

  [[noreturn]] static void refuse(Device card, std::string_view reason) {
    detail::fail<ArgumentError>("{} cannot be used: {}", card, reason);
  }

  const DeviceModule* module = nullptr;
  CardSurvey survey;
  std::deque<CardSlot> slots;
};

}  // namespace

const CardSurvey& card_survey() { return detail::immortal<Cards>().survey; }

const DeviceRuntime& runtime_for(Device card) {
  auto& cards = detail::immortal<Cards>();
  CardSlot& slot = cards.slot_of(card);
  const std::string& problem = cards.survey.cards[static_cast<std::size_t>(card.index())].problem;
  if (!problem.empty()) Cards::refuse(card, problem);
  try {
    return slot.runtime(*cards.module);
  } catch (const Error& error) {
    Cards::refuse(card, error.what());
  }
}

CachingAllocator& card_allocator(Device card) { return detail::immortal<Cards>().slot_of(card).allocator(); }

}  // namespace renshu::backend
