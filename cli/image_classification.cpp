

#include <renshu/tasks/image_classification.hpp>
#include <renshu/vision/image.hpp>

#include "labelling.hpp"

namespace renshu::cli {
namespace {

class ImageClassification final : public LabellingFront {
 public:
  using LabellingFront::LabellingFront;

  Task task() const override { return Task::image_classification; }

  std::vector<Flag> flags(Use use) override {
    if (use == Use::inspect) return only(flags::of(analysis_), {"--image-size", "--classes", "--width"});
    if (use == Use::check) return only(flags::of(options_), {"--val-share", "--labels"});
    return use == Use::train ? flags::of(options_) : std::vector<Flag>{};
  }

  Evaluation train(const TrainSettings& settings) const override {
    return train_image_classification(settings, options_);
  }
  MemoryPlan plan(const TrainSettings& settings) const override {
    return plan_image_classification(settings, options_);
  }
  DataCheck check(const TrainSettings& settings) const override {
    return check_image_classification(settings, options_);
  }

  Evaluation evaluate(const std::string& model, const CommonSettings& common, const std::filesystem::path& data,
                      const std::string& split) const override {
    return open(model, common).evaluate(data, split);
  }

  Analysis analyze(const std::string& model, const CommonSettings& common, std::int64_t batch_size,
                   const AnalysisOptions& options) const override {
    return analyze_images(model, analysis_, common, hub(!common.quiet), batch_size, options);
  }

 private:
  std::function<Answers(const std::string&)> predictor(const std::string& model,
                                                       const CommonSettings& common) const override {
    return [classifier = open(model, common)](const std::string& input) {
      return Answers{.labels = classifier.labels(),
                     .predictions = classifier.predict_all(std::filesystem::path{input})};
    };
  }

  std::vector<std::string> files_in(const std::string& input) const override {
    if (std::error_code ignored; !std::filesystem::is_directory(input, ignored)) return {input};
    const std::vector<std::filesystem::path> images = list_images(input);
    if (images.empty()) throw InputError{input + " holds no JPEG, PNG or WebP images"};
    return {images.begin(), images.end()};
  }

  ImageClassifier open(const std::string& model, const CommonSettings& common) const {
    return ImageClassifier{model, {.device = common.device, .hub = hub(!common.quiet)}};
  }

  ImageTrainOptions options_;
  ImageAnalysisOptions analysis_{.device = Device::cpu()};
};

}  // namespace

std::unique_ptr<TaskFront> image_classification_front(const HubOptions& hub) {
  return std::make_unique<ImageClassification>(hub);
}

}  // namespace renshu::cli
