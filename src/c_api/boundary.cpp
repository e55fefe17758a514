#include "c_api/boundary.hpp"

namespace renshu::c_api {

std::vector<std::string> texts_of(const char* const* texts, std::size_t count, const char* name) {
  std::vector<std::string> copies(count);
  for (std::size_t i = 0; i < count; ++i) {
    if (given(texts, name)[i] == nullptr) throw Misuse{std::string{name} + '[' + std::to_string(i) + "] is NULL"};
    copies[i] = texts[i];
  }
  return copies;
}

Device computing_device(std::string_view name) {
  const Device device{name};
  if (device != Device::meta()) return device;
  throw ArgumentError{"the " + to_string(device) + " device cannot compute"};
}

flags::Values option_values(const char* const* options) {
  flags::Values values;
  for (; options != nullptr && options[0] != nullptr; options += 2) {
    if (options[1] == nullptr) throw Misuse{std::string{"the option "} + options[0] + " has no value"};
    values.emplace_back(options[0], options[1]);
  }
  return values;
}

}  // namespace renshu::c_api
