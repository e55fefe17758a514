#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include <renshu/tensor/tensor.hpp>

// A check of values on a card would stall the host until the card's queue had run dry. So it is computed there, and its
// verdict is read when the host next waits anyway. Until then the caller makes the work harmless.
namespace renshu::detail {

/// Throws a failed check's error. It may read tensors. `place` is such as "in step 7, gather in module 'a': ", or
/// empty.
using RaiseFailure = std::function<void(const std::string& place)>;

/// Whether this thread's checks of values on `device` are deferred.
bool defers_checks(Device device) noexcept;

/// Makes this thread's checks wait for their verdicts while it lives.
class ChecksAtOnce {
 public:
  ChecksAtOnce() noexcept;
  ChecksAtOnce(const ChecksAtOnce&) = delete;
  ChecksAtOnce& operator=(const ChecksAtOnce&) = delete;
  ~ChecksAtOnce();

 private:
  bool was_at_once_;
};

/// Notes a check whose verdict, `failed`, is one bool on a card.
void defer_check(const Tensor& failed, RaiseFailure raise);

/// One bool on the card that says whether a check has failed and is yet to be raised, or undefined if none is deferred.
/// The checks since the last call are taken to belong to `step`.
Tensor failure_up_to_step(Device card, std::int64_t step);

/// Waits for the deferred checks of a device, if it has any, and throws the first failure. The rest are forgotten.
void raise_deferred_failure(Device device);

}  // namespace renshu::detail
