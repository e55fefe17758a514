#pragma once

#include "backend/kernel_types.hpp"

namespace renshu::backend::cpu {

/// `Backend::matmul` for f32.
void dnnl_matmul(const View& out, const View& a, const View& b, bool accumulate, DType factors);

/// Whether a product has run in this process.
bool has_used_dnnl() noexcept;
void note_use_of_dnnl() noexcept;

}  // namespace renshu::backend::cpu
