// What the ONNX reader makes of odd and damaged files, and what the writer makes of odd models.

#include <fstream>
#include <random>

#include <renshu/core/files.hpp>
#include <renshu/graph/session.hpp>
#include <renshu/tensor/creation.hpp>

#include "core/front/folders.hpp"
#include "graph/load.hpp"
#include "graph/onnx/draft.hpp"
#include "graph/onnx/element_types.hpp"
#include "graph/onnx/tensor_proto.hpp"
#include "graph/onnx/writer.hpp"
#include "graph/readers.hpp"
#include "graph/sketch.hpp"
#include "graph/weights.hpp"
#include "support/files.hpp"
#include "support/matchers.hpp"
#include "support/memory.hpp"

// In the reader's namespace, for its field numbers.
namespace renshu::graph::onnx {
namespace {

using testing::fixture;
using testing::same_bits;
using testing::ScratchFolder;
using testing::throws;
using Names = std::vector<std::string>;

constexpr std::int64_t float_code = 1;
constexpr std::int64_t int8_code = 3;

Draft node_proto(std::string_view op, const Names& inputs, const Names& outputs = {"y"}) {
  Draft proto;
  for (const std::string& name : inputs) proto.text(node_input, name);
  for (const std::string& name : outputs) proto.text(node_output, name);
  return proto.text(node_op_type, op);
}

Draft attribute_proto(std::string_view name, Field field) {
  return Draft{}.text(attribute_name, name).integer(attribute_type, attribute_type_of(field));
}

Draft integer_proto(std::string_view name, std::int64_t number) {
  return attribute_proto(name, attribute_int).integer(attribute_int, number);
}

Draft tensor_proto(std::int64_t code, const std::vector<std::int64_t>& sizes) {
  Draft proto;
  for (const std::int64_t size : sizes) proto.integer(tensor_dims, size);
  return proto.integer(tensor_data_type, code).text(tensor_name, "w");
}

Draft value_proto(std::string_view name) { return Draft{}.text(value_name, name); }

/// Its output is "y".
Draft graph_proto(const std::vector<Draft>& nodes, const Names& inputs = {"x"}) {
  Draft proto;
  for (const Draft& node : nodes) proto.child(graph_node, node);
  for (const std::string& name : inputs) proto.child(graph_input, value_proto(name));
  return proto.child(graph_output, value_proto("y"));
}

Draft model_proto(const Draft& body, std::int64_t opset = 18) {
  return Draft{}
      .integer(model_ir_version, 8)
      .child(model_graph, body)
      .child(model_opset_import, Draft{}.integer(opset_version, opset));
}

/// From "x" to "y".
Draft function_proto(std::string_view name, const std::vector<Draft>& nodes) {
  Draft proto;
  for (const Draft& node : nodes) proto.child(function_node, node);
  return proto.text(function_name, name).text(function_input, "x").text(function_output, "y");
}

class OnnxFile : public ::testing::Test {
 protected:
  Session load(const Draft& model, const GraphOptions& options = {}) const {
    write_file(file, model.bytes());
    return Session{file, options};
  }

  ::testing::AssertionResult is_refused(const Draft& model, Names parts) const {
    parts.push_back(file.string());
    return throws<InputError>([&] { load(model); }, parts);
  }

  /// A model whose output is two floats of external data.
  static Draft external(std::string_view location, std::string_view offset = "0", std::int64_t count = 2) {
    Draft weight = tensor_proto(float_code, {count});
    weight.entry(tensor_external_data, "location", location).entry(tensor_external_data, "offset", offset);
    weight.integer(tensor_data_location, external_location);
    return model_proto(graph_proto({node_proto("Identity", {"w"})}, {}).child(graph_initializer, weight));
  }

  Model written_and_read(const Model& model) const {
    write_onnx(model, file);
    return load_model(file, {});
  }

  const std::string one_two_three{"\0\0\x80\x3f\0\0\0\x40\0\0\x40\x40", 12};
  ScratchFolder folder;
  std::filesystem::path file = folder / "model/net.onnx";
};

TEST(OnnxTensor, IsReadFromEachTypedField) {
  const auto read = [](const Draft& proto) { return read_onnx_tensor(proto.bytes()); };
  const auto pair_of = [&](DType dtype, Field field, std::int64_t first, std::int64_t second) {
    return read(tensor_proto(onnx_code(dtype), {2}).integer(field, first).integer(field, second));
  };
  EXPECT_TRUE(same_bits(pair_of(DType::i64, tensor_int64_data, -1, 1LL << 40), tensor({-1, 1LL << 40})));
  EXPECT_TRUE(same_bits(pair_of(DType::i32, tensor_int32_data, -7, 300), tensor({-7, 300}, DType::i32)));
  EXPECT_TRUE(same_bits(pair_of(DType::u8, tensor_int32_data, 255, 1), tensor({255, 1}, DType::u8)));
  EXPECT_TRUE(same_bits(pair_of(DType::boolean, tensor_int32_data, 0, 5), tensor({false, true})));
  EXPECT_TRUE(same_bits(pair_of(DType::f16, tensor_int32_data, 0x3c00, 0xc000), tensor({1, -2}, DType::f16)));
  EXPECT_TRUE(same_bits(pair_of(DType::bf16, tensor_int32_data, 0x3f80, 0xc000), tensor({1, -2}, DType::bf16)));
  EXPECT_TRUE(same_bits(read(tensor_proto(float_code, {}).real(tensor_float_data, 0.5)), tensor(0.5)));
  const std::string two{"\0\0\0\0\0\0\0\x40", 8};
  EXPECT_TRUE(same_bits(read(tensor_proto(11, {1}).text(tensor_double_data, two)), tensor({2}, DType::f64)));
  EXPECT_EQ(read(tensor_proto(float_code, {3, 0})).shape(), (Shape{3, 0}));
}

TEST(OnnxTensor, IsRefusedBeforeItIsAllocated) {
  const auto is_refused = [](const Draft& proto, const Names& parts) {
    return throws<InputError>([&] { read_onnx_tensor(proto.bytes()); }, parts);
  };
  EXPECT_TRUE(is_refused(tensor_proto(float_code, {1LL << 40}).text(tensor_raw_data, "abcd"), {"'w'", "4 bytes"}));
  EXPECT_TRUE(is_refused(tensor_proto(float_code, {1LL << 40, 1LL << 40}), {"impossible"}));
  EXPECT_TRUE(is_refused(tensor_proto(float_code, {-1}), {"impossible"}));
  EXPECT_TRUE(is_refused(tensor_proto(float_code, {1}).text(tensor_float_data, "abc"), {"real number"}));
  EXPECT_TRUE(is_refused(tensor_proto(float_code, std::vector<std::int64_t>(9, 1)), {"9 axes"}));
  EXPECT_TRUE(is_refused(tensor_proto(int8_code, {}), {"int8"}));
  EXPECT_TRUE(is_refused(tensor_proto(float_code, {}).integer(tensor_data_location, 1), {"another file"}));
}

TEST_F(OnnxFile, TellsItsInputsAndMetadata) {
  Draft shape;
  shape.child(shape_axis, Draft{}.text(axis_name, "batch"));
  for (const std::int64_t size : {-1, 3}) shape.child(shape_axis, Draft{}.integer(axis_size, size));
  const Draft type = Draft{}.integer(tensor_type_element, float_code).child(tensor_type_shape, shape);
  Draft body = graph_proto({node_proto("Relu", {"x"})}, {});
  body.child(graph_input, value_proto("x").child(value_type, Draft{}.child(type_tensor, type)));
  const GraphInfo info = load(model_proto(body, 99).entry(model_metadata, "labels", "猫")).info();
  EXPECT_EQ(info.format, "ONNX opset 99");
  EXPECT_EQ(to_string(info.inputs.at(0)), "x: f32 [batch, ?, 3]");
  EXPECT_EQ(info.metadata.at("labels"), "猫");
}

TEST_F(OnnxFile, LetsAnInitializerThatIsAnInputBeFed) {
  Draft body = graph_proto({node_proto("Neg", {"w"})}, {"w"});
  const Session session =
      load(model_proto(body.child(graph_initializer, tensor_proto(float_code, {}).real(tensor_float_data, 2))));
  EXPECT_TRUE(session.info().inputs.empty());
  EXPECT_EQ(session.run({})[0].item(), -2);
  EXPECT_EQ(session.run({{"w", 5.0}})[0].item(), -5);
}

TEST_F(OnnxFile, MayListItsNodesInAnyOrder) {
  const Draft halves = attribute_proto("value_floats", attribute_floats).real(attribute_floats, 0.5);
  const Draft constant = node_proto("Constant", {}, {"c"}).child(node_attribute, halves);
  const Draft body = graph_proto({node_proto("Mul", {"a", "c"}), node_proto("Neg", {"x"}, {"a"}), constant});
  EXPECT_TRUE(same_bits(load(model_proto(body)).run(tensor({3.0}))[0], tensor({-1.5})));
}

TEST_F(OnnxFile, ListsAllThatCannotRunButOnlyWhereItIsNeeded) {
  Draft body = graph_proto({
      node_proto("Relu", {"x"}, {"fine"}),
      node_proto("Relu", {"x"}, {"a"}).text(node_domain, "com.example").text(node_name, "foreign"),
      node_proto("Conv", {"x", "x"}, {"b"}).text(node_domain, "renshu"),
      node_proto("renshu.Linear", {"x", "x"}, {"c"}),
      node_proto("Loop", {"x"}, {"d"}).child(node_attribute, attribute_proto("body", attribute_graph)),
      node_proto("Cast", {"x"}, {"e"}).child(node_attribute, integer_proto("to", 8)),
      node_proto("Sum", {"a", "b", "c", "d", "e", "w", "list", "sparse"}),
  });
  body.child(graph_initializer, tensor_proto(int8_code, {}));
  body.child(graph_sparse_initializer, Draft{}.child(sparse_tensor_values, Draft{}.text(tensor_name, "sparse")));
  body.child(graph_input, value_proto("list").child(value_type, Draft{}.child(type_sequence, {})));
  EXPECT_TRUE(is_refused(model_proto(body),
                         {"com.example.Relu is not supported: node 'foreign'", "renshu.Conv is not supported",
                          "renshu.Linear is not supported", "Loop is not supported: node 'd'", "element type string",
                          "element type int8: 'w'", "is a sequence: 'list'", "is a sparse tensor"}));
  EXPECT_EQ(load(model_proto(body), {.outputs = {"fine"}}).run(tensor(-1.0))[0].item(), 0);
}

TEST_F(OnnxFile, BroadcastsAlongAnAxisBeforeOpset7) {
  const auto model_of = [&](const Draft& node, bool has_rank) {
    Draft body = graph_proto(
        {node_proto("Flatten", {"x"}, {"rows"}), node_proto("Identity", {has_rank ? "rows" : "x"}, {"a"}), node});
    return model_proto(
        body.child(graph_initializer, tensor_proto(float_code, {3}).text(tensor_raw_data, one_two_three)), 6);
  };
  Draft add = node_proto("Add", {"a", "w"});
  add.child(node_attribute, integer_proto("broadcast", 1)).child(node_attribute, integer_proto("axis", 0));
  EXPECT_TRUE(same_bits(load(model_of(add, true)).run(zeros({3, 3}))[0].select(1, 0), tensor({1.0, 2.0, 3.0})));
  EXPECT_TRUE(is_refused(model_of(add, false), {"Add is not supported in opset 6", "ranks"}));
}

TEST_F(OnnxFile, RefusesOldTrainingModesAndGivesDropoutsMaskItsOldType) {
  const Draft norm = node_proto("BatchNormalization", Names(5, "x"), {"y", "mean", "variance"});
  EXPECT_TRUE(is_refused(model_proto(graph_proto({norm}), 9), {"opset 9 in training mode"}));
  const Draft dropout = graph_proto({node_proto("Dropout", {"x"}, {"kept", "y"})});
  EXPECT_TRUE(is_refused(model_proto(graph_proto({node_proto("Dropout", {"x"})}), 6), {"in training mode"}));
  EXPECT_TRUE(same_bits(load(model_proto(dropout, 7)).run(zeros({2}, DType::f64))[0], ones({2}, DType::f64)));
}

TEST_F(OnnxFile, RefusesUnsoundWiring) {
  const auto has = [&](const std::vector<Draft>& nodes, const Names& parts) {
    return is_refused(model_proto(graph_proto(nodes)), parts);
  };
  EXPECT_TRUE(has({node_proto("Neg", {"a"}), node_proto("Abs", {"y"}, {"a"})}, {"cycle"}));
  EXPECT_TRUE(has({node_proto("Neg", {"ghost"})}, {"'ghost', which nothing makes"}));
  EXPECT_TRUE(has({node_proto("Neg", {"x"}), node_proto("Abs", {"x"})}, {"'y' is made twice"}));
  EXPECT_TRUE(has({node_proto("Constant", {})}, {"at byte", "a Constant needs one value"}));
  const Draft axis = integer_proto("axis", 0);
  EXPECT_TRUE(has({node_proto("Softmax", {"x"}).child(node_attribute, axis).child(node_attribute, axis)}, {"twice"}));
}

TEST_F(OnnxFile, LimitsNesting) {
  const auto nested = [](int depth) {
    const Draft plain = Draft{}.child(graph_output, value_proto("x"));
    Draft node = node_proto("Not", {"x"});
    for (int level = 0; level < depth; ++level) {
      const Draft inner =
          attribute_proto("then_branch", attribute_graph).child(attribute_graph, graph_proto({node}, {}));
      node = node_proto("If", {"x"}).child(node_attribute, inner);
      node.child(node_attribute, attribute_proto("else_branch", attribute_graph).child(attribute_graph, plain));
    }
    return model_proto(graph_proto({node}));
  };
  EXPECT_FALSE(load(nested(32)).run(tensor(true))[0].item<bool>());
  EXPECT_TRUE(is_refused(nested(33), {"at byte", "nested more than 32 deep"}));
  const Draft call = node_proto("Again", {"x"});
  EXPECT_TRUE(is_refused(model_proto(graph_proto({call})).child(model_function, function_proto("Again", {call})),
                         {"calls itself"}));
}

TEST_F(OnnxFile, LimitsNodesAndWhatFunctionsGrowInto) {
  Draft crowd;
  for (int i = 0; i <= 500'000; ++i) crowd.text(graph_node, "");
  EXPECT_TRUE(is_refused(model_proto(crowd), {"more than 500,000 nodes"}));

  Draft doubling = model_proto(graph_proto({node_proto("F30", {"x"})}));
  doubling.child(model_function,
                 function_proto("F0", {node_proto("Neg", {"x"}).text(node_name, std::string(100'000, 'n'))}));
  for (int level = 1; level <= 30; ++level) {
    const std::string lower = 'F' + std::to_string(level - 1);
    doubling.child(model_function, function_proto('F' + std::to_string(level),
                                                  {node_proto(lower, {"x"}, {"a"}), node_proto(lower, {"a"})}));
  }
  EXPECT_TRUE(is_refused(doubling, {"bytes of functions"}));
}

TEST_F(OnnxFile, ReadsExternalDataInAndBelowItsFolder) {
  write_file(folder / "model/parts/重み.bin", one_two_three);
  std::filesystem::create_symlink("parts/重み.bin", folder / "model/link");
  EXPECT_TRUE(same_bits(load(external("./parts/重み.bin", "4")).run({})[0], tensor({2.0, 3.0})));
  EXPECT_TRUE(same_bits(load(external("link")).run({})[0], tensor({1.0, 2.0})));

  EXPECT_TRUE(is_refused(external("absent"), {"tensor 'w'", "'absent'", "beside the model"}));
  EXPECT_TRUE(is_refused(external("parts"), {"parts"}));
  EXPECT_TRUE(is_refused(external("link", "5"), {"truncated", "12 bytes"}));
  EXPECT_TRUE(is_refused(external("link", "9223372036854775807"), {"truncated"}));
  EXPECT_TRUE(is_refused(external("link", "0", 1LL << 40), {"truncated"}));
  for (const char* offset : {"-4", "4x", "", "99999999999999999999"}) {
    EXPECT_TRUE(is_refused(external("link", offset), {"no count of bytes"}));
  }
}

TEST_F(OnnxFile, ReadsNoExternalDataFromElsewhere) {
  make_folder(folder / "model");
  write_file(folder / "model2/secret", one_two_three);
  write_file(folder / "blobs/secret", one_two_three);
  std::filesystem::create_symlink("../model2/secret", folder / "model/link");
  std::filesystem::create_symlink("../blobs/secret", folder / "model/blob");
  std::filesystem::create_directory_symlink("../model2", folder / "model/door");
  for (const std::string& path : Names{"../model2/secret", "door/../model2/secret", folder / "model2/secret"}) {
    EXPECT_TRUE(is_refused(external(path), {"not a plain path"}));
  }
  for (const char* path : {"link", "blob", "door/secret"}) EXPECT_TRUE(is_refused(external(path), {"leads out"}));
  for (const std::string& path : Names{"", {"link\0x", 6}}) EXPECT_TRUE(is_refused(external(path), {"no file name"}));
}

TEST_F(OnnxFile, FollowsTheLinksOfTheHubCache) {
  const std::filesystem::path snapshot = folder / "snapshots/main/onnx";
  make_folder(snapshot);
  write_file(folder / "blobs/1", external("net.data").bytes());
  write_file(folder / "blobs/2", one_two_three);
  std::filesystem::create_symlink("../../../blobs/1", snapshot / "net.onnx");
  std::filesystem::create_symlink("../../../blobs/2", snapshot / "net.data");
  EXPECT_TRUE(same_bits(Session{snapshot / "net.onnx"}.run({})[0], tensor({1.0, 2.0})));
}

TEST(OnnxDamage, EveryTruncationIsRefused) {
  for (const char* name : {"onnx/branches-and-functions.onnx", "onnx/upsampler-ts-9.onnx"}) {
    const std::string whole = read_file(fixture(name));
    for (std::size_t size = 0; size < whole.size(); ++size) {
      ASSERT_TRUE(throws<InputError>([&] {
        Model model = read_onnx(whole.substr(0, size), {});
        prepare_model(model, {});
      })) << name
          << " cut to " << size;
    }
    EXPECT_TRUE(throws<InputError>([&] { read_onnx(whole.substr(0, 500), {}); }, {"truncated", "at byte"}));
  }
}

TEST_F(OnnxFile, RunsOrIsRefusedWhateverByteChanges) {
  const testing::MemoryRoom room{256 * testing::mebibyte};
  make_folder(file.parent_path());
  std::mt19937 random{6};
  int runs = 0;
  int refusals = 0;
  for (const std::string name : {"branches-and-functions", "spellings-7", "spellings-11", "spellings-18"}) {
    const std::string whole = read_file(fixture("onnx/" + name + ".onnx"));
    for (int round = 0; round < 120; ++round) {
      std::string bytes = whole;
      char& byte = bytes[random() % bytes.size()];
      byte = static_cast<char>(round % 2 == 0 ? random() : static_cast<unsigned char>(byte) ^ 1U);
      std::ofstream{file, std::ios::binary} << bytes;  // without waiting for the disk
      try {
        Session{file}.run(ones({1, 4, 3, 4}));
        ++runs;
      } catch (const Error&) {
        ++refusals;
      }
    }
  }
  EXPECT_GT(runs, 10);
  EXPECT_GT(refusals, 240);
}

TEST_F(OnnxFile, IsWrittenWithUniqueNamesAndOnlyWhatIsUsed) {
  testing::Sketch sketch;
  const ValueId x = sketch.input("x", ones({2}));
  const ValueId weight = sketch.weight("y", tensor({1.0, 2.0}));
  sketch.weight("idle", ones({1000}));
  const ValueId sum = sketch.named("y", sketch.node("Add", {sketch.node("Neg", {sketch.node("Neg", {x})}), weight}));
  sketch.model.outputs = {sum, sum, x, sketch.list({7})};
  sketch.model.metadata["key"] = "text";

  const Model read = written_and_read(sketch.model);
  EXPECT_EQ(read.metadata, sketch.model.metadata);
  EXPECT_LT(file_size(file), 1000U);
  const Example results = Session{file}.run(tensor({10.0, 20.0}));
  EXPECT_TRUE(same_bits(results["y"], tensor({11.0, 22.0})));
  EXPECT_TRUE(same_bits(results[1], results["y"]));
  EXPECT_TRUE(same_bits(results["x"], tensor({10.0, 20.0})));
  EXPECT_TRUE(same_bits(results["output"], tensor({7})));
  EXPECT_NE(read.nodes[0].name, read.nodes[1].name);

  const std::string first = read_file(file);
  write_onnx(sketch.model, file);
  EXPECT_EQ(read_file(file), first);
}

TEST_F(OnnxFile, IsWrittenSoThatLiteralsStayUntrained) {
  testing::Sketch sketch;
  const ValueId product = sketch.node("MatMul", {sketch.input("x", ones({1, 2})), sketch.weight("w", eye(2))});
  const ValueId shifted = sketch.node("Add", {product, sketch.literal(tensor({1.0, 2.0}))});
  sketch.output("y", sketch.node("Mul", {shifted, sketch.number(3)}));
  const Model read = written_and_read(sketch.model);
  const std::vector<ValueId> parameters = find_weights(read).parameters;
  ASSERT_EQ(parameters.size(), 1U);
  EXPECT_EQ(read.values[parameters[0]].info.name, "w");
}

TEST_F(OnnxFile, IsWrittenWithItsLargeTensorsBesideItBeyondALimit) {
  testing::Sketch sketch;
  const Tensor strided = randn({30, 20}).transpose();
  sketch.output("a", sketch.weight("a", strided));
  sketch.output("b", sketch.weight("b", arange(300)));
  write_onnx(sketch.model, file, 4800);
  EXPECT_FALSE(exists(folder / "model/net.onnx.data"));
  write_onnx(sketch.model, file, 4799);
  EXPECT_EQ(file_size(folder / "model/net.onnx.data"), 4096U + 2400U);
  const Example results = Session{file}.run({});
  EXPECT_TRUE(same_bits(results["a"], strided));
  EXPECT_TRUE(same_bits(results["b"], arange(300)));
}

TEST_F(OnnxFile, IsWrittenInTheOldestFormatThatHasItsOpset) {
  testing::Sketch sketch;
  sketch.output("y", sketch.number(1));
  for (const auto& [opset, format] : {std::pair{18, 8}, {20, 9}, {22, 10}, {23, 11}, {24, 12}, {27, 13}, {29, 14}}) {
    sketch.model.opset = opset;
    EXPECT_EQ(written_and_read(sketch.model).opset, opset);
    EXPECT_EQ(Message{read_file(file)}.integer(model_ir_version), format);
  }
}

TEST_F(OnnxFile, IsLeftAloneByAModelThatOnnxCannotExpress) {
  write_file(file, "before");
  testing::Sketch sketch;
  const ValueId x = sketch.input("x", ones({2}));
  sketch.output("y", sketch.node("renshu.Linear", {x, x}));
  EXPECT_TRUE(throws<ArgumentError>([&] { write_onnx(sketch.model, file); }, {"no operator", "renshu.Linear"}));
  sketch.model.nodes[0].op = "Add";
  sketch.model.values[x].info.dtype.reset();
  EXPECT_TRUE(throws<ArgumentError>([&] { write_onnx(sketch.model, file); }, {"dtype of the input 'x'"}));
  EXPECT_EQ(read_file(file), "before");
}

}  // namespace
}  // namespace renshu::graph::onnx
