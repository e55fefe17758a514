#include <algorithm>
#include <map>

#include <renshu/data/mnist.hpp>
#include <renshu/io/tensor_files.hpp>
#include <renshu/tensor/creation.hpp>

#include "core/format.hpp"
#include "tensor/tensor_impl.hpp"

namespace renshu {
namespace {

namespace fs = std::filesystem;
using detail::fail;

std::string lower_case(std::string text) {
  for (char& letter : text) letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  return text;
}

/// The files of one kind by split. Unpacking tools often turn "images-idx3" into "images.idx3".
std::map<std::string, fs::path> files_by_split(const fs::path& folder, const std::string& kind) {
  std::error_code error;
  std::map<std::string, fs::path> files;
  for (fs::directory_iterator entry{folder, error}; !error && entry != fs::directory_iterator{};
       entry.increment(error)) {
    const std::string name = entry->path().filename().string();
    const std::string lower = lower_case(name);
    const std::size_t end = std::min(lower.rfind('-' + kind + "-idx"), lower.rfind('-' + kind + ".idx"));
    std::error_code unreadable;
    if (end == std::string::npos || name.starts_with('.') || entry->is_directory(unreadable)) continue;
    // Of several copies the shortest name wins: the unpacked file over its ".gz", and both over a stray ".part".
    fs::path& chosen = files[name.substr(0, end)];
    const auto rank = [](const fs::path& path) { return std::pair{path.native().size(), path}; };
    if (chosen.empty() || rank(entry->path()) < rank(chosen)) chosen = entry->path();
  }
  if (error) fail<InputError>("cannot read the folder {}: {}", folder, error.message());
  return files;
}

// Written out rather than composed of ops, since it runs for every example of every step.
Example flat_pixels(const Example& example) {
  const Tensor image = example[0].contiguous();
  if (image.dtype() != DType::u8) return {image.flatten().to(DType::f32), example[1]};
  Tensor pixels = empty({image.numel()}, DType::f32, Device::cpu());
  std::ranges::transform(image.values<std::uint8_t>(), pixels.mutable_values<float>().begin(),
                         [](std::uint8_t value) { return static_cast<float>(value) / 255; });
  return {pixels, example[1]};
}

}  // namespace

Dataset LabeledImages::dataset() const { return Dataset::from_tensors({images, labels}).map(flat_pixels); }

std::vector<std::string> idx_splits(const fs::path& folder) {
  std::vector<std::string> splits;
  for (const auto& [split, path] : files_by_split(folder, "images")) splits.push_back(split);
  return splits;
}

LabeledImages load_idx_split(const fs::path& folder, const std::string& split) {
  const auto find = [&](const std::string& kind, int rank) {
    const auto files = files_by_split(folder, kind);
    if (const auto file = files.find(split); file != files.end()) return file->second;
    const std::vector<std::string> splits = idx_splits(folder);
    fail<InputError>("there is no {}-{}-idx{}-ubyte, plain or .gz, in {}{}", split, kind, rank, folder,
                     kind == "images" && !splits.empty() ? "; its splits are: " + detail::join(splits) : "");
  };
  const fs::path images_path = find("images", 3);
  const fs::path labels_path = find("labels", 1);
  const Tensor labels = load_idx(labels_path);
  if (labels.rank() != 1 || !is_integer(labels.dtype())) {
    fail<InputError>("{} should hold one integer label per image, but holds {}", labels_path, detail::describe(labels));
  }
  const Tensor images = load_idx(images_path);
  if (images.rank() < 2 || images.numel() == 0) {
    fail<InputError>("{} should hold images, but holds {}", images_path, detail::describe(images));
  }
  if (images.size(0) != labels.size(0)) {
    fail<InputError>("{} has {} images, but {} has {} labels", images_path, images.size(0), labels_path,
                     labels.size(0));
  }
  return {.images = images, .labels = labels.to(DType::i64)};
}

}  // namespace renshu
