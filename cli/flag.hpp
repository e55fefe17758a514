#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "tasks/front/flags.hpp"

// Flags are plain data. Only command_line.cpp sees CLI11, which is slow to compile.
namespace renshu::cli {

using flags::Flag;
using flags::number;
using flags::path;
using flags::text;
using flags::toggle;
using flags::Value;

inline void add_flags_if(bool applies, std::vector<Flag>& all, const std::vector<Flag>& more) {
  if (applies) all.insert(all.end(), more.begin(), more.end());
}

/// Those of `all` that have one of these names.
inline std::vector<Flag> only(std::vector<Flag> all, const std::vector<std::string_view>& names) {
  std::erase_if(all, [&](const Flag& flag) { return std::ranges::count(names, flag.name) == 0; });
  return all;
}

inline Value list(std::vector<std::string>& target) {
  return {"", [&target](const std::string& typed) { target.push_back(typed); }, Value::Count::many};
}

}  // namespace renshu::cli
