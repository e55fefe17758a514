#pragma once

#include <renshu/c_api.h>
#include <renshu/tensor/tensor.hpp>

struct renshu_tensor {
  explicit renshu_tensor(const renshu::Tensor& any) : value(any.to(renshu::Device::cpu()).contiguous()) {}

  renshu::Tensor value;
};

namespace renshu::c_api {

renshu_dtype code_of(DType dtype) noexcept;

}  // namespace renshu::c_api
