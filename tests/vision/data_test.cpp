#include <chrono>

#include <png.h>
#include <webp/encode.h>

#include <renshu/core/files.hpp>
#include <renshu/data/iterator.hpp>
#include <renshu/tensor/creation.hpp>
#include <renshu/vision/image.hpp>
#include <renshu/vision/segmentation_data.hpp>

#include "support/files.hpp"
#include "support/matchers.hpp"
#include "support/scoped_variable.hpp"
#include "vision/data/list_files.hpp"

// NOLINTBEGIN(bugprone-unchecked-optional-access): `value` throws, which fails the test
namespace renshu::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using Names = std::vector<std::string>;

std::string grey_png(const Tensor& levels) { return encode_png(levels.to(DType::u8).unsqueeze(0)); }

template <class Data>
std::string problems_of(const Data& data) {
  std::string text;
  for (const DataProblem& problem : data.problems)
    text += (problem.is_error ? "error " : "warning ") + to_string(problem) + "\n";
  return text;
}

class ImageData : public ::testing::Test {
 protected:
  void put(const fs::path& name, std::string_view bytes) const { write_file(folder / name, bytes); }
  void put_image(const fs::path& name, Size2d size = {2, 3}) const {
    put(name, encode_png(randint(0, 256, {3, size.height, size.width}).to(DType::u8)));
  }
  void put_pair(const std::string& name, const std::string& mask, const fs::path& under = "") const {
    put_image(under / "images" / (name + ".png"));
    put(under / "masks" / (name + ".png"), mask);
  }
  SegmentationData check(const SegmentationDataOptions& options = {}) const {
    return check_segmentation_data({.data = folder.path()}, options);
  }
  /// The labels of masks/a.png, as the whole set is read.
  std::vector<int> labels_of_a(const SegmentationDataOptions& options = {}) const {
    const SegmentationData data = load_segmentation_split(folder.path(), "", options);
    return segmentation_dataset(data.validation.value())[0][1].to_vector<int>();
  }
  void age_files() const {
    for (const auto& entry : fs::recursive_directory_iterator{folder.path()}) {
      fs::last_write_time(entry, fs::last_write_time(entry) - std::chrono::hours{1});
    }
  }

  ScratchFolder folder;
  ScratchFolder cache;
  ScopedVariable cache_variable{"RENSHU_CACHE", cache.path()};
  Tensor three_classes = tensor({{0, 1, 2}, {2, 255, 0}});
  std::string sound_mask = encode_mask(three_classes);
};

TEST_F(ImageData, ListsImagesAndPassesOverLitter) {
  for (const char* name :
       {"b.JPG", "a.webp", "写真/犬.jpeg", "._b.JPG", ".DS_Store", "Thumbs.db", "__MACOSX/c.png", "d.HEIC"})
    put(name, "");
  fs::create_directory_symlink(folder.path(), folder / "写真/circle");
  const CapturedLog log;
  EXPECT_THAT(list_images(folder.path()), ElementsAre(folder / "a.webp", folder / "b.JPG", folder / "写真/犬.jpeg"));
  EXPECT_TRUE(contains(log.text(), {"passed over 1 image", "d.HEIC"}));
  EXPECT_TRUE(throws<InputError>([&] { list_images(folder / "missing"); }, {"missing"}));
}

TEST_F(ImageData, TellsPicturesWithoutTheirSuffixByContent) {
  for (const char* name : {"images/a", "images/frame.001", "images/c.gif", "images/a.png.bak", "images/a~"})
    put_image(name);
  for (const char* name : {"masks/a", "masks/frame.001.png", "masks/c.png"}) put(name, sound_mask);
  put("images/README", "notes");
  put("images/scan", "GIF89a");
  const SegmentationData data = load_segmentation_split(folder.path());
  EXPECT_EQ(data.validation.value().samples.size(), 3);
  EXPECT_EQ(data.problems.size(), 1);
  EXPECT_TRUE(contains(problems_of(data), {"passed over 1 image in other formats", "scan"}));
  put_image("loose");
  const ImageFolderData classes = load_image_folder_split(folder.path());
  EXPECT_THAT(classes.validation.value().class_counts, ElementsAre(3, 3));
  EXPECT_TRUE(contains(problems_of(classes), {"passed over 1 image in no class"}));
}

TEST_F(ImageData, ValidatesOnATestSplitIfItHasLabels) {
  for (const char* name : {"a", "b"}) put_pair(name, sound_mask, "scenes/train");
  for (const char* name : {"train/cat/1.png", "train/cat/2.png", "train/dog/1.png", "test/unknown/1.png"})
    put_image(fs::path{"pets"} / name);
  put_image("scenes/test/images/c.png");
  const auto expect_validation = [&](const char* name, const char* warning) {
    const auto expect = [&](const auto& data) {
      EXPECT_EQ(data.validation.value().name, name);
      EXPECT_THAT(problems_of(data), ::testing::MatchesRegex(warning));
    };
    expect(check_segmentation_data({.data = folder / "scenes"}));
    expect(check_image_folder({.data = folder / "pets"}));
  };
  expect_validation("held out", "warning .*'test' has no labels, so it is passed over\n");
  put("scenes/test/masks/c.png", sound_mask);
  fs::rename(folder / "pets/test/unknown", folder / "pets/test/dog");
  expect_validation("test", "^$");
  EXPECT_EQ(check_image_folder({.data = folder / "pets/train", .val = folder / "pets"}).validation.value().name,
            "test");
  put_pair("d", sound_mask, "scenes/val");
  put_image("pets/val/cat/3.png");
  expect_validation("val", "^$");
}

TEST_F(ImageData, IgnoresTheColoursOfVoidLines) {
  const std::vector<Color> colors{{9, 8, 7}, {0, 200, 0}, {0, 0, 0}, {50, 0, 0}};
  const Tensor drawn = tensor({{0, 1, 2}, {3, 1, 0}});
  put("labels.txt", "255 void 0 0 0\n0 road 9 8 7\n1 tree 0 200 0\n-1 plate 50 0 0\n255 hedge 0 200 0\n");
  for (const std::string& mask : {encode_png(color_mask(drawn, colors)), encode_mask(drawn, colors)}) {
    put_pair("a", mask);
    EXPECT_THAT(labels_of_a(), ElementsAre(0, 1, 255, 255, 1, 0));
    EXPECT_THAT(labels_of_a({.labels = {"x", "y"}}), ElementsAre(0, 1, 255, 255, 1, 0));
  }
  put_pair("a", grey_png(tensor({{0, 0, 0}, {0, 1, 255}})));
  EXPECT_THAT(labels_of_a(), ElementsAre(0, 0, 0, 0, 1, 255)) << "a grey 0 is a number here, and not black";
}

TEST_F(ImageData, SaysOnceThatMasksCountFromOne) {
  for (const char* name : {"a", "b", "c"}) put_pair(name, grey_png(tensor({{1, 2, 3}, {3, 2, 1}})));
  EXPECT_TRUE(contains(problems_of(check()), {"warning", "count from 1, give --ignore-label 0"}));
  put("labels.txt", "sky\nroad\ncar\n");
  EXPECT_EQ(check().problems.size(), 1);
  EXPECT_TRUE(contains(problems_of(check()), {"error", "from 1 to 3", "'unlabelled'", "--ignore-label 0"}));
  put_pair("c", sound_mask);
  EXPECT_TRUE(contains(problems_of(check()), {"from 1 to 3", "before the others\n"})) << "255 is ignored already";
  put_pair("c", grey_png(tensor({{0, 1, 2}, {3, 2, 1}})));
  put("labels.txt", "1 sky\n2 road\n3 car\n");
  EXPECT_TRUE(contains(problems_of(check()), {"labels.txt:1", "add a line such as '0 background'"}));
  put("labels.txt", "unlabelled\nsky\nroad\ncar\n");
  EXPECT_EQ(problems_of(check({.ignore_label = 0})), "");
}

TEST_F(ImageData, NamesAMaskThatIsDrawnInAlphaAlone) {
  const auto with_alpha = [](std::vector<std::uint8_t> pixels, png_uint_32 layout) {
    png_image image{.opaque = nullptr,
                    .version = PNG_IMAGE_VERSION,
                    .width = 3,
                    .height = 2,
                    .format = layout,
                    .flags = 0,
                    .colormap_entries = 0,
                    .warning_or_error = 0,
                    .message = {}};
    std::string bytes(1000, '\0');
    png_alloc_size_t size = bytes.size();
    EXPECT_NE(png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels.data(), 0, nullptr), 0);
    return bytes.substr(0, size);
  };
  std::vector<std::uint8_t> white(24, 255);
  put_pair("even", with_alpha(white, PNG_FORMAT_RGBA));
  white[7] = 9;
  put_pair("colour", with_alpha(white, PNG_FORMAT_RGBA));
  put_pair("grey", with_alpha(white, PNG_FORMAT_GA));
  put_pair("sound", with_alpha({0, 0, 0, 0, 255, 255, 0, 0, 0, 0, 0, 0}, PNG_FORMAT_GA));
  std::uint8_t* webp = nullptr;
  const std::size_t size = WebPEncodeLosslessRGBA(white.data(), 3, 2, 12, &webp);
  put_pair("webp", {reinterpret_cast<const char*>(webp), size});
  WebPFree(webp);
  EXPECT_EQ(check().problems.size(), 3);
  EXPECT_TRUE(
      contains(problems_of(check()), {"colour.png: the mask is drawn in its alpha channel", "grey.png", "webp.png"}));
}

TEST_F(ImageData, ReadsOnlyWhatVocLists) {
  const fs::path root = "VOCdevkit/VOC2012";
  // The first name is decomposed, as macOS has it, and composed in the lists.
  for (const std::string name : {"か\u3099", "b.1", "c"}) {
    put_image(root / "JPEGImages" / (name + ".JPG"));
    put(root / "SegmentationClass" / (name + ".png"), sound_mask);
  }
  put(root / "JPEGImages/unlisted.jpg", "broken");
  put(root / "ImageSets/Segmentation/train.txt", "\xef\xbb\xbfが\r\n\r\nJPEGImages\\b.1.JPG \r\n");
  put(root / "ImageSets/Segmentation/val.txt", "/JPEGImages/c.JPG /SegmentationClass/c.png");
  put(root / "ImageSets/Segmentation/trainval.txt", "が\nb.1\nc\nb.1\nd\n");
  put(root / "labels.txt", "sky\nroad\ncar\n");

  const SegmentationData data = check();
  EXPECT_EQ(problems_of(data), "");
  EXPECT_THAT(data.labels, ElementsAre("sky", "road", "car"));
  EXPECT_THAT(data.train.value().class_pixels, ElementsAre(4, 2, 4));
  EXPECT_EQ(data.validation.value().ignored_pixels, 1);
  EXPECT_TRUE(contains(data.summary, {"16.67%  16.67%  class 1 'road'", "train.txt"}));

  EXPECT_TRUE(
      contains(problems_of(check_segmentation_data({.data = folder.path(), .train_split = "trainval"})),
               {"overlap in 1 image", "trainval.txt:4: 'b.1' is on line 2", "trainval.txt:5: there is no image 'd'"}));
  EXPECT_TRUE(throws<InputError>([&] { load_segmentation_split(folder.path(), "tset"); }, {"'tset'", "'trainval'"}));
}

TEST_F(ImageData, FindsSplitFoldersEitherWayRound) {
  put_pair("a", sound_mask, "one/train");
  put_pair("b", sound_mask, "one/Validation");
  put_pair("training/a", sound_mask, "other");
  put_pair("val/b", sound_mask, "other");
  for (const char* name : {"one", "other"}) {
    const SegmentationData data = load_segmentation_data({.data = folder / name});
    EXPECT_EQ(data.train.value().samples.at(0).mask.filename(), "a.png");
    EXPECT_EQ(data.validation.value().samples.at(0).mask.filename(), "b.png");
  }
  EXPECT_EQ(problems_of(check_segmentation_data({.data = folder / "one/train", .val = folder / "other"})), "");
  fs::remove_all(folder / "one/Validation/masks");
  EXPECT_TRUE(throws<InputError>([&] { load_segmentation_data({.data = folder / "one"}); }, {"Validation/masks"}));
  EXPECT_TRUE(throws<InputError>([&] { load_segmentation_split(folder / "other/images"); },
                                 {"images/ and masks/", "'training', 'val'"}));
}

TEST_F(ImageData, HoldsOutASeededShare) {
  for (int i = 0; i < 10; ++i) put_pair(std::to_string(i), sound_mask);
  const auto held_out = [&](std::uint64_t seed) {
    const SegmentationData data = load_segmentation_data({.data = folder.path(), .val_share = 0.3, .seed = seed});
    EXPECT_THAT(data.train.value().class_pixels, ElementsAre(14, 7, 14));
    std::string names;
    for (const MaskedImageFile& sample : data.validation.value().samples) names += sample.image.stem().string();
    return names;
  };
  EXPECT_EQ(held_out(1).size(), 3U);
  EXPECT_EQ(held_out(1), held_out(1));
  EXPECT_NE(held_out(1), held_out(2));
}

TEST_F(ImageData, DecidesWhat255MeansForTheWholeSet) {
  put_pair("a", grey_png(tensor({{0, 0, 255}, {0, 255, 255}})));
  put_pair("b", grey_png(zeros({2, 3})));
  EXPECT_THAT(labels_of_a(), ElementsAre(0, 0, 1, 0, 1, 1));
  EXPECT_THAT(labels_of_a({.labels = {"ground", "crack"}}), ElementsAre(0, 0, 1, 0, 1, 1));
  EXPECT_THAT(labels_of_a({.labels = {"a", "b", "c"}}), ElementsAre(0, 0, 255, 0, 255, 255));
  EXPECT_TRUE(contains(problems_of(check({.ignore_label = 255})), {"nothing to learn"}));
  put_pair("b", grey_png(tensor({{0, 1, 1}, {0, 0, 0}})));
  EXPECT_TRUE(contains(problems_of(check()), {"error", "some masks hold 0 and 1, and others 0 and 255"}));
  put_pair("b", grey_png(tensor({{0, 1, 255}, {0, 0, 0}})));
  EXPECT_THAT(labels_of_a(), ElementsAre(0, 0, 255, 0, 255, 255));
  put_pair("b", grey_png(tensor({{0, 3, 250}, {0, 255, 255}})));
  EXPECT_TRUE(contains(problems_of(check()), {"b.png: the mask holds 3 (1 pixel), 250 (1 pixel)", "0 and 255"}));
}

TEST_F(ImageData, DoesNotTakeOneBrightStrayForASmoothedEdge) {
  for (int i = 0; i < 12; ++i) put_pair(std::to_string(i), grey_png(tensor({{0, 0, 0}, {0, 1, 255}})));
  put_pair("stray", grey_png(tensor({{0, 0, 0}, {0, 0, 250}})));
  const SegmentationData data = check();
  EXPECT_EQ(data.problems.size(), 1U);
  EXPECT_TRUE(contains(problems_of(data), {"stray.png: the mask holds 250"}));
  EXPECT_TRUE(
      contains(problems_of(check({.labels_file = folder / "missing"})), {"missing: the file cannot be read: No such"}));
}

TEST_F(ImageData, TakesAnotherIgnoreLabel) {
  put_pair("a", grey_png(tensor({{0, 1, 11}, {2, 11, 0}})));
  EXPECT_THAT(labels_of_a({.ignore_label = 11}), ElementsAre(0, 1, 255, 2, 255, 0));
  EXPECT_THAT(check({.ignore_label = 11}).labels, ElementsAre("0", "1", "2"));
  EXPECT_TRUE(throws<ArgumentError>([&] { check({.ignore_label = 256}); }, {"256"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { check({.labels = {"a", "a"}}); }, {"'a'"}));
}

TEST_F(ImageData, ReadsColourMasks) {
  const auto expected = ElementsAre(0, 1, 2, 2, 255, 0);
  put_pair("a", encode_png(color_mask(three_classes)));
  EXPECT_THAT(labels_of_a(), expected) << "PASCAL's colours need no table";

  const std::vector<Color> colors{{9, 9, 200}, {255, 0, 0}, {0, 0, 0}};
  put_pair("a", encode_png(color_mask(three_classes, colors)));
  EXPECT_TRUE(contains(problems_of(check()), {"labels.txt must give", "#0909c8"}));
  EXPECT_THAT(labels_of_a({.colors = colors}), expected);
  put("labels.txt", "sky 9 9 200\ncar #FF0000\nroad 0 0 0\n");
  EXPECT_THAT(labels_of_a(), expected);
  EXPECT_THAT(labels_of_a({.labels = {"car", "sky", "road"}}), ElementsAre(1, 0, 2, 2, 255, 1));

  put_pair("a", encode_mask(tensor({{2, 0, 1}, {1, 255, 2}}), std::vector{colors[1], colors[2], colors[0]}));
  EXPECT_THAT(labels_of_a(), expected) << "a palette of the table's colours goes by them";
  put_pair("a", sound_mask);
  EXPECT_THAT(labels_of_a(), expected) << "and any other by its indices";

  put("labels.txt", "far 0 0 0\nunsure 128 128 128\nnear 255 255 255\n");
  put_pair("a", grey_png(tensor({{0, 128, 255}, {255, 0, 0}})));
  EXPECT_THAT(labels_of_a(), ElementsAre(0, 1, 2, 2, 0, 0));
}

TEST_F(ImageData, NamesEveryProblemInOnePass) {
  for (const char* name : {"sound", "cut", "twice", "small", "rotated", "mirrored"}) put_pair(name, sound_mask);
  put("images/cut.png", read_file(fixture("images/rgb.jpg")).substr(0, 700));
  put_image("images/twice.jpg");
  put_image("images/small.png", {4, 6});
  put("images/lone.jpg", "no picture");
  put("masks/orphan.png", sound_mask);
  put_pair("stray", grey_png(tensor({{0, 1, 77}, {77, 0, 0}})));
  for (const auto& [name, source] : {std::pair{"rotated.png", "turned_6.jpg"}, {"mirrored.png", "turned_2.jpg"}}) {
    put(fs::path{"images"} / name, read_file(fixture("images") / source));
    put(fs::path{"masks"} / name, encode_mask(zeros({6, 9}, DType::u8)));
  }
  const SegmentationData data = check();
  EXPECT_TRUE(contains(
      problems_of(data),
      {"cut.png: the image is cut short", "lone.jpg: the image has no mask", "lone.jpg: it is not a JPEG",
       "twice.png: 'twice.jpg' has the same name", "orphan.png: the mask has no image",
       "small.png: the mask is 3x2 pixels, but its image 'small.png' is 6x4", "is 6x9 once its EXIF orientation 6",
       "mirrored by its EXIF orientation 2", "stray.png: the mask holds 77 (2 pixels), but the classes are 0 to 2"}));
  EXPECT_EQ(data.problems.size(), 9U);
  EXPECT_TRUE(throws<InputError>([&] { load_segmentation_data({.data = folder.path()}); }, {"and 2 more errors"}));
}

TEST_F(ImageData, DecodesOnlyWhatHasChanged) {
  put_pair("a \"quoted\"\nname", sound_mask);
  put_pair("b", sound_mask);
  const auto decodes = [&](const std::string& count) {
    const CapturedLog log;
    const SegmentationData data = check();
    EXPECT_THAT(data.train.value().class_pixels, ElementsAre(2, 1, 2));
    EXPECT_EQ(data.train.value().samples.at(0).size, Size2d(2, 3));
    return contains(log.text(), {"decoded " + count + " of 4"});
  };
  age_files();
  EXPECT_TRUE(decodes("4"));
  EXPECT_TRUE(decodes("0"));
  put("masks/b.png", sound_mask);
  EXPECT_TRUE(decodes("1"));

  const fs::path file = fs::directory_iterator{cache / "checked"} -> path();
  std::string text = read_file(file);
  text[text.size() - 2] = '7';
  write_file(file, text);
  EXPECT_TRUE(decodes("4")) << "a damaged cache";
  const ScopedVariable unwritable{"RENSHU_CACHE", file};
  EXPECT_TRUE(decodes("4"));
}

TEST_F(ImageData, AugmentsBySeedEpochAndSampleIntoChannelsLastBatches) {
  for (const char* name : {"a", "b"}) put_pair(name, sound_mask);
  const Dataset dataset =
      segmentation_dataset(load_segmentation_split(folder.path()).validation.value(), {}, {{.crop = 5}});
  Iterator plain{dataset, {.batch_size = 2, .shuffle = false, .seed = 3}};
  Iterator threaded{dataset, {.batch_size = 2, .shuffle = false, .loader_threads = 2, .seed = 3}};
  Tensor previous = zeros({2, 3, 5, 5});
  for (int epoch = 0; epoch < 3; ++epoch) {
    const auto [images, masks] = plain.next().value().unpack<2>();
    EXPECT_TRUE(images.permute({0, 2, 3, 1}).is_contiguous());
    EXPECT_EQ(masks.shape(), Shape({2, 5, 5}));
    EXPECT_EQ(images.to_vector(), threaded.next().value()[0].to_vector());
    EXPECT_NE(images.to_vector(), std::exchange(previous, images).to_vector());
  }
}

TEST_F(ImageData, ReadsAFolderPerClass) {
  for (const char* name : {"train/1.png", "train/2.png", "猫/1.JPG", "猫/more/2.png", "bus/1.png"}) put_image(name);
  put_image("loose.png");
  const ImageFolderData data = load_image_folder({.data = folder.path()});
  EXPECT_THAT(data.labels, ElementsAre("bus", "train", "猫"));
  EXPECT_THAT(data.train.value().class_counts, ElementsAre(1, 1, 1));
  EXPECT_THAT(data.validation.value().class_counts, ElementsAre(0, 1, 1));
  EXPECT_TRUE(contains(problems_of(data), {"warning", "1 image in no class's subfolder"}));
  const Example example = image_dataset(data.train.value(), {.size = 4}, ImageAugmentation{})[2];
  EXPECT_EQ(example[0].shape(), Shape({3, 4, 4}));
  EXPECT_EQ(example[1].item(), 2);

  put("labels.txt", "猫\nbus\ntrain\nship\n");
  EXPECT_THAT(load_image_folder_split(folder.path()).validation.value().class_counts, ElementsAre(2, 1, 2, 0));
  EXPECT_TRUE(contains(problems_of(check_image_folder({.data = folder.path()})), {"no image to train on for 'ship'"}));
  EXPECT_TRUE(throws<InputError>([&] { load_image_folder({.data = folder / "bus"}); }, {"a subfolder of images"}));
}

TEST_F(ImageData, ReadsClassFoldersUnderSplits) {
  for (const char* name : {"train/cat/1.png", "train/dog/1.png", "val/dog/2.png", "test/fox/3.png"}) put_image(name);
  EXPECT_THAT(load_image_folder({.data = folder.path()}).validation.value().class_counts, ElementsAre(0, 1));
  const ImageFolderOptions known{.labels = {"dog", "cat"}};
  EXPECT_THAT(load_image_folder_split(folder.path(), "", known).validation.value().class_counts, ElementsAre(1, 0));
  EXPECT_TRUE(
      throws<InputError>([&] { load_image_folder_split(folder.path(), "test", known); }, {"fox: this is none"}));
  put("train/cat/bad.jpg", "");
  EXPECT_TRUE(throws<InputError>([&] { load_image_folder({.data = folder.path()}); }, {"bad.jpg: the file is empty"}));
}

TEST_F(ImageData, ReadsLabelsAsToolsAndPeopleWriteThem) {
  const auto read = [&](const std::string& text) {
    put("labels.txt", text);
    return detail::read_class_list(folder / "labels.txt");
  };
  for (const char* text :
       {"sky\rroad 2\r", "__ignore__\nsky\n\n road 2 ", "1: road 2\n0: sky", "id,name\n0,sky\n1,road 2"}) {
    EXPECT_EQ(read(text).names, (Names{"sky", "road 2"})) << text;
  }
  for (const char* text : {"1 2 3\tsky\n4 5 6\troad", "# label:color_rgb:parts:actions\nsky:1,2,3::\nroad:4,5,6::",
                           "#010203 sky\n#040506 road", "name;r;g;b\nsky;1;2;3\n;;;\nroad;4;5;６"}) {
    EXPECT_EQ(read(text).names, (Names{"sky", "road"})) << text;
    EXPECT_EQ(read(text).colors, (std::vector<Color>{{1, 2, 3}, {4, 5, 6}})) << text;
  }
  EXPECT_EQ(detail::read_class_list(fixture("images/labels.txt")).names,
            (Names{"空", "road (paved)", "traffic light"}));
  for (const auto& [text, cause] : {std::pair{"sky\nroad\nsky", "labels.txt:3: two classes"},
                                    {"sky, road", "one on each line"},
                                    {"sky,1\nroad,0", "labels.txt:1: the line must be"},
                                    {"0 sky\n2 road", "labels.txt:2: the ids must count from 0"},
                                    {"sky 1 2 3\nroad 1 2 300", "labels.txt:2: this class needs a colour"},
                                    {"\x8b\xf3\n\x93\xb9\x98\x48", "save it as plain text in UTF-8"}}) {
    const std::string bytes = text;
    EXPECT_TRUE(throws<InputError>([&] { read(bytes); }, {cause}));
  }
}

}  // namespace
}  // namespace renshu::testing
// NOLINTEND(bugprone-unchecked-optional-access)
