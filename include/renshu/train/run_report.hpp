#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <renshu/train/confusion_matrix.hpp>
#include <renshu/train/report.hpp>
#include <renshu/vision/mask.hpp>

namespace renshu {

/// One sample that a model got wrong.
struct Mistake {
  std::string place{};               ///< Where to find it, such as a file and a line.
  std::vector<std::string> texts{};  ///< The input: one text, or a pair.
  std::string label{};               ///< The right answer.
  std::string prediction{};          ///< The model's.
  double severity = 0;               ///< The probability that the model gave its answer, or a regression's error.
};

/// An image with its two masks, at the size in which a page is to hold them.
struct SegmentedImage {
  std::string place{};  ///< Where to find it, such as a file.
  Tensor image{};       ///< The input.
  Tensor truth{};       ///< The right mask.
  Tensor prediction{};  ///< The model's.
};

/// What a page about a run shows. A part that is left empty is left out.
struct RunReport {
  std::string title = "Training run";                           ///< The heading.
  std::vector<std::pair<std::string, std::string>> settings{};  ///< Names and values, in the order to show.
  std::vector<Metrics> log{};                                   ///< The rows of a `LogReport`, for the curves.
  Metrics metrics{};                                            ///< The final figures.
  std::vector<std::string> labels{};                            ///< The names of the classes. By default their numbers.
  ConfusionMatrix confusion{};                                  ///< The source of the scores per class, too.
  std::vector<Mistake> mistakes{};       ///< In the order to show. Without classes they are a regression's.
  std::string metrics_note{};            ///< A sentence on what the final figures describe.
  std::vector<SegmentedImage> images{};  ///< Each is shown as three side by side.
  std::vector<Color> colors{};           ///< Of the classes in their masks. By default PASCAL's.
};

/// The report as one HTML page that needs no script and no other file. It stays small however long the log, and beyond
/// 200 classes shows only the weakest and the most confused. Throws ArgumentError if labels and classes differ in
/// number.
RENSHU_API std::string to_html(const RunReport& report);

}  // namespace renshu
