#include <renshu/tasks/text_classification.hpp>

#include "labelling.hpp"

namespace renshu::cli {
namespace {

class TextClassification final : public LabellingFront {
 public:
  using LabellingFront::LabellingFront;

  Task task() const override { return Task::text_classification; }

  std::vector<Flag> flags(Use use) override {
    if (use == Use::train) return flags::of(options_);
    if (use == Use::inspect) return only(flags::of(classifier_), {"--max-length", "--mecab-dic"});
    std::vector<Flag> all = flags::of(options_.table);
    add_flags_if(use != Use::predict, all, flags::of_labels(options_.table));
    add_flags_if(use == Use::check, all,
                 only(flags::of(options_), {"--regression", "--classification", "--val-share"}));
    add_flags_if(use != Use::check, all, flags::of(classifier_));
    return all;
  }

  Evaluation train(const TrainSettings& settings) const override {
    return train_text_classification(settings, options_);
  }
  MemoryPlan plan(const TrainSettings& settings) const override { return plan_text_classification(settings, options_); }
  DataCheck check(const TrainSettings& settings) const override {
    return check_text_classification(settings, options_);
  }

  Evaluation evaluate(const std::string& model, const CommonSettings& common, const std::filesystem::path& data,
                      const std::string& split) const override {
    return open(model, common).evaluate(data, split, options_.table);
  }

  std::function<Answers(const std::string&)> predictor(const std::string& model,
                                                       const CommonSettings& common) const override {
    return [classifier = open(model, common), table = options_.table](const std::string& input) {
      if (std::error_code error; input != "-" && !std::filesystem::exists(input, error) && !error) {
        throw InputError{"there is no file '" + input + "'; to label a text, write it to standard input and give -"};
      }
      TextRows rows = classifier.read_texts(input, table);
      std::vector<Prediction> predictions = classifier.predict_all(rows.texts, rows.pairs);
      return Answers{.labels = classifier.labels(), .predictions = std::move(predictions), .rows = std::move(rows)};
    };
  }

  Analysis analyze(const std::string& model, const CommonSettings& common, std::int64_t batch_size,
                   const AnalysisOptions& options) const override {
    return open(model, common).analyze(batch_size, options);
  }

 private:
  TextClassifier open(const std::string& model, const CommonSettings& common) const {
    TextClassifierOptions options = classifier_;
    options.device = common.device;
    options.hub = hub(!common.quiet);
    return TextClassifier{model, options};
  }

  TextTrainOptions options_;
  TextClassifierOptions classifier_{.device = Device::cpu()};
};

}  // namespace

std::unique_ptr<TaskFront> text_classification_front(const HubOptions& hub) {
  return std::make_unique<TextClassification>(hub);
}

}  // namespace renshu::cli
