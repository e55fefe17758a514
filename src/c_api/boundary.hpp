#pragma once

#include <cstddef>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include <renshu/backend/device.hpp>
#include <renshu/c_api.h>

#include "tasks/front/flags.hpp"

// What every function of the C API does at its edge.
namespace renshu::c_api {

/// The exception that is being handled, as a status of `function`.
renshu_status* status_of_current_exception(const char* function) noexcept;

/// Thrown for a call that breaks the header's rules. Its status also names the function.
class Misuse : public ArgumentError {
 public:
  using ArgumentError::ArgumentError;
};

/// Runs `work`, and turns whatever it throws into a status.
template <class Work>
renshu_status* guarded(const Work& work, const char* function = __builtin_FUNCTION()) noexcept {
  try {
    work();
    return nullptr;
  } catch (...) {
    return status_of_current_exception(function);
  }
}

/// An argument that may not be NULL.
template <class T>
T* given(T* pointer, const char* name) {
  if (pointer == nullptr) throw Misuse{std::string{name} + " is NULL"};
  return pointer;
}

/// Empties a function's results, so that they are empty if it fails. None may be NULL.
template <class... T>
void clear_results(T*... results) {
  ((results != nullptr ? void(*results = {}) : void()), ...);
  (given(results, "a pointer to a result"), ...);
}

/// An item of any container.
template <class Items>
const auto& item_at(const Items& items, std::size_t index) {
  if (index >= items.size()) {
    throw Misuse{"index " + std::to_string(index) + " is not below the count, " + std::to_string(items.size())};
  }
  return *std::next(items.begin(), static_cast<std::ptrdiff_t>(index));
}

/// Copies of an array's texts.
std::vector<std::string> texts_of(const char* const* texts, std::size_t count, const char* name);

/// One of `available_devices()`, or for "auto" the best.
Device computing_device(std::string_view name);

/// An array of options as names and values.
flags::Values option_values(const char* const* options);

}  // namespace renshu::c_api
