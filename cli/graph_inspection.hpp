#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <renshu/graph/graph.hpp>
#include <renshu/nn/analysis.hpp>

#include "flag.hpp"

namespace renshu::cli {

/// What `renshu inspect` is asked, whatever the model.
struct InspectRequest {
  std::string model;
  std::int64_t batch_size = 1;
  AnalysisOptions options;
  bool json = false;
};

/// `renshu inspect` of an ONNX or TensorFlow graph.
class GraphInspection {
 public:
  /// The flags that only graphs have. They write to this object.
  std::vector<Flag> flags();
  /// Throws ArgumentError if one of them was given.
  void refuse_flags(const std::string& model) const;
  /// Prints what it finds.
  void run(const InspectRequest& request, Device device) const;

 private:
  GraphOptions options_;
  std::map<std::string, Shape> shapes_;
  bool lists_nodes_ = false;
};

}  // namespace renshu::cli
