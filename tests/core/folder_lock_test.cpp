#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <future>
#include <latch>
#include <optional>

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <renshu/core/files.hpp>

#include "core/front/folders.hpp"
#include "core/lock_file.hpp"
#include "support/files.hpp"
#include "support/matchers.hpp"

namespace renshu::testing {
namespace {

using namespace std::chrono_literals;
using detail::LockFile;
using detail::LockSettings;

template <int ErrorNumber>
int refuse_flock(int /*descriptor*/) {
  return ErrorNumber;
}

LockSettings quick(int (*flock)(int)) { return {.flock = flock, .heartbeat = 5ms, .watch = 40ms, .settle = 1ms}; }

LockSettings on_another_host() {
  LockSettings settings = quick(refuse_flock<ENOTSUP>);
  settings.owner.host = "other-vm";
  settings.owner.boot = "other-boot";
  return settings;
}

/// A child process that holds a lock until it is killed.
class Holder {
 public:
  Holder(const ScratchFolder& folder, LockSettings settings, bool is_local = true) {
    std::array<int, 2> ready{};
    EXPECT_EQ(::pipe(ready.data()), 0);
    pid_ = ::fork();
    if (pid_ < 0) throw std::system_error{errno, std::generic_category(), "fork"};
    if (pid_ == 0) {
      if (is_local) settings.owner = detail::this_process();
      hold(folder, settings, ready[1]);
    }
    ::close(ready[1]);
    char signal = 0;
    EXPECT_EQ(::read(ready[0], &signal, 1), 1);
    ::close(ready[0]);
  }
  Holder(const Holder&) = delete;
  Holder& operator=(const Holder&) = delete;
  ~Holder() {
    kill();
    ::waitpid(pid_, nullptr, 0);
  }

  std::string name() const { return "process " + std::to_string(pid_); }

  /// Leaves a zombie, as a parent that is slow to wait does.
  void kill() const { signal_and_wait(SIGKILL, WEXITED); }
  void suspend() const { signal_and_wait(SIGSTOP, WSTOPPED | WEXITED); }

 private:
  [[noreturn]] static void hold(const ScratchFolder& folder, const LockSettings& settings, int ready) {
    try {
      const LockFile lock{folder.path(), settings};
      if (::write(ready, "!", 1) == 1) ::pause();
    } catch (const Error&) {
      ::_exit(1);
    }
    ::_exit(0);
  }

  void signal_and_wait(int signal, int change) const {
    ::kill(pid_, signal);
    siginfo_t info{};
    ::waitid(P_PID, static_cast<id_t>(pid_), &info, change | WNOWAIT);
  }

  pid_t pid_;
};

::testing::AssertionResult is_refused(const ScratchFolder& folder, const LockSettings& settings,
                                      const std::string& holder) {
  return throws<OutputError>([&] { const LockFile lock{folder.path(), settings}; }, {folder.path(), "in use", holder});
}

/// Takes the lock, and returns what was logged on the way.
std::string take_over(const ScratchFolder& folder, const LockSettings& settings) {
  const CapturedLog log;
  const LockFile lock{folder.path(), settings};
  EXPECT_TRUE(read_file(folder / FolderLock::filename).starts_with(to_record(settings.owner)));
  return log.text();
}

TEST(FolderLock, MakesTheFolderKeepsThisProcessOutAndLeavesNothing) {
  const ScratchFolder folder;
  const auto run = folder / "結果" / "run 1";
  for (int turn = 0; turn < 2; ++turn) {
    const FolderLock lock{run};
    EXPECT_TRUE(throws<OutputError>([&] { const FolderLock second{run}; }, {run, std::to_string(::getpid())}));
    EXPECT_TRUE(std::filesystem::exists(run / FolderLock::filename));
  }
  EXPECT_TRUE(std::filesystem::is_empty(run));
}

TEST(FolderLock, SaysWhyItCannotLock) {
  const ScratchFolder folder;
  make_folder(folder / FolderLock::filename);
  EXPECT_TRUE(throws<OutputError>([&] { const FolderLock lock{folder.path()}; }, {folder.path(), "Is a directory"}));
}

struct FileSystem {
  const char* name;
  int (*flock)(int);
};

std::ostream& operator<<(std::ostream& out, const FileSystem& file_system) { return out << file_system.name; }

class LockOn : public ::testing::TestWithParam<FileSystem> {
 protected:
  ScratchFolder folder;
  LockSettings settings = quick(GetParam().flock);
};

TEST_P(LockOn, ALiveHolderBlocksEvenWhileSuspended) {
  const Holder holder{folder, settings};
  EXPECT_TRUE(is_refused(folder, settings, holder.name()));
  holder.suspend();
  EXPECT_TRUE(is_refused(folder, settings, holder.name()));
}

TEST_P(LockOn, AKilledHolderIsReplacedWithoutWatching) {
  {
    const Holder reaped{folder, settings};
  }
  ASSERT_TRUE(std::filesystem::exists(folder / FolderLock::filename));
  EXPECT_EQ(take_over(folder, settings), "");

  const Holder zombie{folder, settings};
  zombie.kill();
  EXPECT_EQ(take_over(folder, settings), "");
}

TEST_P(LockOn, AReusedPidIsNotTheHolder) {
  detail::ProcessIdentity earlier = detail::this_process();
  earlier.start += "0";
  write_file(folder / FolderLock::filename, to_record(earlier));
  EXPECT_EQ(take_over(folder, settings), "");
}

TEST_P(LockOn, AHolderElsewhereBlocksOnlyWhileItsHeartBeats) {
  const Holder holder{folder, on_another_host(), false};
  LockSettings patient = settings;
  patient.watch = 5s;
  EXPECT_TRUE(is_refused(folder, patient, "other-vm"));
  holder.kill();
  EXPECT_TRUE(contains(take_over(folder, settings), {"taking over", folder.path(), "other-vm"}));
}

TEST_P(LockOn, AHalfWrittenRecordDoesNotBlock) {
  for (const char* record : {"", "host a\nboot b\nnam"}) {
    write_file(folder / FolderLock::filename, record);
    EXPECT_TRUE(contains(take_over(folder, settings), {"taking over"}));
  }
}

INSTANTIATE_TEST_SUITE_P(FileSystems, LockOn,
                         ::testing::Values(FileSystem{"flock", detail::try_flock},
                                           FileSystem{"ENOTSUP", refuse_flock<ENOTSUP>},
                                           FileSystem{"ENOSYS", refuse_flock<ENOSYS>},
                                           FileSystem{"EINVAL", refuse_flock<EINVAL>}));

TEST(LockFile, AFlockThatOutlivesItsOwnerDoesNotBlock) {
  const ScratchFolder folder;
  const LockSettings settings = quick(detail::try_flock);
  {
    const Holder killed{folder, settings};
  }
  const detail::Descriptor as_in_a_forked_child{folder / FolderLock::filename, O_RDWR};
  ASSERT_EQ(detail::try_flock(as_in_a_forked_child.number()), 0);
  EXPECT_EQ(take_over(folder, settings), "");
}

TEST(LockFile, AHolderThatWasReplacedLeavesItsSuccessorAlone) {
  const ScratchFolder folder;
  LockSettings stalled = on_another_host();
  stalled.heartbeat = 1h;
  std::optional<LockFile> first{std::in_place, folder.path(), stalled};
  const LockFile second{folder.path(), quick(refuse_flock<ENOTSUP>)};
  first.reset();
  EXPECT_TRUE(is_refused(folder, quick(refuse_flock<ENOTSUP>), std::to_string(::getpid())));
}

TEST(LockFile, AHolderThatWasReplacedSaysSo) {
  const ScratchFolder folder;
  const CapturedLog restores_the_sink;
  std::promise<std::string> warning;
  set_log_sink([&](const LogRecord& record) { warning.set_value(std::string{record.message}); });
  const LockFile lock{folder.path(), quick(detail::try_flock)};
  // A beat that was under way may overwrite the rival's record, so it is written until it is noticed.
  auto message = warning.get_future();
  do {
    write_file(folder / FolderLock::filename, to_record(on_another_host().owner));
  } while (message.wait_for(100ms) == std::future_status::timeout);
  EXPECT_TRUE(contains(message.get(), {"taken over by", "other-vm"}));
}

TEST(LockFile, ItsHolderCanBeWatchedFromOutside) {
  for (const bool is_local : {true, false}) {
    const ScratchFolder folder;
    EXPECT_FALSE(detail::has_live_holder(folder.path()));
    const Holder holder{folder, on_another_host(), is_local};
    EXPECT_TRUE(detail::has_live_holder(folder.path()));
    holder.kill();
    EXPECT_FALSE(detail::has_live_holder(folder.path(), on_another_host()));
  }
}

TEST(LockFile, OneOfManyRivalsWins) {
  const ScratchFolder folder;
  constexpr int rival_count = 6;
  std::atomic<int> winners = 0;
  std::latch started{rival_count};
  std::latch decided{rival_count};
  std::vector<std::jthread> rivals(rival_count);
  for (std::jthread& rival : rivals) {
    rival = std::jthread{[&] {
      std::optional<LockFile> lock;
      started.arrive_and_wait();
      if (!throws<OutputError>([&] { lock.emplace(folder.path(), quick(detail::try_flock)); }, {"in use"})) ++winners;
      decided.arrive_and_wait();
    }};
  }
  rivals.clear();
  EXPECT_EQ(winners, 1);
}

}  // namespace
}  // namespace renshu::testing
