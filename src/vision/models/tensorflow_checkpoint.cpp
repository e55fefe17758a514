#include <algorithm>
#include <array>
#include <set>

#include "core/format.hpp"
#include "io/file_kind.hpp"
#include "io/tensorflow/checkpoint.hpp"
#include "vision/models/limits.hpp"
#include "vision/models/stored_network.hpp"
#include "vision/models/tensorflow_names.hpp"

// A checkpoint of TensorFlow's has no configuration, so the network is told by its variables' names and shapes.
namespace renshu {
namespace {

using detail::fail;
using detail::format;

constexpr std::string_view average_ending = "/ExponentialMovingAverage";

/// The variables of a checkpoint's layers: no optimizer's slots, and no counters.
class LayerVariables {
 public:
  explicit LayerVariables(const std::filesystem::path& prefix) : index_(detail::read_checkpoint_index(prefix)) {
    constexpr auto leaves = std::to_array<std::string_view>(
        {"/weights", "/depthwise_weights", "/biases", "/gamma", "/beta", "/moving_mean", "/moving_variance"});
    // An average sorts after its variable, and so replaces it, as it does when slim evaluates.
    for (const auto& [key, entry] : index_.variables) {
      const std::string name = key.substr(0, key.size() - (key.ends_with(average_ending) ? average_ending.size() : 0));
      if (std::ranges::any_of(leaves, [&](std::string_view leaf) { return name.ends_with(leaf); })) keys_[name] = key;
    }
  }

  std::string source() const { return index_.prefix.string(); }
  bool has(const std::string& name) const { return keys_.contains(name); }
  bool has_scope(const std::string& scope) const {
    const auto next = keys_.lower_bound(scope);
    return next != keys_.end() && next->first.starts_with(scope);
  }
  void forget_scope(const std::string& scope) {
    std::erase_if(keys_, [&](const auto& entry) { return entry.first.starts_with(scope); });
  }

  /// One size of a kernel, which is [height, width, inputs, outputs].
  std::int64_t side(const std::string& kernel, std::size_t axis) const {
    if (!has(kernel)) fail<InputError>("{} lacks the variable {}", source(), kernel);
    const std::vector<std::int64_t>& sizes = index_.variables.at(keys_.at(kernel)).sizes;
    if (sizes.size() != 4 || sizes[axis] < 1 || sizes[axis] > detail::max_classes) {
      fail<InputError>("{} in {} is [{}], which is no kernel of a convolution", kernel, source(), detail::join(sizes));
    }
    return sizes[axis];
  }
  std::int64_t inputs(const std::string& scope) const { return side(scope + "/weights", 2); }
  std::int64_t outputs(const std::string& scope) const { return side(scope + "/weights", 3); }

  std::string some_scopes() const {
    std::set<std::string> scopes;
    for (const auto& [key, entry] : index_.variables) scopes.insert(key.substr(0, key.find('/')));
    return detail::excerpt(detail::join(std::vector(scopes.begin(), scopes.end())));
  }

  detail::StoredNetwork::Tensors read(const std::string& linear_kernel) const {
    std::map<std::string, std::string, std::less<>> names;
    for (const auto& [name, key] : keys_) names[key] = name;
    detail::StoredNetwork::Tensors tensors;
    const auto is_wanted = [&](std::string_view key) { return names.contains(key); };
    for (auto& [key, tensor] : detail::read_checkpoint_variables(index_, is_wanted).tensors) {
      const std::string& name = names.at(key);
      if (tensor.rank() == 4)
        tensor = tensor.permute(name.ends_with("/depthwise_weights") ? Axes{2, 3, 0, 1} : Axes{3, 2, 0, 1});
      tensors[name] = name == linear_kernel ? tensor.flatten(1) : tensor;
    }
    return tensors;
  }

 private:
  detail::CheckpointIndex index_;
  std::map<std::string, std::string> keys_;  // under which each is stored
};

std::string backbone_among(const LayerVariables& variables) {
  if (variables.has_scope("MobilenetV2/")) return "mobilenetv2";
  if (variables.has_scope("xception_65/")) return "xception65";
  fail<InputError>(
      "{} holds neither MobilenetV2/ nor xception_65/, the backbones that are read from TensorFlow; its names begin "
      "with {}",
      variables.source(), variables.some_scopes());
}

/// Whether each of the backbone's convolutions has as many outputs as the checkpoint's.
bool has_its_channels(const ImageNetworkConfig& config, const LayerVariables& variables) {
  const detail::TensorflowNames theirs{config};
  return std::ranges::all_of(detail::make_hollow_network(config)->named_parameters(), [&](const NamedTensor& ours) {
    const std::string name = theirs(ours.name);
    return !ours.name.starts_with("backbone.") || !name.ends_with("/weights") ||
           variables.side(name, 3) == ours.tensor.size(0);
  });
}

/// DeepLab rounds channels to multiples of 8 at full width and otherwise not at all, and slim always does.
void infer_channels(ImageNetworkConfig& config, const LayerVariables& variables) {
  const bool is_mobilenet = detail::backbone_of(config) == "mobilenetv2";
  const std::string first = is_mobilenet ? "MobilenetV2/Conv" : "xception_65/entry_flow/conv1_1";
  const std::int64_t last =
      variables.outputs(is_mobilenet ? "MobilenetV2/expanded_conv_16/project"
                                     : "xception_65/exit_flow/block2/unit_1/xception_module/separable_conv3_pointwise");
  config.backbone.width = static_cast<double>(last) / (is_mobilenet ? 320 : 2048);
  config.backbone.image_channels = variables.inputs(first);
  // TensorFlow's first block then adds its input, which ours never does.
  const bool adds_first_input =
      is_mobilenet && variables.outputs(first) == variables.outputs("MobilenetV2/expanded_conv/project");
  for (const std::int64_t multiple : {8, 4, 2, 1}) {
    config.backbone.channel_multiple = multiple;
    if (!adds_first_input && has_its_channels(config, variables)) return;
  }
  fail<InputError>("the {} in {} has a depth multiplier of about {:.2g}, at which its layers are not those of ours",
                   detail::backbone_of(config), variables.source(), config.backbone.width);
}

/// Whether the checkpoint's branches have the kernels of `cell`. Nothing shows their rates, or which feeds which.
bool could_be(const std::vector<CellBranch>& cell, const LayerVariables& variables) {
  for (std::size_t number = 0; number < cell.size(); ++number) {
    const std::string scope = format("meta_architecture/branch{}", number);
    const std::string kernel = scope + (cell[number].kernel == 1 ? "/weights" : "_depthwise/depthwise_weights");
    if (!variables.has(kernel) || cell[number].kernel != Size2d{variables.side(kernel, 0), variables.side(kernel, 1)})
      return false;
  }
  return !cell.empty() && !variables.has_scope(format("meta_architecture/branch{}", cell.size()));
}

/// Returns what it has had to assume.
std::string infer_context(DeepLabOptions& head, const LayerVariables& variables, const std::vector<CellBranch>& cell) {
  constexpr std::int64_t rate_step = 6;
  if (!variables.has_scope("meta_architecture/")) {
    head.channels = variables.outputs("concat_projection");
    while (variables.has_scope(format("aspp{}_depthwise/", head.atrous_rates.size() + 1))) {
      head.atrous_rates.push_back(rate_step * (std::ssize(head.atrous_rates) + 1));
    }
    return head.atrous_rates.empty()
               ? ""
               : format(", the atrous rates {} at that stride", detail::join(head.atrous_rates, ","));
  }
  const std::vector<CellBranch> published{{.kernel = 3, .rate = {1, 6}},
                                          {.input = 0, .kernel = 3, .rate = {18, 15}},
                                          {.input = 1, .kernel = 3, .rate = {6, 3}},
                                          {.input = 0, .kernel = 3},
                                          {.input = 0, .kernel = 3, .rate = {6, 21}}};
  head.channels = variables.outputs("meta_architecture/concat_projection");
  const bool is_given = could_be(cell, variables);
  head.cell = is_given ? cell : published;
  if (!could_be(head.cell, variables)) {
    fail<InputError>("{} has a dense prediction cell that is not the {} one; to train from it, give its JSON as --cell",
                     variables.source(), cell.empty() ? "published" : "given");
  }
  return is_given ? "" : ", the rates and inputs of the published five-branch cell";
}

/// Returns what it has had to assume.
std::string infer_head(ImageNetworkConfig& config, LayerVariables& variables, const std::vector<CellBranch>& cell) {
  // A DeepLab that was converted from a classifier may still hold that one's last layers.
  for (const char* scope : {"MobilenetV2/Conv_1/", "MobilenetV2/Logits/", "xception_65/logits/"})
    variables.forget_scope(scope);
  config.head = {.decoder = variables.has_scope("decoder/")};
  if (config.head.decoder) config.head.low_channels = variables.outputs("decoder/feature_projection0");
  const std::string context = infer_context(config.head, variables, cell);
  return format("{} does not record these, so unless they are set they are DeepLab's usual ones: output stride {}{}{}",
                variables.source(), config.backbone.output_stride, context,
                detail::backbone_of(config) == "xception65" ? ", no multi-grid" : "");
}

}  // namespace

ImageCheckpoint ImageCheckpoint::from_tensorflow(const std::filesystem::path& path,
                                                 const std::vector<CellBranch>& cell) {
  const std::optional<std::filesystem::path> prefix = find_tensorflow_checkpoint(path);
  if (!prefix) fail<InputError>("there is no TensorFlow checkpoint at {}, such as model.ckpt.index and its data", path);
  LayerVariables variables{*prefix};
  const bool segments = variables.has_scope("aspp0/") || variables.has_scope("meta_architecture/");
  ImageNetworkConfig config = image_network_config((segments ? "deeplab-" : "") + backbone_among(variables));
  config.input.filter = ImageFilter::bilinear;
  const std::string assumptions = segments ? infer_head(config, variables, cell) : "";
  const detail::TensorflowNames names{config};
  const std::string logits = names("logits.weight");
  if (variables.has(logits)) config.labels = detail::numbered_labels(variables.side(logits, 3));
  try {
    infer_channels(config, variables);
  } catch (const ArgumentError& error) {
    fail<InputError>("{} holds no network that can be built: {}", variables.source(), error.what());
  }
  return ImageCheckpoint{
      detail::StoredNetwork{.name = variables.source(),
                            .config = config,
                            .name_of = names,
                            .read = [variables, linear = segments ? "" : logits] { return variables.read(linear); },
                            .is_inferred = true,
                            .assumptions = assumptions}};
}

}  // namespace renshu
