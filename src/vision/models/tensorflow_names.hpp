#pragma once

#include <map>
#include <string>

#include <renshu/vision/network_config.hpp>

namespace renshu::detail {

/// The names that TensorFlow's DeepLab and slim have for the tensors of a MobileNetV2, an Xception-65, or a DeepLab on
/// either.
class TensorflowNames {
 public:
  explicit TensorflowNames(const ImageNetworkConfig& config);

  /// The variable that holds one of our tensors.
  std::string operator()(const std::string& ours) const;

 private:
  struct Scope {
    std::string path;
    std::string weight;
    std::string bias = "biases";
  };

  void add_mobilenet();
  void add_xception();
  void add_head(const DeepLabOptions& head);
  void add_unit(const std::string& owner, const std::string& path, const std::string& conv = "conv",
                const std::string& norm = "bn");
  void add_separable(const std::string& owner, const std::string& path);

  std::map<std::string, Scope> scopes_;  // by our layers' paths
};

}  // namespace renshu::detail
