#include "vision/data/image_splits.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "core/format.hpp"
#include "data/splits.hpp"
#include "data/table/cell_text.hpp"
#include "data/table/problems.hpp"

namespace renshu::detail {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

/// The split of that very name, or else of a name that means the same.
std::optional<SplitPlace> find_split(const fs::path& folder, const Names& splits, const std::string& wanted) {
  if (std::ranges::count(splits, wanted) > 0) return SplitPlace{folder, wanted};
  Names keys = usual_names(wanted);
  keys.insert(keys.begin(), name_key(wanted));
  for (const std::string& key : keys) {
    const auto found = std::ranges::find(splits, key, name_key);
    if (found != splits.end()) return SplitPlace{folder, *found};
  }
  return std::nullopt;
}

/// The split that was `asked` for, or else the first of the `usual` ones that the folder has.
SplitPlace require_split(const fs::path& folder, const Names& splits, const std::string& asked, const Names& usual,
                         std::string_view flag) {
  if (splits.empty() && asked.empty()) return {folder, ""};
  const Names wanted = asked.empty() ? usual : Names{asked};
  for (const std::string& name : wanted) {
    if (const auto place = find_split(folder, splits, name)) return *place;
  }
  throw UnusableFile{
      folder, 0,
      detail::format("the folder has no split {}; {}", shown(wanted.front()),
                     splits.empty() ? detail::format("it has no splits at all, so leave out {}", flag)
                                    : detail::format("it has {}; name one with {}", some_names(splits), flag))};
}

}  // namespace

ChosenSplits choose_for_training(const DataPaths& paths, SplitsOf splits_of, HasLabels has_labels) {
  const Names splits = splits_of(paths.data);
  const SplitPlace train = require_split(paths.data, splits, paths.train_split, {"train"}, "--train-split");
  if (!paths.val.empty() || !paths.val_split.empty()) {
    const fs::path& folder = paths.val.empty() ? paths.data : paths.val;
    return {train, require_split(folder, splits_of(folder), paths.val_split, {"val", "test"}, "--val-split")};
  }
  ChosenSplits chosen{train, find_split(paths.data, splits, "val")};
  const std::optional<SplitPlace> test = find_split(paths.data, splits, "test");
  if (chosen.validation || !test || test->name == train.name) return chosen;
  if (has_labels(*test, train)) return {train, test};
  chosen.warnings.push_back(
      {paths.data, 0, detail::format("the split {} has no labels, so it is passed over", shown(test->name)), false});
  return chosen;
}

ChosenSplits choose_for_evaluation(const fs::path& data, const std::string& split, SplitsOf splits_of) {
  return {{}, require_split(data, splits_of(data), split, {"val", "test"}, "--split")};
}

void check_val_share(const DataPaths& paths) {
  if (paths.val_share > 0 && paths.val_share < 1) return;
  fail<ArgumentError>("--val-share must lie between 0 and 1, but it is {}", paths.val_share);
}

std::vector<bool> choose_held_out(std::span<const std::int64_t> groups, const DataPaths& paths) {
  std::map<std::int64_t, std::vector<std::int64_t>> members;
  for (const std::int64_t sample : RandomStream{paths.seed, "hold-out"}.permutation(std::ssize(groups))) {
    members[groups[static_cast<std::size_t>(sample)]].push_back(sample);
  }
  std::vector<bool> is_held_out(groups.size());
  for (const auto& [group, samples] : members) {
    const std::int64_t share = std::llround(paths.val_share * static_cast<double>(samples.size()));
    const std::int64_t count = std::min(std::max<std::int64_t>(share, 1), std::ssize(samples) - 1);
    for (std::int64_t i = 0; i < count; ++i) is_held_out[samples[i]] = true;
  }
  return is_held_out;
}

void warn_of_overlap(const Paths& train, const Paths& validation, const fs::path& data, Problems& problems) {
  std::error_code unknown;
  const fs::path working_folder = fs::current_path(unknown);
  const auto key = [&](const fs::path& file) { return (working_folder / file).lexically_normal().string(); };
  std::set<std::string> trained;
  for (const fs::path& file : train) trained.insert(key(file));
  Names shared;
  for (const fs::path& file : validation) {
    if (trained.contains(key(file))) shared.push_back(file.filename().string());
  }
  if (shared.empty()) return;
  problems.push_back({data, 0,
                      detail::format("the splits overlap in {}, so validation scores will be too good: {}",
                                     counted(std::ssize(shared), "image"), some_names(shared)),
                      false});
}

void tidy(Problems& problems) {
  const auto key = [](const DataProblem& problem) { return std::tie(problem.file, problem.line, problem.cause); };
  std::ranges::sort(problems, {}, key);
  const auto repeats = std::ranges::unique(problems, {}, key);
  problems.erase(repeats.begin(), repeats.end());
}

std::int64_t count_errors(const Problems& problems) { return std::ranges::count_if(problems, &DataProblem::is_error); }

void throw_errors(const Problems& problems) {
  const std::int64_t errors = count_errors(problems);
  if (errors == 0) return;
  fail<InputError>("{}{}", first_errors(problems, errors),
                   errors > errors_in_exception ? "\n'renshu check' lists them." : "");
}

}  // namespace renshu::detail
