#include <renshu/backend/hardware.hpp>
#include <renshu/backend/memory.hpp>
#include <renshu/core/interruption.hpp>
#include <renshu/core/random.hpp>
#include <renshu/core/threads.hpp>
#include <renshu/core/version.hpp>

#include "binding/binder.hpp"
#include "binding/parts.hpp"

namespace renshu::python {
namespace {

void bind_random(nb::module_& module) {
  Class<RandomStream>{module, "RandomStream"}
      .def(
          "__init__",
          [](RandomStream* self, std::uint64_t seed, std::string_view purpose) {
            new (self) RandomStream{seed, purpose};
          },
          "seed"_a, "purpose"_a)
      .def("fork", &RandomStream::fork, "index"_a)
      .def("bits", &RandomStream::bits)
      .def("uniform", &RandomStream::uniform, "low"_a = 0.0, "high"_a = 1.0)
      .def("normal", &RandomStream::normal, "mean"_a = 0.0, "stddev"_a = 1.0)
      .def("below", &RandomStream::below, "bound"_a)
      .def("permutation", &RandomStream::permutation, "count"_a);
  def(module, "set_seed", set_seed, "seed"_a);
  def(module, "current_seed", current_seed);
  def(module, "next_random_stream", next_random_stream, "purpose"_a = "default");
}

void bind_devices(nb::module_& module) {
  def(module, "available_devices", [] {
    std::vector<std::string> names;
    for (const Device device : available_devices()) names.push_back(to_string(device));
    return names;
  });
  def(module, "best_device", [] { return to_string(best_device()); });
  def(module, "synchronize", [](std::string_view device) { synchronize(Device{device}); }, "device"_a);
  def(module, "survey_hardware", [] { return to_string(survey_hardware()); });

  Class<MemoryStats>{module, "MemoryStats"}
      .field("used_bytes", &MemoryStats::used_bytes)
      .field("peak_used_bytes", &MemoryStats::peak_used_bytes)
      .field("reserved_bytes", &MemoryStats::reserved_bytes)
      .field("peak_reserved_bytes", &MemoryStats::peak_reserved_bytes);
  const auto cpu = "device"_a = "cpu";
  def(module, "memory_stats", [](std::string_view device) { return memory_stats(Device{device}); }, cpu);
  def(module, "reset_peak_memory", [](std::string_view device) { reset_peak_memory(Device{device}); }, cpu);
  def(module, "release_cached_memory", [](std::string_view device) { release_cached_memory(Device{device}); }, cpu);
  def(
      module, "set_memory_limit",
      [](std::optional<std::int64_t> bytes, std::string_view device) { set_memory_limit(bytes, Device{device}); },
      "bytes"_a.none(), cpu);
}

}  // namespace

void bind_runtime(nb::module_& module) {
  def(module, "version", version);
  def(module, "thread_count", thread_count);
  def(module, "set_thread_count", set_thread_count, "count"_a);
  def(module, "request_interruption", [] { request_interruption(); });
  def(module, "throw_if_interrupted", throw_if_interrupted);
  bind_random(module);
  bind_devices(module);
}

}  // namespace renshu::python
