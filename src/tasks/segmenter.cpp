#include <algorithm>
#include <cctype>
#include <set>

#include <renshu/core/interruption.hpp>
#include <renshu/tasks/segmentation.hpp>
#include <renshu/vision/image.hpp>

#include "tasks/image_data.hpp"
#include "tasks/job_results.hpp"
#include "tasks/mask_judge.hpp"
#include "tasks/messages.hpp"
#include "tasks/run_folder.hpp"

namespace renshu {
namespace {

namespace fs = std::filesystem;
using tasks::NetworkModel;

constexpr std::string_view mask_ending = "_prediction.png";
constexpr std::string_view overlay_ending = "_overlay.png";

/// One spelling for each file, as far as links allow.
fs::path resolved(const fs::path& path) {
  std::error_code error;
  const fs::path real = fs::weakly_canonical(fs::absolute(path), error);
  return error ? fs::absolute(path).lexically_normal() : real;
}

/// Some drives tell no case apart.
std::string folded(const fs::path& path) {
  std::string text = path.string();
  std::ranges::transform(text, text.begin(),
                         [](unsigned char letter) { return static_cast<char>(std::tolower(letter)); });
  return text;
}

/// Gives each image the names of its results.
class ResultNames {
 public:
  explicit ResultNames(fs::path out) : out_(std::move(out)), real_out_(resolved(out_) / "") {}

  /// A folder's images keep their places within it. What an earlier call has written there is no input.
  void add(const fs::path& input) {
    if (std::error_code ignored; !fs::is_directory(input, ignored)) {
      add_image(input, input.filename());
      return;
    }
    std::vector<fs::path> images = list_images(input);
    std::erase_if(images, [&](const fs::path& image) { return is_earlier_result(image, input); });
    if (images.empty()) throw InputError{fmt::format("{} holds no JPEG, PNG or WebP images", input.string())};
    for (const fs::path& image : images) add_image(image, image.lexically_relative(input));
  }

  std::vector<SegmentedFile> checked() && {
    for (const SegmentedFile& file : files_) {
      for (const fs::path& result : {file.mask, file.overlay}) {
        if (tasks::is_present(result) && folded_inputs_.contains(folded(resolved(result)))) {
          throw ArgumentError{fmt::format("a result of {} would overwrite the input {}; choose another --out",
                                          file.input.string(), result.string())};
        }
      }
    }
    return std::move(files_);
  }

 private:
  bool is_earlier_result(const fs::path& image, const fs::path& folder) const {
    const std::string name = image.filename().string();
    const auto is_in_out = [&](const fs::path& path) {
      return (resolved(path) / "").string().starts_with(real_out_.string());
    };
    return (name.ends_with(mask_ending) || name.ends_with(overlay_ending)) && is_in_out(image) && !is_in_out(folder);
  }

  void add_image(const fs::path& image, fs::path name) {
    if (!inputs_.insert(resolved(image)).second) return;
    folded_inputs_.insert(folded(resolved(image)));
    const std::string stem = (out_ / name.replace_extension()).string();
    std::string unique = stem;
    for (int number = 2; !stems_.insert(folded(unique)).second; ++number) unique = fmt::format("{}-{}", stem, number);
    files_.push_back(
        {.input = image, .mask = unique + std::string{mask_ending}, .overlay = unique + std::string{overlay_ending}});
  }

  fs::path out_;
  fs::path real_out_;
  std::set<fs::path> inputs_;
  std::set<std::string> folded_inputs_;
  std::set<std::string> stems_;
  std::vector<SegmentedFile> files_;
};

void check_scale(double scale, double base_scale) {
  const double whole = scale * base_scale;
  const std::string range = base_scale == 1 ? "from 1/64 to 8"
                                            : fmt::format("from {:g} to {:g}, since the model's base scale is {}",
                                                          1 / (64 * base_scale), 8 / base_scale, base_scale);
  tasks::require(whole >= 1.0 / 64 && whole <= 8, "--scales", range, scale);
}

/// Whether a path that is not there yet was meant for a file.
bool is_named_like_a_file(const fs::path& path) {
  const std::set<std::string> suffixes{".bmp", ".csv", ".gif", ".jpeg", ".jpg", ".json", ".jsonl", ".npy",
                                       ".npz", ".png", ".tif", ".tiff", ".tsv", ".txt",  ".webp"};
  return suffixes.contains(folded(path.extension()));
}

/// Masks are read as in the training, unless the user says otherwise.
SegmentationDataOptions reading_for(const NetworkModel& model, SegmentationDataOptions options) {
  if (!options.ignore_label) options.ignore_label = model.masks.ignore_label;
  if (!options.labels_file.empty()) return options;
  if (options.labels.empty()) options.labels = model.config.labels;
  if (options.colors.empty()) options.colors = model.masks.data_colors;
  if (options.ignored_colors.empty()) options.ignored_colors = model.masks.ignored_colors;
  return options;
}

/// Classes go by their numbers, so a name that has moved would be scored as another.
void check_classes(const std::vector<std::string>& given, const std::vector<std::string>& known) {
  if (given.size() > known.size()) {
    throw ArgumentError{fmt::format("{} classes are given, but the model has {}", given.size(), known.size())};
  }
  for (std::size_t id = 0; id < given.size(); ++id) {
    const auto place = std::ranges::find(known, given[id]);
    if (place == known.end() || known[id] == given[id]) continue;
    throw ArgumentError{
        fmt::format("'{}' is given as class {}, but is class {} in the model", given[id], id, place - known.begin())};
  }
}

}  // namespace

Segmenter::Segmenter(const std::string& model, const SegmenterOptions& options)
    : shows_progress_(options.show_progress) {
  for (const double scale : options.scales) tasks::check_positive(std::optional{scale}, "--scales");
  std::optional<NetworkModel> opened = NetworkModel::open(model, options.hub);
  if (!opened) tasks::refuse_missing_model(model);
  if (!is_deeplab(opened->config.architecture)) {
    throw InputError{fmt::format("{} classifies whole images, and cannot segment them", model)};
  }
  for (const double scale : options.scales) check_scale(scale, opened->masks.base_scale);
  if (options.output_stride) opened->change_output_stride(*options.output_stride);
  opened->network->to(options.device);
  inference_ = inference_for(*opened, {.scales = options.scales, .flip = options.flip, .tile = options.tile});
  model_ = std::make_shared<const NetworkModel>(*std::move(opened));
}

const std::vector<std::string>& Segmenter::labels() const { return model_->config.labels; }

const std::vector<Color>& Segmenter::colors() const { return model_->masks.colors; }

Tensor Segmenter::predict(const Tensor& image) const {
  const bool is_grey = image.defined() && image.rank() == 3 && image.size(0) == 1;
  const std::int64_t channels = model_->config.backbone.image_channels;
  return mask_of(*model_, is_grey ? image.expand({channels, image.size(1), image.size(2)}) : image, inference_);
}

Tensor Segmenter::predict(const fs::path& file) const { return predict(read_image(file)); }

void Segmenter::predict_files(const std::vector<fs::path>& inputs, const fs::path& out,
                              const std::function<void(const SegmentedFile&)>& done) const {
  if (std::error_code ignored;
      out.empty() || (tasks::is_present(out) ? !fs::is_directory(out, ignored) : is_named_like_a_file(out))) {
    throw ArgumentError{fmt::format("--out must name a folder, since each image gets NAME{} and NAME{}, but is '{}'",
                                    mask_ending, overlay_ending, out.string())};
  }
  ResultNames names{out};
  for (const fs::path& input : inputs) names.add(input);
  const std::vector<SegmentedFile> files = std::move(names).checked();
  std::int64_t unread = 0;
  for (SegmentedFile file : files) {
    throw_if_interrupted();
    Tensor image;
    try {
      image = read_image(file.input);
    } catch (const InputError& error) {
      if (files.size() == 1) throw;
      log_message(LogLevel::error, "tasks", error.what());
      ++unread;
      continue;
    }
    const Tensor mask = predict(image);
    write_file(file.mask, encode_mask(mask, colors()));
    write_image(file.overlay, overlay_mask(image, mask, colors()));
    file.size = {mask.size(0), mask.size(1)};
    file.class_pixels.resize(labels().size());
    for (const std::uint8_t label : mask.values<std::uint8_t>()) ++file.class_pixels[label];
    if (done) done(file);
  }
  if (unread > 0) throw InputError{fmt::format("{} of the {} images could not be read", unread, files.size())};
}

Evaluation Segmenter::evaluate(const fs::path& data, const std::string& split,
                               const SegmentationDataOptions& options) const {
  SegmentationData loaded = load_segmentation_split(data, split, reading_for(*model_, options));
  check_classes(loaded.labels, labels());
  SegmentationSplit images = tasks::split_for_evaluation(std::move(loaded), data);
  const tasks::MaskJudge judge{*model_, std::move(images), inference_};
  // The network is in evaluation mode for good, and setting that again would race with other threads.
  judge.evaluator(make<Module>(), shows_progress_).evaluate();
  Evaluation evaluation = judge.evaluation();
  tasks::warn_of_one_class(evaluation);
  return evaluation;
}

}  // namespace renshu
