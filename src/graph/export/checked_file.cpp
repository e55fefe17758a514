#include "graph/export/checked_file.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include <renshu/graph/session.hpp>
#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/comparison.hpp>
#include <renshu/ops/reduction.hpp>
#include <renshu/ops/unary.hpp>

#include "core/format.hpp"
#include "core/staging_folder.hpp"
#include "graph/onnx/writer.hpp"
#include "io/readable_text.hpp"
#include "tensor/tensor_impl.hpp"

namespace renshu::graph::tracing {
namespace {

/// An output that is smaller than this is what rounding has left of zero.
constexpr double least_magnitude = 1e-2;

/// As a share of the largest value; but for integers, which a near tie may tip, the share that differs.
double difference_between(const Tensor& found, const Tensor& expected) {
  if (expected.numel() == 0) return 0;
  if (!is_floating(expected.dtype())) return mean(found != expected).item();
  const Tensor a = found.to(promote_types(found.dtype(), DType::f32));
  const Tensor b = expected.to(a.dtype());
  const double error = max(where((a == b) | (is_nan(a) & is_nan(b)), 0, abs(a - b))).item();
  if (std::isnan(error)) return std::numeric_limits<double>::infinity();
  return error / std::max(max(where(is_finite(b), abs(b), 0)).item(), least_magnitude);
}

double compare(const Session& session, const Sample& sample, double tolerance, std::string_view advice) {
  std::vector<Field> feeds;
  std::vector<std::string> shapes;
  for (const Field& input : sample.inputs.fields()) {
    feeds.emplace_back(input.value.to(Device::cpu()));
    shapes.push_back(detail::describe(input.value));
  }
  const auto refuse = [&](const std::string& problem) {
    detail::fail<ArgumentError>("cannot export: for inputs of {}, {}{}", detail::join(shapes), problem, advice);
  };
  Example results;
  try {
    results = session.run(Example{std::move(feeds)});
  } catch (const ArgumentError& error) {
    refuse(std::string{"the graph fails where the module does not: "} + error.what());
  }
  double largest = 0;
  for (int i = 0; i < std::ssize(results.fields()); ++i) {
    const std::string name = detail::readable(results.fields()[i].name);
    const Tensor& expected = sample.results[i];
    if (results[i].shape() != expected.shape() || results[i].dtype() != expected.dtype()) {
      refuse(detail::format("the graph's '{}' is {}, but the module's is {}", name, detail::describe(results[i]),
                            detail::describe(expected)));
    }
    const double difference = difference_between(results[i], expected);
    if (difference > tolerance) {
      refuse(detail::format("the graph's '{}' differs from the module's by {:.2g}, beyond the tolerance of {:g}", name,
                            difference, tolerance));
    }
    largest = std::max(largest, difference);
  }
  return largest;
}

}  // namespace

ExportedGraph write_checked(Model model, const std::filesystem::path& file, std::span<const Sample> samples,
                            double tolerance) {
  detail::StagingFolder staging{file};
  write_onnx(model, staging.file());
  model = {};
  const Session session{staging.file()};
  ExportedGraph exported{.info = session.info()};
  for (const Sample& sample : samples) {
    const auto shape_of = [](const Field& input) { return input.value.shape(); };
    const bool is_resized =
        !std::ranges::equal(sample.inputs.fields(), samples[0].inputs.fields(), {}, shape_of, shape_of);
    const std::string_view advice =
        is_resized ? "; if the module branches on a size, leave that out of dynamic_axes" : "";
    exported.difference = std::max(exported.difference, compare(session, sample, tolerance, advice));
  }
  staging.commit();
  return exported;
}

}  // namespace renshu::graph::tracing
