#include "ops/table_fixture.hpp"

#include <renshu/core/threads.hpp>

#include "backend/cpu/simd/targets.hpp"
#include "support/test_device.hpp"

namespace renshu::testing {

double tolerance(DType dtype) {
  if (dtype == DType::bf16) return 2e-2;
  if (dtype == DType::f16) return 2e-3;
  // A card adds in another order, and has other elementary functions.
  return (dtype == DType::f32 ? 1e-5 : 1e-12) * (test_device() == Device::cpu() ? 1 : 4);
}

void on_every_simd_target(const std::function<void()>& body) {
  if (test_device() != Device::cpu()) {
    body();
    return;
  }
  for (const backend::cpu::SimdTarget& target : backend::cpu::simd_targets()) {
    SCOPED_TRACE(target.name);
    backend::cpu::force_simd_target(target.id);
    body();
  }
  backend::cpu::force_simd_target(0);
}

void TableTest::SetUp() { set_thread_count(3); }

void TableTest::TearDown() { set_thread_count(0); }

void TableTest::for_each_case(Trial trial, const std::function<void(const OpCase&, const Trial&)>& check) {
  trial.device = test_device();
  for (const OpCase& op : GetParam().cases()) {
    if (!applies(op, trial)) continue;
    SCOPED_TRACE(describe(op, trial));
    EXPECT_NO_THROW(check(op, trial));
  }
}

}  // namespace renshu::testing
