#pragma once

#include <optional>
#include <string>
#include <vector>

#include <renshu/train/summary.hpp>

namespace renshu {

class Trainer;

/// Rows of interval means, each with "epoch", "iteration" and "elapsed_time": the state of a log or a plot.
class RENSHU_API History {
 public:
  /// Keeps `keys`, or all if there are none.
  explicit History(std::vector<std::string> keys = {}) : keys_(std::move(keys)) {}

  /// Adds the trainer's observation to the open interval.
  void observe(const Trainer& trainer);
  /// Ends the interval with a row, and returns it for editing. At the end of a run the interval stays open and the row
  /// is not saved, so a run that is resumed logs what an unbroken one would have.
  Metrics& add_row(const Trainer& trainer);
  /// The rows so far.
  const std::vector<Metrics>& rows() const noexcept { return rows_; }
  /// The rows as a JSON array. Numbers that are not finite are the strings "NaN", "Infinity" and "-Infinity".
  std::string json() const;
  /// Saves or restores the rows and the open interval.
  void serialize(Archive archive);

 private:
  void add_observation(Summary& summary, const Trainer& trainer) const;

  std::vector<std::string> keys_;
  Summary open_;
  std::vector<Metrics> rows_;
  Metrics unedited_row_;  // The last row as `add_row` returned it, so that one that grows is not edited twice.
  std::optional<std::vector<Metrics>> rows_before_closing_;
};

}  // namespace renshu
