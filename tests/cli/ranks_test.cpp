// The program under mpirun.

#include <chrono>
#include <csignal>
#include <fstream>
#include <thread>

#include <gmock/gmock.h>

#include <renshu/core/files.hpp>
#include <renshu/train/extensions/snapshot.hpp>

#include "cli/program.hpp"
#include "support/toy_image_files.hpp"

namespace renshu::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using ::testing::HasSubstr;
using ::testing::Not;

std::size_t times_in(const std::string& text, const std::string& part) {
  std::size_t count = 0;
  for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

class UnderMpirun : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!fs::exists(fs::path{RENSHU_PROGRAM}.parent_path() / "../lib/librenshu-mpi.so")) {
      GTEST_SKIP() << "this build has no MPI";
    }
    write_toy_colours(scratch / "data/train", 4);
    write_toy_colours(scratch / "data/val", 2);
  }

  /// `launch` is a shell command that ends by starting "$0" "$@". A job that outlasts 30 s is killed.
  static ProgramOptions launched_by(const std::string& launch) {
    return {
        .environment = {"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
                        "OMPI_MCA_rmaps_base_oversubscribe=1", "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe",
                        "OMPI_MCA_pml=ob1", "ASAN_OPTIONS=detect_leaks=0"},
        .shell_setup = "exec timeout -k 1 30 " + launch};
  }
  /// Each rank notes its process, and the second does `aside` first.
  static ProgramOptions two_ranks(const std::string& aside = "true") {
    return launched_by(R"(mpirun -n 2 --bind-to none sh -c 'echo $$ >pid$OMPI_COMM_WORLD_RANK; )"
                       R"([ $OMPI_COMM_WORLD_RANK = 0 ] || )" +
                       aside + R"(; exec "$0" "$@"' "$0" "$@")");
  }
  static std::vector<std::string> training(const std::string& steps) {
    return {"train",
            "image-classification",
            "--model",
            "cnn",
            "--data",
            "data",
            "--image-size",
            "8",
            "--out",
            "run",
            "--resume",
            "--save-every",
            "2",
            "--batch-size",
            "6",
            "--steps",
            steps};
  }

  Outcome run(const std::vector<std::string>& arguments, const ProgramOptions& options) const {
    return Program{scratch.path(), arguments, options}.wait();
  }

  /// Trains without end, and sends a signal to the second rank's working process once there is a snapshot.
  Outcome signal_second_rank(int signal) const {
    Program program{scratch.path(), training("1000000"), two_ranks()};
    while (Snapshot{}.files_in(scratch / "run").empty() && !program.has_ended()) std::this_thread::sleep_for(5ms);
    pid_t supervisor = 0;
    pid_t worker = 0;
    std::ifstream{scratch / "pid1"} >> supervisor;
    std::ifstream{fs::path{"/proc"} / std::to_string(supervisor) / "task" / std::to_string(supervisor) / "children"} >>
        worker;
    if (worker > 0 || supervisor > 0) ::kill(worker > 0 ? worker : supervisor, signal);
    return program.wait();
  }

  void expect_resumable() const {
    Program program{scratch.path(), training("1000000"), {}};
    const std::string before = read_file(scratch / "run/log");
    while (read_file(scratch / "run/log") == before && !program.has_ended()) std::this_thread::sleep_for(5ms);
    ::kill(program.pid(), SIGTERM);
    const Outcome outcome = program.wait();
    EXPECT_EQ(outcome.status, 128 + SIGTERM) << outcome.err;
    EXPECT_THAT(outcome.err, HasSubstr("resuming from"));
  }

  ScratchFolder scratch;
};

TEST_F(UnderMpirun, OneRankSpeaksForAll) {
  const Outcome trained = run(training("4"), two_ranks());
  ASSERT_EQ(trained.status, 0) << trained.err;
  EXPECT_EQ(times_in(trained.out, "main/accuracy  validation"), 1U) << trained.out;
  EXPECT_EQ(times_in(trained.out, "samples = 6"), 1U);
  EXPECT_EQ(times_in(trained.err, "2 ranks share each batch of 6"), 1U) << trained.err;
  EXPECT_THAT(trained.err, Not(HasSubstr("idle")));

  const Outcome judged = run({"eval", "run", "--data", "data"}, two_ranks());
  EXPECT_EQ(judged.status, 0) << judged.err;
  EXPECT_EQ(times_in(judged.out, "samples = 6"), 1U);
}

TEST_F(UnderMpirun, WhatIsWrongOnAllRanksIsSaidOnce) {
  fs::remove_all(scratch / "data");
  const Outcome outcome = run(training("4"), two_ranks());
  EXPECT_EQ(outcome.status, 3);
  EXPECT_EQ(times_in(outcome.err, "error: rank "), 1U) << outcome.err;
}

TEST_F(UnderMpirun, ARankThatThrowsEndsTheJobAndIsNamed) {
  const Outcome outcome = run(training("4"), two_ranks("cd data"));
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.err, HasSubstr("error: rank 1: "));
  EXPECT_EQ(run(training("4"), two_ranks()).status, 0);
}

TEST_F(UnderMpirun, ARankThatIsKilledEndsTheJobAndIsNamed) {
  const Outcome outcome = signal_second_rank(SIGKILL);
  EXPECT_EQ(outcome.status, 128 + SIGKILL);
  EXPECT_THAT(outcome.err, ::testing::ContainsRegex("rank 1(: the working process was killed| with PID)"));
  expect_resumable();
}

TEST_F(UnderMpirun, ASignalToOneRankSavesASnapshot) {
  const Outcome outcome = signal_second_rank(SIGTERM);
  EXPECT_EQ(outcome.status, 128 + SIGTERM);
  EXPECT_EQ(times_in(outcome.err, ", and saved run/snapshot_iter_"), 1U) << outcome.err;
  expect_resumable();
}

TEST_F(UnderMpirun, IdleCoresAreWarnedOf) {
  if (std::thread::hardware_concurrency() < 2) GTEST_SKIP() << "one core cannot leave another idle";
  const Outcome outcome =
      run(training("1"), launched_by(R"(mpirun -n 1 --use-hwthread-cpus --bind-to hwthread "$0" "$@")"));
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("--bind-to none"));
}

TEST_F(UnderMpirun, AMissingModuleIsExplained) {
  ProgramOptions options = two_ranks();
  options.environment.emplace_back("RENSHU_MPI_MODULE=/nowhere.so");
  const Outcome outcome = run(training("1"), options);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("one of 2 ranks, but Renshu has no MPI: /nowhere.so"));
}

}  // namespace
}  // namespace renshu::testing
