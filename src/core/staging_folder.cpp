#include "core/staging_folder.hpp"

#include <vector>

#include <renshu/core/files.hpp>

#include "core/atomic_file.hpp"
#include "core/format.hpp"
#include "core/front/folders.hpp"
#include "core/write_failure.hpp"

namespace renshu::detail {

namespace fs = std::filesystem;

StagingFolder::StagingFolder(const fs::path& path) {
  // It refuses what cannot be replaced, in words that name the file and not the folder.
  const AtomicFile trial{path};
  target_ = trial.target();
  folder_ = target_.parent_path() / temporary_name();
  make_folder(folder_);
}

StagingFolder::~StagingFolder() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

void StagingFolder::commit() {
  std::error_code error;
  std::vector<fs::path> files;
  for (fs::directory_iterator entry{folder_, error}; !error && entry != fs::directory_iterator{};
       entry.increment(error)) {
    if (entry->path() != file()) files.push_back(entry->path());
  }
  files.push_back(file());
  std::error_code ignored;
  const fs::file_status old = fs::status(target_, ignored);
  for (const fs::path& staged : files) {
    if (fs::exists(old)) fs::permissions(staged, old.permissions(), ignored);  // a private file stays private
    const fs::path target = target_.parent_path() / staged.filename();
    if (!error) fs::rename(staged, target, error);
    if (error) fail<OutputError>("cannot write '{}': {}", target, write_failure_text(error.value()));
  }
}

}  // namespace renshu::detail
