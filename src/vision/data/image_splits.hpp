#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <renshu/vision/image_data.hpp>

#include "core/function_ref.hpp"
#include "vision/data/folders.hpp"

// Choosing splits, for both kinds of labelled images.
namespace renshu::detail {

/// A split as its folder spells it. Without a name it is the whole folder.
struct SplitPlace {
  std::filesystem::path folder;
  std::string name;
};

/// What a training or an evaluation reads.
struct ChosenSplits {
  std::optional<SplitPlace> train;
  std::optional<SplitPlace> validation;
  Problems warnings{};
};

/// The splits that a folder has.
using SplitsOf = FunctionRef<std::vector<std::string>(const std::filesystem::path&)>;

/// Whether a split has labels. A test split often has none.
using HasLabels = FunctionRef<bool(const SplitPlace& split, const SplitPlace& train)>;

/// These two throw UnusableFile for a split that is missing.
ChosenSplits choose_for_training(const DataPaths& paths, SplitsOf splits_of, HasLabels has_labels);
ChosenSplits choose_for_evaluation(const std::filesystem::path& data, const std::string& split, SplitsOf splits_of);

/// Throws ArgumentError for a share that cannot be held out.
void check_val_share(const DataPaths& paths);

/// Chooses `val_share` of each group, which is at least one sample of it, but never all.
std::vector<bool> choose_held_out(std::span<const std::int64_t> groups, const DataPaths& paths);

/// Moves that share of `train` into the validation split of `data`, and says so.
template <class Data, class Split>
void hold_out(Data& data, Split& train, std::span<const std::int64_t> groups, const DataPaths& paths) {
  const std::vector<bool> is_held_out = choose_held_out(groups, paths);
  const auto samples = std::exchange(train.samples, {});
  Split held_out = train;
  held_out.name = "held out";
  for (std::size_t i = 0; i < samples.size(); ++i) (is_held_out[i] ? held_out : train).samples.push_back(samples[i]);
  if (held_out.samples.empty()) {
    data.problems.push_back({paths.data, 0, "there are too few images to hold any out for validation", false});
    return;
  }
  data.validation = std::move(held_out);
  data.summary += "  no validation split: a share of the images is held out\n";
}

/// Warns if images are both trained and validated on.
void warn_of_overlap(const Paths& train, const Paths& validation, const std::filesystem::path& data,
                     Problems& problems);

/// Sorts problems by file and line, and drops repeats, which overlapping splits cause.
void tidy(Problems& problems);

std::int64_t count_errors(const Problems& problems);

/// Throws an InputError that lists the first errors, if there are any.
void throw_errors(const Problems& problems);

}  // namespace renshu::detail
