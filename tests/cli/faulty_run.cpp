#include "cli/faulty_run.hpp"

#include <chrono>
#include <cstdlib>
#include <thread>

#include <nlohmann/json.hpp>

#include <renshu/core/files.hpp>
#include <renshu/io/tensor_files.hpp>
#include <renshu/nn/multilayer_perceptron.hpp>
#include <renshu/nn/weights.hpp>

#include "support/idx_folder.hpp"

namespace renshu::testing {
namespace {

namespace fs = std::filesystem;

nlohmann::json log_without_times(const fs::path& run) {
  auto log = nlohmann::json::parse(read_file(run / "log"));
  for (auto& row : log) row.erase("elapsed_time");
  return log;
}

}  // namespace

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes{2};
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds{2});
  }
  return true;
}

// The model is small, yet its snapshot takes several writes.
FaultyRun::FaultyRun() {
  write_toy_folder(scratch / "data");
  save_weights(*make<MultilayerPerceptron>(std::vector<std::int64_t>{16, 200, 200, 3}), scratch / "first.safetensors");
}

std::vector<std::string> FaultyRun::arguments(const fs::path& folder) const {
  return {"train",
          "image-classification",
          "--model=first.safetensors",
          "--data=data",
          "--batch-size=20",
          "--threads=1",
          "--log-every=2",
          "--steps=" + std::to_string(steps),
          "--out=" + folder.string(),
          "--quiet",
          "--resume"};
}

Program FaultyRun::start(const Fault& fault, ProgramOptions options) const {
  fs::remove(scratch / "note");
  // The sanitizers would take over the signals of a crash, and AddressSanitizer wants to be loaded first.
  for (const std::string variable : {"ASAN_OPTIONS", "TSAN_OPTIONS"}) {
    const char* given = std::getenv(variable.c_str());
    options.environment.push_back(variable + '=' + (given == nullptr ? "" : given) +
                                  ":verify_asan_link_order=0:handle_segv=0:handle_sigbus=0:handle_sigfpe=0");
  }
  // LD_PRELOAD cannot hold a path with a space in it.
  if (!fs::exists(scratch / "faults.so")) fs::copy_file(RENSHU_FAULTS, scratch / "faults.so");
  const char* others = std::getenv("LD_PRELOAD");
  const std::string preload = std::string{"LD_PRELOAD=./faults.so:"} + (others == nullptr ? "" : others);
  options.environment.insert(
      options.environment.end(),
      {preload, "FAULT_NOTE=note", "FAULT_EVENT=" + fault.event, "FAULT_COUNT=" + std::to_string(fault.count),
       "FAULT_ACTION=" + fault.action, fault.bare_file_system ? "FAULT_BARE=1" : "FAULT_BARE="});
  if (!options.shell_setup.empty()) {
    // The shell itself must do without the library, which under a sanitizer needs the program's runtime.
    std::erase(options.environment, preload);
    options.shell_setup += "; export " + preload;
  }
  std::vector<std::string> all = arguments(out);
  all.insert(all.end(), extra_arguments.begin(), extra_arguments.end());
  return {scratch.path(), std::move(all), std::move(options)};
}

std::optional<Hit> FaultyRun::await_fault(const Program& program) const {
  std::string note;
  EXPECT_TRUE(eventually([&] {
    const bool has_ended = program.has_ended();
    if (fs::exists(scratch / "note")) note = read_file(scratch / "note");
    return has_ended || note.ends_with('\n');
  }));
  if (!note.ends_with('\n')) return std::nullopt;
  note.pop_back();
  return Hit{.worker = std::stoi(note), .event = note.substr(note.find(' ') + 1)};
}

pid_t FaultyRun::held_worker(const Program& program) const {
  const std::optional<Hit> hit = await_fault(program);
  if (!hit) throw std::runtime_error{"the program ended before its fault"};
  return hit->worker;
}

::testing::AssertionResult FaultyRun::matches_unbroken_run() const {
  const fs::path unbroken = scratch / ("unbroken " + std::to_string(steps));
  if (!fs::exists(unbroken)) Program{scratch.path(), arguments(unbroken)}.wait();

  for (const char* name : {"model/model.safetensors", "model/config.json", "eval_results.txt", "loss.svg"}) {
    if (read_file(out / name) != read_file(unbroken / name)) return ::testing::AssertionFailure() << name << " differs";
  }
  if (const auto page = contains(read_file(out / "report.html"), {"Confusion matrix"}); !page) return page;
  if (log_without_times(out) != log_without_times(unbroken)) {
    return ::testing::AssertionFailure() << log_without_times(out) << "\nis not\n" << log_without_times(unbroken);
  }
  const std::string last = "snapshot_iter_" + std::to_string(steps);
  const auto is_training_state = [](std::string_view key) { return key.starts_with("updater/"); };
  const Bundle actual = load_bundle(out / last, is_training_state);
  const Bundle expected = load_bundle(unbroken / last, is_training_state);
  if (!expected.tensors.contains("updater/optimizer:main/predictor.l2.weight/v")) {
    return ::testing::AssertionFailure() << "the optimizer's state is not where it was expected";
  }
  for (const auto& [name, tensor] : expected.tensors) {
    if (auto same = same_bits(actual.tensors.at(name), tensor); !same) return same << " in " << name;
  }
  for (const std::string& name : names_in(out)) {
    if (name.starts_with('.')) return ::testing::AssertionFailure() << name << " was left behind";
  }
  return ::testing::AssertionSuccess();
}

std::string FaultyRun::finish() const {
  const Outcome outcome = start().wait();
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_TRUE(matches_unbroken_run());
  return outcome.err;
}

}  // namespace renshu::testing
