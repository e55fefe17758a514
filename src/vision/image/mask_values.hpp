#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>

#include <renshu/vision/mask.hpp>

#include "vision/image/codecs.hpp"

// What the pixels of a mask file hold, before it is known what that means.
namespace renshu::detail {

/// What one pixel holds.
struct MaskValue {
  enum class Kind : std::uint8_t { index, grey, color };
  /// The `level` of a colour that is no grey.
  static constexpr int no_level = -1;

  auto operator<=>(const MaskValue& other) const = default;
  Color color() const noexcept;

  Kind kind = Kind::grey;
  int level = 0;          ///< The palette index or the grey level.
  std::uint32_t rgb = 0;  ///< How it looks.
};

/// How many pixels hold each value.
using MaskCensus = std::map<MaskValue, std::int64_t>;

/// More different values than any sound mask has. A census ends when it has found so many.
inline constexpr std::size_t most_mask_values = 300;

MaskCensus census_of(const DecodedImage& mask);

/// The position of a colour in a table, or else `ignored_pixel` for one of `ignored` or PASCAL's own, or else nothing.
std::optional<int> find_color(Color color, std::span<const Color> table, std::span<const Color> ignored);

/// The class of a value, or `ignored_pixel`, or nothing for a stray one.
std::optional<int> label_of(MaskValue value, const MaskCoding& coding);

/// What to say of a mask's stray values. Empty if it has none.
std::string describe_strays(const MaskCensus& census, const MaskCoding& coding, ImageFormat kind);

}  // namespace renshu::detail
