#include "nn/analysis/cost_recorder.hpp"

#include <algorithm>
#include <cmath>

#include <renshu/backend/memory.hpp>
#include <renshu/core/files.hpp>
#include <renshu/core/log.hpp>

#include "backend/cards.hpp"
#include "core/format.hpp"
#include "nn/analysis/multiply_adds.hpp"
#include "tensor/graph.hpp"
#include "tensor/tensor_impl.hpp"

namespace renshu::detail {
namespace {

constexpr std::size_t most_traced_inputs = 4;

Device device_of(std::span<const Tensor> tensors) {
  const auto first = std::ranges::find_if(tensors, &Tensor::defined);
  return first == tensors.end() ? Device{} : first->device();
}

std::string shapes_of(std::span<const Tensor> tensors) {
  std::vector<std::string> shapes;
  for (const Tensor& tensor : tensors.first(std::min(tensors.size(), most_traced_inputs))) {
    if (tensor.defined()) shapes.push_back(to_string(tensor.shape()));
  }
  if (tensors.size() > most_traced_inputs) shapes.emplace_back("...");
  return join(shapes, " ");
}

ModuleAnalysis with_parameters_counted(const ModuleTree::Part& part) {
  ModuleAnalysis row{.name = part.name, .depth = static_cast<int>(part.lineage.size()) - 1};
  for (const Tensor& parameter : part.module->parameters()) {
    row.parameters += parameter.numel();
    row.frozen_parameters += parameter.requires_grad() ? 0 : parameter.numel();
    row.parameter_bytes += parameter.numel() * static_cast<std::int64_t>(element_size(parameter.dtype()));
  }
  return row;
}

}  // namespace

void check_analysis_settings(std::int64_t warmup, std::int64_t steps, std::optional<int> depth) {
  if (warmup < 0) fail<ArgumentError>("the number of warm-up steps must be 0 or more, but is {}", warmup);
  if (steps < 1) fail<ArgumentError>("the number of steps to measure must be 1 or more, but is {}", steps);
  if (depth && *depth < 0) fail<ArgumentError>("the depth must be 0 or more, but is {}", *depth);
}

void CostRecorder::Totals::add(const Totals& other) {
  ops += other.ops;
  multiply_adds += other.multiply_adds;
  seconds += other.seconds;
  allocated_bytes += other.allocated_bytes;
  peak_bytes = std::max(peak_bytes, other.peak_bytes);
}

CostRecorder::CostRecorder(std::shared_ptr<Module> model, std::int64_t traced_ops)
    : tree_(std::move(model)), totals_(tree_.outside() + 1), traced_ops_(traced_ops) {
  if (traced_ops < 0) fail<ArgumentError>("the number of ops to trace must be 0 or more, but is {}", traced_ops);
}

// The op's time runs from the last thing done here to the first thing done in `after`.
void CostRecorder::before(const OpEvent& event) {
  const Clock::time_point entered = Clock::now();
  device_ = device_of(event.inputs);
  if (backend::is_card(device_)) card_ = &backend::runtime_for(device_);
  if (card_ != nullptr) card_->synchronize();
  saw_meta_ = saw_meta_ || device_ == Device::meta();
  used_before_ = memory_stats(device_).used_bytes;
  first_used_bytes_.try_emplace(device_.kind(), used_before_);
  started_ = Clock::now();
  trace_origin_ += started_ - entered;
}

void CostRecorder::after(const OpEvent& event) {
  if (card_ != nullptr) card_->synchronize();
  const Clock::time_point ended = Clock::now();
  const std::int64_t used = memory_stats(device_).used_bytes;
  const Bill bill = event.backward ? bill_for_gradient(event) : bill_for_op(event);
  const Totals cost{.ops = 1,
                    .multiply_adds = bill.multiply_adds,
                    .seconds = std::chrono::duration<double>(ended - started_).count(),
                    .allocated_bytes = static_cast<double>(std::max<std::int64_t>(used - used_before_, 0)),
                    .peak_bytes = used - first_used_bytes_[device_.kind()]};
  const std::size_t direction = event.backward ? 1 : 0;
  if (bill.part == tree_.outside()) {
    totals_[bill.part][direction].add(cost);
  } else {
    for (const std::size_t part : tree_.parts()[bill.part].lineage) totals_[part][direction].add(cost);
  }

  if (std::ssize(trace_) < traced_ops_) {
    trace_.push_back({.name = std::string{event.op},
                      .inputs = shapes_of(event.inputs),
                      .part = bill.part,
                      .backward = event.backward,
                      .step = steps_,
                      .start = started_ - trace_origin_,
                      .end = ended - trace_origin_,
                      .multiply_adds = bill.multiply_adds,
                      .used_bytes = used});
  } else {
    ++untraced_ops_;
  }
  trace_origin_ += Clock::now() - ended;
}

CostRecorder::Bill CostRecorder::bill_for_op(const OpEvent& event) {
  const MultiplyAdds count = multiply_adds(event);
  const std::size_t part = tree_.current();
  for (const Tensor& output : event.outputs) {
    if (const std::shared_ptr<Node>& node = impl_of(output).node) {
      awaited_[node->op.data()] = {.node = node, .bill = {.part = part, .multiply_adds = count.backward}};
    }
  }
  if (awaited_.size() > 2 * awaited_after_sweep_) {
    std::erase_if(awaited_, [](const auto& entry) { return entry.second.node.expired(); });
    awaited_after_sweep_ = awaited_.size();
  }
  return {.part = part, .multiply_adds = count.forward};
}

CostRecorder::Bill CostRecorder::bill_for_gradient(const OpEvent& event) const {
  const auto found = awaited_.find(event.op.data());  // NOLINT(bugprone-suspicious-stringview-data-usage): only a key
  const bool is_known = found != awaited_.end() && !found->second.node.expired();
  return is_known ? found->second.bill : Bill{.part = tree_.outside(), .multiply_adds = 0};
}

Cost CostRecorder::mean(const Totals& totals) const {
  if (steps_ == 0) return {};
  const auto steps = static_cast<double>(steps_);
  return {.ops = std::llround(std::ceil(totals.ops / steps)),  // so that a rare op does not vanish
          .multiply_adds = std::llround(totals.multiply_adds / steps),
          .seconds = saw_meta_ ? std::nullopt : std::optional{totals.seconds / steps},
          .allocated_bytes = std::llround(totals.allocated_bytes / steps),
          .peak_bytes = totals.peak_bytes};
}

Analysis CostRecorder::analysis(std::optional<int> depth) const {
  check_analysis_settings(0, 1, depth);
  Analysis result{.outside = {.forward = mean(totals_.back()[0]), .backward = mean(totals_.back()[1])},
                  .steps = steps_};
  for (const ModuleTree::Part& part : tree_.parts()) {
    if (depth && std::ssize(part.lineage) - 1 > *depth) continue;
    ModuleAnalysis& row = result.modules.emplace_back(with_parameters_counted(part));
    row.forward = mean(totals_[part.lineage.back()][0]);
    row.backward = mean(totals_[part.lineage.back()][1]);
  }
  return result;
}

void CostRecorder::write_trace(const std::filesystem::path& file) const {
  write_file(file, trace_json(trace_, tree_, saw_meta_ ? "ops on the meta device, which computes nothing" : "ops"));
  if (untraced_ops_ > 0) {
    log_message(LogLevel::warn, "nn",
                format("the trace {} holds the first {} ops, and leaves out the {} after them", file, trace_.size(),
                       untraced_ops_));
  }
}

}  // namespace renshu::detail
