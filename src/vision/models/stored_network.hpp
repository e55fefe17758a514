#pragma once

#include <functional>
#include <map>
#include <string>

#include <renshu/vision/network_files.hpp>

#include "vision/models/configs.hpp"

namespace renshu::detail {

/// What is behind an `ImageCheckpoint`.
struct StoredNetwork {
  /// By their `stored_name`, and laid out as ours are.
  using Tensors = std::map<std::string, Tensor, std::less<>>;

  static const StoredNetwork& of(const ImageCheckpoint& checkpoint) noexcept { return *checkpoint.stored_; }

  std::string name;
  StoredConfig described;
  std::function<Tensors()> read;
  std::string assumptions{};
};

}  // namespace renshu::detail
