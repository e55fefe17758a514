#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <renshu/core/api.hpp>

namespace renshu {

/// How a Hub id is looked up. What is left unset comes from the Hub's own environment variables.
struct HubOptions {
  std::string revision = "main";      ///< A branch, a tag or a commit.
  std::filesystem::path cache_dir{};  ///< The folder that keeps downloads.
  bool show_progress = false;         ///< Shows downloads on stderr.
};

/// The files of a published or saved model: those in a folder, or else those of a Hub id such as "owner/name", each
/// downloaded when it is first asked for. A cheap handle, which many threads may use.
class RENSHU_API ModelFiles {
 public:
  /// Throws InputError if `name` is neither a folder nor of the form of a Hub id.
  explicit ModelFiles(std::string name, HubOptions options = {});

  /// The folder or id, as it was given.
  const std::string& name() const noexcept;
  /// Where one file lies, or nothing if the model has none of that name.
  std::optional<std::filesystem::path> find(std::string_view file) const;
  /// The same, but a missing file is an InputError.
  std::filesystem::path get(std::string_view file) const;
  /// The files that hold the weights, each for `load_bundle`: safetensors if there are any, else PyTorch's, in one file
  /// or in the shards that an index names. Throws InputError if there are none.
  std::vector<std::filesystem::path> weight_files() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace renshu
