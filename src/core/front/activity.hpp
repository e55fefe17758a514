#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include <renshu/core/api.hpp>

namespace renshu {

/// A kind of work.
enum class Phase : std::uint8_t { other, loading, preparing, training, evaluating, extensions, saving, finishing };

/// What the process is doing, kept so that a sudden end can be explained. Trainers keep it up to date.
struct Activity {
  Phase phase = Phase::other;        ///< The innermost `PhaseScope`'s.
  std::int64_t iteration = 0;        ///< The iteration that was last begun, counting from 1.
  std::filesystem::path snapshot{};  ///< The one that was last written or resumed from.
};

/// What the process is doing now. Safe from any thread.
RENSHU_API Activity current_activity();

/// The phase and iteration in words, such as "while evaluating, at iteration 600". Empty if neither is known.
RENSHU_API std::string to_string(const Activity& activity);

/// Moves the record to memory that `fork` does not copy but shares, so that a parent's `current_activity` tells what
/// its child did last. Call it before starting any thread. Returns false if the system refuses.
RENSHU_API bool share_activity() noexcept;

/// Sets the process's phase while it lives. It makes no system call.
class RENSHU_API PhaseScope {
 public:
  /// Enters `phase`.
  explicit PhaseScope(Phase phase) noexcept;
  PhaseScope(const PhaseScope&) = delete;
  PhaseScope& operator=(const PhaseScope&) = delete;
  ~PhaseScope();

 private:
  Phase previous_;
};

}  // namespace renshu
