#pragma once

#include <filesystem>
#include <span>

#include <renshu/graph/export.hpp>

#include "graph/export/probes.hpp"

namespace renshu::graph::tracing {

/// Writes a model aside, loads it again, and moves it to `file` only if it gives the results of each sample.
ExportedGraph write_checked(Model model, const std::filesystem::path& file, std::span<const Sample> samples,
                            double tolerance);

}  // namespace renshu::graph::tracing
