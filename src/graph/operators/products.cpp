// Matrix products and Einsum.

#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include <renshu/ops/arithmetic.hpp>
#include <renshu/ops/comparison.hpp>
#include <renshu/ops/matmul.hpp>
#include <renshu/ops/reduction.hpp>

#include "graph/operators/arguments.hpp"
#include "graph/operators/axes.hpp"
#include "graph/operators/families.hpp"
#include "io/readable_text.hpp"

namespace renshu::graph {
namespace {

using detail::fail;

Tensor run_gemm(Call& call) {
  check_rank(call.at(1), 2, 2);
  const Tensor a = flag(call.node, "transA") && call.at(0).rank() > 1 ? call[0].transpose() : call[0];
  const Tensor b = call[1];
  const double alpha = call.node.real("alpha", 1);
  const double beta = call.node.real("beta", 1);
  const Tensor c = beta == 0 ? Tensor{} : call.optional(2);
  const bool is_transposed = flag(call.node, "transB");
  const bool c_is_bias = !c.defined() || (beta == 1 && c.shape() == Shape{b.size(0)});
  if (is_transposed && alpha == 1 && c_is_bias && is_floating(a.dtype())) return linear(a, b, c);
  const auto times = [](const Tensor& x, double factor) { return factor == 1 ? x : x * factor; };
  const Tensor y = times(matmul(a, is_transposed ? b.transpose() : b), alpha);
  return (c.defined() ? y + times(c, beta).expand(y.shape()) : y).to(a.dtype());
}

/// A tensor with a label for each axis.
struct Term {
  Tensor values;
  std::string labels;

  int axis(char label) const { return static_cast<int>(labels.find(label)); }

  /// With its axes in that order, and summed over those that are left out.
  Tensor arranged(std::string_view wanted) const {
    Axes order;
    Axes summed;
    for (const char label : wanted) order.push_back(axis(label));
    for (const char label : labels) {
      if (wanted.find(label) != std::string_view::npos) continue;
      summed.push_back(order.rank());
      order.push_back(axis(label));
    }
    return summed.empty() ? values.permute(order) : sum(values.permute(order), summed);
  }
};

using LabelSizes = std::map<char, std::int64_t>;

/// An ellipsis stands for the last of these.
constexpr std::string_view ellipsis_labels = "01234567";

/// Those of `labels` that are among `others`, or else those that are not.
std::string labels_among(std::string labels, std::string_view others, bool among = true) {
  std::erase_if(labels, [&](char label) { return (others.find(label) != std::string_view::npos) != among; });
  return labels;
}

/// One term of an equation, with its ellipsis spelled out so that there are `rank` labels.
std::string spelled_out(std::string term, std::size_t rank) {
  const std::size_t dots = term.find("...");
  const std::string written = term;
  if (dots != std::string::npos) term.erase(dots, 3);
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  const bool fits = std::ranges::all_of(term, is_letter) && term.size() <= rank && rank <= max_rank;
  if (fits && dots != std::string::npos) term.insert(dots, ellipsis_labels.substr(max_rank - (rank - term.size())));
  if (!fits || term.size() != rank) fail<ShapeError>("'{}' cannot label {} axes", detail::readable(written), rank);
  return term;
}

/// Broadcasts a term, and keeps the diagonal of axes with the same label.
Term with_distinct_labels(Term term, const LabelSizes& sizes) {
  Shape shape;
  for (const char label : term.labels) shape.push_back(sizes.at(label));
  term.values = term.values.expand(shape);
  for (int axis = shape.rank() - 1; axis > 0; --axis) {
    const int first = term.axis(term.labels[axis]);
    if (first == axis) continue;
    term.values = sum(where(positions(term.values, first) == positions(term.values, axis), term.values, 0), axis);
    term.labels.erase(static_cast<std::size_t>(axis), 1);
  }
  return term;
}

/// The product of two terms, summed over the labels that are not `needed`.
Term contracted(const Term& a, const Term& b, const std::string& needed, const LabelSizes& sizes) {
  const std::string shared = labels_among(a.labels, b.labels);
  const std::string batch = labels_among(shared, needed);
  const std::string inner = labels_among(shared, needed, false);
  const std::string rows = labels_among(labels_among(a.labels, shared, false), needed);
  const std::string columns = labels_among(labels_among(b.labels, shared, false), needed);
  const auto shape = [&](const std::string& labels) {
    Shape result;
    for (const char label : labels) result.push_back(sizes.at(label));
    return result;
  };
  const auto matrices = [&](const Term& term, const std::string& down, const std::string& across) {
    return term.arranged(batch + down + across)
        .to(a.values.dtype())
        .reshape({shape(batch).numel(), shape(down).numel(), shape(across).numel()});
  };
  const std::string labels = batch + rows + columns;
  return {matmul(matrices(a, rows, inner), matrices(b, inner, columns)).reshape(shape(labels)), labels};
}

/// The labels of the result, from what follows the arrow, if there is one.
std::string result_labels(const std::optional<std::string>& stated, const std::string& all, const LabelSizes& sizes) {
  std::string implied;
  std::size_t broadcast = 0;
  for (const auto& [label, size] : sizes) {
    const bool is_dot = ellipsis_labels.find(label) != std::string_view::npos;
    if (is_dot) ++broadcast;
    if (is_dot || std::ranges::count(all, label) == 1) implied += label;
  }
  if (!stated) return implied;
  const bool has_dots = stated->find("...") != std::string::npos;
  std::string labels = spelled_out(*stated, has_dots ? stated->size() - 3 + broadcast : stated->size());
  for (const char label : labels) {
    if (sizes.contains(label) && std::ranges::count(labels, label) == 1) continue;
    fail<ArgumentError>("the result's label '{}' must come once, and label an input", label);
  }
  return labels;
}

Tensor run_einsum(Call& call) {
  std::string equation{call.node.text("equation", "")};
  std::erase(equation, ' ');
  const std::size_t arrow = equation.find("->");
  std::string rest = equation.substr(0, arrow) + ',';
  if (static_cast<std::size_t>(std::ranges::count(rest, ',')) != call.count()) {
    fail<ArgumentError>("the equation '{}' is not for {} inputs", detail::readable(equation), call.count());
  }
  std::vector<Term> terms(call.count());
  LabelSizes sizes;
  std::string all;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    terms[i] = {call[i], spelled_out(rest.substr(0, rest.find(',')), static_cast<std::size_t>(call.at(i).rank()))};
    rest.erase(0, rest.find(',') + 1);
    all += terms[i].labels;
    for (int axis = 0; axis < call.at(i).rank(); ++axis) {
      std::int64_t& size = sizes.emplace(terms[i].labels[axis], 1).first->second;
      if (size == 1) size = call.at(i).size(axis);
    }
  }
  const std::string wanted =
      result_labels(arrow == std::string::npos ? std::nullopt : std::optional{equation.substr(arrow + 2)}, all, sizes);
  Term product;
  for (const Term& term : terms) {
    all.erase(0, term.labels.size());
    const Term factor = with_distinct_labels(term, sizes);
    product = product.values.defined() ? contracted(product, factor, all + wanted, sizes) : factor;
  }
  return product.arranged(wanted).to(call.at(0).dtype());
}

constexpr std::array product_table{
    Operator{"Einsum", run_einsum, 1, 64, "equation", 1, "64 inputs at most"},
    Operator{"Gemm", run_gemm, 2, 3, "alpha beta transA transB"},
    Operator{"MatMul", [](Call& call) { return matmul(call[0], call[1]); }, 2, 2},
};

}  // namespace

std::span<const Operator> product_operators() { return product_table; }

}  // namespace renshu::graph
