// ONNX's own cases: a folder each, with a model and tensors that go in and must come out.

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <set>
#include <string>

#include <protozero/pbf_reader.hpp>

#include <renshu/core/files.hpp>
#include <renshu/graph/session.hpp>
#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/comparison.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/ops/unary.hpp>

#include "graph/onnx/element_types.hpp"
#include "graph/onnx/tensor_proto.hpp"
#include "graph/operator.hpp"
#include "support/matchers.hpp"
#include "support/test_device.hpp"

namespace renshu::testing {
namespace {

using Messages = std::vector<std::string_view>;

/// The texts or messages at the end of a path of field numbers.
Messages fields_at(Messages found, std::initializer_list<std::uint32_t> path) {
  for (const std::uint32_t number : path) {
    Messages inner;
    for (const std::string_view message : found) {
      for (protozero::pbf_reader reader{message.data(), message.size()}; reader.next(number);) {
        const auto view = reader.get_view();
        inner.emplace_back(view.data(), view.size());
      }
    }
    found = std::move(inner);
  }
  return found;
}

/// What a graph uses, found without the reader under test.
struct CaseContent {
  explicit CaseContent(const Messages& graphs) { add(graphs); }

  std::set<std::string> ops;
  std::set<std::string> unlisted;  ///< The names by which it may be refused.

 private:
  void add(const Messages& graphs) {
    if (graphs.empty()) return;
    for (const std::string_view op : fields_at(graphs, {1, 4})) {
      ops.emplace(op);
      const bool is_translated = op == "Constant" || op == "Scatter" || op == "Upsample";
      if (!is_translated && graph::find_operator(op) == nullptr) unlisted.insert(std::string{op} + " is not supported");
    }
    for (const std::uint32_t side : {11U, 12U}) {
      add_types(fields_at(graphs, {side, 2, 1}), 1);
      if (!fields_at(graphs, {side, 2, 4}).empty()) unlisted.insert("is a sequence");
      if (!fields_at(graphs, {side, 2, 9}).empty()) unlisted.insert("is an optional");
    }
    add_types(fields_at(graphs, {5}), 2);
    add_types(fields_at(graphs, {1, 5, 5}), 2);
    for (const std::string_view attribute : fields_at(graphs, {1, 5})) {
      if (fields_at({attribute}, {1}) == Messages{"to"}) add_types({attribute}, 3);
    }
    add(fields_at(graphs, {1, 5, 6}));
  }

  void add_types(const Messages& messages, std::uint32_t field) {
    for (const std::string_view message : messages) {
      protozero::pbf_reader reader{message.data(), message.size()};
      const std::int64_t code = reader.next(field) ? reader.get_int64() : 1;
      if (!graph::dtype_of_onnx(code)) unlisted.insert("element type " + graph::onnx_type_name(code));
    }
  }
};

/// Whether an error names an operator or a type that the model uses and we do not list, or a limit that we state.
bool is_listed_refusal(const CaseContent& content, const std::string& message) {
  const auto is_named = [&](const std::string& name) { return message.find(name) != std::string::npos; };
  const auto is_beyond_limit = [&](const std::string& op) {
    const graph::Operator* meaning = graph::find_operator(op);
    if (meaning == nullptr || meaning->limits.empty()) return false;
    return is_named('(' + op + "): it is not supported with") ||
           (meaning->limits == "no `seed`" && is_named(op + " is not supported with the attribute 'seed'"));
  };
  return std::ranges::any_of(content.unlisted, is_named) || std::ranges::any_of(content.ops, is_beyond_limit);
}

Tensor case_tensor(std::string bytes) {
  // Older cases store bfloat16 as uint16. A second data type takes the place of the first.
  protozero::pbf_reader reader{bytes};
  if (reader.next(2) && reader.get_int32() == 4) bytes += "\x10\x10";
  return graph::read_onnx_tensor(bytes);
}

std::vector<Tensor> numbered_tensors(const std::filesystem::path& folder, const std::string& stem) {
  std::vector<Tensor> tensors;
  while (true) {
    const std::filesystem::path file = folder / (stem + std::to_string(tensors.size()) + ".pb");
    if (!exists(file)) return tensors;
    tensors.push_back(case_tensor(read_file(file)));
  }
}

void expect_onnx_result(const Tensor& actual, const Tensor& expected, bool is_random) {
  ASSERT_EQ(actual.dtype(), expected.dtype());
  if (is_random) {
    EXPECT_EQ(actual.shape(), expected.shape());
  } else if (!is_floating(expected.dtype())) {
    EXPECT_TRUE(same_bits(actual.to(Device::cpu()), expected));
  } else if (expected.dtype() == DType::bf16) {
    EXPECT_TRUE(near(actual, expected, 2e-2));
  } else {
    EXPECT_TRUE(near(actual, expected, expected.dtype() == DType::f16 ? 2e-3 : 1e-4));
  }
}

void run_node_case(const std::filesystem::path& folder, bool is_random) {
  const Session session{folder / "model.onnx", {.device = test_device()}};
  std::vector<Field> feeds;
  for (const Tensor& input : numbered_tensors(folder / "test_data_set_0", "input_")) {
    feeds.emplace_back("", input.to(test_device()));
  }
  // Four of Debian's cases declare this input as [3, 4], and then give it one element.
  if (feeds.size() == 2 && folder.filename().string().starts_with("test_castlike") && feeds[1].value.numel() == 1 &&
      session.info().inputs[1].shape.value_or(std::vector<Dimension>{}).size() == 2) {
    feeds[1].value = feeds[1].value.expand(feeds[0].value.shape());
  }
  const Example results = session.run(Example{feeds});
  const std::vector<Tensor> expected = numbered_tensors(folder / "test_data_set_0", "output_");
  ASSERT_EQ(results.fields().size(), expected.size());
  for (std::size_t i = 0; i < expected.size(); ++i)
    expect_onnx_result(results.fields()[i].value, expected[i], is_random);
}

TEST(OnnxNodes, EachCasePassesOrIsRefusedForWhatWeDoNotList) {
  const char* named = std::getenv("RENSHU_ONNX_CASES");
  const std::filesystem::path root = named ? named : "/usr/share/libonnx-testdata/data/node";
  if (!named && !exists(root)) GTEST_SKIP() << "ONNX's cases are not in " << root << "; install libonnx-testdata";
  int ran = 0;
  int random = 0;
  int refused = 0;
  for (const auto& entry : std::filesystem::directory_iterator{root}) {
    SCOPED_TRACE(entry.path().filename().string());
    // It counts the part of a window that hangs beyond the padding. ONNX Runtime does not, and gives our answer.
    if (entry.path().filename() == "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True")
      continue;
    const std::string model = read_file(entry.path() / "model.onnx");
    const CaseContent content{fields_at({model}, {7})};
    // Such a case expects one draw of NumPy's.
    const bool is_random = content.ops.contains("RandomUniformLike");
    try {
      run_node_case(entry.path(), is_random);
      ++(is_random ? random : ran);
    } catch (const Error& error) {
      EXPECT_TRUE(is_listed_refusal(content, error.what())) << error.what();
      ++refused;
    }
  }
  RecordProperty("ran", ran);
  RecordProperty("random", random);
  RecordProperty("refused", refused);
  EXPECT_GE(ran, 500);
}

}  // namespace
}  // namespace renshu::testing
