#include "vision/data/segmentation_layout.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/format.hpp"
#include "data/splits.hpp"
#include "data/table/cell_text.hpp"
#include "data/table/problems.hpp"
#include "vision/data/list_files.hpp"

namespace renshu::detail {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

/// The subfolder with the first of these `name_key`s that any has.
std::optional<fs::path> folder_named(const Paths& folders, const Names& keys) {
  for (const std::string& key : keys) {
    for (const fs::path& folder : folders) {
      if (name_key(folder.filename().string()) == key) return folder;
    }
  }
  return std::nullopt;
}

/// Where one split lies, or the whole of the data.
struct Source {
  fs::path images;
  fs::path masks;
  fs::path list{};  ///< Names its images. Otherwise it has all.
};

std::optional<fs::path> image_folder_among(const Paths& folders) {
  return folder_named(folders, {"images", "image", "jpegimages", "imgs", "img"});
}

std::optional<Source> source_in(const fs::path& folder, const std::string& split = {}) {
  const Paths folders = contents_of(folder).folders;
  Names mask_names{"masks",       "mask",  "segmentationclasspng", "segmentationclass", "segmentationclassaug",
                   "annotations", "labels"};
  if (name_key(split).ends_with("aug")) mask_names.insert(mask_names.begin(), "segmentationclassaug");
  const auto images = image_folder_among(folders);
  const auto masks = folder_named(folders, mask_names);
  if (!images || !masks) return std::nullopt;
  return Source{*images, *masks};
}

bool is_usual_split(const std::string& name) { return usual_names(name).size() > 1; }

/// The lists in ImageSets/Segmentation, or else those at the top that begin as splits do.
Paths split_lists(const fs::path& root) {
  const FolderContents top = contents_of(root);
  const auto sets = folder_named(top.folders, {"imagesets"});
  const auto lists = sets ? folder_named(contents_of(*sets).folders, {"segmentation"}) : std::nullopt;
  Paths files = lists ? contents_of(*lists).files : top.files;
  std::erase_if(files, [&](const fs::path& file) {
    const std::string key = name_key(file.stem().string());
    const bool is_split = lists || is_usual_split(key) || key == "trainval" || key == "trainaug";
    return !is_split || extension_of(file) != ".txt";
  });
  return files;
}

std::map<std::string, Source> sources_of_splits(const fs::path& root) {
  std::map<std::string, Source> splits;
  const std::optional<Source> whole = source_in(root);
  if (!whole) {
    for (const fs::path& folder : contents_of(root).folders) {
      const std::string name = folder.filename().string();
      if (const auto source = source_in(folder)) splits.emplace(name, *source);
      // A split that lacks its masks is to be an error, and not to be overlooked.
      const auto images = is_usual_split(name) ? image_folder_among(contents_of(folder).folders) : std::nullopt;
      if (images) splits.emplace(name, Source{*images, folder / "masks"});
    }
    return splits;
  }
  for (const fs::path& list : split_lists(root)) {
    const std::string name = list.stem().string();
    splits.emplace(name, source_in(root, name).value_or(*whole)).first->second.list = list;
  }
  if (!splits.empty()) return splits;
  for (const fs::path& folder : contents_of(whole->images).folders) {
    splits.emplace(folder.filename().string(), Source{folder, whole->masks / folder.filename()});
  }
  if (std::ranges::none_of(splits, [](const auto& split) { return is_usual_split(split.first); })) splits.clear();
  return splits;
}

/// Files by their path below a folder, without its suffix.
using FilesByName = std::multimap<std::string, fs::path>;

FilesByName files_by_name(const fs::path& folder, Problems& problems) {
  FilesByName files;
  for (const fs::path& file : images_below(folder, problems)) {
    files.emplace(composed(without_image_suffix(file.lexically_relative(folder)).string()), file);
  }
  return files;
}

class Pairing {
 public:
  Pairing(fs::path root, Source source, Problems& problems)
      : root_(std::move(root)),
        source_(std::move(source)),
        problems_(problems),
        images_(files_by_name(source_.images, problems)),
        masks_(files_by_name(source_.masks, problems)) {}

  PairedFiles pair() && {
    const auto below_root = [&](const fs::path& path) { return path.lexically_relative(root_); };
    result_.description =
        detail::format("images in {}, masks in {}", below_root(source_.images), below_root(source_.masks));
    if (source_.list.empty()) {
      pair_all();
    } else {
      result_.description += detail::format(", as listed in {}", below_root(source_.list));
      pair_listed();
    }
    return std::move(result_);
  }

 private:
  void pair_all() {
    if (images_.empty()) problems_.push_back({source_.images, 0, "it holds no JPEG, PNG or WebP image"});
    for (auto image = images_.begin(); image != images_.end(); image = images_.upper_bound(image->first))
      add(image->first);
    for (const auto& [name, mask] : masks_) {
      if (!used_masks_.contains(name))
        problems_.push_back({mask, 0, "the mask has no image, and is passed over", false});
    }
  }

  void pair_listed() {
    const std::vector<ListedLine> lines = read_lines(source_.list);
    if (lines.empty()) problems_.push_back({source_.list, 0, "it lists no image"});
    std::map<std::string, std::int64_t> first_lines;
    for (const ListedLine& line : lines) {
      const std::optional<std::string> name = listed_image(line.text);
      if (!name) {
        if (line.text.starts_with('#') || add_two_paths(line.text)) continue;
        problems_.push_back(
            {source_.list, line.number,
             detail::format("there is no image {} in {}", shown(line.text), source_.images.filename())});
      } else if (const auto [first, is_new] = first_lines.emplace(*name, line.number); is_new) {
        add(*name);
      } else {
        problems_.push_back({source_.list, line.number,
                             detail::format("{} is on line {} too, and counts once", shown(*name), first->second),
                             false});
      }
    }
  }

  /// A line may have the image's suffix and its folder, and Windows' backslashes.
  std::optional<std::string> listed_image(std::string text) const {
    if (images_.contains(text)) return text;
    std::ranges::replace(text, '\\', '/');
    const fs::path path = without_image_suffix(fs::path{text}.relative_path().lexically_normal());
    for (const fs::path& name : {path, path.lexically_relative(source_.images.filename())}) {
      if (images_.contains(name.string())) return name.string();
    }
    return std::nullopt;
  }

  /// Takes a line such as "/JPEGImages/1.jpg /SegmentationClassAug/1.png", as the lists of augmented VOC have.
  bool add_two_paths(std::string_view text) {
    const std::size_t gap = text.find_first_of(" \t");
    if (gap == std::string_view::npos) return false;
    const fs::path image = root_ / fs::path{text.substr(0, gap)}.relative_path();
    const fs::path mask = root_ / fs::path{trimmed(text.substr(gap))}.relative_path();
    if (!is_image_file(image) || !is_image_file(mask)) return false;
    result_.samples.push_back({image, mask});
    return true;
  }

  const fs::path& only_file(const FilesByName& files, const std::string& name) {
    const auto [first, end] = files.equal_range(name);
    for (auto other = std::next(first); other != end; ++other) {
      problems_.push_back({other->second, 0,
                           detail::format("{} has the same name, so it is unclear which is meant; rename or remove one",
                                          shown(first->second.filename().string()))});
    }
    return first->second;
  }

  void add(const std::string& name) {
    const fs::path& image = only_file(images_, name);
    for (const std::string& mask : {name, name + "_mask", name + image.extension().string()}) {
      if (!masks_.contains(mask)) continue;
      used_masks_.insert(mask);
      result_.samples.push_back({image, only_file(masks_, mask)});
      return;
    }
    result_.lone_images.push_back(image);
    problems_.push_back({image, 0, detail::format("the image has no mask; it would be {}.png", source_.masks / name)});
  }

  fs::path root_;
  Source source_;
  Problems& problems_;
  FilesByName images_;
  FilesByName masks_;
  std::set<std::string> used_masks_;
  PairedFiles result_;
};

}  // namespace

fs::path find_segmentation_root(const fs::path& folder) {
  constexpr int most_wrappers = 3;
  fs::path place = folder;
  for (int depth = 0; depth <= most_wrappers; ++depth) {
    if (source_in(place)) return place;
    const Paths folders = contents_of(place).folders;
    if (folders.size() == 1 && !is_usual_split(folders.front().filename().string())) {
      place = folders.front();
    } else if (!sources_of_splits(place).empty()) {
      return place;
    }
  }
  Names names;
  for (const fs::path& subfolder : contents_of(folder).folders) names.push_back(subfolder.filename().string());
  throw UnusableFile{folder, 0,
                     "it must hold images/ and masks/, perhaps under train/ and val/, or PASCAL VOC's JPEGImages/ and "
                     "SegmentationClass/, but it has " +
                         (names.empty() ? "no folder" : some_names(names))};
}

Names segmentation_splits(const fs::path& root) {
  Names names;
  for (const auto& [name, source] : sources_of_splits(root)) names.push_back(name);
  return names;
}

PairedFiles pair_files(const SplitPlace& place, Problems& problems) {
  const std::map<std::string, Source> splits = sources_of_splits(place.folder);
  const auto split = splits.find(place.name);
  return Pairing{place.folder, split != splits.end() ? split->second : source_in(place.folder).value_or(Source{}),
                 problems}
      .pair();
}

bool has_masks(const SplitPlace& place) {
  Problems ignored;
  try {
    return !pair_files(place, ignored).samples.empty();
  } catch (const UnusableFile&) {
    return false;
  }
}

}  // namespace renshu::detail
