#include "text/data/glue.hpp"

#include <set>
#include <vector>

#include "core/format.hpp"
#include "data/table/cell_text.hpp"
#include "data/table/decoding.hpp"
#include "data/table/sheet.hpp"
#include "text/data/labels.hpp"
#include "text/front/glue_task_name.hpp"

namespace renshu {
namespace detail {
namespace {

constexpr auto glue_tasks = std::to_array<GlueTask>({
    {"cola", 3, GlueTask::none, 1, {"0", "1"}, 2},
    {"sst-2", 0, GlueTask::none, 1, {"0", "1"}, 2},
    {"mrpc", 3, 4, 0, {"0", "1"}},
    {"sts-b", 7, 8, GlueTask::last, {}},
    {"qqp", 3, 4, 5, {"0", "1"}, 3, true},
    {"mnli", 8, 9, GlueTask::last, {"contradiction", "entailment", "neutral"}},
    {"mnli-mm", 8, 9, GlueTask::last, {"contradiction", "entailment", "neutral"}},
    {"qnli", 1, 2, GlueTask::last, {"entailment", "not_entailment"}},
    {"rte", 1, 2, GlueTask::last, {"entailment", "not_entailment"}},
    {"wnli", 1, 2, GlueTask::last, {"0", "1"}},
});

const GlueTask& glue_task(const std::string& name) {
  std::vector<std::string_view> names;
  for (const GlueTask& task : glue_tasks) {
    if (name_key(task.name) == name_key(name)) return task;
    names.push_back(task.name);
  }
  fail<ArgumentError>("{} is not a GLUE task; those are {}", shown(name), join(names));
}

void adopt(const GlueTask& task, TextDataOptions& options) {
  const bool is_regression = task.labels.front().empty();
  if (options.regression == !is_regression || (is_regression && !options.labels.empty())) {
    fail<ArgumentError>("the GLUE task {} has {}, so leave out {}", task.name, is_regression ? "scores" : "classes",
                        is_regression ? "--classification and --labels" : "--regression");
  }
  options.glue = task.name;
  options.regression = is_regression;
  if (!options.labels.empty()) return;
  for (const std::string_view label : task.labels) {
    if (!label.empty()) options.labels.emplace_back(label);
  }
}

}  // namespace

const GlueTask* find_glue_task(const std::string& name) { return name.empty() ? nullptr : &glue_task(name); }

TextDataOptions completed(TextDataOptions options) {
  check_encoding(options.encoding);
  if (!options.delimiter.empty()) delimiter_named(options.delimiter);
  if (const GlueTask* task = find_glue_task(options.glue)) adopt(*task, options);
  if (options.labels.empty()) return options;

  if (options.regression == true) fail<ArgumentError>("--labels names classes, so it cannot go with --regression");
  options.regression = false;
  std::set<std::string> seen;
  for (std::string& label : options.labels) {
    label = std::string{trimmed(label)};
    if (label.empty()) fail<ArgumentError>("--labels has an empty label");
    if (!seen.insert(class_name(label)).second) fail<ArgumentError>("--labels has {} twice", shown(label));
  }
  return options;
}

}  // namespace detail

std::string glue_task_name(const std::string& name) { return std::string{detail::glue_task(name).name}; }

}  // namespace renshu
