#include <cstdlib>
#include <sstream>

#include <renshu/core/error.hpp>

#include "test_card/test_card.hpp"

// Stands in for the CUDA module. docs/devices.md describes its variables.
namespace renshu::backend {
namespace {

constexpr std::int64_t bytes_per_mebibyte = std::int64_t{1} << 20U;
constexpr std::int64_t card_bytes = 4096 * bytes_per_mebibyte;

testing::CardControls controls;

struct CardSetting {
  int major = 0;
  int minor = 0;
  std::int64_t free_mebibytes = 0;
  int number = 0;  ///< Its place in the machine.
};

std::vector<CardSetting> cards_in_machine() {
  const char* setting = std::getenv("RENSHU_TEST_CARDS");
  std::istringstream text{setting != nullptr ? setting : "8.6:2048,8.6:2048"};
  std::vector<CardSetting> cards;
  char mark = 0;
  for (CardSetting card; text >> card.major >> mark >> card.minor >> mark >> card.free_mebibytes; ++card.number) {
    cards.push_back(card);
    text >> mark;
  }
  return cards;
}

/// As NVIDIA's driver does, it reads the list up to the first entry that is no card.
std::vector<CardSetting> cards_in_sight() {
  std::vector<CardSetting> all = cards_in_machine();
  const char* setting = std::getenv("CUDA_VISIBLE_DEVICES");
  if (setting == nullptr) return all;
  std::istringstream text{setting};
  std::vector<CardSetting> cards;
  char comma = 0;
  for (int number = 0; text >> number && number >= 0 && number < std::ssize(all); text >> comma) {
    cards.push_back(all[static_cast<std::size_t>(number)]);
  }
  return cards;
}

class TestModule final : public DeviceModule {
 public:
  CardSurvey survey() const override {
    CardSurvey found{.libraries = "the CPU's kernels"};
    for (const CardSetting& card : cards_in_sight()) {
      const bool is_old = 10 * card.major + card.minor < 75;
      found.cards.push_back({.name = "Test card " + std::to_string(card.number),
                             .major = card.major,
                             .minor = card.minor,
                             .total_bytes = card_bytes,
                             .problem = is_old ? "it is too old: its compute capability is below 7.5" : ""});
    }
    if (found.cards.empty()) found.problem = "the test driver sees no card";
    return found;
  }

  std::unique_ptr<DeviceRuntime> open(int index, DeviceServices& services) const override {
    const std::int64_t free_mebibytes = cards_in_sight().at(static_cast<std::size_t>(index)).free_mebibytes;
    if (free_mebibytes == 0) throw Error{"it has no memory left to start in"};
    return std::make_unique<TestCard>(services.host_kernels(), free_mebibytes * bytes_per_mebibyte, controls);
  }
};

}  // namespace

extern "C" RENSHU_API const DeviceModule* renshu_device_module() {
  static const TestModule module;
  return &module;
}

extern "C" RENSHU_API testing::CardControls* renshu_test_card_controls() { return &controls; }

}  // namespace renshu::backend
