#pragma once

#include <omp.h>

namespace renshu::backend::cpu {

/// Keeps oneDNN from starting threads, and restores the host's OpenMP setting afterwards.
class NoNestedThreads {
 public:
  NoNestedThreads() noexcept { omp_set_num_threads(1); }
  NoNestedThreads(const NoNestedThreads&) = delete;
  NoNestedThreads& operator=(const NoNestedThreads&) = delete;
  ~NoNestedThreads() { omp_set_num_threads(saved_); }

 private:
  int saved_ = omp_get_max_threads();
};

}  // namespace renshu::backend::cpu
