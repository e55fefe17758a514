#pragma once

#include <string>
#include <vector>

#include <renshu/tensor/tensor.hpp>

// Fitting a checkpoint to the model that its configuration describes, for images and texts alike.
namespace renshu::detail {

/// Gathers what is wrong with a checkpoint's tensors, so that one error lists it all.
class WeightProblems {
 public:
  /// Whether the stored tensor `name`, which is undefined if it is missing, holds reals of that shape. Notes why not.
  bool check(const std::string& name, const Tensor& values, const Shape& shape);
  void add(std::string problem) { problems_.push_back(std::move(problem)); }
  /// Throws an InputError if anything has been noted.
  void throw_any(const std::string& source) const;

 private:
  std::vector<std::string> problems_;
};

/// The stored head's row for each of `labels`, which may name the stored classes or number them, on the CPU. Undefined
/// if they do not.
Tensor rows_for_labels(const std::vector<std::string>& labels, const std::vector<std::string>& stored);

}  // namespace renshu::detail
