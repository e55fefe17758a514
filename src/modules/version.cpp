#include <renshu/core/api.hpp>

extern "C" RENSHU_API const char* renshu_module_version() { return RENSHU_VERSION; }
