// TensorFlow's checkpoints as networks. RENSHU_TENSORFLOW_MODELS names a folder of others than those in the fixtures.
#include <iostream>

#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/ops/unary.hpp>
#include <renshu/tensor/autograd.hpp>
#include <renshu/vision/network_files.hpp>

#include "core/system.hpp"
#include "support/files.hpp"
#include "support/matchers.hpp"

namespace renshu::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;

std::vector<CellBranch> two_branches() { return {{.kernel = 3, .rate = {1, 2}}, {.input = 0}}; }

TEST(TensorflowNetworks, GiveTensorflowsLogits) {
  const fs::path all = detail::environment_variable("RENSHU_TENSORFLOW_MODELS").value_or(fixture("tensorflow"));
  int networks = 0;
  for (const fs::path& folder : fs::directory_iterator{all}) {
    if (!fs::is_directory(folder)) continue;
    const Bundle expected = load_bundle(folder / "expected.npz");
    const auto checkpoint = ImageCheckpoint::from_tensorflow(folder, two_branches());
    ImageNetworkConfig config = checkpoint.config();
    set_output_stride(config, expected.tensors.at("output_stride").item<std::int64_t>());
    const StartedImageNetwork started = start_image_network(config, checkpoint);
    EXPECT_FALSE(started.has_new_layers);
    started.network->eval();

    const NoGrad no_grad;
    const Tensor image = normalize_image(expected.tensors.at("pixels")[0].permute({2, 0, 1}), config.input.statistics);
    const Tensor logits = (*started.network)(image.unsqueeze(0));
    const Tensor& theirs = expected.tensors.at("logits");
    const double error = max(abs((logits.rank() == 4 ? logits.permute({0, 2, 3, 1}) : logits) - theirs)).item();
    std::cout << folder.filename().string() << ": " << error << " in logits of up to " << max(abs(theirs)).item()
              << '\n';
    EXPECT_LT(error, 1e-4) << folder;
    ++networks;
  }
  EXPECT_GE(networks, 2);
}

TEST(TensorflowNetworks, AreToldByTheirShapesAndSayWhatThoseDoNotShow) {
  const auto xception = ImageCheckpoint::from_tensorflow(fixture("tensorflow/xception/model.ckpt-30000"));
  EXPECT_EQ(xception.config().architecture, "deeplab-xception65");
  EXPECT_THAT(xception.config().labels, ElementsAre("0", "1", "2"));
  EXPECT_EQ(xception.config().head,
            (DeepLabOptions{.atrous_rates = {6, 12, 18}, .decoder = true, .channels = 8, .low_channels = 4}));
  EXPECT_TRUE(contains(xception.assumptions(), {"output stride 16", "atrous rates 6,12,18", "multi-grid"}));

  const fs::path cell = fixture("tensorflow/mobilenet_cell");
  EXPECT_TRUE(throws<InputError>([&] { ImageCheckpoint::from_tensorflow(cell); }, {"not the published one", "--cell"}));
  EXPECT_TRUE(
      throws<InputError>([&] { ImageCheckpoint::from_tensorflow(cell, {{.kernel = 3}}); }, {"not the given one"}));
  EXPECT_TRUE(throws<InputError>([] { ImageCheckpoint::from_tensorflow(fixture("tensorflow/types")); },
                                 {"neither MobilenetV2/", "global_step"}));
  EXPECT_TRUE(
      throws<InputError>([] { ImageCheckpoint::from_tensorflow(fixture("io")); }, {"no TensorFlow checkpoint"}));
}

TEST(TensorflowNetworks, KeepWhatFitsOfTheirHeads) {
  const auto checkpoint = ImageCheckpoint::from_tensorflow(fixture("tensorflow/xception"));
  ImageNetworkConfig config = checkpoint.config();
  const auto summary = [&] { return start_image_network(config, checkpoint).summary; };
  config.labels = {"sky", "road", "car"};
  config.head.atrous_rates = {2, 4, 6};
  EXPECT_TRUE(contains(summary(), {"all weights"})) << "the checkpoint has no names to compare";
  config.labels.pop_back();
  EXPECT_TRUE(contains(summary(), {"backbone, context, decoder; new", "3 classes"}));
  config.head.atrous_rates.pop_back();
  EXPECT_TRUE(contains(summary(), {"backbone; new"}));
  config.architecture = "deeplab-mobilenetv2";
  EXPECT_TRUE(throws<InputError>(summary, {"which is a deeplab-xception65"}));
}

TEST(TensorflowNetworks, StartADeepLabFromAClassifier) {
  const auto checkpoint = ImageCheckpoint::from_tensorflow(fixture("tensorflow/xception_imagenet"));
  EXPECT_EQ(checkpoint.config().architecture, "xception65");
  EXPECT_EQ(checkpoint.assumptions(), "");
  ImageNetworkConfig config = image_network_config("deeplab-xception65");
  config.labels = {"sky", "road"};
  suit_checkpoint(config, checkpoint);
  const StartedImageNetwork started = start_image_network(config, checkpoint);
  EXPECT_TRUE(contains(started.summary, {"backbone; new"}));
  const Tensor kernel = load_bundle(checkpoint.name()).tensors.at("xception_65/entry_flow/conv1_1/weights");
  EXPECT_TRUE(near(started.network->parameters().front(), kernel.permute({3, 2, 0, 1}), 0));
}

}  // namespace
}  // namespace renshu::testing
