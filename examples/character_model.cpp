// Trains a small transformer to predict the next byte of a text, and then lets it write.
// Its arguments are the number of epochs and the text's file.
#include <iostream>

#include <renshu/renshu.hpp>

namespace rs = renshu;

constexpr std::int64_t context = 32;
constexpr std::int64_t width = 64;
constexpr double temperature = 0.5;

struct CharacterModel : rs::Layer {
  const rs::TransformerEncoderLayerOptions decoding{.dropout = 0, .norm_first = true, .causal = true};
  rs::Embedding& bytes = add<rs::Embedding>("bytes", 256, width);
  rs::Embedding& places = add<rs::Embedding>("places", context, width);
  rs::TransformerEncoderLayer& first = add<rs::TransformerEncoderLayer>("first", width, 4, decoding);
  rs::TransformerEncoderLayer& second = add<rs::TransformerEncoderLayer>("second", width, 4, decoding);
  rs::LayerNorm& norm = add<rs::LayerNorm>("norm", width);
  rs::Linear& head = add<rs::Linear>("head", width, 256);

  rs::Tensor forward(const rs::Tensor& ids) override {
    return head(norm(second(first(bytes(ids) + places(rs::arange(ids.size(1)))))));
  }
};

std::string continued(CharacterModel& model, rs::Tensor ids, int count) {
  const rs::NoGrad no_grad;
  const rs::EvalMode evaluating{model};
  std::string text;
  for (int i = 0; i < count; ++i) {
    const rs::Tensor logits = model(ids.unsqueeze(0))[0][-1];
    const rs::Tensor next = sample_softmax(logits / temperature).unsqueeze(0);
    text += static_cast<char>(next.item<std::int64_t>());
    ids = rs::concat({ids, next}).slice(0, -context);
  }
  return text;
}

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: " << argv[0] << " EPOCHS TEXT\n";
    return 2;
  }
  const std::string text = rs::read_file(argv[2]);
  const rs::Tensor ids =
      rs::from_bytes(std::as_bytes(std::span{text}), {std::ssize(text)}, rs::DType::u8).to(rs::DType::i64);
  const auto windows = rs::Dataset::from_function(ids.numel() - context, [=](std::int64_t start) -> rs::Example {
    return {ids.slice(0, start, start + context), ids.slice(0, start + 1, start + context + 1)};
  });

  const auto network = rs::make<CharacterModel>();
  const auto model = rs::make<rs::Classifier>(network, rs::ClassifierOptions{.classes_last = true});
  const rs::AdamW optimizer{model, {.lr = 3e-3}};
  const rs::StandardUpdater updater{rs::Iterator{windows, {.batch_size = 16}}, optimizer};
  rs::Trainer trainer{updater, {.stop = rs::epochs(std::stod(argv[1]))}};
  trainer.extend(rs::LogReport{});
  trainer.extend(rs::PrintReport{{"epoch", "main/loss", "main/accuracy"}});
  trainer.run();
  std::cout << text.substr(0, context) << continued(*network, ids.slice(0, 0, context), 200) << '\n';
}
