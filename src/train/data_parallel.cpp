#include "train/data_parallel.hpp"

#include <algorithm>
#include <set>

#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/comparison.hpp>
#include <renshu/tensor/creation.hpp>

#include "core/format.hpp"
#include "data/iterator_access.hpp"
#include "distributed/gradient_exchange.hpp"
#include "io/checksum.hpp"
#include "tensor/observers.hpp"
#include "tensor/tensor_impl.hpp"
#include "train/batch_loss.hpp"

namespace renshu::detail {
namespace {

void check_same(const Communicator& ranks, std::string_view what, const std::string& value) {
  const std::vector<std::string> all = ranks.gather(value);
  const auto other = std::ranges::find_if(all, [&](const std::string& its) { return its != all.front(); });
  if (other == all.end()) return;
  fail<MismatchError>("the ranks must agree on {}, but rank 0 has {} and rank {} has {}", what, all.front(),
                      other - all.begin(), *other);
}

std::string layout_of(const Module& model) {
  Checksum checksum;
  const std::vector<NamedTensor> tensors = model.named_tensors();
  for (const auto& [name, tensor] : tensors) {
    checksum.add(format("{} {} {} {}", name, describe(tensor), tensor.strides(), tensor.requires_grad()));
  }
  return format("{} tensors whose names and shapes come to {}", tensors.size(), checksum.hex());
}

double share_of_batch(const Iterator& iterator, const Communicator& ranks) {
  const auto [own, whole] = IteratorAccess::last_part(iterator);
  return whole > 0 ? static_cast<double>(own) / static_cast<double>(whole) : 1.0 / ranks.size();
}

/// The keys of one-element values on any rank.
std::set<std::string> keys_on_any_rank(const Observation& reported, const Communicator& ranks) {
  std::string own;
  for (const auto& [key, entry] : reported) {
    if (entry.value.numel() == 1) own += key + '\0';
  }
  std::set<std::string> keys;
  for (const std::string& list : ranks.gather(own)) {
    for (std::size_t start = 0, end = 0; start < list.size(); start = end + 1) {
      end = list.find('\0', start);
      keys.insert(list.substr(start, end - start));
    }
  }
  return keys;
}

}  // namespace

void align_ranks(const StandardUpdater& updater, const UpdaterOptions& settings) {
  const Communicator& ranks = settings.ranks;
  const Iterator iterator = updater.iterator();
  const IteratorOptions& options = iterator.options();
  check_same(ranks, "the iteration, for which they must resume from one folder", std::to_string(updater.iteration()));
  check_same(ranks, "the seed", format("{} and {} for the order", current_seed(), options.seed.value_or(0)));
  check_same(ranks, "the data", iterator.dataset().fingerprint());
  check_same(ranks, "the batch size",
             format("{} in passes of {}", options.batch_size, options.micro_batch_size.value_or(options.batch_size)));
  check_same(ranks, "the step",
             format("{} batches in {} with sync_batch_norm {}", settings.accumulation, settings.precision,
                    settings.sync_batch_norm));
  const auto models = updater.models();
  check_same(ranks, "the number of models", std::to_string(models.size()));
  for (const auto& [name, model] : models) {
    check_same(ranks, format("the model '{}'", name), layout_of(*model));
    check_same(ranks, format("the learning rate of '{}'", name), format("{}", updater.optimizer(name).lr()));
    adopt_leads(model->named_tensors(), ranks);
  }
  link_cards(ranks, device_of_model(*models.begin()->second));
}

void adopt_leads(const std::vector<NamedTensor>& tensors, const Communicator& ranks) {
  if (ranks.size() == 1) return;
  const NoGrad no_grad;
  const HiddenOps hidden;
  for (const auto& [name, tensor] : tensors) {
    const Tensor leads = ranks.broadcast(tensor);
    if (!ranks.is_lead()) Tensor{tensor}.copy_from(leads);
  }
}

RankScope::RankScope(const UpdaterOptions& options, const Iterator& iterator)
    : random_(options.ranks.rank()), statistics_([&options, iterator]() -> std::optional<BatchPart> {
        // Of a batch of one, every rank holds the whole.
        if (!options.sync_batch_norm || options.ranks.size() == 1 || IteratorAccess::last_part(iterator).whole < 2) {
          return std::nullopt;
        }
        // The standard step weights its loss, and one of the user's own has its gradients weighted afterwards.
        const double weight = options.step || gave_stand_in(iterator) ? share_of_batch(iterator, options.ranks) : 1;
        return BatchPart{.sum = [ranks = options.ranks](const Tensor& tensor) { return ranks.sum(tensor); },
                         .weight = weight};
      }) {}

bool gave_stand_in(const Iterator& iterator) {
  const PartSize part = IteratorAccess::last_part(iterator);
  return part.own == 0 && part.whole > 0;
}

void discount(Observation& reported) {
  for (auto& [key, entry] : reported) entry.weight = zeros_like(entry.weight);
}

void average_gradients(Module& model, const Iterator& iterator, const Communicator& ranks) {
  const NoGrad no_grad;
  const double share = share_of_batch(iterator, ranks);
  for (const Tensor& parameter : model.parameters()) {
    if (Tensor gradient = parameter.grad(); gradient.defined()) gradient *= share;
  }
  GradientExchange{ranks, model.parameters()}.finish();
}

void join_observations(Observation& reported, const Communicator& ranks, Device device) {
  const NoGrad no_grad;
  const HiddenOps hidden;
  const std::set<std::string> keys = keys_on_any_rank(reported, ranks);
  const Tensor own = zeros({2, std::ssize(keys)}, DType::f64, device);
  for (std::int64_t column = 0; const std::string& key : keys) {
    if (const auto found = reported.find(key); found != reported.end() && found->second.value.numel() == 1) {
      const auto number = [&](const Tensor& tensor) { return tensor.reshape({}).to(DType::f64).to(device); };
      const Tensor weight = number(found->second.weight);
      own[0][column].copy_from(where(weight == 0, 0, number(found->second.value) * weight));
      own[1][column].copy_from(weight);
    }
    ++column;
  }
  const Tensor sums = ranks.sum(own);
  const Tensor means = sums[0] / where(sums[1] == 0, 1, sums[1]);
  for (std::int64_t column = 0; const std::string& key : keys) {
    Reported& entry = reported[key];
    // The value keeps its id, by which observers know the op that made it.
    if (entry.value.defined()) {
      replace_elements(entry.value, means[column]);
    } else {
      entry.value = means[column];
    }
    entry.weight = sums[1][column++];
  }
}

}  // namespace renshu::detail
