#include <csignal>
#include <cstdlib>
#include <iostream>
#include <random>

#include <fcntl.h>
#include <sys/stat.h>

#include <renshu/core/files.hpp>
#include <renshu/core/interruption.hpp>

#include "cli/faulty_run.hpp"
#include "core/front/folders.hpp"
#include "core/front/signal_name.hpp"
#include "support/idx_folder.hpp"

namespace renshu::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::Not;
using SuddenEnd = FaultyRun;

TEST_F(SuddenEnd, ACrashIsReportedWithItsPlace) {
  for (const int signal : {SIGSEGV, SIGABRT, SIGBUS, SIGILL, SIGFPE}) {
    fs::remove_all(out);
    Program program = start({.event = step, .count = 5, .action = "hold"}, {.shell_setup = "ulimit -c 0"});
    ::kill(held_worker(program), signal);
    const Outcome outcome = program.wait();
    EXPECT_EQ(outcome.status, 128 + signal);
    EXPECT_TRUE(contains(outcome.err, {"error", "crashed with " + signal_name(signal), "while training, at iteration 5",
                                       "snapshot_iter_3", "--resume"}));
  }
}

TEST_F(SuddenEnd, ALibraryThatExitsIsAFailureEvenWithStatus0) {
  const Outcome outcome =
      start({.event = "write snapshot", .action = "exit 0"}, {.environment = {"LSAN_OPTIONS=detect_leaks=0"}}).wait();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(contains(outcome.err, {"a library ended", "while saving a snapshot, at iteration 3", "No snapshot"}));
}

TEST_F(SuddenEnd, AKillIsReportedWithTheMemoryUsed) {
  Program program = start({.event = evaluation, .count = 2, .action = "hold"});
  ::kill(held_worker(program), SIGKILL);
  const Outcome outcome = program.wait();
  EXPECT_EQ(outcome.status, 128 + SIGKILL);
  EXPECT_TRUE(contains(outcome.err, {"SIGKILL while evaluating, at iteration 6", "peaked at", "snapshot_iter_3"}));
  EXPECT_EQ(outcome.err.find_first_of("\r\x1b"), std::string::npos);
}

TEST_F(SuddenEnd, TheNextResumeSaysWhereAndSaysItOnce) {
  Program program = start({.event = step, .count = 5, .action = "hold"});
  held_worker(program);
  ASSERT_TRUE(eventually([&] { return contains(read_file(out / FolderLock::filename), {"iteration 5"}); }));
  ::kill(-program.pid(), SIGKILL);
  EXPECT_EQ(program.wait().err, "");
  EXPECT_TRUE(contains(finish(), {"ended abruptly", "while training, at iteration 5:"}));
  EXPECT_THAT(finish(), Not(HasSubstr("abruptly")));
}

TEST_F(SuddenEnd, KillingTheParentFreesTheFolderAtOnce) {
  for (const bool is_bare : {false, true}) {
    fs::remove_all(out);
    Program program = start({.event = step, .count = 5, .action = "hold", .bare_file_system = is_bare});
    held_worker(program);
    ::kill(program.pid(), SIGKILL);
    const Outcome resumed = start({.bare_file_system = is_bare}).wait();
    EXPECT_EQ(resumed.status, 0) << resumed.err;
    EXPECT_TRUE(contains(resumed.err, {"ended abruptly"}));
  }
}

TEST_F(SuddenEnd, AReaderThatHasLeftIsNoAccident) {
  ASSERT_EQ(::mkfifo((scratch / "pipe").c_str(), 0600), 0);
  const Outcome outcome = Program{scratch.path(),
                                  {"predict", "first.safetensors", "data/t10k-images-idx3-ubyte", "-q"},
                                  {.shell_setup = "exec 3<>pipe >pipe 3<&-"}}
                              .wait();
  EXPECT_EQ(outcome.status, 128 + SIGPIPE);
  EXPECT_EQ(outcome.err, "");
}

// RENSHU_TEST_KILLS sets the number. Each life ends at a random call: a read, a matrix product, or any part of a save.
TEST_F(SuddenEnd, ManyKillsEndWithTheBitsOfAnUnbrokenRun) {
  const char* wanted = std::getenv("RENSHU_TEST_KILLS");
  const int kills = wanted == nullptr ? 24 : std::stoi(wanted);
  steps = 6 * kills + 2;
  const std::array<Fault, 4> furthest{{{"product", 50}, {"save", 40}, {"write snapshot", 6}, {"", 150}}};
  std::mt19937 random{3};
  int in_a_save = 0;
  int in_a_snapshot = 0;
  for (int kill = 0; kill < kills; ++kill) {
    const Fault& range = furthest[static_cast<std::size_t>(kill) % furthest.size()];
    Program program = start({.event = range.event,
                             .count = 1 + static_cast<int>(random() % static_cast<unsigned>(range.count)),
                             .action = "hold",
                             .bare_file_system = random() % 2 == 0});
    const std::optional<Hit> hit = await_fault(program);
    if (!hit) FAIL() << "life " << kill << " ended by itself: " << program.wait().err;
    ::kill(std::array{hit->worker, program.pid(), -program.pid()}[random() % 3], SIGKILL);
    ASSERT_EQ(program.wait().status, 128 + SIGKILL);
    if (!hit->event.starts_with("save")) continue;
    ASSERT_TRUE(std::ranges::any_of(names_in(out), is_temporary_file)) << hit->event;
    ++in_a_save;
    in_a_snapshot += hit->event.find("snapshot") != std::string::npos ? 1 : 0;
  }
  EXPECT_GE(in_a_snapshot, kills / 4);
  EXPECT_TRUE(std::ranges::any_of(names_in(out), [](const std::string& name) { return name.starts_with("snapshot"); }))
      << "no life got anywhere";
  std::cout << kills << " kills, " << in_a_save << " while writing a file, " << in_a_snapshot
            << " of them a snapshot\n";
  finish();
}

}  // namespace
}  // namespace renshu::testing
