#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

// Plain values in the bytes that ranks gather. All ranks run one build on one kind of machine.
namespace renshu::detail {

template <class Plain>
  requires std::is_trivially_copyable_v<Plain>
void append_plain(std::string& bytes, const Plain& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

/// Removes one from the front of `bytes`.
template <class Plain>
  requires std::is_trivially_copyable_v<Plain>
Plain take_plain(std::string_view& bytes) {
  Plain value{};
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&value), sizeof value));
  return value;
}

}  // namespace renshu::detail
