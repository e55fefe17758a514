#pragma once

#include <functional>
#include <map>
#include <string>

#include <renshu/vision/network_files.hpp>

#include "vision/models/configs.hpp"

namespace renshu::detail {

/// What is behind an `ImageCheckpoint`.
struct StoredNetwork {
  /// Laid out as ours are.
  using Tensors = std::map<std::string, Tensor, std::less<>>;

  static const StoredNetwork& of(const ImageCheckpoint& checkpoint) noexcept { return *checkpoint.stored_; }

  std::string name;
  ImageNetworkConfig config;
  std::function<std::string(const std::string&)> name_of;  ///< From our name of a tensor to that in `Tensors`.
  std::function<Tensors()> read;
  bool is_inferred = false;  ///< Whether `config` was told by the tensors, and so has no names of classes to go by.
  std::string assumptions{};
};

}  // namespace renshu::detail
