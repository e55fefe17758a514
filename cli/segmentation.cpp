#include <renshu/tasks/segmentation.hpp>

#include "output.hpp"
#include "tasks.hpp"

namespace renshu::cli {
namespace {

constexpr const char* default_out = "predictions";

std::string line_about(const SegmentedFile& file, const std::vector<std::string>& labels, bool as_json) {
  if (!as_json) {
    return for_terminal(file.input.string()) + '\t' + for_terminal(file.mask.string()) + '\t' +
           for_terminal(file.overlay.string()) + '\n';
  }
  Json object{{"input", file.input.string()},
              {"mask", file.mask.string()},
              {"overlay", file.overlay.string()},
              {"height", file.size.height},
              {"width", file.size.width}};
  for (std::size_t id = 0; id < labels.size(); ++id) object["class_pixels"][labels[id]] = file.class_pixels[id];
  return json_line(object);
}

class Segmentation final : public TaskFront {
 public:
  using TaskFront::TaskFront;

  Task task() const override { return Task::segmentation; }

  std::vector<Flag> flags(Use use) override {
    if (use == Use::train) return flags::of(options_);
    if (use == Use::inspect) return flags::of(analysis_);
    std::vector<Flag> all;
    add_flags_if(use == Use::check, all, only(flags::of(options_), {"--val-share"}));
    add_flags_if(use != Use::predict, all, flags::of(options_.masks));
    add_flags_if(use != Use::check, all, flags::of(segmenter_));
    return all;
  }

  Evaluation train(const TrainSettings& settings) const override { return train_segmentation(settings, options_); }
  MemoryPlan plan(const TrainSettings& settings) const override { return plan_segmentation(settings, options_); }
  DataCheck check(const TrainSettings& settings) const override { return check_segmentation(settings, options_); }

  Evaluation evaluate(const std::string& model, const CommonSettings& common, const std::filesystem::path& data,
                      const std::string& split) const override {
    return open(model, common).evaluate(data, split, options_.masks);
  }

  void predict(const PredictRequest& request, const CommonSettings& common) const override {
    const Segmenter model = open(request.model, common);
    model.predict_files({request.inputs.begin(), request.inputs.end()}, request.out.empty() ? default_out : request.out,
                        [&](const SegmentedFile& file) { print(line_about(file, model.labels(), request.json)); });
  }

  Analysis analyze(const std::string& model, const CommonSettings& common, std::int64_t batch_size,
                   const AnalysisOptions& options) const override {
    return analyze_images(model, analysis_, common, hub(!common.quiet), batch_size, options);
  }

 private:
  Segmenter open(const std::string& model, const CommonSettings& common) const {
    SegmenterOptions options = segmenter_;
    options.device = common.device;
    options.hub = hub(!common.quiet);
    options.show_progress = !common.quiet;
    return Segmenter{model, options};
  }

  SegmentationTrainOptions options_;
  SegmenterOptions segmenter_{.device = Device::cpu()};
  ImageAnalysisOptions analysis_{.device = Device::cpu()};
};

}  // namespace

std::unique_ptr<TaskFront> segmentation_front(const HubOptions& hub) { return std::make_unique<Segmentation>(hub); }

}  // namespace renshu::cli
