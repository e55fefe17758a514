#include "backend/memory_use.hpp"

#include <array>
#include <utility>

#include "core/call_context.hpp"
#include "core/format.hpp"
#include "core/front/bytes.hpp"

namespace renshu {
namespace {

struct Part {
  std::string_view name;
  std::int64_t MemoryBreakdown::* bytes;
};

// In the order of MemoryUse.
constexpr auto parts = std::to_array<Part>({{"weights", &MemoryBreakdown::weights},
                                            {"gradients", &MemoryBreakdown::gradients},
                                            {"optimizer", &MemoryBreakdown::optimizer},
                                            {"activations", &MemoryBreakdown::activations},
                                            {"data", &MemoryBreakdown::data}});

thread_local std::optional<backend::MemoryUse> declared_use;

}  // namespace

std::string to_string(const MemoryBreakdown& breakdown) {
  std::string text;
  for (const Part& part : parts) {
    text += detail::format("{}{} {}", text.empty() ? "" : ", ", part.name, describe_bytes(breakdown.*part.bytes));
  }
  return text;
}

namespace backend {

std::int64_t total_of(const MemoryBreakdown& breakdown) noexcept {
  std::int64_t total = 0;
  for (const Part& part : parts) total += breakdown.*part.bytes;
  return total;
}

std::int64_t& share_of(MemoryBreakdown& breakdown, MemoryUse use) noexcept {
  return breakdown.*parts[static_cast<std::size_t>(use)].bytes;
}

std::string_view to_string(MemoryUse use) noexcept { return parts[static_cast<std::size_t>(use)].name; }

MemoryUse current_memory_use() noexcept {
  const detail::CallContext& context = detail::call_context();
  return declared_use.value_or(context.module != nullptr || context.recording ? MemoryUse::activations
                                                                              : MemoryUse::data);
}

MemoryUseScope::MemoryUseScope(MemoryUse use) noexcept : previous_(std::exchange(declared_use, use)) {}

MemoryUseScope::~MemoryUseScope() { declared_use = previous_; }

}  // namespace backend
}  // namespace renshu
