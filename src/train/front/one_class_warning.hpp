#pragma once

#include <optional>
#include <string>
#include <vector>

#include <renshu/train/confusion_matrix.hpp>

namespace renshu {

/// A sentence of warning, if a model has answered with one class alone, or all but so, where the labels had others too.
/// A report shows it unasked. `labels` is empty, or names each class.
RENSHU_API std::optional<std::string> one_class_warning(const ConfusionMatrix& confusion,
                                                        const std::vector<std::string>& labels = {});

}  // namespace renshu
