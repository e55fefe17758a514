#include <array>
#include <future>

#include <renshu/core/files.hpp>

#include "c_api/calls.hpp"
#include "support/files.hpp"
#include "train/failing_heap.hpp"

namespace renshu::testing {
namespace {

using ::testing::ElementsAre;

/// scores = (x @ [[1, -1], [2, -2], [3, -3]] + [0.5, 0.25]) * scale
class CSessions : public ::testing::Test {
 protected:
  void SetUp() override {
    ASSERT_TRUE(succeeds(renshu_session_open(file.c_str(), nullptr, session.place())));
    ASSERT_TRUE(succeeds(create<float>(RENSHU_DTYPE_F32, {2, 3}, {1, 0, 0, 1, 1, 1}, x)));
    ASSERT_TRUE(succeeds(create<float>(RENSHU_DTYPE_F32, {}, {2}, scale)));
  }

  renshu_status* fetch(const char* const* names, std::vector<renshu_tensor*> inputs, const char* output,
                       CTensor& result) const {
    return renshu_session_run(session, names, inputs.data(), inputs.size(), &output, result.place(), 1);
  }

  std::string file = fixture("small_graphs/affine.onnx");
  CSession session;
  CTensor x;
  CTensor scale;
};

std::string described(const renshu_value* value) {
  const char* name = nullptr;
  renshu_dtype dtype = -1;
  const std::int64_t* shape = nullptr;
  std::size_t rank = 0;
  EXPECT_TRUE(succeeds(renshu_value_name(value, &name)));
  EXPECT_TRUE(succeeds(renshu_value_dtype(value, &dtype)));
  EXPECT_TRUE(succeeds(renshu_value_shape(value, &shape, &rank)));
  std::string text = name + (' ' + std::to_string(dtype)) + (shape == nullptr ? " ?" : "");
  for (std::size_t axis = 0; axis < rank; ++axis) {
    EXPECT_TRUE(succeeds(renshu_value_axis_name(value, axis, &name)));
    text += ' ' + std::to_string(shape[axis]) + name;
  }
  return text;
}

TEST_F(CSessions, DescribeTheirGraph) {
  std::vector<std::string> values;
  std::size_t count = 0;
  const renshu_value* value = nullptr;
  for (const auto& [count_of, value_at] : {std::pair{&renshu_session_input_count, &renshu_session_input},
                                           std::pair{&renshu_session_output_count, &renshu_session_output}}) {
    ASSERT_TRUE(succeeds(count_of(session, &count)));
    for (std::size_t i = 0; i < count; ++i) {
      ASSERT_TRUE(succeeds(value_at(session, i, &value)));
      values.push_back(described(value));
    }
    EXPECT_TRUE(gives(value_at(session, count, &value), RENSHU_ERROR_ARGUMENT, {"index"}));
  }
  EXPECT_THAT(values, ElementsAre("x 7 -1batch 3", "scale 7", "scores 7 -1batch 2", "../Scores 7 ?", "形:0 4 2"));

  const char* key = nullptr;
  const char* text = nullptr;
  ASSERT_TRUE(succeeds(renshu_session_metadata_count(session, &count)));
  ASSERT_TRUE(succeeds(renshu_session_metadata(session, 0, &key, &text)));
  EXPECT_EQ(std::to_string(count) + key + text, "2labels猫,dog");
}

TEST_F(CSessions, RunByPositionAndByNameAndTheirResultsOutliveThem) {
  std::array<renshu_tensor*, 3> outputs{};
  const std::array<renshu_tensor*, 2> inputs{x, scale};
  ASSERT_TRUE(succeeds(renshu_session_run(session, nullptr, inputs.data(), 2, nullptr, outputs.data(), 3)));
  CTensor inner;
  ASSERT_TRUE(succeeds(fetch(CTexts{"scale", "x:0"}, {scale, x}, "/fc/Gemm_output_0", inner)));
  session.place();
  EXPECT_THAT(elements_in<float>(outputs[0]), ElementsAre(3, -1.5, 13, -11.5));
  EXPECT_THAT(elements_in<float>(outputs[1]), ElementsAre(3, 0, 13, 0));
  EXPECT_THAT(elements_in<std::int64_t>(outputs[2]), ElementsAre(2, 3));
  EXPECT_THAT(elements_in<float>(inner), ElementsAre(1.5, -0.75, 6.5, -5.75));
  for (renshu_tensor* output : outputs) renshu_tensor_free(output);
}

TEST_F(CSessions, TakeOptions) {
  const CTexts options{"device", "cpu", "constant", "scale=-1", "output", "scores", "output", "形"};
  ASSERT_TRUE(succeeds(renshu_session_open(file.c_str(), options, session.place())));
  CTensor scores;
  ASSERT_TRUE(succeeds(fetch(nullptr, {x}, "scores", scores)));
  EXPECT_THAT(elements_in<float>(scores), ElementsAre(-1.5, 0.75, -6.5, 5.75));

  const auto refuses = [&](const CTexts& bad, const std::string& cause) {
    return gives(renshu_session_open(file.c_str(), bad, session.place()), RENSHU_ERROR_ARGUMENT, {cause});
  };
  EXPECT_TRUE(refuses({"outputs", "scores"}, "no setting outputs; there are: device, output, start, constant"));
  EXPECT_TRUE(refuses({"output"}, "output has no value"));
  EXPECT_TRUE(refuses({"device", "cpu", "device", "cpu"}, "twice"));
  EXPECT_TRUE(refuses({"device", "meta"}, "cannot compute"));
  EXPECT_TRUE(refuses({"constant", "scale=big"}, "'big'"));
}

TEST_F(CSessions, SayWhatTheyExpect) {
  CTensor result;
  EXPECT_TRUE(gives(fetch(CTexts{"y"}, {x}, "scores", result), RENSHU_ERROR_ARGUMENT, {"'y'", "x: f32 [batch, 3]"}));
  EXPECT_TRUE(gives(fetch(nullptr, {scale, x}, "scores", result), RENSHU_ERROR_ARGUMENT, {"x: f32 [batch, 3]"}));
  EXPECT_TRUE(gives(fetch(nullptr, {x, nullptr}, "scores", result), RENSHU_ERROR_ARGUMENT, {"is NULL"}));
  EXPECT_TRUE(gives(fetch(nullptr, {x, scale}, nullptr, result), RENSHU_ERROR_ARGUMENT, {"output_names[0] is NULL"}));
  EXPECT_TRUE(gives(renshu_session_run(session, nullptr, nullptr, 0, nullptr, result.place(), 1), RENSHU_ERROR_ARGUMENT,
                    {"output_count is 1", "3"}));

  const ScratchFolder scratch;
  write_file(scratch / "cut.onnx", read_file(file).substr(0, 100));
  for (const auto& bad : {scratch / "cut.onnx", scratch / "absent.onnx", fixture("small_graphs/exotic.onnx")}) {
    EXPECT_TRUE(gives(renshu_session_open(bad.c_str(), nullptr, session.place()), RENSHU_ERROR_INPUT, {bad.string()}));
  }
}

TEST_F(CSessions, RunOnManyThreads) {
  const auto work = [&](float factor) {
    CTensor own;
    CTensor scores;
    ASSERT_TRUE(succeeds(create<float>(RENSHU_DTYPE_F32, {}, {factor}, own)));
    for (int time = 0; time < 50; ++time) {
      ASSERT_TRUE(succeeds(fetch(nullptr, {x, own}, "scores", scores)));
      ASSERT_EQ(elements_in<float>(scores)[0], 1.5F * factor);
    }
  };
  std::array<std::future<void>, 4> threads;
  for (std::size_t i = 0; i < threads.size(); ++i)
    threads[i] = std::async(std::launch::async, work, static_cast<float>(i));
}

TEST_F(CSessions, AnyAllocationMayFail) {
  const std::array<renshu_tensor*, 2> inputs{x, scale};
  // The second asks for what there is not, so that making its status fails too.
  for (const auto& [name, last_code] : {std::pair{"scores", RENSHU_OK}, std::pair{"absent", RENSHU_ERROR_ARGUMENT}}) {
    CTensor result;
    EXPECT_TRUE(gives(fetch(nullptr, {x, scale}, name, result), last_code, {}));
    std::int64_t granted = 0;
    for (renshu_code code = RENSHU_ERROR_OUT_OF_MEMORY; code != last_code; ++granted) {
      renshu_tensor** place = result.place();
      refuse_heap_after(granted);
      renshu_status* status = renshu_session_run(session, nullptr, inputs.data(), 2, &name, place, 1);
      refuse_heap_after(-1);
      code = renshu_status_code(status);
      ASSERT_TRUE(gives(status, code == last_code ? code : RENSHU_ERROR_OUT_OF_MEMORY, {}));
      ASSERT_EQ(result == nullptr, code != RENSHU_OK);
    }
    EXPECT_GT(granted, 5);
  }
}

}  // namespace
}  // namespace renshu::testing
