#include <cstdlib>

#include <gtest/gtest.h>

// A test, and any program that it starts, sees a card only if RENSHU_TEST_DEVICE asks for one.
int main(int argc, char** argv) {
  if (std::getenv("RENSHU_TEST_DEVICE") == nullptr) ::setenv("CUDA_VISIBLE_DEVICES", "-1", 1);
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
