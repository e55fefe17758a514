#include "support/toy_image_files.hpp"

#include <array>

#include <renshu/core/files.hpp>
#include <renshu/tensor/creation.hpp>
#include <renshu/vision/image.hpp>
#include <renshu/vision/mask.hpp>

namespace renshu::testing {
namespace {

namespace fs = std::filesystem;

Tensor noise(RandomStream& random, Size2d size) {
  Tensor image = empty({3, size.height, size.width}, DType::u8);
  for (std::uint8_t& level : image.mutable_values<std::uint8_t>())
    level = static_cast<std::uint8_t>(80 + random.below(40));
  return image;
}

}  // namespace

MaskedImage toy_scene(int seed, Size2d size) {
  RandomStream random{static_cast<std::uint64_t>(seed), "scene"};
  const Tensor image = noise(random, size);
  const Tensor mask = zeros({size.height, size.width}, DType::u8);
  for (const int label : {1, 2}) {
    const std::int64_t top = random.below(size.height / 2);
    const std::int64_t left = random.below(size.width / 2);
    const auto block = [&](const Tensor& plane) {
      return plane.slice(0, top, top + size.height / 2).slice(1, left, left + size.width / 2);
    };
    block(mask).fill(label);
    for (int channel = 0; channel < 3; ++channel) block(image[channel]).fill(channel == 2 * (label - 1) ? 230 : 30);
  }
  mask[0].fill(ignored_pixel);
  return {image, mask};
}

fs::path write_toy_scenes(const fs::path& folder, const std::string& split, int count, Size2d size) {
  std::string list;
  for (int index = 0; index < count; ++index) {
    const std::string name = split + std::to_string(index);
    const auto [image, mask] = toy_scene(index + (split == "train" ? 0 : 1000), size);
    write_image(folder / "JPEGImages" / (name + ".jpg"), image);
    write_file(folder / "SegmentationClass" / (name + ".png"), encode_mask(mask));
    list += name + '\n';
  }
  write_file(folder / "ImageSets/Segmentation" / (split + ".txt"), list);
  return folder;
}

fs::path write_toy_colours(const fs::path& folder, int count) {
  constexpr std::array names{"red", "緑", "blue"};
  RandomStream random{static_cast<std::uint64_t>(count), "colours"};
  for (int channel = 0; const char* name : names) {
    for (int index = 0; index < count; ++index) {
      const Tensor image = noise(random, {20 + index, 30 - index});
      image[channel].fill(220);
      write_image(folder / name / (std::to_string(index) + (index % 2 == 0 ? ".jpg" : ".png")), image);
    }
    ++channel;
  }
  return folder;
}

}  // namespace renshu::testing
