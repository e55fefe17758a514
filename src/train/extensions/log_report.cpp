#include <renshu/core/files.hpp>
#include <renshu/train/extensions/log_report.hpp>
#include <renshu/train/trainer.hpp>

namespace renshu {

LogReport::LogReport(LogReportOptions options) : options_(std::move(options)), history_(options_.keys) {}

LogReport::LogReport(const LogReport& other) = default;
LogReport::LogReport(LogReport&& other) noexcept = default;
LogReport::~LogReport() = default;

void LogReport::run(Trainer& trainer) {
  Metrics& row = history_.add_row(trainer);
  if (options_.postprocess) options_.postprocess(row);
  if (!options_.filename.empty() && trainer.ranks().is_lead())
    write_file(trainer.out() / options_.filename, history_.json());
}

}  // namespace renshu
