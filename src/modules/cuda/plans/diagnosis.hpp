#pragma once

#include <optional>
#include <string>

// Why there is no card to use, from the facts that the driver gives. Each reason is empty if there is none.
namespace renshu::backend::cuda {

/// "13.0" for CUDA's 13000.
std::string cuda_version_text(int version);

/// What is wrong before any card is counted. `visible` is CUDA_VISIBLE_DEVICES, and `driver` is 0 if there is none.
std::string driver_problem(const std::optional<std::string>& visible, int driver, int toolkit);

/// Why a sound driver counts no card.
std::string absence_problem(const std::optional<std::string>& visible);

/// `oldest` is the lowest architecture that was compiled, such as 75.
std::string age_problem(int major, int minor, int oldest);

}  // namespace renshu::backend::cuda
