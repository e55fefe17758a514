#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <thread>

#include <renshu/distributed/communicator.hpp>

// How one of several ranks says that it has failed.
namespace renshu::cli {

/// What is wrong on every rank is said once: when the lead has said it and left, the launcher ends those who wait here.
inline void let_lead_go_first() {
  if (Communicator::launched_rank() > 0) std::this_thread::sleep_for(std::chrono::seconds{3});
}

inline std::string naming_rank(std::string_view message) {
  const auto rank = Communicator::launched_rank();
  return (rank ? "rank " + std::to_string(*rank) + ": " : "") + std::string{message};
}

}  // namespace renshu::cli
