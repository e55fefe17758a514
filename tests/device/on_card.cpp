#include "device/on_card.hpp"

#include <cstdlib>

#include "core/loaded_module.hpp"

namespace renshu::testing {
namespace {

/// These tests need a card, so they take the test card unless they are told of another.
class CardEnvironment : public ::testing::Environment {
  void SetUp() override {
    if (std::getenv("RENSHU_TEST_DEVICE") != nullptr) return;
    ::setenv("RENSHU_TEST_DEVICE", "cuda", 1);
    ::setenv("RENSHU_CUDA_MODULE", RENSHU_TEST_CARD, 1);
    ::unsetenv("CUDA_VISIBLE_DEVICES");
  }
};

[[maybe_unused]] const auto* const card_environment = ::testing::AddGlobalTestEnvironment(new CardEnvironment);

}  // namespace

CardControls* card_controls() {
  void* entry = detail::load_module("cuda", card_controls_entry).entry;
  return entry == nullptr ? nullptr : reinterpret_cast<CardControls* (*)()>(entry)();
}

}  // namespace renshu::testing
