#pragma once

#include <string_view>

#include <oneapi/dnnl/dnnl.hpp>

#include "backend/cpu/dnnl/gemm.hpp"
#include "backend/cpu/dnnl/no_nested_threads.hpp"
#include "core/format.hpp"
#include "core/held_signals.hpp"
#include "core/immortal.hpp"

// What all users of oneDNN's primitives share. Each is made for one thread, and takes its scratch memory from us.
namespace renshu::backend::cpu {

inline const dnnl::engine& dnnl_engine() {
  struct Holder {
    dnnl::engine engine{dnnl::engine::kind::cpu, 0};
  };
  return detail::immortal<Holder>().engine;
}

inline dnnl::primitive_attr with_our_scratch() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attributes;
}

/// oneDNN takes even its inputs as mutable.
inline dnnl::memory dnnl_memory(const dnnl::memory::desc& layout, const void* data) {
  return {layout, dnnl_engine(), const_cast<void*>(data)};
}

/// Whether a primitive exists, and is not one of the plain loops that oneDNN keeps as a last resort.
inline bool is_tuned(const dnnl::primitive_desc_base& description) {
  return description && std::string_view{description.impl_info_str()}.find("ref") == std::string_view::npos;
}

/// Runs `body`, which calls oneDNN, on this thread alone and undisturbed by signals. `what` follows "failed to".
template <class Body>
auto call_dnnl(std::string_view what, const Body& body) {
  const NoNestedThreads alone;
  const detail::HeldSignals undisturbed;
  try {
    return body();
  } catch (const dnnl::error& error) {
    if (error.status == dnnl_out_of_memory) detail::fail<OutOfMemory>("out of memory on cpu to {}", what);
    detail::fail<Error>("oneDNN failed with status {} to {}: {}", static_cast<int>(error.status), what, error.what());
  }
}

inline void run_primitive(const dnnl::primitive& primitive, const std::unordered_map<int, dnnl::memory>& arguments) {
  dnnl::stream stream{dnnl_engine()};
  primitive.execute(stream, arguments);
  stream.wait();
  note_use_of_dnnl();
}

}  // namespace renshu::backend::cpu
