#pragma once

#include <cstddef>
#include <exception>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/export/formulas.hpp"
#include "graph/export/node_writer.hpp"
#include "graph/export/trace.hpp"

namespace renshu::graph::tracing {

/// Turns the traces of a module into one model that holds for them all. Its public members show a rule the current
/// step. Those that give a plain number throw ArgumentError unless it is the same in every trace.
class Translator : public NodeWriter {
 public:
  /// The model is sorted, and may have dead nodes and names that repeat.
  static Model translate(std::span<const Trace> traces, const std::vector<ValueInfo>& inputs,
                         const std::vector<std::string>& output_names);

  const Step& step() const { return traces_[0].steps[step_]; }
  /// An input as the example's trace has it.
  const Slot& slot(std::size_t input) const { return traces_[0].slots[step().inputs[input]]; }
  const Slot& result() const { return traces_[0].slots[step().outputs[0]]; }
  bool has(std::size_t input) const { return step().inputs[input] != no_slot; }
  int rank(std::size_t input) const { return slot(input).shape.rank(); }

  /// `no_value` for an input that is absent.
  ValueId input(std::size_t index);
  /// The same, converted.
  ValueId input(std::size_t index, DType dtype);
  /// Gives an output other than the first.
  void set_output(std::size_t index, ValueId value) { entries_[step().outputs[index]].value = value; }

  Series size(std::size_t input, int axis) const { return size_of_slot(step().inputs[input], axis); }
  Series result_size(int axis, std::size_t output = 0) const { return size_of_slot(step().outputs[output], axis); }
  std::vector<Series> shape(std::size_t input) const;

  /// A setting of the op.
  template <class T>
  const T& get(std::string_view name) const {
    return std::get<T>(fixed_setting(name));
  }
  template <class T>
  bool holds(std::string_view name) const {
    return std::holds_alternative<T>(setting(traces_[0], name));
  }
  std::int64_t integer(std::string_view name) const { return get<std::int64_t>(name); }
  Integers list(std::string_view name) const { return {get<Shape>(name).begin(), get<Shape>(name).end()}; }
  /// An integer setting that may vary, or the integers of a list.
  std::vector<Series> varying(std::string_view name) const;
  /// A real setting that may vary, as a tensor without axes.
  ValueId real_value(std::string_view name, DType dtype);

  Series steady(std::int64_t value) const;
  std::int64_t fixed(const Series& series, std::string_view what) const;
  /// Computes integers at run time: as a list, or one as a tensor without axes.
  ValueId list_value(const std::vector<Series>& items);
  ValueId integer_value(const Series& series);

  /// Throws ArgumentError, naming the op and its module.
  [[noreturn]] void refuse(std::string_view reason) const;

 private:
  /// What has become of a slot.
  struct Entry {
    ValueId value = no_value;  ///< Made at its first use, if it is no node's output.
    bool is_constant = false;
    SlotId weight = no_slot;       ///< The largest state that a constant was computed from.
    std::exception_ptr refusal{};  ///< Only a need for the value is an error.
  };

  explicit Translator(std::span<const Trace> traces);

  void translate_step();
  bool fold_step();
  void splice_graph();
  ValueId value_of(SlotId id);
  ValueId varying_leaf(SlotId id);
  ValueId real_number(const std::vector<double>& values, DType dtype, std::string_view what);
  ValueInfo output_info(SlotId id, const std::string& name) const;

  Series size_of_slot(SlotId id, int axis) const;
  void add_extents(SlotId id, std::vector<Extent>& extents) const;
  std::optional<Formula> formula_for(const Series& series) const;
  ValueId formula_value(const Formula& formula);
  const Setting& setting(const Trace& trace, std::string_view name) const;
  const Setting& fixed_setting(std::string_view name) const;
  /// The first trace for which `differs` is true, or null.
  const Trace* first_that(detail::FunctionRef<bool(const Trace&)> differs) const;
  [[noreturn]] void refuse_series(const Series& series, std::string_view what) const;
  std::string place() const;

  std::span<const Trace> traces_;
  std::size_t step_ = 0;  // the number of steps, once the outputs are at hand
  std::vector<Entry> entries_;
  std::vector<Extent> extents_;  // of the values so far that vary, each series once
};

}  // namespace renshu::graph::tracing
