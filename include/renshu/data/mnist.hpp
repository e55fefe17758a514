#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <renshu/data/dataset.hpp>

namespace renshu {

/// A dataset's two standard parts.
struct TrainTest {
  Dataset train;  ///< To learn from.
  Dataset test;   ///< To be judged on.
};

/// MNIST's handwritten digits (LeCun, Cortes and Burges), as 784 floats from 0 to 1 and an i64 label. Without a folder
/// it looks in /usr/share/datasets and the cache, and otherwise downloads to the cache and verifies.
RENSHU_API TrainTest load_mnist(const std::filesystem::path& folder = {});

/// Zalando Research's Fashion-MNIST, in the same form and found in the same way.
RENSHU_API TrainTest load_fashion_mnist(const std::filesystem::path& folder = {});

/// Images with one label each, as their files hold them.
struct RENSHU_API LabeledImages {
  Tensor images;  ///< [count, height, width, ...]
  Tensor labels;  ///< [count], i64

  /// Examples of a flat f32 image and its label. Bytes are scaled to the range from 0 to 1 when they are needed.
  Dataset dataset() const;
};

/// The splits in a folder of IDX files, such as "train" for "train-images-idx3-ubyte.gz", in alphabetical order.
RENSHU_API std::vector<std::string> idx_splits(const std::filesystem::path& folder);

/// Reads one split from such a folder. Throws InputError if it is missing or its two files disagree.
RENSHU_API LabeledImages load_idx_split(const std::filesystem::path& folder, const std::string& split);

}  // namespace renshu
