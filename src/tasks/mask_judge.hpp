#pragma once

#include <memory>

#include <renshu/tasks/results.hpp>
#include <renshu/train/extensions/evaluator.hpp>
#include <renshu/vision/inference.hpp>
#include <renshu/vision/segmentation_data.hpp>

#include "tasks/network_model.hpp"

namespace renshu::tasks {

/// `options`, with what a DeepLab itself decides: its base scale, its stride and its statistics.
SegmentImageOptions inference_for(const NetworkModel& model, SegmentImageOptions options = {});
/// The mask that a DeepLab, which is in evaluation mode, gives an image.
Tensor mask_of(const NetworkModel& model, const Tensor& image, const SegmentImageOptions& inference);

/// Scores a DeepLab on whole images, one at a time. A cheap handle: copies share the latest evaluation.
class MaskJudge {
 public:
  MaskJudge(NetworkModel model, SegmentationSplit split, SegmentImageOptions inference);

  /// It puts `module` in evaluation mode while it works.
  Evaluator evaluator(std::shared_ptr<Module> module, bool shows_progress) const;
  /// Whether that has run.
  bool has_judged() const;
  /// What it found when it last did.
  Evaluation evaluation() const;
  /// A few of the images, small, with their masks.
  std::vector<SegmentedImage> images() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace renshu::tasks
