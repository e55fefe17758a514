#include "support/files.hpp"

#include <cerrno>
#include <cstdlib>
#include <string>
#include <system_error>

namespace renshu::testing {

// The variable serves tests that are run on another machine.
std::filesystem::path fixture(const std::filesystem::path& name) {
  const char* moved = std::getenv("RENSHU_FIXTURES");
  return (moved != nullptr ? moved : RENSHU_FIXTURES) / name;
}

ScratchFolder::ScratchFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "renshu 練習 XXXXXX";
  if (::mkdtemp(pattern.data()) == nullptr) throw std::system_error{errno, std::generic_category(), pattern};
  path_ = pattern;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace renshu::testing
