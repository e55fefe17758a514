#pragma once

#include <filesystem>

#include <renshu/core/api.hpp>

namespace renshu {

/// Whether a path seems meant for a `Session`: a file that is named or begins like an ONNX or TensorFlow graph, or the
/// folder of a TensorFlow SavedModel. Only loading it shows whether it is sound. Throws InputError if a file cannot be
/// read.
RENSHU_API bool is_graph_file(const std::filesystem::path& path);

}  // namespace renshu
