#include <nlohmann/json.hpp>

#include <renshu/core/files.hpp>
#include <renshu/graph/session.hpp>
#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/resize.hpp>
#include <renshu/ops/softmax.hpp>
#include <renshu/tasks/export_model.hpp>
#include <renshu/tensor/autograd.hpp>
#include <renshu/tensor/creation.hpp>
#include <renshu/text/sequence_classifier.hpp>
#include <renshu/vision/network_files.hpp>

#include "tasks/toy_run.hpp"

namespace renshu::testing {
namespace {

class ExportModel : public ToyRun {
 protected:
  nlohmann::json metadata(const std::string& key) const {
    return nlohmann::json::parse(Session{onnx}.info().metadata.at(key));
  }

  void expect_same_network(ImageNetworkConfig config) const {
    SCOPED_TRACE(config.architecture);
    set_seed(0);
    const NoGrad no_grad;
    config.labels = {"猫", "\"dog\"", "c"};
    config.backbone.norm_momentum = 1;
    if (config.architecture != "cnn") config.backbone.width = 0.125;
    const auto network = make_image_network(config);
    for (Tensor& parameter : network->parameters()) {
      if (parameter.rank() == 1) parameter.copy_from(0.2 + 0.4 * rand(parameter.shape()));
    }
    (*network)(randn({4, 3, 48, 48}) + randn({4, 3, 1, 1}));
    network->eval();
    save_image_network(*network, config, scratch / "saved");

    export_model((scratch / "saved").string(), onnx);
    const Session session{onnx};
    for (const Shape& shape : {Shape{1, 3, 49, 40}, Shape{5, 3, 16, 27}}) {
      const Tensor x = randn(shape);
      const Tensor logits = (*network)(x);
      EXPECT_TRUE(near(session.run({{"pixel_values", x}})["logits"],
                       logits.rank() == 4 ? resize_like(logits, x, {.align_corners = true}) : logits, 1e-4));
    }
    EXPECT_EQ(metadata("labels").get<std::vector<std::string>>(), config.labels);
  }

  std::filesystem::path onnx = scratch / "model.onnx";
};

TEST_F(ExportModel, TakesTheRunOfAnMlp) {
  train();
  EXPECT_EQ(to_string(export_model(settings.out.string(), onnx).info.inputs.at(0)), "pixel_values: f32 [batch, 16]");
  const Tensor images = rand({1, 4, 4});
  EXPECT_TRUE(near(softmax(Session{onnx}.run(images.flatten(1))[0])[0],
                   tensor(ImageClassifier{settings.out}.predict_all(images).at(0).probabilities), 1e-5));
  EXPECT_EQ(metadata("preprocessing").dump(), R"({"image_shape":[4,4],"mean":[0],"stddev":[1]})");

  const std::filesystem::path weights = settings.out / "model" / "model.safetensors";
  EXPECT_TRUE(throws<ArgumentError>([&] { export_model(settings.out.string(), weights); }, {"would overwrite"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { export_model("resnet18", onnx); }, {"train it first"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { export_model(onnx.string(), scratch / "b.onnx"); }, {"export_onnx"}));
  EXPECT_TRUE(
      throws<ArgumentError>([&] { export_model(settings.out.string(), onnx, {.output_stride = 8}); }, {"DeepLab"}));
}

TEST_F(ExportModel, HasEveryClassifier) {
  for (const char* name : {"cnn", "mobilenetv2", "resnet18", "xception65", "resnet50"}) {
    expect_same_network(image_network_config(name));
  }
  EXPECT_EQ(metadata("preprocessing")["size"].dump(), "[224,224]");
  EXPECT_EQ(metadata("preprocessing")["mean"].dump(), "[0.485,0.456,0.406]");
}

TEST_F(ExportModel, HasEveryHeadOfDeepLab) {
  const std::vector<CellBranch> cell{{.kernel = 3, .rate = {1, 2}},
                                     {.kind = CellBranch::Kind::pyramid_pooling, .input = 0, .grid = {2, 3}}};
  ImageNetworkConfig config = image_network_config("deeplab-mobilenetv2");
  for (const DeepLabOptions& head : {DeepLabOptions{}, {.atrous_rates = {1, 2}, .decoder = true}, {.cell = cell}}) {
    config.head = head;
    config.head.channels = 8;
    expect_same_network(config);
  }
  const GraphInfo info = Session{onnx}.info();
  EXPECT_EQ(to_string(info.outputs.at(0)), "logits: f32 [batch, 3, height, width]");
  EXPECT_EQ(info.metadata.at("task"), "segmentation");
  EXPECT_EQ(metadata("colors").at(1), "#800000");
  EXPECT_EQ(metadata("preprocessing")["alignment"], 16);
  export_model((scratch / "saved").string(), onnx, {.output_stride = 8});
  EXPECT_EQ(metadata("preprocessing")["alignment"], 8);
}

TEST_F(ExportModel, PadsWhatTextModelsPack) {
  const std::vector<std::vector<std::string>> heads{{"no", "yes"}, {}};
  for (const std::string family : {"bert", "distilbert", "roberta"}) {
    for (const std::vector<std::string>& labels : heads) {
      SCOPED_TRACE(family);
      const auto model =
          load_sequence_classifier(ModelFiles{fixture("text_models/" + family).string()}, {labels}).model;
      model->eval();
      save_sequence_classifier(*model, scratch / "saved");
      const GraphInfo info = export_model((scratch / "saved").string(), onnx).info;
      EXPECT_EQ(to_string(info.inputs.at(1)), "attention_mask: i64 [batch, sequence]");
      EXPECT_EQ(info.metadata.at("architecture"), family);
      EXPECT_EQ(metadata("labels").size(), labels.size());

      const auto pad = metadata("preprocessing")["padding_id"].get<std::int64_t>();
      std::vector<Field> feeds{{"input_ids", tensor({{5, 6, pad, pad}, {7, 8, 9, 4}, {3, pad, pad, pad}})},
                               {"attention_mask", tensor({{1, 1, 0, 0}, {1, 1, 1, 1}, {1, 0, 0, 0}})}};
      PackedTokens packed{.ids = tensor({5, 6, 7, 8, 9, 4, 3}), .offsets = tensor({0, 2, 6, 7})};
      if (family == "bert") {
        feeds.emplace_back("token_type_ids", tensor({{0, 1, 0, 0}, {0, 0, 1, 1}, {0, 0, 0, 0}}));
        packed.types = tensor({0, 1, 0, 0, 1, 1, 0});
      }
      EXPECT_TRUE(near(Session{onnx}.run(Example{feeds})["logits"], (*model)(packed), 1e-5));
      const Tensor features =
          model->encoder.padded({feeds[0].value, feeds[1].value, family == "bert" ? feeds[2].value : Tensor{}});
      EXPECT_TRUE(near(features[0].slice(0, 0, 2), model->encoder(packed).slice(0, 0, 2), 1e-5));
    }
  }
}

}  // namespace
}  // namespace renshu::testing
