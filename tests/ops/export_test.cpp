#include <map>
#include <set>

#include <renshu/graph/export.hpp>
#include <renshu/graph/session.hpp>

#include "ops/table_fixture.hpp"
#include "support/files.hpp"

// Every op has a case in the table, so a new op without a translation fails here.
namespace renshu::testing {
namespace {

using OnnxExport = TableTest;

/// These cases have their dropout on.
const std::set<std::string> random_cases{"dropout", "residual_layer_norm", "attention/masked_causal",
                                         "attention/packed", "attention/packed_cross"};

/// The letters that may be free, where others are a width or a number of groups, or decide what the case calls.
const std::map<std::string, std::string_view> free_letters{{"attention", "ad"},
                                                           {"attention/cross_causal", ""},
                                                           {"attention/packed_cross", ""},
                                                           {"attention/masked_keys", "a"},
                                                           {"attention/masked_queries", "a"},
                                                           {"attention/masked_cut_heads", "a"},
                                                           {"normalized_conv2d/depthwise", "acd"}};

Example as_example(const Tensors& tensors) { return Example{std::vector<Field>(tensors.begin(), tensors.end())}; }

/// Exports a case at the trial's sizes with the axes of `letters` free, and checks the file at other sizes of those.
void export_case(const OpCase& op, Trial trial, std::string_view letters) {
  ExportOnnxOptions options{.dynamic_axes = {}};
  for (const Input& input : op.inputs) {
    const std::string name = options.input_names.emplace_back("x" + std::to_string(options.input_names.size()));
    for (int axis = 0; axis < std::ssize(input.axes); ++axis) {
      const std::string letter{input.axes[axis]};
      if (letters.find(letter) != std::string_view::npos) options.dynamic_axes.push_back({axis, letter, name});
    }
  }
  const auto forward = [&](const Example& inputs) {
    Tensors tensors;
    for (const Field& input : inputs.fields()) tensors.push_back(input.value);
    return op.run(tensors);
  };
  const ScratchFolder folder;
  const auto write = [&] {
    export_onnx(make<Module>(), forward, as_example(make_sample(op, trial).tensors), folder / "op.onnx", options);
  };
  if (random_cases.contains(op.name)) {
    EXPECT_TRUE(throws<ArgumentError>(write, {"random"}));
    return;
  }
  ASSERT_NO_THROW(write());
  for (const char letter : letters) trial.sizes[letter - 'a'] = odd_sizes[letter - 'a'];
  const Sample sample = make_sample(op, trial);
  const Tensor found = Session{folder / "op.onnx"}.run(as_example(sample.tensors))[0];
  EXPECT_EQ(found.dtype(), op.result(trial.dtype));
  EXPECT_TRUE(near(found, to_tensor(op.expect(sample.arrays), found.dtype()), 1e-4));
}

TEST_P(OnnxExport, HasEveryOp) {
  for (const DType dtype : {DType::f32, DType::i64, DType::u8}) {
    for_each_case({small_sizes, dtype}, [](const OpCase& op, const Trial& trial) { export_case(op, trial, ""); });
  }
}

TEST_P(OnnxExport, LeavesAxesFree) {
  for_each_case({small_sizes}, [](const OpCase& op, const Trial& trial) {
    export_case(op, trial, free_letters.contains(op.name) ? free_letters.at(op.name) : "abcd");
  });
}

INSTANTIATE_TEST_SUITE_P(Table, OnnxExport, ::testing::ValuesIn(op_families()));

}  // namespace
}  // namespace renshu::testing
