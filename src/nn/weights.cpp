#include <algorithm>
#include <array>
#include <cctype>
#include <set>

#include <renshu/core/log.hpp>
#include <renshu/nn/weights.hpp>

#include "core/format.hpp"
#include "io/snapshot_version.hpp"
#include "nn/stored_tensor.hpp"

namespace renshu {
namespace {

using Tensors = decltype(Bundle::tensors);

constexpr std::string_view snapshot_prefix = "updater/model:main/";
constexpr std::string_view classifier_prefix = "predictor.";

/// The name that PyTorch, and so we, would give a tensor that Chainer named.
std::string without_chainer_leaf(const std::string& path) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 6> leaves{{{"W", "weight"},
                                                                                        {"b", "bias"},
                                                                                        {"gamma", "weight"},
                                                                                        {"beta", "bias"},
                                                                                        {"avg_mean", "running_mean"},
                                                                                        {"avg_var", "running_var"}}};
  const std::size_t start = path.rfind('.') + 1;
  for (const auto& [theirs, ours] : leaves) {
    if (std::string_view{path}.substr(start) == theirs) return path.substr(0, start) + std::string{ours};
  }
  return path;
}

/// Whether `key` starts with `prefix` as a whole word, so that "layer.1" leaves "layer.10" out.
bool has_prefix(std::string_view key, std::string_view prefix) {
  if (!key.starts_with(prefix)) return false;
  if (prefix.empty() || key.size() == prefix.size()) return true;
  const auto in_word = [](unsigned char letter) { return std::isalnum(letter) != 0; };
  return !in_word(prefix.back()) || !in_word(key[prefix.size()]);
}

/// The file's tensors under `prefix`, with slashes turned into dots.
Tensors read_tensors(const std::filesystem::path& path, const std::optional<std::string>& prefix) {
  // An optimizer's averages are twice the size of the model, so a snapshot's other parts are never read.
  Bundle bundle = load_bundle(path, [&](std::string_view key) {
    if (key == detail::snapshot_version_key) return true;
    return prefix
               ? has_prefix(key, *prefix)
               : key.starts_with(snapshot_prefix) || !(key.starts_with("updater/") || key.starts_with("extensions/"));
  });
  detail::refuse_later_snapshot(bundle, path);
  const bool is_snapshot =
      std::ranges::any_of(bundle.tensors, [](const auto& entry) { return entry.first.starts_with(snapshot_prefix); });
  const std::string dropped = prefix.value_or(is_snapshot ? std::string{snapshot_prefix} : "");
  Tensors tensors;
  for (const auto& [key, tensor] : bundle.tensors) {
    if (!key.starts_with(dropped)) continue;
    std::string name = key.substr(dropped.size());
    std::ranges::replace(name, '/', '.');
    if (name.starts_with('.')) name.erase(0, 1);
    tensors[name] = tensor;
  }
  return tensors;
}

/// The file's tensors under the names that the module has for them.
Tensors renamed_for(const std::vector<NamedTensor>& targets, const Tensors& stored) {
  std::set<std::string> names;
  for (const NamedTensor& target : targets) names.insert(target.name);
  const bool model_wrapped =
      std::ranges::all_of(names, [](const std::string& name) { return name.starts_with(classifier_prefix); });
  const bool file_wrapped =
      std::ranges::all_of(stored, [](const auto& entry) { return entry.first.starts_with(classifier_prefix); });

  Tensors renamed;
  for (const auto& [key, tensor] : stored) {
    std::string name = key;
    if (file_wrapped && !model_wrapped && !names.contains(name)) name.erase(0, classifier_prefix.size());
    if (model_wrapped && !file_wrapped && !name.starts_with(classifier_prefix)) name.insert(0, classifier_prefix);
    renamed[names.contains(name) ? name : without_chainer_leaf(name)] = tensor;
  }
  return renamed;
}

bool lies_under(const std::string& name, const std::string& path) {
  return name == path || name.starts_with(path + '.');
}

}  // namespace

void save_weights(const Module& module, const std::filesystem::path& path) {
  Bundle bundle;
  for (const auto& group : {module.named_parameters(), module.named_buffers()}) {
    for (const auto& [name, tensor] : group) bundle.tensors[name] = tensor.detach();
  }
  if (path.extension() == ".npz") {
    save_npz(path, bundle);
  } else {
    bundle.texts["format"] = "pt";  // tells other readers that names and layouts are PyTorch's
    save_safetensors(path, bundle);
  }
}

Bundle read_weights(const std::filesystem::path& path, const std::optional<std::string>& prefix) {
  return {.tensors = renamed_for({{"", {}}}, read_tensors(path, prefix))};
}

LoadWeightsResult load_weights(Module& module, const std::filesystem::path& path, const LoadWeightsOptions& options) {
  std::vector<NamedTensor> targets = module.named_tensors();
  Tensors stored = renamed_for(targets, read_tensors(path, options.prefix));
  for (const std::string& skipped : options.skip) {
    if (std::erase_if(targets, [&](const NamedTensor& target) { return lies_under(target.name, skipped); }) == 0) {
      detail::fail<ArgumentError>("cannot skip '{}' in {}: the model has nothing of that name", skipped, path);
    }
    std::erase_if(stored, [&](const auto& entry) { return lies_under(entry.first, skipped); });
  }

  LoadWeightsResult result;
  std::vector<std::string> problems;
  std::vector<std::pair<Tensor, Tensor>> pairs;
  std::set<std::uint64_t> found;
  for (const auto& [name, target] : targets) {
    const auto entry = stored.extract(name);
    if (entry.empty()) continue;
    if (const auto problem = detail::misfit(target, entry.mapped())) problems.push_back(name + ' ' + *problem);
    pairs.emplace_back(target, entry.mapped());
    found.insert(target.id());
  }
  for (const auto& [name, target] : targets) {
    if (found.insert(target.id()).second) result.missing.push_back(name);  // a tied tensor needs only one of its names
  }
  for (const auto& [name, tensor] : stored) result.unused.push_back(name);

  if (!result.missing.empty() && (options.strict || pairs.empty())) {
    problems.push_back("missing from the file: " + detail::join(result.missing));
  }
  if (!problems.empty()) {
    if (!result.unused.empty()) problems.push_back("in the file but not in the model: " + detail::join(result.unused));
    detail::fail<MismatchError>("the weights in {} do not fit the model:\n  {}", path, detail::join(problems, "\n  "));
  }
  if (options.strict && !result.unused.empty()) {
    log_message(LogLevel::warn, "nn",
                detail::format("{} has tensors that the model does not use: {}", path, detail::join(result.unused)));
  }
  for (const auto& [target, source] : pairs) detail::assign_stored(target, source);
  return result;
}

}  // namespace renshu
