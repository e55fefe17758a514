#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include <renshu/graph/export.hpp>
#include <renshu/io/model_files.hpp>

namespace renshu {

/// Options of `export_model`.
struct ExportModelOptions {
  HubOptions hub{};                             ///< For a Hub id.
  std::optional<std::int64_t> output_stride{};  ///< Of a DeepLab, in place of the one that it was trained at.
};

/// Writes the model of a ready job as an ONNX file, with its labels and its preprocessing in the metadata. `model` is a
/// run's folder, a saved model, a snapshot, a weight file or a Hub id. The batch is free, and so are a network's image
/// size and a text's length. It replaces only a file whose name ends in ".onnx".
RENSHU_API ExportedGraph export_model(const std::string& model, const std::filesystem::path& file,
                                      const ExportModelOptions& options = {});

}  // namespace renshu
