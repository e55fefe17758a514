#pragma once

#include <string>
#include <type_traits>

#include <fmt/core.h>

#include <renshu/core/error.hpp>

// fmt's machinery is compiled once, in format.cpp; every other file pays only for its declarations.
namespace renshu::detail {

std::string vformat(fmt::string_view pattern, fmt::format_args arguments);

/// Turns paths, and our own types that have a `to_string`, into text. Leaves the rest to fmt.
template <class T>
decltype(auto) printable(const T& value) {
  if constexpr (requires { to_string(value); }) {
    return std::string{to_string(value)};
  } else if constexpr (requires { value.generic_string(); }) {
    return value.string();
  } else {
    return (value);
  }
}

template <class... Args>
using FormatString = fmt::format_string<decltype(printable(std::declval<const Args&>()))...>;

struct Formatter {
  template <class... Args>
  std::string operator()(FormatString<Args...> pattern, const Args&... arguments) const {
    return [&](const auto&... values) {
      return detail::vformat(pattern, fmt::make_format_args(values...));
    }(printable(arguments)...);
  }
};

/// Like std::format. It is an object, since a function would compete with that one wherever an argument is from std.
inline constexpr Formatter format;

/// Throws an `ErrorType` with a formatted message.
template <class ErrorType, class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(FormatString<Args...> pattern, const Args&... arguments) {
  throw ErrorType(detail::format(pattern, arguments...));
}

/// The items of a range as text, with a separator between them.
template <class Range>
std::string join(const Range& items, std::string_view separator = ", ") {
  std::string text;
  std::string_view lead;
  for (const auto& item : items) {
    text += detail::format("{}{}", lead, item);
    lead = separator;
  }
  return text;
}

}  // namespace renshu::detail
