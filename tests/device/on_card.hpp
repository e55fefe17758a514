#pragma once

#include "support/matchers.hpp"
#include "support/test_device.hpp"
#include "test_card/controls.hpp"

namespace renshu::testing {

/// The controls of the test card, or null on a real one.
CardControls* card_controls();

/// A test that any card must pass.
class OnCard : public ::testing::Test {
 protected:
  void TearDown() override { synchronize(card); }

  Device card = test_device();
};

/// A test that needs the controls.
class OnTestCard : public OnCard {
 protected:
  void SetUp() override {
    if (controls == nullptr) GTEST_SKIP() << "a real card cannot be watched or made to fail";
  }

  CardControls* controls = card_controls();
};

}  // namespace renshu::testing
