#include <renshu/text/sequence_classifier.hpp>
#include <renshu/text/tokenizer.hpp>

#include "binding/errors.hpp"
#include "binding/interruptible.hpp"
#include "binding/model_source.hpp"
#include "binding/parts.hpp"

namespace renshu::python {
namespace {

using Path = std::filesystem::path;
using Labels = std::vector<std::string>;
using Limit = std::optional<std::int64_t>;

void bind_tokenizer(nb::module_& module) {
  Class<Encoding>{module, "Encoding"}
      .field("ids", &Encoding::ids)
      .field("types", &Encoding::types)
      .field("dropped", &Encoding::dropped)
      .field("unknown", &Encoding::unknown);
  const auto limit = "max_length"_a = nb::none();
  Class<Tokenizer>{module, "Tokenizer", nb::is_final{}}
      .def<Interruptible>(
          "__init__",
          [](Tokenizer* self, const Path& model, const std::string& revision, const std::optional<Path>& mecab_dic) {
            new (self) Tokenizer{model_files(model, revision), {mecab_dic.value_or("")}};
          },
          "model"_a, nb::kw_only{}, "revision"_a = "main", "mecab_dic"_a = nb::none())
      .def_static("from_vocab", Tokenizer::from_vocab, "file"_a, "lower_case"_a)
      .def(
          "encode",
          [](const Tokenizer& self, std::string_view text, Limit max_length) {
            return self.encode(text, {max_length});
          },
          "text"_a, nb::kw_only{}, limit)
      .def(
          "encode_pair",
          [](const Tokenizer& self, std::string_view first, std::string_view second, Limit max_length) {
            return self.encode_pair(first, second, {max_length});
          },
          "first"_a, "second"_a, nb::kw_only{}, limit)
      .property("vocab_size", &Tokenizer::vocab_size)
      .def<KeepGil>(
          "token", [](const Tokenizer& self, std::int64_t id) { return lenient_text(self.token(id)); }, "id"_a)
      .def("save", &Tokenizer::save, "folder"_a);
}

/// Adds a method that takes the members of `PackedTokens` or `PaddedTokens`, of which `layout` names the second.
template <class Model, class Tokens>
void def_on_tokens(Class<Model, Module>& model, const char* name, Tensor (Model::*method)(const Tokens&),
                   const char* layout) {
  model.def(
      name,
      [method](Model& self, const Tensor& ids, const Tensor& second, const MaybeTensor& types) {
        return (self.*method)({ids, second, given(types)});
      },
      "ids"_a, nb::arg{layout}, "types"_a = nb::none());
}

}  // namespace

void bind_text(nb::module_& module) {
  bind_tokenizer(module);

  Class<TextEncoder, Module> encoder{module, "TextEncoder", nb::is_final{}};
  def_on_tokens(encoder, "__call__", &TextEncoder::operator(), "offsets");
  def_on_tokens(encoder, "first_tokens", &TextEncoder::first_tokens, "offsets");
  def_on_tokens(encoder, "padded", &TextEncoder::padded, "mask");
  encoder.def("freeze_below", &TextEncoder::freeze_below, "layers"_a)
      .property(
          "width", [](const TextEncoder& self) { return self.config().width; }, "The features of a token.")
      .property(
          "max_length", [](const TextEncoder& self) { return max_length(self.config()); },
          "The most tokens that one text may have.");

  Class<SequenceClassifier, Module> classifier{module, "SequenceClassifier", nb::is_final{}};
  def_on_tokens(classifier, "__call__", &SequenceClassifier::operator(), "offsets");
  def_on_tokens(classifier, "padded", &SequenceClassifier::padded, "mask");
  classifier.property("labels", &SequenceClassifier::labels).part("encoder", [](SequenceClassifier& self) {
    return &self.encoder;
  });

  const auto best = "device"_a = "auto";
  const auto newest = "revision"_a = "main";
  def<Interruptible>(
      module, "load_text_encoder",
      [](const Path& model, std::string_view device, const std::string& revision) {
        return load_text_encoder(model_files(model, revision), Device{device});
      },
      "model"_a, nb::kw_only{}, best, newest);
  def<Interruptible>(
      module, "load_sequence_classifier",
      [](const Path& model, const std::optional<Labels>& labels, std::string_view device, const std::string& revision) {
        return load_sequence_classifier(model_files(model, revision), {.labels = labels, .device = Device{device}})
            .model;
      },
      "model"_a, nb::kw_only{}, "labels"_a = nb::none(), best, newest);
  def(
      module, "save_sequence_classifier",
      [](const SequenceClassifier& model, const Path& folder) { save_sequence_classifier(model, folder); }, "model"_a,
      "folder"_a, "Writes config.json and model.safetensors as transformers does.");
}

}  // namespace renshu::python
