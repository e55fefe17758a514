#pragma once

#include <filesystem>
#include <string_view>

#include "graph/model.hpp"

namespace renshu::graph {

// A reader throws InputError for a damaged file, whose name its caller adds. What is sound but beyond us becomes the
// `refusal` of a node or value instead, so that all of it is listed at once, and only where it is needed. Nodes may
// come in any order.

/// External data is read from `folder` and from nowhere else.
Model read_onnx(std::string_view bytes, const std::filesystem::path& folder);

/// `constants` are the placeholders that the user has fixed, which may decide a Switch. They remain inputs here.
Model read_graph_def(std::string_view bytes, const Example& constants);

/// Reads a file with the reader that its content calls for. Its errors name the file.
Model read_model(const std::filesystem::path& file, const Example& constants);

}  // namespace renshu::graph
