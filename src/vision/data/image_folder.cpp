#include <algorithm>
#include <map>

#include <renshu/vision/image_data.hpp>

#include "core/escape.hpp"
#include "core/format.hpp"
#include "data/splits.hpp"
#include "data/table/cell_text.hpp"
#include "data/table/problems.hpp"
#include "io/checksum.hpp"
#include "io/readable_text.hpp"
#include "vision/data/file_facts.hpp"
#include "vision/data/image_splits.hpp"
#include "vision/data/list_files.hpp"

namespace renshu {
namespace detail {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_classes_shown = 30;

std::string class_name(const fs::path& folder) { return composed(folder.filename().string()); }

/// The subfolders, if one has a split's name and holds folders. A class may be called "train", but holds images.
std::vector<std::string> splits_in(const fs::path& folder, const std::vector<std::string>& asked) {
  std::vector<std::string> names;
  bool has_splits = false;
  for (const fs::path& subfolder : contents_of(folder).folders) {
    const std::string& name = names.emplace_back(subfolder.filename().string());
    if (has_splits || (usual_names(name).size() == 1 && std::ranges::count(asked, name) == 0)) continue;
    has_splits = !contents_of(subfolder).folders.empty();
  }
  return has_splits ? names : std::vector<std::string>{};
}

fs::path folder_of(const SplitPlace& place) { return place.name.empty() ? place.folder : place.folder / place.name; }

bool shares_a_class(const SplitPlace& split, const SplitPlace& train) {
  const Paths classes = contents_of(folder_of(train)).folders;
  return std::ranges::any_of(contents_of(folder_of(split)).folders, [&](const fs::path& folder) {
    return std::ranges::count(classes, class_name(folder), class_name) > 0;
  });
}

Paths files_of(const ImageFolderSplit& split) {
  Paths files;
  for (const LabeledImageFile& sample : split.samples) files.push_back(sample.file);
  return files;
}

class FolderReader {
 public:
  FolderReader(const DataPaths& paths, const ImageFolderOptions& options) : paths_(paths) {
    if (const auto fault = find_fault({options.labels})) fail<ArgumentError>("--labels: {}", fault->cause);
    data_.labels = options.labels;
  }

  ImageFolderData read(FunctionRef<ChosenSplits(SplitsOf)> choose) {
    try {
      read_splits(
          choose([&](const fs::path& folder) { return splits_in(folder, {paths_.train_split, paths_.val_split}); }));
    } catch (const UnusableFile& error) {
      data_.problems.push_back(error.problem());
    }
    tidy(data_.problems);
    return std::move(data_);
  }

 private:
  void read_splits(const ChosenSplits& chosen) {
    data_.problems = chosen.warnings;
    name_classes(folder_of(chosen.train ? *chosen.train : chosen.validation.value_or(SplitPlace{})));
    data_.summary = escape_controls(detail::format("{}: a folder of images for each class\n", paths_.data));
    if (chosen.train) data_.train = list(*chosen.train, "train");
    if (chosen.validation) data_.validation = list(*chosen.validation, chosen.train ? "val" : "all");
    examine();

    if (data_.train && data_.validation) {
      warn_of_overlap(files_of(*data_.train), files_of(*data_.validation), paths_.data, data_.problems);
    } else if (data_.train && !data_.train->samples.empty()) {
      std::vector<std::int64_t> labels;
      for (const LabeledImageFile& sample : data_.train->samples) labels.push_back(sample.label);
      hold_out(data_, *data_.train, labels, paths_);
    }
    for (ImageFolderSplit* split : splits()) {
      split->class_counts.assign(data_.labels.size(), 0);
      for (const LabeledImageFile& sample : split->samples) ++split->class_counts[sample.label];
    }
    if (data_.train && !data_.train->samples.empty()) check_classes(*data_.train);
    summarize();
  }

  std::vector<ImageFolderSplit*> splits() {
    std::vector<ImageFolderSplit*> present;
    if (data_.train) present.push_back(&*data_.train);
    if (data_.validation) present.push_back(&*data_.validation);
    return present;
  }

  void name_classes(const fs::path& first_split) {
    if (!data_.labels.empty()) return;
    if (const auto file = find_labels_file(paths_.data)) {
      data_.labels = read_class_names(*file);
      return;
    }
    for (const fs::path& folder : contents_of(first_split).folders) data_.labels.push_back(class_name(folder));
    std::ranges::sort(data_.labels);
    const auto repeats = std::ranges::unique(data_.labels);
    data_.labels.erase(repeats.begin(), repeats.end());
  }

  ImageFolderSplit list(const SplitPlace& place, const std::string& name_of_whole) {
    std::map<std::string, std::int64_t> ids;
    for (std::int64_t id = 0; const std::string& label : data_.labels) ids[composed(label)] = id++;

    ImageFolderSplit split{.name = place.name.empty() ? name_of_whole : place.name};
    const FolderContents contents = contents_of(folder_of(place));
    bool has_images = false;
    for (const fs::path& folder : contents.folders) {
      const Paths images = images_below(folder, data_.problems);
      has_images = has_images || !images.empty();
      if (const auto id = ids.find(class_name(folder)); id != ids.end()) {
        for (const fs::path& file : images) split.samples.push_back({file, id->second});
      } else if (!images.empty()) {
        data_.problems.push_back({folder, 0, "this is none of the classes, which are " + some_names(data_.labels)});
      }
    }
    const std::int64_t loose = std::ranges::count_if(contents.files, is_image_file);
    if (!has_images) {
      data_.problems.push_back(
          {folder_of(place), 0, "it must have a subfolder of images for each class, such as cat/1.jpg"});
    } else if (loose > 0) {
      data_.problems.push_back({folder_of(place), 0,
                                detail::format("passed over {} in no class's subfolder", counted(loose, "image")),
                                false});
    }
    return split;
  }

  void examine() {
    FactsOfFiles facts;
    for (const ImageFolderSplit* split : splits()) {
      for (const LabeledImageFile& sample : split->samples) facts[{sample.file, false}];
    }
    examine_files(facts, paths_.data);
    for (ImageFolderSplit* split : splits()) {
      for (LabeledImageFile& sample : split->samples) {
        const FileFacts& image = facts.at({sample.file, false});
        sample.size = image.info.size;
        if (!image.fault.empty()) data_.problems.push_back({sample.file, 0, image.fault});
      }
    }
  }

  void check_classes(const ImageFolderSplit& train) {
    std::vector<std::string> absent;
    for (std::size_t id = 0; id < data_.labels.size(); ++id) {
      if (train.class_counts[id] == 0) absent.push_back(data_.labels[id]);
    }
    if (data_.labels.size() - absent.size() < 2) {
      data_.problems.push_back(
          {paths_.data, 0,
           detail::format(
               "all images to train on are of the class {}; give the folder that holds a subfolder for each class",
               shown(data_.labels[train.samples.front().label]))});
    } else if (!absent.empty()) {
      data_.problems.push_back({paths_.data, 0, "there is no image to train on for " + some_names(absent), false});
    }
  }

  void summarize() {
    const std::size_t shown_classes = std::min(data_.labels.size(), most_classes_shown);
    std::vector<std::string> captions{"", "images"};
    for (std::size_t id = 0; id < shown_classes; ++id) captions.push_back("of " + shown(data_.labels[id]));
    std::vector<std::vector<std::string>> columns;
    for (const ImageFolderSplit* split : splits()) {
      auto& column =
          columns.emplace_back(std::vector{readable(split->name, 40), with_commas(std::ssize(split->samples))});
      for (std::size_t id = 0; id < shown_classes; ++id) column.push_back(with_commas(split->class_counts[id]));
    }
    data_.summary += escape_controls(split_table(columns, captions));
    if (const auto more = static_cast<std::int64_t>(data_.labels.size() - shown_classes); more > 0) {
      data_.summary += detail::format("  and {}\n", counted(more, "more label"));
    }
  }

  const DataPaths& paths_;
  ImageFolderData data_;
};

}  // namespace
}  // namespace detail

ImageFolderData check_image_folder(const DataPaths& paths, const ImageFolderOptions& options) {
  detail::check_val_share(paths);
  return detail::FolderReader{paths, options}.read([&](detail::SplitsOf splits_of) {
    return detail::choose_for_training(
        paths, splits_of, [](const auto& split, const auto& train) { return detail::shares_a_class(split, train); });
  });
}

ImageFolderData load_image_folder(const DataPaths& paths, const ImageFolderOptions& options) {
  ImageFolderData data = check_image_folder(paths, options);
  detail::throw_errors(data.problems);
  return data;
}

ImageFolderData load_image_folder_split(const std::filesystem::path& data, const std::string& split,
                                        const ImageFolderOptions& options) {
  const DataPaths paths{.data = data, .val_split = split};
  ImageFolderData result = detail::FolderReader{paths, options}.read(
      [&](detail::SplitsOf splits_of) { return detail::choose_for_evaluation(data, split, splits_of); });
  detail::throw_errors(result.problems);
  return result;
}

Dataset image_dataset(const ImageFolderSplit& split, const ImagePreprocessing& preprocessing,
                      const std::optional<ImageAugmentation>& augmentation) {
  // Not whole paths, so that a run can be resumed after its data has moved.
  detail::Checksum identity;
  for (const LabeledImageFile& sample : split.samples) {
    identity.add(detail::format("{} {} {}", sample.file.filename(), sample.label, detail::size_text(sample.size)));
  }
  const auto get = [samples = split.samples, preprocessing, augmentation](std::int64_t index) {
    const LabeledImageFile& sample = samples[static_cast<std::size_t>(index)];
    const Tensor image = read_image(sample.file);
    return Example{
        augmentation ? augment_image(image, preprocessing, *augmentation) : preprocess_image(image, preprocessing),
        sample.label};
  };
  return Dataset::from_function(std::ssize(split.samples), get, identity.hex());
}

}  // namespace renshu
