#pragma once

namespace renshu {

/// The "format_version" in the config.json of a saved model.
inline constexpr int saved_model_version = 1;

}  // namespace renshu
