#include <algorithm>
#include <set>

#include <renshu/nn/linear.hpp>
#include <renshu/ops/dropout.hpp>
#include <renshu/ops/unary.hpp>
#include <renshu/text/sequence_classifier.hpp>

#include "core/format.hpp"

namespace renshu {
namespace {

/// BERT's pooler and classifier, and what the other families have in their place.
class Head : public Layer {
 public:
  Head(const TextEncoderConfig& config, std::int64_t outputs)
      : family_(config.family),
        dropout_(config.head_dropout),
        dense_(add<Linear>("dense", config.width, config.width,
                           LinearOptions{.weight_init = init::normal(config.init_stddev)})),
        out_(add<Linear>("out", config.width, outputs,
                         LinearOptions{.weight_init = init::normal(config.init_stddev)})) {}

  Tensor forward(const Tensor& x) override {
    const Tensor hidden = dense_(family_ == TextModelFamily::roberta ? dropout(x, dropout_, is_training()) : x);
    return out_(dropout(family_ == TextModelFamily::distilbert ? relu(hidden) : tanh(hidden), dropout_, is_training()));
  }

 private:
  TextModelFamily family_;
  double dropout_;
  Linear& dense_;
  Linear& out_;
};

std::int64_t outputs_for(const std::vector<std::string>& labels) {
  if (labels.size() == 1) {
    detail::fail<ArgumentError>("a classifier needs at least 2 labels, or none for a regression, but got only '{}'",
                                labels.front());
  }
  std::set<std::string_view> seen;
  for (const std::string& label : labels) {
    if (!seen.insert(label).second) detail::fail<ArgumentError>("the label '{}' is given twice", label);
  }
  return std::max<std::int64_t>(std::ssize(labels), 1);
}

}  // namespace

SequenceClassifier::SequenceClassifier(const TextEncoderConfig& config, std::vector<std::string> labels)
    : encoder(add<TextEncoder>("encoder", config)),
      labels_(std::move(labels)),
      head_(add<Head>("head", config, outputs_for(labels_))) {}

Tensor SequenceClassifier::operator()(const PackedTokens& tokens) {
  const CallScope scope{*this};
  return head_(encoder.first_tokens(tokens));
}

Tensor SequenceClassifier::padded(const PaddedTokens& tokens) {
  const CallScope scope{*this};
  return head_(encoder.padded_first_tokens(tokens));
}

}  // namespace renshu
