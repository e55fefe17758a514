#pragma once

#include <string>

namespace renshu::detail {

/// Someone else's library, loaded for good when it is first needed.
class SharedLibrary {
 public:
  /// Looks where the system does, and then in `folder`. Throws Error with the reason.
  SharedLibrary(std::string filename, const std::string& folder);

  /// Throws Error if there is no such function.
  template <class Pointer>
  Pointer function(const char* name) const {
    return reinterpret_cast<Pointer>(address_of(name));
  }

 private:
  void* address_of(const char* name) const;

  std::string filename_;
  void* handle_;
};

}  // namespace renshu::detail
