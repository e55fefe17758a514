#include <renshu/train/pixel_loss.hpp>
#include <renshu/vision/image.hpp>
#include <renshu/vision/mask.hpp>
#include <renshu/vision/network_files.hpp>

#include "binding/interruptible.hpp"
#include "binding/model_source.hpp"
#include "binding/parts.hpp"

namespace renshu::python {
namespace {

using Path = std::filesystem::path;
using Config = ImageNetworkConfig;
using Rgb = std::vector<std::uint8_t>;

std::vector<Color> to_colors(const std::vector<Rgb>& colors) {
  std::vector<Color> converted;
  for (const Rgb& color : colors) {
    if (color.size() != 3) throw ArgumentError{"a colour is three numbers: red, green and blue"};
    converted.push_back({color[0], color[1], color[2]});
  }
  return converted;
}

template <class Encode>
nb::bytes encoded(const Encode& encode) {
  const std::string bytes = unlocked(encode);
  return nb::bytes{bytes.data(), bytes.size()};
}

void bind_images(nb::module_& module) {
  const auto pascal = "colors"_a = nb::tuple();
  def(module, "read_image", read_image, "file"_a);
  def(module, "write_image", write_image, "file"_a, "image"_a);
  def(module, "list_images", list_images, "folder"_a);
  def(module, "read_mask", [](const Path& file) { return read_mask(file); }, "file"_a);
  def(
      module, "resize_image", [](const Tensor& image, Size2d size) { return resize_image(image, size); }, "image"_a,
      "size"_a);
  def(module, "resize_mask", resize_mask, "mask"_a, "size"_a);
  def(
      module, "normalize_image",
      [](const Tensor& image, const std::vector<double>& mean, const std::vector<double>& stddev) {
        return normalize_image(image, {mean, stddev});
      },
      "image"_a, nb::kw_only{}, "mean"_a = PixelStatistics{}.mean, "stddev"_a = PixelStatistics{}.stddev);
  def(
      module, "overlay_mask",
      [](const Tensor& image, const Tensor& mask, const std::vector<Rgb>& colors, double opacity) {
        return overlay_mask(image, mask, to_colors(colors), opacity);
      },
      "image"_a, "mask"_a, pascal, "opacity"_a = 0.5);
  def<KeepGil>(
      module, "encode_png", [](const Tensor& image) { return encoded([&] { return encode_png(image); }); }, "image"_a);
  def<KeepGil>(
      module, "encode_jpeg",
      [](const Tensor& image, int quality) { return encoded([&] { return encode_jpeg(image, quality); }); }, "image"_a,
      "quality"_a = 90);
  def<KeepGil>(
      module, "encode_mask",
      [](const Tensor& mask, const std::vector<Rgb>& colors) {
        return encoded([&] { return encode_mask(mask, to_colors(colors)); });
      },
      "mask"_a, pascal);
}

Config usual_config(std::string_view architecture, const std::vector<std::string>& labels,
                    std::optional<std::int64_t> output_stride, double width) {
  Config config = image_network_config(architecture);
  config.labels = labels;
  config.backbone.width = width;
  if (output_stride) set_output_stride(config, *output_stride);
  return config;
}

void bind_networks(nb::module_& module) {
  Class<Config>{module, "ImageNetworkConfig", nb::is_final{}}
      .field("architecture", &Config::architecture)
      .field("labels", &Config::labels)
      .def(
          "preprocess",
          [](const Config& self, const Tensor& image) {
            return is_deeplab(self.architecture) ? normalize_image(image, self.input.statistics)
                                                 : preprocess_image(image, self.input);
          },
          "image"_a, "An image as the network takes it in evaluation.")
      .def("__repr__", [](const Config& self) { return to_json(self); });
  Class<ImageNetwork, Layer>{module, "ImageNetwork", nb::is_final{}}
      .def("last_layers", &ImageNetwork::last_layers, "logits_only"_a = false, "prefix"_a = "")
      .def("undecayed", &ImageNetwork::undecayed, "prefix"_a = "");

  const auto best = "device"_a = "auto";
  const auto newest = "revision"_a = "main";
  def(module, "image_network_names", image_network_names);
  def(module, "image_network_config", usual_config, "architecture"_a, "labels"_a, nb::kw_only{},
      "output_stride"_a = nb::none(), "width"_a = 1.0, "An architecture's usual settings, for these classes.");
  def(module, "make_image_network", make_image_network, "config"_a);
  def<Interruptible>(
      module, "read_image_network_config",
      [](const Path& model, const std::string& revision) {
        return read_image_network_config(model_files(model, revision));
      },
      "model"_a, nb::kw_only{}, newest);
  def<Interruptible>(
      module, "load_image_network",
      [](const Path& model, std::string_view device, const std::string& revision) {
        return load_image_network(model_files(model, revision), Device{device});
      },
      "model"_a, nb::kw_only{}, best, newest);
  def<Interruptible>(
      module, "start_image_network",
      [](Config& config, const Path& checkpoint, bool new_last_layers, std::string_view device,
         const std::string& revision) {
        const ImageCheckpoint stored{model_files(checkpoint, revision)};
        suit_checkpoint(config, stored);
        return start_image_network(config, stored, {.new_last_layers = new_last_layers, .device = Device{device}})
            .network;
      },
      "config"_a, "checkpoint"_a, nb::kw_only{}, "new_last_layers"_a = false, best, newest,
      "Builds `config` with a checkpoint's backbone, and as much of its head as has the same form. `config` is given "
      "the "
      "width, the padding and the pixel statistics that those weights were trained with.");
  def(
      module, "save_image_network",
      [](const ImageNetwork& network, const Config& config, const Path& folder) {
        save_image_network(network, config, folder);
      },
      "network"_a, "config"_a, "folder"_a, "Writes model.safetensors and config.json.");
  def(
      module, "pixel_loss",
      [](const Tensor& logits, const Tensor& masks, const MaybeTensor& class_weights, double hard_pixels) {
        return pixel_loss(logits, masks, {given(class_weights), hard_pixels});
      },
      "logits"_a, "masks"_a, nb::kw_only{}, "class_weights"_a = nb::none(), "hard_pixels"_a = 1.0);
}

}  // namespace

void bind_vision(nb::module_& module) {
  bind_images(module);
  bind_networks(module);
}

}  // namespace renshu::python
