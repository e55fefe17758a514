#include "modules/cuda/kernels/map.hpp"

namespace renshu::backend::cuda {
namespace {

template <class T>
struct Identity {
  constexpr T operator()(const T* x) const { return x[0]; }
};

template <class T>
struct Constant {
  T value;
  constexpr T operator()(const T* /*none*/) const { return value; }
};

struct Rounding {
  DType precision;
  RENSHU_HOST_DEVICE float operator()(const float* x) const {
    return precision == DType::f16 ? detail::Float16::from(x[0]).widen() : detail::BFloat16::from(x[0]).widen();
  }
};

template <class T>
struct UnaryFunction {
  Unary function;
  RENSHU_HOST_DEVICE T operator()(const T* x) const { return unary_element(function, x[0]); }
};

template <class T>
struct UnaryGradient {
  Unary function;
  RENSHU_HOST_DEVICE T operator()(const T* x) const { return unary_gradient_element(function, x[0], x[1]); }
};

template <class T>
struct BinaryFunction {
  BinaryKind kind;
  RENSHU_HOST_DEVICE T operator()(const T* x) const { return binary_element(kind, x[0], x[1]); }
};

template <class T>
struct Choice {
  constexpr T operator()(const T* x) const { return x[0] != 0 ? x[1] : x[2]; }
};

}  // namespace

void CardKernels::copy(const View& out, const View& in) const {
  if (out.dtype == in.dtype && out.numel() > 0) {
    const ElementLayout layout = lay_out(std::array{&out, &in}, false);
    if (layout.rank == 1 && layout.strides[0][0] == 1 && layout.strides[0][1] == 1) {
      const std::size_t bytes = static_cast<std::size_t>(layout.count) * element_size(out.dtype);
      if (out.data != in.data) queue_.copy_bytes(out.data, in.data, bytes);
      return;
    }
  }
  with_compute_type(element_size(in.dtype) == 1 ? DType::f32 : in.dtype,
                    [&]<class T>() { launch_map<T>(queue_, Identity<T>{}, out, in); });
}

void CardKernels::round_to(const View& out, const View& in, DType precision) const {
  if (out.dtype == precision) {
    copy(out, in);
  } else {
    launch_map<float>(queue_, Rounding{precision}, out, in);
  }
}

void CardKernels::fill(const View& out, Scalar value) const {
  with_compute_type(out.dtype == DType::f32 ? out.dtype : value.dtype(), [&]<class T>() {
    const T element = is_floating(value.dtype()) ? convert<T>(value.real()) : convert<T>(value.integer());
    launch_map<T>(queue_, Constant<T>{element}, out);
  });
}

void CardKernels::unary(const View& out, const View& in, Unary function) const {
  with_compute_type(in.dtype, [&]<class T>() { launch_map<T>(queue_, UnaryFunction<T>{function}, out, in); });
}

void CardKernels::unary_backward(const View& out, const View& grad, const View& saved, Unary function) const {
  with_float_type(out.dtype, [&]<class T>() { launch_map<T>(queue_, UnaryGradient<T>{function}, out, grad, saved); });
}

void CardKernels::binary(const View& out, const View& a, const View& b, BinaryKind kind, DType compute) const {
  with_compute_type(compute, [&]<class T>() { launch_map<T>(queue_, BinaryFunction<T>{kind}, out, a, b); });
}

void CardKernels::where(const View& out, const View& condition, const View& a, const View& b) const {
  with_compute_type(out.dtype, [&]<class T>() { launch_map<T>(queue_, Choice<T>{}, out, condition, a, b); });
}

}  // namespace renshu::backend::cuda
