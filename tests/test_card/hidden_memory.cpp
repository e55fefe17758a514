#include "test_card/hidden_memory.hpp"

#include <cstring>

#include <sys/mman.h>

#include <renshu/core/error.hpp>

namespace renshu::testing {

std::uintptr_t HiddenMemory::acquire(std::size_t bytes) {
  void* decoy = ::mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (decoy == MAP_FAILED) return 0;
  void* contents = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (contents == MAP_FAILED) {
    ::munmap(decoy, bytes);
    return 0;
  }
  std::memset(contents, 0xff, bytes);
  const auto address = reinterpret_cast<std::uintptr_t>(decoy);
  segments_[address] = {.bytes = bytes, .decoy = decoy, .contents = static_cast<std::byte*>(contents)};
  held_bytes_ += static_cast<std::int64_t>(bytes);
  return address;
}

void HiddenMemory::release(std::uintptr_t address) {
  const Segment segment = segments_.extract(address).mapped();
  ::munmap(segment.decoy, segment.bytes);
  ::munmap(segment.contents, segment.bytes);
  held_bytes_ -= static_cast<std::int64_t>(segment.bytes);
}

void* HiddenMemory::locate(const void* address, std::size_t bytes) const {
  const auto first = reinterpret_cast<std::uintptr_t>(address);
  if (auto found = segments_.upper_bound(first); found != segments_.begin()) {
    const auto& [start, segment] = *--found;
    if (first + bytes <= start + segment.bytes) return segment.contents + (first - start);
  }
  throw Error{"the test card was given an address that is not in its memory"};
}

void HiddenMemory::translate(backend::View& view) const {
  if (view.data == nullptr) return;
  std::int64_t reach = 1;
  for (int axis = 0; axis < view.shape.rank(); ++axis) reach += (view.shape[axis] - 1) * view.strides[axis];
  view.data = locate(view.data, view.numel() == 0 ? 0 : static_cast<std::size_t>(reach) * element_size(view.dtype));
}

}  // namespace renshu::testing
