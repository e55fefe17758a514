#include <array>

#include <nlohmann/json.hpp>

#include <renshu/core/files.hpp>

#include "tasks/run_folder.hpp"
#include "tasks/settings_file.hpp"

namespace renshu {

namespace fs = std::filesystem;

namespace {

// In the order of the enumeration.
constexpr std::array<std::string_view, 3> task_names{"image-classification", "text-classification", "segmentation"};

// JSON's escapes are a subset of TOML's.
std::string toml_text(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string first_line(Task task) {
  return fmt::format("# The settings of this run. To go on with it: renshu train {} --config THIS_FILE --resume",
                     to_string(task));
}

}  // namespace

std::string to_string(Task task) { return std::string{task_names.at(static_cast<std::size_t>(task))}; }

namespace tasks {

SettingsFile::SettingsFile(const TrainSettings& settings, const SettingsFile& own) {
  add_path("data", settings.data);
  add_path("val", settings.val);
  add_text("model", settings.model);
  if (settings.hub.revision != HubOptions{}.revision) add_text("revision", settings.hub.revision);
  add_path("cache-dir", settings.hub.cache_dir);
  add_text("out", ".");
  add_number("epochs", settings.epochs);
  add_number("steps", settings.steps);
  add_number("batch-size", settings.batch_size);
  add_number("micro-batch-size", settings.micro_batch_size);
  add_number("accumulation", settings.accumulation);
  add_number("eval-batch-size", settings.eval_batch_size);
  add_number("lr", settings.lr);
  if (settings.precision != Precision::f32) add_text("precision", std::string{to_string(settings.precision)});
  add_number("seed", settings.seed);
  add_text("train-split", settings.train_split);
  add_text("val-split", settings.val_split);
  add_number("log-every", settings.log_every);
  add_number("eval-every", settings.eval_every);
  add_number("save-every", settings.save_every);
  add_number("keep-snapshots", settings.keep_snapshots);
  add_switch("tensorboard", settings.tensorboard);
  add_switch("no-sync-batch-norm", !settings.sync_batch_norm);
  add_all(own);
}

void SettingsFile::add_all(const SettingsFile& other) {
  entries_.insert(entries_.end(), other.entries_.begin(), other.entries_.end());
  fixed_values_.insert(other.fixed_values_.begin(), other.fixed_values_.end());
}

void SettingsFile::add_text(std::string flag, std::string value) {
  fixed_values_[flag] = value.empty() ? unset : value;
  if (!value.empty()) entries_.push_back({.flag = std::move(flag), .value = std::move(value), .is_text = true});
}

void SettingsFile::add_path(std::string flag, const fs::path& path) {
  if (path.empty()) return;
  entries_.push_back(
      {.flag = std::move(flag), .value = fs::absolute(path).lexically_normal().string(), .is_text = true});
}

void SettingsFile::add_switch(std::string flag, bool is_on) {
  fixed_values_[flag] = is_on ? "true" : "false";
  if (is_on) entries_.push_back({std::move(flag), "true"});
}

std::string SettingsFile::toml(Task task) const {
  std::string text = first_line(task) + '\n';
  for (const auto& [flag, value, is_text] : entries_) {
    text += fmt::format("{} = {}\n", flag, is_text ? toml_text(value) : value);
  }
  return text;
}

std::optional<Task> task_of_run(const fs::path& out) {
  if (!is_present(out / run_file::settings)) return std::nullopt;
  const std::string text = read_file(out / run_file::settings);
  for (std::size_t index = 0; index < task_names.size(); ++index) {
    if (const auto task = static_cast<Task>(index); text.starts_with(first_line(task))) return task;
  }
  return std::nullopt;
}

std::string listed(const std::vector<std::string>& labels) {
  std::string list;
  for (const std::string& label : labels) {
    if (&label != labels.data()) list += ',';
    for (const char letter : label)
      list += letter == ',' || letter == '\\' ? std::string{'\\', letter} : std::string{letter};
  }
  return list;
}

std::string lasting_name(const std::string& model) {
  return is_present(model) ? (fs::absolute(model) / "").lexically_normal().parent_path().string() : model;
}

}  // namespace tasks
}  // namespace renshu
