#include <renshu/core/files.hpp>
#include <renshu/data/mnist.hpp>
#include <renshu/tensor/creation.hpp>

#include "core/front/folders.hpp"
#include "support/files.hpp"
#include "support/matchers.hpp"

namespace renshu::testing {
namespace {

using ::testing::ElementsAre;

class IdxFolder : public ::testing::Test {
 protected:
  void write(const std::string& name, const std::vector<char>& shape, const std::string& bytes) const {
    std::string header{0, 0, 8, static_cast<char>(shape.size())};
    for (const char size : shape) header += {0, 0, 0, size};
    write_file(folder / name, header + bytes);
  }

  void write_split(const std::string& images, const std::string& labels) const {
    write(images, {2, 1, 2}, {0, 51, 102, '\xff'});
    write(labels, {2}, {7, 3});
  }

  ScratchFolder folder;
};

TEST_F(IdxFolder, GivesFlatScaledImagesAndLabels) {
  write_split("train-images-idx3-ubyte", "train-labels-idx1-ubyte");
  write("t10k-images-idx3-ubyte", {1, 1, 2}, {1, 2});
  write("t10k-labels-idx1-ubyte", {1}, {9});
  for (const auto& [train, test] : {load_mnist(folder.path()), load_fashion_mnist(folder.path())}) {
    EXPECT_EQ(train.size(), 2);
    EXPECT_TRUE(same_bits(train[1][0], tensor({0.4, 1.0})));
    EXPECT_TRUE(same_bits(train[1][1], tensor(3)));
    EXPECT_TRUE(same_bits(test[0][1], tensor(9)));
  }
}

TEST_F(IdxFolder, FindsSplitsUnderTheNamesThatToolsLeave) {
  write_split("train-images.idx3-ubyte", "train-labels.idx1-ubyte");
  write_split("emnist-test-IMAGES-idx3-ubyte", "emnist-test-labels-idx1-ubyte");
  for (const char* stray : {"train-images.idx3-ubyte.gz.part", "._val-images-idx3-ubyte", "README"}) {
    write_file(folder / stray, "not IDX");
  }
  make_folder(folder / "val-images-idx3-ubyte");
  EXPECT_THAT(idx_splits(folder.path()), ElementsAre("emnist-test", "train"));
  for (const char* split : {"emnist-test", "train"}) {
    EXPECT_TRUE(same_bits(load_idx_split(folder.path(), split).labels, tensor({7, 3})));
  }
}

TEST_F(IdxFolder, NamesWhatIsMissingOrWrong) {
  const auto load = [&] { load_idx_split(folder.path(), "train"); };
  EXPECT_TRUE(throws<InputError>([&] { load_mnist(folder / "absent"); }, {"absent"}));
  write_split("val-images-idx3-ubyte", "val-labels-idx1-ubyte");
  EXPECT_TRUE(throws<InputError>(load, {"train-images-idx3-ubyte", folder.path().string(), "splits are: val"}));
  write("train-images-idx3-ubyte", {3, 1, 1}, "abc");
  EXPECT_TRUE(throws<InputError>(load, {"no train-labels-idx1-ubyte"}));
  write("train-labels-idx1-ubyte", {2}, "ab");
  EXPECT_TRUE(throws<InputError>(load, {"train-images-idx3-ubyte", "3 images", "train-labels-idx1-ubyte", "2 labels"}));
  write("train-labels-idx1-ubyte", {3, 1, 1}, "abc");
  EXPECT_TRUE(throws<InputError>(load, {"one integer label", "[3, 1, 1]"}));
  write("train-labels-idx1-ubyte", {3}, "abc");
  write("train-images-idx3-ubyte", {3}, "abc");
  EXPECT_TRUE(throws<InputError>(load, {"should hold images", "[3]"}));
}

}  // namespace
}  // namespace renshu::testing
