#pragma once

#include <memory>
#include <string>
#include <vector>

#include <renshu/tasks/results.hpp>
#include <renshu/train/classifier.hpp>
#include <renshu/train/extensions/evaluator.hpp>

#include "tasks/image_model.hpp"

namespace renshu::tasks {

/// An image classifier with its loss, and the confusion matrix of its latest evaluation.
struct JudgedClassifier {
  explicit JudgedClassifier(const ImageModel& model)
      : labels(model.labels),
        confusion(std::make_shared<ConfusionMatrix>(std::ssize(model.labels))),
        classifier(make<Classifier>(model.network, ClassifierOptions{.confusion = confusion})) {}

  Evaluator evaluator_for(const Dataset& dataset, std::int64_t batch_size, int loader_threads) const {
    return {Iterator{dataset,
                     {.batch_size = batch_size, .repeat = false, .shuffle = false, .loader_threads = loader_threads}},
            classifier,
            {.before = [matrix = confusion] { matrix->clear(); },
             .join = [matrix = confusion](const Communicator& ranks) { matrix->join(ranks); }}};
  }

  Evaluation evaluation(Metrics metrics, std::int64_t samples) const {
    return {.metrics = std::move(metrics), .samples = samples, .labels = labels, .confusion = *confusion};
  }

  std::vector<std::string> labels;
  std::shared_ptr<ConfusionMatrix> confusion;
  std::shared_ptr<Classifier> classifier;
};

}  // namespace renshu::tasks
