#include <algorithm>

#include "backend/cpu/convolution/methods.hpp"
#include "backend/cpu/dnnl/bf16.hpp"
#include "backend/cpu/dnnl/primitives.hpp"
#include "backend/cpu/first_error.hpp"
#include "backend/cpu/rounding.hpp"
#include "backend/cpu/workers.hpp"

// The threads are ours, as in a product: each rounds a few images and gives them to a primitive made for one thread.
// oneDNN keeps the primitives in its own cache, which is bounded.
namespace renshu::backend::cpu {
namespace {

using Layout = dnnl::memory::desc;
using ElementType = dnnl::memory::data_type;

// Of the images that a thread has rounded at one time.
constexpr std::int64_t cached_image_elements = std::int64_t{256} * 1024;
constexpr std::int64_t most_image_elements = std::int64_t{2} * 1024 * 1024;

std::int64_t image_elements(const View& images) { return images.numel() / images.shape[0]; }

/// The padding after the last element that the windows reach. Elements that they leave over make it 0.
std::int64_t padding_after(const WindowAxis& axis, std::int64_t size, std::int64_t windows) {
  return std::max<std::int64_t>(axis.source(windows - 1, axis.size - 1) + 1 - size, 0);
}

bool is_usual(const WindowAxis& axis, std::int64_t size, std::int64_t windows) {
  const std::int64_t after = padding_after(axis, size, windows);
  return axis.dilation == 1 && axis.stride <= axis.size && axis.size <= size && axis.padding >= 0 &&
         std::max(axis.padding, after) <= axis.size / 2 &&
         (axis.padding + size + after - axis.size) / axis.stride + 1 == windows;
}

/// How many images a thread takes at a time from `source`, or 0 if the convolution is better unfolded.
std::int64_t images_at_a_time(const ConvolutionArrays& arrays, const View& source) {
  const Convolution& shape = arrays.shape;
  if (shape.groups != 1 || shape.is_pointwise() || source.numel() == 0 ||
      !is_usual(shape.down, arrays.input.shape[1], arrays.output.shape[1]) ||
      !is_usual(shape.across, arrays.input.shape[2], arrays.output.shape[2]) ||
      image_elements(source) > most_image_elements) {
    return 0;
  }
  const std::int64_t batch = source.shape[0];
  const std::int64_t threads = detail::kernel_threads();
  for (std::int64_t images = std::clamp<std::int64_t>(cached_image_elements / image_elements(source), 1, batch);
       images > 0; --images) {
    const std::int64_t turns = detail::ceil_div(batch / images, threads);
    const bool keeps_threads_busy = 5 * (batch / images) >= 4 * turns * threads;
    if (batch % images == 0 && keeps_threads_busy) return images;
  }
  return 0;
}

/// A convolution of some of the images, in oneDNN's words. A description is empty if it has no such primitive.
class DirectPlan {
 public:
  DirectPlan(const ConvolutionArrays& arrays, std::int64_t images)
      : arrays_(&arrays),
        images_(images),
        weight_{arrays.shape.out_channels, arrays.shape.in_channels, arrays.shape.down.size, arrays.shape.across.size},
        strides_{arrays.shape.down.stride, arrays.shape.across.stride},
        before_{arrays.shape.down.padding, arrays.shape.across.padding},
        after_{padding_after(arrays.shape.down, arrays.input.shape[1], arrays.output.shape[1]),
               padding_after(arrays.shape.across, arrays.input.shape[2], arrays.output.shape[2])} {}

  Layout given_weight() const { return {weight_, ElementType::f32, dnnl::memory::format_tag::ohwi}; }

  dnnl::convolution_forward::primitive_desc forward() const {
    constexpr auto kind = dnnl::prop_kind::forward_training;
    const Layout in = layout_of(arrays_->input, ElementType::bf16);
    const Layout out = layout_of(arrays_->output, ElementType::f32);
#if DNNL_VERSION_MAJOR >= 3
    return {dnnl_engine(), kind, direct, in, any_weight(), out, strides_, before_, after_, with_our_scratch(), true};
#else
    return {{kind, direct, in, any_weight(), out, strides_, before_, after_}, with_our_scratch(), dnnl_engine(), true};
#endif
  }

  dnnl::convolution_backward_data::primitive_desc input_grad() const {
    const dnnl::convolution_forward::primitive_desc hint = forward();
    if (!hint) return {};
    const Layout in = layout_of(arrays_->input, ElementType::f32);
    const Layout out = layout_of(arrays_->output, ElementType::bf16);
#if DNNL_VERSION_MAJOR >= 3
    return {dnnl_engine(), direct, in, any_weight(), out, strides_, before_, after_, hint, with_our_scratch(), true};
#else
    return {{direct, in, any_weight(), out, strides_, before_, after_}, with_our_scratch(), dnnl_engine(), hint, true};
#endif
  }

 private:
  static constexpr dnnl::algorithm direct = dnnl::algorithm::convolution_direct;

  Layout layout_of(const View& images, ElementType type) const {
    return {{images_, images.shape[3], images.shape[1], images.shape[2]}, type, dnnl::memory::format_tag::nhwc};
  }
  Layout any_weight() const { return {weight_, ElementType::bf16, dnnl::memory::format_tag::any}; }

  const ConvolutionArrays* arrays_;
  std::int64_t images_;
  dnnl::memory::dims weight_;
  dnnl::memory::dims strides_;
  dnnl::memory::dims before_;
  dnnl::memory::dims after_;
};

/// One of the two directions: the images that it reads and writes, with oneDNN's names for them.
struct Direction {
  const View& source;
  int source_name;
  const View& target;
  int target_name;
};

std::int64_t scratch_floats(const Layout& layout) {
  return detail::ceil_div(static_cast<std::int64_t>(layout.get_size()), std::int64_t{sizeof(float)});
}

template <class Describe>
bool run_directly(const ConvolutionArrays& arrays, const Direction& direction, const Describe& describe) {
  constexpr std::string_view what = "convolve in bf16";
  const std::int64_t images = images_at_a_time(arrays, direction.source);
  if (images == 0) return false;
  const DirectPlan plan{arrays, images};
  const dnnl::primitive_desc description = call_dnnl(what, [&] { return describe(plan); });
  if (!is_tuned(description)) return false;

  const auto layout = [&](int name) { return description.query_md(dnnl::query::exec_arg_md, name); };
  const Scratch<float> weight{scratch_floats(layout(DNNL_ARG_WEIGHTS))};
  const dnnl::primitive primitive = call_dnnl(what, [&] {
    const dnnl::memory from = dnnl_memory(plan.given_weight(), arrays.weight.data);
    const dnnl::memory to = dnnl_memory(layout(DNNL_ARG_WEIGHTS), weight[0]);
    run_primitive(dnnl::reorder{from, to}, {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
    return dnnl::primitive{description};
  });

  const std::int64_t pixels = images * arrays.output.shape[1] * arrays.output.shape[2];
  const std::int64_t read = images * image_elements(direction.source);
  const std::int64_t written = images * image_elements(direction.target);
  const Workers<float> workers{direction.source.shape[0] / images,
                               pixels * arrays.weight.numel() / products_per_element};
  const Scratch<detail::BFloat16> rounded{read, workers.count()};
  const Scratch<float> scratch{scratch_floats(layout(DNNL_ARG_SCRATCHPAD)), workers.count()};
  FirstError error;
  const auto convolve = [&](std::int64_t worker, std::int64_t piece) {
    round_lines(rounded[worker], read, {direction.source.as<float>() + piece * read, 1, read, read});
    const auto argument = [&](int name, const void* data) { return std::pair{name, dnnl_memory(layout(name), data)}; };
    run_primitive(primitive, {argument(direction.source_name, rounded[worker]), argument(DNNL_ARG_WEIGHTS, weight[0]),
                              argument(direction.target_name, direction.target.as<float>() + piece * written),
                              argument(DNNL_ARG_SCRATCHPAD, scratch[worker])});
    arrays.finish<float>(piece * pixels, pixels);
  };
  workers.run([&](std::int64_t worker, Range pieces) {
    error.guard([&] {
      call_dnnl(what, [&] {
        for (std::int64_t piece = pieces.begin; piece < pieces.end; ++piece) convolve(worker, piece);
      });
    });
  });
  error.check();
  return true;
}

}  // namespace

bool convolve_bf16_directly(const ConvolutionArrays& arrays) {
  return run_directly(arrays, {arrays.input, DNNL_ARG_SRC, arrays.output, DNNL_ARG_DST},
                      [](const DirectPlan& plan) { return plan.forward(); });
}

bool input_grad_bf16_directly(const ConvolutionArrays& arrays) {
  constexpr std::int64_t lanes = 16;  // which it fills with the input's channels
  return arrays.shape.in_channels >= lanes &&
         run_directly(arrays, {arrays.output, DNNL_ARG_DIFF_DST, arrays.input, DNNL_ARG_DIFF_SRC},
                      [](const DirectPlan& plan) { return plan.input_grad(); });
}

}  // namespace renshu::backend::cpu
