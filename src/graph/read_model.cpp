#include <renshu/core/error.hpp>

#include "core/format.hpp"
#include "graph/readers.hpp"

namespace renshu::graph {

Model read_model(const std::filesystem::path& file, const Example& /*constants*/) {
  detail::fail<InputError>("{}: this is no graph that can be read", file);
}

}  // namespace renshu::graph
