#pragma once

#include <renshu/io/archive.hpp>

#include "binding/interpreter.hpp"

namespace renshu::python {

/// Calls a Python `serialize`. The archive that it is given refuses to work afterwards, should it be kept.
void call_with_archive(nb::handle serialize, const Archive& archive);

}  // namespace renshu::python
