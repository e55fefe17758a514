#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <renshu/io/tensor_files.hpp>
#include <renshu/nn/module.hpp>

namespace renshu {

/// Writes a module's parameters and buffers: as npz if the path ends in ".npz", and otherwise as safetensors.
RENSHU_API void save_weights(const Module& module, const std::filesystem::path& path);

/// Options of `load_weights`.
struct LoadWeightsOptions {
  /// Reads only the keys that start with this, and drops it from them. By default it is "updater/model:main/" for a
  /// trainer's snapshot and nothing otherwise.
  std::optional<std::string> prefix{};
  /// Makes a missing tensor an error and an unused one a warning. Otherwise they are only listed in the result.
  bool strict = true;
  /// Paths of modules or tensors to leave as they are, such as a head for other classes.
  std::vector<std::string> skip{};
};

/// What `load_weights` could not pair up.
struct LoadWeightsResult {
  std::vector<std::string> missing;  ///< In the module, but not in the file.
  std::vector<std::string> unused;   ///< In the file, but not in the module.
};

/// Loads a module from safetensors or npz: saved weights or a trainer's snapshot, ours or Chainer's. Chainer's names,
/// such as "l1/W", are understood, and so is a `Classifier`'s "predictor." on either side alone. If anything is of the
/// wrong shape or missing, it throws a MismatchError that lists it all, and changes nothing.
RENSHU_API LoadWeightsResult load_weights(Module& module, const std::filesystem::path& path,
                                          const LoadWeightsOptions& options = {});

/// The tensors that `load_weights` would find in a file, by dotted path, for a look at a model before it is built.
RENSHU_API Bundle read_weights(const std::filesystem::path& path, const std::optional<std::string>& prefix = {});

}  // namespace renshu
