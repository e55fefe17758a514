#include <renshu/core/files.hpp>
#include <renshu/tensor/creation.hpp>

#include "io/samples.hpp"
#include "support/files.hpp"
#include "support/matchers.hpp"
#include "support/resealed_index.hpp"

namespace renshu::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

/// What fixtures/make_tensorflow.py saves as "types". Its array of strings is passed over.
Bundle saved_variables() {
  Bundle bundle{.texts = {{"note", "é練習🙂"}}};
  for (const auto& [name, values] : sample_values()) bundle.tensors[name] = values;
  bundle.tensors["global_step"] = tensor({30000}).reshape({});
  bundle.tensors["empty"] = zeros({0, 3});
  bundle.tensors["columns"] = counting();
  bundle.tensors["rows"] = arange(260).to(DType::f32).reshape({130, 2});
  return bundle;
}

class TensorflowCheckpoint : public ::testing::Test {
 protected:
  TensorflowCheckpoint() { copy("types", "model.ckpt-7"); }

  void copy(const std::string& from, const std::string& to) const {
    for (const auto& file : fs::directory_iterator{fixture("tensorflow")}) {
      if (file.path().stem() == from) put(folder / (to + file.path().extension().string()), read_file(file));
    }
  }
  ::testing::AssertionResult is_refused(const std::vector<std::string>& words) const {
    return throws<InputError>([&] { load_bundle(prefix); }, words);
  }

  ScratchFolder folder;
  std::string prefix = folder / "model.ckpt-7";
  std::string index = prefix + ".index";
  std::string data = prefix + ".data-00000-of-00002";
  Bundle expected = saved_variables();
};

TEST_F(TensorflowCheckpoint, GivesEveryTypeFromShardsAndSlicesByAnyOfItsNames) {
  put(prefix + ".meta", "a graph");
  put(folder / "._model.ckpt-7.index", "macOS leaves these in archives");
  put(folder / "checkpoint", "model_checkpoint_path: \"/elsewhere/model.ckpt\"\n");
  for (const fs::path& path :
       std::vector<fs::path>{prefix, index, data, prefix + ".meta", folder.path(), folder / "checkpoint"}) {
    EXPECT_EQ(find_tensorflow_checkpoint(path), prefix);
    EXPECT_TRUE(same_bundle(load_bundle(path), expected)) << path;
  }
  EXPECT_TRUE(throws<InputError>([&] { load_bundle(folder / "model.ckpt"); }, {"step", "model.ckpt-7"}));
  EXPECT_EQ(find_tensorflow_checkpoint(folder / "other"), std::nullopt);
  EXPECT_EQ(find_tensorflow_checkpoint(fixture("io")), std::nullopt);
  EXPECT_FALSE(load_bundle(put(folder / "arrays.index", read_file(sample_file("stored.npz")))).tensors.empty());
}

TEST_F(TensorflowCheckpoint, IsChosenAmongSeveralByTheCheckpointFile) {
  copy("types", "犬's-9");
  EXPECT_TRUE(
      throws<InputError>([&] { load_bundle(folder.path()); }, {"2 TensorFlow checkpoints", "model.ckpt-7, 犬's-9"}));
  for (const char* state : {R"(model_checkpoint_path: "/old/\347\212\254\'s-9")",
                            "\xef\xbb\xbfmodel_checkpoint_path: \"C:\\\\100\\\\犬's-9\"\r\n",
                            "all_model_checkpoint_paths: \"model.ckpt-7\"\nmodel_checkpoint_path:\"犬's-9\""}) {
    put(folder / "checkpoint", state);
    EXPECT_EQ(find_tensorflow_checkpoint(folder.path()), folder / "犬's-9") << state;
  }
}

TEST_F(TensorflowCheckpoint, MayBePackedOrBigEndian) {
  EXPECT_TRUE(same_bundle(load_bundle(fixture("tensorflow/snappy")), expected));
  EXPECT_TRUE(same_bundle(load_bundle(fixture("tensorflow/big_endian")),
                          {.tensors = {{"f4", expected.tensors.at("f4")}}, .texts = {{"note", "ok"}}}));
}

TEST_F(TensorflowCheckpoint, ReadsOnlyWhatIsWanted) {
  const auto only_reals = [](std::string_view name) { return name == "f4"; };
  EXPECT_TRUE(throws<InputError>([] { load_bundle(fixture("tensorflow/complex")); }, {"'complex'", "type 8"}));
  EXPECT_EQ(load_bundle(fixture("tensorflow/complex"), only_reals).tensors.size(), 1);
  fs::remove(prefix + ".data-00001-of-00002");
  EXPECT_EQ(load_bundle(prefix, only_reals).tensors.size(), 1);
  EXPECT_TRUE(is_refused({"data-00001-of-00002"}));
}

TEST_F(TensorflowCheckpoint, SaysWhatAForeignFileIs) {
  EXPECT_TRUE(throws<InputError>([] { load_bundle(fixture("tensorflow/old.ckpt")); }, {"old.ckpt", "before 0.12"}));
  for (const std::string& file : {data, index}) {
    put(file, "version https://git-lfs.github.com/spec/v1\n");
    EXPECT_TRUE(is_refused({file, "git lfs pull"}));
  }
  put(index, read_file(fixture("tensorflow/old.ckpt")));
  EXPECT_TRUE(is_refused({index, "not the index"}));
  fs::remove(index);
  EXPECT_TRUE(throws<InputError>([&] { load_bundle(data); }, {index}));
}

TEST_F(TensorflowCheckpoint, NoticesEveryCutAndEveryChangeThatMatters) {
  for (const std::string& file : {index, data, prefix + ".data-00001-of-00002"}) {
    const std::string sound = read_file(file);
    for (std::size_t at = 0; at < sound.size(); at += file == data ? 3 : 1) {
      std::string changed = sound;
      changed[at] ^= 4;
      for (const std::string& contents : {changed, sound.substr(0, at)}) {
        put(file, contents);
        try {
          ASSERT_TRUE(same_bundle(load_bundle(prefix), expected)) << file << " at " << at;
        } catch (const InputError& error) {
          ASSERT_TRUE(contains(error.what(), {file}));
        }
      }
    }
    put(file, sound);
  }
}

TEST_F(TensorflowCheckpoint, RefusesOrReadsEveryChangeBehindARightChecksum) {
  for (const char* name : {"tensorflow/types.index", "tensorflow/snappy.index"}) {
    const std::string sound = read_file(fixture(name));
    for (std::size_t at = 0; at < sound.size(); ++at) {
      for (const char mask : {'\x01', '\x80'}) {
        std::string changed = sound;
        changed[at] = static_cast<char>(changed[at] ^ mask);
        put(index, resealed_index(changed));
        try {
          load_bundle(prefix);
        } catch (const InputError& error) {
          ASSERT_TRUE(contains(error.what(), {prefix}));
        }
      }
    }
  }
}

TEST_F(TensorflowCheckpoint, RefusesSlicesThatDoNotMakeTheWhole) {
  const std::string sound = read_file(index);
  const auto change = [&](const std::string& from, const std::string& to) {
    put(index, resealed_index(replaced(sound, from, to)));
  };
  // The second slice of "rows" starts at 65 (0x41), and the variable has 130 rows.
  change("\x08\x41\x10\x41", "\x08\x40\x10\x41");
  EXPECT_TRUE(is_refused({"'rows' has a slice that is missing"}));
  change("\x08\x82\x01"s, "\x08\x83\x01"s);
  EXPECT_TRUE(is_refused({"'rows' has slices that do not add up"}));
  put(index, resealed_index(replaced(replaced(sound, "\x08\x41\x10\x41", "\x08\x40\x10\x41"), "\xc0\x41\xc0\x41",
                                     "\xc0\x40\xc0\x41")));
  EXPECT_TRUE(is_refused({"'rows' has slices that overlap"}));
}

}  // namespace
}  // namespace renshu::testing
