#include "graph/export/formulas.hpp"

#include <algorithm>
#include <set>

namespace renshu::graph::tracing {
namespace {

// The more formulas are tried, the likelier is one to fit by chance.
constexpr std::size_t most_joined_extents = 10;
constexpr std::size_t most_factors = 4;
constexpr std::int64_t largest_divisor = 64;

struct Candidate {
  Formula formula;
  Series values;
};

/// Nothing if it overflows.
std::optional<Candidate> joined(Candidate left, std::string_view join, const Extent& right) {
  left.formula.terms.push_back(right);
  left.formula.join = join;
  for (std::size_t i = 0; i < left.values.size(); ++i) {
    std::int64_t& value = left.values[i];
    const std::int64_t size = join == "Sub" ? -right.sizes[i] : right.sizes[i];
    if (join == "Mul" ? __builtin_mul_overflow(value, size, &value) : __builtin_add_overflow(value, size, &value)) {
      return std::nullopt;
    }
  }
  return left;
}

/// Each extent alone, then sums and differences of two, then products.
std::vector<Candidate> candidates_from(std::span<const Extent> extents) {
  std::vector<Candidate> all;
  const auto add = [&](std::optional<Candidate> candidate) {
    if (candidate) all.push_back(*std::move(candidate));
  };
  for (const Extent& extent : extents) add(Candidate{{.terms = {extent}}, extent.sizes});
  const std::span<const Extent> nearest = extents.first(std::min(extents.size(), most_joined_extents));
  for (std::size_t i = 0; i < nearest.size(); ++i) {
    for (const Extent& other : nearest.subspan(i + 1)) {
      add(joined(all[i], "Add", other));
      add(joined(all[i], "Sub", other));
    }
  }
  // Each product with the place of its last factor, so that factors come in one order only.
  std::vector<std::pair<Candidate, std::size_t>> products;
  products.reserve(nearest.size());
  for (std::size_t i = 0; i < nearest.size(); ++i) products.emplace_back(all[i], i);
  for (std::size_t next = 0; next < products.size(); ++next) {
    if (products[next].first.formula.terms.size() == most_factors) break;
    for (std::size_t i = products[next].second; i < nearest.size(); ++i) {
      const std::optional<Candidate> product = joined(products[next].first, "Mul", nearest[i]);
      if (product) products.emplace_back(*product, i);
      add(product);
    }
  }
  return all;
}

bool gives(const Formula& formula, const Series& values, const Series& wanted) {
  return std::ranges::equal(values, wanted, [&](std::int64_t value, std::int64_t result) {
    return !__builtin_mul_overflow(value, formula.factor, &value) &&
           !__builtin_add_overflow(value, formula.offset, &value) && value / formula.divisor == result;
  });
}

std::optional<Formula> linear_in(const Candidate& candidate, const Series& wanted) {
  const Series& values = candidate.values;
  // Some line passes through any two points.
  if (std::set(values.begin(), values.end()).size() < 3) return std::nullopt;
  const auto other = std::ranges::find_if(values, [&](std::int64_t value) { return value != values[0]; });
  Formula formula = candidate.formula;
  std::int64_t rise = 0;
  if (__builtin_sub_overflow(wanted[other - values.begin()], wanted[0], &rise)) return std::nullopt;
  formula.factor = rise / (*other - values[0]);
  if (__builtin_mul_overflow(formula.factor, values[0], &rise)) return std::nullopt;
  if (__builtin_sub_overflow(wanted[0], rise, &formula.offset)) return std::nullopt;
  return gives(formula, values, wanted) ? std::optional{formula} : std::nullopt;
}

/// Rounded down or up, provided that the traces leave no doubt about the divisor.
std::optional<Formula> share_of(const Candidate& candidate, const Series& wanted) {
  // With two results, a multiple of a feature map's size passes for a share of the image's.
  if (std::ranges::min(candidate.values) < 0 || std::set(wanted.begin(), wanted.end()).size() < 3) return std::nullopt;
  std::optional<Formula> found;
  Formula formula = candidate.formula;
  for (formula.divisor = 2; formula.divisor <= largest_divisor; ++formula.divisor) {
    for (const std::int64_t offset : {std::int64_t{0}, formula.divisor - 1}) {
      formula.offset = offset;
      if (!gives(formula, candidate.values, wanted)) continue;
      if (found) return std::nullopt;
      found = formula;
      break;
    }
  }
  return found;
}

}  // namespace

bool varies(const Series& series) { return std::ranges::count(series, series[0]) != std::ssize(series); }

std::optional<Formula> find_formula(const Series& wanted, std::span<const Extent> extents) {
  if (const auto same = std::ranges::find(extents, wanted, &Extent::sizes); same != extents.end()) {
    return Formula{.terms = {*same}};
  }
  const std::vector<Candidate> candidates = candidates_from(extents);
  if (const auto same = std::ranges::find(candidates, wanted, &Candidate::values); same != candidates.end()) {
    return same->formula;
  }
  for (const auto fit : {linear_in, share_of}) {
    for (const Candidate& candidate : candidates) {
      if (std::optional<Formula> formula = fit(candidate, wanted)) return formula;
    }
  }
  return std::nullopt;
}

}  // namespace renshu::graph::tracing
