#include <algorithm>
#include <cmath>
#include <set>
#include <sstream>

#include <renshu/core/files.hpp>
#include <renshu/io/tensor_files.hpp>
#include <renshu/tensor/creation.hpp>
#include <renshu/vision/image.hpp>
#include <renshu/vision/mask.hpp>
#include <renshu/vision/transforms.hpp>

#include "core/system.hpp"
#include "support/files.hpp"
#include "support/matchers.hpp"

namespace renshu::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using ::testing::ElementsAre;

const PixelStatistics levels{.mean = {0}, .stddev = {1.0 / 255}};

fs::path picture(const std::string& name) { return fixture("images") / name; }

const auto& pillows() {
  static const auto expected = load_bundle(picture("expected.npz")).tensors;
  return expected;
}

std::vector<int> numbers(const Tensor& x) {
  std::vector<int> result;
  for (const float value : x.to_vector()) result.push_back(static_cast<int>(std::lround(value)));
  return result;
}

/// The greatest difference in levels, or 256 for another shape.
int distance(const Tensor& actual, const Tensor& expected) {
  if (actual.shape() != expected.shape()) return 256;
  const std::vector<int> first = numbers(actual);
  const std::vector<int> second = numbers(expected);
  int most = 0;
  for (std::size_t i = 0; i < first.size(); ++i) most = std::max(most, std::abs(first[i] - second[i]));
  return most;
}

bool is_channels_last(const Tensor& image) { return image.permute({1, 2, 0}).is_contiguous(); }

TEST(Image, DecodesEveryKindAsPillowDoes) {
  int files = 0;
  for (const auto& [key, expected] : pillows()) {
    if (!key.starts_with("file ")) continue;
    const std::string name = key.substr(5);
    const Tensor image = read_image(picture(name));
    EXPECT_LE(distance(image, expected), name.ends_with(".png") ? 0 : 1) << name;
    EXPECT_TRUE(is_channels_last(image)) << name;
    const ImageInfo info = read_image_info(picture(name));
    EXPECT_EQ(info.size, Size2d(expected.size(1), expected.size(2))) << name;
    EXPECT_EQ(info.orientation, name.starts_with("turned") ? name[7] - '0' : 1) << name;
    ++files;
  }
  EXPECT_EQ(files, 38);
}

TEST(Image, GoesByContentAndNamesOtherFormats) {
  const ScratchFolder folder;
  write_file(folder / "really WebP.jpg", read_file(picture("lossy.webp")));
  EXPECT_EQ(read_image_info(folder / "really WebP.jpg").format, ImageFormat::webp);
  for (const auto& [bytes, cause] : {std::pair{""s, "empty"},
                                     {"GIF89a......", "GIF"},
                                     {"\0\0\0\x18"s + "ftypheic", "HEIC"},
                                     {"<!DOCTYPE html>", "HTML"},
                                     {"hello", "not a JPEG, PNG or WebP"},
                                     {read_file(picture("animated.webp")), "animation"}}) {
    const std::string& file = bytes;
    EXPECT_TRUE(throws<InputError>([&] { decode_image(file, "x.jpg"); }, {"x.jpg", cause}));
  }
}

TEST(Image, RefusesEveryTruncationInSilence) {
  ::testing::internal::CaptureStderr();
  for (const char* name : {"turned_6.jpg", "progressive.jpg", "turned_6.png", "turned_6.webp", "lossless.webp"}) {
    const std::string bytes = read_file(picture(name));
    for (std::size_t size = 12; size < bytes.size(); ++size) {
      EXPECT_TRUE(throws<InputError>([&] { decode_image(bytes.substr(0, size)); }, {"the image"})) << name << size;
    }
  }
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
}

TEST(Image, RefusesDamagedPixelsButNotStrayBytes) {
  std::string jpeg = read_file(picture("rgb.jpg"));
  const Tensor sound = decode_image(jpeg);
  EXPECT_TRUE(throws<InputError>([&] { decode_image(jpeg.substr(0, jpeg.size() - 99) + "\xff\xd9"); }, {"decoded"}));
  EXPECT_EQ(distance(decode_image(jpeg.insert(jpeg.find("\xff\xdb"), "junk") + "trailer"), sound), 0);

  std::string png = read_file(picture("rgb.png"));
  png[png.size() / 2] ^= 1;
  EXPECT_TRUE(throws<InputError>([&] { decode_image(png); }, {"cannot be decoded"}));
}

TEST(Image, FindsOrientationBehindThePixels) {
  std::string png = read_file(picture("turned_6.png"));
  const std::size_t start = png.find("eXIf") - 4;
  const std::string chunk = png.substr(start, png.find("IDAT") - 4 - start);
  png.erase(start, chunk.size());
  png.insert(png.size() - 12, chunk);
  EXPECT_EQ(distance(decode_image(png), read_image(picture("turned_6.png"))), 0);
}

TEST(Image, RefusesTooManyPixelsBeforeDecoding) {
  std::string png = read_file(picture("rgb.png"));
  png.replace(16, 8, "\0\0\x40\x01\0\0\x40\0"s);
  EXPECT_TRUE(throws<InputError>([&] { decode_image(png); }, {"16385x16384", "268,435,456"}));
  std::string jpeg = read_file(picture("rgb.jpg"));
  jpeg.replace(jpeg.find("\xff\xc0") + 5, 4, "\xf0\0\xf0\0"s);
  EXPECT_TRUE(throws<InputError>([&] { decode_image(jpeg); }, {"61440x61440", "limit"}));
}

TEST(Image, WritesWhatItReads) {
  const ScratchFolder folder;
  const Tensor image = read_image(picture("rgb.png"));
  write_image(folder / "a.PNG", image.contiguous());
  EXPECT_EQ(distance(read_image(folder / "a.PNG"), image), 0);
  // Pillow wrote rgb.jpg from the same pixels, at this quality.
  EXPECT_LE(distance(decode_image(encode_jpeg(image, 75)), read_image(picture("rgb.jpg"))), 1);
  const Tensor noise = randint(0, 256, {1, 160, 160}).to(DType::u8);
  EXPECT_LE(distance(decode_image(encode_jpeg(noise, 100)).slice(0, 1, 2), noise), 2);

  EXPECT_TRUE(throws<ArgumentError>([&] { write_image(folder / "a.gif", image); }, {"a.gif", ".png"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { encode_jpeg(zeros({1, 1, 70'000}, DType::u8)); }, {"70000x1"}));
  EXPECT_TRUE(throws<DTypeError>([&] { encode_png(image.to(DType::i64)); }, {"u8"}));
  EXPECT_EQ(encode_png(tensor({{{-1.0, 0.2, 0.5, 9.0, NAN}}})),
            encode_png(tensor({{{0, 51, 128, 255, 0}}}, DType::u8)));
  EXPECT_TRUE(throws<ShapeError>([&] { encode_png(image.permute({1, 2, 0})); }, {"[3, height, width]"}));
}

TEST(Image, DecodesPngSuiteAndTheExifExamples) {
  const std::optional<fs::path> folder = detail::environment_variable("RENSHU_IMAGE_SUITES");
  if (!folder) GTEST_SKIP() << "set RENSHU_IMAGE_SUITES to a folder with pngsuite/ and exif-orientation/";
  const std::vector<fs::path> files = list_images(*folder / "pngsuite/png");
  EXPECT_GT(files.size(), 100U);
  for (const fs::path& file : files) {
    std::string text = read_file(*folder / "pngsuite/json" / file.filename().replace_extension(".json"));
    std::ranges::replace(text, ',', ' ');
    std::istringstream samples{text.substr(text.find('[') + 1)};
    const double scale = file.stem().string().ends_with("16") ? 257 : 1;
    std::vector<int> expected;
    for (int count = 0, sample = 0; samples >> sample; ++count) {
      if (count % 4 != 3) expected.push_back(static_cast<int>(std::lround(sample / scale)));
    }
    EXPECT_TRUE(numbers(read_image(file).permute({1, 2, 0})) == expected) << file;
  }

  // Upright, they differ only in tone and in the number that they show. Pillow finds 16 levels here.
  const auto small = [&](int orientation) {
    const Tensor image =
        read_image(*folder / "exif-orientation" / ("Landscape_" + std::to_string(orientation) + ".jpg"));
    EXPECT_EQ(image.shape(), Shape({3, 450, 600}));
    return resize_image(image, {3, 4});
  };
  for (int orientation = 2; orientation <= 8; ++orientation) EXPECT_LE(distance(small(orientation), small(1)), 20);
}

TEST(Mask, ReadsEveryKindOfFile) {
  for (const char* name : {"mask_sixteen_bits.png", "mask_grey_alpha.png", "mask_lossless.webp", "mask_palette.png"}) {
    EXPECT_THAT(numbers(read_mask(picture(name))), ElementsAre(0, 1, 2, 2, 255, 0)) << name;
    EXPECT_TRUE(throws<InputError>([&] { read_mask(picture(name), {.class_count = 2}); }, {name, "2 (2 pixels)"}));
  }
  EXPECT_THAT(numbers(read_mask(picture("mask_one_bit.png"), {.is_binary = true})), ElementsAre(0, 1, 1, 1, 1, 0));
}

TEST(Mask, HasPascalsColoursAndKeepsItsLabelsInAFile) {
  EXPECT_EQ(pascal_color(1), (Color{128, 0, 0}));
  EXPECT_EQ(pascal_color(15), (Color{192, 128, 128}));
  EXPECT_EQ(to_string(pascal_color(255)), "#e0e0c0");

  const Tensor mask = tensor({{0, 2, 255}});
  const std::vector<Color> colors{{10, 20, 30}};
  const Tensor colored = color_mask(mask, colors);
  EXPECT_THAT(numbers(colored.permute({1, 2, 0})), ElementsAre(10, 20, 30, 0, 128, 0, 224, 224, 192));
  EXPECT_THAT(numbers(overlay_mask(full({1, 1, 3}, 100, DType::u8), mask, colors, 0.25).permute({1, 2, 0})),
              ElementsAre(78, 80, 83, 75, 107, 75, 100, 100, 100));

  const ScratchFolder folder;
  write_file(folder / "mask.png", encode_mask(mask, colors));
  EXPECT_EQ(distance(read_mask(folder / "mask.png"), mask), 0);
  EXPECT_EQ(distance(read_image(folder / "mask.png"), colored), 0);
  EXPECT_TRUE(throws<ArgumentError>([] { color_mask(tensor({{0, 256}})); }, {"256"}));
  EXPECT_TRUE(throws<ShapeError>([&] { overlay_mask(zeros({3, 2, 3}, DType::u8), mask); }, {"3x2", "3x1"}));
}

TEST(Transforms, ResizeAsPillowDoes) {
  const Tensor image = read_image(picture("rgb.png"));
  int cases = 0;
  for (const auto& [key, expected] : pillows()) {
    if (!key.starts_with("bi")) continue;
    const ImageFilter filter = key.starts_with("bicubic") ? ImageFilter::bicubic : ImageFilter::bilinear;
    EXPECT_EQ(distance(resize_image(image, {expected.size(1), expected.size(2)}, filter), expected), 0) << key;
    ++cases;
  }
  EXPECT_EQ(cases, 16);
  const Tensor grey = read_image(picture("grey.png")).slice(0, 0, 1);
  EXPECT_LE(distance(resize_image(grey, {30, 20}, ImageFilter::bicubic), pillows().at("grey")), 1);
  EXPECT_EQ(distance(resize_mask(grey[0], {9, 51}), pillows().at("nearest")), 0);
  EXPECT_LE(distance(preprocess_image(image, {.size = 16, .statistics = levels}), pillows().at("middle")), 1);
  EXPECT_TRUE(throws<ArgumentError>([&] { resize_image(image, {0, 5}); }, {"5x0"}));
}

TEST(Transforms, NormalizeEachChannel) {
  const PixelStatistics statistics{.mean = {0, 0.5, 1}, .stddev = {0.5}};
  const Tensor normal = normalize_image(tensor({{{0, 255}}, {{51, 0}}, {{255, 0}}}, DType::u8), statistics);
  EXPECT_TRUE(near(normal, tensor({{{0.0, 2.0}}, {{-0.6, -1.0}}, {{0.0, -2.0}}})));
  EXPECT_TRUE(is_channels_last(normal));
  EXPECT_TRUE(near(normalize_image(tensor({{{255}}}, DType::u8), statistics), tensor({{{2.0}}, {{1.0}}, {{0.0}}})));
  EXPECT_TRUE(throws<ArgumentError>([] { normalize_image(zeros({3, 1, 1}, DType::u8), {.stddev = {0}}); }));
}

/// A part of `x`, which may reach beyond it, by plain loops.
std::vector<int> window(const Tensor& x, Size2d corner, Size2d size, bool is_mirrored, int outside) {
  const std::vector<int> all = numbers(x);
  const Size2d whole{x.size(-2), x.size(-1)};
  std::vector<int> part;
  for (std::int64_t start = 0; start < x.numel(); start += whole.height * whole.width) {
    for (std::int64_t y = corner.height; y < corner.height + size.height; ++y) {
      for (std::int64_t step = 0; step < size.width; ++step) {
        const std::int64_t column = corner.width + (is_mirrored ? size.width - 1 - step : step);
        const bool is_inside = y >= 0 && y < whole.height && column >= 0 && column < whole.width;
        part.push_back(is_inside ? all[start + y * whole.width + column] : outside);
      }
    }
  }
  return part;
}

TEST(Transforms, DrawBothEndsOfScalesThatAreLessThanAStepApart) {
  const MaskedImage sample{zeros({3, 1, 16}, DType::u8), zeros({1, 16}, DType::u8)};
  std::set<std::int64_t> widths;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const SegmentationAugmentation scaling{.crop = {1, 20}, .min_scale = 1, .max_scale = 1.125};
    widths.insert(std::ranges::count(numbers(augment_masked_image(sample, scaling, levels, {seed, "test"}).mask), 0));
  }
  EXPECT_EQ(widths, (std::set<std::int64_t>{16, 18}));
}

TEST(Transforms, CropImageAndMaskAlikeFromTheWholeScaledPair) {
  const MaskedImage sample{resize_image(read_image(picture("rgb.png")), {6, 8}), arange(48).reshape({6, 8})};
  const Size2d crop{7, 10};
  std::set<std::pair<double, bool>> seen;
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    const MaskedImage result = augment_masked_image(sample, {.crop = crop, .scale_step = 0.5}, levels, {seed, "test"});
    EXPECT_TRUE(is_channels_last(result.image));
    const std::vector<int> labels = numbers(result.mask);
    bool is_found = false;
    for (const double scale : {0.5, 1.0, 1.5, 2.0}) {
      const Size2d size{std::lround(6 * scale), std::lround(8 * scale)};
      const Tensor mask = resize_mask(sample.mask, size);
      const Size2d places{std::max<std::int64_t>(size.height - 6, 1), std::max<std::int64_t>(size.width - 9, 1)};
      for (std::int64_t choice = 0; choice < 2 * places.height * places.width; ++choice) {
        const Size2d corner{choice / 2 / places.width, choice / 2 % places.width};
        const bool is_mirrored = choice % 2 == 1;
        if (window(mask, corner, crop, is_mirrored, ignored_pixel) != labels) continue;
        if (window(resize_image(sample.image, size), corner, crop, is_mirrored, 0) != numbers(result.image)) continue;
        is_found = true;
        seen.emplace(scale, is_mirrored);
      }
    }
    EXPECT_TRUE(is_found) << seed;
  }
  EXPECT_EQ(seen.size(), 8U);
  EXPECT_EQ(augment_masked_image(sample, {.crop = 20}).image[0][19][19].item(), 0) << "padding is the mean pixel";
  EXPECT_TRUE(throws<ArgumentError>([&] { augment_masked_image(sample, {.min_scale = 3}); }, {"from 3 to 2"}));
}

TEST(Transforms, ShiftAPaddedCropEveryWay) {
  const Tensor image = (arange(20).reshape({1, 4, 5}) += 1).to(DType::u8);
  const ImagePreprocessing preprocessing{.size = {4, 5}, .crop_share = 1, .statistics = levels};
  std::set<std::vector<int>> possible;
  for (int choice = 0; choice < 18; ++choice)
    possible.insert(window(image, {choice / 6 - 1, choice % 3 - 1}, {4, 5}, choice % 6 > 2, 0));
  std::set<std::vector<int>> seen;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    seen.insert(
        numbers(augment_image(image, preprocessing, {.crop = RandomCrop::padded, .max_shift = 1}, {seed, "test"})));
  }
  EXPECT_EQ(seen, possible);
}

TEST(Transforms, KeepARandomResizedCropWithinItsBounds) {
  // Red tells the row, and green the column.
  Tensor image = zeros({3, 100, 100}, DType::u8);
  image[0].copy_from(arange(100).reshape({100, 1}));
  image[1].copy_from(arange(100));
  std::set<double> areas;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    const Tensor crop = augment_image(image, {.size = 100, .statistics = levels}, {.min_area = 0.3}, {seed, "test"});
    const double height = crop[0][99][0].item() - crop[0][0][0].item() + 1;
    const double width = std::abs(crop[1][0][99].item() - crop[1][0][0].item()) + 1;
    EXPECT_LE(std::max(height / width, width / height), 1.37);
    areas.insert(height * width / 10'000);
  }
  EXPECT_NEAR(*areas.begin(), 0.34, 0.05);
  EXPECT_GT(*areas.rbegin(), 0.8);
  EXPECT_EQ(augment_image(zeros({3, 1, 900}, DType::u8), {.size = 8}).shape(), Shape({3, 8, 8}));
}

}  // namespace
}  // namespace renshu::testing
