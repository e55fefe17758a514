#include "vision/image/mask_values.hpp"

#include <algorithm>
#include <array>

#include <renshu/core/files.hpp>

#include "core/format.hpp"
#include "data/table/cell_text.hpp"
#include "data/table/problems.hpp"

namespace renshu {
namespace detail {
namespace {

std::uint32_t packed(Color color) { return color.red * 0x10000U + color.green * 0x100U + color.blue; }

MaskValue value_at(const std::uint8_t* pixel, const DecodedImage& mask) {
  using enum MaskValue::Kind;
  if (!mask.palette.empty()) return {index, pixel[0], packed(mask.palette[pixel[0]])};
  if (mask.pixels.channels() == 3) {
    const bool is_grey = pixel[0] == pixel[1] && pixel[1] == pixel[2];
    return {color, is_grey ? pixel[0] : MaskValue::no_level, packed({pixel[0], pixel[1], pixel[2]})};
  }
  const int level = mask.pixels.channels() == 1 ? pixel[0] : pixel[0] * 256 + pixel[1];
  return {grey, level == 0xffff ? 255 : level, pixel[0] * 0x10101U};
}

/// Calls `take(value, first, count)` for each run of equal pixels, while it returns true. Returns whether it always
/// did.
template <class Take>
bool each_run(const DecodedImage& mask, const Take& take) {
  const std::span<const std::uint8_t> bytes = mask.pixels.bytes();
  const std::int64_t step = mask.pixels.channels();
  const std::int64_t total = std::ssize(bytes) / step;
  for (std::int64_t first = 0; first < total;) {
    const auto start = bytes.begin() + first * step;
    const std::int64_t count = (std::mismatch(start + step, bytes.end(), start).first - start) / step;
    if (!take(value_at(&*start, mask), first, count)) return false;
    first += count;
  }
  return true;
}

bool goes_by_color(MaskValue value, const MaskCoding& coding) {
  if (value.level == MaskValue::no_level) return true;
  return !coding.colors.empty() && (value.kind == MaskValue::Kind::color || coding.is_all_by_color);
}

std::string rule_of(MaskValue value, const MaskCoding& coding) {
  if (goes_by_color(value, coding)) return "no class has such a colour";
  if (coding.is_binary) return "these masks hold 0 and 255";
  return detail::format("the classes are 0 to {}, and {} is ignored", coding.class_count - 1, coding.ignore_label);
}

}  // namespace

Color MaskValue::color() const noexcept {
  return {static_cast<std::uint8_t>(rgb >> 16U), static_cast<std::uint8_t>(rgb >> 8U), static_cast<std::uint8_t>(rgb)};
}

MaskCensus census_of(const DecodedImage& mask) {
  MaskCensus census;
  each_run(mask, [&](MaskValue value, std::int64_t /*first*/, std::int64_t count) {
    census[value] += count;
    return census.size() < most_mask_values;
  });
  return census;
}

std::optional<int> find_color(Color color, std::span<const Color> table, std::span<const Color> ignored) {
  if (const auto found = std::ranges::find(table, color); found != table.end()) {
    return static_cast<int>(found - table.begin());
  }
  const bool is_ignored = color == pascal_color(ignored_pixel) || std::ranges::count(ignored, color) > 0;
  return is_ignored ? std::optional{ignored_pixel} : std::nullopt;
}

std::optional<int> label_of(MaskValue value, const MaskCoding& coding) {
  int number = value.level;
  if (goes_by_color(value, coding)) {
    const std::optional<int> found = find_color(value.color(), coding.colors, coding.ignored_colors);
    if (!found || found == ignored_pixel) return found;
    number = *found;
  } else if (coding.is_binary) {
    if (number != 0 && number != 255) return std::nullopt;
    return number / 255;
  }
  if (number == coding.ignore_label) return ignored_pixel;
  return number < std::min<std::int64_t>(coding.class_count, ignored_pixel) ? std::optional{number} : std::nullopt;
}

std::string describe_strays(const MaskCensus& census, const MaskCoding& coding, ImageFormat kind) {
  constexpr std::size_t most_shown = 5;
  std::vector<std::string> strays;
  std::string rule;
  for (const auto& [value, pixels] : census) {
    if (label_of(value, coding)) continue;
    const std::string name = goes_by_color(value, coding) ? to_string(value.color()) : std::to_string(value.level);
    strays.push_back(detail::format("{} ({})", name, counted(pixels, "pixel")));
    rule = rule_of(value, coding);
  }
  if (strays.empty()) return {};
  const std::string_view advice = [&] {
    if (kind == ImageFormat::jpeg) return "JPEG changes values, so save masks as PNG";
    if (strays.size() > most_shown) return "if it was resized or smoothed, redo that with the nearest neighbour";
    return "mend the mask, list every class in labels.txt (the first is value 0; a line such as 'road #808080' gives "
           "one a grey or a colour), or give --ignore-label";
  }();
  const std::string_view more = strays.size() > most_shown ? " and more" : "";
  strays.resize(std::min(strays.size(), most_shown));
  return detail::format("the mask holds {}{}, but {}; {}", join(strays), more, rule, advice);
}

}  // namespace detail

Tensor read_mask(const std::filesystem::path& file, const MaskCoding& coding) {
  const detail::DecodedImage mask = detail::decode(read_file(file), file, detail::Decoding::labels);
  const detail::Raster labels{mask.pixels.size(), 1};
  const bool is_sound = detail::each_run(mask, [&](detail::MaskValue value, std::int64_t first, std::int64_t count) {
    const std::optional<int> label = detail::label_of(value, coding);
    if (label) std::fill_n(labels.row(0) + first, count, static_cast<std::uint8_t>(*label));
    return label.has_value();
  });
  if (!is_sound) throw detail::UnusableFile{file, 0, describe_strays(census_of(mask), coding, mask.info.format)};
  return labels.mask();
}

}  // namespace renshu
