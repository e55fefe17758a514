#pragma once

#include <filesystem>
#include <map>
#include <string>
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

/// The path of the module that made a node, by the node's name. PyTorch's newer exporter notes it.
using NodeModules = std::map<std::string, std::string>;

NodeModules read_onnx_modules(std::string_view bytes);

/// Reads the file of `model` again if it may have such notes, which only a `Graph` needs.
NodeModules read_modules(const std::filesystem::path& file, const Model& model);

}  // namespace renshu::graph
