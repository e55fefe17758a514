#include "support/files.hpp"

#include <thread>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <renshu/core/files.hpp>

#include "core/atomic_file.hpp"
#include "core/file_size_limit.hpp"
#include "core/front/folders.hpp"
#include "core/input_file.hpp"
#include "core/staging_folder.hpp"
#include "support/matchers.hpp"

namespace renshu::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;

std::vector<fs::path> files_in(const ScratchFolder& folder) { return {fs::directory_iterator{folder.path()}, {}}; }

TEST(Files, WritesIntoNewFoldersAndReplaces) {
  const ScratchFolder folder;
  const fs::path path = folder / "実験 1" / "run" / std::string(255, 'x');
  const std::string large(1'000'000, '\0');
  write_file(path, large);
  EXPECT_TRUE(read_file(path) == large);
  write_file(path, "");
  EXPECT_EQ(read_file(path), "");
}

TEST(Files, ReadNamesTheFileAndTheCause) {
  const ScratchFolder folder;
  write_file(folder / "five", "12345");
  EXPECT_EQ(read_file(folder / "five", 5), "12345");
  EXPECT_TRUE(throws<InputError>([&] { read_file(folder / "five", 4); }, {"five", "4 bytes"}));
  EXPECT_TRUE(throws<InputError>([&] { read_file(folder / "absent"); }, {"absent", "No such file"}));
  EXPECT_TRUE(throws<InputError>([&] { read_file(folder.path()); }, {folder.path(), "is a folder"}));
}

TEST(Files, APipeCanBeReadWholeButNotSeekedOrReplaced) {
  const ScratchFolder folder;
  const fs::path pipe = folder / "pipe";
  ASSERT_EQ(::mkfifo(pipe.c_str(), 0600), 0);
  EXPECT_TRUE(throws<InputError>([&] { const detail::InputFile file{pipe}; }, {"is a pipe"}));
  ASSERT_TRUE(throws<OutputError>([&] { write_file(pipe, ""); }, {"is a pipe"}));
  const std::jthread writer{[&] { EXPECT_EQ(::write(detail::Descriptor{pipe, O_WRONLY}.number(), "abc", 3), 3); }};
  EXPECT_EQ(read_file(pipe), "abc");
}

TEST(Files, WriteNamesTheFileAndTheCause) {
  const ScratchFolder folder;
  write_file(folder / "file", "");
  EXPECT_TRUE(throws<OutputError>([&] { write_file(folder / "file/log", ""); }, {"file/log", "Not a directory"}));
  EXPECT_TRUE(throws<OutputError>([&] { write_file(folder.path(), ""); }, {folder.path(), "names a folder"}));
  EXPECT_TRUE(throws<OutputError>([&] { make_folder(folder / "file"); }, {folder / "file"}));
  EXPECT_THAT(files_in(folder), ElementsAre(folder / "file"));
}

TEST(Files, AFailedWriteLeavesOnlyTheOldContents) {
  const ScratchFolder folder;
  write_file(folder / "log", "old");
  {
    const FileSizeLimit limit{100};
    EXPECT_TRUE(
        throws<OutputError>([&] { write_file(folder / "log", std::string(101, 'x')); }, {"log", "File too large"}));
  }
  EXPECT_EQ(read_file(folder / "log"), "old");
  EXPECT_THAT(files_in(folder), ElementsAre(folder / "log"));
}

TEST(Files, ReplacingKeepsALinkAndThePermissions) {
  const ScratchFolder folder;
  write_file(folder / "real", "old");
  fs::permissions(folder / "real", fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("real", folder / "link");
  write_file(folder / "link", "new");
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_EQ(read_file(folder / "real"), "new");
  EXPECT_EQ(fs::status(folder / "real").permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST(AtomicFile, ShowsOnlyATemporaryFileUntilCommitted) {
  const ScratchFolder folder;
  detail::AtomicFile file{folder / "snapshot_iter_5"};
  file.write("one two");
  file.seek(0);
  file.write("ONE");
  const auto files = files_in(folder);
  ASSERT_EQ(files.size(), 1U);
  EXPECT_TRUE(is_temporary_file(files[0]));
  EXPECT_THAT(files[0].filename().string(), ::testing::Not(::testing::HasSubstr("snapshot")));
  file.commit();
  EXPECT_THAT(files_in(folder), ElementsAre(folder / "snapshot_iter_5"));
  EXPECT_EQ(read_file(folder / "snapshot_iter_5"), "ONE two");
}

TEST(AtomicFile, TakesNoOtherFileForATemporaryOne) {
  for (const char* name : {"", "log", "notes.tmp", ".lock", ".renshu-", ".renshu-notes.tmp", ".renshu-0123456789abcdef",
                           ".renshu-0123456789abcdef.tmp.bak", ".renshu-0123456789abcdef.tmp/log"}) {
    EXPECT_FALSE(is_temporary_file(name)) << name;
  }
}

TEST(Descriptor, SyncSucceedsWhereThereIsNoSuchCall) {
  const ScratchFolder folder;
  ASSERT_EQ(::mkfifo((folder / "pipe").c_str(), 0600), 0);
  EXPECT_TRUE(detail::Descriptor(folder / "pipe", O_RDWR).sync());
  EXPECT_FALSE(detail::Descriptor{}.sync());
}

TEST(StagingFolder, MovesAFileWithItsCompanionsOnlyOnCommit) {
  const ScratchFolder folder;
  write_file(folder / "a", "old");
  for (const bool commits : {false, true}) {
    {
      detail::StagingFolder staging{folder / "a"};
      write_file(staging.file(), "new");
      write_file(staging.file().concat(".data"), "more");
      if (commits) staging.commit();
    }
    EXPECT_EQ(read_file(folder / "a"), commits ? "new" : "old");
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator{folder.path()}, {}), commits ? 2 : 1);
  }
  EXPECT_EQ(read_file(folder / "a.data"), "more");
}

}  // namespace
}  // namespace renshu::testing
