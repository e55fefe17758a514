#pragma once

#include <string>
#include <vector>

#include <renshu/train/extension.hpp>
#include <renshu/train/history.hpp>

namespace renshu {

/// Options of `PlotReport`.
struct PlotReportOptions {
  std::string x_key = "iteration";    ///< "iteration", "epoch", "elapsed_time", or a reported key.
  std::string filename = "plot.svg";  ///< In the output folder. It must end in ".svg".
  bool markers = true;                ///< Marks each point, while there are few.
  bool grid = true;                   ///< Draws grid lines.
};

/// Draws the interval means of some keys as an SVG chart, anew every epoch and at the end.
class RENSHU_API PlotReport : public Extension {
 public:
  /// One line per key.
  explicit PlotReport(std::vector<std::string> y_keys, PlotReportOptions options = {});

  ExtendOptions defaults() const override { return {.trigger = epochs(1), .at_end = true, .lead_only = true}; }
  void observe(const Trainer& trainer) override { history_.observe(trainer); }
  void run(Trainer& trainer) override;
  void serialize(Archive archive) override { history_.serialize(archive); }

 private:
  std::vector<std::string> y_keys_;
  PlotReportOptions options_;
  History history_;
};

}  // namespace renshu
