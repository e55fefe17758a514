#include "command_line.hpp"

#include <algorithm>
#include <iostream>

#include <CLI/CLI.hpp>

#include <renshu/core/error.hpp>
#include <renshu/core/version.hpp>

#include "command.hpp"

namespace renshu::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view overview_footer = R"(Examples:
  renshu train image-classification --model mlp --data /usr/share/datasets/fashion-mnist
  renshu eval result --data /usr/share/datasets/fashion-mnist
  renshu predict result images.npy
  renshu train segmentation --model deeplab-resnet18 --init timm/resnet18.a1_in1k --data streets
  renshu check text-classification --data reviews.csv
  renshu train text-classification --model google-bert/bert-base-uncased --data reviews.csv
  renshu run model.onnx --input pixel_values=images.npy --out answers

'renshu COMMAND --help' lists a command's flags.
Exit status: 0 done, 2 bad usage, 3 bad input, 4 out of memory,
128+N stopped by signal N, 1 anything else.)";

CLI::Option* add_reader(CLI::App& command, const Flag& flag) {
  const auto read = [flag](const std::string& typed) {
    try {
      flag.value.read(typed);
    } catch (const ArgumentError& error) {
      throw ArgumentError{flag.name + ' ' + error.what()};
    }
  };
  switch (flag.value.count) {
    case Value::Count::none:
      return command.add_flag_callback(flag.name, [read] { read(""); }, flag.help);
    case Value::Count::one:
      return command.add_option_function<std::string>(flag.name, read, flag.help);
    case Value::Count::one_or_none:
      return command.add_option_function<std::string>(flag.name, read, flag.help)->expected(0, 1);
    default:
      return command
          .add_option_function<std::vector<std::string>>(
              flag.name, [read](const std::vector<std::string>& all) { std::ranges::for_each(all, read); }, flag.help)
          ->allow_extra_args(flag.value.count == Value::Count::many);
  }
}

void add_flags(CLI::App& command, const std::vector<Flag>& flags, const std::string& group) {
  for (const Flag& flag : flags) {
    CLI::Option* option = add_reader(command, flag);
    option->type_name(flag.value.placeholder)->required(flag.required)->group(flag.group.empty() ? group : flag.group);
    if (!flag.excludes.empty()) option->excludes(flag.excludes);
  }
}

/// A settings file gives what has not been typed.
void apply_config(const CLI::App& parser, const std::vector<Flag>& known, const fs::path& file) {
  std::vector<std::string> typed;
  for (const CLI::Option* option : parser.parse_order()) typed.push_back(option->get_name());
  flags::assign_from_file(known, file, typed);
}

}  // namespace

void run_command_line(int argc, const char* const* argv) {
  CLI::App program{"Renshu trains and runs neural networks.", "renshu"};
  program.footer(std::string{overview_footer});
  program.set_version_flag("--version", "renshu " + std::string{version()}, "Print the version and exit");
  program.require_subcommand(0, 1)->fallthrough(false);

  CommonFlags common;
  add_flags(program, common.flags(), "Everywhere");
  const std::vector<Command> commands{train_command(),   check_command(),  eval_command(), predict_command(),
                                      inspect_command(), export_command(), run_command(),  devices_command()};
  for (const Command& command : commands) {
    CLI::App& parser = *program.add_subcommand(command.name, command.summary)->footer(command.footer);
    add_flags(parser, command.flags, "Options");
    add_flags(parser, common.flags(), "Everywhere");
  }

  try {
    program.parse(argc, argv);
  } catch (const CLI::Success& request) {
    if (Communicator::launched_rank().value_or(0) == 0) program.exit(request);
    return;
  } catch (const CLI::ParseError& error) {
    const std::vector<CLI::App*> given = program.get_subcommands();
    throw ArgumentError{std::string{error.what()} + "; see 'renshu " +
                        (given.empty() ? "" : given.front()->get_name() + " ") + "--help'"};
  }

  for (const Command& command : commands) {
    CLI::App& parser = *program.get_subcommand(command.name);
    if (!parser.parsed()) continue;
    if (!command.uses_ranks && Communicator::launched_rank() > 0) return;
    if (const CLI::Option* config = parser.get_option_no_throw("--config"); config != nullptr && !config->empty()) {
      std::vector<Flag> known = common.flags();
      known.insert(known.end(), command.flags.begin(), command.flags.end());
      apply_config(parser, known, config->as<std::string>());
    }
    common.run(command);
    return;
  }
  std::cerr << program.help();
  throw ArgumentError{"give a command, such as train, eval or predict"};
}

}  // namespace renshu::cli
