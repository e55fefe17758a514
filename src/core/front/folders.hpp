#pragma once

#include <filesystem>

#include <renshu/core/api.hpp>

namespace renshu {

/// Makes a folder and its parents, if need be. Throws OutputError.
RENSHU_API void make_folder(const std::filesystem::path& path);

/// Whether a file's name is that of a temporary file of ours, which only a process that was killed leaves behind.
RENSHU_API bool is_temporary_file(const std::filesystem::path& path);

/// Whether a live process holds a `FolderLock` on the folder. For one on another machine that may take five seconds.
RENSHU_API bool is_folder_locked(const std::filesystem::path& folder);

}  // namespace renshu
