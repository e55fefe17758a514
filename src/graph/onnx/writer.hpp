#pragma once

#include <cstdint>
#include <filesystem>

#include "graph/model.hpp"

namespace renshu::graph {

/// Writes a sorted model of ONNX's operators, whose inputs have dtypes. The same model gives the same
/// bytes. If its tensors take more than `most_inner_bytes`, the large ones go into a file beside it, whose name has
/// ".data" added. Throws ArgumentError for a model that ONNX cannot express, and OutputError.
void write_onnx(const Model& model, const std::filesystem::path& file, std::int64_t most_inner_bytes = 2'000'000'000);

}  // namespace renshu::graph
