#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <renshu/nn/module.hpp>

namespace renshu {

namespace detail {
class CostRecorder;
}  // namespace detail

/// What some ops cost in one direction. All but the peak are means per step.
struct Cost {
  std::int64_t ops = 0;              ///< How many ran.
  std::int64_t multiply_adds = 0;    ///< Those of matrix products. One is two FLOPs.
  std::optional<double> seconds{};   ///< Spent inside them. Unmeasured on the meta device.
  std::int64_t allocated_bytes = 0;  ///< What they added to the memory in use: results, and what gradients need.
  std::int64_t peak_bytes = 0;       ///< The most in use as one of them ended, beyond that at the very first op.
};

/// The figures of a module together with all below it.
struct ModuleAnalysis {
  std::string name{};                  ///< Its dotted path; empty for the model itself.
  int depth = 0;                       ///< 0 for the model, 1 for its children, and so on.
  std::int64_t parameters = 0;         ///< The number of elements. A tensor that is shared within it counts once.
  std::int64_t frozen_parameters = 0;  ///< Those of them that get no gradient.
  std::int64_t parameter_bytes = 0;    ///< The size of them all.
  Cost forward{};                      ///< Of its ops.
  Cost backward{};                     ///< Of their gradients.
};

/// What a model holds, and what a step of it costs.
struct Analysis {
  std::vector<ModuleAnalysis> modules{};  ///< The model, then its parts, parents first. A shared one appears once.
  ModuleAnalysis outside{};               ///< Ops that no part of the model called, such as an optimizer's.
  std::int64_t steps = 0;                 ///< How many steps were measured.
};

/// The analysis as an aligned table.
RENSHU_API std::string to_string(const Analysis& analysis);
/// The analysis as one JSON object, with the names of the structs' members as keys. Unmeasured times are null.
RENSHU_API std::string to_json(const Analysis& analysis);

/// Options of `analyze`.
struct AnalysisOptions {
  std::optional<int> depth{};     ///< Modules deeper than this only count towards their parents. By default none is.
  bool backward = false;          ///< Also runs and measures the backward pass.
  std::int64_t warmup = 2;        ///< Steps to run before any is measured.
  std::int64_t steps = 10;        ///< Steps to measure.
  std::filesystem::path trace{};  ///< Where to write a trace for Perfetto, if anywhere.
};

/// Counts and measures `model` while `call` runs it and returns its output or loss. Gradients, buffers and random
/// streams are left as they were. With model and input on the meta device, nothing is computed or timed.
///
///     std::cout << to_string(rs::analyze(bert, [&] { return bert->encode(ids, mask); }, {.depth = 2}));
RENSHU_API Analysis analyze(const std::shared_ptr<Module>& model, const std::function<Tensor()>& call,
                            const AnalysisOptions& options = {});

/// Options of `Profiler`.
struct ProfilerOptions {
  std::int64_t warmup = 2;            ///< The first steps, which run without being measured.
  std::int64_t traced_ops = 100'000;  ///< The trace keeps this many ops, the first. The analysis counts them all.
};

/// Measures the real steps of a hand-written loop. For a `Trainer` there is `ProfileReport`.
class RENSHU_API Profiler {
 public:
  /// Bills ops to the parts that `model` has now.
  explicit Profiler(const std::shared_ptr<Module>& model, const ProfilerOptions& options = {});
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  ~Profiler();

  /// Calls `work` once, and watches the ops that it runs on this thread.
  void step(const std::function<void()>& work);
  /// The figures so far. Modules deeper than `depth` only count towards their parents.
  Analysis analysis(std::optional<int> depth = {}) const;
  /// Writes the measured steps in the JSON trace format that Perfetto opens, with ops nested under their modules.
  void write_trace(const std::filesystem::path& file) const;

 private:
  std::unique_ptr<detail::CostRecorder> recorder_;
  std::int64_t warmup_left_;
};

}  // namespace renshu
