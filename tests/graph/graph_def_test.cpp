// GraphDefs that are damaged, hostile or beyond us, and files that are taken for one.

#include <map>

#include <protozero/pbf_writer.hpp>

#include <renshu/core/files.hpp>
#include <renshu/graph/session.hpp>
#include <renshu/tensor/creation.hpp>

#include "graph/load.hpp"
#include "graph/readers.hpp"
#include "support/files.hpp"
#include "support/matchers.hpp"

namespace renshu::testing {
namespace {

std::string pb_text(std::uint32_t field, const std::string& text) {
  std::string bytes;
  protozero::pbf_writer{bytes}.add_string(field, text);
  return bytes;
}

std::string pb_number(std::uint32_t field, std::int64_t number) {
  std::string bytes;
  protozero::pbf_writer{bytes}.add_int64(field, number);
  return bytes;
}

std::string pb_list(const std::vector<std::int64_t>& numbers) {
  std::string list;
  for (const std::int64_t number : numbers) list += pb_number(3, number);
  return pb_text(1, list);
}

/// `field` is 1 in a graph and 3 in a function.
std::string pb_node(const std::string& name, const std::string& op, const std::vector<std::string>& inputs = {},
                    const std::map<std::string, std::string>& attributes = {}, std::uint32_t field = 1) {
  std::string node = pb_text(1, name) + pb_text(2, op);
  for (const std::string& input : inputs) node += pb_text(3, input);
  for (const auto& [key, value] : attributes) node += pb_text(5, pb_text(1, key) + pb_text(2, value));
  return pb_text(field, node);
}

std::string pb_input(const std::string& name = "x", std::int64_t type = 1) {
  return pb_node(name, "Placeholder", {}, {{"dtype", pb_number(6, type)}});
}

std::string pb_int32s(const std::vector<std::int64_t>& shape, const std::string& elements) {
  std::string dims;
  for (const std::int64_t size : shape) dims += pb_text(2, pb_number(1, size));
  return pb_node("c", "Const", {}, {{"value", pb_text(8, pb_number(1, 3) + pb_text(2, dims) + elements)}});
}

std::string pb_call(const std::string& name, const std::string& function, std::uint32_t field) {
  return pb_node(name, "PartitionedCall", {"x"}, {{"f", pb_text(10, pb_text(1, function))}}, field);
}

/// A function of x that returns it.
std::string pb_function(const std::string& name, const std::string& nodes) {
  const std::string signature = pb_text(1, name) + pb_text(2, pb_text(1, "x")) + pb_text(3, pb_text(1, "y"));
  return pb_text(2, pb_text(1, pb_text(1, signature) + nodes + pb_text(4, pb_text(1, "y") + pb_text(2, "x"))));
}

class GraphDefFile : public ::testing::Test {
 protected:
  Session load(const std::string& bytes, const GraphOptions& options = {}, const std::string& name = "model.pb") {
    write_file(folder / name, bytes);
    return Session{folder / name, options};
  }

  ::testing::AssertionResult is_refused(const std::string& bytes, const std::string& cause,
                                        const std::string& name = "model.pb") {
    return throws<InputError>([&] { load(bytes, {}, name); }, {name, cause});
  }

  ScratchFolder folder;
};

TEST_F(GraphDefFile, IsRefusedIfItsEdgesAreUnsound) {
  EXPECT_TRUE(is_refused(pb_node("a", "Relu", {"b"}) + pb_node("b", "Relu", {"a"}), "cycle"));
  EXPECT_TRUE(is_refused(pb_input() + pb_node("a", "Relu", {"x", "^a"}), "cycle"));
  EXPECT_TRUE(is_refused(pb_node("a", "Relu", {"b"}), "node 'a' needs 'b'"));
  EXPECT_TRUE(is_refused(pb_input() + pb_input(), "two nodes are named 'x'"));
  EXPECT_TRUE(is_refused(pb_input() + pb_node("a", "Relu", {"x:1"}), "output of Placeholder"));
  for (const char* input : {"x:", "x:-1", "x:99999999999", "x:0a"}) {
    EXPECT_TRUE(is_refused(pb_input() + pb_node("a", "Relu", {input}), "no output of a node"));
  }
  EXPECT_TRUE(is_refused(pb_input() + pb_node("a", ""), "lacks a name or an op"));
  EXPECT_TRUE(is_refused(pb_input(std::string(2000, 'x')), "more than 1024 bytes"));
}

TEST_F(GraphDefFile, MayHaveALongChainInAnyOrder) {
  constexpr int length = 20'000;
  std::string bytes;
  for (int i = length; i > 0; --i) bytes += pb_node(std::to_string(i), "Identity", {std::to_string(i - 1)});
  EXPECT_EQ(load(bytes + pb_input("0")).run(full({}, 3))[0].item(), 3);
}

TEST_F(GraphDefFile, IsRefusedIfItsFunctionsNeverEnd) {
  const std::string start = pb_input() + pb_call("y", "0", 1);
  EXPECT_TRUE(is_refused(start, "calls '0', which the file lacks"));
  EXPECT_TRUE(is_refused(start + pb_function("0", pb_call("again", "0", 3)), "32 deep"));
  std::string doubling = start + pb_function("30", "");
  for (int i = 0; i < 30; ++i) {
    const std::string next = std::to_string(i + 1);
    doubling += pb_function(std::to_string(i), pb_call("a", next, 3) + pb_call("b", next, 3));
  }
  EXPECT_TRUE(is_refused(doubling, "250,000 nodes"));
}

TEST_F(GraphDefFile, HasItsTensorsChecked) {
  const std::string output = pb_node("y", "Identity", {"c"});
  EXPECT_TRUE(
      near(load(pb_int32s({5}, pb_number(7, 4) + pb_number(7, -2)) + output).run({})[0], tensor({4, -2, -2, -2, -2})));
  EXPECT_TRUE(near(load(pb_int32s({2}, "") + output).run({})[0], zeros({2})));
  EXPECT_TRUE(is_refused(pb_int32s({2}, pb_text(4, "abcd")) + output, "has 4 bytes"));
  EXPECT_TRUE(is_refused(pb_int32s({1}, pb_number(7, 1) + pb_number(7, 1)) + output, "more elements"));
  EXPECT_TRUE(is_refused(pb_int32s({-1}, "") + output, "shape is not known"));
  EXPECT_TRUE(is_refused(pb_int32s({1LL << 40, 1LL << 40}, "") + output, "512 MiB"));
  EXPECT_TRUE(is_refused(pb_int32s(std::vector<std::int64_t>(9, 1), "") + output, "more than 8 axes"));
  EXPECT_TRUE(is_refused(pb_input() + pb_int32s({2}, pb_number(7, 1 << 20)) + pb_node("f", "Fill", {"c", "c"}) +
                             pb_node("y", "Transpose", {"x", "f"}),
                         "Transpose is malformed"));
}

TEST_F(GraphDefFile, NeverHasAnAttributeIgnored) {
  const auto is_node_refused = [&](const std::string& op, const std::map<std::string, std::string>& attributes,
                                   const std::string& cause) {
    return is_refused(pb_input() + pb_node("y", op, {"x"}, attributes), cause);
  };
  EXPECT_TRUE(is_node_refused("Relu", {{"leak", pb_number(3, 1)}}, "the attribute 'leak': node 'y'"));
  EXPECT_TRUE(is_node_refused("Cast", {{"DstT", pb_number(6, 6)}}, "element type int8"));
  EXPECT_TRUE(is_node_refused("Cast", {{"DstT", pb_number(6, 19)}, {"Truncate", pb_number(5, 1)}}, "Truncate"));
  EXPECT_TRUE(is_node_refused("LeakyRelu", {{"alpha", pb_number(3, 1)}}, "wrong type"));
  EXPECT_TRUE(is_node_refused("MaxPool", {{"ksize", pb_list({1, 1, 1, 2})}}, "across images or channels"));
  EXPECT_TRUE(is_node_refused("MaxPool", {{"ksize", pb_list({1, 0, 1, 1})}}, "0 among its ksize"));
  EXPECT_TRUE(is_node_refused("DepthToSpace", {{"data_format", pb_text(2, "NCHW_VECT_C")}}, "NCHW_VECT_C"));
  EXPECT_TRUE(is_node_refused("Add", {}, "takes 2 inputs, not 1"));
}

TEST_F(GraphDefFile, NeedsItsTrainingFlagFixed) {
  const std::string bytes = pb_input() + pb_input("phase", 10) + pb_node("s", "Switch", {"x", "phase"}) +
                            pb_node("off", "Neg", {"s"}) + pb_node("on", "Identity", {"s:1"}) +
                            pb_node("y", "Merge", {"off", "on"}) + pb_node("side", "Identity", {"y:1"}) +
                            pb_node("out", "Identity", {"y"});
  EXPECT_TRUE(is_refused(bytes, "fix 'phase' as a constant"));
  for (const bool phase : {false, true}) {
    const Example results = load(bytes, {.constants = {{"phase:0", phase}}}).run(full({}, 3));
    EXPECT_EQ(results["out"].item(), phase ? 3 : -3);
    EXPECT_EQ(results["side"].item<bool>(), phase);
  }
  EXPECT_TRUE(throws<InputError>([&] { load(bytes, {.outputs = {"on"}, .constants = {{"phase", false}}}); },
                                 {"branch that is not taken"}));
}

TEST_F(GraphDefFile, IsRefusedOrLoadedWhereverItIsDamaged) {
  for (const char* name : {"graph_def/if.pb", "graph_def/branches.pb", "graph_def/keras2.pb"}) {
    const std::string sound = read_file(fixture(name));
    EXPECT_TRUE(is_refused(sound.substr(0, sound.size() - 1), "truncated"));
    int refusals = 0;
    for (std::size_t i = 0; i < 300; ++i) {
      std::string bytes = sound;
      char& byte = bytes[i * 7919 % bytes.size()];
      byte = static_cast<char>(byte ^ (1 << i % 8));
      try {
        graph::Model model = graph::read_graph_def(bytes, {});
        graph::prepare_model(model, {});
      } catch (const InputError&) {
        ++refusals;
      }
    }
    EXPECT_GT(refusals, 100) << name;
  }
}

TEST_F(GraphDefFile, IsToldFromWhatIsTakenForOne) {
  const std::string meta = read_file(fixture("graph_def/start.meta"));
  EXPECT_TRUE(is_refused(meta, "import_meta_graph"));
  EXPECT_TRUE(is_refused("\n# mine\nnode {\n  name: \"x\"\n}\n", "text_format.Parse"));
  EXPECT_TRUE(is_refused("model_checkpoint_path: \"model.ckpt\"\n", "part of a TensorFlow checkpoint"));
  EXPECT_TRUE(is_refused("\x01\x02\x57\xfb\x80\x8b\x24\x75\x47\xdb", "checkpoint", "model.ckpt.index"));
  EXPECT_TRUE(is_refused("\x08\x02", "checkpoint", "model.ckpt.data-00000-of-00001"));
  EXPECT_TRUE(throws<InputError>([&] { Session{folder / "model.ckpt"}; }, {"it is a TensorFlow checkpoint"}));
  EXPECT_TRUE(is_refused(std::string("\x1c\0\0\0TFL3", 8), "TensorFlow Lite"));
  EXPECT_TRUE(is_refused("\x89HDF\r\n\x1a\n", "Keras"));
  EXPECT_TRUE(is_refused("PK\x03\x04", "Keras", "model.keras"));
  EXPECT_TRUE(is_refused("PK\x03\x04", "PyTorch", "model.pt"));
  EXPECT_TRUE(is_refused("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"));
  EXPECT_TRUE(is_refused("\n\n<!DOCTYPE html>\n", "HTML page"));
  EXPECT_TRUE(is_refused("\x1f\x8b\x08", "gzipped"));
  EXPECT_TRUE(is_refused("", "empty"));

  EXPECT_TRUE(throws<InputError>([&] { Session{folder.path()}; }, {"folder"}));
  EXPECT_TRUE(is_refused(pb_number(1, 1) + pb_text(2, meta), "SavedModel", "saved_model.pb"));
  EXPECT_TRUE(throws<InputError>([&] { Session{folder.path()}; }, {"SavedModel", "convert_variables_to_constants_v2"}));
  EXPECT_EQ(load(pb_input() + pb_node("y", "Neg", {"x"}), {}, "model.onnx").info().format, "TensorFlow GraphDef");
}

}  // namespace
}  // namespace renshu::testing
