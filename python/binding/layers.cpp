#include <renshu/nn/batch_norm.hpp>
#include <renshu/nn/convolution.hpp>
#include <renshu/nn/dropout.hpp>
#include <renshu/nn/embedding.hpp>
#include <renshu/nn/group_norm.hpp>
#include <renshu/nn/multilayer_perceptron.hpp>
#include <renshu/nn/sequential.hpp>
#include <renshu/nn/transformer.hpp>

#include "binding/binder.hpp"
#include "binding/callbacks.hpp"
#include "binding/parts.hpp"

// These classes are final, since the library would not call a subclass's `forward`.

namespace renshu::python {
namespace {

using Count = std::int64_t;
using MaybeInit = std::optional<Initializer>;
using Function = std::function<Tensor(const Tensor&)>;

struct Initializers {};

void bind_initializers(nb::module_& module) {
  const auto doc = [](const char* name) { return docstring("", name); };
  Class<Initializers> all{module, "init", nb::is_final{},
                          "Initializers. Any function from a shape to a tensor or an array is one too."};
  all.def_static("constant", init::constant, "value"_a, doc("constant").c_str())
      .def_static("uniform", init::uniform, "low"_a, "high"_a, doc("uniform").c_str())
      .def_static("normal", init::normal, "stddev"_a, doc("normal").c_str())
      .def_static("truncated_normal", init::truncated_normal, "stddev"_a, doc("truncated_normal").c_str());
  for (const auto& [name, make] :
       std::initializer_list<std::pair<const char*, Initializer (*)()>>{{"lecun_normal", init::lecun_normal},
                                                                        {"he_normal", init::he_normal},
                                                                        {"he_uniform", init::he_uniform},
                                                                        {"xavier_normal", init::xavier_normal},
                                                                        {"xavier_uniform", init::xavier_uniform}}) {
    all.def_static(name, make, doc(name).c_str());
  }
}

template <class Kind>
Class<Kind, Layer> weighted_layer(nb::module_& module, const char* name) {
  return Class<Kind, Layer>{module, name, nb::is_final{}}.field("weight", &Kind::weight).field("bias", &Kind::bias);
}

template <class Options>
Options with_initializers(Options options, const MaybeInit& weight_init, const MaybeInit& bias_init) {
  if (weight_init) options.weight_init = *weight_init;
  if (bias_init) options.bias_init = *bias_init;
  return options;
}

void bind_weighted_layers(nb::module_& module) {
  const auto has_bias = "bias"_a = true;
  const auto first_weight = "weight_init"_a = nb::none();
  const auto first_bias = "bias_init"_a = nb::none();
  weighted_layer<Linear>(module, "Linear")
      .def(
          "__init__",
          [](Linear* self, std::optional<Count> in, Count out, bool bias, const MaybeInit& weight_init,
             const MaybeInit& bias_init) {
            const auto options = with_initializers(LinearOptions{.bias = bias}, weight_init, bias_init);
            in ? new (self) Linear{*in, out, options} : new (self) Linear{out, options};
          },
          "in_size"_a.none(), "out_size"_a, nb::kw_only{}, has_bias, first_weight, first_bias,
          "Maps `in_size` features to `out_size`. With None it takes the first from its first call, or from loaded "
          "weights.");
  weighted_layer<Conv2d>(module, "Conv2d")
      .def(
          "__init__",
          [](Conv2d* self, Count in, Count out, Size2d kernel, Size2d stride, Padding padding, Size2d dilation,
             Count groups, bool bias, const MaybeInit& weight_init, const MaybeInit& bias_init) {
            new (self) Conv2d{
                in, out, kernel,
                with_initializers(Conv2dOptions{stride, padding, dilation, groups, bias}, weight_init, bias_init)};
          },
          "in_channels"_a, "out_channels"_a, "kernel"_a, nb::kw_only{}, "stride"_a = 1, "padding"_a = 0,
          "dilation"_a = 1, "groups"_a = 1, has_bias, first_weight, first_bias);
  weighted_layer<ConvTranspose2d>(module, "ConvTranspose2d")
      .def(
          "__init__",
          [](ConvTranspose2d* self, Count in, Count out, Size2d kernel, Size2d stride, Padding padding, Size2d dilation,
             Count groups, Size2d output_padding, bool bias, const MaybeInit& weight_init, const MaybeInit& bias_init) {
            const auto options =
                with_initializers(Conv2dOptions{stride, padding, dilation, groups, bias}, weight_init, bias_init);
            new (self) ConvTranspose2d{in, out, kernel, options, output_padding};
          },
          "in_channels"_a, "out_channels"_a, "kernel"_a, nb::kw_only{}, "stride"_a = 1, "padding"_a = 0,
          "dilation"_a = 1, "groups"_a = 1, "output_padding"_a = 0, has_bias, first_weight, first_bias);
  Class<Embedding, Layer>{module, "Embedding", nb::is_final{}}
      .def(
          "__init__",
          [](Embedding* self, Count count, Count width, std::optional<Count> padding_id, const MaybeInit& weight_init) {
            new (self) Embedding{count, width, {padding_id, weight_init.value_or(EmbeddingOptions{}.weight_init)}};
          },
          "count"_a, "width"_a, nb::kw_only{}, "padding_id"_a = nb::none(), first_weight)
      .field("weight", &Embedding::weight);
}

void bind_norm_layers(nb::module_& module) {
  weighted_layer<BatchNorm>(module, "BatchNorm")
      .def(
          "__init__",
          [](BatchNorm* self, Count channels, double eps, double momentum) {
            new (self) BatchNorm{channels, {eps, momentum}};
          },
          "channels"_a, nb::kw_only{}, "eps"_a = 1e-5, "momentum"_a = 0.1)
      .def("freeze_statistics", &BatchNorm::freeze_statistics, "frozen"_a = true)
      .field("running_mean", &BatchNorm::running_mean)
      .field("running_var", &BatchNorm::running_var);
  def(module, "freeze_batch_norm", freeze_batch_norm, "model"_a, "frozen"_a = true);
  weighted_layer<LayerNorm>(module, "LayerNorm")
      .def(
          "__init__", [](LayerNorm* self, Count width, double eps) { new (self) LayerNorm{width, eps}; }, "width"_a,
          "eps"_a = 1e-5);
  weighted_layer<GroupNorm>(module, "GroupNorm")
      .def(
          "__init__",
          [](GroupNorm* self, Count groups, Count channels, double eps) {
            new (self) GroupNorm{groups, channels, eps};
          },
          "groups"_a, "channels"_a, "eps"_a = 1e-5);
}

void append_step(Sequential& sequence, nb::handle step) {
  if (nb::isinstance<Layer>(step)) {
    sequence.append(nb::cast<std::shared_ptr<Layer>>(step));
    return;
  }
  // As a function, another kind of module would not be trained.
  const auto function = nb::isinstance<Module>(step) ? std::nullopt : read_function<Tensor, const Tensor&>(step);
  if (!function)
    throw DTypeError{std::string{"a step must be a Layer or a function, not a "} + nb::inst_name(step).c_str()};
  sequence.append(*function);
}

void bind_containers(nb::module_& module) {
  Class<Sequential, Layer>{module, "Sequential", nb::is_final{}}
      .def<KeepGil>("__init__",
                    [](Sequential* self, const nb::args& steps) {
                      new (self) Sequential{};
                      try {
                        for (const nb::handle step : steps) append_step(*self, step);
                      } catch (...) {
                        self->~Sequential();
                        throw;
                      }
                    })
      .def<KeepGil>("append", append_step, "step"_a, "Adds a layer, or a function without parameters, at the end.");
  Class<MultilayerPerceptron, Layer>{module, "MultilayerPerceptron", nb::is_final{}}.def(
      "__init__",
      [](MultilayerPerceptron* self, std::vector<Count> sizes) { new (self) MultilayerPerceptron{std::move(sizes)}; },
      "sizes"_a);
  Class<Dropout, Layer>{module, "Dropout", nb::is_final{}}.def(
      "__init__", [](Dropout* self, double rate) { new (self) Dropout{rate}; }, "rate"_a = 0.5);
}

void bind_transformers(nb::module_& module) {
  const auto packed = "offsets"_a = nb::none();
  Class<MultiheadAttention, Module>{module, "MultiheadAttention", nb::is_final{}}
      .def(
          "__init__",
          [](MultiheadAttention* self, Count width, Count heads, double dropout, bool causal) {
            new (self) MultiheadAttention{width, heads, {dropout, causal}};
          },
          "width"_a, "heads"_a, nb::kw_only{}, "dropout"_a = 0.0, "causal"_a = false)
      .def(
          "__call__",
          [](MultiheadAttention& self, const Tensor& x, const MaybeTensor& offsets) { return self(x, given(offsets)); },
          "x"_a, packed)
      .def(
          "attend_to",
          [](MultiheadAttention& self, const Tensor& x, const Tensor& context, const MaybeTensor& offsets,
             const MaybeTensor& context_offsets) {
            return self.attend_to(x, context, given(offsets), given(context_offsets));
          },
          "x"_a, "context"_a, packed, "context_offsets"_a = nb::none());

  using Encoder = TransformerEncoderLayer;
  Class<Encoder, Module>{module, "TransformerEncoderLayer", nb::is_final{}}
      .def(
          "__init__",
          [](Encoder* self, Count width, Count heads, std::optional<Count> feed_forward_width,
             const std::optional<Function>& activation, double dropout, bool norm_first, bool causal,
             double layer_norm_eps) {
            new (self) Encoder{width,
                               heads,
                               {.feed_forward_width = feed_forward_width,
                                .activation = activation.value_or(gelu),
                                .dropout = dropout,
                                .norm_first = norm_first,
                                .causal = causal,
                                .layer_norm_eps = layer_norm_eps}};
          },
          "width"_a, "heads"_a, nb::kw_only{}, "feed_forward_width"_a = nb::none(), "activation"_a = nb::none(),
          "dropout"_a = 0.1, "norm_first"_a = false, "causal"_a = false, "layer_norm_eps"_a = 1e-5)
      .def(
          "__call__",
          [](Encoder& self, const Tensor& x, const MaybeTensor& offsets) { return self(x, given(offsets)); }, "x"_a,
          packed)
      .def("masked", &Encoder::masked, "x"_a, "mask"_a);
}

}  // namespace

void bind_layers(nb::module_& module) {
  bind_initializers(module);
  bind_weighted_layers(module);
  bind_norm_layers(module);
  bind_containers(module);
  bind_transformers(module);
}

}  // namespace renshu::python
