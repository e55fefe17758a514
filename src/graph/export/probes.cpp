#include "graph/export/probes.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/indexing.hpp>
#include <renshu/tensor/creation.hpp>

#include "core/format.hpp"
#include "io/readable_text.hpp"

namespace renshu::graph::tracing {
namespace {

using detail::fail;
using detail::readable;
using AxisSizes = std::map<std::string, std::int64_t>;

constexpr std::size_t traced_sizes = 2;

/// Values of the same kind: ids stay among the example's, and probabilities from 0 to 1.
Tensor other_values(const Tensor& x) {
  if (is_floating(x.dtype())) {
    return 0.9 * x + 0.1 * rand(x.shape(), {x.dtype(), x.device(), RandomStream{0, "export"}});
  }
  if (x.numel() == 0) return x;
  return index_select(x.flatten(), 0, (arange(x.numel(), x.device()) + 1) % x.numel()).reshape(x.shape());
}

/// The likeliest to tell something come first. An image's side must grow by more than any usual stride for every
/// feature map to change, and may have to stay a multiple of that; a text may be as long as it can be.
std::vector<std::int64_t> other_sizes(std::int64_t n, bool is_batch) {
  const std::vector<std::int64_t> wanted =
      is_batch ? std::vector{n + 1, n + 3, n + 2, 2 * n, 3 * n, 4 * n}
               : std::vector{n + 65, n + 2, n + 35, n + 64, n + 32, 2 * n, 3 * n, 4 * n, n + 1, n + 3};
  std::vector<std::int64_t> sizes;
  for (const std::vector<std::int64_t>& list : {wanted, {n / 2, n - 1, n - 2, n / 4, n - 3}}) {
    for (const std::int64_t size : list) {
      if (size > 0 && size != n && std::ranges::count(sizes, size) == 0) sizes.push_back(size);
    }
  }
  return sizes;
}

/// A quotient steps at one of the first three, whichever way it is rounded, and a feature map grows by the last.
std::vector<std::int64_t> telling_sizes(std::int64_t n, bool is_batch) {
  const std::int64_t step = is_batch ? 8 : 64;
  const std::int64_t round = (n / step + 1) * step;
  return {round - 1, round, round + 1, round + 2 * step};
}

/// Modules often treat small inputs apart, and a batch of one above all.
std::set<std::int64_t> smaller_sizes(std::int64_t n, bool is_batch) {
  std::set<std::int64_t> sizes = is_batch ? std::set<std::int64_t>{1} : std::set{n / 2, n / 4};
  std::erase_if(sizes, [=](std::int64_t size) { return size == 0 || size == n; });
  return sizes;
}

std::ptrdiff_t empty_slots(const Trace& trace) {
  return std::ranges::count_if(trace.slots, [](const Slot& slot) { return slot.shape.numel() == 0; });
}

void check_same_steps(const Trace& first, const Trace& other) {
  const auto is_alike = [&](SlotId id) {
    return first.slots[id].dtype == other.slots[id].dtype &&
           first.slots[id].shape.rank() == other.slots[id].shape.rank();
  };
  const auto [ours, theirs] = std::ranges::mismatch(first.steps, other.steps, [&](const Step& a, const Step& b) {
    return a.op == b.op && a.module == b.module && a.inputs == b.inputs && a.outputs == b.outputs &&
           std::ranges::all_of(a.outputs, is_alike);
  });
  if (ours != first.steps.end()) refuse_change(other, "which ops run, from " + describe(*ours) + " on,");
  if (theirs != other.steps.end()) refuse_change(other, "whether " + describe(*theirs) + " runs");
  if (first.outputs != other.outputs || first.slots.size() != other.slots.size()) {
    refuse_change(other, "which tensors are returned");
  }
}

class Prober {
 public:
  Prober(const Module& module, const Forward& forward, const Example& example, const std::vector<ValueInfo>& declared)
      : module_(module), forward_(forward), declared_(declared), values_(example) {
    probes_.traces.push_back(record(module, forward, example, nullptr));
    probes_.samples.push_back({example, probes_.traces[0].results});
    for (int i = 0; i < std::ssize(declared); ++i) values_[i] = other_values(example[i]);
    std::optional<Trace> again = attempt({});
    if (!again) {
      values_ = example;
      again = record(module, forward, example, probes_.traces.data());
    }
    probes_.samples.push_back({values_, again->results});
    keep(*std::move(again));
  }

  Probes vary_axes(Effort effort) && {
    AxisSizes untraced;
    std::vector<Sample> singles;
    for (int input = 0; input < std::ssize(declared_); ++input) {
      const std::vector<Dimension> axes = declared_axes(declared_[input]);
      for (int axis = 0; axis < std::ssize(axes); ++axis) {
        if (axes[axis].size || untraced.contains(axes[axis].name)) continue;
        const std::string& name = axes[axis].name;
        const std::int64_t size = values_[input].size(axis);
        singles.push_back(vary(name, size, axis == 0, untraced));
        if (effort == Effort::thorough) trace_more(name, telling_sizes(size, axis == 0), untraced[name]);
        for (const std::int64_t smaller : smaller_sizes(size, axis == 0)) sample({{name, smaller}});
      }
    }
    if (const std::optional<Trace> joint = singles.size() > 1 ? attempt(untraced) : std::nullopt) {
      singles = {{resized(untraced), joint->results}};
    }
    probes_.samples.insert(probes_.samples.end(), singles.begin(), singles.end());
    return std::move(probes_);
  }

 private:
  /// The inputs, repeated or cut along the axes that `sizes` names.
  Example resized(const AxisSizes& sizes) const {
    Example inputs = values_;
    for (int input = 0; input < std::ssize(declared_); ++input) {
      Tensor& x = inputs[input];
      for (int axis = 0; axis < x.rank(); ++axis) {
        const auto size = sizes.find(declared_axes(declared_[input])[axis].name);
        if (size != sizes.end()) x = index_select(x, axis, arange(size->second, x.device()) % x.size(axis));
      }
    }
    return inputs;
  }

  std::optional<Trace> attempt(const AxisSizes& sizes) {
    try {
      return record(module_, forward_, resized(sizes), probes_.traces.data());
    } catch (const ArgumentError& error) {
      failure_ = error.what();
      return std::nullopt;
    }
  }

  void keep(Trace trace) {
    check_same_steps(probes_.traces[0], trace);
    trace.results = {};
    probes_.traces.push_back(std::move(trace));
  }

  /// Traces other sizes of an axis, and returns a sample of one more, which it notes in `untraced`.
  Sample vary(const std::string& axis, std::int64_t size, bool is_batch, AxisSizes& untraced) {
    std::size_t traced = 0;
    std::string first_failure;
    for (const std::int64_t other : other_sizes(size, is_batch)) {
      std::optional<Trace> trace = attempt({{axis, other}});
      if (!trace) {
        if (first_failure.empty()) first_failure = detail::format("at {} the module fails: {}", other, failure_);
        continue;
      }
      trace->axis = axis;
      if (traced++ == traced_sizes) {
        check_same_steps(probes_.traces[0], *trace);
        untraced[axis] = other;
        return {resized({{axis, other}}), trace->results};
      }
      keep(*std::move(trace));
    }
    fail<ArgumentError>("cannot export with the axis '{}' free, so leave it out of dynamic_axes: it is {}, and {}",
                        readable(axis), size, first_failure);
  }

  void trace_more(const std::string& axis, const std::vector<std::int64_t>& sizes, std::int64_t untraced) {
    for (const std::int64_t size : sizes) {
      std::optional<Trace> trace = size == untraced ? std::nullopt : attempt({{axis, size}});
      if (!trace) continue;
      trace->axis = axis;
      keep(*std::move(trace));
    }
  }

  /// Only the results count here, so other ops may run. Sizes that leave nothing of a tensor are too small.
  void sample(const AxisSizes& sizes) {
    const std::optional<Trace> trace = attempt(sizes);
    if (trace && empty_slots(*trace) <= empty_slots(probes_.traces[0])) {
      probes_.samples.push_back({resized(sizes), trace->results});
    }
  }

  const Module& module_;
  const Forward& forward_;
  const std::vector<ValueInfo>& declared_;
  Example values_;  // what other sizes are made from
  Probes probes_;
  std::string failure_;
};

void set_free(ValueInfo& input, const DynamicAxis& free, AxisSizes& sizes) {
  std::vector<Dimension> axes = declared_axes(input);
  Dimension& axis = axes[free.axis < 0 ? free.axis + std::ssize(axes) : free.axis];
  if (!axis.size) fail<ArgumentError>("dynamic_axes names axis {} of '{}' twice", free.axis, readable(input.name));
  if (*axis.size == 0) fail<ArgumentError>("the example is empty along the dynamic axis '{}'", readable(free.name));
  if (const std::int64_t known = sizes.emplace(free.name, *axis.size).first->second; known != *axis.size) {
    fail<ArgumentError>("the dynamic axis '{}' has size {}, but {} in '{}'; say in dynamic_axes which inputs have it",
                        readable(free.name), known, *axis.size, readable(input.name));
  }
  axis = {.name = free.name};
  input.shape = std::move(axes);
}

}  // namespace

std::vector<ValueInfo> declare_inputs(const Example& example, const std::vector<std::string>& names,
                                      const std::vector<DynamicAxis>& axes) {
  std::vector<ValueInfo> inputs;
  for (const Field& field : example.fields()) {
    const std::string& name = names[inputs.size()];
    if (!field.value.defined() || field.value.device() == Device::meta()) {
      fail<ArgumentError>("an export runs the module, so the example's '{}' must have values", readable(name));
    }
    std::vector<Dimension> shape;
    for (const std::int64_t size : field.value.shape()) shape.push_back({.size = size});
    inputs.push_back({name, field.value.dtype(), std::move(shape)});
  }
  AxisSizes sizes;
  for (const DynamicAxis& free : axes) {
    if (free.name.empty()) fail<ArgumentError>("the dynamic axis {} needs a name", free.axis);
    bool is_found = false;
    for (ValueInfo& input : inputs) {
      const std::int64_t rank = std::ssize(declared_axes(input));
      if ((!free.input.empty() && free.input != input.name) || free.axis >= rank || free.axis < -rank) continue;
      set_free(input, free, sizes);
      is_found = true;
    }
    if (is_found) continue;
    fail<ArgumentError>("dynamic_axes names axis {} of {}, but the inputs are {}", free.axis,
                        free.input.empty() ? "any input" : "'" + readable(free.input) + "'",
                        detail::join(inputs, "; "));
  }
  return inputs;
}

Probes probe(const Module& module, const Forward& forward, const Example& example,
             const std::vector<ValueInfo>& declared, Effort effort) {
  return Prober{module, forward, example, declared}.vary_axes(effort);
}

void refuse_change(const Trace& trace, const std::string& what) {
  if (trace.axis.empty()) {
    fail<ArgumentError>(
        "cannot export: {} changes from one call to the next; it may be random, be remembered from an earlier call, or "
        "come from another thread",
        what);
  }
  fail<UnexplainedChange>(
      "cannot export with the axis '{}' free, so leave it out of dynamic_axes: {} changes with it in a way that a "
      "graph cannot follow",
      readable(trace.axis), what);
}

}  // namespace renshu::graph::tracing
