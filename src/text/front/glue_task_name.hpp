#pragma once

#include <string>

#include <renshu/core/api.hpp>

namespace renshu {

/// The GLUE task of that name in its usual spelling: cola, sst-2, mrpc, sts-b, qqp, mnli, mnli-mm, qnli, rte or wnli.
/// Case and hyphens do not matter. Throws ArgumentError for any other.
RENSHU_API std::string glue_task_name(const std::string& name);

}  // namespace renshu
