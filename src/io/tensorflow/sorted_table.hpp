#pragma once

#include <map>
#include <string>

#include "core/input_file.hpp"

// The tables that TensorFlow has from LevelDB: blocks of sorted keys and values, a block that lists those, and a
// footer.
namespace renshu::detail {

using SortedTable = std::map<std::string, std::string, std::less<>>;

/// Whether a file ends as such a table does.
bool is_sorted_table(const InputFile& file);

/// All that it holds, once each block's checksum is verified. Throws InputError.
SortedTable read_sorted_table(const InputFile& file);

}  // namespace renshu::detail
