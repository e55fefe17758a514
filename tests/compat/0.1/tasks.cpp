// Given this folder, it opens the saved model of each task, and trains one.
#include <cmath>

#include <renshu/renshu.hpp>

namespace rs = renshu;
namespace fs = std::filesystem;

namespace {

void require(bool holds, const std::string& what) {
  if (!holds) throw rs::Error{"broken: " + what};
}

void require_recorded_loss(const fs::path& run, const rs::Evaluation& evaluation) {
  const double recorded = std::stod(rs::read_file(run / "loss.txt"));
  require(std::abs(evaluation.metrics.at("loss") / recorded - 1) < 1e-4, "the loss of " + run.string());
}

}  // namespace

int main(int argc, char** argv) {
  require(argc == 2, "the argument");
  const fs::path data = fs::path{argv[1]} / "data";
  const fs::path runs = fs::path{argv[1]} / "runs";
  const std::vector<std::string> shades{"dark", "明るい"};

  for (const char* name : {"mlp", "resnet"}) {
    const rs::ImageClassifier classifier{runs / name / "model", {.device = rs::Device::cpu()}};
    require(classifier.labels() == shades, "an image classifier's labels");
    require_recorded_loss(runs / name, classifier.evaluate(data / "shades"));
    const rs::Tensor image = rs::read_image(data / "shades/val/dark/0.png");
    require(classifier.predict(image).label == classifier.predict_all(rs::stack({image, image}))[1].label, "predict");
  }

  const rs::Segmenter segmenter{runs / "deeplab/model"};
  require(segmenter.labels() == shades && segmenter.colors()[1] == rs::Color{250, 170, 30}, "a segmenter's classes");
  require_recorded_loss(runs / "deeplab", segmenter.evaluate(data / "scenes", "val"));
  require(segmenter.predict(data / "scenes/val/images/0.png").shape() == rs::Shape{33, 33}, "a mask's shape");

  const rs::TextClassifier reader{runs / "bert/model", {.batch_size = 2}};
  require(reader.labels() == shades, "a text classifier's labels");
  require_recorded_loss(runs / "bert", reader.evaluate(data / "texts"));
  require(reader.predict("line").label == reader.predict_all({"none", "line"})[1].label, "predict_all");

  const rs::TrainSettings settings{.data = data / "texts", .model = runs / "bert/model", .steps = 2, .batch_size = 4};
  require(rs::check_text_classification(settings).train_samples == 16, "check");
  require(rs::train_text_classification(settings, {.max_length = 8, .warmup = 0}).samples == 6, "a training");
  require(rs::export_model("result", "texts.onnx").info.outputs.size() == 1, "export");
}
