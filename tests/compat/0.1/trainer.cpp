// Given this folder, it resumes its snapshot from half-way and must end at the recorded loss. Given nothing, it trains
// from the start and records that loss.
#include <cmath>
#include <iostream>

#include <renshu/renshu.hpp>

namespace rs = renshu;

namespace {

rs::Tensor cube(const rs::Tensor& x) {
  rs::Op op{"cube", {x}};
  return op.finish(x * x * x, [x = rs::Saved{x}](rs::Backward& back) { back.set(0, back.grad() * 3 * square(*x)); });
}

struct Net : rs::Layer {
  rs::Conv2d& conv = add<rs::Conv2d>("conv", 1, 4, 3, rs::Conv2dOptions{.padding = 1, .bias = false});
  rs::BatchNorm& norm = add<rs::BatchNorm>("norm", 4, rs::BatchNormOptions{.momentum = 0.3});
  rs::Dropout& drop = add<rs::Dropout>("drop", 0.25);
  rs::Linear& head = add<rs::Linear>("head", 16, 2);
  rs::Tensor forward(const rs::Tensor& x) override { return head(drop(avg_pool2d(tanh(norm(conv(x))), 2).flatten(1))); }
};

struct Counter : rs::Extension {
  void run(rs::Trainer& /*trainer*/) override { ++calls; }
  void serialize(rs::Archive archive) override { archive("calls", calls); }
  std::int64_t calls = 0;
};

void require(bool holds, const std::string& what) {
  if (!holds) throw rs::Error{"broken: " + what};
}

// Multiples of a sixteenth, so that the data has the same bits on every machine.
rs::Tensor inputs() { return (rs::arange(384) * rs::arange(384) % 29).reshape({24, 1, 4, 4}) / 16; }

double train(const std::shared_ptr<Net>& network, const std::filesystem::path& snapshot) {
  const auto data = rs::Dataset::from_tensors({inputs(), rs::arange(24) % 2});
  const auto model = rs::make<rs::Classifier>(network, rs::ClassifierOptions{.label_smoothing = 0.1});
  const rs::AdamW optimizer{model,
                            {.lr = rs::cosine_schedule(0.1, {.steps = 10, .warmup = 2}),
                             .clip_norm = 1,
                             .groups = {{.match = {"*.bias"}, .weight_decay = 0}}}};
  const rs::StandardUpdater updater{rs::Iterator{data, {.batch_size = 7}}, optimizer, {.device = rs::Device::cpu()}};
  rs::Trainer trainer{updater, {.stop = rs::early_stopping({.limit = rs::iterations(10)}), .out = "result"}};
  trainer.extend(rs::Evaluator{rs::Iterator{data, {.batch_size = 10, .repeat = false, .shuffle = false}}, model});
  trainer.extend(rs::observe_lr());
  trainer.extend(rs::DumpGraph{"main/loss"});
  const rs::LogReport& log = trainer.extend(rs::LogReport{});
  trainer.extend(rs::PlotReport{{"main/loss"}});
  trainer.extend(rs::PrintReport{{"epoch", "main/loss", "validation/main/loss"}});
  trainer.extend(rs::Snapshot{}, {.trigger = rs::iterations(5)});
  trainer.extend(rs::Snapshot{{.filename = "best.safetensors", .target = network}},
                 {.trigger = rs::min_value("validation/main/loss"), .name = "best"});
  const Counter& counter = trainer.extend(Counter{}, {.name = "counter"});
  if (!snapshot.empty()) trainer.resume(snapshot);
  require(trainer.iteration() == (snapshot.empty() ? 0 : 5), "the snapshot's iteration");
  trainer.run();
  require(counter.calls == 10, "an extension's state");
  require(log.rows().size() == 3 && log.rows().front().at("iteration") == 4, "the log's earlier rows");
  return log.rows().back().at("validation/main/loss");
}

}  // namespace

int main(int argc, char** argv) {
  rs::set_seed(3);
  const auto network = rs::make<Net>();
  if (argc == 1) {
    rs::write_file("result/loss.txt", std::to_string(train(network, {})) + '\n');
    rs::save_weights(*network, "result/weights.safetensors");
    return 0;
  }
  const std::filesystem::path old = std::filesystem::path{argv[1]} / "runs/trainer";
  const double loss = train(network, old / "snapshot_iter_5");
  require(std::abs(loss / std::stod(rs::read_file(old / "loss.txt")) - 1) < 1e-4, "the loss after resuming");

  const auto loaded = rs::make<Net>();
  require(rs::load_weights(*loaded, old / "weights.safetensors").unused.empty(), "the weights' names");
  rs::export_onnx(loaded, inputs(), "net.onnx");
  network->eval();
  const rs::Tensor logits = rs::Session{"net.onnx"}.run({{"input", inputs()}})["output"];
  require(allclose(logits, (*network)(inputs()), 1e-3, 1e-3), "the saved weights, through ONNX");

  const rs::Tensor x = rs::tensor({1.0, 2.0}).requires_grad(true);
  sum(cube(x)).backward();
  require(allclose(x.grad(), rs::tensor({3.0, 12.0})), "a custom op");
  std::cout << "the trainer's files open\n";
}
