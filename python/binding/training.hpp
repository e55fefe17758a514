#pragma once

#include <variant>

#include <nanobind/stl/variant.h>

#include <renshu/train/trainer.hpp>

#include "binding/callbacks.hpp"

// What the trainer, its triggers and its extensions share.

namespace renshu::python {

using OwnedTrainer = Owned<Trainer>;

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
  virtual void add_to(Trainer& trainer, ExtendOptions options) = 0;
};

}  // namespace renshu::python
