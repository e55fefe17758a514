// Saves a model of each built-in kind with random weights, and its results at three shapes, for check_exports.py.
#include <algorithm>
#include <filesystem>
#include <iostream>
#include <string>
#include <vector>

#include <renshu/io/tensor_files.hpp>
#include <renshu/nn/multilayer_perceptron.hpp>
#include <renshu/nn/weights.hpp>
#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/comparison.hpp>
#include <renshu/ops/joining.hpp>
#include <renshu/ops/resize.hpp>
#include <renshu/tensor/autograd.hpp>
#include <renshu/tensor/creation.hpp>
#include <renshu/text/sequence_classifier.hpp>
#include <renshu/vision/network_files.hpp>

namespace {

namespace fs = std::filesystem;
namespace rs = renshu;

/// Biases start at 0 and scales at 1 or 0, where a slip in them would not show.
void stir_vectors(const rs::Module& model, double least_scale) {
  for (auto& [name, parameter] : model.named_parameters()) {
    if (parameter.rank() != 1) continue;
    const rs::Shape& shape = parameter.shape();
    parameter.copy_from(name.ends_with("weight") ? least_scale + 0.4 * rs::rand(shape) : 0.2 * rs::randn(shape));
    // With strong residual branches a random ResNet-101 magnifies f32's rounding beyond 1e-4, in any runtime.
    if (name.ends_with("bn3.weight") && name.find("layer") != std::string::npos) parameter *= 0.25;
  }
}

/// Each case is an .npz of the inputs by name, and of "logits".
void save_case(const fs::path& folder, std::size_t number, const rs::Bundle& bundle) {
  rs::save_npz(folder / ("case" + std::to_string(number) + ".npz"), bundle);
}

void write_mlp(const fs::path& folder) {
  const auto model = rs::make<rs::MultilayerPerceptron>(std::vector<std::int64_t>{784, 1000, 1000, 10});
  stir_vectors(*model, 1);
  rs::save_weights(*model, folder / "model");
  for (std::size_t number = 0; const std::int64_t batch : {1, 7, 32}) {
    const rs::Tensor pixels = rs::rand({batch, 784});
    save_case(folder, number++, {.tensors = {{"pixel_values", pixels}, {"logits", (*model)(pixels)}}});
  }
}

void write_network(const fs::path& folder, rs::ImageNetworkConfig config, double width) {
  config.labels = {"a", "b", "c", "d", "e"};
  config.backbone.norm_momentum = 1;
  if (config.architecture != "cnn") config.backbone.width = width;
  const auto model = rs::make_image_network(config);
  stir_vectors(*model, 0.3);
  // One pass in training gives the batch norms statistics that keep the activations at their usual size. Its images are
  // as large as any below, since the padding of smaller ones would make the variances too low.
  (*model)(rs::randn({6, 3, 129, 129}) * (0.5 + rs::rand({6, 3, 1, 1})) + rs::randn({6, 3, 1, 1}));
  model->eval();
  rs::save_image_network(*model, config, folder / "model");
  for (std::size_t number = 0; const rs::Shape& shape : {rs::Shape{1, 3, 97, 129}, {5, 3, 64, 48}, {3, 3, 50, 75}}) {
    const rs::Tensor images = rs::randn(shape);
    rs::Tensor logits = (*model)(images);
    if (rs::is_deeplab(config.architecture)) logits = rs::resize_like(logits, images, {.align_corners = true});
    save_case(folder, number++, {.tensors = {{"pixel_values", images}, {"logits", logits}}});
  }
}

void write_deeplabs(const fs::path& out, const std::string& name, double width) {
  using Kind = rs::CellBranch::Kind;
  const std::vector<rs::CellBranch> cell{{.kernel = 3, .rate = {1, 6}},
                                         {.input = 0, .kernel = 3, .rate = {18, 15}},
                                         {.kind = Kind::pyramid_pooling, .input = 1, .grid = {2, 3}}};
  const std::vector<std::pair<std::string, rs::DeepLabOptions>> heads{
      {"pooling", {}},
      {"aspp", {.atrous_rates = {6, 12, 18}}},
      {"decoder", {.atrous_rates = {6, 12, 18}, .decoder = true}},
      {"cell", {.decoder = true, .cell = cell}}};
  for (const auto& [head, options] : heads) {
    rs::ImageNetworkConfig config = rs::image_network_config(name);
    config.head = options;
    if (head == "aspp") rs::set_output_stride(config, 8);
    write_network((out / name).concat("-").concat(head), config, width);
  }
}

/// The results come from the packed form, which the export does not use.
void write_text_model(const fs::path& folder, rs::TextModelFamily family, const std::vector<std::string>& labels,
                      double width) {
  const auto heads = std::max<std::int64_t>(static_cast<std::int64_t>(12 * width), 1);
  const bool is_roberta = family == rs::TextModelFamily::roberta;
  const rs::TextEncoderConfig config{.family = family,
                                     .vocab_size = 1000,
                                     .width = 64 * heads,
                                     .layers = heads,
                                     .heads = heads,
                                     .feed_forward_width = 256 * heads,
                                     .token_types = family == rs::TextModelFamily::bert ? 2 : std::int64_t{is_roberta},
                                     .padding_id = is_roberta ? 1 : 0,
                                     .init_stddev = 0.05};
  const auto model = rs::make<rs::SequenceClassifier>(config, labels);
  stir_vectors(*model, 0.8);
  model->eval();
  rs::save_sequence_classifier(*model, folder / "model");
  using Lengths = std::vector<std::int64_t>;
  for (std::size_t number = 0;
       const Lengths& lengths : {Lengths{17}, {30, 4, 12, 1, 29, 30, 8}, {60, 128, 3, 77, 5, 9}}) {
    const rs::Shape shape{std::ssize(lengths), std::ranges::max(lengths)};
    const rs::Tensor is_token = rs::arange(shape[1]) < rs::tensor(lengths).unsqueeze(1);
    const rs::Tensor ids = where(is_token, rs::randint(2, config.vocab_size, shape), config.padding_id);
    const rs::Tensor types = rs::randint(0, std::max<std::int64_t>(config.token_types, 1), shape);
    Lengths offsets{0};
    for (const std::int64_t length : lengths) offsets.push_back(offsets.back() + length);
    const auto packed = [&](const rs::Tensor& rows) {
      std::vector<rs::Tensor> parts(lengths.size());
      for (std::int64_t row = 0; row < shape[0]; ++row) parts[row] = rows[row].slice(0, 0, lengths[row]);
      return concat(parts);
    };
    rs::Bundle bundle{.tensors = {{"input_ids", ids},
                                  {"attention_mask", is_token.to(rs::DType::i64)},
                                  {"logits", (*model)({packed(ids), rs::tensor(offsets), packed(types)})}}};
    if (config.token_types > 1) bundle.tensors["token_type_ids"] = types;
    save_case(folder, number++, bundle);
  }
}

void write_all(const fs::path& out, double width) {
  const rs::NoGrad no_grad;
  write_mlp(out / "mlp");
  for (const std::string& name : rs::image_network_names()) {
    if (rs::is_deeplab(name)) {
      write_deeplabs(out, name, width);
    } else {
      write_network(out / name, rs::image_network_config(name), width);
    }
  }
  using enum rs::TextModelFamily;
  for (const auto& [name, family] : {std::pair{"bert", bert}, {"distilbert", distilbert}, {"roberta", roberta}}) {
    write_text_model((out / name).concat("-classifier"), family, {"a", "b", "c"}, width);
    write_text_model((out / name).concat("-regressor"), family, {}, width);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: renshu-export-cases FOLDER WIDTH\n";
    return 2;
  }
  write_all(argv[1], std::stod(argv[2]));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
