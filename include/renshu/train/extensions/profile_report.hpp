#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include <renshu/nn/analysis.hpp>
#include <renshu/train/extension.hpp>

namespace renshu {

/// Options of `ProfileReport`.
struct ProfileReportOptions {
  std::optional<int> depth{};                 ///< Modules deeper than this only count towards their parents.
  std::int64_t warmup = 2;                    ///< Iterations to let pass before any is measured.
  std::int64_t steps = 10;                    ///< Iterations to measure.
  std::string model = "main";                 ///< The name of the optimizer whose model is analysed.
  std::string filename = "profile.txt";       ///< For the table, in the output folder. If it is empty there is none.
  std::string trace_filename = "trace.json";  ///< For the trace, likewise.
};

/// Measures the first updates of a run, fresh or resumed, module by module, and writes a table and a trace for
/// Perfetto. What extensions do in between, such as evaluating, is left out.
class RENSHU_API ProfileReport : public Extension {
 public:
  /// Throws ArgumentError if a count is out of range.
  explicit ProfileReport(ProfileReportOptions options = {});

  /// The figures. Empty until the last step has been measured, or the run has ended.
  const Analysis& analysis() const noexcept { return analysis_; }

  ExtendOptions defaults() const override;
  void initialize(Trainer& trainer) override;
  void run(Trainer& trainer) override;
  void on_error(Trainer& trainer, const std::exception_ptr& error) override;
  void finalize(Trainer& trainer) override;

 private:
  class Watcher;

  ProfileReportOptions options_;
  std::shared_ptr<Watcher> watcher_;
  Analysis analysis_;
};

}  // namespace renshu
