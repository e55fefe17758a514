#pragma once

#include <cstdint>
#include <iosfwd>
#include <vector>

#include <renshu/train/extension.hpp>

namespace renshu {

/// Options of `ProgressBar`.
struct ProgressBarOptions {
  double plain_interval = 30;   ///< The seconds between lines when there is no terminal.
  int bar_length = 30;          ///< The bar's characters, if the terminal has room.
  std::ostream* out = nullptr;  ///< Prints plain lines here instead of to stderr. It must outlive the run.
};

/// Shows progress, speed and time left on stderr: as one line that is redrawn on a terminal, and otherwise as an
/// occasional plain line without escape codes.
class RENSHU_API ProgressBar : public Extension {
 public:
  /// Checks the options.
  explicit ProgressBar(const ProgressBarOptions& options = {});

  ExtendOptions defaults() const override { return {.lead_only = true}; }
  void initialize(Trainer& trainer) override;
  void run(Trainer& trainer) override;
  void finalize(Trainer& trainer) override;

 private:
  struct Sample {
    double seconds;
    std::int64_t iteration;
    double progress;
  };
  static Sample sample_of(const Trainer& trainer);
  std::string describe(const Trainer& trainer) const;

  ProgressBarOptions options_;
  bool redraws_ = false;
  std::vector<Sample> recent_;
};

}  // namespace renshu
