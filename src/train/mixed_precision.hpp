#pragma once

#include <renshu/train/updater.hpp>

// An updater's part in mixed precision.
namespace renshu::detail {

/// Gives the standard step a loss scaler if its precision needs one. A step of the user's own must bring its own.
void settle_loss_scaler(UpdaterOptions& options);

/// Saves or restores the scaler, and notes the precision. Nothing is saved of a plain f32 run.
void serialize_precision(UpdaterOptions& options, Archive archive);

}  // namespace renshu::detail
