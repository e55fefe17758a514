#pragma once

#include <string>

#include <renshu/core/api.hpp>

namespace renshu {

/// The usual name of a signal, such as "SIGINT".
RENSHU_API std::string signal_name(int signal);

}  // namespace renshu
