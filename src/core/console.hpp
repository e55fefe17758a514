#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Everything that the library prints passes through here, so a status line never garbles other output.
namespace renshu::detail {

enum class Console : std::uint8_t { out, err };

/// Writes whole lines above the status line, and flushes them.
void write_console(Console console, std::string_view text);

/// Whether stderr is a terminal that can redraw a line, or a `ConsoleSink` shows one.
bool can_show_status_line() noexcept;

/// The width of the terminal on stderr, or 80.
int terminal_columns();

/// Shows one line at the bottom of stderr in place of the last. An empty line removes it.
void set_status_line(std::string line);

/// Removes the status line, even if it was drawn by another process, such as a child that has been killed.
void erase_status_line() noexcept;

}  // namespace renshu::detail
