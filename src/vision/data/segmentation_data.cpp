#include <algorithm>
#include <numeric>
#include <utility>

#include <renshu/vision/segmentation_data.hpp>

#include "core/escape.hpp"
#include "core/format.hpp"
#include "data/splits.hpp"
#include "data/table/cell_text.hpp"
#include "data/table/problems.hpp"
#include "io/checksum.hpp"
#include "io/readable_text.hpp"
#include "vision/data/file_facts.hpp"
#include "vision/data/mask_coding.hpp"
#include "vision/data/segmentation_layout.hpp"
#include "vision/image/orientation.hpp"

namespace renshu {
namespace detail {
namespace {

namespace fs = std::filesystem;

void check_options(const SegmentationDataOptions& options) {
  if (const auto fault = find_fault({options.labels, options.colors}))
    fail<ArgumentError>("--labels: {}", fault->cause);
  const std::size_t count = std::max(options.labels.size(), options.colors.size());
  if (count == 1 || count > ignored_pixel) {
    fail<ArgumentError>("--labels must name from 2 to {} classes, with any background, but it names {}", ignored_pixel,
                        count);
  }
  if (!options.labels.empty() && !options.colors.empty() && options.labels.size() != options.colors.size()) {
    fail<ArgumentError>("there are {} labels but {} colours", options.labels.size(), options.colors.size());
  }
  if (options.ignore_label && (*options.ignore_label < 0 || *options.ignore_label > 255)) {
    fail<ArgumentError>("--ignore-label must be from 0 to 255, but it is {}", *options.ignore_label);
  }
}

std::vector<std::string> numbers_as_names(std::int64_t count) {
  std::vector<std::string> names(static_cast<std::size_t>(count));
  for (int id = 0; std::string & name : names) name = std::to_string(id++);
  return names;
}

/// What the options say of the classes, and for the rest what the file does.
ClassList classes_of(const SegmentationDataOptions& options, const fs::path& root, const fs::path& given,
                     Problems& problems) {
  std::optional<fs::path> file = options.labels_file.empty() ? find_labels_file(root) : options.labels_file;
  if (!file) file = find_labels_file(given);
  ClassList listed = file ? read_class_list(*file) : ClassList{};
  listed.ignored_colors.insert(listed.ignored_colors.end(), options.ignored_colors.begin(),
                               options.ignored_colors.end());
  ClassList classes{options.labels, options.colors, listed.ignored_colors};
  if (classes.names.empty() && classes.colors.empty()) return listed;
  if (classes.names.empty()) {
    classes.names =
        listed.names.size() == classes.colors.size() ? listed.names : numbers_as_names(std::ssize(classes.colors));
  }
  const bool is_reordered = listed.names != classes.names && std::ranges::is_permutation(listed.names, classes.names);
  if (classes.colors.empty() && listed.colors.size() == classes.names.size()) {
    for (std::size_t id = 0; id < classes.names.size(); ++id) {
      classes.colors.push_back(
          listed.colors[is_reordered ? std::ranges::find(listed.names, classes.names[id]) - listed.names.begin() : id]);
    }
  }
  if (!listed.names.empty() && listed.names != classes.names) {
    problems.push_back({file.value_or(root), 0,
                        (is_reordered ? "its order of the classes is not the one in use, which is "
                                      : "its classes are not those in use, which are ") +
                            some_names(classes.names),
                        false});
  }
  return classes;
}

/// What is wrong with how a mask lies on its image.
std::optional<DataProblem> misfit(const MaskedImageFile& sample, const ImageInfo& image, const ImageInfo& mask) {
  const std::string name = shown(sample.image.filename().string());
  const bool is_only_image_turned = image.orientation != 1 && mask.orientation == 1;
  if (image.size == mask.size) {
    if (!is_only_image_turned || turned(image.size, image.orientation) != image.size) return std::nullopt;
    return DataProblem{sample.mask, 0,
                       detail::format("its image {} is turned or mirrored by its EXIF orientation {}; see that the "
                                      "mask was drawn on the upright image",
                                      name, image.orientation),
                       false};
  }
  const std::string sizes = detail::format("the mask is {} pixels, but its image {} is {}", size_text(mask.size), name,
                                           size_text(image.size));
  if (mask.size != Size2d{image.size.width, image.size.height}) return DataProblem{sample.mask, 0, sizes};
  if (!is_only_image_turned || !swaps_sides(image.orientation)) {
    return DataProblem{sample.mask, 0, sizes + "; one of them seems to be rotated"};
  }
  return DataProblem{
      sample.mask, 0,
      detail::format("{} once its EXIF orientation {} has rotated it; rotate the mask too, or remove that tag", sizes,
                     image.orientation)};
}

Paths images_of(const SegmentationSplit& split) {
  Paths files;
  for (const MaskedImageFile& sample : split.samples) files.push_back(sample.image);
  return files;
}

std::string share_text(std::int64_t part, std::int64_t whole) {
  if (part == 0) return "-";
  const double percent = 100 * static_cast<double>(part) / static_cast<double>(whole);
  return percent < 0.005 ? "<0.01%" : detail::format("{:.2f}%", percent);
}

class SegmentationReader {
 public:
  SegmentationReader(DataPaths paths, const SegmentationDataOptions& options)
      : paths_(std::move(paths)), options_(options) {
    check_options(options);
  }

  SegmentationData read(FunctionRef<ChosenSplits(const DataPaths&)> choose) {
    attempt([&] {
      const fs::path given = std::exchange(paths_.data, find_segmentation_root(paths_.data));
      if (!paths_.val.empty()) paths_.val = find_segmentation_root(paths_.val);
      data_.summary = detail::format("{}:\n", paths_.data);
      std::optional<ClassList> classes;
      attempt([&] { classes = classes_of(options_, paths_.data, given, data_.problems); });
      const ChosenSplits chosen = choose(paths_);
      data_.problems.insert(data_.problems.end(), chosen.warnings.begin(), chosen.warnings.end());
      if (chosen.train) data_.train = list(*chosen.train, "train");
      if (chosen.validation) data_.validation = list(*chosen.validation, chosen.train ? "val" : "all");
      examine();
      if (classes) interpret(*classes);
    });
    tidy(data_.problems);
    data_.summary = escape_controls(data_.summary);
    return std::move(data_);
  }

 private:
  /// Lists what ends a step of the reading, so that the others can go on.
  void attempt(FunctionRef<void()> step) {
    try {
      step();
    } catch (const UnusableFile& error) {
      data_.problems.push_back(error.problem());
    }
  }

  std::vector<SegmentationSplit*> splits() {
    std::vector<SegmentationSplit*> present;
    if (data_.train) present.push_back(&*data_.train);
    if (data_.validation) present.push_back(&*data_.validation);
    return present;
  }

  SegmentationSplit list(const SplitPlace& place, const std::string& name_of_whole) {
    SegmentationSplit split{.name = place.name.empty() ? name_of_whole : place.name};
    attempt([&] {
      PairedFiles files = pair_files(place, data_.problems);
      data_.summary += detail::format("  {}: {}{}\n", split.name, files.description,
                                      place.folder == paths_.data ? "" : detail::format(", of {}", place.folder));
      for (const fs::path& image : files.lone_images) facts_[{image, false}];
      for (const MaskedImageFile& sample : files.samples) {
        facts_[{sample.image, false}];
        facts_[{sample.mask, true}];
      }
      split.samples = std::move(files.samples);
    });
    return split;
  }

  void examine() {
    examine_files(facts_, paths_.data);
    for (const auto& [role, facts] : facts_) {
      if (!facts.fault.empty()) data_.problems.push_back({role.first, 0, facts.fault});
    }
    for (SegmentationSplit* split : splits()) {
      for (MaskedImageFile& sample : split->samples) {
        const FileFacts& image = facts_.at({sample.image, false});
        const FileFacts& mask = facts_.at({sample.mask, true});
        if (!image.fault.empty() || !mask.fault.empty()) continue;
        sample.size = image.info.size;
        if (const auto problem = misfit(sample, image.info, mask.info)) data_.problems.push_back(*problem);
      }
    }
    if (data_.train && data_.validation) {
      warn_of_overlap(images_of(*data_.train), images_of(*data_.validation), paths_.data, data_.problems);
    } else if (data_.train && !data_.train->samples.empty()) {
      hold_out(data_, *data_.train, std::vector<std::int64_t>(data_.train->samples.size()), paths_);
    }
  }

  void interpret(const ClassList& classes) {
    std::vector<const MaskCensus*> masks;
    std::vector<const MaskCensus*> photos;  // With too many values to say anything about the others.
    for (const auto& [role, facts] : facts_) {
      if (!facts.census.empty()) (facts.census.size() < most_mask_values ? masks : photos).push_back(&facts.census);
    }
    if (masks.empty() && photos.empty()) return;
    const auto [coding, description] =
        infer_coding(masks.empty() ? photos : masks, classes, options_.ignore_label, paths_.data, data_.problems);
    const std::string shifted = photos.empty() ? describe_count_from_one(masks, coding) : "";
    if (shifted.empty()) {
      name_strays(coding);
    } else {
      data_.problems.push_back({paths_.data, 0, shifted});
    }

    data_.labels = classes.names.empty() ? numbers_as_names(coding.class_count) : classes.names;
    data_.colors = classes.colors;
    for (auto id = static_cast<int>(data_.colors.size()); id < coding.class_count; ++id)
      data_.colors.push_back(pascal_color(id));
    for (SegmentationSplit* split : splits()) {
      count_pixels(*split, coding);
      if (count_errors(data_.problems) == 0) check_classes(*split, data_.train && split == &*data_.train);
    }
    data_.summary += detail::format("  the masks hold {}\n{}", description, histogram());
  }

  void name_strays(const MaskCoding& coding) {
    for (const auto& [role, facts] : facts_) {
      const std::string strays = describe_strays(facts.census, coding, facts.info.format);
      if (!strays.empty()) data_.problems.push_back({role.first, 0, strays});
    }
  }

  void count_pixels(SegmentationSplit& split, const MaskCoding& coding) const {
    split.coding = coding;
    split.class_pixels.assign(data_.labels.size(), 0);
    for (const MaskedImageFile& sample : split.samples) {
      for (const auto& [value, pixels] : facts_.at({sample.mask, true}).census) {
        const std::optional<int> label = label_of(value, coding);
        if (label) (*label == ignored_pixel ? split.ignored_pixels : split.class_pixels[*label]) += pixels;
      }
    }
  }

  void check_classes(const SegmentationSplit& split, bool is_for_training) {
    std::vector<std::string> present;
    std::vector<std::string> absent;
    for (int id = 0; id < std::ssize(data_.labels); ++id) {
      if (id != split.coding.ignore_label) (split.class_pixels[id] > 0 ? present : absent).push_back(data_.labels[id]);
    }
    if (present.empty()) {
      data_.problems.push_back(
          {paths_.data, 0, detail::format("every pixel of the split {} is ignored", shown(split.name))});
    } else if (is_for_training && present.size() == 1) {
      data_.problems.push_back(
          {paths_.data, 0,
           detail::format("the masks to train on hold only the class {}, so there is nothing to learn",
                          shown(present.front()))});
    } else if (is_for_training && !absent.empty()) {
      const bool lacks_zero =
          absent.front() == data_.labels.front() && split.coding.colors.empty() && split.ignored_pixels == 0;
      data_.problems.push_back({paths_.data, 0,
                                "no mask to train on has a pixel of " + some_names(absent) +
                                    (lacks_zero ? "; if the masks count from 1, give --ignore-label 0" : ""),
                                false});
    } else if (present.size() == 1 && split.ignored_pixels > 0) {
      data_.problems.push_back({paths_.data, 0,
                                detail::format("only the class {} is scored, since the value {} is ignored",
                                               shown(present.front()), split.coding.ignore_label),
                                false});
    }
  }

  std::string histogram() {
    std::vector<std::string> captions{"", "images"};
    for (std::size_t id = 0; id < data_.labels.size(); ++id) {
      const bool is_unnamed = data_.labels[id] == std::to_string(id);
      captions.push_back(detail::format("class {}{}", id, is_unnamed ? "" : " " + shown(data_.labels[id])));
    }
    captions.emplace_back("ignored");
    std::vector<std::vector<std::string>> columns;
    for (const SegmentationSplit* split : splits()) {
      const std::int64_t all =
          std::accumulate(split->class_pixels.begin(), split->class_pixels.end(), split->ignored_pixels);
      auto& column =
          columns.emplace_back(std::vector{readable(split->name, 40), with_commas(std::ssize(split->samples))});
      for (const std::int64_t pixels : split->class_pixels) column.push_back(share_text(pixels, all));
      column.push_back(share_text(split->ignored_pixels, all));
    }
    return split_table(columns, captions);
  }

  DataPaths paths_;
  const SegmentationDataOptions& options_;
  FactsOfFiles facts_;
  SegmentationData data_;
};

}  // namespace
}  // namespace detail

SegmentationData check_segmentation_data(const DataPaths& paths, const SegmentationDataOptions& options) {
  detail::check_val_share(paths);
  return detail::SegmentationReader{paths, options}.read([](const DataPaths& roots) {
    return detail::choose_for_training(
        roots, [](const auto& root) { return detail::segmentation_splits(root); },
        [](const auto& split, const auto& /*train*/) { return detail::has_masks(split); });
  });
}

SegmentationData load_segmentation_data(const DataPaths& paths, const SegmentationDataOptions& options) {
  SegmentationData data = check_segmentation_data(paths, options);
  detail::throw_errors(data.problems);
  return data;
}

SegmentationData load_segmentation_split(const std::filesystem::path& data, const std::string& split,
                                         const SegmentationDataOptions& options) {
  SegmentationData result = detail::SegmentationReader{{.data = data}, options}.read([&](const DataPaths& roots) {
    return detail::choose_for_evaluation(roots.data, split,
                                         [](const auto& root) { return detail::segmentation_splits(root); });
  });
  detail::throw_errors(result.problems);
  return result;
}

Dataset segmentation_dataset(const SegmentationSplit& split, const PixelStatistics& statistics,
                             const std::optional<SegmentationAugmentation>& augmentation) {
  // Not whole paths, so that a run can be resumed after its data has moved.
  detail::Checksum identity;
  for (const MaskedImageFile& sample : split.samples) {
    identity.add(detail::format("{} {}", sample.image.filename(), detail::size_text(sample.size)));
  }
  identity.add(detail::join(split.class_pixels));
  const auto get = [split, statistics, augmentation](std::int64_t index) {
    const MaskedImageFile& files = split.samples[static_cast<std::size_t>(index)];
    const MaskedImage sample{read_image(files.image), read_mask(files.mask, split.coding)};
    if (sample.image.size(1) != sample.mask.size(0) || sample.image.size(2) != sample.mask.size(1)) {
      throw detail::UnusableFile{files.mask, 0, "the mask is not of its image's size"};
    }
    if (!augmentation) return Example{normalize_image(sample.image, statistics), sample.mask};
    const MaskedImage crop = augment_masked_image(sample, *augmentation, statistics);
    return Example{crop.image, crop.mask};
  };
  Dataset dataset = Dataset::from_function(std::ssize(split.samples), get, identity.hex());
  if (augmentation || split.samples.empty()) return dataset;
  const auto area = [](const MaskedImageFile& sample) { return sample.size.height * sample.size.width; };
  return dataset.with_largest(std::ranges::max_element(split.samples, {}, area) - split.samples.begin());
}

}  // namespace renshu
