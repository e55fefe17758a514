#pragma once

#include <filesystem>
#include <string_view>

#include <renshu/io/tensor_files.hpp>

// What a later Renshu wrote is refused, since reading part of it could give wrong answers.
namespace renshu::detail {

inline constexpr std::string_view snapshot_version = "1";
inline constexpr std::string_view snapshot_version_key = "_format_version";

/// Throws MismatchError, and not the InputError of a damaged file, for which an older snapshot would be taken.
void refuse_later_snapshot(const Bundle& snapshot, const std::filesystem::path& file);

}  // namespace renshu::detail
