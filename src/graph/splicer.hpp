#pragma once

#include <span>

#include "graph/model.hpp"

namespace renshu::graph {

/// While it lives, each run of a `Graph` on this thread is shown to it whole, and its ops are hidden from observers. A
/// trace of those ops would hold only for the shapes that it saw.
class Splicer {
 public:
  Splicer() noexcept;
  Splicer(const Splicer&) = delete;
  Splicer& operator=(const Splicer&) = delete;
  virtual ~Splicer();

  /// The innermost one of this thread, or null.
  static Splicer* current() noexcept;

  /// `part` has made `outputs`, which have ids of their own, from `inputs`. Its weights are the module's own tensors.
  virtual void splice(const Model& part, std::span<const Tensor> inputs, std::span<const Tensor> outputs) = 0;

 private:
  Splicer* outer_;
};

}  // namespace renshu::graph
