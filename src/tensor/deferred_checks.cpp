#include "tensor/deferred_checks.hpp"

#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "backend/cards.hpp"
#include "core/call_context.hpp"
#include "core/format.hpp"
#include "core/immortal.hpp"
#include "tensor/launch.hpp"
#include "tensor/observers.hpp"

namespace renshu {
namespace detail {
namespace {

// Bounds the memory that they hold in a loop that never reads.
constexpr std::size_t most_deferred_checks = 4096;

thread_local bool checks_at_once = false;

struct DeferredCheck {
  Tensor failed;
  RaiseFailure raise;
  std::string place;
  std::int64_t step = 0;
};

struct Ledger {
  std::vector<DeferredCheck> checks;
  Tensor any_failed;
};

struct Ledgers {
  std::mutex mutex;
  std::map<int, Ledger> by_card;
};

/// Past the ledger, which may have new entries from another thread by now.
bool verdict_of(const Tensor& failed) {
  bool verdict = false;
  backend::runtime_for(failed.device()).download(&verdict, view_of(failed).data, sizeof verdict);
  return verdict;
}

}  // namespace

bool defers_checks(Device device) noexcept { return backend::is_card(device) && !checks_at_once; }

ChecksAtOnce::ChecksAtOnce() noexcept : was_at_once_(std::exchange(checks_at_once, true)) {}

ChecksAtOnce::~ChecksAtOnce() { checks_at_once = was_at_once_; }

void defer_check(const Tensor& failed, RaiseFailure raise) {
  {
    auto& ledgers = immortal<Ledgers>();
    const std::scoped_lock lock{ledgers.mutex};
    Ledger& ledger = ledgers.by_card[failed.device().index()];
    ledger.any_failed = ledger.any_failed.defined() ? binary(backend::BinaryKind::maximum, ledger.any_failed, failed,
                                                             DType::boolean, DType::boolean)
                                                    : failed;
    ledger.checks.push_back({.failed = failed, .raise = std::move(raise), .place = Error{""}.what()});
    if (ledger.checks.size() < most_deferred_checks) return;
  }
  raise_deferred_failure(failed.device());
}

Tensor failure_up_to_step(Device card, std::int64_t step) {
  auto& ledgers = immortal<Ledgers>();
  const std::scoped_lock lock{ledgers.mutex};
  Ledger& ledger = ledgers.by_card[card.index()];
  for (auto check = ledger.checks.rbegin(); check != ledger.checks.rend() && check->step == 0; ++check) {
    check->step = step;
  }
  return ledger.any_failed;
}

void raise_deferred_failure(Device device) {
  if (!backend::is_card(device)) return;
  const Ledger ledger = [&] {
    auto& ledgers = immortal<Ledgers>();
    const std::scoped_lock lock{ledgers.mutex};
    return std::exchange(ledgers.by_card[device.index()], {});
  }();
  if (ledger.checks.empty() || !verdict_of(ledger.any_failed)) return;

  // What is running now is not to blame.
  const CallContextScope scope;
  call_context() = {};
  const HiddenOps hidden;
  for (const DeferredCheck& check : ledger.checks) {
    if (verdict_of(check.failed)) check.raise((check.step > 0 ? format("in step {}, ", check.step) : "") + check.place);
  }
}

}  // namespace detail

void synchronize(Device device) {
  if (!backend::is_card(device)) return;
  backend::runtime_for(device).synchronize();
  detail::raise_deferred_failure(device);
}

}  // namespace renshu
