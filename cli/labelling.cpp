#include "labelling.hpp"

#include <algorithm>
#include <cctype>
#include <iomanip>
#include <sstream>
#include <utility>

#include <renshu/core/files.hpp>
#include <renshu/core/log.hpp>
#include <renshu/text/tokenizer.hpp>

#include "output.hpp"

namespace renshu::cli {
namespace {

std::string tsv_line(const Answers& answers, std::size_t index, const std::string& input) {
  const Prediction& prediction = answers.predictions[index];
  const TextRows& rows = answers.rows;
  std::ostringstream line;
  line << for_terminal(input) << '\t' << (rows.lines.empty() ? static_cast<std::int64_t>(index) : rows.lines[index])
       << '\t' << std::fixed << std::setprecision(4);
  if (answers.labels.empty()) {
    line << prediction.score;
  } else {
    line << for_terminal(prediction.label) << '\t' << prediction.probability;
  }
  if (!rows.texts.empty()) line << '\t' << for_terminal(rows.texts[index]);
  if (!rows.pairs.empty()) line << '\t' << for_terminal(rows.pairs[index]);
  return std::move(line).str() + '\n';
}

Json json_of(const Answers& answers, std::size_t index, const std::string& input) {
  const Prediction& prediction = answers.predictions[index];
  const TextRows& rows = answers.rows;
  Json object{{"input", input}, {"index", index}};
  if (!rows.texts.empty()) object.update({{"line", rows.lines[index]}, {"text", rows.texts[index]}});
  if (!rows.pairs.empty()) object["text_pair"] = rows.pairs[index];
  if (answers.labels.empty()) {
    object["score"] = prediction.score;
    return object;
  }
  object.update({{"label", prediction.label}, {"probability", prediction.probability}});
  for (std::size_t id = 0; id < answers.labels.size(); ++id) {
    object["probabilities"][answers.labels[id]] = prediction.probabilities[id];
  }
  return object;
}

bool is_named_like_an_image(const std::filesystem::path& file) {
  std::string suffix = file.extension().string();
  for (char& letter : suffix) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return suffix == ".png" || suffix == ".jpg" || suffix == ".jpeg" || suffix == ".webp";
}

void check_output(const PredictRequest& request, const std::vector<std::string>& inputs) {
  if (is_named_like_an_image(request.out)) {
    throw ArgumentError{"--out gets lines of text, so it should not be named like an image: " + request.out.string()};
  }

  const std::filesystem::path model = request.model;
  std::vector<std::filesystem::path> read{inputs.begin(), inputs.end()};
  read.insert(read.end(), {model, "/dev/stdin"});
  std::vector<std::string> names = Tokenizer::file_names();
  names.insert(names.end(), {"config.json", "model.safetensors", "pytorch_model.bin"});
  for (const std::string& name : names) read.insert(read.end(), {model / name, model / "model" / name});
  for (const std::filesystem::path& file : read) {
    std::error_code ignored;
    if (std::filesystem::equivalent(file, request.out, ignored)) {
      throw ArgumentError{"--out would overwrite the input " + file.string()};
    }
  }
}

}  // namespace

void LabellingFront::predict(const PredictRequest& request, const CommonSettings& common) const {
  std::vector<std::string> inputs;
  for (const std::string& input : request.inputs) std::ranges::move(files_in(input), std::back_inserter(inputs));
  check_output(request, inputs);
  const auto answer = predictor(request.model, common);
  std::string text;
  std::size_t unread = 0;
  for (const std::string& input : inputs) {
    Answers answers;
    try {
      answers = answer(input);
    } catch (const InputError& error) {
      // One bad file must not cost the answers for all the others.
      if (inputs.size() == 1) throw;
      log_message(LogLevel::error, "cli", error.what());
      ++unread;
    }
    for (std::size_t index = 0; index < answers.predictions.size(); ++index) {
      text += request.json ? json_line(json_of(answers, index, input)) : tsv_line(answers, index, input);
    }
    if (request.out.empty()) print(std::exchange(text, {}));
  }
  if (!request.out.empty() && unread < inputs.size()) write_file(request.out, text);
  if (unread > 0) {
    throw InputError{std::to_string(unread) + " of the " + std::to_string(inputs.size()) + " files could not be read"};
  }
}

}  // namespace renshu::cli
