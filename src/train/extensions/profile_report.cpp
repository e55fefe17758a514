#include <utility>

#include <renshu/core/files.hpp>
#include <renshu/train/extensions/profile_report.hpp>
#include <renshu/train/trainer.hpp>

#include "core/activity_record.hpp"
#include "core/format.hpp"
#include "nn/analysis/cost_recorder.hpp"

namespace renshu {

/// Shows a recorder the ops of one update at a time. The iteration moves on when the update ends, which shuts out the
/// extensions that follow it.
class ProfileReport::Watcher final : public OpObserver {
 public:
  Watcher(StandardUpdater updater, std::shared_ptr<Module> model, std::int64_t traced_ops)
      : recorder(std::move(model), traced_ops), updater_(std::move(updater)), first_(updater_.iteration()) {}

  std::int64_t iterations_passed() const { return updater_.iteration() - first_; }
  void watch_next_update() { watched_ = updater_.iteration(); }

  void before(const OpEvent& event) override {
    if (!is_watching()) return;
    if (std::exchange(begun_, watched_) != watched_) recorder.begin_step();
    recorder.before(event);
  }
  void after(const OpEvent& event) override {
    if (is_watching()) recorder.after(event);
  }

  detail::CostRecorder recorder;

 private:
  // An evaluation may come where an update was expected, as when a run is stopped.
  bool is_watching() const { return updater_.iteration() == watched_ && detail::current_phase() == Phase::training; }

  StandardUpdater updater_;
  std::int64_t first_;
  std::int64_t watched_ = -1;
  std::int64_t begun_ = -1;
  ObserverScope scope_{*this};
};

ProfileReport::ProfileReport(ProfileReportOptions options) : options_(std::move(options)) {
  detail::check_analysis_settings(options_.warmup, options_.steps, options_.depth);
}

// It goes last, so that the next ops are the update's.
ExtendOptions ProfileReport::defaults() const { return {.priority = priority::snapshot, .lead_only = true}; }

void ProfileReport::initialize(Trainer& trainer) {
  const auto models = trainer.updater().models();
  if (!models.contains(options_.model)) {
    detail::fail<ArgumentError>("ProfileReport cannot find an optimizer named '{}'; give its option .model",
                                options_.model);
  }
  watcher_ = std::make_shared<Watcher>(trainer.updater(), models.at(options_.model),
                                       options_.trace_filename.empty() ? 0 : ProfilerOptions{}.traced_ops);
  run(trainer);
}

void ProfileReport::run(Trainer& trainer) {
  if (!watcher_) return;
  if (watcher_->recorder.steps() == options_.steps || trainer.is_finished()) {
    finalize(trainer);
  } else if (watcher_->iterations_passed() >= options_.warmup) {
    watcher_->watch_next_update();
  }
}

// Half a step would spoil the means.
void ProfileReport::on_error(Trainer& /*trainer*/, const std::exception_ptr& /*error*/) { watcher_.reset(); }

void ProfileReport::finalize(Trainer& trainer) {
  const std::shared_ptr<Watcher> watcher = std::move(watcher_);
  if (!watcher || watcher->iterations_passed() == 0) return;
  analysis_ = watcher->recorder.analysis(options_.depth);
  if (!options_.filename.empty()) write_file(trainer.out() / options_.filename, to_string(analysis_));
  if (!options_.trace_filename.empty()) watcher->recorder.write_trace(trainer.out() / options_.trace_filename);
}

}  // namespace renshu
