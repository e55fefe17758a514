#include "text/model_config.hpp"

#include <algorithm>
#include <set>

#include <nlohmann/json.hpp>

#include <renshu/core/files.hpp>

#include "core/format.hpp"
#include "io/file_kind.hpp"
#include "io/front/model_version.hpp"
#include "text/activations.hpp"

// config.json, as transformers reads and writes it.
namespace renshu {
namespace {

using detail::fail;
using Json = nlohmann::json;
using Family = TextModelFamily;
using Config = TextEncoderConfig;

constexpr std::int64_t max_file_bytes = std::int64_t{16} << 20U;
constexpr int max_nesting = 64;
constexpr std::int64_t max_rows = std::int64_t{1} << 24U;
constexpr std::int64_t max_width = std::int64_t{1} << 18U;
constexpr std::int64_t max_labels = 100'000;

struct FamilyNames {
  Family family;
  std::string_view type;
  std::string_view architecture;
};

constexpr std::array families{FamilyNames{Family::bert, "bert", "BertForSequenceClassification"},
                              FamilyNames{Family::distilbert, "distilbert", "DistilBertForSequenceClassification"},
                              FamilyNames{Family::roberta, "roberta", "RobertaForSequenceClassification"}};

const FamilyNames& names_of(Family family) { return *std::ranges::find(families, family, &FamilyNames::family); }

/// A member of the config, with its key in the files of BERT and RoBERTa, and in DistilBERT's if it has one.
template <class T>
struct Member {
  T Config::* field;
  const char* key;
  const char* distilbert_key;
  T low;
  T high;

  const char* key_in(Family family) const { return family == Family::distilbert ? distilbert_key : key; }
};

using Count = Member<std::int64_t>;
constexpr std::array counts{
    Count{&Config::vocab_size, "vocab_size", "vocab_size", 1, max_rows},
    Count{&Config::width, "hidden_size", "dim", 1, max_width},
    Count{&Config::layers, "num_hidden_layers", "n_layers", 1, 1024},
    Count{&Config::heads, "num_attention_heads", "n_heads", 1, max_width},
    Count{&Config::feed_forward_width, "intermediate_size", "hidden_dim", 1, max_width},
    Count{&Config::positions, "max_position_embeddings", "max_position_embeddings", 1, max_rows},
    Count{&Config::token_types, "type_vocab_size", nullptr, 0, max_rows},
    Count{&Config::padding_id, "pad_token_id", "pad_token_id", 0, max_rows}};

using Share = Member<double>;
constexpr std::array shares{
    Share{&Config::dropout, "hidden_dropout_prob", "dropout", 0, 1},
    Share{&Config::attention_dropout, "attention_probs_dropout_prob", "attention_dropout", 0, 1},
    Share{&Config::head_dropout, "classifier_dropout", "seq_classif_dropout", 0, 1},
    Share{&Config::layer_norm_eps, "layer_norm_eps", nullptr, 0, 1},
    Share{&Config::init_stddev, "initializer_range", "initializer_range", 0, 100}};

const char* activation_key(Family family) { return family == Family::distilbert ? "activation" : "hidden_act"; }

Config defaults_of(Family family) {
  if (family == Family::distilbert) return {.family = family, .layers = 6, .token_types = 0, .head_dropout = 0.2};
  if (family == Family::roberta) return {.family = family, .vocab_size = 50265, .padding_id = 1};
  return {};
}

class ConfigReader {
 public:
  explicit ConfigReader(std::filesystem::path file) : file_(std::move(file)) {
    const auto limit_nesting = [&](int depth, Json::parse_event_t /*event*/, Json& /*parsed*/) {
      if (depth > max_nesting) fail<InputError>("{} is nested more than {} deep", file_, max_nesting);
      return true;
    };
    try {
      json_ = Json::parse(read_file(file_, max_file_bytes), limit_nesting);
    } catch (const Json::exception& error) {
      const std::string_view cause = error.what();
      fail<InputError>("{} is not JSON: {}", file_, detail::excerpt(cause.substr(cause.find("] ") + 2)));
    }
    if (!json_.is_object()) fail<InputError>("{} is not a model's configuration: it holds no JSON object", file_);
    if (const Json* own = find("renshu"); own != nullptr && own->contains("format_version")) {
      const Json& version = own->at("format_version");
      if (!version.is_number()) {
        fail<InputError>("{}: \"format_version\" is {}, and not a number", file_, detail::excerpt(version.dump()));
      }
      check_model_version(version.get<double>(), file_);
    }
  }

  Config encoder() const {
    Config config = defaults_of(family());
    read(config, counts);
    read(config, shares);
    if (config.family != Family::distilbert && find("classifier_dropout") == nullptr)
      config.head_dropout = config.dropout;
    config.activation = text(activation_key(config.family), "gelu");
    if (std::ranges::count(detail::text_activations, config.activation, &detail::NamedActivation::name) == 0) {
      refuse(activation_key(config.family), "gelu, gelu_new, relu or silu");
    }
    if (config.width % config.heads != 0) {
      fail<InputError>("{}: a width of {} does not divide into {} heads", file_, config.width, config.heads);
    }
    if (config.padding_id >= config.vocab_size || max_length(config) < 1) refuse("pad_token_id", "a smaller id");
    if (text("position_embedding_type", "absolute") != "absolute") refuse("position_embedding_type", "absolute");
    for (const char* key : {"is_decoder", "add_cross_attention"}) {
      if (const Json* value = find(key); value != nullptr && *value != false) refuse(key, "false");
    }
    if (const Json* pruned = find("pruned_heads"); pruned != nullptr && !pruned->empty())
      refuse("pruned_heads", "none");
    return config;
  }

  /// Whether it describes a head that picks one class, or gives one score.
  bool has_head() const {
    const std::string problem = text("problem_type", "");
    if (problem == "multi_label_classification" || (problem == "regression" && !labels().empty())) return false;
    const Json* architectures = find("architectures");
    if (architectures == nullptr) return find("id2label") != nullptr || find("num_labels") != nullptr;
    return std::ranges::any_of(*architectures, [](const Json& name) {
      return name.is_string() && name.get_ref<const std::string&>().ends_with("ForSequenceClassification");
    });
  }

  std::vector<std::string> labels() const {
    std::vector<std::string> labels;
    if (const Json* names = find("id2label")) {
      if (!names->is_object() || names->empty() || std::ssize(*names) > max_labels)
        refuse("id2label", "an object of labels");
      std::set<std::string> seen;
      for (std::size_t id = 0; id < names->size(); ++id) {
        const auto name = names->find(std::to_string(id));
        if (name == names->end() || name->is_structured()) refuse("id2label", "a label for each id from 0");
        labels.push_back(name->is_string() ? name->get<std::string>() : name->dump());
        if (!seen.insert(labels.back()).second) refuse("id2label", "labels that differ");
      }
    } else {
      const auto count =
          number<std::int64_t>(find("num_labels") != nullptr ? "num_labels" : "_num_labels", 2, 1, max_labels);
      for (std::int64_t id = 0; id < count; ++id) labels.push_back(detail::format("LABEL_{}", id));
    }
    if (labels.size() == 1) labels.clear();
    return labels;
  }

 private:
  const Json* find(const char* key) const {
    const auto found = json_.find(key);
    return found == json_.end() || found->is_null() ? nullptr : &*found;
  }

  [[noreturn]] void refuse(const char* key, std::string_view expected) const {
    const Json* value = find(key);
    fail<InputError>("{}: \"{}\" is {}, but only {} can be used", file_, key,
                     value != nullptr ? detail::excerpt(value->dump()) : "missing", expected);
  }

  std::string text(const char* key, const std::string& fallback) const {
    const Json* value = find(key);
    if (value == nullptr) return fallback;
    if (!value->is_string()) refuse(key, "a string");
    return value->get<std::string>();
  }

  template <class T>
  T number(const char* key, T fallback, T low, T high) const {
    const Json* value = find(key);
    if (value == nullptr) return fallback;
    const bool fits = std::is_integral_v<T> ? value->is_number_integer() : value->is_number();
    if (!fits || value->get<double>() < static_cast<double>(low) || value->get<double>() > static_cast<double>(high)) {
      refuse(key, detail::format("a {}number from {} to {}", std::is_integral_v<T> ? "whole " : "", low, high));
    }
    return value->get<T>();
  }

  template <class Members>
  void read(Config& config, const Members& members) const {
    for (const auto& member : members) {
      if (const char* key = member.key_in(config.family)) {
        config.*member.field = number(key, config.*member.field, member.low, member.high);
      }
    }
  }

  Family family() const {
    // The first published BERTs name no type.
    const std::string type = text("model_type", find("attention_probs_dropout_prob") != nullptr ? "bert" : "");
    const auto* found = std::ranges::find(families, type, &FamilyNames::type);
    if (found == families.end()) refuse("model_type", "bert, distilbert or roberta");
    return found->family;
  }

  std::filesystem::path file_;
  Json json_;
};

}  // namespace

TextModelConfig read_text_model_config(const std::filesystem::path& file) {
  const ConfigReader reader{file};
  TextModelConfig config{.encoder = reader.encoder(), .has_head = reader.has_head()};
  if (config.has_head) config.labels = reader.labels();
  return config;
}

std::string_view detail::model_type(TextModelFamily family) { return names_of(family).type; }

std::string detail::model_config_text(const TextEncoderConfig& config, const std::vector<std::string>& labels,
                                      const std::string& extra) {
  Json json = Json::parse(extra, nullptr, false);
  if (!json.is_object())
    fail<ArgumentError>("the extra configuration must be a JSON object, but is {}", excerpt(extra));
  json["model_type"] = names_of(config.family).type;
  json["architectures"] = Json::array({names_of(config.family).architecture});
  json[activation_key(config.family)] = config.activation;
  const auto write = [&](const auto& members) {
    for (const auto& member : members) {
      if (const char* key = member.key_in(config.family)) json[key] = config.*member.field;
    }
  };
  write(counts);
  write(shares);
  json["problem_type"] = labels.empty() ? "regression" : "single_label_classification";
  const std::vector<std::string> names = labels.empty() ? std::vector<std::string>{"score"} : labels;
  json["id2label"] = json["label2id"] = Json::object();
  for (std::size_t id = 0; id < names.size(); ++id) {
    json["id2label"][std::to_string(id)] = names[id];
    json["label2id"][names[id]] = id;
  }
  try {
    return json.dump(2) + '\n';
  } catch (const Json::type_error&) {
    fail<ArgumentError>("a model's labels must be UTF-8");
  }
}

}  // namespace renshu
