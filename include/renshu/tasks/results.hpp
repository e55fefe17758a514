#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <renshu/text/text_data.hpp>
#include <renshu/train/run_report.hpp>

namespace renshu {

/// How a model did on some data.
struct Evaluation {
  Metrics metrics;                    ///< Under plain keys, such as "accuracy" and "loss".
  std::int64_t samples;               ///< How many samples were judged.
  std::vector<std::string> labels{};  ///< The names of the classes.
  ConfusionMatrix confusion{};        ///< What each class was taken for, and so its scores.
  std::vector<Mistake> mistakes{};    ///< Of texts: the 20 most confident mistakes, or a regression's largest errors.
  std::vector<SegmentedImage> images{};  ///< Of a segmentation's training: a few images, small, with their masks.
  std::vector<Color> colors{};           ///< Of a segmentation: each class's.
};

/// The evaluation as "key = value" lines, as in a run's eval_results.txt. A segmentation's has each class's IoU.
RENSHU_API std::string to_string(const Evaluation& evaluation);

/// A model's answer for one input. A regression gives only the score.
struct Prediction {
  std::string label{};                 ///< The most likely class.
  float probability = 0;               ///< Of that class.
  std::vector<float> probabilities{};  ///< Of every class, in the order of the model's labels.
  float score = 0;                     ///< A regression's answer.
};

/// What a look at a training's data found.
struct DataCheck {
  std::vector<DataProblem> problems{};  ///< All of them. A training starts only if none is an error.
  std::string summary{};                ///< What a training would take, in lines of text.
  std::int64_t train_samples = 0;       ///< How many sound samples there are to train on.
  std::int64_t validation_samples = 0;  ///< The same to validate on.
  std::vector<std::string> labels{};    ///< The names of the classes.
};

}  // namespace renshu
