#pragma once

#include <filesystem>
#include <optional>

#include <gtest/gtest.h>

#include <renshu/distributed/communicator.hpp>

#include "support/files.hpp"

namespace renshu::testing {

/// Tests that every rank runs. ctest starts them alone, and under mpirun with 2 and 4 ranks.
class OnRanks : public ::testing::Test {
 protected:
  OnRanks() {
    if (ranks.is_lead()) scratch_.emplace();
    folder = ranks.gather(scratch_ ? scratch_->path().string() : "").front();
  }
  void TearDown() override { ranks.barrier(); }

  /// The others wait until the lead has done it.
  template <class Action>
  void on_lead(const Action& action) const {
    ranks.barrier();
    if (ranks.is_lead()) action();
    ranks.barrier();
  }

  Communicator ranks = Communicator::world();
  std::filesystem::path folder;  ///< The same for all.

 private:
  std::optional<ScratchFolder> scratch_;
};

}  // namespace renshu::testing
