// Several ranks against one process, on each task's kind of model and loss.

#include <cmath>

#include <renshu/renshu.hpp>

#include "distributed/on_ranks.hpp"
#include "optim/optimizer_state.hpp"

namespace renshu::testing {
namespace {

/// So few units that none rounds to the other side of a ReLU, which would end any comparison in f32.
class TwoLayers : public Backbone {
 public:
  TwoLayers() : Backbone({.channels = 4, .low_channels = 4, .output_stride = 4}) {}
  BackboneFeatures forward(const Tensor& images, bool /*with_low*/) override {
    const Tensor low = first_(images);
    return {.high = second_(low), .low = low};
  }

 private:
  ConvNorm halving(const std::string& name, std::int64_t channels) {
    auto& conv = add<Conv2d>(name, channels, 4, 3, Conv2dOptions{.stride = 2, .padding = 1, .bias = false});
    return {conv, add<BatchNorm>(name + "_norm", 4), Activation::relu};
  }

  ConvNorm first_ = halving("first", 3);
  ConvNorm second_ = halving("second", 4);
};

struct Subject {
  Optimizer optimizer;
  LossFunction loss;
  Dataset data;
  Collate collate = stack_examples;
};

Subject image_subject(DType dtype) {
  const auto model = make<Classifier>(make<PooledClassifier>(make<TwoLayers>(), 3));
  model->to(dtype);
  return {Sgd{model, {.lr = 0.05, .weight_decay = 1e-3}},
          {},
          Dataset::from_tensors({randn({23, 3, 8, 8}).to(dtype), randint(0, 3, {23})})};
}

/// Its masks have very different numbers of ignored pixels.
Subject mask_subject(DType dtype, const std::shared_ptr<Backbone>& backbone, std::int64_t side) {
  const auto model = make<DeepLab>(
      backbone, 3,
      DeepLabOptions{.atrous_rates = {1}, .decoder = true, .channels = 4, .low_channels = 2, .dropout = 0});
  model->to(dtype);
  const Tensor masks = where(rand({23, side, side}) < rand({23, 1, 1}), 255, randint(0, 3, {23, side, side}));
  return {Sgd{model, {.lr = 0.05}}, [model](const Batch& batch) { return pixel_loss((*model)(batch[0]), batch[1]); },
          Dataset::from_tensors({randn({23, 3, side, side}).to(dtype), masks})};
}

Subject small_mask_subject(DType dtype) { return mask_subject(dtype, make<TwoLayers>(), 9); }

Subject resnet_mask_subject(DType dtype) {
  return mask_subject(dtype, make_backbone("resnet18", {.output_stride = 16, .width = 0.125}), 17);
}

Subject text_subject(DType dtype) {
  const auto model = make<SequenceClassifier>(TextEncoderConfig{.vocab_size = 20,
                                                                .width = 8,
                                                                .layers = 2,
                                                                .heads = 2,
                                                                .feed_forward_width = 16,
                                                                .positions = 16,
                                                                .dropout = 0,
                                                                .attention_dropout = 0,
                                                                .head_dropout = 0,
                                                                .init_stddev = 0.3},
                                              std::vector<std::string>{"no", "yes"});
  model->to(dtype);
  std::vector<Example> rows(23);
  for (int row = 0; Example & example : rows) {
    example = {{"ids", randint(1, 20, {2 + row % 7})}, {"label", row % 2}};
    ++row;
  }
  return {AdamW{model, {.eps = 1e-6, .clip_norm = 1}},
          [model](const Batch& batch) -> Loss { return cross_entropy((*model)(packed_tokens(batch)), batch["label"]); },
          Dataset::from_examples(rows), pack_examples};
}

Tensor end_to_end(const std::vector<Tensor>& tensors) {
  std::vector<Tensor> rows;
  rows.reserve(tensors.size());
  for (const Tensor& tensor : tensors) rows.push_back(tensor.detach().to(DType::f64).flatten());
  return concat(rows, 0);
}

struct StepResult {
  double loss = 0;
  Tensor gradient{};
  Tensor update{};
  Tensor buffers{};
};

struct Batching {
  std::int64_t batch_size = 7;
  std::optional<std::int64_t> micro_batch_size{};
  std::int64_t accumulation = 1;
  bool repeat = true;
  bool sync_batch_norm = true;
};

using MakeSubject = Subject (*)(DType);

class Twin {
 public:
  Twin(MakeSubject make_subject, DType dtype, const Communicator& ranks, const Batching& batching)
      : subject_((set_seed(1), make_subject(dtype))),
        updater_(Iterator{subject_.data,
                          {.batch_size = batching.batch_size,
                           .repeat = batching.repeat,
                           .collate = subject_.collate,
                           .micro_batch_size = batching.micro_batch_size}},
                 subject_.optimizer,
                 {.loss = subject_.loss,
                  .accumulation = batching.accumulation,
                  .ranks = ranks,
                  .sync_batch_norm = batching.sync_batch_norm}) {
    subject_.optimizer.before_step([this](Module& model) {
      std::vector<Tensor> gradients;
      for (const Tensor& parameter : model.parameters()) gradients.push_back(parameter.grad());
      result_.gradient = end_to_end(gradients);
    });
  }

  void take_state_of(const Twin& other) const {
    const NoGrad no_grad;
    const std::vector<Tensor> theirs = other.state();
    for (std::size_t index = 0; Tensor & tensor : state()) tensor.copy_from(theirs.at(index++));
  }

  StepResult step() {
    const Module& model = *subject_.optimizer.model();
    const Tensor before = end_to_end(model.parameters()).clone();
    Observation reported;
    const ReportScope scope{reported, {}};
    updater_.update();
    result_.loss = reported.at("main/loss").value.item();
    result_.update = end_to_end(model.parameters()) - before;
    std::vector<Tensor> buffers{ones({1})};
    for (const auto& [name, buffer] : model.named_buffers()) buffers.push_back(buffer);
    result_.buffers = end_to_end(buffers);
    return result_;
  }

 private:
  std::vector<Tensor> state() const {
    std::vector<Tensor> all;
    for (const auto& [name, tensor] : subject_.optimizer.model()->named_tensors()) all.push_back(tensor);
    for (const auto& [name, own] : detail::OptimizerAccess::state(subject_.optimizer).parameters) {
      all.insert(all.end(), own.slots.begin(), own.slots.end());
    }
    return all;
  }

  Subject subject_;
  StandardUpdater updater_;
  StepResult result_;
};

double distance(const Tensor& a, const Tensor& b) { return norm(a - b).item(); }

void expect_parity(MakeSubject make_subject, const Communicator& ranks) {
  Twin alone{make_subject, DType::f32, {}, {}};
  Twin precise{make_subject, DType::f64, {}, {}};
  Twin shared{make_subject, DType::f32, ranks, {}};
  for (int step = 0; step < 10; ++step) {
    SCOPED_TRACE(step);
    precise.take_state_of(alone);
    shared.take_state_of(alone);
    const StepResult expected = alone.step();
    const StepResult exact = precise.step();
    const StepResult actual = shared.step();
    EXPECT_NEAR(actual.loss, expected.loss, 1e-5 * expected.loss);
    EXPECT_LE(distance(actual.gradient, expected.gradient), 3 * distance(expected.gradient, exact.gradient));
    EXPECT_LE(distance(actual.update, expected.update), 3 * distance(expected.update, exact.update));
    EXPECT_EQ(distance(ranks.broadcast(actual.update), actual.update), 0);
  }
}

/// In f64, where nothing but a mistake shows. Returns the largest relative difference.
double difference_over(int steps, MakeSubject make_subject, const Communicator& ranks, const Batching& batching) {
  Batching in_one_process = batching;
  if (batching.micro_batch_size) in_one_process.micro_batch_size = *batching.micro_batch_size * ranks.size();
  Twin alone{make_subject, DType::f64, {}, in_one_process};
  Twin shared{make_subject, DType::f64, ranks, batching};
  double largest = 0;
  for (int step = 0; step < steps; ++step) {
    shared.take_state_of(alone);
    const StepResult expected = alone.step();
    const StepResult actual = shared.step();
    for (const double difference : {std::abs(actual.loss / expected.loss - 1),
                                    distance(actual.gradient, expected.gradient) / norm(expected.gradient).item(),
                                    distance(actual.buffers, expected.buffers) / norm(expected.buffers).item()}) {
      if (!(difference <= largest)) largest = std::isnan(difference) ? 1 : difference;
    }
  }
  return largest;
}

TEST_F(OnRanks, ImageClassificationHasStepParity) { expect_parity(image_subject, ranks); }

TEST_F(OnRanks, SegmentationHasStepParity) { expect_parity(small_mask_subject, ranks); }

TEST_F(OnRanks, TextClassificationHasStepParity) { expect_parity(text_subject, ranks); }

TEST_F(OnRanks, AWholeDeepLabGetsTheGradientsOfOneProcess) {
  EXPECT_LT(difference_over(1, resnet_mask_subject, ranks, {.batch_size = 5}), 1e-9);
}

TEST_F(OnRanks, AnySplitOfABatchGivesTheSameGradients) {
  // The fourth batch of 7 has 2 examples, and the third of 11 has 1, so some ranks have none.
  for (const Batching& batching :
       {Batching{.batch_size = 7, .repeat = false}, Batching{.batch_size = 11, .repeat = false},
        Batching{.batch_size = 10, .micro_batch_size = 2}, Batching{.batch_size = 3, .accumulation = 2}}) {
    SCOPED_TRACE(batching.batch_size);
    EXPECT_LT(difference_over(4, small_mask_subject, ranks, batching), 1e-9);
  }
}

TEST_F(OnRanks, BatchNormCanBeLeftToEachRank) {
  const double difference = difference_over(1, image_subject, ranks, {.batch_size = 8, .sync_batch_norm = false});
  EXPECT_EQ(difference > 1e-3, ranks.size() > 1) << difference;
  EXPECT_LT(difference_over(2, text_subject, ranks, {.sync_batch_norm = false}), 1e-9);
}

}  // namespace
}  // namespace renshu::testing
