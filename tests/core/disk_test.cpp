#include <unistd.h>

#include <renshu/core/files.hpp>

#include "core/file_size_limit.hpp"
#include "core/front/folders.hpp"
#include "support/files.hpp"
#include "support/matchers.hpp"

namespace renshu::testing {
namespace {

namespace fs = std::filesystem;

TEST(CheckRoom, NamesALackOfSpace) {
  const ScratchFolder folder;
  const CapturedLog log;
  check_room(folder.path(), {.bytes = 1000, .largest_file = 1000});
  EXPECT_EQ(log.text(), "");
  const fs::space_info space = fs::space(folder.path());
  if (space.capacity == 0) GTEST_SKIP() << "this file system does not tell its size";

  // It is an error or a warning, as the file system's figures can be trusted or not.
  std::string said;
  try {
    check_room(folder.path(), {.bytes = static_cast<std::int64_t>(space.capacity) * 2});
    said = log.text();
  } catch (const OutputError& error) {
    said = error.what();
  }
  EXPECT_TRUE(contains(said, {"too full", folder.path(), "iB free"}));
}

TEST(CheckRoom, NamesALimitOnFileSize) {
  const ScratchFolder folder;
  const FileSizeLimit limit{2'000'000};
  EXPECT_NO_THROW(check_room(folder.path(), {.largest_file = 2'000'000}));
  EXPECT_TRUE(throws<OutputError>([&] { check_room(folder.path(), {.largest_file = 3'000'000}); },
                                  {"2.86 MiB", "'ulimit -f' allows 1.91 MiB"}));
}

TEST(CheckRoom, NamesAReadOnlyFolder) {
  if (::geteuid() == 0) GTEST_SKIP() << "root may write anywhere";
  const ScratchFolder folder;
  make_folder(folder / "kept");
  fs::permissions(folder / "kept", fs::perms::owner_read | fs::perms::owner_exec);
  EXPECT_TRUE(throws<OutputError>([&] { check_room(folder / "kept", {}); }, {"kept", "may not write"}));
  EXPECT_TRUE(throws<OutputError>([&] { const FolderLock lock{folder / "kept"}; }, {"kept", "may not write"}));
}

}  // namespace
}  // namespace renshu::testing
