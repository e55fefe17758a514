#include <array>

#include <renshu/ops/arithmetic.hpp>
#include <renshu/tensor/creation.hpp>
#include <renshu/tensor/shared_memory.hpp>

#include "support/matchers.hpp"

namespace renshu::testing {
namespace {

TEST(SharedMemory, WritesShowOnBothSidesAndTheOwnerOutlivesEveryView) {
  auto values = std::make_shared<std::array<float, 6>>(std::array<float, 6>{0, 1, 2, 3, 4, 5});
  const std::weak_ptr<std::array<float, 6>> watched = values;
  float* const data = values->data();
  Tensor column = from_shared_memory({.data = data, .shape = {3, 2}, .strides = {1, 3}, .owner = std::move(values)})[1];
  column += 10;
  data[1] = -1;
  EXPECT_THAT(column.to_vector(), ::testing::ElementsAre(-1, 14));
  EXPECT_EQ(data[4], 14);

  SharedMemory back = shared_memory(std::exchange(column, {}));
  EXPECT_EQ(back.data, data + 1);
  EXPECT_EQ(back.strides, Strides{3});
  EXPECT_FALSE(watched.expired());
  back = {};
  EXPECT_TRUE(watched.expired());
}

TEST(SharedMemory, RefusesWhatNoTensorCanLieOver) {
  std::array<float, 4> values{};
  EXPECT_THROW(from_shared_memory({.data = values.data(), .shape = {2}, .strides = {-1}}), ArgumentError);
  EXPECT_THROW(from_shared_memory({.data = values.data(), .shape = {2, 2}, .strides = {1}}), ArgumentError);
  EXPECT_THROW(from_shared_memory({.data = nullptr, .shape = {2}, .strides = {1}}), ArgumentError);
  EXPECT_THROW(from_shared_memory({.data = reinterpret_cast<char*>(values.data()) + 1, .shape = {2}, .strides = {1}}),
               ArgumentError);
  EXPECT_THROW(shared_memory(zeros({2}, DType::f32, Device::meta())), ArgumentError);
}

}  // namespace
}  // namespace renshu::testing
