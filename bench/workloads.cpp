#include "workloads.hpp"

#include <algorithm>
#include <chrono>
#include <fstream>
#include <numeric>
#include <random>

#include <sys/resource.h>

#include <renshu/renshu.hpp>

namespace renshu::bench {
namespace {

UpdaterOptions options_for(const DataSource& source, LossFunction loss = {}) {
  return {.device = source.device,
          .loss = std::move(loss),
          .ranks = Communicator::world(),
          .sync_batch_norm = source.sync_batch_norm};
}

StandardUpdater mlp(const DataSource& source) {
  constexpr std::int64_t samples = 1000;
  const auto model = make<Classifier>(make<MultilayerPerceptron>(std::vector<std::int64_t>{784, 1000, 1000, 10}));
  const Dataset data = Dataset::from_tensors({rand({samples, 784}), randint(0, 10, {samples})});
  return {Iterator{data, {.batch_size = 100}}, Adam{model}, options_for(source)};
}

/// One batch of random images, channels-last as decoded ones are, with a class for each or for each pixel.
Iterator images(std::int64_t count, std::int64_t side, const Tensor& labels) {
  return Iterator{Dataset::from_tensors({randn({count, side, side, 3}).permute({0, 3, 1, 2}), labels}),
                  {.batch_size = count}};
}

Sgd momentum_sgd(std::shared_ptr<Module> model) {
  return Sgd{std::move(model), {.lr = 0.01, .momentum = 0.9, .weight_decay = 1e-4}};
}

StandardUpdater resnet18(const DataSource& source) {
  const auto model = make<Classifier>(make<PooledClassifier>(make_backbone("resnet18"), 1000));
  return {images(16, 224, randint(0, 1000, {16})), momentum_sgd(model), options_for(source)};
}

/// Crops that are decoded and augmented as in a training.
Iterator crops_of(const std::string& folder) {
  const std::optional<SegmentationSplit> split = load_segmentation_data({.data = folder}).train;
  if (!split) throw InputError{folder + " has no images to train on"};
  return Iterator{segmentation_dataset(*split, {}, SegmentationAugmentation{.crop = 513}),
                  {.batch_size = 4, .loader_threads = thread_count()}};
}

StandardUpdater deeplab(const DataSource& source) {
  const auto model = make<DeepLab>(make_backbone("mobilenetv2", {.output_stride = 16}), 21);
  const auto loss = [model](const Batch& batch) {
    return resized_cross_entropy((*model)(batch[0]), batch[1], {.ignore_label = 255}, {.align_corners = true});
  };
  const Iterator batches = source.data.empty() ? images(4, 513, randint(0, 21, {4, 513, 513})) : crops_of(source.data);
  return {batches, momentum_sgd(model), options_for(source, loss)};
}

constexpr std::int64_t bert_batch_size = 32;
constexpr std::int64_t bert_batches = 4;

std::vector<Example> bert_rows(const DataSource& source) {
  constexpr std::int64_t count = bert_batch_size * bert_batches;
  std::vector<Example> rows;
  if (!source.data.empty()) {
    const Tokenizer tokenizer = Tokenizer::from_vocab(source.vocab, true);
    const TextRows table = load_text_split(source.data, {}, {.labels = {"0", "1"}}).validation.front();
    if (std::ssize(table.texts) < count) throw InputError{source.data + " has fewer than 128 rows"};
    for (std::int64_t i = 0; i < count; ++i) {
      rows.push_back(
          {{"ids", tensor(tokenizer.encode(table.texts[i], {.max_length = 128}).ids)}, {"label", table.labels[i]}});
    }
    return rows;
  }
  // Python can follow this generator in one line. Lengths are triangular from 4 to 40.
  std::minstd_rand draw{1};
  for (std::int64_t i = 0; i < count; ++i) {
    std::int64_t length = 4;
    for (int die = 0; die < 2; ++die) length += static_cast<std::int64_t>(draw() % 19);
    rows.push_back({{"ids", randint(1, TextEncoderConfig{}.vocab_size, {source.length > 0 ? source.length : length})},
                    {"label", i % 2}});
  }
  return rows;
}

StandardUpdater bert(const DataSource& source) {
  const auto model = make<SequenceClassifier>(TextEncoderConfig{}, std::vector<std::string>{"0", "1"});
  const Iterator batches{Dataset::from_examples(bert_rows(source)),
                         {.batch_size = bert_batch_size, .shuffle = false, .collate = pack_examples}};
  const auto loss = [model](const Batch& batch) {
    return cross_entropy((*model)(packed_tokens(batch)), batch["label"]);
  };
  return {batches, AdamW{model, {.lr = 2e-5}}, options_for(source, loss)};
}

// Not from getrusage, whose peak includes the parent's memory at the fork.
double peak_rss_mb() {
  std::ifstream status{"/proc/self/status"};
  for (std::string word; status >> word;) {
    if (double kilobytes = 0; word == "VmHWM:" && status >> kilobytes) return kilobytes / 1024;
  }
  throw Error{"cannot read the peak memory from /proc/self/status"};
}

double page_faults() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_minflt + usage.ru_majflt);
}

}  // namespace

const std::map<std::string, Workload>& workloads() {
  static const std::map<std::string, Workload> all{
      {"mlp", {.build = mlp, .steps = 200, .warmup = 30}},
      {"resnet18", {.build = resnet18, .steps = 7, .warmup = 3}},
      {"deeplab", {.build = deeplab, .steps = 7, .warmup = 3}},
      {"bert", {.build = bert, .steps = 2 * bert_batches, .warmup = bert_batches, .cycle = bert_batches}}};
  return all;
}

Measurement measure(const StandardUpdater& updater, std::int64_t warmup, std::int64_t steps, std::int64_t cycle,
                    Device device) {
  std::vector<double> durations;
  durations.reserve(static_cast<std::size_t>(steps));
  double last_time = 0;
  std::chrono::duration<double> first_step_at{};
  double first_faults = page_faults();

  Trainer trainer{updater, {.stop = iterations(warmup + steps), .out = "."}};
  trainer.extend(LogReport{{.filename = ""}});
  trainer.extend([&](Trainer& running) {
    if (running.iteration() == warmup || running.iteration() == warmup + steps) synchronize(device);
    if (running.iteration() == 1) first_step_at = std::chrono::steady_clock::now().time_since_epoch();
    const double now = running.elapsed_time();
    if (running.iteration() > warmup) durations.push_back(now - last_time);
    if (running.iteration() == warmup) first_faults = page_faults();
    last_time = now;
  });
  trainer.run();

  // The host runs ahead of a card, so one step's time says nothing there.
  if (device != Device::cpu()) cycle = steps;
  std::vector<double> means;
  for (std::int64_t first = 0; first < steps; first += cycle) {
    const std::int64_t count = std::min(cycle, steps - first);
    means.push_back(std::reduce(durations.begin() + first, durations.begin() + first + count) /
                    static_cast<double>(count));
  }
  std::ranges::sort(means);
  return {.step_ms = 1000 * (means[(means.size() - 1) / 2] + means[means.size() / 2]) / 2,
          .peak_rss_mb = peak_rss_mb(),
          .faults_per_step = (page_faults() - first_faults) / static_cast<double>(steps),
          .peak_tensors_mb = static_cast<double>(memory_stats(device).peak_used_bytes) / (1 << 20),
          .first_step_at = first_step_at.count()};
}

}  // namespace renshu::bench
