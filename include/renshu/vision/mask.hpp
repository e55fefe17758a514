#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include <renshu/tensor/tensor.hpp>

// A mask is a u8 tensor [height, width] that holds each pixel's class. Where a function takes a mask, any integer dtype
// and any device will do.
namespace renshu {

/// What a mask holds where no class counts. So there are at most 255 classes.
inline constexpr int ignored_pixel = 255;

/// A colour.
struct Color {
  /// Compares all three.
  bool operator==(const Color& other) const = default;

  std::uint8_t red = 0;    ///< From 0 to 255.
  std::uint8_t green = 0;  ///< From 0 to 255.
  std::uint8_t blue = 0;   ///< From 0 to 255.
};

/// The colour as "#rrggbb".
RENSHU_API std::string to_string(Color color);

/// The colour of a class, from 0 to 255, in PASCAL VOC's colour map: 0 is black, 1 dark red, and 255 cream.
RENSHU_API Color pascal_color(int label);

/// A mask as an image, with `colors[label]` at each pixel. Labels beyond `colors` have their PASCAL colour.
RENSHU_API Tensor color_mask(const Tensor& mask, std::span<const Color> colors = {});
/// An image with the colours of its mask laid over it. Ignored pixels stay as they are.
RENSHU_API Tensor overlay_mask(const Tensor& image, const Tensor& mask, std::span<const Color> colors = {},
                               double opacity = 0.5);

/// A mask as the bytes of a palette PNG, which shows the colours and holds the labels.
RENSHU_API std::string encode_mask(const Tensor& mask, std::span<const Color> colors = {});

/// How the files of a data set's masks hold their classes.
struct MaskCoding {
  std::int64_t class_count = 255;  ///< Any value from this one up, other than `ignore_label`, is an error.
  int ignore_label = 255;          ///< The value, or the class, that becomes `ignored_pixel`.
  bool is_binary = false;          ///< Whether 255, or white, stands for class 1.
  std::vector<Color> colors{};     ///< The colour of each class in RGB masks. Without any, they must be grey.
  bool is_all_by_color = false;    ///< Whether palette and grey masks also go by `colors`, and not by their numbers.
  std::vector<Color> ignored_colors{};  ///< Count for no class, unless one has them, wherever masks go by `colors`.
};

/// Reads a mask from palette indices, grey levels or colours, upright. Throws InputError, also for a stray value.
RENSHU_API Tensor read_mask(const std::filesystem::path& file, const MaskCoding& coding = {});

}  // namespace renshu
