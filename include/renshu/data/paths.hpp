#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace renshu {

/// Where the splits of a training lie.
struct DataPaths {
  std::filesystem::path data{};  ///< A table, or a folder whose splits are found by their usual names.
  std::filesystem::path val{};   ///< Validation data, if it lies elsewhere.
  std::string train_split{};     ///< The split to train on, if it has an unusual name.
  std::string val_split{};       ///< The split to validate on.
  double val_share = 0.1;  ///< Without validation data, this much is held out: of each class, if samples have one.
  std::uint64_t seed = 0;  ///< Chooses those samples.
};

}  // namespace renshu
