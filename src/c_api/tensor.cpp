#include "c_api/tensor.hpp"

#include <algorithm>
#include <array>

#include <renshu/tensor/creation.hpp>

#include "c_api/boundary.hpp"

namespace renshu::c_api {
namespace {

/// In the order of C's constants, which can never change.
constexpr std::array dtypes{DType::boolean, DType::u8,   DType::i32, DType::i64,
                            DType::f16,     DType::bf16, DType::f32, DType::f64};

DType dtype_for(renshu_dtype code) {
  if (code >= RENSHU_DTYPE_BOOL && code <= std::ssize(dtypes)) return dtypes[code - RENSHU_DTYPE_BOOL];
  throw Misuse{"there is no dtype " + std::to_string(code)};
}

}  // namespace

renshu_dtype code_of(DType dtype) noexcept {
  return RENSHU_DTYPE_BOOL + static_cast<renshu_dtype>(std::ranges::find(dtypes, dtype) - dtypes.begin());
}

}  // namespace renshu::c_api

using namespace renshu;
using namespace renshu::c_api;

renshu_status* renshu_tensor_create(renshu_dtype dtype, const int64_t* shape, size_t rank, const void* data,
                                    size_t bytes, renshu_tensor** tensor) {
  return guarded([&] {
    clear_results(tensor);
    const DType type = dtype_for(dtype);
    const Shape sizes{std::span{rank > 0 ? given(shape, "shape") : shape, rank}};
    const auto needed = static_cast<std::size_t>(empty(sizes, type, Device::meta()).numel()) * element_size(type);
    if (bytes != needed) {
      throw Misuse{std::string{to_string(type)} + ' ' + to_string(sizes) + " takes " + std::to_string(needed) +
                   " bytes, but " + std::to_string(bytes) + " were given"};
    }
    const std::span elements{static_cast<const std::byte*>(bytes > 0 ? given(data, "data") : data), bytes};
    // C takes any byte but 0 for true.
    *tensor = new renshu_tensor{from_bytes(elements, sizes, type == DType::boolean ? DType::u8 : type).to(type)};
  });
}

void renshu_tensor_free(renshu_tensor* tensor) { delete tensor; }

renshu_status* renshu_tensor_dtype(const renshu_tensor* tensor, renshu_dtype* dtype) {
  return guarded([&] {
    clear_results(dtype);
    *dtype = code_of(given(tensor, "tensor")->value.dtype());
  });
}

renshu_status* renshu_tensor_shape(const renshu_tensor* tensor, const int64_t** shape, size_t* rank) {
  return guarded([&] {
    clear_results(shape, rank);
    const Shape& sizes = given(tensor, "tensor")->value.shape();
    *shape = sizes.begin();
    *rank = static_cast<size_t>(sizes.rank());
  });
}

renshu_status* renshu_tensor_data(const renshu_tensor* tensor, const void** data, size_t* bytes) {
  return guarded([&] {
    clear_results(data, bytes);
    const std::span<const std::byte> elements = given(tensor, "tensor")->value.bytes();
    *data = elements.data();
    *bytes = elements.size();
  });
}
