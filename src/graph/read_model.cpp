// Which reader a file is for, and what to do with one that is for none.

#include <algorithm>
#include <limits>
#include <system_error>

#include <renshu/core/error.hpp>
#include <renshu/graph/graph_file.hpp>

#include "core/format.hpp"
#include "core/input_file.hpp"
#include "graph/front/is_graph_file.hpp"
#include "graph/readers.hpp"
#include "io/file_kind.hpp"

namespace renshu::graph {
namespace {

using detail::fail;

/// Protobuf allows no larger message.
constexpr std::int64_t largest_graph_file = std::numeric_limits<std::int32_t>::max();
/// Enough to reach the op of a first node with the longest name.
constexpr std::size_t telling_bytes = 4096;

constexpr std::string_view freezing_a_saved_model =
    R"(it is a TensorFlow SavedModel, whose weights lie apart from its graph. Freeze it in Python:
  import tensorflow as tf
  from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
  model = tf.saved_model.load("FOLDER")
  frozen = convert_variables_to_constants_v2(model.signatures["serving_default"], lower_control_flow=False)
  tf.io.write_graph(frozen.graph, ".", "frozen.pb", as_text=False))";

constexpr std::string_view converting_text =
    R"(it is a TensorFlow graph as text. If it is frozen, make it binary in Python:
  import tensorflow as tf
  from google.protobuf import text_format
  graph = text_format.Parse(open("FILE").read(), tf.compat.v1.GraphDef())
  tf.io.write_graph(graph, ".", "frozen.pb", as_text=False))";

constexpr std::string_view freezing_a_checkpoint =
    R"(whose weights and graph lie apart. Freeze it in Python, with the names of your own outputs:
  import tensorflow.compat.v1 as tf
  with tf.Graph().as_default(), tf.Session() as session:
      tf.train.import_meta_graph("model.ckpt.meta", clear_devices=True).restore(session, "model.ckpt")
      frozen = tf.graph_util.convert_variables_to_constants(session, session.graph_def, ["output"])
  tf.io.write_graph(frozen, ".", "frozen.pb", as_text=False))";

constexpr std::string_view freezing_keras =
    "it seems to be a Keras model. Load it in Python, write it as a SavedModel with model.export(\"folder\"), and give "
    "that folder to learn how to freeze it";

/// Steps through the first bytes of a protobuf message, whose end may be missing.
class MessageStart {
 public:
  explicit MessageStart(std::string_view bytes) : rest_(bytes) {}

  /// Steps into the next field if it is that one, and a text or a message.
  bool enter(int field) {
    if (!rest_.starts_with(static_cast<char>(field << 3 | 2))) return false;
    rest_.remove_prefix(1);
    length_ = 0;
    for (int shift = 0; !rest_.empty() && shift < 64; shift += 7) {
      const auto byte = static_cast<unsigned char>(rest_[0]);
      rest_.remove_prefix(1);
      length_ |= std::size_t{byte & 0x7fU} << shift;
      if (byte < 0x80) break;
    }
    return true;
  }
  void skip() { rest_.remove_prefix(std::min(length_, rest_.size())); }

 private:
  std::string_view rest_;
  std::size_t length_ = 0;
};

/// Where a GraphDef's first node has the name of its op, a MetaGraphDef has a list of ops.
bool is_meta_graph(std::string_view start) {
  MessageStart message{start};
  if (!message.enter(1)) return false;
  if (message.enter(1)) message.skip();
  return message.enter(2) && message.enter(1);
}

/// Its version, and then a MetaGraphDef.
bool is_saved_model(std::string_view start) {
  if (!start.starts_with("\x08\x01")) return false;
  MessageStart message{start.substr(2)};
  return message.enter(2) && message.enter(1);
}

bool is_graph_def(std::string_view start) {
  MessageStart message{start};
  return (message.enter(1) && message.enter(1)) || (message.enter(2) && message.enter(1));
}

/// It starts with the version of its format, or else with its producer, its graph or its opsets.
bool may_be_onnx(std::string_view start) {
  return start.find_first_of("\x08\x12\x3a\x42") == 0 && detail::file_kind(start) == detail::FileKind::unknown;
}

/// The first word of a text, after its comments.
std::string_view first_word(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n\xef\xbb\xbf";
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    if (!text.starts_with('#')) return text.substr(0, text.find_first_of(" :{\r\n"));
    text.remove_prefix(std::min(text.find('\n'), text.size()));
  }
}

bool is_text(std::string_view start) {
  return std::ranges::none_of(start, [](unsigned char byte) { return byte < ' ' && (byte < '\t' || byte > '\r'); });
}

bool is_checkpoint_part(const detail::InputFile& file, std::string_view start) {
  constexpr std::string_view index_end = "\x57\xfb\x80\x8b\x24\x75\x47\xdb";
  return file.text_at(std::max<std::int64_t>(file.size() - 8, 0), 8) == index_end ||
         file.path().extension().string().starts_with(".data-") ||
         (is_text(start) && first_word(start) == "model_checkpoint_path");
}

/// What a file is that people take for a graph, and how to make one of it. Nothing for any other.
std::string advice_on_file(const detail::InputFile& file, std::string_view start) {
  const std::string_view word = is_text(start) ? first_word(start) : "";
  const std::string_view identifier = start.substr(std::min<std::size_t>(start.size(), 4), 4);
  const detail::FileKind kind = detail::file_kind(start);
  if (is_saved_model(start) || word == "saved_model_schema_version") return std::string{freezing_a_saved_model};
  if (word == "node" || word == "library") return std::string{converting_text};
  if (is_meta_graph(start) || word == "meta_info_def" || is_checkpoint_part(file, start)) {
    return detail::format("it is part of a TensorFlow checkpoint, {}", freezing_a_checkpoint);
  }
  if (identifier == "TFL3") {
    return "it is a TensorFlow Lite model. Use the model that it was made from, or convert it to ONNX with tf2onnx";
  }
  if (identifier == "ORTM") return "it is in ONNX Runtime's own format. Use the .onnx file that it was made from";
  if (kind == detail::FileKind::hdf5 || (kind == detail::FileKind::zip && file.path().extension() == ".keras")) {
    return std::string{freezing_keras};
  }
  return {};
}

/// The same for a folder, and for the stem that a checkpoint's files share.
std::string advice_on_path(const std::filesystem::path& path) {
  std::error_code ignored;
  const auto exists = [&](const std::filesystem::path& other) { return std::filesystem::exists(other, ignored); };
  if (exists(path / "saved_model.pb") || exists(path / "saved_model.pbtxt")) return std::string{freezing_a_saved_model};
  if (exists(path / "checkpoint") || (!exists(path) && exists(path.string() + ".index"))) {
    return detail::format("it is a TensorFlow checkpoint, {}", freezing_a_checkpoint);
  }
  return {};
}

}  // namespace

Model read_model(const std::filesystem::path& file, const Example& constants) {
  constexpr std::string_view expected = "an ONNX model or a frozen TensorFlow graph";
  const auto refuse_with = [&](const std::string& advice) {
    if (!advice.empty()) fail<InputError>("'{}' is not {}: {}", file, expected, advice);
  };
  refuse_with(advice_on_path(file));
  const detail::InputFile input{file};
  const std::string start = input.text_at(0, telling_bytes);
  refuse_with(advice_on_file(input, start));
  const bool is_onnx = !is_graph_def(start);
  if (is_text(start) || (is_onnx && !may_be_onnx(start))) {
    detail::FileStream stream{input};
    detail::fail_foreign(stream, expected);
  }
  if (input.size() > largest_graph_file) refuse_with("it is larger than the 2 GiB that protobuf allows");
  const std::string bytes = input.text_at(0, static_cast<std::size_t>(input.size()));
  try {
    return is_onnx ? read_onnx(bytes, file.parent_path()) : read_graph_def(bytes, constants);
  } catch (const InputError& error) {
    fail<InputError>("{}: {}", file, error.what());
  }
}

NodeModules read_modules(const std::filesystem::path& file, const Model& model) {
  const auto is_named_by_pytorch = [](const Node& node) { return node.name.starts_with("node_"); };
  if (!model.format.starts_with("ONNX") || std::ranges::none_of(model.nodes, is_named_by_pytorch)) return {};
  const detail::InputFile input{file};
  const std::string bytes = input.text_at(0, static_cast<std::size_t>(input.size()));
  try {
    return read_onnx_modules(bytes);
  } catch (const InputError& error) {
    fail<InputError>("{}: {}", file, error.what());
  }
}

}  // namespace renshu::graph

bool renshu::is_graph_file(const std::filesystem::path& path) {
  std::error_code ignored;
  const auto holds = [&](const char* name) { return std::filesystem::exists(path / name, ignored); };
  if (std::filesystem::is_directory(path, ignored)) {
    return (holds("saved_model.pb") || holds("saved_model.pbtxt")) && !holds("config.json");
  }
  const bool is_named_so = path.extension() == ".onnx" || path.extension() == ".pb" || path.extension() == ".pbtxt";
  if (is_named_so || !std::filesystem::is_regular_file(path, ignored)) return is_named_so;
  const detail::InputFile file{path};
  const std::string start = file.text_at(0, graph::telling_bytes);
  if (detail::file_kind(start) != detail::FileKind::unknown || graph::is_text(start)) return false;
  return (start.starts_with('\x08') || graph::is_graph_def(start)) && !graph::is_checkpoint_part(file, start);
}
