#pragma once

#include <array>
#include <chrono>
#include <map>
#include <unordered_map>

#include <renshu/nn/analysis.hpp>
#include <renshu/tensor/observer.hpp>

#include "backend/device_module.hpp"
#include "nn/analysis/module_tree.hpp"
#include "nn/analysis/trace.hpp"

namespace renshu::detail {

struct Node;

/// Throws ArgumentError for settings that no analysis can have.
void check_analysis_settings(std::int64_t warmup, std::int64_t steps, std::optional<int> depth);

/// Bills each op to the module that called it, and each gradient to the module of its op. Its memory does not grow
/// with the number of steps once the trace is full.
class CostRecorder final : public OpObserver {
 public:
  CostRecorder(std::shared_ptr<Module> model, std::int64_t traced_ops);

  void begin_step() noexcept { ++steps_; }
  std::int64_t steps() const noexcept { return steps_; }
  void before(const OpEvent& event) override;
  void after(const OpEvent& event) override;

  Analysis analysis(std::optional<int> depth) const;
  void write_trace(const std::filesystem::path& file) const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Totals {
    double ops = 0;
    double multiply_adds = 0;
    double seconds = 0;
    double allocated_bytes = 0;
    std::int64_t peak_bytes = 0;
    void add(const Totals& other);
  };
  /// Who pays for an op, and for how many multiply-adds.
  struct Bill {
    std::size_t part;
    double multiply_adds;
  };
  struct AwaitedGradient {
    std::weak_ptr<const Node> node;
    Bill bill;
  };

  Bill bill_for_op(const OpEvent& event);
  Bill bill_for_gradient(const OpEvent& event) const;
  Cost mean(const Totals& totals) const;

  ModuleTree tree_;
  std::vector<std::array<Totals, 2>> totals_;  ///< By part, then direction; each with those of all below it.
  std::int64_t steps_ = 0;
  bool saw_meta_ = false;

  // A gradient's event has no shapes to count from. It names its op by a view of the node's own string, so that
  // string's address finds what was noted in the forward pass.
  std::unordered_map<const char*, AwaitedGradient> awaited_;
  std::size_t awaited_after_sweep_ = 0;

  Device device_;
  const backend::DeviceRuntime* card_ = nullptr;  ///< The last one in use. An op ends when it has done the work.
  std::map<Device::Kind, std::int64_t> first_used_bytes_;
  std::int64_t used_before_ = 0;
  Clock::time_point started_;
  Clock::time_point trace_origin_ = Clock::now();  ///< Moved on by our own time, which a trace thus leaves out.

  std::int64_t traced_ops_;
  std::int64_t untraced_ops_ = 0;
  std::vector<TracedOp> trace_;
};

}  // namespace renshu::detail
