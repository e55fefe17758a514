#include <algorithm>
#include <map>

#include <renshu/core/files.hpp>
#include <renshu/nn/weights.hpp>
#include <renshu/ops/indexing.hpp>
#include <renshu/tensor/autograd.hpp>
#include <renshu/tensor/creation.hpp>
#include <renshu/vision/network_files.hpp>

#include "core/format.hpp"
#include "io/readable_text.hpp"
#include "nn/checkpoint_fit.hpp"
#include "tensor/tensor_impl.hpp"
#include "vision/models/stored_network.hpp"

namespace renshu {
namespace {

using detail::fail;
using detail::format;
using detail::rows_for_labels;
using detail::StoredNetwork;

/// The network's child that holds a tensor.
std::string part_of(const std::string& name) { return name.substr(0, name.find('.')); }

/// A model's stored tensors, each of which is let go as soon as a network has its values.
class StoredWeights {
 public:
  /// `described` is the network of the checkpoint's own configuration.
  StoredWeights(const StoredNetwork& stored, const Module& described) : source_(stored.name) {
    StoredNetwork::Tensors found = stored.read();
    for (const NamedTensor& tensor : described.named_tensors()) {
      NamedTensor& entry = stored_[tensor.name];
      entry.name = stored.name_of(tensor.name);
      entry.tensor = std::exchange(found[entry.name], {});
    }
    for (const auto& [name, tensor] : found) {
      if (tensor.defined()) left_over_.push_back(name);
    }
  }

  /// Gives `target` the stored values of `name`, with their rows in `order` if there is one, or notes why not.
  void load(const std::string& name, Tensor target, Device device, const Tensor& order = {}) {
    const auto [theirs, values] = std::move(stored_.at(name));
    if (!problems_.check(theirs, values, target.shape())) return;
    const NoGrad no_grad;
    if (target.device() != device) {
      const backend::MemoryUseScope use{backend::MemoryUse::weights};
      detail::replace_elements(target, detail::allocate(target.shape(), target.strides(), target.dtype(), device));
    }
    target.copy_from(order.defined() ? index_select(values, 0, order) : values);
  }

  /// Throws unless all that was asked for was there, and the network has a place for all that was or `has_spares`.
  void finish(bool has_spares = false) {
    if (has_spares) left_over_.clear();
    for (const std::string& name : left_over_) problems_.add(detail::readable(name, 200) + " has no place in it");
    problems_.throw_any(source_);
  }

 private:
  std::string source_;
  std::map<std::string, NamedTensor> stored_;  // by our names
  detail::WeightProblems problems_;
  std::vector<std::string> left_over_;
};

/// `config` with the backbone's form as the checkpoint has it.
ImageNetworkConfig suited(ImageNetworkConfig config, const ImageNetworkConfig& stored, const std::string& source) {
  if (detail::backbone_of(config) != detail::backbone_of(stored)) {
    fail<InputError>("{} cannot start from {}, which is a {}", config.architecture, source, stored.architecture);
  }
  const BackboneOptions theirs = detail::settled_backbone(stored);
  config.backbone.width = theirs.width;
  config.backbone.same_padding = theirs.same_padding;
  config.backbone.norm_eps = theirs.norm_eps;
  config.backbone.image_channels = theirs.image_channels;
  config.backbone.channel_multiple = theirs.channel_multiple;
  config.input.statistics = stored.input.statistics;
  return config;
}

struct Part {
  std::string name;
  std::map<std::string, Shape> shapes{};

  bool operator==(const Part& other) const = default;
};

/// A network's children, from the backbone to the logits.
std::vector<Part> parts_of(const Module& network) {
  std::vector<Part> parts;
  for (const auto& [name, tensor] : network.named_tensors()) {
    if (parts.empty() || parts.back().name != part_of(name)) parts.push_back({.name = part_of(name)});
    parts.back().shapes[name] = tensor.shape();
  }
  return parts;
}

/// How many of a network's parts come from the checkpoint, and why no more do.
struct Inheritance {
  std::size_t parts;
  std::string reason{};
};

// A layer is of no use on features other than those that it learnt from, so all after a new one are new.
Inheritance inheritance(const ImageNetworkConfig& config, const std::vector<Part>& ours,
                        const ImageNetworkConfig& stored, const std::vector<Part>& theirs,
                        const StartImageNetworkOptions& options) {
  if (options.new_last_layers && !options.logits_only) return {1, "as was asked"};
  if (config.architecture != stored.architecture) return {1, "since that is a " + stored.architecture};
  const std::size_t logits = ours.size() - 1;
  for (std::size_t part = 1; part <= logits; ++part) {
    const bool is_alike = part == logits ? theirs[part].name == ours[part].name : theirs[part] == ours[part];
    if (!is_alike || config.head.cell != stored.head.cell) return {part, "since its head has another form"};
  }
  if (options.new_last_layers) return {logits, "as was asked"};
  if (stored.labels.empty()) return {logits, "since it has none"};
  if (!rows_for_labels(config.labels, stored.labels).defined()) {
    return {logits, format("since its {} classes are not these {}", stored.labels.size(), config.labels.size())};
  }
  return {ours.size()};
}

std::string summary_of(const std::vector<Part>& parts, const Inheritance& inherited, const std::string& source) {
  if (inherited.parts == parts.size()) return "all weights come from " + source;
  std::vector<std::string> loaded;
  std::vector<std::string> drawn;
  for (const Part& part : parts) (loaded.size() < inherited.parts ? loaded : drawn).push_back(part.name);
  return format("from {}: {}; new, {}: {}", source, detail::join(loaded), inherited.reason, detail::join(drawn));
}

}  // namespace

void suit_checkpoint(ImageNetworkConfig& config, const ImageCheckpoint& checkpoint) {
  config = suited(config, checkpoint.config(), checkpoint.name());
}

StartedImageNetwork start_image_network(const ImageNetworkConfig& config, const ImageCheckpoint& checkpoint,
                                        const StartImageNetworkOptions& options) {
  ImageNetworkConfig stored = checkpoint.config();
  if (StoredNetwork::of(checkpoint).is_inferred && stored.labels.size() == config.labels.size() &&
      !rows_for_labels(config.labels, stored.labels).defined()) {
    stored.labels = config.labels;
  }
  if (suited(config, stored, checkpoint.name()).backbone != detail::settled_backbone(config)) {
    fail<ArgumentError>(
        "the backbone's width, padding, eps or channels are not those of {}; call suit_checkpoint first",
        checkpoint.name());
  }
  const auto described = detail::make_hollow_network(stored);
  const DefaultDevice place{options.device};
  const auto network = make_image_network(config);
  const std::vector<Part> parts = parts_of(*network);
  const Inheritance inherited = inheritance(config, parts, stored, parts_of(*described), options);

  StoredWeights weights{StoredNetwork::of(checkpoint), *described};
  const Tensor rows = rows_for_labels(config.labels, stored.labels);
  for (const auto& [name, tensor] : network->named_tensors()) {
    const std::string part = part_of(name);
    if (std::ranges::count(std::span{parts}.first(inherited.parts), part, &Part::name) == 0) continue;
    weights.load(name, tensor, tensor.device(), part == "logits" ? rows : Tensor{});
  }
  // A head of which nothing is taken need not be one that we know.
  weights.finish(StoredNetwork::of(checkpoint).is_inferred && inherited.parts == 1);
  return {.network = network,
          .has_new_layers = inherited.parts < parts.size(),
          .summary = summary_of(parts, inherited, checkpoint.name())};
}

std::shared_ptr<ImageNetwork> load_image_network(const ImageCheckpoint& checkpoint, Device device) {
  if (checkpoint.config().labels.empty()) fail<InputError>("{} has no classes; fine-tune it first", checkpoint.name());
  auto network = detail::make_hollow_network(checkpoint.config());
  StoredWeights weights{StoredNetwork::of(checkpoint), *network};
  for (const auto& [name, tensor] : network->named_tensors()) weights.load(name, tensor, device);
  weights.finish();
  return network;
}

// The config goes last, since it is what makes a folder a model.
void save_image_network(const ImageNetwork& network, const ImageNetworkConfig& config,
                        const std::filesystem::path& folder, const std::string& extra_config) {
  if (config.labels.empty() || parts_of(network) != parts_of(*detail::make_hollow_network(config))) {
    fail<ArgumentError>("the network to be saved in {} is not the {} with {} classes that its configuration describes",
                        folder, config.architecture, config.labels.size());
  }
  const std::string text = to_json(config, extra_config);
  save_weights(network, folder / "model.safetensors");
  write_file(folder / "config.json", text);
}

}  // namespace renshu
