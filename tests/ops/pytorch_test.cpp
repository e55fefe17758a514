#include <fstream>
#include <sstream>

#include <nlohmann/json.hpp>

#include <renshu/tensor/creation.hpp>

#include "ops/table_fixture.hpp"
#include "support/files.hpp"
#include "support/test_device.hpp"

// Ties, kinks, NaN, infinities and loss options, against tests/fixtures/ops/pytorch_cases.json.
namespace renshu::testing {
namespace {

using nlohmann::json;

Tensor decode(const json& entry, DType real_dtype, Device device = {}) {
  Array array{.shape = Shape{entry["shape"].get<std::vector<std::int64_t>>()}, .values = {}};
  std::istringstream words{entry["values"].get<std::string>()};
  for (std::string word; words >> word;) array.values.push_back(std::stod(word));
  return to_tensor(array, entry["real"].get<bool>() ? real_dtype : DType::i64, device);
}

void check_case(const json& entry, DType dtype, Device device) {
  const std::string name = entry["case"];
  SCOPED_TRACE(name + " in " + std::string{to_string(dtype)});
  const double allowed = dtype == DType::f64 ? 1e-8 : 2e-5;
  Tensors inputs;
  for (const json& input : entry["inputs"]) {
    const bool has_expected_gradient = !entry["gradients"][inputs.size()].is_null();
    inputs.push_back(decode(input, dtype, device).requires_grad(has_expected_gradient));
  }
  const Tensor out = find_case(name).run(inputs);
  EXPECT_TRUE(near(out, decode(entry["output"], DType::f64), allowed));
  if (out.requires_grad()) out.backward({.grad = arange(1, out.numel() + 1).reshape(out.shape())});
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].requires_grad()) continue;
    EXPECT_TRUE(near(inputs[i].grad(), decode(entry["gradients"][i], DType::f64), 5 * allowed)) << "gradient " << i;
  }
}

TEST(PyTorch, AgreesOnValuesAndGradients) {
  const json cases = json::parse(std::ifstream{fixture("ops/pytorch_cases.json")})["cases"];
  ASSERT_FALSE(cases.empty());
  for (const json& entry : cases) {
    check_case(entry, DType::f64, test_device());
    on_every_simd_target([&] { check_case(entry, DType::f32, test_device()); });
  }
}

}  // namespace
}  // namespace renshu::testing
