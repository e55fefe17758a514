// Preloaded, it holds Highway to the instruction set to which DNNL_MAX_CPU_ISA holds oneDNN.
#include <cstdlib>
#include <string_view>

#include <hwy/targets.h>

namespace {

[[gnu::constructor]] void limit_targets() {
  const char* const variable = std::getenv("DNNL_MAX_CPU_ISA");
  const std::string_view limit = variable == nullptr ? "" : variable;
  // Better targets have lower bits.
  if (limit == "AVX2") hwy::DisableTargets(HWY_AVX2 - 1);
  if (limit == "SSE41") hwy::DisableTargets(HWY_SSE4 - 1);
}

}  // namespace
