#include "train/mixed_precision.hpp"

#include <algorithm>

#include <renshu/core/log.hpp>
#include <renshu/io/archive.hpp>

#include "core/format.hpp"

namespace renshu::detail {

void settle_loss_scaler(UpdaterOptions& options) {
  if (options.precision != Precision::fp16 || options.loss_scaler) return;
  if (options.step) {
    fail<ArgumentError>(
        "a step of your own must scale its loss in fp16: make a LossScaler, use its backward() and step() there, and "
        "give it as .loss_scaler so that snapshots hold it");
  }
  options.loss_scaler.emplace();
}

// The weights are f32 in every precision, so a run may go on in another, as on a machine with other hardware.
void serialize_precision(UpdaterOptions& options, Archive archive) {
  const std::string_view now = to_string(options.precision);
  const std::vector<std::string> stored = archive.names();
  std::string before{archive.saving() ? now : to_string(Precision::f32)};
  if (archive.saving() ? options.precision != Precision::f32 : std::ranges::count(stored, "precision") > 0) {
    archive("precision", before);
  }
  if (archive.loading() && before != now) {
    log_message(LogLevel::warn, "train",
                format("the snapshot was trained in {}, and the run goes on in {}", before, now));
  }
  const Archive scaler = archive.child("loss_scaler");
  if (options.loss_scaler && (archive.saving() || !scaler.names().empty())) options.loss_scaler->serialize(scaler);
}

}  // namespace renshu::detail
