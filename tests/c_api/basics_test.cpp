#include <renshu/core/threads.hpp>
#include <renshu/core/version.hpp>

#include "c_api/calls.hpp"
#include "support/memory.hpp"

namespace renshu::testing {
namespace {

using ::testing::ElementsAre;

TEST(CTensors, HoldACopyOfEachDtype) {
  const std::vector<std::pair<renshu_dtype, std::size_t>> widths{
      {RENSHU_DTYPE_U8, 1},   {RENSHU_DTYPE_I32, 4}, {RENSHU_DTYPE_I64, 8}, {RENSHU_DTYPE_F16, 2},
      {RENSHU_DTYPE_BF16, 2}, {RENSHU_DTYPE_F32, 4}, {RENSHU_DTYPE_F64, 8}, {RENSHU_DTYPE_BOOL, 1}};
  for (const auto& [dtype, width] : widths) {
    std::vector<std::uint8_t> bytes(6 * width);
    bytes[1] = 1;
    CTensor tensor;
    ASSERT_TRUE(succeeds(create(dtype, {2, 3}, std::vector{bytes}, tensor)));
    renshu_dtype found = RENSHU_DTYPE_UNKNOWN;
    EXPECT_TRUE(succeeds(renshu_tensor_dtype(tensor, &found)));
    EXPECT_EQ(found, dtype);
    EXPECT_THAT(sizes_of(tensor), ElementsAre(2, 3));
    EXPECT_EQ(elements_in<std::uint8_t>(tensor), bytes);
  }
}

TEST(CTensors, MayHaveNoAxesOrNoElements) {
  CTensor tensor;
  const std::uint8_t truth = 7;
  ASSERT_TRUE(succeeds(renshu_tensor_create(RENSHU_DTYPE_BOOL, nullptr, 0, &truth, 1, tensor.place())));
  EXPECT_THAT(elements_in<std::uint8_t>(tensor), ElementsAre(1));
  ASSERT_TRUE(succeeds(create<float>(RENSHU_DTYPE_F32, {0, 3}, {}, tensor)));
  EXPECT_THAT(sizes_of(tensor), ElementsAre(0, 3));
  EXPECT_TRUE(elements_in<float>(tensor).empty());
}

TEST(CTensors, RefuseWhatCannotBeOne) {
  CTensor tensor;
  EXPECT_TRUE(gives(create<float>(RENSHU_DTYPE_F32, {3}, {1}, tensor), RENSHU_ERROR_ARGUMENT, {"12 bytes, but 4"}));
  for (const renshu_dtype dtype : {-1, 0, 9}) {
    EXPECT_TRUE(
        gives(create<float>(dtype, {1}, {1}, tensor), RENSHU_ERROR_ARGUMENT, {"renshu_tensor_create", "dtype"}));
  }
  const std::vector<std::vector<std::int64_t>> shapes{
      {2}, {-1}, {-1, -1}, std::vector<std::int64_t>(9, 1), {(std::int64_t{1} << 62) + 1}};
  for (const auto& shape : shapes) {
    EXPECT_TRUE(gives(create<float>(RENSHU_DTYPE_F32, shape, {1}, tensor), RENSHU_ERROR_ARGUMENT, {})) << shape[0];
    EXPECT_EQ(tensor, nullptr);
  }
}

TEST(CStatuses, ANullHandleIsAnErrorThatEmptiesTheResults) {
  std::size_t count = 1;
  const char* text = "";
  const std::int64_t* shape = nullptr;
  const void* data = nullptr;
  const renshu_value* value = nullptr;
  const renshu_tensor* mask = nullptr;
  const float* floats = nullptr;
  renshu_dtype dtype = 1;
  float single = 1;
  double real = 1;
  CTensor tensor;
  CSession session;
  CModel model;
  CPredictions predictions;
  for (renshu_status* status : {renshu_tensor_create(RENSHU_DTYPE_U8, nullptr, 1, "", 1, tensor.place()),
                                renshu_tensor_create(RENSHU_DTYPE_U8, nullptr, 0, nullptr, 1, tensor.place()),
                                renshu_tensor_create(RENSHU_DTYPE_U8, nullptr, 0, "", 1, nullptr),
                                renshu_tensor_dtype(nullptr, &dtype),
                                renshu_tensor_shape(nullptr, &shape, &count),
                                renshu_tensor_data(nullptr, &data, &count),
                                renshu_session_open(nullptr, nullptr, session.place()),
                                renshu_session_run(nullptr, nullptr, nullptr, 0, nullptr, tensor.place(), 1),
                                renshu_session_input_count(nullptr, &count),
                                renshu_session_input(nullptr, 0, &value),
                                renshu_session_output_count(nullptr, &count),
                                renshu_session_output(nullptr, 0, &value),
                                renshu_session_metadata_count(nullptr, &count),
                                renshu_session_metadata(nullptr, 0, &text, &text),
                                renshu_value_name(nullptr, &text),
                                renshu_value_dtype(nullptr, &dtype),
                                renshu_value_shape(nullptr, &shape, &count),
                                renshu_value_axis_name(nullptr, 0, &text),
                                renshu_model_open(nullptr, nullptr, model.place()),
                                renshu_model_task(nullptr, &text),
                                renshu_model_label_count(nullptr, &count),
                                renshu_model_label(nullptr, 0, &text),
                                renshu_model_predict_file(nullptr, "a.png", predictions.place()),
                                renshu_model_predict_pixels(nullptr, nullptr, predictions.place()),
                                renshu_model_predict_texts(nullptr, &text, nullptr, 1, predictions.place()),
                                renshu_predictions_count(nullptr, &count),
                                renshu_predictions_label(nullptr, 0, &text, &single),
                                renshu_predictions_probabilities(nullptr, 0, &floats, &count),
                                renshu_predictions_score(nullptr, 0, &single),
                                renshu_predictions_mask(nullptr, 0, &mask),
                                renshu_train(nullptr, nullptr, nullptr, nullptr, nullptr),
                                renshu_metrics_find(nullptr, "loss", &real),
                                renshu_metrics_count(nullptr, &count),
                                renshu_metrics_entry(nullptr, 0, &text, &real),
                                renshu_device_count(nullptr),
                                renshu_device_name(0, nullptr),
                                renshu_describe_devices(nullptr),
                                renshu_set_memory_limit(0, nullptr),
                                renshu_thread_count(nullptr),
                                renshu_set_log_filter(nullptr)}) {
    EXPECT_TRUE(gives(status, RENSHU_ERROR_ARGUMENT, {"renshu_", " is NULL"}));
  }
  EXPECT_EQ(text, nullptr);
  EXPECT_EQ(static_cast<double>(count) + dtype + single + real, 0);
  EXPECT_STREQ(renshu_status_message(nullptr), "");
}

TEST(CStatuses, ATensorBeyondTheLimitIsOutOfMemory) {
  const std::vector<std::uint8_t> bytes(16 * mebibyte);
  CTensor tensor;
  const MemoryRoom room{mebibyte};
  EXPECT_TRUE(gives(create(RENSHU_DTYPE_U8, {16 * mebibyte}, bytes, tensor), RENSHU_ERROR_OUT_OF_MEMORY, {"16.0 MiB"}));
  ASSERT_TRUE(succeeds(renshu_set_memory_limit(0, "cpu")));
  EXPECT_TRUE(succeeds(create(RENSHU_DTYPE_U8, {16 * mebibyte}, bytes, tensor)));
  EXPECT_TRUE(gives(renshu_set_memory_limit(-1, "cpu"), RENSHU_ERROR_ARGUMENT, {"positive"}));
}

TEST(CProcess, TellsItsVersionDevicesAndThreads) {
  EXPECT_EQ(renshu_version(), version());
  std::size_t count = 0;
  const char* name = nullptr;
  ASSERT_TRUE(succeeds(renshu_device_count(&count)));
  ASSERT_TRUE(succeeds(renshu_device_name(count - 1, &name)));
  EXPECT_STREQ(name, "cpu");
  ASSERT_TRUE(succeeds(renshu_describe_devices(&name)));
  EXPECT_TRUE(contains(name, {"cpu: ", "cuda"}));
  EXPECT_TRUE(gives(renshu_device_name(count, &name), RENSHU_ERROR_ARGUMENT, {"renshu_device_name: index"}));

  std::int32_t threads = 0;
  ASSERT_TRUE(succeeds(renshu_set_thread_count(3)));
  EXPECT_TRUE(gives(renshu_set_thread_count(-1), RENSHU_ERROR_ARGUMENT, {}));
  EXPECT_TRUE(succeeds(renshu_thread_count(&threads)));
  EXPECT_EQ(threads, 3);
  EXPECT_EQ(thread_count(), 3);
  EXPECT_TRUE(succeeds(renshu_set_thread_count(0)));
}

TEST(CProcess, LogsToACallback) {
  const CapturedLog restores_the_filter;
  std::string log;
  const auto note = [](renshu_log_level level, const char* component, const char* message, void* text) {
    *static_cast<std::string*>(text) += std::to_string(level) + ' ' + component + ' ' + message + '\n';
  };
  ASSERT_TRUE(succeeds(renshu_set_log_sink(note, &log)));
  ASSERT_TRUE(succeeds(renshu_set_log_filter("error,app=info")));
  EXPECT_TRUE(gives(renshu_set_log_filter("loud"), RENSHU_ERROR_ARGUMENT, {"loud"}));
  log_message(LogLevel::info, std::string_view{"apple"}.substr(0, 3), std::string_view{"one two"}.substr(0, 3));
  log_message(LogLevel::debug, "app", "hidden");
  log_message(LogLevel::error, "train", "two");
  ASSERT_TRUE(succeeds(renshu_set_log_sink(nullptr, nullptr)));
  log_message(LogLevel::info, "app", "this belongs on stderr");
  EXPECT_EQ(log, "20 app one\n40 train two\n");
}

}  // namespace
}  // namespace renshu::testing
