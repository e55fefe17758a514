#include "vision/data/facts_cache.hpp"

#include <chrono>
#include <iomanip>
#include <sstream>
#include <utility>

#include <renshu/core/files.hpp>
#include <renshu/core/log.hpp>

#include "core/format.hpp"
#include "io/checksum.hpp"
#include "io/download.hpp"

namespace renshu::detail {
namespace {

namespace fs = std::filesystem;

/// Raise the number when the lines change, or when decoding does.
std::string first_line(std::string_view rest) { return "renshu checked images 2 " + Checksum{}.add(rest).hex() + "\n"; }

void note(const Error& error) {
  log_message(LogLevel::debug, "io", detail::format("no cache of checks: {}", error.what()));
}

}  // namespace

std::optional<FileStamp> stamp_of(const fs::path& file) {
  constexpr auto coarsest_clock = std::chrono::seconds{2};
  std::error_code error;
  const fs::file_time_type time = fs::last_write_time(file, error);
  if (error) return std::nullopt;
  const std::uintmax_t bytes = fs::file_size(file, error);
  const auto now = fs::file_time_type::clock::now();
  if (error || (time > now - coarsest_clock && time < now + coarsest_clock)) return std::nullopt;
  return FileStamp{bytes, time.time_since_epoch().count()};
}

FactsCache::FactsCache(const fs::path& data) {
  std::error_code unknown;
  working_folder_ = fs::current_path(unknown);
  try {
    file_ = cache_folder() / "checked" / Checksum{}.add(key_of({data / "", false}).first).hex();
    parse(read_file(file_));
  } catch (const InputError& error) {
    note(error);
  }
}

FactsCache::Key FactsCache::key_of(const FileRole& role) const {
  return {(working_folder_ / role.first).lexically_normal().string(), role.second};
}

const FileFacts* FactsCache::find(const FileRole& role, FileStamp stamp) const {
  const auto entry = entries_.find(key_of(role));
  return entry != entries_.end() && entry->second.stamp == stamp ? &entry->second.facts : nullptr;
}

void FactsCache::add(const FileRole& role, FileStamp stamp, const FileFacts& facts) {
  entries_[key_of(role)] = {stamp, facts};
  is_changed_ = true;
}

void FactsCache::parse(const std::string& text) {
  const std::string rest = text.substr(text.find('\n') + 1);
  if (!text.starts_with(first_line(rest))) return;
  std::istringstream in{rest};
  in.imbue(std::locale::classic());
  for (Key key; in >> std::quoted(key.first) >> key.second;) {
    Entry entry;
    ImageInfo& info = entry.facts.info;
    int image_kind = 0;
    std::size_t values = 0;
    in >> entry.stamp.bytes >> entry.stamp.time >> image_kind >> info.size.height >> info.size.width >>
        info.orientation >> values;
    info.format = static_cast<ImageFormat>(image_kind);
    for (; in && values > 0; --values) {
      MaskValue value;
      int kind = 0;
      in >> kind >> value.level >> value.rgb;
      value.kind = static_cast<MaskValue::Kind>(kind);
      in >> entry.facts.census[value];
    }
    if (in) entries_[key] = std::move(entry);
  }
}

void FactsCache::save() {
  if (!std::exchange(is_changed_, false) || file_.empty()) return;
  std::ostringstream out;
  for (const auto& [key, entry] : entries_) {
    const ImageInfo& info = entry.facts.info;
    out << std::quoted(key.first)
        << detail::format(" {:d} {} {} {} {} {} {} {}", key.second, entry.stamp.bytes, entry.stamp.time,
                          static_cast<int>(info.format), info.size.height, info.size.width, info.orientation,
                          entry.facts.census.size());
    for (const auto& [value, pixels] : entry.facts.census) {
      out << detail::format(" {} {} {} {}", static_cast<int>(value.kind), value.level, value.rgb, pixels);
    }
    out << '\n';
  }
  try {
    write_file(file_, first_line(out.view()) + out.str());
  } catch (const OutputError& error) {
    note(error);
  }
}

}  // namespace renshu::detail
