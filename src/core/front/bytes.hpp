#pragma once

#include <cstdint>
#include <string>

#include <renshu/core/api.hpp>

namespace renshu {

/// A size for people, with three digits, such as "1.50 GiB".
RENSHU_API std::string describe_bytes(std::int64_t bytes);

}  // namespace renshu
