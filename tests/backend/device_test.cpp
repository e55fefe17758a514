#include "support/matchers.hpp"

namespace renshu::testing {
namespace {

TEST(Device, IsFoundByName) {
  for (const Device device : available_devices()) EXPECT_EQ(Device{to_string(device)}, device);
  EXPECT_EQ(Device{"meta"}, Device::meta());
  EXPECT_EQ(Device{"auto"}, available_devices().front());
  EXPECT_TRUE(throws<ArgumentError>([] { return Device{"abacus"}; }, {"'abacus'", "cpu"}));
  for (const char* name : {"cuda:", "cuda:-1", "cuda:1x", "cuda0", "cuda:99999999999"}) {
    EXPECT_TRUE(throws<ArgumentError>([&] { return Device{name}; }, {"there is no device"})) << name;
  }
  EXPECT_EQ(to_string(Device::cuda(1)), "cuda:1");
}

}  // namespace
}  // namespace renshu::testing
