#include <set>

#include <renshu/graph/export.hpp>
#include <renshu/graph/session.hpp>

#include "ops/table_fixture.hpp"
#include "support/files.hpp"

// Every op has a case in the table, so a new op without a translation fails here.
namespace renshu::testing {
namespace {

using OnnxExport = TableTest;

Example as_example(const Tensors& tensors) { return Example{std::vector<Field>(tensors.begin(), tensors.end())}; }

/// Exports a case at the trial's sizes with the axes of `letters` free, and checks the file at `checked` sizes.
void export_case(const OpCase& op, Trial trial, std::string_view letters, const Shape& checked) {
  ExportOptions options{.dynamic_axes = {}};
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
  try {
    export_onnx(make<Module>(), forward, as_example(make_sample(op, trial).tensors), folder / "op.onnx", options);
  } catch (const Error& error) {
    ADD_FAILURE() << error.what();
    return;
  }
  trial.sizes = checked;
  const Sample sample = make_sample(op, trial);
  const Tensor found = Session{folder / "op.onnx"}.run(as_example(sample.tensors))[0];
  EXPECT_EQ(found.dtype(), op.result(trial.dtype));
  EXPECT_TRUE(near(found, to_tensor(op.expect(sample.arrays), found.dtype()), 1e-4));
}

TEST_P(OnnxExport, HasEveryOp) {
  for (const DType dtype : {DType::f32, DType::i64}) {
    for_each_case({small_sizes, dtype},
                  [](const OpCase& op, const Trial& trial) { export_case(op, trial, "", small_sizes); });
  }
}

TEST_P(OnnxExport, LeavesAxesFree) {
  for_each_case({small_sizes}, [](const OpCase& op, const Trial& trial) { export_case(op, trial, "abcd", odd_sizes); });
}

INSTANTIATE_TEST_SUITE_P(Table, OnnxExport, ::testing::ValuesIn(op_families()));

}  // namespace
}  // namespace renshu::testing
