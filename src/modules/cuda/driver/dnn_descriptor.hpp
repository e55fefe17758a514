#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "modules/cuda/driver/libraries.hpp"

namespace renshu::backend::cuda {

/// A handle to one of cuDNN's backend descriptors. It keeps those alive that it was made from.
class DnnDescriptor {
 public:
  explicit DnnDescriptor(cudnnBackendDescriptorType_t type) : state_(std::make_shared<State>()) {
    check(dnn().cudnnBackendCreateDescriptor(type, &state_->raw), "make a descriptor");
  }

  cudnnBackendDescriptor_t get() const { return state_->raw; }

  template <class T, std::size_t Count>
  void set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, const std::array<T, Count>& values) {
    check(dnn().cudnnBackendSetAttribute(get(), name, type, Count, static_cast<const void*>(values.data())),
          "fill in a descriptor");
  }
  template <class T>
  void set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, T value) {
    set(name, type, std::array<T, 1>{value});
  }
  void set(cudnnBackendAttributeName_t name, const DnnDescriptor& part) {
    set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, part.get());
    state_->parts.push_back(part.state_);
  }

  cudnnStatus_t try_to_finalize() { return dnn().cudnnBackendFinalize(get()); }
  void finalize() { check(try_to_finalize(), "accept a descriptor"); }

  /// Reads up to `room` elements, and says how many there are.
  std::int64_t read(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, std::int64_t room,
                    void* elements) const {
    std::int64_t count = 0;
    check(dnn().cudnnBackendGetAttribute(get(), name, type, room, &count, elements), "read a descriptor");
    return count;
  }

  /// Reads up to `room` descriptors, which cuDNN wants made beforehand.
  std::vector<DnnDescriptor> read(cudnnBackendAttributeName_t name, cudnnBackendDescriptorType_t type,
                                  std::int64_t room) const {
    std::vector<DnnDescriptor> results;
    std::vector<cudnnBackendDescriptor_t> raw;
    for (std::int64_t i = 0; i < room; ++i) {
      raw.push_back(results.emplace_back(type).get());
      results.back().state_->parts.push_back(state_);
    }
    const std::int64_t count =
        room > 0 ? read(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, room, static_cast<void*>(raw.data())) : 0;
    if (count < room) results.erase(results.begin() + count, results.end());
    return results;
  }

 private:
  struct State {
    State() = default;
    State(const State&) = delete;
    State& operator=(const State&) = delete;
    ~State() {
      if (raw != nullptr) destroy(raw);
    }

    decltype(&::cudnnBackendDestroyDescriptor) destroy = dnn().cudnnBackendDestroyDescriptor;
    cudnnBackendDescriptor_t raw = nullptr;
    std::vector<std::shared_ptr<State>> parts;
  };

  std::shared_ptr<State> state_;
};

}  // namespace renshu::backend::cuda
