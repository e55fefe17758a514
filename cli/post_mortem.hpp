#pragma once

#include <string_view>

#include "core/front/activity.hpp"
#include "memory_evidence.hpp"

namespace renshu::cli {

inline constexpr std::string_view how_to_resume = "repeat the command with a plain --resume and no --overwrite";

/// What is known of a working process that ended without a word.
struct Death {
  int signal;  ///< 0 if something called `exit`.
  int status;
  Activity activity;
  MemoryEvidence memory;
};

/// Logs what happened, where, and what to do.
void report_death(const Death& death);

}  // namespace renshu::cli
