#include "tasks.hpp"

#include <algorithm>
#include <map>

#include <renshu/tasks/image_networks.hpp>

namespace renshu::cli {

Analysis analyze_images(const std::string& model, ImageAnalysisOptions own, const CommonSettings& common,
                        const HubOptions& hub, std::int64_t batch_size, const AnalysisOptions& analysis) {
  own.batch_size = batch_size;
  own.device = common.device;
  own.hub = hub;
  own.analysis = analysis;
  return analyze_image_model(model, own);
}

Tasks::Tasks() {
  for (const auto make : {image_classification_front, segmentation_front, text_classification_front}) {
    fronts_.push_back(make(hub_));
  }
}

Flag Tasks::task_argument() {
  std::string names;
  for (const auto& front : fronts_) names += (names.empty() ? "" : ", ") + to_string(front->task());
  const auto read = [this, names](const std::string& typed) {
    const auto found = std::ranges::find(fronts_, typed, [](const auto& front) { return to_string(front->task()); });
    if (found == fronts_.end()) throw ArgumentError{"cannot be '" + typed + "'; the tasks are: " + names};
    named_ = (*found)->task();
  };
  return {"TASK", {"", read}, names, true};
}

std::vector<Flag> Tasks::with_own_flags(std::vector<Flag> shared, Use use) {
  add_flags_if(use != Use::check, shared, flags::of(hub_));
  std::map<std::string, std::size_t> owners;
  for (const auto& front : fronts_) {
    for (const Flag& own : front->flags(use)) {
      auto flag = std::ranges::find(shared, own.name, &Flag::name);
      if (flag == shared.end()) {
        flag = shared.insert(flag, own);
        flag->value.read = nullptr;
      }
      flag->group += (flag->group.empty() ? "For " : " and ") + to_string(front->task());
      if (++owners[own.name] == fronts_.size()) flag->group.clear();
      flag->value.read = [this, own, owner = front->task(), others = flag->value.read](const std::string& typed) {
        if (others) others(typed);
        own.value.read(typed);
        given_.push_back({own.name, owner});
      };
    }
  }
  return shared;
}

void Tasks::refuse_flags(const std::string& model) const {
  if (!given_.empty()) throw ArgumentError{given_.front().name + " does not apply to " + model};
  if (hub_.revision != HubOptions{}.revision || !hub_.cache_dir.empty()) {
    throw ArgumentError{"--revision and --cache-dir do not apply to " + model};
  }
}

const TaskFront& Tasks::choose(Task task) const {
  for (const GivenFlag& flag : given_) {
    const auto is_for = [&](Task owner) {
      return std::ranges::any_of(
          given_, [&](const GivenFlag& other) { return other.name == flag.name && other.owner == owner; });
    };
    if (!is_for(task)) {
      std::string owners;
      for (const auto& front : fronts_) {
        if (is_for(front->task())) owners += (owners.empty() ? "" : " and ") + to_string(front->task());
      }
      throw ArgumentError{flag.name + " is for " + owners + ", and does not apply to " + to_string(task)};
    }
  }
  return **std::ranges::find(fronts_, task, [](const auto& front) { return front->task(); });
}

}  // namespace renshu::cli
