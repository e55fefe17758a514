#include <cmath>
#include <future>

#include <renshu/core/files.hpp>
#include <renshu/core/interruption.hpp>
#include <renshu/core/threads.hpp>
#include <renshu/nn/weights.hpp>
#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/ops/unary.hpp>
#include <renshu/tasks/segmentation.hpp>
#include <renshu/tensor/creation.hpp>
#include <renshu/tensor/observer.hpp>
#include <renshu/vision/image.hpp>

#include "support/files.hpp"
#include "support/idx_folder.hpp"
#include "support/matchers.hpp"
#include "support/scoped_variable.hpp"
#include "support/toy_image_files.hpp"

namespace renshu::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;

/// A narrow DeepLab on toy scenes, with three steps to an epoch.
class Segmentation : public ::testing::Test {
 protected:
  Segmentation() { write_toy_scenes(settings.data, "val", 3); }

  Evaluation train() const { return train_segmentation(settings, options); }
  std::string run() const { return settings.out.string(); }
  Tensor weight(const fs::path& out, const std::string& name) const {
    return read_weights(scratch / out / "model/model.safetensors").tensors.at(name);
  }
  /// Trains a first run, and makes the settings those of one that starts from it.
  void start_from_a_run() {
    settings.out = scratch / "first";
    train();
    options.network = {.init = run()};
    settings.out = scratch / "run";
    settings.overwrite = true;
  }

  ScratchFolder scratch;
  ScopedVariable cache{"RENSHU_CACHE", scratch / "cache"};
  TrainSettings settings{.data = write_toy_scenes(scratch / "data", "train", 12),
                         .model = "deeplab-resnet18",
                         .out = scratch / "run",
                         .steps = 2,
                         .batch_size = 4};
  SegmentationTrainOptions options{.network = {.width = 0.125}, .form = {.atrous_rates = {{2}}}};
};

TEST_F(Segmentation, AResumeKeepsEditedNamesAndColours) {
  options.masks.labels = {"ground", "red", "blue"};
  options.network.schedule = "constant";
  train();
  const fs::path config = settings.out / "model/config.json";
  std::string text = read_file(config);
  text.replace(text.find(R"("blue")"), 6, R"("sky")");
  write_file(config, text.replace(text.find('#', text.find(R"("colors")")), 7, "#123456"));

  settings.resume = "";
  for (const std::int64_t steps : {2, 3, 4}) {
    settings.steps = steps;
    EXPECT_THAT(train().labels, ElementsAre("ground", "red", "sky"));
    EXPECT_TRUE(contains(read_file(config), {R"("sky")", "#123456"}));
  }
  options.masks.labels.back() = "green";
  EXPECT_TRUE(throws<MismatchError>([&] { train(); }, {"labels", "green"})) << "the data's own names stay fixed";
}

TEST_F(Segmentation, LearnsAndIsScoredOnOneMatrixOfWholeImages) {
  write_toy_scenes(settings.data, "test", 1, {70, 21});
  write_file(settings.data / "ImageSets/Segmentation/val.txt", "val0\ntest0\nval1\n");
  options.masks.labels = {"ground", "赤", "<blue>", "absent"};
  settings.steps = 36;
  const Evaluation trained = train();
  EXPECT_GT(trained.metrics.at("miou"), 0.6);

  const Segmenter model{run()};
  std::array<double, 3> common{};
  std::array<double, 3> either{};
  double pixels = 0;
  for (const std::string name : {"val0", "test0", "val1"}) {
    const auto truth = read_mask(settings.data / "SegmentationClass" / (name + ".png")).to_vector<std::int64_t>();
    const auto mask = model.predict(settings.data / "JPEGImages" / (name + ".jpg")).to_vector<std::int64_t>();
    ASSERT_EQ(mask.size(), truth.size());
    for (std::size_t i = 0; i < truth.size(); ++i) {
      if (truth[i] == ignored_pixel) continue;
      ++pixels;
      ++either.at(truth[i]);
      ++(mask[i] == truth[i] ? common : either).at(mask[i]);
    }
  }
  EXPECT_NEAR(trained.metrics.at("miou"), (common[0] / either[0] + common[1] / either[1] + common[2] / either[2]) / 3,
              1e-12);
  EXPECT_NEAR(trained.metrics.at("accuracy"), (common[0] + common[1] + common[2]) / pixels, 1e-12);
  EXPECT_TRUE(contains(to_string(trained), {"samples = 3\n", "iou/赤 = 0.", "iou/absent = nan"}));
  EXPECT_TRUE(contains(read_file(settings.out / "report.html"), {"<th>Truth", "test0.jpg", "&#60;blue&#62;"}));

  for (const fs::path& path : {settings.out, settings.out / "model", settings.out / "snapshot_iter_36"}) {
    EXPECT_EQ(task_of_model(path.string()), Task::segmentation);
    EXPECT_EQ(Segmenter{path.string()}.evaluate(settings.data).metrics, trained.metrics) << path;
  }
  for (const SegmenterOptions& other :
       {SegmenterOptions{.flip = true}, {.scales = {0.75, 1.5}}, {.tile = 65}, {.output_stride = 8}}) {
    const Metrics metrics = Segmenter{run(), other}.evaluate(settings.data).metrics;
    EXPECT_NE(metrics.at("loss"), trained.metrics.at("loss"));
    EXPECT_GT(metrics.at("miou"), 0.5);
  }

  const Tensor image = toy_scene(7).image;
  std::vector<std::future<Tensor>> masks(4);
  for (auto& mask : masks) mask = std::async(std::launch::async, [&] { return model.predict(image); });
  for (auto& mask : masks) EXPECT_TRUE(same_bits(mask.get(), model.predict(image)));

  EXPECT_TRUE(throws<ArgumentError>([&] { model.evaluate(settings.data, "", {.labels = {"赤", "ground", "blue"}}); },
                                    {"'赤' is given as class 0", "class 1 in the model"}));
}

TEST_F(Segmentation, ResumesToTheSameBitsWithAugmentation) {
  struct Interrupter : OpObserver {
    void before(const OpEvent& event) override {
      if (event.backward && event.op == "resized_cross_entropy" && ++steps == 4) request_interruption();
    }
    int steps = 0;
  } interrupter;
  set_thread_count(2);  // and so loader threads
  settings.steps = 7;
  options.hard_pixels = 0.5;
  options.hard_pixel_steps = 6;
  options.network.slow_start_steps = 2;
  const Evaluation unbroken = train();
  const std::string weights = read_file(settings.out / "model/model.safetensors");

  settings.out = scratch / "broken";
  settings.resume = "";
  const ObserverScope scope{interrupter};
  EXPECT_TRUE(throws<Interrupted>([&] { train(); }));
  EXPECT_EQ(Segmenter{run()}.labels().size(), 3) << "an unfinished run opens by its snapshot";
  options.max_scale = 2;
  options.form.atrous_rates = {{3}};
  EXPECT_TRUE(throws<MismatchError>([&] { train(); }, {"max-scale was 1.5", "atrous-rates was 2"}));
  options.max_scale.reset();
  options.form.atrous_rates = {{2}};
  EXPECT_EQ(train().metrics, unbroken.metrics);
  EXPECT_EQ(interrupter.steps, 7);
  EXPECT_TRUE(read_file(settings.out / "model/model.safetensors") == weights);
  set_thread_count(0);
}

TEST_F(Segmentation, StaysFiniteOnSingleImagesWithoutLabels) {
  for (int index = 1; index < 12; ++index) {
    write_file(settings.data / "SegmentationClass" / ("train" + std::to_string(index) + ".png"),
               encode_mask(full({32, 40}, ignored_pixel, DType::u8)));
  }
  settings.batch_size = 1;
  settings.steps = 12;
  options.hard_pixels = 0.25;
  EXPECT_LT(train().metrics.at("loss"), 10);
}

TEST_F(Segmentation, TreatsTheLastLayersAndBatchNormAsAsked) {
  start_from_a_run();
  const auto change = [&](const std::string& name) {
    return max(abs(weight("run", name) - weight("first", name))).item();
  };
  // Adam's first step moves a weight by the learning rate.
  settings.steps = 1;
  settings.lr = 1e-3;
  options.network.last_layer_multiplier = 3;
  train();
  EXPECT_NEAR(change("backbone.bn1.bias"), 1e-3, 1e-5);
  EXPECT_NEAR(change("logits.bias"), 3e-3, 1e-5);
  EXPECT_GT(change("backbone.bn1.running_mean"), 0);

  settings.lr = 1e-9;
  settings.batch_size = 2;
  train();
  EXPECT_EQ(change("backbone.bn1.running_mean"), 0) << "two images are too few";
  EXPECT_LT(change("logits.weight"), 1e-6);

  options.network.new_last_layers = true;
  settings.seed = 1;
  train();
  EXPECT_LT(change("backbone.conv1.weight"), 1e-6);
  EXPECT_GT(change("logits.weight"), 0.01);
}

TEST_F(Segmentation, GoesOnWithOtherClassesAndResumesWithoutItsCheckpoint) {
  start_from_a_run();
  options.masks.labels = {"a", "b", "c", "d"};
  train();
  EXPECT_EQ(weight("run", "logits.bias").numel(), 4);
  fs::remove_all(scratch / "first");
  settings.overwrite = false;
  settings.resume = "";
  settings.steps = 3;
  EXPECT_THAT(train().labels, ElementsAre("a", "b", "c", "d"));
}

TEST_F(Segmentation, NeverAnswersWithAnIgnoredClassAndGoesOnIgnoringIt) {
  for (const fs::path& mask : list_images(settings.data / "SegmentationClass")) {
    write_file(mask, encode_mask(read_mask(mask) % ignored_pixel));
  }
  options.masks.ignore_label = 0;
  const fs::path picture = settings.data / "JPEGImages/val0.jpg";
  train();
  EXPECT_GT(min(Segmenter{run()}.predict(picture)).item(), 0);

  settings.model = run();
  settings.out = scratch / "second";
  options = {};
  train();
  EXPECT_GT(min(Segmenter{run()}.predict(picture)).item(), 0);
  EXPECT_TRUE(contains(read_file(settings.out / "settings.toml"), {"ignore-label = 0"}));
}

TEST_F(Segmentation, StartsFromASnapshotOrTheNewestWeightsOfARun) {
  settings.save_every = 1;
  start_from_a_run();
  const fs::path first = options.network.init;
  settings.lr = 1e-30;  // so that the weights stay
  const auto starts_from = [&](const fs::path& init, const char* snapshot) {
    options.network.init = init;
    train();
    return same_bits(weight("run", "logits.weight"), read_weights(first / snapshot).tensors.at("logits.weight"));
  };
  EXPECT_TRUE(starts_from(first / "snapshot_iter_1", "snapshot_iter_1"));
  EXPECT_FALSE(starts_from(first, "snapshot_iter_1"));
  fs::rename(first / "snapshot_iter_1", first / "snapshot_iter_8");
  write_file(first / "snapshot_iter_9", "damaged");
  const CapturedLog log;
  EXPECT_TRUE(starts_from(first, "snapshot_iter_8")) << "a run that has gone on since it saved its model";
  EXPECT_TRUE(contains(log.text(), {"passing over a snapshot", "come from " + (first / "snapshot_iter_8").string()}));
  fs::remove_all(first / "model");
  settings.model = first;
  EXPECT_TRUE(starts_from("", "snapshot_iter_8")) << "an unfinished one, as the model";
  for (const char* name : {"snapshot_iter_2", "snapshot_iter_8"}) fs::remove(first / name);
  EXPECT_TRUE(throws<InputError>([&] { train(); }, {"no model or sound snapshot"}));
}

TEST_F(Segmentation, RemembersTheColourOfVoidAndQuotesScalesAsGiven) {
  const std::vector<Color> colors{{9, 8, 7}, {0, 200, 0}, {0, 0, 0}};
  for (const fs::path& mask : list_images(settings.data / "SegmentationClass"))
    write_image(mask, color_mask(read_mask(mask), colors));
  options.masks.labels_file = scratch / "classes.txt";
  write_file(options.masks.labels_file, "0 road 9 8 7\n1 tree 0 200 0\n255 void 0 0 0\n");
  options.base_scale = 0.5;
  settings.steps = 1;
  settings.batch_size = 1;
  const CapturedLog log;
  const Evaluation trained = train();
  EXPECT_TRUE(contains(log.text(), {"for 1 step of 1 image\n"}));
  EXPECT_EQ(Segmenter{run()}.evaluate(settings.data).metrics, trained.metrics);

  EXPECT_TRUE(throws<ArgumentError>([&] { Segmenter(run(), {.scales = {20}}); },
                                    {"--scales must be from 0.03125 to 16", "but is 20"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { Segmenter{run()}.predict_files({settings.data}, scratch / "res.PNG"); },
                                    {"must name a folder"}));
  EXPECT_FALSE(fs::exists(scratch / "res.PNG"));
  options.max_scale = 300;
  settings.overwrite = true;
  EXPECT_TRUE(throws<ArgumentError>([&] { train(); }, {"--max-scale must be at most 200, but is 300"}));
}

TEST_F(Segmentation, SaysWhenItsDataIsNotWhatItSeems) {
  train();
  const CapturedLog log;
  const fs::path other = scratch / "other";
  fs::create_directory(other);
  fs::copy(settings.data / "JPEGImages", other / "images");
  fs::copy(settings.data / "SegmentationClass", other / "masks");
  write_file(other / "labels.txt", "road\ncar\nsky\n");
  Segmenter{run()}.evaluate(other);
  EXPECT_TRUE(contains(log.text(), {"its classes are not those in use", "any that the model was trained on"}));
}

TEST_F(Segmentation, KeepsAtrousRatesWithinTheCrop) {
  const auto settings_text = [&] { return read_file(settings.out / "settings.toml"); };
  settings.steps = 1;
  options.form = {.output_stride = 8};
  options.crop = 65;
  start_from_a_run();
  options.crop = 41;
  const CapturedLog log;
  train();
  EXPECT_TRUE(contains(settings_text(), {"atrous-rates = \"2,3,5\""}))
      << "those of the first run: 12, 24 and 36, times 65 / 513";
  EXPECT_THAT(log.text(), ::testing::Not(::testing::HasSubstr("reaches beyond")));
  options.form.atrous_rates = {{6}};
  train();
  EXPECT_TRUE(contains(log.text(), {"rate 6 reaches beyond a crop of 41x41"}));
}

TEST_F(Segmentation, StartsFromOtherLibrariesCheckpoints) {
  const std::string classifier = fixture("image_models/checkpoints/timm_mobilenetv2").string();
  const std::string deeplab = fixture("image_models/checkpoints/transformers_deeplab").string();
  EXPECT_EQ(task_of_model(classifier), Task::image_classification);
  EXPECT_EQ(task_of_model(deeplab), Task::segmentation);
  EXPECT_EQ(Segmenter{deeplab}.predict(toy_scene(1).image).shape(), (Shape{32, 40}));

  options = {};
  settings.overwrite = true;
  settings.model = classifier;
  EXPECT_TRUE(throws<ArgumentError>([&] { train(); }, {"--model deeplab-mobilenetv2 --init"}));
  const CapturedLog log;
  settings.model = deeplab;
  train();
  settings.model = "deeplab-mobilenetv2";
  options.network.init = classifier;
  train();
  EXPECT_TRUE(contains(log.text(), {"all weights come from " + deeplab, classifier + ": backbone; new"}));
}

TEST_F(Segmentation, StartsFromTensorflowsCheckpoints) {
  const std::string xception = fixture("tensorflow/xception/model.ckpt-30000");
  const std::string classifier = fixture("tensorflow/xception_imagenet");
  EXPECT_EQ(task_of_model(xception), Task::segmentation);
  EXPECT_EQ(task_of_model(classifier), Task::image_classification);
  EXPECT_EQ(Segmenter{xception}.predict(toy_scene(1).image).shape(), (Shape{32, 40}));

  const CapturedLog log;
  settings.overwrite = true;
  settings.steps = 1;
  settings.model = xception;
  options = {.form = {.atrous_rates = {{1, 2, 3}}}, .masks = {.labels = {"a", "b", "c"}}};
  train();
  EXPECT_TRUE(contains(log.text(), {"does not record these", "all weights come from " + xception}));
  EXPECT_TRUE(contains(read_file(settings.out / "settings.toml"), {"\"1,2,3\""}));
  settings.model = "deeplab-xception65";
  options.network.init = classifier;
  train();
  EXPECT_TRUE(contains(log.text(), {"imagenet/model.ckpt-30000: backbone; new"}));

  settings.model = "deeplab-mobilenetv2";
  options = {.network = {.init = fixture("tensorflow/mobilenet_cell/model.ckpt-30000.index")}};
  EXPECT_TRUE(throws<InputError>([&] { train(); }, {"--cell"}));
  options.form.cell = scratch / "cell.json";
  write_file(options.form.cell,
             R"([{"op": "conv", "input": -1, "kernel": 3}, {"op": "conv", "input": 0, "kernel": 1}])");
  train();
  EXPECT_TRUE(contains(log.text(), {"all weights come from " + fixture("tensorflow/mobilenet_cell").string()}));
}

TEST_F(Segmentation, PlansItsMemoryAndEvaluatesManyImagesInThatOfFew) {
  const MemoryPlan plan = plan_segmentation(settings, options);
  EXPECT_FALSE(fs::exists(settings.out));
  reset_peak_memory();
  train();
  EXPECT_NEAR(static_cast<double>(plan.training_bytes) / static_cast<double>(memory_stats().peak_used_bytes), 1, 0.1);

  write_toy_scenes(settings.data, "many", 30);
  const Segmenter model{run()};
  const auto peak_for = [&](const std::string& split) {
    reset_peak_memory();
    model.evaluate(settings.data, split);
    return memory_stats().peak_used_bytes;
  };
  constexpr std::int64_t scenes_loaded_ahead = std::int64_t{3} * 32 * 40 * 4;
  EXPECT_LE(peak_for("many"), peak_for("val") + scenes_loaded_ahead);
}

TEST_F(Segmentation, WritesResultsThatReplaceNoInputNorEachOther) {
  train();
  const Segmenter model{run()};
  const Tensor image = toy_scene(1, {9, 14}).image;
  for (const char* name : {"in/a.jpg", "in/a.png", "in/sub/a.png", "other/A.png"}) write_image(scratch / name, image);
  write_file(scratch / "in/0.png", "no picture");
  const fs::path out = scratch / "in/out";
  for (int call = 0; call < 2; ++call) {
    const CapturedLog log;
    EXPECT_TRUE(throws<InputError>(
        [&] { model.predict_files({scratch / "in", scratch / "other/A.png", scratch / "in/a.png"}, out); },
        {"1 of the 5 images"}));
  }
  EXPECT_THAT(names_in(out), ElementsAre("A-3_overlay.png", "A-3_prediction.png", "a-2_overlay.png",
                                         "a-2_prediction.png", "a_overlay.png", "a_prediction.png", "sub"));
  EXPECT_TRUE(same_bits(read_mask(out / "sub/a_prediction.png"), model.predict(image)));
  EXPECT_TRUE(same_bits(read_image(out / "sub/a_overlay.png"), overlay_mask(image, model.predict(image))));
  EXPECT_TRUE(throws<ArgumentError>([&] { model.predict_files({scratch / "in/a.png", out / "a_overlay.png"}, out); },
                                    {"would overwrite the input"}));
  EXPECT_TRUE(
      throws<ArgumentError>([&] { model.predict_files({scratch / "other"}, scratch / "in/a.png"); }, {"folder"}));
}

TEST_F(Segmentation, RefusesOptionsThatCannotWorkOrWouldDoNothing) {
  const auto refuses = [&](const SegmentationTrainOptions& bad, const std::string& words) {
    return throws<ArgumentError>([&] { train_segmentation(settings, bad); }, {words});
  };
  EXPECT_TRUE(refuses({.network = {.momentum = 0.5}}, "--optimizer sgd"));
  EXPECT_TRUE(refuses({.network = {.decay_every = 5}}, "--schedule step"));
  EXPECT_TRUE(refuses({.network = {.schedule = "cos"}}, "poly, step, constant"));
  EXPECT_TRUE(refuses({.network = {.slow_start_steps = 2}}, "the run's 2 steps"));
  EXPECT_TRUE(refuses({.network = {.new_last_layers = true}}, "--init"));
  EXPECT_TRUE(refuses({.network = {.val_share = 0.5}}, "there is validation data"));
  EXPECT_TRUE(refuses({.crop = 0}, "--crop"));
  EXPECT_TRUE(refuses({.min_scale = 2, .max_scale = 1}, "--max-scale"));
  EXPECT_TRUE(refuses({.class_weights = {1, 2}}, "3 classes"));
  EXPECT_TRUE(refuses({.hard_pixel_steps = 3}, "--hard-pixels"));
  settings.model = "resnet18";
  EXPECT_TRUE(refuses({}, "deeplab-resnet18"));
  settings.model = "deeplab";
  EXPECT_TRUE(refuses({}, "deeplab-xception65"));

  settings.model = "deeplab-resnet18";
  fs::resize_file(settings.data / "JPEGImages/train3.jpg", 300);
  fs::remove(settings.data / "SegmentationClass/val1.png");
  EXPECT_TRUE(throws<InputError>([&] { train(); }, {"train3.jpg", "val1"}));
  EXPECT_FALSE(fs::exists(settings.out));
}

TEST_F(Segmentation, NamesADamagedSavedModel) {
  train();
  const fs::path file = settings.out / "model/config.json";
  const std::string sound = read_file(file);
  const auto refuses = [&](const std::string& from, const std::string& to, const std::string& cause) {
    write_file(file, std::string{sound}.replace(sound.find(from), from.size(), to));
    return throws<InputError>([&] { Segmenter{run()}; }, {file.string(), cause});
  };
  EXPECT_TRUE(refuses("#800000", "red", "'red'"));
  EXPECT_TRUE(refuses("\"#800000\",", "", "2 colors for 3 classes"));
  EXPECT_TRUE(refuses("\"format_version\": 1", "\"format_version\": 2", "newer"));
  EXPECT_TRUE(refuses("\"base_scale\": 1", "\"base_scale\": -1", "base_scale"));
}

TEST(BuiltInModels, HaveThePublishedCosts) {
  for (const auto& [name, parameters, multiply_adds] :
       {std::tuple{"deeplab-mobilenetv2", 2'113'557, 2.74e9}, {"deeplab-xception65", 41'055'413, 54.0e9}}) {
    const ModuleAnalysis model = analyze_image_model(name, {.device = Device::meta()}).modules.front();
    EXPECT_EQ(model.parameters, parameters);
    EXPECT_NEAR(static_cast<double>(model.forward.multiply_adds) / multiply_adds, 1, 0.01);
  }
}

TEST_F(Segmentation, TrainsInBf16) {
  settings.steps = 1;
  const double exact_loss = train().metrics.at("loss");
  settings.overwrite = true;
  settings.precision = Precision::bf16;
  const double loss = train().metrics.at("loss");
  EXPECT_NE(loss, exact_loss);
  EXPECT_NEAR(loss, exact_loss, 0.05 * exact_loss);
}

}  // namespace
}  // namespace renshu::testing
