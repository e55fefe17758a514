#include <algorithm>
#include <cctype>
#include <memory>
#include <set>

#include <renshu/core/files.hpp>
#include <renshu/graph/session.hpp>
#include <renshu/io/tensor_files.hpp>

#include "../command.hpp"
#include "../output.hpp"

namespace renshu::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* run_footer =
    R"(Writes one .npy file per output, and prints each one's name, dtype, shape and file.
'renshu inspect GRAPH' shows what a graph takes, and with --nodes every value in it.

Examples:
  renshu run resnet.onnx --input pixel_values=cat.npy --out answers
  renshu run frozen.pb --input input=x.npy --constant is_training=false --output logits --out answers)";

constexpr std::size_t longest_stem = 120;

struct InputFile {
  std::string name;  ///< Empty for the next of the graph's inputs.
  fs::path file;
};

struct RunArguments {
  fs::path graph;
  std::vector<InputFile> inputs;
  fs::path out;
  GraphOptions options;
  bool json = false;
};

Value input_files(std::vector<InputFile>& target) {
  const auto read = [&target](const std::string& typed) {
    const std::size_t equals = typed.find('=');
    if (std::error_code ignored; equals == std::string::npos || fs::exists(typed, ignored)) {
      target.push_back({"", typed});
    } else {
      target.push_back({typed.substr(0, equals), typed.substr(equals + 1)});
    }
    if (target.back().file.empty()) throw ArgumentError{"needs NAME=FILE.npy, but got '" + typed + "'"};
    const std::string& name = target.back().name;
    if (!name.empty() && std::ranges::count(target, name, &InputFile::name) > 1) {
      throw ArgumentError{"names '" + name + "' twice"};
    }
  };
  return {"NAME=FILE", read, Value::Count::repeated};
}

/// A value's name as that of a file which is neither hidden, nor in another folder, nor taken for a flag.
std::string stem_for(std::string_view name) {
  if (name.ends_with(":0")) name.remove_suffix(2);
  std::string stem = Json::parse(Json(name).dump(-1, ' ', false, Json::error_handler_t::ignore));  // valid UTF-8
  for (char& letter : stem) {
    const auto code = static_cast<unsigned char>(letter);
    if (code < 0x80 && std::isalnum(code) == 0 && letter != '-' && letter != '.') letter = '_';
  }
  if (!name.starts_with('_')) stem.erase(0, stem.find_first_not_of("_-."));
  return stem.empty() ? "output" : std::string{start_of(stem, longest_stem)};
}

std::vector<fs::path> files_for(const std::vector<ValueInfo>& outputs, const fs::path& out) {
  std::set<std::string> taken;
  // Some drives tell no case apart.
  const auto take = [&taken](std::string stem) {
    for (char& letter : stem) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    return taken.insert(stem).second;
  };
  std::vector<fs::path> files;
  files.reserve(outputs.size());
  for (const ValueInfo& output : outputs) {
    const std::string stem = stem_for(output.name);
    std::string unique = stem;
    for (int number = 2; !take(unique); ++number) unique = stem + '-' + std::to_string(number);
    files.push_back(out / (unique + ".npy"));
  }
  return files;
}

void check_results(const RunArguments& arguments, const std::vector<fs::path>& results) {
  std::error_code ignored;
  if (arguments.out.empty() || (fs::exists(arguments.out, ignored) && !fs::is_directory(arguments.out, ignored))) {
    throw ArgumentError{"--out must name a folder, but is '" + arguments.out.string() + "'"};
  }
  for (const fs::path& result : results) {
    for (const InputFile& input : arguments.inputs) {
      if (!fs::equivalent(result, input.file, ignored)) continue;
      throw ArgumentError{"a result would overwrite the input " + input.file.string() + "; choose another --out"};
    }
  }
}

Example computed(const Session& session, const std::vector<InputFile>& inputs) {
  std::vector<Field> feeds;
  std::string files;
  for (const InputFile& input : inputs) {
    feeds.emplace_back(input.name, load_tensor(input.file));
    files += (files.empty() ? "" : ", ") + input.file.string();
  }
  // An array that does not fit is bad input, while a wrong name is bad usage.
  const auto misfit = [&](const Error& error) { return InputError{files + ": " + error.what()}; };
  try {
    return session.run(Example{std::move(feeds)});
  } catch (const ShapeError& error) {
    throw misfit(error);
  } catch (const DTypeError& error) {
    throw misfit(error);
  } catch (const IndexError& error) {
    throw misfit(error);
  }
}

void run_graph(const RunArguments& arguments, const CommonSettings& common) {
  GraphOptions options = arguments.options;
  options.device = common.device;
  const Session session{arguments.graph, options};
  const std::vector<ValueInfo>& outputs = session.info().outputs;
  const std::vector<fs::path> files = files_for(outputs, arguments.out);
  check_results(arguments, files);
  const Example results = computed(session, arguments.inputs);

  std::string lines;
  Json listed = Json::array();
  for (std::size_t i = 0; i < files.size(); ++i) {
    Tensor result = results.fields()[i].value;
    if (result.dtype() == DType::bf16) result = result.to(DType::f32);  // NumPy has none
    save_npy(files[i], result);
    const std::string dtype{to_string(result.dtype())};
    lines += for_terminal(outputs[i].name) + '\t' + dtype + '\t' + to_string(result.shape()) + '\t' +
             for_terminal(files[i].string()) + '\n';
    listed.push_back({{"name", outputs[i].name},
                      {"dtype", dtype},
                      {"shape", std::vector<std::int64_t>{result.shape().begin(), result.shape().end()}},
                      {"file", files[i].string()}});
  }
  print(arguments.json ? json_line({{"outputs", listed}}) : lines);
}

}  // namespace

Command run_command() {
  const auto arguments = std::make_shared<RunArguments>();
  std::vector<Flag> all = flags::of(arguments->options);
  all.insert(all.begin(),
             {{"GRAPH", text(arguments->graph, ""), "An ONNX model or a frozen TensorFlow graph", true},
              {"--input", input_files(arguments->inputs), "An .npy file for each input; without names, in their order"},
              {"--out", path(arguments->out), "The folder for the results", true}});
  all.push_back({"--json", toggle(arguments->json), "Print one JSON object"});
  return {.name = "run",
          .summary = "Run an ONNX or TensorFlow graph on arrays",
          .footer = run_footer,
          .flags = std::move(all),
          .run = [arguments](const CommonSettings& common) { run_graph(*arguments, common); }};
}

}  // namespace renshu::cli
