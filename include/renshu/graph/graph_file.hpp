#pragma once

#include <filesystem>

#include <renshu/graph/graph.hpp>

namespace renshu {

/// What a `Session` would say of a file, even of one that needs operators that we lack. Throws InputError if it is
/// damaged.
RENSHU_API GraphInfo read_graph_info(const std::filesystem::path& file, const GraphOptions& options = {});

}  // namespace renshu
