#include <map>

#include <renshu/core/files.hpp>
#include <renshu/io/tensor_files.hpp>
#include <renshu/nn/init.hpp>
#include <renshu/ops/indexing.hpp>
#include <renshu/ops/joining.hpp>
#include <renshu/tensor/autograd.hpp>
#include <renshu/tensor/creation.hpp>
#include <renshu/text/sequence_classifier.hpp>

#include "core/format.hpp"
#include "nn/checkpoint_fit.hpp"
#include "tensor/tensor_impl.hpp"
#include "text/checkpoint_names.hpp"
#include "text/model_config.hpp"

// Text models to and from the files that transformers uses.
namespace renshu {
namespace {

using detail::fail;
using detail::format;

/// A model's stored tensors, which are handed over to parameters one by one, so that they are never held twice.
class Checkpoint {
 public:
  Checkpoint(const ModelFiles& files, TextEncoderConfig config, Device device)
      : source_(files.name()), config_(std::move(config)), device_(device) {
    // The heads of pre-training may be as large as the table of words.
    const auto wanted = [](std::string_view name) {
      return !name.starts_with("cls.") && !name.starts_with("lm_head.") && !name.starts_with("vocab_");
    };
    for (const std::filesystem::path& file : files.weight_files()) {
      for (auto& [name, tensor] : load_bundle(file, wanted).tensors) stored_[plain(name)] = std::move(tensor);
    }
  }

  bool holds(const std::string& parameter) const {
    return stored_.contains(plain(detail::checkpoint_names(config_.family, parameter).front()));
  }

  /// Gives `target` the stored values of `parameter`, with their rows in `order` if there is one, or notes why not.
  void load(const std::string& parameter, const Tensor& target, const Tensor& order = {}) {
    const std::vector<std::string> names = detail::checkpoint_names(config_.family, parameter);
    Shape shape = target.shape();
    shape[0] /= std::ssize(names);
    std::vector<Tensor> parts;
    for (const std::string& name : names) {
      auto entry = stored_.extract(plain(name));
      Tensor values = entry.empty() ? Tensor{} : std::move(entry.mapped());
      if (problems_.check(name, values, shape)) parts.push_back(std::move(values));
    }
    if (parts.size() != names.size()) return;
    Tensor values = parts.size() == 1 ? std::move(parts.front()) : concat(parts);
    adopt(target, order.defined() ? index_select(values, 0, order) : std::move(values));
  }

  /// Gives `target` the values with which transformers starts a head.
  void draw(const Tensor& target) const {
    adopt(target, (target.rank() == 1 ? init::constant(0) : init::normal(config_.init_stddev))(target.shape()));
  }

  /// Throws unless every parameter has been given its values, and no layer is left over.
  void finish() {
    const std::string beyond =
        detail::checkpoint_names(config_.family, format("encoder.layers.{}.linear1.weight", config_.layers)).front();
    if (stored_.contains(plain(beyond)))
      problems_.add(format("{} has no place among its {} layers", beyond, config_.layers));
    problems_.throw_any(source_);
  }

 private:
  std::string plain(const std::string& name) const { return detail::plain_checkpoint_name(config_.family, name); }

  void adopt(const Tensor& target, Tensor values) const {
    values = values.to(DType::f32).to(device_);
    // A PyTorch file may store two names as one tensor, or as views of one.
    detail::replace_elements(target, values.is_contiguous() && detail::is_sole_owner(values) ? values : values.clone());
  }

  std::string source_;
  TextEncoderConfig config_;
  Device device_;
  backend::MemoryUseScope use_{backend::MemoryUse::weights};
  std::map<std::string, Tensor> stored_;
  detail::WeightProblems problems_;
};

/// Its parameters have shapes and no elements, so nothing is drawn only to be overwritten.
template <class Kind, class... Arguments>
std::shared_ptr<Kind> make_hollow(const Arguments&... arguments) {
  const DefaultDevice shapes_alone{Device::meta()};
  return make<Kind>(arguments...);
}

/// The row of the stored head for each of `labels`, which may name its classes or number them. Undefined if they do
/// not.
Tensor rows_for(const std::vector<std::string>& labels, const TextModelConfig& stored) {
  if (!stored.has_head || labels.size() != stored.labels.size()) return {};
  return labels.empty() ? tensor({0}) : detail::rows_for_labels(labels, stored.labels);
}

}  // namespace

LoadedSequenceClassifier load_sequence_classifier(const ModelFiles& files, const SequenceClassifierOptions& options) {
  const TextModelConfig config = options.config ? *options.config : read_text_model_config(files.get("config.json"));
  if (!options.labels && !config.has_head) {
    fail<InputError>("{} has no head that picks one class or gives one score; fine-tune it first", files.name());
  }
  const std::vector<std::string>& labels = options.labels ? *options.labels : config.labels;
  const auto model = make_hollow<SequenceClassifier>(config.encoder, labels);

  Checkpoint checkpoint{files, config.encoder, options.device};
  const Tensor rows = rows_for(labels, config);
  const bool keeps_dense = !options.labels || checkpoint.holds("head.dense.weight");
  const bool keeps_out = !options.labels || (rows.defined() && keeps_dense && checkpoint.holds("head.out.weight"));
  for (const auto& [name, parameter] : model->named_parameters()) {
    const bool is_out = name.starts_with("head.out.");
    if ((is_out && !keeps_out) || (name.starts_with("head.dense.") && !keeps_dense)) {
      checkpoint.draw(parameter);
    } else {
      checkpoint.load(name, parameter, is_out ? rows : Tensor{});
    }
  }
  checkpoint.finish();
  return {.model = model, .has_new_head = !keeps_out};
}

std::shared_ptr<TextEncoder> load_text_encoder(const ModelFiles& files, Device device) {
  auto encoder = make_hollow<TextEncoder>(read_text_model_config(files.get("config.json")).encoder);
  Checkpoint checkpoint{files, encoder->config(), device};
  for (const auto& [name, parameter] : encoder->named_parameters()) checkpoint.load("encoder." + name, parameter);
  checkpoint.finish();
  return encoder;
}

void save_sequence_classifier(const SequenceClassifier& model, const std::filesystem::path& folder,
                              const std::string& extra_config) {
  const TextEncoderConfig& config = model.encoder.config();
  const std::string config_text = detail::model_config_text(config, model.labels(), extra_config);
  Bundle bundle{.texts = {{"format", "pt"}}};
  for (const auto& [parameter, values] : model.named_parameters()) {
    const std::vector<std::string> names = detail::checkpoint_names(config.family, parameter);
    const std::vector<Tensor> parts = chunk(values.detach(), std::ssize(names));
    for (std::size_t i = 0; i < names.size(); ++i) bundle.tensors[names[i]] = parts[i];
  }
  save_safetensors(folder / "model.safetensors", bundle);
  write_file(folder / "config.json", config_text);
}

}  // namespace renshu
