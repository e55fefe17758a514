#include "binding/binder.hpp"
#include "binding/parts.hpp"
#include "binding/training.hpp"

namespace renshu::python {

std::optional<Trigger> trigger_of(const std::optional<AnyTrigger>& trigger) {
  if (!trigger) return {};
  if (const auto* ready = std::get_if<Trigger>(&*trigger)) return *ready;
  return Trigger{[fires = std::get<0>(*trigger)](const Trainer& trainer) { return fires(owned(trainer)); }};
}

void bind_triggers(nb::module_& module) {
  Class<Trigger>{
      module, "Trigger", nb::is_final{},
      "Says when to run an extension or to stop. `a | b` fires when either does. Wherever one is asked for, a "
      "function of the trainer will do."}
      .def("__or__", [](const Trigger& first, const Trigger& second) { return first || second; }, nb::is_operator{});
  def(module, "epochs", epochs, "period"_a);
  def(module, "iterations", iterations, "period"_a);
  def(module, "seconds", seconds, "period"_a);
  def(module, "at_epochs", at_epochs, "points"_a);
  def(module, "at_iterations", at_iterations, "points"_a);
  def(module, "once", once, "again_on_resume"_a = false);

  using Check = std::optional<Trigger>;
  const auto each_epoch = "check"_a = nb::none();
  def(
      module, "max_value",
      [](const std::string& key, const Check& check) { return max_value(key, check.value_or(epochs(1))); }, "key"_a,
      each_epoch);
  def(
      module, "min_value",
      [](const std::string& key, const Check& check) { return min_value(key, check.value_or(epochs(1))); }, "key"_a,
      each_epoch);
  def(
      module, "best_value",
      [](const std::string& key, const IsBetter& is_better, const Check& check) {
        return best_value(key, is_better, check.value_or(epochs(1)));
      },
      "key"_a, "is_better"_a, each_epoch);
  def(
      module, "early_stopping",
      [](const std::string& key, std::int64_t patience, std::optional<bool> maximize, const Check& check,
         const Check& limit) {
        const EarlyStoppingOptions usual;
        return early_stopping({key, patience, maximize, check.value_or(usual.check), limit.value_or(usual.limit)});
      },
      "key"_a = "main/loss", nb::kw_only{}, "patience"_a = 3, "maximize"_a = nb::none(), each_epoch,
      "limit"_a = nb::none());
}

}  // namespace renshu::python
