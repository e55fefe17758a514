#include <cmath>
#include <numeric>

#include <renshu/core/files.hpp>
#include <renshu/io/tensor_files.hpp>
#include <renshu/nn/weights.hpp>
#include <renshu/ops/arithmetic.hpp>
#include <renshu/tensor/creation.hpp>
#include <renshu/text/sequence_classifier.hpp>
#include <renshu/train/extensions/snapshot.hpp>
#include <renshu/vision/network_config.hpp>

#include "tasks/front/flags.hpp"
#include "tasks/toy_run.hpp"

namespace renshu::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ImageClassification = ToyRun;

std::vector<std::string> labels_of(const std::vector<Prediction>& predictions) {
  std::vector<std::string> labels;
  labels.reserve(predictions.size());
  for (const Prediction& prediction : predictions) labels.push_back(prediction.label);
  return labels;
}

TEST_F(ImageClassification, LearnsAndTheSavedModelAgrees) {
  const Evaluation trained = train();
  EXPECT_EQ(trained.metrics.at("accuracy"), 1);
  for (const fs::path& path : {settings.out, settings.out / "model", settings.out / "snapshot_iter_6"}) {
    const Evaluation again = ImageClassifier{path}.evaluate(settings.data);
    EXPECT_EQ(again.metrics, trained.metrics) << path;
    EXPECT_EQ(again.samples, 21);
  }
  fs::remove_all(settings.out / "model");
  EXPECT_EQ(ImageClassifier{settings.out}.evaluate(settings.data, "train").samples, 60)
      << "an unfinished run opens by its snapshot";
}

TEST_F(ImageClassification, ASnapshotIsAWholeModelUnlessALaterVersionWroteIt) {
  const std::vector<std::string> names{"a", "b", "靴"};
  train_image_classification(settings, {.labels = names});
  const fs::path snapshot = Snapshot{}.files_in(settings.out).at(0);
  const ImageClassifier classifier{snapshot};
  EXPECT_EQ(classifier.labels(), names);
  EXPECT_EQ(classifier.predict_all(zeros({2, 3, 9, 7}, DType::u8)).size(), 2) << "it knows the shape to resize to";

  Bundle later = load_bundle(snapshot);
  later.texts["_format_version"] = "2";
  save_npz(snapshot, later);
  EXPECT_TRUE(throws<MismatchError>([&] { read_weights(snapshot); }, {"format 2", "newer"}));
  EXPECT_TRUE(throws<Error>([&] { ImageClassifier{snapshot}; }, {"format 2", "newer"}));
}

TEST_F(ImageClassification, NoReaderTakesAConfigOfALaterVersion) {
  const std::string own = R"({"task": "any", "format_version": 2})";
  EXPECT_TRUE(throws<InputError>([&] { parse_image_network_config(own, "c.json"); }, {"c.json", "format 2", "newer"}));
  write_file(scratch / "c.json", R"({"model_type": "bert", "renshu": )" + own + '}');
  EXPECT_TRUE(throws<InputError>([&] { read_text_model_config(scratch / "c.json"); }, {"format 2", "newer"}));
}

TEST_F(ImageClassification, NoReaderTakesAVersionThatNoReleaseCouldHaveWritten) {
  train();
  const std::filesystem::path saved = settings.out / "model" / "config.json";
  const std::string sound = read_file(saved);
  const std::string key = "\"format_version\": ";
  for (const std::string version : {"0", "-1", "1.5", "\"1\"", "null"}) {
    SCOPED_TRACE(version);
    std::string own = R"({"task": "any", )";
    own.append(key).append(version).append("}");
    EXPECT_TRUE(throws<InputError>([&] { parse_image_network_config(own, "c.json"); }, {"c.json", "format_version"}));
    write_file(scratch / "c.json", R"({"model_type": "bert", "renshu": )" + own + '}');
    EXPECT_TRUE(throws<InputError>([&] { read_text_model_config(scratch / "c.json"); }, {"c.json", "format_version"}));
    write_file(saved, std::string{sound}.replace(sound.find(key) + key.size(), 1, version));
    EXPECT_TRUE(throws<InputError>([&] { ImageClassifier{saved.parent_path()}; }, {"config.json", "format_version"}));
  }
}

TEST_F(ImageClassification, PredictsFromEveryFormOfPixels) {
  train();
  const ImageClassifier classifier{settings.out};
  const Tensor bytes = tensor(ToySplit{.count = 4, .seed = 9}.pixels(), Shape{4, 4, 4});
  for (const Tensor& images : {bytes, bytes.flatten(1), bytes.unsqueeze(1), bytes.unsqueeze(-1), bytes.to(DType::i64),
                               bytes.to(DType::f64) / 255}) {
    EXPECT_THAT(labels_of(classifier.predict_all(images)), ElementsAre("0", "1", "2", "0")) << images.shape();
  }
  const Prediction one = classifier.predict(bytes[2]);
  EXPECT_EQ(one.label, "2");
  EXPECT_EQ(one.probability, one.probabilities.at(2));
  EXPECT_NEAR(std::accumulate(one.probabilities.begin(), one.probabilities.end(), 0.0), 1, 1e-6);
  EXPECT_EQ(classifier.predict(bytes[2].unsqueeze(0)).probabilities, one.probabilities);
  EXPECT_TRUE(throws<ShapeError>([&] { classifier.predict(bytes); }, {"[4, 4, 4]", "predict_all"}));
  EXPECT_TRUE(classifier.predict_all(bytes.slice(0, 0, 0)).empty());

  EXPECT_TRUE(throws<InputError>([&] { classifier.predict_all(bytes.to(DType::f32)); },
                                 {"f32 from", "real numbers from 0 to 1"}));
  EXPECT_TRUE(throws<InputError>([&] { classifier.predict_all(full({4, 4}, NAN)); }, {"nan"}));
  EXPECT_TRUE(throws<InputError>([&] { classifier.predict_all(bytes.reshape({4, 2, 8})); }, {"[4, 2, 8]", "[4, 4]"}));
}

TEST_F(ImageClassification, FindsSplitsByTheirUsualNames) {
  settings.epochs = 0.1;
  settings.overwrite = true;
  ToySplit{.name = "digits-valid", .count = 7}.write(settings.data);
  EXPECT_EQ(train().samples, 7) << "validation goes before test";
  settings.val_split = "t10k";
  EXPECT_EQ(train().samples, 21);
  settings.val_split = "dev";
  EXPECT_TRUE(throws<InputError>([&] { train(); }, {"dev-images", "digits-valid, t10k, train"}));
  settings.val_split = "";
  settings.val = ToySplit{.name = "extra", .count = 5}.write(scratch / "elsewhere");
  EXPECT_EQ(train().samples, 5);
}

TEST_F(ImageClassification, HoldsOutAShareWhenThereIsNoOtherSplit) {
  settings.data = ToySplit{}.write(scratch / "alone").parent_path();
  const CapturedLog log;
  EXPECT_EQ(train().samples, 6);
  EXPECT_TRUE(contains(log.text(), {"training on 54 images", "held out"}));
}

TEST_F(ImageClassification, NamesDataThatDoesNotFit) {
  ToySplit{.name = "t10k", .classes = 4}.write(settings.data);
  EXPECT_TRUE(throws<InputError>([&] { train(); }, {"image 3 of the split 't10k'", "label 3", "0 to 2"}));
  ToySplit{.name = "t10k", .side = 5}.write(settings.data);
  EXPECT_TRUE(throws<InputError>([&] { train(); }, {"'t10k'", "[60, 5, 5]", "[4, 4]"}));
  EXPECT_FALSE(fs::exists(settings.out));
}

TEST_F(ImageClassification, StartsFromAnEarlierModel) {
  const Evaluation first = train();
  settings.model = settings.out.string();
  settings.overwrite = true;
  EXPECT_TRUE(throws<ArgumentError>([&] { train(); }, {"would remove", "the model to start from"}));
  settings.overwrite = false;
  settings.out = scratch / "tuned";
  settings.lr = 1e-12;
  EXPECT_NEAR(train().metrics.at("loss"), first.metrics.at("loss"), 1e-6);

  fs::remove_all(settings.model);
  settings.resume = "";
  settings.epochs = 3;
  EXPECT_NEAR(train().metrics.at("loss"), first.metrics.at("loss"), 1e-6)
      << "it resumes without the model that it started from";
  settings.model = scratch / "elsewhere" / fs::path{settings.model}.filename();
  EXPECT_NO_THROW(train()) << "and after that has moved";
  settings.model += "2";
  EXPECT_TRUE(throws<MismatchError>([&] { train(); }, {"model was .../"}));
  settings.model = "mlp";
  EXPECT_TRUE(throws<MismatchError>([&] { train(); }, {"model was", "and is now mlp"}));
}

TEST_F(ImageClassification, NamesADamagedSavedModel) {
  settings.epochs = 0.1;
  train();
  const fs::path file = settings.out / "model/config.json";
  const std::string sound = read_file(file);
  const auto refuses = [&](const std::string& text, const std::string& cause) {
    write_file(file, text);
    return throws<InputError>([&] { ImageClassifier{settings.out}; }, {file.string(), cause});
  };
  const auto edited = [&](const std::string& from, const std::string& to) {
    return std::string{sound}.replace(sound.find(from), from.size(), to);
  };
  EXPECT_TRUE(refuses(sound.substr(0, 40), "line 3"));
  EXPECT_TRUE(refuses(R"({"model_type": "bert"})", "not supported"));
  EXPECT_TRUE(refuses(edited("\"format_version\": 1", "\"format_version\": 2"), "newer"));
  EXPECT_TRUE(refuses(edited("4,", "5,"), "[5, 4]"));
  EXPECT_TRUE(refuses(edited("4,", "null,"), "in image_shape"));
  EXPECT_TRUE(refuses(edited(R"("2": "2")", R"("3": "2")"), "id2label has no \"2\""));
  EXPECT_TRUE(refuses(edited(R"("2": "2")", R"("2": "1")"), "two classes one name"));
  EXPECT_TRUE(refuses(std::string(100'000, '['), "nested"));

  write_file(file, edited(R"("2": "2")", R"("2": "靴")"));
  EXPECT_THAT(ImageClassifier{settings.out}.labels(), ElementsAre("0", "1", "靴"));
  save_safetensors(settings.out / "model/model.safetensors", {.tensors = {{"conv.weight", zeros({2, 2})}}});
  EXPECT_TRUE(
      throws<InputError>([&] { ImageClassifier{settings.out}; }, {"model.safetensors", "does not hold an mlp"}));
}

TEST_F(ImageClassification, ARunIsReadFromItsNewestSoundWeightsAndKeepsItsLabels) {
  settings.epochs = 1;
  const Evaluation early = train();
  const fs::path config = settings.out / "model/config.json";
  std::string text = read_file(config);
  write_file(config, text.replace(text.find(R"("2": "2")"), 8, R"("2": "shoe")"));
  fs::copy(settings.out / "model", scratch / "early");

  settings.resume = "";
  settings.epochs = 2;
  const Evaluation late = train();
  ASSERT_NE(late.metrics, early.metrics);
  EXPECT_EQ(ImageClassifier{settings.out / "model"}.labels().back(), "shoe");

  // As if the second leg had been killed before its end.
  fs::copy(scratch / "early", settings.out / "model", fs::copy_options::overwrite_existing);
  EXPECT_EQ(ImageClassifier{settings.out}.evaluate(settings.data).metrics, late.metrics);
  EXPECT_EQ(ImageClassifier{settings.out}.labels().back(), "shoe");

  fs::remove_all(settings.out / "model");
  fs::resize_file(settings.out / "snapshot_iter_6", 1000);
  const CapturedLog log;
  const ImageClassifier fallback{settings.out};
  EXPECT_TRUE(contains(log.text(), {"passing over", "snapshot_iter_6"}));
  EXPECT_EQ(fallback.evaluate(settings.data).metrics, early.metrics);
  EXPECT_TRUE(throws<InputError>([&] { fallback.predict_all(zeros({4, 2, 2})); }, {"[4, 2, 2]"}));
}

TEST_F(ImageClassification, ANetworkKeepsItsEditedLabelsToo) {
  settings.model = "cnn";
  settings.epochs = 1;
  train();
  const fs::path config = settings.out / "model/config.json";
  std::string text = read_file(config);
  write_file(config, text.replace(text.find(R"("2": "2")"), 8, R"("2": "shoe")"));

  settings.resume = "";
  EXPECT_THAT(train().labels, ElementsAre("0", "1", "shoe"));
  EXPECT_EQ(ImageClassifier{settings.out}.labels().back(), "shoe");
}

TEST_F(ImageClassification, ABatchIsNeverLargerThanTheData) {
  settings.batch_size = 61;
  EXPECT_TRUE(throws<ArgumentError>([&] { train(); }, {"--batch-size 61", "60 training images"}));
  settings.batch_size.reset();
  train();
  EXPECT_TRUE(contains(read_file(settings.out / "settings.toml"), {"batch-size = 60\n"}));
}

TEST_F(ImageClassification, LearnsInEveryPrecisionAndSaysOnceIfThatIsSlow) {
  const double exact_loss = train().metrics.at("loss");
  EXPECT_EQ(read_file(settings.out / "settings.toml").find("precision ="), std::string::npos);
  settings.overwrite = true;
  for (const std::string name : {"bf16", "fp16"}) {
    flags::assign(flags::of(settings), {{"precision", name}});
    const CapturedLog log;
    const Evaluation trained = train();
    EXPECT_EQ(trained.metrics.at("accuracy"), 1);
    EXPECT_NE(trained.metrics.at("loss"), exact_loss);
    EXPECT_EQ(ImageClassifier{settings.out}.evaluate(settings.data).metrics, trained.metrics) << "both are f32";
    EXPECT_TRUE(contains(read_file(settings.out / "settings.toml"), {"precision = \"" + name}));
    EXPECT_EQ(read_file(settings.out / "log").find("\"loss_scale\"") != std::string::npos, name == "fp16");
    const std::size_t advice = log.text().find("f32 is faster");
    EXPECT_EQ(advice == std::string::npos, has_hardware_for(settings.precision, settings.device));
    EXPECT_EQ(log.text().rfind("f32 is faster"), advice);
  }
  EXPECT_TRUE(throws<ArgumentError>([&] { flags::assign(flags::of(settings), {{"precision", "f64"}}); },
                                    {"precision", "'f64'", "f32, bf16 or fp16"}));
}

}  // namespace
}  // namespace renshu::testing
