#include <algorithm>
#include <array>
#include <fstream>

#include <renshu/graph/graph_file.hpp>

#include "io/file_kind.hpp"

namespace renshu {
namespace {

/// ONNX starts with its version in field 1, and a GraphDef with a node in field 1, whose own field 1 is its name.
bool begins_like_a_graph(std::string_view bytes) {
  if (bytes.size() < 8 || detail::file_kind(bytes) != detail::FileKind::unknown) return false;
  constexpr std::string_view later_onnx_fields = "\x12\x1a\x22\x28\x32\x3a\x42";
  if (bytes[0] == '\x08') return bytes[1] > 0 && bytes[1] < 32 && later_onnx_fields.find(bytes[2]) != std::string::npos;
  const auto* length_end = std::find_if(&bytes[1], &bytes[5], [](unsigned char byte) { return byte < 0x80; });
  return bytes[0] == '\x0a' && length_end[1] == '\x0a';
}

}  // namespace

bool is_graph_file(const std::filesystem::path& path) {
  std::error_code ignored;
  const auto holds = [&](const char* name) { return std::filesystem::exists(path / name, ignored); };
  if (std::filesystem::is_directory(path, ignored)) {
    return (holds("saved_model.pb") || holds("saved_model.pbtxt")) && !holds("config.json");
  }
  const bool is_named_so = path.extension() == ".onnx" || path.extension() == ".pb" || path.extension() == ".pbtxt";
  if (is_named_so || !std::filesystem::is_regular_file(path, ignored)) return is_named_so;
  std::array<char, 64> start{};
  std::ifstream file{path, std::ios::binary};
  file.read(start.data(), start.size());
  return begins_like_a_graph({start.data(), static_cast<std::size_t>(file.gcount())});
}

}  // namespace renshu
