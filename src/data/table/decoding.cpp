#include "data/table/decoding.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <memory>
#include <optional>

#include <iconv.h>
#include <utf8proc.h>

#include "core/format.hpp"
#include "data/table/cell_text.hpp"
#include "data/table/problems.hpp"
#include "io/file_kind.hpp"

namespace renshu::detail {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view utf8_name = "UTF-8";
constexpr std::string_view utf8_mark = "\xef\xbb\xbf";
constexpr std::size_t sniffed_bytes = 1U << 16U;

struct Signature {
  std::string_view prefix;
  std::string_view meaning;
};

constexpr auto byte_order_marks = std::to_array<Signature>({
    {utf8_mark, utf8_name},
    {"\xff\xfe\0\0"sv, "UTF-32LE"},
    {"\0\0\xfe\xff"sv, "UTF-32BE"},
    {"\xff\xfe", "UTF-16LE"},
    {"\xfe\xff", "UTF-16BE"},
});

constexpr auto foreign_formats = std::to_array<Signature>({
    {"\xd0\xcf\x11\xe0", "an Excel workbook (.xls) or another Office file"},
    {"PAR1\x15", "a Parquet file"},
    {"ARROW1\0"sv, "an Arrow file"},
    {"\xff\xff\xff\xff", "an Arrow file"},
    {"SQLite format 3\0"sv, "an SQLite database"},
    {"%PDF-", "a PDF document"},
    {"{\\rtf", "a rich-text document"},
    {"<?xml", "an XML document"},
});

std::optional<std::string_view> meaning_of(std::string_view bytes, std::span<const Signature> signatures) {
  for (const auto& [prefix, meaning] : signatures) {
    if (bytes.starts_with(prefix)) return meaning;
  }
  return std::nullopt;
}

void refuse_foreign_format(std::string_view bytes, const std::filesystem::path& file) {
  const auto refuse = [&](std::string_view what, std::string_view advice = "save the table as CSV in UTF-8") {
    throw UnusableFile{file, 0, detail::format("it is {}, not a table in text; {}", what, advice)};
  };
  if (const auto what = meaning_of(bytes, foreign_formats)) refuse(*what);
  const std::string_view start = bytes.substr(0, sniffed_bytes);
  const auto holds = [&](std::string_view part) { return start.find(part) != std::string_view::npos; };
  const FileKind kind = file_kind(start);
  if (kind == FileKind::zip) {
    if (holds("xl/") || extension_of(file) == ".xlsx") refuse("an Excel workbook (.xlsx)");
    if (holds("opendocument.spreadsheet")) refuse("an OpenDocument spreadsheet (.ods)");
    refuse("a ZIP archive", "unpack it first");
  }
  if (kind == FileKind::gzip) refuse("a gzip archive", "unpack it first");
  if (kind == FileKind::html) refuse("an HTML page", "if a download left it, download it again");
  if (kind == FileKind::lfs_pointer) refuse("a Git LFS pointer", "fetch the real file with 'git lfs pull'");
  if (kind == FileKind::pickle) refuse("a Python pickle");
  if (kind == FileKind::png || kind == FileKind::jpeg) refuse("an image");
}

bool names_utf8(std::string_view encoding) { return name_key(encoding) == "utf8" || name_key(encoding) == "utf8sig"; }

using Converter = std::unique_ptr<std::remove_pointer_t<iconv_t>, int (*)(iconv_t)>;

std::optional<Converter> try_converter(const std::string& encoding) {
  // A suffix such as //IGNORE would drop bytes in silence, and no name at all is the locale's encoding.
  if (encoding.empty() || encoding.find('/') != std::string::npos) return std::nullopt;
  iconv_t handle = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(handle) == -1) return std::nullopt;
  return Converter{handle, iconv_close};
}

/// Takes Python's spellings too, such as euc_jp. Files that are called Shift_JIS are written as Windows extends it.
Converter open_converter(const std::string& encoding) {
  const std::string key = name_key(encoding);
  const bool is_shift_jis = key == "shiftjis" || key == "sjis";
  for (const std::string& name : {is_shift_jis ? "CP932" : encoding, names_utf8(encoding) ? "UTF-8" : key}) {
    if (auto converter = try_converter(name)) return std::move(*converter);
  }
  fail<ArgumentError>("the encoding {} is unknown; give one that 'iconv --list' shows, such as cp932 or cp1252",
                      shown(encoding));
}

/// Leaves the byte FF, which UTF-8 never has, for each unit that is not of the encoding.
std::string converted(std::string bytes, const std::string& encoding) {
  const Converter converter = open_converter(encoding);
  const std::string key = name_key(encoding);
  const std::size_t wide_unit = key.starts_with("utf32") ? 4 : 2;
  const std::size_t unit = key.starts_with("utf16") || key.starts_with("utf32") ? wide_unit : 1;

  std::string text;
  std::string chunk(sniffed_bytes, '\0');
  const auto convert = [&](char** input, std::size_t* left) {
    char* output = chunk.data();
    std::size_t room = chunk.size();
    const bool is_stuck =
        iconv(converter.get(), input, left, &output, &room) == static_cast<std::size_t>(-1) && errno != E2BIG;
    text.append(chunk.data(), output);
    return !is_stuck;
  };
  char* next = bytes.data();
  for (std::size_t left = bytes.size(); left > 0;) {
    if (convert(&next, &left)) continue;
    text += '\xff';
    next += std::min(unit, left);
    left -= std::min(unit, left);
  }
  convert(nullptr, nullptr);  // Some converters hold a letter back, in case an accent follows.
  return text;
}

/// The kinds of letter that bytes hold, taken as UTF-8.
struct Census {
  std::int64_t invalid = 0;
  std::size_t first_invalid = 0;
  std::int64_t beyond_ascii = 0;
  std::int64_t in_runs = 0;         ///< Letters beyond ASCII that follow another.
  std::int64_t in_latin_words = 0;  ///< Those that touch a letter of ASCII.
  std::int64_t kana = 0;
  std::int64_t half_width_kana = 0;
};

Census census_of(std::string_view bytes) {
  Census census;
  std::size_t run_end = std::string_view::npos;
  const auto is_latin = [&](std::size_t at) {
    return at < bytes.size() && ((bytes[at] >= 'a' && bytes[at] <= 'z') || (bytes[at] >= 'A' && bytes[at] <= 'Z'));
  };
  for (std::size_t at = 0; at < bytes.size();) {
    if (static_cast<unsigned char>(bytes[at]) < 0x80) {
      ++at;
      continue;
    }
    utf8proc_int32_t letter = 0;
    const auto size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(bytes.data() + at),
                                       static_cast<utf8proc_ssize_t>(bytes.size() - at), &letter);
    if (size < 0) {
      if (census.invalid++ == 0) census.first_invalid = at;
      ++at;
      continue;
    }
    ++census.beyond_ascii;
    if (at == run_end) ++census.in_runs;
    if ((at > 0 && is_latin(at - 1)) || is_latin(at + static_cast<std::size_t>(size))) ++census.in_latin_words;
    if (letter >= 0x3041 && letter <= 0x30ff) ++census.kana;
    if (letter >= 0xff61 && letter <= 0xff9f) ++census.half_width_kana;
    at += static_cast<std::size_t>(size);
    run_end = at;
  }
  return census;
}

/// Accented Latin letters decode as lone kanji inside words, and other East Asian encodings as half-width kana.
bool looks_like_cp932(std::string_view sample) {
  const Census census = census_of(converted(std::string{sample}, "CP932"));
  const std::int64_t letters = census.beyond_ascii;
  const bool has_kana = census.kana > 0 && census.kana * 10 >= letters;
  // The byte 81 starts CP932's punctuation, and Western Windows has no use for it.
  const bool is_not_western =
      census.in_runs * 3 > letters || census.in_latin_words == 0 || sample.find('\x81') != std::string_view::npos;
  return census.invalid <= 1 + letters / 100 && (has_kana || (is_not_western && census.half_width_kana * 4 < letters));
}

/// Passes UTF-8 that is damaged here and there, since only those rows are bad.
void require_utf8(std::string_view bytes, const std::filesystem::path& file) {
  const std::string_view start = bytes.substr(0, sniffed_bytes);
  const Census census = census_of(bytes);
  const auto nuls = std::ranges::count(start, '\0');
  if (nuls > 1 && nuls >= std::ranges::count(start, '\n') && (nuls * 4 > std::ssize(start) || census.invalid > 0)) {
    throw UnusableFile{file, 0,
                       "it is not text in UTF-8; if it is UTF-16 without a byte-order mark, give --encoding utf-16le "
                       "or --encoding utf-16be"};
  }
  if (census.beyond_ascii == 0 && start.find("\x1b$B") != std::string_view::npos) {
    throw UnusableFile{file, 0, "it looks like ISO-2022-JP; give --encoding iso-2022-jp"};
  }
  if (census.invalid <= census.beyond_ascii / 2) return;

  const std::string_view before = bytes.substr(0, census.first_invalid);
  const std::string_view sample = bytes.substr(before.rfind('\n') + 1, sniffed_bytes);
  throw UnusableFile{file, std::ranges::count(before, '\n') + 1,
                     looks_like_cp932(sample)
                         ? "it is not UTF-8, and looks like CP932 (Shift_JIS); give --encoding cp932"
                         : "it is not UTF-8; save it as UTF-8, or name its encoding, such as --encoding cp1252 for "
                           "Western Windows"};
}

/// Other encodings all but never form valid sequences of UTF-8 by chance.
bool is_plainly_utf8(std::string_view bytes) {
  constexpr std::int64_t enough_letters = 4;
  return is_text(bytes) && census_of(bytes).beyond_ascii >= enough_letters;
}

/// Old Macintosh programs end lines with a carriage return alone, and may have line feeds inside cells.
bool ends_lines_with_returns(std::string_view text) {
  const std::size_t first = text.find('\r');
  return first < text.find('\n') && text.find("\r\n") == std::string_view::npos &&
         std::ranges::count(text, '\r') > std::ranges::count(text, '\n');
}

}  // namespace

void check_encoding(const std::string& encoding) {
  if (!encoding.empty()) open_converter(encoding);
}

DecodedText decode_text(std::string bytes, const std::filesystem::path& file, const std::string& encoding) {
  DecodedText decoded{.text = {}, .encoding = encoding, .warning = {}};
  if (const auto marked = meaning_of(bytes, byte_order_marks)) {
    decoded.encoding = *marked;
  } else {
    refuse_foreign_format(bytes, file);
    if (encoding.empty() || names_utf8(encoding) || is_plainly_utf8(bytes)) decoded.encoding = utf8_name;
  }
  if (!name_key(decoded.encoding).starts_with(names_utf8(encoding) ? "utf8" : name_key(encoding))) {
    decoded.warning = detail::format("it is {}, and was read as that instead of {}", decoded.encoding, encoding);
  }

  if (decoded.encoding == utf8_name) require_utf8(bytes, file);
  decoded.text = decoded.encoding == utf8_name ? std::move(bytes) : converted(std::move(bytes), decoded.encoding);
  if (decoded.text.starts_with(utf8_mark)) decoded.text.erase(0, utf8_mark.size());
  if (ends_lines_with_returns(decoded.text)) std::ranges::replace(decoded.text, '\r', '\n');
  return decoded;
}

bool is_text(std::string_view bytes) {
  return bytes.find('\0') == std::string_view::npos && census_of(bytes).invalid == 0;
}

}  // namespace renshu::detail
