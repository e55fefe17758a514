#include "tasks/mask_judge.hpp"

#include <algorithm>

#include <renshu/ops/loss.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/tensor/creation.hpp>
#include <renshu/vision/image.hpp>

#include "tasks/training_job.hpp"

namespace renshu::tasks {
namespace {

constexpr std::size_t most_images = 6;
constexpr std::int64_t image_side = 480;

/// A class whose pixels are ignored is never the answer, so it does not count in a mean over classes either.
PixelNetwork function_of(const NetworkModel& model) {
  constexpr double out_of_reach = -1e4;
  return [network = model.network, ignored = model.masks.ignore_label.value_or(ignored_pixel)](const Tensor& images) {
    Tensor logits = (*network)(images);
    if (ignored < logits.size(1)) logits.select(1, ignored).fill(out_of_reach);
    return logits;
  };
}

Size2d shown_size(Size2d size) {
  const std::int64_t side = std::max({size.height, size.width, image_side});
  return {std::max<std::int64_t>(size.height * image_side / side, 1),
          std::max<std::int64_t>(size.width * image_side / side, 1)};
}

}  // namespace

SegmentImageOptions inference_for(const NetworkModel& model, SegmentImageOptions options) {
  for (double& scale : options.scales) scale *= model.masks.base_scale;
  options.alignment = model.config.backbone.output_stride;
  options.statistics = model.config.input.statistics;
  return options;
}

Tensor mask_of(const NetworkModel& model, const Tensor& image, const SegmentImageOptions& inference) {
  return segment_image(function_of(model), image.to(model.device()), inference);
}

struct MaskJudge::State {
  void add(const Tensor& image, const Tensor& truth) {
    const auto count = [&](const ImageRegion& region, const Tensor& logits) {
      const Tensor rows = logits.flatten(0, 1);
      const Tensor labels = crop(truth, region).flatten();
      const Tensor loss = cross_entropy(rows, labels, {.ignore_label = ignored_pixel, .reduction = Reduction::sum});
      confusion.add(argmax(rows, 1), labels);
      if (loss.device() != Device::meta()) total_loss += loss.item();
    };
    const std::int64_t tile = visit_pixel_logits(function_of(model), image, inference, count);
    if (image.device() != Device::meta()) inference.tile = tile;
  }

  Metrics metrics() const {
    double right = 0;
    for (std::int64_t label = 0; label < confusion.classes(); ++label) {
      right += static_cast<double>(confusion.count(label, label));
    }
    const auto pixels = static_cast<double>(std::max<std::int64_t>(confusion.total(), 1));
    return {{"accuracy", right / pixels}, {"loss", total_loss / pixels}, {"miou", confusion.mean_scores().iou}};
  }

  /// As bytes, which are a quarter of a normalized image, and only a tile of which is ever normalized.
  Example example(std::int64_t index) const {
    const MaskedImageFile& sample = split.samples[static_cast<std::size_t>(index)];
    return {read_image(sample.image), read_mask(sample.mask, split.coding)};
  }

  NetworkModel model;
  SegmentationSplit split;
  SegmentImageOptions inference;
  ConfusionMatrix confusion{std::ssize(model.config.labels), ignored_pixel};
  double total_loss = 0;
  bool has_judged = false;
};

MaskJudge::MaskJudge(NetworkModel model, SegmentationSplit split, SegmentImageOptions inference)
    : state_(std::make_shared<State>(
          State{.model = std::move(model), .split = std::move(split), .inference = std::move(inference)})) {
  state_->model.masks.ignore_label = state_->split.coding.ignore_label;
}

Evaluator MaskJudge::evaluator(std::shared_ptr<Module> module, bool shows_progress) const {
  const auto& samples = state_->split.samples;
  const auto largest =
      std::ranges::max_element(samples, {}, [](const auto& sample) { return sample.size.height * sample.size.width; });
  const Dataset images =
      Dataset::from_function(
          std::ssize(samples), [state = state_](std::int64_t index) { return state->example(index); },
          segmentation_dataset(state_->split).fingerprint())
          .with_largest(largest - samples.begin());
  const Iterator one_by_one{images,
                            {.repeat = false,
                             .shuffle = false,
                             .collate = [](const std::vector<Example>& one) { return Batch{one.front(), 1}; },
                             .loader_threads = std::min(loader_threads(), 1)}};
  const auto before = [state = state_] {
    state->confusion.clear();
    state->total_loss = 0;
  };
  const auto after = [state = state_] {
    state->has_judged = true;
    Metrics reported;
    for (const auto& [key, value] : state->metrics()) reported["main/" + key] = value;
    return reported;
  };
  const auto join = [state = state_](const Communicator& ranks) {
    state->confusion.join(ranks);
    state->total_loss = ranks.sum(full({}, state->total_loss, DType::f64, Device::cpu())).item();
  };
  const Device device = state_->model.device();
  return {one_by_one,
          std::move(module),
          {.device = device,
           .step = [state = state_](const Batch& batch) { state->add(batch[0], batch[1]); },
           .before = before,
           .show_progress = shows_progress,
           .after = after,
           .join = join}};
}

bool MaskJudge::has_judged() const { return state_->has_judged; }

Evaluation MaskJudge::evaluation() const {
  return {.metrics = state_->metrics(),
          .samples = std::ssize(state_->split.samples),
          .labels = state_->model.config.labels,
          .confusion = state_->confusion,
          .colors = state_->model.masks.colors};
}

std::vector<SegmentedImage> MaskJudge::images() const {
  const EvalMode mode{*state_->model.network};
  const auto& samples = state_->split.samples;
  const std::size_t count = std::min(samples.size(), most_images);
  std::vector<SegmentedImage> images;
  for (std::size_t number = 0; number < count; ++number) {
    const std::size_t index = number * samples.size() / count;
    const auto [image, truth] = state_->example(static_cast<std::int64_t>(index)).unpack<2>();
    const Size2d size = shown_size(samples[index].size);
    images.push_back({.place = samples[index].image.filename().string(),
                      .image = resize_image(image, size),
                      .truth = resize_mask(truth, size),
                      .prediction = resize_mask(mask_of(state_->model, image, state_->inference), size)});
  }
  return images;
}

}  // namespace renshu::tasks
