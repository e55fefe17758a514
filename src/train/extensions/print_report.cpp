#include <algorithm>
#include <cmath>
#include <ostream>

#include <renshu/core/log.hpp>
#include <renshu/train/extensions/log_report.hpp>
#include <renshu/train/extensions/print_report.hpp>
#include <renshu/train/trainer.hpp>

#include "core/console.hpp"
#include "core/escape.hpp"
#include "core/format.hpp"

namespace renshu {
namespace {

constexpr std::size_t narrowest_column = 10;

// Six digits, less as many as it takes to stay inside the column. Counts are never cut.
std::string cell_text(const std::string& key, double value) {
  if (value == std::floor(value) && std::abs(value) < 1e15) return detail::format("{:.0f}", value);
  int digits = 6;
  while (detail::format("{:.{}g}", value, digits).size() > std::max(narrowest_column, key.size())) --digits;
  return detail::format("{:.{}g}", value, digits);
}

template <class Cell>
std::string line_of(const std::vector<std::string>& columns, const Cell& cell) {
  std::string line;
  for (const std::string& key : columns) {
    line += detail::format("{:<{}}  ", cell(key), std::max(narrowest_column, key.size()));
  }
  line.erase(line.find_last_not_of(' ') + 1);
  return line + '\n';
}

}  // namespace

PrintReport::PrintReport(std::vector<std::string> columns, PrintReportOptions options)
    : columns_(std::move(columns)), options_(std::move(options)), finds_columns_(columns_.empty()) {
  if (finds_columns_) columns_ = {"epoch", "iteration", "elapsed_time"};
}

PrintReport::PrintReport(const PrintReport& other) = default;
PrintReport::PrintReport(PrintReport&& other) noexcept = default;
PrintReport::~PrintReport() = default;

// Just below a reader, so that it follows the LogReport in whichever order they were added.
ExtendOptions PrintReport::defaults() const {
  return {.priority = priority::reader - 1, .at_end = true, .lead_only = true};
}

void PrintReport::initialize(Trainer& trainer) {
  log_ = trainer.find<LogReport>(options_.log_report);
  if (log_ == nullptr) {
    detail::fail<ArgumentError>("PrintReport needs a LogReport{}; add one to the trainer",
                                options_.log_report.empty() ? "" : " named " + options_.log_report);
  }
}

void PrintReport::run(Trainer& trainer) {
  // A closing evaluation may join the last row. Where the end can be foreseen that row waits for it.
  if (trainer.is_finished() && !trainer.is_closing()) return;
  const std::vector<Metrics>& rows = log_->rows();
  if (trainer.is_closing() && !rows.empty() && rows_printed_ == rows.size()) print(rows.back(), true);
  while (rows_printed_ < rows.size()) print(rows[rows_printed_++], false);
}

void PrintReport::print(const Metrics& row, bool only_if_changed) {
  for (const auto& [key, value] : row) {
    if (!finds_columns_ || std::ranges::count(columns_, key) > 0) continue;
    columns_.insert(columns_.end() - 1, key);
    header_is_due_ = true;
  }
  const std::string line =
      line_of(columns_, [&](const std::string& key) { return row.contains(key) ? cell_text(key, row.at(key)) : ""; });
  if (std::exchange(last_line_, line) == line && only_if_changed) return;
  const std::string header = std::exchange(header_is_due_, false) ? line_of(columns_, detail::escape_controls) : "";
  if (options_.out != nullptr) {
    *options_.out << header << line << std::flush;
  } else {
    detail::write_console(detail::Console::out, header + line);
  }
}

void PrintReport::finalize(Trainer& trainer) {
  if (log_ == nullptr || !trainer.is_closing()) return;
  run(trainer);
  for (const std::string& key : columns_) {
    if (std::ranges::any_of(log_->rows(), [&](const Metrics& row) { return row.contains(key); })) continue;
    log_message(LogLevel::warn, "train",
                detail::format("PrintReport's column '{}' stayed empty: nothing was logged under that key", key));
  }
}

}  // namespace renshu
