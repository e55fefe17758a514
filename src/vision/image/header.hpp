#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include <renshu/vision/image.hpp>

namespace renshu::detail {

/// What `read_image_info` tells, of bytes in memory. Throws UnusableFile, also for an image that is too large.
ImageInfo image_info(std::string_view bytes, const std::filesystem::path& name);

enum class FileContent : std::uint8_t { image, foreign_image, other };

/// What a file is by its first 12 bytes or more. A foreign image has a format that is not read.
FileContent content_of(std::string_view first_bytes);

/// The cause of the error for a file whose end is missing.
inline constexpr const char* image_cut_short = "the image is cut short; copy or download it again";

}  // namespace renshu::detail
