#include "backend/cpu/cpu_backend.hpp"
#include "backend/cpu/packed/methods.hpp"
#include "backend/cpu/packed/routines.hpp"

namespace renshu::backend::cpu {
namespace {

enum class PackedMethod : std::uint8_t { direct, depthwise, winograd };
constexpr int packed_method_count = 3;

template <class Body>
auto with_packed_method(int layout, const Body& body) {
  const auto method = static_cast<PackedMethod>(layout % packed_method_count);
  if (method == PackedMethod::depthwise) return body(PackedDepthwise{});
  if (method == PackedMethod::winograd) return body(PackedWinograd{});
  return body(PackedDirect{});
}

class CpuPackedKernels final : public PackedKernels {
 public:
  Packing choose_packing(const Convolution& shape, const Shape& output) const override {
    PackedMethod method = shape.is_depthwise() ? PackedMethod::depthwise : PackedMethod::direct;
    if (PackedWinograd::suits(shape, output)) method = PackedMethod::winograd;
    // Panels depend on the instruction set, which tests change.
    const int layout = static_cast<int>(packed_routines().lanes) * packed_method_count + static_cast<int>(method);
    return {.layout = layout,
            .size = with_packed_method(layout, [&]<class Method>(Method) { return Method::size(shape); })};
  }

  void pack(const View& out, const View& weight, const Convolution& shape, const Packing& packing) const override {
    with_packed_method(packing.layout, [&]<class Method>(Method) { Method::pack(out.as<float>(), weight, shape); });
  }

  void convolve(const View& out, const View& in, const View& packed_weight, const Convolution& shape,
                const Packing& packing, const Finish& finish) const override {
    with_packed_method(packing.layout,
                       [&]<class Method>(Method) { Method::convolve({shape, in, packed_weight, out}, finish); });
  }
};

}  // namespace

const PackedKernels* CpuBackend::packed_kernels() const {
  static const CpuPackedKernels kernels;
  return &kernels;
}

}  // namespace renshu::backend::cpu
