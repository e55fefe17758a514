#include "io/file_kind.hpp"

#include <algorithm>
#include <array>

#include "core/format.hpp"
#include "io/utf8.hpp"

namespace renshu::detail {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::string_view prefix;
  FileKind kind;
};

constexpr auto signatures = std::to_array<Signature>({
    {npy_magic, FileKind::npy},
    {"PK\x03\x04", FileKind::zip},
    {"PK\x05\x06", FileKind::zip},
    {"\x1f\x8b", FileKind::gzip},
    {"version https://git-lfs", FileKind::lfs_pointer},
    {"\x80\x02", FileKind::pickle},
    {"\x80\x03", FileKind::pickle},
    {"\x80\x04", FileKind::pickle},
    {"\x80\x05", FileKind::pickle},
    {"\x89HDF", FileKind::hdf5},
    {"\x89PNG", FileKind::png},
    {"\xff\xd8\xff", FileKind::jpeg},
});

/// It has no magic number: only a 64-bit length, far below 2^32, and then a JSON object.
bool is_safetensors(std::string_view start) { return start.size() > 8 && start.substr(4, 5) == "\0\0\0\0{"sv; }

/// Its first pickle is a magic number, which later protocols put in a frame.
bool is_legacy_torch(std::string_view start) {
  constexpr std::string_view magic = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.";
  const std::size_t place = start.find(magic);
  return start.starts_with('\x80') && (place == 2 || place == 11);
}

bool is_idx(std::string_view start) {
  return start.size() >= 4 && start.starts_with("\0\0"sv) &&
         "\x08\x09\x0b\x0c\x0d\x0e"sv.find(start[2]) != std::string_view::npos;
}

bool is_html(std::string_view start) {
  start.remove_prefix(std::min(start.find_first_not_of(" \t\r\n\xef\xbb\xbf"), start.size()));
  return std::ranges::any_of(std::array{"<!DOCTYPE"sv, "<!doctype"sv, "<html"sv, "<HTML"sv},
                             [&](std::string_view tag) { return start.starts_with(tag); });
}

std::string description(std::string_view start) {
  switch (file_kind(start)) {
    case FileKind::empty:
      return "it is empty";
    case FileKind::npy:
      return "it seems to be an .npy file, which holds one tensor";
    case FileKind::idx:
      return "it seems to be an IDX file, which holds one tensor";
    case FileKind::zip:
      return "it seems to be a ZIP archive, such as an .npz or PyTorch file";
    case FileKind::safetensors:
      return "it seems to be a .safetensors file, which holds named tensors";
    case FileKind::gzip:
      return "it seems to be gzipped; unpack it first";
    case FileKind::html:
      return "it seems to be an HTML page, as a failed download leaves; download it again";
    case FileKind::lfs_pointer:
      return "it is a Git LFS pointer; fetch the real file with 'git lfs pull'";
    case FileKind::legacy_torch:
      return "it seems to be a PyTorch file, which holds named tensors";
    case FileKind::pickle:
      return "it seems to be a Python pickle that torch.save did not write; save it as .safetensors or .npz instead";
    case FileKind::hdf5:
      return "it seems to be an HDF5 file";
    case FileKind::png:
      return "it seems to be a PNG image";
    case FileKind::jpeg:
      return "it seems to be a JPEG image";
    case FileKind::unknown:
      break;
  }
  return detail::format("it starts with \"{}\"", excerpt(start.substr(0, 16)));
}

}  // namespace

FileKind file_kind(std::string_view first_bytes) {
  if (first_bytes.empty()) return FileKind::empty;
  // This comes first, since a header's length can begin like any short signature.
  if (is_safetensors(first_bytes)) return FileKind::safetensors;
  if (is_legacy_torch(first_bytes)) return FileKind::legacy_torch;
  for (const auto& [prefix, kind] : signatures) {
    if (first_bytes.starts_with(prefix)) return kind;
  }
  if (is_idx(first_bytes)) return FileKind::idx;
  return is_html(first_bytes) ? FileKind::html : FileKind::unknown;
}

void fail_foreign(ByteStream& stream, std::string_view expected) {
  fail<InputError>("{} is not {}: {}", stream.name(), expected, description(stream.first_bytes()));
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t max_bytes = 200;
  const std::string_view shown = text.substr(0, max_bytes);
  const bool is_utf8 = decode_utf8(shown).has_value();
  std::string result;
  for (const char letter : shown) {
    const auto code = static_cast<unsigned char>(letter);
    const bool is_printable = code < 0x80 ? code >= ' ' && code != 0x7f : is_utf8;
    result += is_printable ? std::string{letter} : detail::format("\\x{:02x}", code);
  }
  return text.size() > max_bytes ? result + "..." : result;
}

}  // namespace renshu::detail
