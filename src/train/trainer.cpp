#include <algorithm>
#include <cstdlib>
#include <utility>

#include <cxxabi.h>

#include <renshu/core/files.hpp>
#include <renshu/core/interruption.hpp>
#include <renshu/core/log.hpp>
#include <renshu/train/extensions/evaluator.hpp>

#include "core/activity_record.hpp"
#include "core/format.hpp"
#include "core/front/folders.hpp"
#include "core/interruption_state.hpp"
#include "core/random_state.hpp"
#include "distributed/communicator_state.hpp"
#include "train/non_finite.hpp"
#include "train/trainer_state.hpp"

namespace renshu {
namespace {

using detail::ExtensionEntry;
using detail::fail;
using detail::TrainerState;
using detail::Turn;
using TrainerStage = TrainerState::TrainerStage;

/// The class's name without namespaces or template arguments.
std::string class_name(const Extension& extension) {
  const char* mangled = typeid(extension).name();
  const std::unique_ptr<char, decltype(&std::free)> readable{abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr),
                                                             &std::free};
  std::string name = readable ? readable.get() : mangled;
  if (name.ends_with('>')) name.erase(name.find('<'));
  return name.substr(name.rfind(':') + 1);
}

/// One call of `Trainer::run`.
class Run {
 public:
  Run(Trainer& trainer, TrainerState& state) : trainer_(trainer), state_(state) {}

  void train() {
    detail::note_iteration(trainer_.iteration());
    if (!state_.resumed) detail::note_snapshot({});
    if (ranks_.is_lead()) make_folder(trainer_.out());
    detail::share_clock(state_);
    for (ExtensionEntry& entry : state_.entries) {
      ++initialized_;
      call(entry, &Extension::initialize);
    }
    const ReportScope scope{state_.observation, {.models = state_.updater.models()}};
    if (trainer_.iteration() == 0) open();
    bool done = trainer_.is_finished();
    if (std::exchange(state_.is_cut_short, false)) {
      if (owes_turns()) done = run_extensions();
    } else if (done && state_.resumed) {
      log_message(LogLevel::warn, "train",
                  detail::format("the run in {} is already finished, at iteration {}; raise its limit to train further",
                                 trainer_.out(), trainer_.iteration()));
    }
    while (true) {
      const auto [signal, stop] = detail::take_requests(state_, done);
      if (signal) detail::save_and_leave(trainer_, state_, *signal);
      if (stop) break;
      update();
      done = run_extensions();
    }
    detail::raise_deferred_failures(state_.updater);
    close();
  }

  /// Tells every extension that the run is over. Returns the first error: the one given, or else a finalizer's.
  std::exception_ptr end(std::exception_ptr error) {
    if (error && !trainer_.is_interrupted()) detail::abandon(ranks_);
    const std::span started{state_.entries.data(), initialized_};
    for (ExtensionEntry& entry : started) {
      if (error && !trainer_.is_interrupted() && !entry.is_idle)
        attempt(entry, error, [&] { entry.extension->on_error(trainer_, error); });
    }
    for (ExtensionEntry& entry : started) attempt(entry, error, [&] { call(entry, &Extension::finalize); });
    return error;
  }

 private:
  template <class Method>
  void call(ExtensionEntry& entry, Method method) {
    if (entry.is_idle) return;
    const detail::RandomScope random{RandomStream{current_seed(), entry.extension->name()}.fork(trainer_.iteration())};
    ((*entry.extension).*method)(trainer_);
  }

  template <class Action>
  static void attempt(const ExtensionEntry& entry, std::exception_ptr& first_error, const Action& action) {
    const auto note = [&](std::string_view what) {
      if (first_error) {
        log_message(LogLevel::warn, "train",
                    detail::format("{} failed too, while the run was ending: {}", entry.extension->name(), what));
      }
      if (!first_error) first_error = std::current_exception();
    };
    try {
      action();
    } catch (const std::exception& error) {
      note(error.what());
    } catch (...) {
      note("an unknown exception");
    }
  }

  /// Runs an extension, and leaves the run if it gives up half-way. It then counts as not having run.
  void run(ExtensionEntry& entry) {
    const std::int64_t run_before = entry.last_run;
    if (!trainer_.is_closing()) entry.last_run = trainer_.iteration();
    try {
      // One rank cannot give up alone.
      const detail::InterruptibleScope interruptible{entry.priority != priority::snapshot && ranks_.size() == 1};
      call(entry, &Extension::run);
    } catch (const Interrupted& interruption) {
      if (entry.priority == priority::snapshot) throw;
      // Only an evaluation is known to give up on all ranks at once.
      if (ranks_.size() > 1 && dynamic_cast<const Evaluator*>(entry.extension.get()) == nullptr) {
        request_interruption(interruption.signal());
        return;
      }
      entry.last_run = run_before;
      detail::save_and_leave(trainer_, state_, interruption.signal());
    }
  }

  bool is_due(ExtensionEntry& entry) {
    if (entry.is_idle) return false;
    entry.extension->observe(trainer_);
    return entry.trigger->fires(trainer_);
  }

  void open() {
    for (ExtensionEntry& entry : state_.entries) {
      if (entry.is_idle || !entry.at_start || entry.last_run == 0) continue;
      entry.extension->observe(trainer_);
      run(entry);
    }
  }

  void update() {
    const PhaseScope phase{Phase::training};
    detail::note_iteration(trainer_.iteration() + 1);
    state_.observation.clear();
    state_.updater.update();
    detail::share_clock(state_);
    for (ExtensionEntry& entry : state_.entries) entry.turn = Turn::unasked;
  }

  bool owes_turns() const {
    return std::ranges::any_of(state_.entries, [](const ExtensionEntry& entry) { return entry.turn != Turn::over; });
  }

  /// Gives each extension the turn that it has not had yet. Returns whether the stop trigger fired.
  bool run_extensions() {
    // Every trigger, the stop's too, is asked before any snapshot is taken, so that it holds this whole iteration.
    std::vector<ExtensionEntry*> snapshots;
    for (ExtensionEntry& entry : state_.entries) {
      if (entry.turn == Turn::unasked) entry.turn = is_due(entry) ? Turn::due : Turn::over;
      if (entry.turn == Turn::over) continue;
      if (entry.priority == priority::snapshot) {
        snapshots.push_back(&entry);
      } else {
        run(entry);
      }
      entry.turn = Turn::over;
    }
    const bool stop = state_.options.stop && (*state_.options.stop)->fires(trainer_);
    for (ExtensionEntry* entry : snapshots) run(*entry);
    return stop || trainer_.is_finished();
  }

  void close() {
    state_.stage = TrainerStage::closing;
    for (auto& [key, reported] : state_.observation) reported.is_counted = true;
    bool any_ran = false;
    bool any_ran_everywhere = false;
    for (ExtensionEntry& entry : state_.entries) {
      // What the lead has done alone must not make it repeat, alone, what the ranks do together.
      const bool follows_news = entry.lead_only || ranks_.size() == 1 ? any_ran : any_ran_everywhere;
      const bool is_stale =
          entry.last_run != trainer_.iteration() || (follows_news && entry.priority < priority::editor);
      if (entry.is_idle || !entry.at_end || !is_stale ||
          !entry.trigger->fires_at_end(trainer_).value_or(entry.at_end_was_asked)) {
        continue;
      }
      run(entry);
      any_ran = true;
      any_ran_everywhere = any_ran_everywhere || !entry.lead_only;
    }
    for (auto& [key, reported] : state_.observation) reported.is_counted = false;
  }

  Trainer& trainer_;
  TrainerState& state_;
  Communicator ranks_ = trainer_.ranks();
  std::size_t initialized_ = 0;
  PhaseScope phase_{Phase::extensions};
  detail::InterruptibleScope interruptible_{false};  // half a step cannot be saved
};

}  // namespace

Trainer::Trainer(StandardUpdater updater, TrainerOptions options)
    : state_(std::make_unique<TrainerState>(std::move(updater), std::move(options))) {
  if (out().empty()) fail<ArgumentError>("the trainer's output folder is empty; use \".\" for the current one");
}

Trainer::Trainer(Trainer&& other) noexcept = default;

Trainer& Trainer::operator=(Trainer&& other) noexcept = default;

Trainer::~Trainer() = default;

void Trainer::extend(std::function<void(Trainer&)> function, ExtendOptions options) {
  extend(Callback{{.run = std::move(function)}}, std::move(options));
}

Extension& Trainer::add(std::unique_ptr<Extension> extension, ExtendOptions options) {
  ExtendOptions defaults = extension->defaults();
  const std::string wanted = options.name.value_or(defaults.name.value_or(class_name(*extension)));
  if (state_->stage != TrainerStage::assembling || state_->resumed) {
    fail<ArgumentError>("add the extension {} before resuming or running", wanted);
  }
  if (wanted.empty() || wanted == "training" || wanted.find('/') != std::string::npos) {
    fail<ArgumentError>("an extension cannot be named '{}'", wanted);
  }
  const int rank = options.priority.value_or(defaults.priority.value_or(priority::reader));
  if (rank < priority::snapshot) {
    fail<ArgumentError>("{}'s priority {} is below {}, so snapshots would miss what it does", wanted, rank,
                        priority::snapshot);
  }

  extension->name_ = wanted;
  for (int copy = 1; find<Extension>(extension->name_) != nullptr; ++copy) {
    extension->name_ = detail::format("{}_{}", wanted, copy);
  }
  const bool lead_only = options.lead_only.value_or(defaults.lead_only.value_or(false));
  if (lead_only && ranks().size() > 1 && dynamic_cast<const Evaluator*>(extension.get()) != nullptr) {
    fail<ArgumentError>("the Evaluator {} cannot be lead_only, since the ranks evaluate together", wanted);
  }
  const auto place =
      std::ranges::find_if(state_->entries, [rank](const ExtensionEntry& entry) { return entry.priority < rank; });
  return *state_->entries
              .insert(place, {.extension = std::move(extension),
                              .trigger = std::move(options.trigger).value_or(defaults.trigger.value_or(iterations(1))),
                              .priority = rank,
                              .at_start = options.at_start.value_or(defaults.at_start.value_or(false)),
                              .at_end = options.at_end.value_or(defaults.at_end.value_or(false)),
                              .at_end_was_asked = options.at_end == true,
                              .lead_only = lead_only,
                              .is_idle = lead_only && !ranks().is_lead()})
              ->extension;
}

void Trainer::run() {
  if (state_->stage != TrainerStage::assembling) {
    fail<ArgumentError>("a trainer can run only once; make a new one, and resume it to go on");
  }
  state_->stage = TrainerStage::running;
  state_->running_since = std::chrono::steady_clock::now();
  Run run{*this, *state_};
  std::exception_ptr error;
  try {
    run.train();
  } catch (...) {
    error = std::current_exception();
  }
  error = run.end(error);
  state_->banked_seconds = own_seconds(*state_);
  state_->leads_seconds.reset();
  state_->running_since.reset();
  state_->stage = TrainerStage::ended;
  if (error) std::rethrow_exception(error);
}

void Trainer::request_stop() noexcept { state_->stop_requested = true; }

StandardUpdater Trainer::updater() const { return state_->updater; }

double Trainer::elapsed_time() const { return state_->leads_seconds.value_or(own_seconds(*state_)); }

std::optional<double> Trainer::progress() const {
  const auto& stop = state_->options.stop;
  return stop ? (*stop)->progress(*this) : std::nullopt;
}

bool Trainer::is_finished() const {
  const auto& stop = state_->options.stop;
  return stop && (*stop)->is_reached(*this);
}

bool Trainer::is_closing() const { return state_->stage == TrainerStage::closing; }

bool Trainer::is_interrupted() const { return state_->stage == TrainerStage::interrupted; }

const std::filesystem::path& Trainer::out() const { return state_->options.out; }

const Observation& Trainer::observation() const { return state_->observation; }

Observation& Trainer::observation() { return state_->observation; }

std::vector<Extension*> Trainer::extensions() const {
  std::vector<Extension*> all;
  all.reserve(state_->entries.size());
  for (const ExtensionEntry& entry : state_->entries) all.push_back(entry.extension.get());
  return all;
}

}  // namespace renshu
