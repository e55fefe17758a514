#include "nn/checkpoint_fit.hpp"

#include <algorithm>
#include <map>

#include <renshu/tensor/creation.hpp>

#include "core/format.hpp"
#include "tensor/tensor_impl.hpp"

namespace renshu::detail {

bool WeightProblems::check(const std::string& name, const Tensor& values, const Shape& shape) {
  if (values.defined() && values.shape() == shape && is_floating(values.dtype())) return true;
  add(values.defined() ? format("{} is {}, but the configuration asks for reals {}", name, describe(values), shape)
                       : name + " is missing");
  return false;
}

void WeightProblems::throw_any(const std::string& source) const {
  constexpr std::ptrdiff_t most_listed = 12;
  if (problems_.empty()) return;
  const std::ptrdiff_t count = std::ssize(problems_);
  std::vector<std::string> lines{problems_.begin(), problems_.begin() + std::min(count, most_listed)};
  if (count > most_listed) lines.push_back(format("and {} more", count - most_listed));
  fail<InputError>("the weights of {} do not fit its configuration:\n  {}", source, join(lines, "\n  "));
}

Tensor rows_for_labels(const std::vector<std::string>& labels, const std::vector<std::string>& stored) {
  if (labels.size() != stored.size()) return {};
  for (const bool by_name : {true, false}) {
    std::map<std::string, std::int64_t> row_of;
    for (std::int64_t row = 0; row < std::ssize(stored); ++row) {
      row_of[by_name ? stored[row] : std::to_string(row)] = row;
    }
    std::vector<std::int64_t> rows;
    for (const std::string& label : labels) {
      if (const auto found = row_of.find(label); found != row_of.end()) rows.push_back(found->second);
    }
    if (rows.size() == labels.size()) return tensor(rows).to(Device::cpu());
  }
  return {};
}

}  // namespace renshu::detail
