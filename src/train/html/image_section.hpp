#pragma once

#include <string>

#include <renshu/train/run_report.hpp>

namespace renshu::detail {

/// The section of a report that shows images beside their true and predicted masks.
std::string image_section(const RunReport& report);

}  // namespace renshu::detail
