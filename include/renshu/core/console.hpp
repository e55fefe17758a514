#pragma once

#include <functional>
#include <string_view>

#include <renshu/core/api.hpp>

namespace renshu {

/// Where the library's printing goes in a host that has a console of its own, such as a notebook. An empty function
/// leaves that part as it is. They are called one at a time, on any thread, and what they throw is dropped.
struct ConsoleSink {
  std::function<void(std::string_view)> out{};  ///< Takes what would go to stdout.
  std::function<void(std::string_view)> err{};  ///< Takes what would go to stderr.
  /// Shows one line of progress in place of the last, as a terminal would. An empty line removes it.
  std::function<void(std::string_view)> status{};
};

/// Sends tables, progress and the log's lines to `sink`. An empty one restores stdout and stderr.
RENSHU_API void set_console_sink(ConsoleSink sink);

}  // namespace renshu
