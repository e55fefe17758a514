#include "graph/export/trace.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>

#include <renshu/tensor/observer.hpp>

#include "core/call_context.hpp"
#include "core/format.hpp"
#include "graph/splicer.hpp"
#include "io/readable_text.hpp"
#include "tensor/host_reads.hpp"
#include "tensor/observers.hpp"
#include "tensor/tensor_impl.hpp"

namespace renshu::graph::tracing {
namespace {

using detail::fail;
using detail::Storage;

/// Being weak, these keep no elements alive, and no other storage can come to have their address.
using Storages = std::set<std::weak_ptr<Storage>, std::owner_less<>>;

const std::shared_ptr<Storage>& storage_of(const Tensor& tensor) { return detail::elements_of(tensor).storage; }

bool writes_in_place(std::string_view op) { return op == "copy_from" || op == "fill" || op.ends_with("_in_place"); }

Tensor snapshot_of(const Tensor& tensor) { return tensor.detach().to(Device::cpu()).clone(); }

bool has_same_bytes(const Tensor& a, const Tensor& b) {
  return a.dtype() == b.dtype() && a.shape() == b.shape() && std::ranges::equal(a.bytes(), b.bytes());
}

Setting setting_of(const Attribute& attribute) {
  return std::visit(
      []<class T>(const T& value) -> Setting {
        if constexpr (std::is_same_v<T, std::string_view>) {
          return std::string{value};
        } else {
          return value;
        }
      },
      attribute.value);
}

class Recorder : public OpObserver, public Splicer {
 public:
  Recorder(const Module& module, const Example& inputs, const Trace* first) : first_(first) {
    for (const Field& input : inputs.fields()) add_slot(input.value, Source::input, true);
    for (const auto& [name, tensor] : module.named_tensors()) {
      if (known_.contains(tensor.id())) continue;
      Slot& slot = trace_.slots[add_slot(tensor, Source::state, false)];
      slot.value = tensor;
      slot.name = name;
      state_.insert(storage_of(tensor));
    }
  }

  void before(const OpEvent& event) override {
    if (writes_in_place(event.op) && state_.contains(storage_of(event.inputs[0]))) refuse_write_to_state();
    open_ = begin_step(event.op, event.inputs);
    for (const Attribute& attribute : event.attributes) open_.settings.emplace(attribute.name, setting_of(attribute));
  }

  void after(const OpEvent& event) override {
    // Whether these run at all depends on strides and devices, of which a graph knows nothing.
    if (event.op == "clone" || event.op == "to_device") {
      bind(event.outputs[0], open_.inputs[0]);
      return;
    }
    end_step(std::move(open_), event.outputs);
    if (writes_in_place(event.op)) bind(event.inputs[0], trace_.slots.size() - 1);
  }

  void splice(const Model& part, std::span<const Tensor> inputs, std::span<const Tensor> outputs) override {
    Step step = begin_step("graph", inputs);
    step.graph = std::make_shared<const Model>(part);
    end_step(std::move(step), outputs);
  }

  void check_host_read(const Tensor& tensor) const {
    if (!following_.contains(storage_of(tensor))) return;
    fail<ArgumentError>(
        "cannot export a module that reads {} on the host, since it depends on the input and a graph would keep the "
        "example's values; use ops, such as where(), in place of item(), to_vector() and values()",
        detail::describe(tensor));
  }

  Trace finish(const Example& results) && {
    std::vector<Field> copies;
    for (const Field& result : results.fields()) {
      if (!result.value.defined()) fail<ArgumentError>("cannot export an output that is an undefined tensor");
      trace_.outputs.push_back(use(result.value));
      copies.emplace_back(result.name, snapshot_of(result.value));
    }
    trace_.results = Example{std::move(copies)};
    return std::move(trace_);
  }

 private:
  struct Binding {
    SlotId slot;
    std::uint64_t version;
  };

  [[noreturn]] static void refuse_write_to_state() {
    fail<ArgumentError>("cannot export a module that writes to its own tensors as it runs, since a graph has no state");
  }

  void bind(const Tensor& tensor, SlotId slot) {
    known_[tensor.id()] = {slot, storage_of(tensor)->version()};
    if (trace_.slots[slot].follows_input) following_.insert(storage_of(tensor));
  }

  SlotId add_slot(const Tensor& tensor, Source source, bool follows_input) {
    trace_.slots.push_back(
        {.source = source, .dtype = tensor.dtype(), .shape = tensor.shape(), .follows_input = follows_input});
    bind(tensor, trace_.slots.size() - 1);
    return trace_.slots.size() - 1;
  }

  SlotId use(const Tensor& tensor) {
    if (!tensor.defined()) return no_slot;
    const std::shared_ptr<Storage>& storage = storage_of(tensor);
    const auto known = known_.find(tensor.id());
    if (known != known_.end() && known->second.version == storage->version()) return known->second.slot;
    if (known != known_.end() && state_.contains(storage)) refuse_write_to_state();
    if (following_.contains(storage)) {
      fail<ArgumentError>(
          "cannot export the use of {}, which was written in place through another view of it; build it with ops, such "
          "as concat(), pad() or where()",
          detail::describe(tensor));
    }
    return add_leaf(tensor);
  }

  /// A leaf that is as in the first trace shares that tensor, by whose id it is then known to be constant.
  SlotId add_leaf(const Tensor& tensor) {
    const SlotId id = add_slot(tensor, Source::leaf, false);
    Tensor& value = trace_.slots[id].value = snapshot_of(tensor);
    if (first_ != nullptr && id < first_->slots.size()) {
      const Slot& earlier = first_->slots[id];
      if (earlier.source == Source::leaf && has_same_bytes(earlier.value, value)) value = earlier.value;
    }
    return id;
  }

  Step begin_step(std::string_view op, std::span<const Tensor> inputs) {
    Step step{.op = std::string{op}, .module = std::string{detail::current_module_path()}};
    for (const Tensor& input : inputs) step.inputs.push_back(use(input));
    return step;
  }

  void end_step(Step step, std::span<const Tensor> outputs) {
    const bool follows_input =
        std::ranges::any_of(step.inputs, [&](SlotId id) { return id != no_slot && trace_.slots[id].follows_input; });
    for (const Tensor& output : outputs) {
      step.outputs.push_back(add_slot(output, Source::step, follows_input));
      if (!follows_input && first_ == nullptr) trace_.slots.back().value = snapshot_of(output);
    }
    trace_.steps.push_back(std::move(step));
  }

  const Trace* first_;
  Trace trace_;
  Step open_;
  std::unordered_map<std::uint64_t, Binding> known_;  // by the tensor's id
  Storages following_;                                // those that hold something that follows an input
  Storages state_;
};

}  // namespace

Trace record(const Module& module, const Forward& forward, const Example& inputs, const Trace* first) {
  std::vector<Field> copies;
  for (const Field& input : inputs.fields()) copies.emplace_back(input.name, input.value.detach().clone());
  const Example fed{std::move(copies)};

  Recorder recorder{module, fed, first};
  const auto check_read = [&](const Tensor& tensor) { recorder.check_host_read(tensor); };
  const detail::HostReadWatch reads{check_read};
  const ObserverScope watching{recorder};
  const Example results = forward(fed);
  const detail::HiddenOps own_work;
  return std::move(recorder).finish(results);
}

std::string describe(const Step& step) {
  const std::string op = detail::readable(step.op);
  return step.module.empty() ? op : detail::format("{} in module '{}'", op, detail::readable(step.module));
}

}  // namespace renshu::graph::tracing
