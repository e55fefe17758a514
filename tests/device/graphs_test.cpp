#include <renshu/graph/export.hpp>
#include <renshu/graph/session.hpp>
#include <renshu/nn/multilayer_perceptron.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/tensor/creation.hpp>

#include "device/on_card.hpp"
#include "support/files.hpp"

namespace renshu::testing {
namespace {

TEST_F(OnCard, AModelIsExportedFromItAndItsGraphRunsAndLearnsThere) {
  const ScratchFolder scratch;
  const auto model = make<MultilayerPerceptron>(std::vector<std::int64_t>{5, 16, 3});
  const Tensor x = randn({4, 5});
  const Tensor expected = (*model)(x);
  sum(expected).backward();
  model->to(card);
  export_onnx(model, x.to(card), scratch / "model.onnx");

  const Tensor result = Session{scratch / "model.onnx", {.device = card}}.run(x)[0];
  EXPECT_EQ(result.device(), card);
  EXPECT_TRUE(near(result, expected, 1e-5));

  const auto graph = make<Graph>(scratch / "model.onnx", GraphOptions{.device = card});
  sum((*graph)(x)).backward();
  const Tensor grad = graph->parameters().front().grad();
  EXPECT_EQ(grad.device(), card);
  EXPECT_TRUE(near(norm(grad), norm(model->parameters().front().grad()), 1e-5));
  EXPECT_TRUE(near(Session{*graph}.run(x)[0], expected, 1e-5));
}

}  // namespace
}  // namespace renshu::testing
