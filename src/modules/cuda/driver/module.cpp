#include <algorithm>
#include <cstdlib>

#include "core/format.hpp"
#include "modules/cuda/driver/card_runtime.hpp"
#include "modules/cuda/driver/compiled.hpp"
#include "modules/cuda/driver/libraries.hpp"
#include "modules/cuda/plans/diagnosis.hpp"

namespace renshu::backend::cuda {
namespace {

/// Throws Error if there is none. None of these calls makes a context.
std::vector<Card> cards_in_sight() {
  const char* variable = std::getenv("CUDA_VISIBLE_DEVICES");
  const auto visible = variable != nullptr ? std::optional<std::string>{variable} : std::nullopt;
  int driver = 0;
  check(cudaDriverGetVersion(&driver), "tell the driver's version");
  if (const std::string problem = driver_problem(visible, driver, CUDART_VERSION); !problem.empty())
    throw Error{problem};

  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaErrorNoDevice) check(status, "count the cards");
  if (count == 0) throw Error{absence_problem(visible)};

  std::vector<Card> cards;
  for (int index = 0; index < count; ++index) {
    cudaDeviceProp card{};
    check(cudaGetDeviceProperties(&card, index), "describe a card");
    cards.push_back({.name = card.name,
                     .major = card.major,
                     .minor = card.minor,
                     .total_bytes = static_cast<std::int64_t>(card.totalGlobalMem),
                     .problem = age_problem(card.major, card.minor, oldest_architecture())});
  }
  return cards;
}

class CudaModule final : public DeviceModule {
 public:
  CardSurvey survey() const override {
    CardSurvey found{.libraries = "CUDA " + cuda_version_text(CUDART_VERSION)};
    try {
      found.cards = cards_in_sight();
      if (std::ranges::any_of(found.cards, [](const Card& card) { return card.problem.empty(); })) {
        found.libraries += ", " + library_versions();
      }
    } catch (const Error& error) {
      if (found.cards.empty()) found.problem = error.what();
      for (Card& card : found.cards) {
        if (card.problem.empty()) card.problem = error.what();
      }
    }
    return found;
  }

  std::unique_ptr<DeviceRuntime> open(int index, DeviceServices& services) const override {
    return open_card(index, services);
  }
};

}  // namespace

extern "C" RENSHU_API const DeviceModule* renshu_device_module() {
  static const CudaModule module;
  return &module;
}

}  // namespace renshu::backend::cuda
