#include "tasks/text_model.hpp"

#include <algorithm>

#include <renshu/core/interruption.hpp>
#include <renshu/data/collate.hpp>
#include <renshu/tensor/autograd.hpp>
#include <renshu/tensor/creation.hpp>

#include "tasks/model_config.hpp"
#include "tasks/model_lookup.hpp"
#include "tasks/run_folder.hpp"
#include "tasks/settings_file.hpp"

namespace renshu::tasks {
namespace {

namespace fs = std::filesystem;

// RoBERTa's four special tokens, and one for each text of a pair.
constexpr std::int64_t least_max_length = 6;

TextInput input_in(const ModelConfig& config, const TextEncoderConfig& encoder) {
  if (!config.has(ModelConfig::own_section)) return {.max_length = max_length(encoder)};
  const ModelConfig own = config.own_keys();
  own.check_format_version();
  TextInput input{.max_length = own.get<std::int64_t>("max_length"),
                  .pairs = own.get<bool>("pairs"),
                  .columns = {own.get<std::string>("text_column"), own.get<std::string>("pair_column"),
                              own.get<std::string>("label_column")}};
  if (input.max_length < least_max_length) own.refuse(fmt::format("its max_length is below {}", least_max_length));
  return input;
}

}  // namespace

std::pair<TextModelConfig, TextInput> read_trained_text_config(const ModelFiles& files, const std::string& name) {
  const fs::path config_file = files.get(run_file::model_config);
  const TextModelConfig config = read_text_model_config(config_file);
  if (!config.has_head) {
    throw InputError{fmt::format("{} has no head for classes or scores; fine-tune it first, with 'renshu train {}'",
                                 name, to_string(Task::text_classification))};
  }
  return {config, input_in(ModelConfig{config_file}, config.encoder)};
}

TextModel::TextModel(std::shared_ptr<SequenceClassifier> network, Tokenizer tokenizer, TextInput input)
    : network_(std::move(network)), tokenizer_(std::move(tokenizer)), input_(std::move(input)) {
  if (const std::int64_t known = network_->encoder.config().vocab_size; tokenizer_.vocab_size() > known) {
    throw InputError{fmt::format("the tokenizer has {} tokens, but the model knows only {}; use the model's own",
                                 tokenizer_.vocab_size(), known)};
  }
}

TextModel TextModel::open(const std::string& name, const TextClassifierOptions& options) {
  const ModelFiles files = files_of_model(name, options.hub);
  auto [config, input] = read_trained_text_config(files, name);
  input.max_length = max_length_for(config.encoder, options.max_length, input.max_length);
  Tokenizer tokenizer{files, {.mecab_dic = options.mecab_dic}};

  const bool is_shapes_alone = options.device == Device::meta();
  const DefaultDevice device{is_shapes_alone ? Device::meta() : Device::cpu()};
  const auto network = is_shapes_alone ? make<SequenceClassifier>(config.encoder, config.labels)
                                       : load_sequence_classifier(files, {.device = options.device}).model;
  network->eval();
  return {network, std::move(tokenizer), std::move(input)};
}

// The config goes last, since it is what makes a folder a model.
void TextModel::save(const fs::path& folder, std::int64_t iteration) const {
  using Json = ModelConfig::Json;
  const Json own{{"format_version", ModelConfig::format_version},
                 {"task", to_string(Task::text_classification)},
                 {"iteration", iteration},
                 {"max_length", input_.max_length},
                 {"pairs", input_.pairs.value_or(false)},
                 {"text_column", input_.columns.text},
                 {"pair_column", input_.columns.pair},
                 {"label_column", input_.columns.label}};
  tokenizer_.save(folder);
  save_sequence_classifier(*network_, folder,
                           Json{{ModelConfig::own_section, own}}.dump(-1, ' ', false, Json::error_handler_t::replace));
}

TokenizedTexts TextModel::tokenize(const std::vector<std::string>& texts, const std::vector<std::string>& pairs) const {
  if (!pairs.empty() && pairs.size() != texts.size()) {
    throw ArgumentError{fmt::format("got {} first texts and {} second ones", texts.size(), pairs.size())};
  }
  if (!texts.empty() && input_.pairs == pairs.empty()) {
    throw ArgumentError{pairs.empty() ? "the model was trained on pairs of texts, but got single ones"
                                      : "the model was trained on single texts, but got pairs"};
  }
  return {tokenizer_,
          texts,
          pairs,
          {.max_length = input_.max_length, .keeps_types = network_->encoder.config().token_types > 1}};
}

std::vector<float> TextModel::outputs(const TokenizedTexts& rows, std::int64_t batch_size) const {
  const NoGrad no_grad;
  const Device network_device = device();
  std::vector<float> all;
  std::vector<Example> batch;
  for (std::int64_t row = 0; row < rows.size(); ++row) {
    batch.emplace_back(rows.fields(row));
    if (std::ssize(batch) < batch_size && row + 1 < rows.size()) continue;
    if (rows.size() > batch_size) throw_if_interrupted();
    const std::vector<float> values = (*network_)(packed_tokens(pack_examples(batch).to(network_device))).to_vector();
    all.insert(all.end(), values.begin(), values.end());
    batch.clear();
  }
  return all;
}

std::int64_t max_length_for(const TextEncoderConfig& config, std::optional<std::int64_t> asked, std::int64_t usual) {
  const std::int64_t limit = max_length(config);
  if (asked && (*asked < least_max_length || *asked > limit)) {
    throw ArgumentError{
        fmt::format("--max-length must be from {} to the model's {}, but is {}", least_max_length, limit, *asked)};
  }
  return asked.value_or(std::min(usual, limit));
}

}  // namespace renshu::tasks
