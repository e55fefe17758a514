#include "io/front/model_version.hpp"

#include <cmath>

#include "core/format.hpp"

namespace renshu {

void check_model_version(double version, const std::filesystem::path& config) {
  if (version < 1 || version != std::floor(version)) {
    detail::fail<InputError>("{}: \"format_version\" is {}, but formats are numbered 1, 2, 3", config, version);
  }
  if (version > saved_model_version) {
    detail::fail<InputError>("{} has format {}, and this Renshu reads up to {}; use a newer one", config, version,
                             saved_model_version);
  }
}

}  // namespace renshu
