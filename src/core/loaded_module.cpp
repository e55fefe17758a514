#include "core/loaded_module.hpp"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <vector>

#include <dlfcn.h>
#include <link.h>

#include <renshu/core/version.hpp>

#include "core/format.hpp"
#include "core/system.hpp"

namespace renshu::detail {
namespace {

/// The folder of the shared library, or those where a program that holds the static one may have its libraries.
std::vector<std::filesystem::path> module_folders() {
  Dl_info info{};
  link_map* object = nullptr;
  std::error_code ignored;
  if (::dladdr1(reinterpret_cast<void*>(&module_folders), &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) !=
          0 &&
      object->l_name[0] != '\0') {
    return {std::filesystem::weakly_canonical(object->l_name, ignored).parent_path()};
  }
  const std::filesystem::path programs = std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path();
  return {programs, programs.parent_path() / "lib"};
}

LoadedModule open_module(const std::filesystem::path& file, const char* entry) {
  void* handle = ::dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) return {.problem = format("{} cannot be loaded: {}", file, ::dlerror())};
  const auto its_version = reinterpret_cast<const char* (*)()>(::dlsym(handle, "renshu_module_version"));
  if (its_version != nullptr && its_version() != version()) {
    return {.problem = format("{} belongs to Renshu {}, and this is {}", file, its_version(), version())};
  }
  void* function = ::dlsym(handle, entry);
  if (its_version == nullptr || function == nullptr) return {.problem = format("{} is not that module", file)};
  return {.entry = function};
}

}  // namespace

LoadedModule load_module(std::string_view name, const char* entry) {
  std::string variable = format("RENSHU_{}_MODULE", name);
  std::ranges::transform(variable, variable.begin(),
                         [](unsigned char c) { return static_cast<char>(std::toupper(c)); });
  if (const auto chosen = environment_variable(variable.c_str())) return open_module(*chosen, entry);

  const std::string filename = format("librenshu-{}.so", name);
  const std::vector<std::filesystem::path> folders = module_folders();
  for (const std::filesystem::path& folder : folders) {
    if (std::error_code ignored; std::filesystem::exists(folder / filename, ignored)) {
      return open_module(folder / filename, entry);
    }
  }
  return {.problem = format("there is no {} in {}", filename, folders.back())};
}

}  // namespace renshu::detail
