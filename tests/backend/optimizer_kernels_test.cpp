#include <array>
#include <cmath>

#include <gtest/gtest.h>

#include "backend/backend.hpp"

namespace renshu::testing {
namespace {

template <class T>
void expect_writes_unless_nan(T scale) {
  const backend::Backend& kernels = *backend::backend_for(Device::cpu());
  const auto view = [](T& value) { return backend::View{&value, dtype_of<T>(), {1}, {1}}; };
  T grad = 2;
  std::array<T, 5> state{1, 1, 1, 1, 1};
  kernels.sgd(view(state[0]), view(grad), view(state[1]), view(scale), {0.1, 0.9, 0.1, false});
  kernels.adam(view(state[2]), view(grad), view(state[3]), view(state[4]), view(scale),
               {0.1, 1, 0.9, 0.99, 1e-8, 0, 0.5});
  for (const T value : state) EXPECT_EQ(value == 1, std::isnan(scale)) << value;
}

TEST(OptimizerKernels, WriteNothingIfTheGradientsScaleIsNaN) {
  for (const float scale : {1.0F, NAN}) {
    expect_writes_unless_nan<float>(scale);
    expect_writes_unless_nan<double>(scale);
  }
}

}  // namespace
}  // namespace renshu::testing
