#include "io/event_file.hpp"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <map>
#include <vector>

#include <renshu/core/log.hpp>

#include "core/atomic_file.hpp"
#include "core/escape.hpp"
#include "core/format.hpp"
#include "core/front/folders.hpp"
#include "io/tfrecord.hpp"

namespace renshu::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view name_prefix = "events.out.tfevents.";

double wall_time() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::string name_for(std::int64_t second) { return detail::format("{}{:010}.renshu", name_prefix, second); }

/// The second in the name of a file of ours.
std::optional<std::int64_t> second_of(const std::string& name) {
  constexpr std::size_t digits = 10;
  if (name.size() < name_prefix.size() + digits) return std::nullopt;
  std::int64_t second = 0;
  std::from_chars(&name[name_prefix.size()], &name[name_prefix.size() + digits], second);
  return name == name_for(second) ? std::optional{second} : std::nullopt;
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  try {
    return {fs::directory_iterator{folder}, fs::directory_iterator{}};
  } catch (const fs::filesystem_error& error) {
    fail<OutputError>("cannot list the folder '{}': {}", folder, error.code().message());
  }
}

void copy_values(const fs::path& source, AtomicFile& target, FunctionRef<bool(const EventValue&)> keep) {
  const bool is_sound = read_records(source, [&](std::string_view event) {
    if (const auto value = value_of_event(event); value && keep(*value)) target.write(frame_record(event));
  });
  if (is_sound) return;
  log_message(LogLevel::warn, "io",
              detail::format("'{}' is damaged; TensorBoard will lack some of its values", source));
}

// A TensorBoard that is watching never reads a file's bytes again, so cutting the old file short would not do. It does
// move on to a file with a later name. That one is whole before the old one goes, so the newest always has everything.
fs::path start_file(const fs::path& folder, FunctionRef<bool(const EventValue&)> keep) {
  std::map<std::int64_t, fs::path> earlier;
  std::vector<fs::path> obsolete;
  for (const fs::path& entry : entries_of(folder)) {
    const auto second = second_of(entry.filename().string());
    if (second) earlier[*second] = entry;
    if (second || is_temporary_file(entry)) obsolete.push_back(entry);
  }
  const double now = wall_time();
  fs::path path =
      folder / name_for(std::max(static_cast<std::int64_t>(now), earlier.empty() ? 0 : earlier.rbegin()->first + 1));

  AtomicFile file{path};
  file.write(frame_record(version_event(now)));
  file.write(frame_record(restart_event(now)));
  const fs::path previous = earlier.empty() ? fs::path{} : earlier.rbegin()->second;
  if (!previous.empty()) copy_values(previous, file, keep);
  file.commit();
  for (const fs::path& old : obsolete) {
    if (old == previous) {
      write_file(old, "");  // TensorBoard's Python loader stalls for good if the file that it is reading vanishes
    } else if (std::error_code error; !fs::remove(old, error) && error) {
      fail<OutputError>("cannot remove '{}': {}", old, error.message());
    }
  }
  return path;
}

}  // namespace

std::string tag_for(std::string_view name) {
  if (name.empty()) fail<ArgumentError>("a value for TensorBoard needs a name");
  return escape_controls(name);
}

EventFile::EventFile(const fs::path& folder, FunctionRef<bool(const EventValue&)> keep)
    : lock_(folder), file_(start_file(folder, keep)) {}

void EventFile::add_scalar(std::string_view name, double value, std::int64_t step) {
  file_.append(frame_record(scalar_event({wall_time(), step}, tag_for(name), value)));
}

void EventFile::add_image(std::string_view name, const Tensor& image, std::int64_t step) {
  file_.append(frame_record(image_event({wall_time(), step}, tag_for(name), encode_png(name, image))));
}

}  // namespace renshu::detail
