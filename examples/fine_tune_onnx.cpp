// Gives an ONNX image classifier a new head, fine-tunes it on Fashion-MNIST, and exports it again. Its arguments are
// the number of epochs, the file, and the value that feeds the old head, which `renshu inspect FILE --nodes` shows.
#include <iostream>

#include <renshu/renshu.hpp>

namespace rs = renshu;

struct Clothes : rs::Layer {
  Clothes(const std::string& file, const std::string& features)
      : body(add<rs::Graph>("body", file, rs::GraphOptions{.outputs = {features}})) {}

  rs::Tensor forward(const rs::Tensor& pixels) override {
    const auto axes = body.info().inputs.at(0).shape.value_or(std::vector<rs::Dimension>(4));
    const rs::Tensor grey = resize(pixels.reshape({-1, 1, 28, 28}), axes.at(2).size.value_or(32));
    return head(body(rs::concat({grey, grey, grey}, 1)).flatten(1));
  }

  rs::Graph& body;
  rs::Linear& head = add<rs::Linear>("head", 10);
};

int main(int argc, char** argv) {
  if (argc != 4) {
    std::cerr << "usage: " << argv[0] << " EPOCHS CLASSIFIER.onnx FEATURES\n";
    return 2;
  }
  const auto [train, test] = rs::load_fashion_mnist();
  const auto network = rs::make<Clothes>(argv[2], argv[3]);
  const auto model = rs::make<rs::Classifier>(network);

  // Exporters fold batch norms into the convolutions, whose weights then bear only small steps.
  const rs::Adam optimizer{model, {.lr = 3e-3, .groups = {{.match = {"*.body.*"}, .lr_scale = 0.001}}}};
  const rs::StandardUpdater updater{rs::Iterator{train, {.batch_size = 32}}, optimizer};
  rs::Trainer trainer{updater, {.stop = rs::epochs(std::stod(argv[1])), .out = "result"}};
  trainer.extend(rs::ProgressBar{});
  trainer.run();

  const rs::Batch sample = *rs::Iterator{test, {.batch_size = 500}}.begin();
  rs::export_onnx(network, sample[0].slice(0, 0, 2), "clothes.onnx");

  const rs::Session session{"clothes.onnx"};
  const rs::Tensor logits = session.run(sample[0])[0];
  std::cout << "clothes.onnx: test accuracy " << mean(argmax(logits, 1) == sample[1]).item() << '\n';
}
