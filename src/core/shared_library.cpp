#include "core/shared_library.hpp"

#include <utility>

#include <dlfcn.h>

#include "core/format.hpp"

namespace renshu::detail {

SharedLibrary::SharedLibrary(std::string filename, const std::string& folder)
    : filename_(std::move(filename)), handle_(::dlopen(filename_.c_str(), RTLD_LAZY | RTLD_LOCAL)) {
  if (handle_ != nullptr) return;
  const std::string reason = ::dlerror();
  handle_ = ::dlopen(format("{}/{}", folder, filename_).c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (handle_ == nullptr) {
    fail<Error>("{} cannot be loaded ({}); install it, or add its folder to LD_LIBRARY_PATH", filename_, reason);
  }
}

void* SharedLibrary::address_of(const char* name) const {
  void* address = ::dlsym(handle_, name);
  if (address == nullptr) fail<Error>("{} has no function {}; update it", filename_, name);
  return address;
}

}  // namespace renshu::detail
