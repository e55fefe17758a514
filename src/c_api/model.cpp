#include <variant>

#include "c_api/boundary.hpp"
#include "c_api/tensor.hpp"
#include "tasks/front/any_task.hpp"

using namespace renshu;
using namespace renshu::c_api;

struct renshu_model : TrainedModel {
  std::string task_name = to_string(task);
};

/// One of the two is empty.
struct renshu_predictions {
  std::vector<Prediction> answers{};
  std::vector<renshu_tensor> masks{};
};

namespace {

const std::vector<std::string>& labels_of(const renshu_model* model) {
  return *std::visit([](const auto& predictor) { return &predictor.labels(); }, given(model, "model")->predictor);
}

template <class Predictor>
const Predictor* predictor_if(const renshu_model* model) {
  return std::get_if<Predictor>(&given(model, "model")->predictor);
}

template <class Predictor>
const Predictor& predictor_for(const renshu_model* model, const char* inputs) {
  if (const auto* predictor = predictor_if<Predictor>(model)) return *predictor;
  throw Misuse{"the model is for " + model->task_name + ", and takes no " + inputs};
}

renshu_predictions* new_mask(const Tensor& mask) { return new renshu_predictions{.masks = {renshu_tensor{mask}}}; }

const Prediction& answer_at(const renshu_predictions* predictions, size_t index, bool has_classes) {
  if (!given(predictions, "predictions")->masks.empty()) throw Misuse{"a segmentation gives only a mask"};
  const Prediction& answer = item_at(predictions->answers, index);
  if (answer.probabilities.empty() != has_classes) return answer;
  throw Misuse{has_classes ? "a regression gives only a score" : "a classifier gives a label, and no score"};
}

}  // namespace

renshu_status* renshu_model_open(const char* name, const char* const* options, renshu_model** model) {
  return guarded([&] {
    clear_results(model);
    *model = new renshu_model{load_trained_model(given(name, "name"), option_values(options))};
  });
}

void renshu_model_free(renshu_model* model) { delete model; }

renshu_status* renshu_model_task(const renshu_model* model, const char** task) {
  return guarded([&] {
    clear_results(task);
    *task = given(model, "model")->task_name.c_str();
  });
}

renshu_status* renshu_model_label_count(const renshu_model* model, size_t* count) {
  return guarded([&] {
    clear_results(count);
    *count = labels_of(model).size();
  });
}

renshu_status* renshu_model_label(const renshu_model* model, size_t index, const char** label) {
  return guarded([&] {
    clear_results(label);
    *label = item_at(labels_of(model), index).c_str();
  });
}

renshu_status* renshu_model_predict_file(const renshu_model* model, const char* file,
                                         renshu_predictions** predictions) {
  return guarded([&] {
    clear_results(predictions);
    const std::filesystem::path path = given(file, "file");
    if (const auto* segmenter = predictor_if<Segmenter>(model)) {
      *predictions = new_mask(segmenter->predict(path));
    } else if (const auto* classifier = predictor_if<TextClassifier>(model)) {
      const TextRows rows = classifier->read_texts(path, model->table);
      *predictions = new renshu_predictions{classifier->predict_all(rows.texts, rows.pairs)};
    } else {
      *predictions = new renshu_predictions{predictor_for<ImageClassifier>(model, "files").predict_all(path)};
    }
  });
}

renshu_status* renshu_model_predict_pixels(const renshu_model* model, const renshu_tensor* pixels,
                                           renshu_predictions** predictions) {
  return guarded([&] {
    clear_results(predictions);
    const Tensor& rows = given(pixels, "pixels")->value;
    if (rows.dtype() != DType::u8 || rows.rank() != 3 || (rows.size(2) != 1 && rows.size(2) != 3)) {
      throw Misuse{"pixels must be u8 [height, width, 3 or 1], but are " + std::string{to_string(rows.dtype())} + ' ' +
                   to_string(rows.shape())};
    }
    const Tensor image = rows.permute({2, 0, 1});
    if (const auto* segmenter = predictor_if<Segmenter>(model)) {
      *predictions = new_mask(segmenter->predict(image));
    } else {
      *predictions = new renshu_predictions{{predictor_for<ImageClassifier>(model, "pixels").predict(image)}};
    }
  });
}

renshu_status* renshu_model_predict_texts(const renshu_model* model, const char* const* texts, const char* const* pairs,
                                          size_t count, renshu_predictions** predictions) {
  return guarded([&] {
    clear_results(predictions);
    const auto& classifier = predictor_for<TextClassifier>(model, "texts");
    *predictions = new renshu_predictions{classifier.predict_all(
        texts_of(texts, count, "texts"), texts_of(pairs, pairs == nullptr ? 0 : count, "pairs"))};
  });
}

void renshu_predictions_free(renshu_predictions* predictions) { delete predictions; }

renshu_status* renshu_predictions_count(const renshu_predictions* predictions, size_t* count) {
  return guarded([&] {
    clear_results(count);
    given(predictions, "predictions");
    *count = predictions->answers.size() + predictions->masks.size();
  });
}

renshu_status* renshu_predictions_label(const renshu_predictions* predictions, size_t index, const char** label,
                                        float* probability) {
  return guarded([&] {
    clear_results(label, probability);
    const Prediction& answer = answer_at(predictions, index, true);
    *label = answer.label.c_str();
    *probability = answer.probability;
  });
}

renshu_status* renshu_predictions_probabilities(const renshu_predictions* predictions, size_t index,
                                                const float** probabilities, size_t* count) {
  return guarded([&] {
    clear_results(probabilities, count);
    const Prediction& answer = answer_at(predictions, index, true);
    *probabilities = answer.probabilities.data();
    *count = answer.probabilities.size();
  });
}

renshu_status* renshu_predictions_score(const renshu_predictions* predictions, size_t index, float* score) {
  return guarded([&] {
    clear_results(score);
    *score = answer_at(predictions, index, false).score;
  });
}

renshu_status* renshu_predictions_mask(const renshu_predictions* predictions, size_t index,
                                       const renshu_tensor** mask) {
  return guarded([&] {
    clear_results(mask);
    if (given(predictions, "predictions")->masks.empty()) throw Misuse{"only a segmentation gives a mask"};
    *mask = &item_at(predictions->masks, index);
  });
}
