#pragma once

#include <filesystem>
#include <string_view>

namespace renshu::graph::onnx {

/// The file that a model in `folder` means by `location`. Throws InputError unless it lies in that folder or below,
/// even once links are followed. The one way out is from a snapshot of the Hugging Face cache to its own blobs.
std::filesystem::path external_file(const std::filesystem::path& folder, std::string_view location);

}  // namespace renshu::graph::onnx
