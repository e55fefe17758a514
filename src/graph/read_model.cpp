#include <limits>

#include <renshu/core/error.hpp>
#include <renshu/core/files.hpp>

#include "core/format.hpp"
#include "graph/readers.hpp"

namespace renshu::graph {

Model read_model(const std::filesystem::path& file, const Example& /*constants*/) {
  // Protobuf allows no larger message.
  const std::string bytes = read_file(file, std::numeric_limits<std::int32_t>::max());
  try {
    return read_onnx(bytes, file.parent_path());
  } catch (const InputError& error) {
    detail::fail<InputError>("{}: {}", file, error.what());
  }
}

}  // namespace renshu::graph
