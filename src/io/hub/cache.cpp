#include "io/hub/cache.hpp"

#include <random>
#include <vector>

#include <renshu/core/files.hpp>
#include <renshu/core/interruption.hpp>
#include <renshu/core/log.hpp>

#include "core/atomic_file.hpp"
#include "core/format.hpp"
#include "core/front/folders.hpp"
#include "core/input_file.hpp"
#include "core/waiting_lock.hpp"
#include "core/write_failure.hpp"

namespace renshu::detail {
namespace {

namespace fs = std::filesystem;

// Each download writes a file of its own, "ETAG.renshu-RANDOM.incomplete", so a lock that fails costs only time.
constexpr std::string_view partial_infix = ".renshu-";

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

std::string start_of(const fs::path& path) {
  constexpr std::size_t enough_bytes = 64;
  return is_there(path) ? InputFile{path}.text_at(0, enough_bytes) : "";
}

void note(const fs::path& path, std::string_view contents) {
  try {
    write_file(path, contents);
  } catch (const OutputError& error) {
    log_message(LogLevel::debug, "io", error.what());
  }
}

void move_file(const fs::path& from, const fs::path& to) {
  std::error_code error;
  fs::rename(from, to, error);
  if (error) fail<OutputError>("cannot write '{}': {}", to, write_failure_text(error.value()));
}

void copy_atomically(const fs::path& from, const fs::path& to) {
  constexpr std::size_t step_bytes = std::size_t{1} << 20U;
  const InputFile source{from};
  AtomicFile target{to};
  for (std::string bytes; !(bytes = source.text_at(target.position(), step_bytes)).empty();) target.write(bytes);
  target.commit();
}

/// What earlier or rival downloads of a blob have written, the longest first.
std::vector<fs::path> partial_files(const fs::path& blob) {
  const std::string prefix = blob.filename().string().append(partial_infix);
  std::vector<fs::path> files;
  std::uintmax_t longest = 0;
  std::error_code error;
  for (fs::directory_iterator entry{blob.parent_path(), error}; entry != fs::directory_iterator{};
       entry.increment(error)) {
    if (!entry->path().filename().string().starts_with(prefix)) continue;
    const std::uintmax_t size = entry->file_size(error);
    if (error) continue;
    files.insert(size > longest ? files.begin() : files.end(), entry->path());
    longest = std::max(longest, size);
  }
  return files;
}

}  // namespace

HubCache::HubCache(const HubSettings& settings, std::string id) : settings_(settings) {
  if (const std::size_t slash = id.find('/'); slash != std::string::npos) id.replace(slash, 1, "--");
  folder_ = settings.cache / ("models--" + id);
}

std::optional<std::string> HubCache::commit_of(std::string_view revision) const {
  std::string commit = is_commit(revision) ? std::string{revision} : start_of(folder_ / "refs" / revision);
  commit.erase(commit.find_last_not_of("\r\n") + 1);
  std::error_code ignored;
  if (!is_commit(commit) || !fs::is_directory(folder_ / "snapshots" / commit, ignored)) return std::nullopt;
  return commit;
}

std::optional<fs::path> HubCache::find(std::string_view commit, std::string_view file) const {
  fs::path path = folder_ / "snapshots" / commit / file;
  return is_there(path) ? std::optional{std::move(path)} : std::nullopt;
}

bool HubCache::is_known_absent(std::string_view commit, std::string_view file) const {
  return is_there(folder_ / ".no_exist" / commit / file);
}

void HubCache::note_commit(std::string_view revision, std::string_view commit) const {
  if (!is_commit(revision) && commit_of(revision) != commit) note(folder_ / "refs" / revision, commit);
}

void HubCache::note_absent(std::string_view commit, std::string_view file) const {
  if (!is_known_absent(commit, file)) note(folder_ / ".no_exist" / commit / file, "");
}

fs::path HubCache::add(std::string_view commit, std::string_view file, const std::string& etag,
                       Complete complete) const {
  const fs::path blob = folder_ / "blobs" / etag;
  const fs::path locks = settings_.cache / ".locks" / folder_.filename();
  fs::path place = folder_ / "snapshots" / commit / file;
  for (const fs::path& folder : {blob.parent_path(), locks}) make_folder(folder);
  const WaitingLock lock{
      locks / (etag + ".lock"), settings_.flock,
      [&] { log_message(LogLevel::info, "io", detail::format("waiting for another download of {}", file)); }};
  if (is_there(place)) return place;

  try {
    const bool is_new = !is_there(blob);
    if (is_new) fill_blob(blob, lock.is_held(), complete);
    make_folder(place.parent_path());
    if (!link(blob, place)) (is_new ? move_file : copy_atomically)(blob, place);
  } catch (const Interrupted&) {
    throw;
  } catch (const Error&) {
    if (!is_there(place)) throw;  // or else a rival that no lock kept out has finished first, and tidied up
  }
  std::error_code ignored;
  for (const fs::path& partial : partial_files(blob)) fs::remove(partial, ignored);
  return place;
}

void HubCache::fill_blob(const fs::path& blob, bool is_alone, Complete complete) {
  std::random_device entropy;
  const fs::path partial = detail::format("{}{}{:08x}{:08x}.incomplete", blob, partial_infix, entropy(), entropy());
  if (const std::vector<fs::path> earlier = partial_files(blob); earlier.empty()) {
    write_file(partial, "");
  } else {
    (is_alone ? move_file : copy_atomically)(earlier.front(), partial);  // without a lock, its writer may be alive
  }
  complete(partial);
  move_file(partial, blob);
}

bool HubCache::link(const fs::path& blob, const fs::path& place) const {
  std::error_code error;
  if (fs::is_symlink(place, error) && !is_there(place)) fs::remove(place, error);  // its blob was deleted
  if (!settings_.makes_links) return false;
  fs::create_symlink(blob.lexically_relative(place.parent_path()), place, error);
  return is_there(place);
}

}  // namespace renshu::detail
