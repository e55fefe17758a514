#pragma once

#include <atomic>
#include <thread>
#include <variant>

#include <nanobind/stl/variant.h>

#include <renshu/train/trainer.hpp>

#include "binding/callbacks.hpp"

// What the trainer, its triggers and its extensions share.

namespace renshu::python {

/// Which thread is running a trainer, if any. Others must keep away from all that a run changes.
class Runner {
 public:
  void require_access() const {
    const std::thread::id running = thread_;
    if (running != std::thread::id{} && running != std::this_thread::get_id()) {
      throw ArgumentError{"another thread is running this trainer; look at it from an extension, or after the run"};
    }
  }

  /// Needs the GIL, so that no other thread is in the middle of a look.
  template <class Work>
  void run(const Work& work) {
    require_access();
    const std::thread::id before = thread_.exchange(std::this_thread::get_id());
    try {
      work();
    } catch (...) {
      thread_ = before;
      throw;
    }
    thread_ = before;
  }

 private:
  std::atomic<std::thread::id> thread_;
};

struct OwnedTrainer : Owned<Trainer> {
  using Owned::Owned;
  std::shared_ptr<Runner> runner = std::make_shared<Runner>();
};

/// A function of a trainer. Every trainer that reaches one has been made by Python.
template <class Result>
using OfTrainer = std::function<Result(const OwnedTrainer&)>;

inline const OwnedTrainer& owned(const Trainer& trainer) { return static_cast<const OwnedTrainer&>(trainer); }

using AnyTrigger = std::variant<OfTrainer<bool>, Trigger>;

std::optional<Trigger> trigger_of(const std::optional<AnyTrigger>& trigger);

/// One of the library's extensions. Once it is added it stands for the trainer's own copy.
class BuiltIn {
 public:
  virtual ~BuiltIn() = default;
  virtual void add_to(OwnedTrainer& trainer, ExtendOptions options) = 0;
};

}  // namespace renshu::python
