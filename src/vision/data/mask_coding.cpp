#include "vision/data/mask_coding.hpp"

#include <algorithm>
#include <set>

#include "core/format.hpp"
#include "data/table/problems.hpp"

namespace renshu::detail {
namespace {

/// Where no classes are named, a value that follows more unused ones than this is taken for a stray.
constexpr int widest_gap = 32;

template <class Test>
std::int64_t pixels_where(const MaskCensus& census, const Test& test) {
  std::int64_t sum = 0;
  for (const auto& [value, pixels] : census) sum += test(value) ? pixels : 0;
  return sum;
}

bool is_colored(MaskValue value) { return value.level == MaskValue::no_level; }

/// PASCAL's colour map as far as the masks use it, if it has all their colours.
std::vector<Color> pascal_table(const MaskCensus& all, const ClassList& classes) {
  const std::size_t named_classes = classes.names.size();
  std::vector<Color> table(named_classes > 0 ? named_classes : ignored_pixel);
  for (int label = 0; Color & color : table) color = pascal_color(label++);
  std::size_t used = named_classes;
  for (const auto& [value, pixels] : all) {
    if (value.kind != MaskValue::Kind::color) continue;
    const std::optional<int> label = find_color(value.color(), table, classes.ignored_colors);
    if (!label) return {};
    if (*label != ignored_pixel) used = std::max(used, static_cast<std::size_t>(*label) + 1);
  }
  table.resize(used);
  return table;
}

[[noreturn]] void fail_without_colors(const MaskCensus& all, const std::filesystem::path& data) {
  std::vector<std::pair<MaskValue, std::int64_t>> values{all.begin(), all.end()};
  std::ranges::stable_sort(values, std::greater{}, [](const auto& value) { return value.second; });
  std::vector<std::string> colors;
  for (const auto& [value, pixels] : values) {
    if (value.kind == MaskValue::Kind::color) colors.push_back(to_string(value.color()));
  }
  throw UnusableFile{data, 0,
                     detail::format("the masks are in colour, so labels.txt must give each class's, in lines such as "
                                    "'road #804080'; the commonest of their {} are {}",
                                    colors.size(), some_names(colors))};
}

/// Whether the masks are black and white, perhaps with the grey edges that smoothing leaves, which are then strays.
bool looks_binary(const MaskCensus& all) {
  const std::int64_t white = pixels_where(all, [](MaskValue value) { return value.level == 255; });
  const std::int64_t black = pixels_where(all, [](MaskValue value) { return value.level == 0; });
  const std::int64_t others = pixels_where(all, [](MaskValue) { return true; }) - white - black;
  const std::int64_t bright =
      pixels_where(all, [](MaskValue value) { return value.level >= 192 && value.level < 255; });
  return white > 0 && others <= 10 * bright && others < white + black;
}

std::int64_t classes_in_use(const MaskCensus& all, int ignore_label) {
  std::set<int> levels;
  for (const auto& [value, pixels] : all) levels.insert(value.level);
  int count = 0;
  for (const int level : levels) {
    if (level != ignore_label && level < ignored_pixel && level - count <= widest_gap) count = level + 1;
  }
  return count;
}

/// Masks from two programs, of which one marks its object with 1 and the other with 255.
bool mixes_marks(const std::vector<const MaskCensus*>& masks) {
  std::set<int> marks;
  for (const MaskCensus* mask : masks) {
    std::set<int> own;
    for (const auto& [value, pixels] : *mask) own.insert(value.level);
    const bool has_background = own.erase(0) > 0;
    if (own.size() > 1) return false;
    if (has_background) marks.merge(own);
  }
  return marks == std::set{1, 255};
}

std::string describe(const MaskCoding& coding, const MaskCensus& all) {
  if (coding.is_binary) return "0 and 255 for two classes";
  const bool has_rgb = pixels_where(all, [](MaskValue value) { return value.kind == MaskValue::Kind::color; }) > 0;
  if (coding.is_all_by_color || (has_rgb && !coding.colors.empty())) return "a colour for each class";
  return detail::format("a number for each class, and {} for pixels to ignore", coding.ignore_label);
}

}  // namespace

std::string describe_count_from_one(const std::vector<const MaskCensus*>& masks, const MaskCoding& coding) {
  if (coding.is_binary || !coding.colors.empty()) return {};
  std::int64_t beyond = 0;
  bool has_zero = false;
  bool has_ignored = false;  // only one value can be
  for (const MaskCensus* mask : masks) {
    for (const auto& [value, pixels] : *mask) {
      has_zero = has_zero || label_of(value, coding) == 0;
      has_ignored = has_ignored || label_of(value, coding) == ignored_pixel;
      if (label_of(value, coding)) continue;
      if (value.level != coding.class_count) return {};
      ++beyond;
    }
  }
  // Beside zeros, a few such masks are more likely to be mistakes, which should be named.
  if (beyond == 0 || (has_zero && (beyond < 2 || 2 * beyond <= std::ssize(masks)))) return {};
  return detail::format(
      "the masks seem to number their classes from 1 to {}, but the first class that is named is value 0; "
      "put a name such as 'unlabelled' or 'background' before the others{}",
      coding.class_count, has_ignored ? "" : ", and if that is no class to learn, give --ignore-label 0");
}

InferredCoding infer_coding(const std::vector<const MaskCensus*>& masks, const ClassList& classes,
                            std::optional<int> ignore_label, const std::filesystem::path& data, Problems& problems) {
  MaskCensus all;
  for (const MaskCensus* mask : masks) {
    for (const auto& [value, pixels] : *mask) all[value] += pixels;
  }
  MaskCoding coding{.class_count = std::ssize(classes.names),
                    .ignore_label = ignore_label.value_or(ignored_pixel),
                    .ignored_colors = classes.ignored_colors};

  if (pixels_where(all, is_colored) > 0) {
    coding.colors = classes.colors.empty() ? pascal_table(all, classes) : classes.colors;
    if (coding.colors.empty()) fail_without_colors(all, data);
  }
  // Programs that shrink PNG files turn colours into palettes in any order. The reading that explains more is taken.
  const std::int64_t by_color = pixels_where(all, [&](MaskValue value) {
    return !is_colored(value) && find_color(value.color(), classes.colors, classes.ignored_colors);
  });
  const std::int64_t by_number =
      pixels_where(all, [&](MaskValue value) { return label_of(value, {coding.class_count, coding.ignore_label}); });
  if (!classes.colors.empty() && by_color > 0 && by_color >= by_number) {
    coding.colors = classes.colors;
    coding.is_all_by_color = true;
  }

  coding.is_binary = coding.colors.empty() && !ignore_label && coding.class_count <= 2 && looks_binary(all);
  if (coding.class_count == 0) {
    coding.class_count =
        coding.is_binary ? 2 : std::max(std::ssize(coding.colors), classes_in_use(all, coding.ignore_label));
  }
  if (!ignore_label && !coding.is_all_by_color && coding.class_count == 2 && mixes_marks(masks)) {
    problems.push_back({data, 0,
                        "some masks hold 0 and 1, and others 0 and 255, which is then ignored; make them agree, or "
                        "give --ignore-label 255 if that is meant"});
  }
  return {coding, describe(coding, all)};
}

}  // namespace renshu::detail
