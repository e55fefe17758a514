#pragma once

#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

#include <renshu/backend/memory.hpp>

namespace renshu::cli {

using Json = nlohmann::ordered_json;

/// Writes results to stdout. Throws OutputError if that fails.
void print(const std::string& results);
/// `text` with each backslash and control character but those in `kept` as an escape. It then stays in one field of one
/// line, and cannot command the terminal.
std::string for_terminal(std::string_view text, std::string_view kept = {});
/// At most `bytes` of `text`, cut between characters.
std::string_view start_of(std::string_view text, std::size_t bytes);
/// One object on one line.
std::string json_line(const Json& object);
Json json_of(const MemoryBudget& budget);

}  // namespace renshu::cli
