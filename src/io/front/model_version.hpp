#pragma once

#include <filesystem>

#include <renshu/core/api.hpp>

namespace renshu {

/// The "format_version" in the config.json of a saved model.
inline constexpr int saved_model_version = 1;

/// Throws InputError unless `version`, as `config` gives it, is that one or an earlier one. Reading a part of what a
/// later Renshu wrote could give wrong answers.
RENSHU_API void check_model_version(double version, const std::filesystem::path& config);

}  // namespace renshu
