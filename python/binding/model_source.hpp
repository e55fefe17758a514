#pragma once

#include <renshu/io/model_files.hpp>

#include "binding/binder.hpp"

namespace renshu::python {

/// The files of a folder or a Hub id, both of which Python may give as a path.
inline ModelFiles model_files(const std::filesystem::path& model, const std::string& revision) {
  return ModelFiles{model.string(), {.revision = revision, .show_progress = true}};
}

}  // namespace renshu::python
