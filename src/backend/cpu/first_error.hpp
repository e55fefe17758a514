#pragma once

#include <atomic>
#include <exception>

namespace renshu::backend::cpu {

/// Carries an exception out of a kernel's threads, which must not throw.
class FirstError {
 public:
  template <class Body>
  void guard(const Body& body) noexcept {
    try {
      body();
    } catch (...) {
      if (!has_failed_.exchange(true)) first_ = std::current_exception();
    }
  }

  /// Throws what was caught, if anything was. Call it once the threads have ended.
  void check() const {
    if (first_) std::rethrow_exception(first_);
  }

 private:
  std::atomic<bool> has_failed_{false};
  std::exception_ptr first_;
};

}  // namespace renshu::backend::cpu
