#pragma once

#include <filesystem>

#include "graph/model.hpp"

namespace renshu::graph {

/// Sorts a model, cuts it as `options` say, and checks that what is left can run.
void prepare_model(Model& model, const GraphOptions& options);

/// `read_model` and `prepare_model`, with the file's name in each error.
Model load_model(const std::filesystem::path& file, const GraphOptions& options);

}  // namespace renshu::graph
