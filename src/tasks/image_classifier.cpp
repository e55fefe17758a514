#include <algorithm>
#include <cctype>

#include <renshu/io/tensor_files.hpp>
#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/joining.hpp>
#include <renshu/ops/softmax.hpp>
#include <renshu/tasks/image_classification.hpp>
#include <renshu/tensor/autograd.hpp>
#include <renshu/vision/image.hpp>

#include "tasks/image_input.hpp"
#include "tasks/job_results.hpp"
#include "tasks/judged_classifier.hpp"
#include "tasks/training_job.hpp"

namespace renshu {
namespace {

namespace fs = std::filesystem;
using tasks::ImageInput;
using tasks::ImageModel;

ImageModel open_classifier(const fs::path& path, const HubOptions& hub) {
  const std::optional<tasks::NetworkModel> model = tasks::NetworkModel::open(path.string(), hub);
  if (!model) return ImageModel::open_mlp(path);
  if (is_deeplab(model->config.architecture)) {
    throw InputError{fmt::format("{} segments images, and cannot classify them", path.string())};
  }
  return ImageModel::of(*model);
}

/// By its content; but what is named like an image should fail as one.
bool is_meant_as_image(const fs::path& file) {
  std::string suffix = file.extension().string();
  std::ranges::transform(suffix, suffix.begin(),
                         [](unsigned char letter) { return static_cast<char>(std::tolower(letter)); });
  if (suffix == ".jpg" || suffix == ".jpeg" || suffix == ".png" || suffix == ".webp") return true;
  try {
    read_image_info(file);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

void add_predictions(std::vector<Prediction>& predictions, const ImageModel& model, const Tensor& inputs) {
  const NoGrad no_grad;
  const Tensor probabilities = softmax((*model.network)(inputs.to(model.device()))).to(Device::cpu());
  for (std::int64_t row = 0; row < probabilities.size(0); ++row) {
    std::vector<float> values = probabilities[row].to_vector();
    const auto best = std::ranges::max_element(values);
    predictions.push_back(
        {.label = model.labels[best - values.begin()], .probability = *best, .probabilities = std::move(values)});
  }
}

bool is_like_a_file(const Shape& shape, DType dtype) {
  return dtype == DType::u8 && shape.rank() == 3 && tasks::is_channel_count(shape[0]);
}

/// Whether an array is one image, and not several along its first axis.
bool is_one_image(const ImageModel& model, const Tensor& images) {
  if (model.accepts(images.shape())) return true;
  if (!model.config) return false;
  if (images.rank() == 2) return !model.accepts(tasks::item_shape(images));
  return images.rank() == 3 && model.image_shape[0] == 3 && (images.size(0) == 3 || images.size(2) == 3);
}

std::vector<Prediction> classify_images(const ImageModel& model, const Tensor& images) {
  const ImageInput input_for{model};
  std::vector<Prediction> predictions;
  std::vector<Tensor> inputs;
  for (std::int64_t index = 0; index < images.size(0); ++index) {
    inputs.push_back(input_for(images[index]));
    if (std::ssize(inputs) < inference_batch_size(model) && index + 1 < images.size(0)) continue;
    add_predictions(predictions, model, stack(inputs));
    inputs.clear();
  }
  return predictions;
}

std::vector<Prediction> classify(const ImageModel& model, const Tensor& images, const std::string& source) {
  const Tensor batch = is_one_image(model, images) ? images.unsqueeze(0) : images;
  if (model.config) return classify_images(model, tasks::as_u8_images(batch.to(Device::cpu()), source));
  model.check_batch(batch, source);
  const Tensor pixels = tasks::checked_pixels(batch, source).reshape({batch.size(0), model.image_shape.numel()});
  std::vector<Prediction> predictions;
  for (std::int64_t first = 0; first < pixels.size(0); first += inference_batch_size(model)) {
    const Tensor part = pixels.slice(0, first, first + inference_batch_size(model));
    add_predictions(predictions, model, part.dtype() == DType::u8 ? part / 255 : part);
  }
  return predictions;
}

Dataset idx_dataset(const ImageModel& model, const fs::path& data, const std::string& split) {
  const tasks::ImageSplit loaded = tasks::load_split(data, tasks::find_split(data, split, tasks::SplitUse::evaluation));
  const Dataset examples = checked_examples(loaded, model);
  tasks::say(fmt::format("evaluating on {}, from {}", tasks::counted(examples.size(), "image"), loaded.name));
  return model.config ? ImageInput{model}(examples) : examples;
}

Dataset folder_dataset(const ImageModel& model, const fs::path& data, const std::string& split) {
  return ImageInput{model}(
      tasks::split_for_evaluation(load_image_folder_split(data, split, {.labels = model.labels}), data));
}

}  // namespace

ImageClassifier::ImageClassifier(const std::string& model, const ImageClassifierOptions& options)
    : model_(std::make_shared<const ImageModel>(open_classifier(model, options.hub))) {
  model_->network->to(options.device);
  model_->network->eval();
}

const std::vector<std::string>& ImageClassifier::labels() const { return model_->labels; }

Prediction ImageClassifier::predict(const Tensor& image) const {
  if (is_like_a_file(image.shape(), image.dtype())) return classify_images(*model_, image.unsqueeze(0)).front();
  if (!is_one_image(*model_, image)) {
    throw ShapeError{
        fmt::format("predict takes one image, but got {}; for several, call predict_all", to_string(image.shape()))};
  }
  return predict_all(image).front();
}

Prediction ImageClassifier::predict(const fs::path& file) const { return predict(read_image(file)); }

std::vector<Prediction> ImageClassifier::predict_all(const Tensor& images) const {
  if (images.rank() == 4 && is_like_a_file(tasks::item_shape(images), images.dtype()) &&
      !model_->accepts(tasks::item_shape(images))) {
    return classify_images(*model_, images.to(Device::cpu()));
  }
  return classify(*model_, images, "the input");
}

std::vector<Prediction> ImageClassifier::predict_all(const fs::path& file) const {
  if (is_meant_as_image(file)) return {predict(file)};
  return classify(*model_, load_tensor(file), file.string());
}

Evaluation ImageClassifier::evaluate(const fs::path& data, const std::string& split) const {
  const bool has_files = tasks::holds_image_files(data);
  const Dataset dataset = has_files ? folder_dataset(*model_, data, split) : idx_dataset(*model_, data, split);
  const tasks::JudgedClassifier judged{*model_};
  const int loaders = has_files || model_->config ? tasks::loader_threads() : 0;
  const Metrics metrics = judged.evaluator_for(dataset, inference_batch_size(*model_), loaders).evaluate();
  return judged.evaluation(tasks::metrics_under(metrics, "main/"), dataset.size());
}

Analysis ImageClassifier::analyze(std::int64_t batch_size, const AnalysisOptions& options) const {
  return model_->analyze(batch_size, options);
}

}  // namespace renshu
