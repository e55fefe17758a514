#include <renshu/core/files.hpp>
#include <renshu/io/tensor_files.hpp>

#include "fuzz/target.hpp"
#include "support/files.hpp"
#include "support/resealed_index.hpp"

namespace renshu::fuzz {
namespace {

// The seeds share the first one's data files.
void read_tensorflow_index(std::string_view bytes) {
  static const std::filesystem::path folder = [] {
    for (const std::string suffix : {".data-00000-of-00002", ".data-00001-of-00002"}) {
      as_file(read_file(testing::fixture("tensorflow/types" + suffix)), "checkpoint/model" + suffix);
    }
    return as_file("", "checkpoint/model.index").parent_path();
  }();
  as_file(testing::resealed_index(std::string{bytes}), "checkpoint/model.index");
  load_bundle(folder / "model");
}

const Target tensorflow_index{"tensorflow_index", "tensorflow/types.index tensorflow/snappy.index",
                              read_tensorflow_index};

}  // namespace
}  // namespace renshu::fuzz
