#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <renshu/graph/graph.hpp>

namespace renshu {

/// An axis whose size an exported graph leaves free. Axes of one name have one size.
struct DynamicAxis {
  int axis = 0;         ///< It may be negative, to count from the end.
  std::string name{};   ///< Such as "batch".
  std::string input{};  ///< The input that has it. By default each that has so many axes.
};

/// Options of `export_onnx`.
struct ExportOnnxOptions {
  std::vector<std::string> input_names{};                      ///< By default the example's own, or else "input".
  std::vector<std::string> output_names{};                     ///< By default the results' own, or else "output".
  std::vector<DynamicAxis> dynamic_axes{{0, "batch"}};         ///< With `{}` every size is the example's.
  std::map<std::string, std::string, std::less<>> metadata{};  ///< Texts to store in the file.
  double tolerance = 1e-3;  ///< How far the file may stray from the module, as a share of an output's largest value.
};

/// What was written.
struct ExportedGraph {
  GraphInfo info{};       ///< As a `Session` reads it from the file.
  double difference = 0;  ///< The largest that the check found, as a share like `ExportOnnxOptions::tolerance`.
};

/// Writes what a layer computes in evaluation mode as an ONNX file, by watching it run on `example` and on other sizes.
/// The file takes the place of an older one only once it has been loaded and has given the layer's results. Throws
/// ArgumentError, naming the op and its module, for what a graph cannot hold, and OutputError.
///
///     rs::export_onnx(model, images, "model.onnx", {.dynamic_axes = {{0, "batch"}, {2, "height"}, {3, "width"}}});
RENSHU_API ExportedGraph export_onnx(const std::shared_ptr<Layer>& layer, const Tensor& example,
                                     const std::filesystem::path& file, const ExportOnnxOptions& options = {});

/// The same for any module, which `forward` runs on inputs like those of `example`.
RENSHU_API ExportedGraph export_onnx(const std::shared_ptr<Module>& module,
                                     const std::function<Example(const Example&)>& forward, const Example& example,
                                     const std::filesystem::path& file, const ExportOnnxOptions& options = {});

}  // namespace renshu
