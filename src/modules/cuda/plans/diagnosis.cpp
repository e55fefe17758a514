#include "modules/cuda/plans/diagnosis.hpp"

#include "core/format.hpp"

namespace renshu::backend::cuda {

std::string cuda_version_text(int version) { return detail::format("{}.{}", version / 1000, version % 1000 / 10); }

std::string driver_problem(const std::optional<std::string>& visible, int driver, int toolkit) {
  if (visible && (visible->empty() || visible->starts_with('-'))) {
    return detail::format("CUDA_VISIBLE_DEVICES is '{}', which hides every card", *visible);
  }
  if (driver == 0) return "no NVIDIA driver is installed (libcuda.so.1 cannot be loaded)";
  // A driver serves every toolkit of its major version.
  if (driver / 1000 >= toolkit / 1000) return {};
  return detail::format(
      "the NVIDIA driver is too old: it serves CUDA {}, and Renshu was built with {}; update it, or build with an "
      "older toolkit",
      cuda_version_text(driver), cuda_version_text(toolkit));
}

std::string absence_problem(const std::optional<std::string>& visible) {
  if (!visible) return "the NVIDIA driver finds no card";
  return detail::format("CUDA_VISIBLE_DEVICES is '{}', and the NVIDIA driver finds no such card", *visible);
}

std::string age_problem(int major, int minor, int oldest) {
  if (10 * major + minor >= oldest) return {};
  return detail::format("it is too old: its compute capability is {}.{}, and Renshu was built for {}.{} and later",
                        major, minor, oldest / 10, oldest % 10);
}

}  // namespace renshu::backend::cuda
