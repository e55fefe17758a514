#include <renshu/core/files.hpp>
#include <renshu/io/tensor_files.hpp>
#include <renshu/ops/indexing.hpp>
#include <renshu/vision/network_files.hpp>

#include "support/files.hpp"
#include "support/matchers.hpp"
#include "vision/model_recordings.hpp"

namespace renshu::testing {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;
using Refusals = std::vector<std::pair<std::string, std::string>>;

Tensor evaluate(ImageNetwork& network) {
  network.eval();
  return network(noise_images(0, {2, 3, 20, 24}));
}

/// The children in which the first convolution or linear layer of two networks has the same weights.
Names shared_parts(const Module& ours, const Module& theirs) {
  std::map<std::string, Tensor> stored;
  for (const auto& [name, tensor] : theirs.named_parameters()) stored[name] = tensor;
  Names shared;
  std::string previous;
  for (const auto& [name, tensor] : ours.named_parameters()) {
    const std::string part = name.substr(0, name.find('.'));
    if (std::exchange(previous, part) == part) continue;
    if (stored.contains(name) && same_bits(tensor, stored[name])) shared.push_back(part);
  }
  return shared;
}

class SavedDeepLab : public ::testing::Test {
 protected:
  SavedDeepLab() {
    config.labels = {"sky", "道", "car"};
    config.input = {.size = {65, 97}, .crop_share = 0.9, .statistics = {.mean = {0.1, 0.2, 0.3}, .stddev = {0.4}}};
    config.backbone = {.output_stride = 8,
                       .width = 0.0625,
                       .multi_grid = {1, 2},
                       .norm_eps = 0.01,
                       .norm_momentum = 0.5,
                       .channel_multiple = 4};
    config.head = {.atrous_rates = {2, 3}, .decoder = true, .channels = 8, .low_channels = 4, .dropout = 0.25};
    network = make_image_network(config);
    (*network)(noise_images(1, {2, 3, 20, 24}));  // moves the running statistics
    save_image_network(*network, config, folder.path(), R"({"iteration": 7})");
  }

  ModelFiles files() const { return ModelFiles{folder.path()}; }
  void expect_start(const StartImageNetworkOptions& options, const Names& shared, const Names& words) const {
    const StartedImageNetwork started = start_image_network(config, files(), options);
    EXPECT_EQ(shared_parts(*started.network, *network), shared);
    EXPECT_TRUE(started.has_new_layers);
    EXPECT_TRUE(contains(started.summary, words));
  }

  ScratchFolder folder;
  ImageNetworkConfig config = image_network_config("deeplab-resnet18");
  std::shared_ptr<ImageNetwork> network;
};

TEST_F(SavedDeepLab, ComesBackAsItWas) {
  const ImageNetworkConfig read = read_image_network_config(files());
  config.backbone.same_padding = false;
  EXPECT_EQ(read.labels, config.labels);
  EXPECT_EQ(read.backbone, config.backbone);
  EXPECT_EQ(read.head, config.head);
  EXPECT_EQ(read.input.size, Size2d(65, 97));
  EXPECT_EQ(to_json(read, R"({"iteration": 7})"), read_file(folder / "config.json"));
  EXPECT_TRUE(same_bits(evaluate(*load_image_network(files())), evaluate(*network)));
}

TEST_F(SavedDeepLab, IsLoadedWithoutADraw) {
  set_seed(3);
  const Tensor first = make_image_network(config)->parameters().front();
  set_seed(3);
  load_image_network(files());
  EXPECT_TRUE(same_bits(make_image_network(config)->parameters().front(), first));
}

TEST_F(SavedDeepLab, KeepsItsLogitsForTheSameClassesInAnyOrder) {
  config.labels = {"道", "car", "sky"};
  const StartedImageNetwork started = start_image_network(config, files());
  EXPECT_FALSE(started.has_new_layers);
  EXPECT_TRUE(near(evaluate(*started.network), index_select(evaluate(*network), 1, tensor({1, 2, 0}))));
  config.labels = {"0", "1", "2"};
  set_output_stride(config, 16);
  EXPECT_FALSE(start_image_network(config, files()).has_new_layers);
}

TEST_F(SavedDeepLab, GivesWhatFitsAndSaysWhatIsNew) {
  expect_start({.new_last_layers = true}, {"backbone"}, {"as was asked: context, decoder, logits"});
  expect_start({.new_last_layers = true, .logits_only = true}, {"backbone", "context", "decoder"}, {"asked: logits"});
  config.labels = {"a", "b"};
  expect_start({}, {"backbone", "context", "decoder"},
               {folder.path().string(), "its 3 classes are not these 2: logits"});
  config.labels = {"sky", "道", "car"};
  config.head.decoder = false;
  expect_start({}, {"backbone", "context"}, {"another form: logits"});
  config.head.atrous_rates = {2};
  expect_start({}, {"backbone"}, {"another form: context, logits"});
  config.architecture = "resnet18";
  config.head = {};
  expect_start({}, {"backbone"}, {"that is a deeplab-resnet18: logits"});
}

TEST_F(SavedDeepLab, DecidesTheFormOfTheBackbone) {
  ImageNetworkConfig fresh = image_network_config("deeplab-resnet18");
  fresh.labels = {"a", "b"};
  EXPECT_TRUE(throws<ArgumentError>([&] { start_image_network(fresh, files()); }, {"suit_checkpoint"}));
  suit_checkpoint(fresh, files());
  EXPECT_EQ(fresh.backbone.norm_eps, 0.01);
  EXPECT_EQ(fresh.backbone.output_stride, 16);
  EXPECT_EQ(fresh.input.statistics.mean, config.input.statistics.mean);
  EXPECT_EQ(shared_parts(*start_image_network(fresh, files()).network, *network), Names{"backbone"});
  fresh.architecture = "deeplab-resnet50";
  EXPECT_TRUE(
      throws<InputError>([&] { suit_checkpoint(fresh, files()); }, {"deeplab-resnet50", "is a deeplab-resnet18"}));
}

TEST_F(SavedDeepLab, IsNotReplacedByANetworkThatItsConfigurationDoesNotDescribe) {
  config.labels.pop_back();
  EXPECT_TRUE(throws<ArgumentError>([&] { save_image_network(*network, config, folder.path()); }, {"2 classes"}));
  EXPECT_EQ(read_image_network_config(files()).labels.size(), 3U);
}

/// A checkpoint, to be changed and then written to a folder.
class Changed {
 public:
  explicit Changed(const fs::path& source)
      : weights(load_bundle(source / "model.safetensors")), config_(read_file(source / "config.json")) {}

  /// A later member of a JSON object takes the place of an earlier one.
  ModelFiles with(const std::string& members = R"("unused": 0)") const {
    save_safetensors(folder / "model.safetensors", weights);
    write_file(folder / "config.json", config_.substr(0, config_.rfind('}')) + "," + members + "}");
    return ModelFiles{folder.path()};
  }

  void expect_refusals(const Refusals& changes) const {
    for (const auto& change : changes) {
      EXPECT_TRUE(
          throws<InputError>([&] { read_image_network_config(with(change.first)); }, {"config.json", change.second}))
          << change.first;
    }
  }

  ScratchFolder folder;
  Bundle weights;

 private:
  std::string config_;
};

TEST_F(SavedDeepLab, IsRefusedByPlaceIfItsConfigurationIsDamaged) {
  Changed{folder.path()}.expect_refusals({{R"("model_type": "mlp")", "\"mlp\", which is not supported"},
                                          {R"("id2label": {"0": "a", "2": "b"})", "id2label.1"},
                                          {R"("id2label": {"0": "a", "1": "a"})", "twice"},
                                          {R"("backbone": {"widht": 1})", "backbone.widht"},
                                          {R"("backbone": {"width": 1e9})", "width"},
                                          {R"("backbone": {"output_stride": 12})", "8, 16 or 32"},
                                          {R"("head": {"channels": "8"})", "head.channels"},
                                          {R"("head": {"dropout": 2})", "2"},
                                          {R"("input": {"stddev": [0]})", "deviation"},
                                          {R"("input": {"size": [1, 2, 3]})", "input.size"},
                                          {R"("x": )" + std::string(100, '['), "nests"},
                                          {"oops", "not JSON"}});
}

TEST(TimmCheckpoint, BringsItsOwnPreprocessingAndPadding) {
  const Changed timm{fixture("image_models/checkpoints/timm_mobilenetv2")};
  const ImageNetworkConfig config = read_image_network_config(timm.with(
      R"("label_names": ["crane", "cat", "crane"], "pretrained_cfg": {"input_size": [3, 160, 192], "crop_pct": 0.95,
         "interpolation": "bilinear", "mean": [0.1, 0.2, 0.3], "std": [0.4, 0.5, 0.6]})"));
  EXPECT_EQ(config.architecture, "mobilenetv2");
  EXPECT_EQ(config.labels, (Names{"crane", "cat", "crane (2)"}));
  EXPECT_EQ(config.input.size, Size2d(160, 192));
  EXPECT_EQ(config.input.crop_share, 0.95);
  EXPECT_EQ(config.input.filter, ImageFilter::bilinear);
  EXPECT_THAT(config.input.statistics.mean, ::testing::ElementsAre(0.1, 0.2, 0.3));
  EXPECT_THAT(config.input.statistics.stddev, ::testing::ElementsAre(0.4, 0.5, 0.6));

  ImageNetworkConfig deeplab = image_network_config("deeplab-mobilenetv2");
  deeplab.labels = {"a", "b"};
  suit_checkpoint(deeplab, timm.with());
  EXPECT_EQ(deeplab.backbone.same_padding, false);
  EXPECT_EQ(deeplab.backbone.norm_eps, 1e-5);
  EXPECT_EQ(shared_parts(*start_image_network(deeplab, timm.with()).network, *load_image_network(timm.with())),
            Names{"backbone"});
}

TEST(TimmCheckpoint, NamesEachMissingMisshapenOrSpareTensor) {
  Changed timm{fixture("image_models/checkpoints/timm_mobilenetv2")};
  timm.weights.tensors.erase("blocks.2.1.bn2.running_var");
  timm.weights.tensors["conv_stem.weight"] = zeros({8, 3, 5, 5});
  timm.weights.tensors["blocks.6.1.conv_pw.weight"] = zeros({1});
  EXPECT_TRUE(throws<InputError>(
      [&] { load_image_network(timm.with()); },
      {timm.folder.path().string(), "blocks.2.1.bn2.running_var is missing", "conv_stem.weight is f32 [8, 3, 5, 5]",
       "[8, 3, 3, 3]", "blocks.6.1.conv_pw.weight has no place"}));
}

TEST(TimmCheckpoint, WithoutClassesCanOnlyBeTrained) {
  Changed timm{fixture("image_models/checkpoints/timm_mobilenetv2")};
  std::erase_if(timm.weights.tensors, [](const auto& entry) { return entry.first.starts_with("classifier."); });
  const ModelFiles files = timm.with(R"("num_classes": 0)");
  EXPECT_TRUE(throws<InputError>([&] { load_image_network(files); }, {"no classes", "fine-tune"}));
  ImageNetworkConfig config = read_image_network_config(files);
  config.labels = {"a", "b"};
  EXPECT_TRUE(contains(start_image_network(config, files).summary, {"backbone, neck; new, since it has none: logits"}));
}

TEST(TimmCheckpoint, IsRefusedByNameIfItCannotBeComputed) {
  Changed{fixture("image_models/checkpoints/timm_mobilenetv2")}.expect_refusals(
      {{R"("architecture": "vit_base_patch16_224")", "vit_base_patch16_224"},
       {R"("architecture": "mobilenetv2_110d")", "mobilenetv2_110d"},
       {R"("architecture": "resnet50d")", "resnet50d"},
       {R"("model_args": {"act_layer": "silu"})", "model_args.act_layer"},
       {R"("global_pool": "max")", "global_pool"},
       {R"("label_names": ["a"])", "1 names for 3 classes"},
       {R"("pretrained_cfg": {"crop_mode": "squash"})", "squash"},
       {R"("pretrained_cfg": {"interpolation": "lanczos"})", "lanczos"}});
}

TEST(TransformersCheckpoint, GivesItsHeadAndItsPreprocessing) {
  const Changed saved{fixture("image_models/checkpoints/transformers_deeplab")};
  ImageNetworkConfig config = image_network_config("deeplab-mobilenetv2");
  config.labels = {"a", "b"};
  suit_checkpoint(config, saved.with());
  EXPECT_EQ(shared_parts(*start_image_network(config, saved.with()).network, *load_image_network(saved.with())),
            (Names{"backbone", "context"}));

  for (const char* sizes : {R"("size": 545, "crop_size": 513)",
                            R"("size": {"shortest_edge": 545}, "crop_size": {"height": 513, "width": 513})"}) {
    write_file(saved.folder / "preprocessor_config.json",
               std::string{R"({"image_mean": [0.1, 0.2, 0.3], )"} + sizes + "}");
    const ImagePreprocessing input = read_image_network_config(saved.with()).input;
    EXPECT_EQ(input.size, Size2d{513});
    EXPECT_EQ(input.crop_share, 513.0 / 545);
    EXPECT_THAT(input.statistics.mean, ::testing::ElementsAre(0.1, 0.2, 0.3));
    EXPECT_THAT(input.statistics.stddev, ::testing::ElementsAre(0.5));
  }
  saved.expect_refusals({{R"("hidden_act": "gelu")", "gelu"},
                         {R"("expand_ratio": 4)", "expand_ratio"},
                         {R"("min_depth": 16)", "min_depth"},
                         {R"("first_layer_is_expansion": false)", "first_layer_is_expansion"},
                         {R"("model_type": "segformer")", "segformer"}});
}

TEST(DensePredictionCell, IsReadAndSaved) {
  const ScratchFolder folder;
  write_file(folder / "cell.json",
             "\xEF\xBB\xBF"
             R"([{"op": "conv", "kernel": 3, "rate": [1, 6], "input": -1},
    {"op": "conv", "kernel": 1, "input": 0}, {"op": "pyramid_pooling", "grid_size": [2, 4], "input": -2}])"
             "\r\n");
  ImageNetworkConfig config = image_network_config("deeplab-mobilenetv2");
  config.labels = {"a", "b"};
  config.head.cell = read_dense_prediction_cell(folder / "cell.json");
  const std::vector<CellBranch> expected{
      {.kernel = 3, .rate = {1, 6}}, {.input = 0}, {.kind = CellBranch::Kind::pyramid_pooling, .grid = {2, 4}}};
  EXPECT_EQ(config.head.cell, expected);
  EXPECT_EQ(parse_image_network_config(to_json(config), "text").head.cell, expected);
}

TEST(DensePredictionCell, IsRefusedByPlace) {
  const ScratchFolder folder;
  const std::string sound = R"({"op": "conv", "kernel": 1, "input": -1})";
  std::string long_list = "[" + sound;
  for (int i = 0; i < 64; ++i) long_list += "," + sound;
  const Refusals cells{{"", "not JSON"},
                       {"[]", "no branches"},
                       {sound, "JSON list"},
                       {"[3]", "[0] should be an object"},
                       {long_list + "]", "64 branches"},
                       {"[" + sound + R"(, {"op": "max", "input": 0}])", "[1].op is \"max\""},
                       {R"([{"op": "conv", "kernel": 3}])", "[0].input"},
                       {R"([{"op": "conv", "kernel": 3, "input": 0}])", "an earlier branch"},
                       {R"([{"op": "conv", "input": -1}])", "[0].kernel"},
                       {R"([{"op": "conv", "kernel": 3, "rate": [1, 0], "input": -1}])", "[0].rate[1]"},
                       {R"([{"op": "conv", "kernel": 3, "rates": 2, "input": -1}])", "[0].rates"},
                       {R"([{"op": "pyramid_pooling", "grid_size": 1e9, "input": -1}])", "[0].grid_size"}};
  for (const auto& cell : cells) {
    write_file(folder / "cell.json", cell.first);
    EXPECT_TRUE(
        throws<InputError>([&] { read_dense_prediction_cell(folder / "cell.json"); }, {"cell.json", cell.second}));
  }
}

}  // namespace
}  // namespace renshu::testing
