#include "backend/cpu/serial_product.hpp"

#include <array>

#include "support/matchers.hpp"

namespace renshu::testing {
namespace {

TEST(SerialProducts, NameTheShapesThatOneDnnRefused) {
  std::array<float, 20> in{};
  std::array<float, 10> out{};
  backend::cpu::SerialProducts products;
  // The left side's rows overlap.
  products.multiply<float>({.out = out.data(),
                            .out_stride = 5,
                            .a = {in.data(), 1},
                            .b = {in.data(), 5},
                            .rows = 2,
                            .columns = 5,
                            .depth = 3});
  EXPECT_TRUE(throws<Error>([&] { products.check(); }, {"oneDNN", "[2, 3] and [3, 5]"}));
}

}  // namespace
}  // namespace renshu::testing
