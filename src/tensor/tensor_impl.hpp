#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include <renshu/tensor/tensor.hpp>

#include "backend/memory_use.hpp"

namespace renshu::detail {

struct Node;
class PackedForms;

/// A block of device memory, shared by all views of it.
class Storage {
 public:
  Storage(std::size_t bytes, Device device);
  /// Host memory that `owner` keeps alive, and that others may see.
  Storage(std::byte* data, std::shared_ptr<void> owner) noexcept
      : data_(data), is_borrowed_(true), owner_(std::move(owner)) {}
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage();

  std::byte* data() const noexcept { return data_; }
  Device device() const noexcept { return device_; }
  bool is_borrowed() const noexcept { return is_borrowed_; }
  /// Counts the memory under another use from now on.
  void reassign(backend::MemoryUse use) noexcept;
  /// Changes with every write in place, which is how a saved tensor notices one.
  std::uint64_t version() const noexcept { return version_.load(std::memory_order_relaxed); }
  void mark_written() noexcept { advance_version(1); }
  void advance_version(std::uint64_t steps) noexcept { version_.fetch_add(steps, std::memory_order_relaxed); }

 private:
  std::byte* data_;
  Device device_;
  bool is_borrowed_ = false;
  std::shared_ptr<void> owner_;
  std::atomic<std::uint64_t> version_{0};
};

/// Which elements a tensor shows.
struct Elements {
  std::shared_ptr<Storage> storage;
  DType dtype = DType::f32;
  Shape shape;
  Strides strides;
  std::int64_t offset = 0;
};

struct TensorImpl {
  Elements elements;
  std::uint64_t id = 0;

  std::shared_ptr<Node> node;  ///< The op that made it, if that was recorded.
  std::size_t output_index = 0;

  bool wants_grad = false;    ///< A leaf that gathers a gradient.
  bool is_parameter = false;  ///< A module owns it, so adding it to another ties the two.
  Tensor grad;
  std::vector<std::weak_ptr<std::function<void(const Tensor&)>>> hooks;

  std::shared_ptr<PackedForms> packed_forms;  ///< Set by `keep_packed`.
};

struct TensorAccess {
  static const std::shared_ptr<TensorImpl>& pointer(const Tensor& tensor) noexcept { return tensor.impl_; }
  static std::shared_ptr<TensorImpl>& pointer(Tensor& tensor) noexcept { return tensor.impl_; }
};

/// The inside of a tensor. Throws ArgumentError if it is undefined.
TensorImpl& impl_of(const Tensor& tensor);

inline const Elements& elements_of(const Tensor& tensor) { return impl_of(tensor).elements; }

/// A new handle, outside any graph.
Tensor make_tensor(Elements elements);

/// An unset tensor with dense `strides`.
Tensor allocate(const Shape& shape, const Strides& strides, DType dtype, Device device);

/// An unset tensor in the axis order of `like`.
Tensor allocate_like(const Tensor& like, DType dtype);

/// Another view of the storage of `base`, outside any graph. `shift` is added to its offset.
Tensor restrided(const Tensor& base, const Shape& shape, const Strides& strides, std::int64_t shift = 0);

/// Makes every handle to `tensor` show the elements of `source`. This is how a parameter changes device or dtype.
void replace_elements(const Tensor& tensor, const Tensor& source);

/// Records a write in place.
inline void mark_written(const Tensor& tensor) { elements_of(tensor).storage->mark_written(); }

/// Whether nothing else can see the elements, and none of them is shown twice.
bool is_sole_owner(const Tensor& tensor);

/// Whether two tensors of one shape lie in memory in the same way.
bool same_layout(const Tensor& a, const Tensor& b);

/// The dtype and shape, as in "f32 [100, 784]".
std::string describe(const Tensor& tensor);

}  // namespace renshu::detail
