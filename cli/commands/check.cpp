#include <algorithm>
#include <memory>

#include "../command.hpp"
#include "../output.hpp"
#include "../tasks.hpp"

namespace renshu::cli {
namespace {

struct Arguments {
  Tasks tasks;
  TrainSettings settings{.device = Device::cpu()};
  bool json = false;
};

Json json_of(const DataCheck& check, std::int64_t errors) {
  Json problems = Json::array();
  for (const DataProblem& problem : check.problems) {
    problems.push_back({{"file", problem.file.string()},
                        {"line", problem.line > 0 ? Json(problem.line) : Json()},
                        {"severity", problem.is_error ? "error" : "warning"},
                        {"cause", problem.cause}});
  }
  return {{"ok", errors == 0},
          {"errors", errors},
          {"warnings", std::ssize(check.problems) - errors},
          {"train_samples", check.train_samples},
          {"validation_samples", check.validation_samples},
          {"labels", check.labels},
          {"summary", check.summary},
          {"problems", problems}};
}

std::string text_of(const DataCheck& check) {
  std::string text = for_terminal(check.summary, "\n\\");
  for (const DataProblem& problem : check.problems) {
    text += (problem.is_error ? "error: " : "warning: ") + for_terminal(to_string(problem), "\\") + '\n';
  }
  return check.problems.empty() ? text + "no problems found\n" : text;
}

void check(const Arguments& arguments) {
  const DataCheck found = arguments.tasks.named().check(arguments.settings);
  const std::int64_t errors = std::ranges::count(found.problems, true, &DataProblem::is_error);
  print(arguments.json ? json_line(json_of(found, errors)) : text_of(found));
  if (errors > 0) throw InputError{"the data has " + std::to_string(errors) + (errors == 1 ? " error" : " errors")};
}

}  // namespace

Command check_command() {
  const auto arguments = std::make_shared<Arguments>();
  std::vector<Flag> flags =
      only(flags::of(arguments->settings), {"--data", "--val", "--train-split", "--val-split", "--seed"});
  flags.insert(flags.begin(), arguments->tasks.task_argument());
  flags.push_back({"--json", toggle(arguments->json), "Print one JSON object"});
  return {.name = "check",
          .summary = "List every problem in your data",
          .footer = "Reads the data as 'renshu train' would. The exit status is 3 if a problem is an error.",
          .flags = arguments->tasks.with_own_flags(std::move(flags), Use::check),
          .run = [arguments](const CommonSettings& /*common*/) { check(*arguments); },
          .uses_device = false};
}

}  // namespace renshu::cli
