#pragma once

#include <string>
#include <string_view>

namespace renshu::detail {

/// The entry point of a module, or why there is none.
struct LoadedModule {
  void* entry = nullptr;
  std::string problem{};
};

/// Loads `librenshu-NAME.so` for good, from beside the library or from where `RENSHU_NAME_MODULE` says, and checks that
/// it is of this version.
LoadedModule load_module(std::string_view name, const char* entry);

}  // namespace renshu::detail
