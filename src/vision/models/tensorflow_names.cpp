#include "vision/models/tensorflow_names.hpp"

#include "core/format.hpp"
#include "vision/models/configs.hpp"

namespace renshu::detail {

TensorflowNames::TensorflowNames(const ImageNetworkConfig& config) {
  if (backbone_of(config) == "mobilenetv2") {
    add_mobilenet();
  } else {
    add_xception();
  }
  if (is_deeplab(config.architecture)) add_head(config.head);
}

std::string TensorflowNames::operator()(const std::string& ours) const {
  const std::size_t dot = ours.rfind('.');
  const std::string leaf = ours.substr(dot + 1);
  const Scope& scope = scopes_.at(ours.substr(0, dot));
  if (leaf == "running_mean") return scope.path + "/moving_mean";
  if (leaf == "running_var") return scope.path + "/moving_variance";
  return format("{}/{}", scope.path, leaf == "weight" ? scope.weight : scope.bias);
}

void TensorflowNames::add_mobilenet() {
  add_unit("backbone", "MobilenetV2/Conv", "conv_stem", "bn1");
  add_unit("backbone.blocks.0.0", "MobilenetV2/expanded_conv/depthwise", "conv_dw", "bn1");
  add_unit("backbone.blocks.0.0", "MobilenetV2/expanded_conv/project", "conv_pw", "bn2");
  for (int number = 1; const std::string& block : expanding_mobilenet_blocks()) {
    const std::string path = format("MobilenetV2/expanded_conv_{}", number++);
    add_unit(block, path + "/expand", "conv_pw", "bn1");
    add_unit(block, path + "/depthwise", "conv_dw", "bn2");
    add_unit(block, path + "/project", "conv_pwl", "bn3");
  }
  add_unit("neck", "MobilenetV2/Conv_1", "conv_head", "bn2");
  scopes_["logits"] = {"MobilenetV2/Logits/Conv2d_1c_1x1", "weights"};
}

void TensorflowNames::add_xception() {
  constexpr int entry_modules = 3;
  constexpr int first_exit_module = 19;
  constexpr int modules = 21;
  add_unit("backbone.stem.0", "xception_65/entry_flow/conv1_1");
  add_unit("backbone.stem.1", "xception_65/entry_flow/conv1_2");
  for (int number = 0; number < modules; ++number) {
    std::string unit = format("middle_flow/block1/unit_{}", number - entry_modules + 1);
    if (number < entry_modules) unit = format("entry_flow/block{}/unit_1", number + 1);
    if (number >= first_exit_module) unit = format("exit_flow/block{}/unit_1", number - first_exit_module + 1);
    const std::string path = format("xception_65/{}/xception_module", unit);
    add_unit(format("backbone.blocks.{}.shortcut", number), path + "/shortcut");
    for (const int conv : {1, 2, 3}) {
      add_separable(format("backbone.blocks.{}.stack.conv{}", number, conv), format("{}/separable_conv{}", path, conv));
    }
  }
  scopes_["logits"] = {"xception_65/logits", "weights"};
}

void TensorflowNames::add_head(const DeepLabOptions& head) {
  const bool is_cell = !head.cell.empty();
  const std::size_t branches = is_cell ? head.cell.size() : head.atrous_rates.size() + 2;
  for (std::size_t number = 0; number < branches; ++number) {
    std::string path = number == 0 ? "image_pooling" : format("aspp{}", number - 1);
    if (is_cell) path = format("meta_architecture/branch{}", number);
    // A branch has the layers of one or the other.
    add_unit(format("context.branches.{}", number), path);
    add_separable(format("context.branches.{}", number), path);
  }
  add_unit("context.projection", is_cell ? "meta_architecture/concat_projection" : "concat_projection");
  add_unit("decoder.reduce", "decoder/feature_projection0");
  add_separable("decoder.refine.0", "decoder/decoder_conv0");
  add_separable("decoder.refine.1", "decoder/decoder_conv1");
  scopes_["logits"] = {"logits/semantic", "weights"};
}

void TensorflowNames::add_unit(const std::string& owner, const std::string& path, const std::string& conv,
                               const std::string& norm) {
  scopes_[format("{}.{}", owner, conv)] = {path, conv == "conv_dw" ? "depthwise_weights" : "weights"};
  scopes_[format("{}.{}", owner, norm)] = {path + "/BatchNorm", "gamma", "beta"};
}

void TensorflowNames::add_separable(const std::string& owner, const std::string& path) {
  add_unit(owner, path + "_depthwise", "conv_dw", "bn_dw");
  add_unit(owner, path + "_pointwise", "conv_pw", "bn_pw");
}

}  // namespace renshu::detail
