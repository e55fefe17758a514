#include "graph/onnx/external_data.hpp"

#include <algorithm>

#include <renshu/core/error.hpp>

#include "core/format.hpp"
#include "io/file_kind.hpp"

namespace renshu::graph::onnx {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t longest_location = 4096;

bool lies_under(const fs::path& file, const fs::path& folder) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

bool is_blob_of_snapshot(const fs::path& file, const fs::path& folder) {
  const fs::path repository = file.parent_path().parent_path();
  return file.parent_path().filename() == "blobs" && lies_under(folder, repository / "snapshots");
}

}  // namespace

fs::path external_file(const fs::path& folder, std::string_view location) {
  const auto refuse = [&](std::string_view cause) {
    detail::fail<InputError>("its data is in '{}', which {}", detail::excerpt(location), cause);
  };
  if (location.empty() || location.size() > longest_location || location.find('\0') != std::string_view::npos) {
    refuse("is no file name");
  }
  const fs::path relative{location};
  if (relative.is_absolute() || std::ranges::count(relative, fs::path{".."}) > 0) {
    refuse("is not a plain path inside the model's folder");
  }
  std::error_code error;
  const fs::path real_folder = fs::canonical(folder.empty() ? "." : folder, error);
  fs::path file = error ? fs::path{} : fs::canonical(real_folder / relative, error);
  if (error) refuse("must be kept beside the model: " + error.message());
  if (!lies_under(file, real_folder) && !is_blob_of_snapshot(file, real_folder)) {
    refuse("is a link that leads out of the model's folder");
  }
  return file;
}

}  // namespace renshu::graph::onnx
