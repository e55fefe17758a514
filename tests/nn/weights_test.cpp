#include <renshu/core/files.hpp>
#include <renshu/nn/weights.hpp>

#include "nn/mlp.hpp"
#include "support/files.hpp"
#include "support/matchers.hpp"

namespace renshu::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Key;

void expect_fixture_weights(const Mlp& model) {
  EXPECT_TRUE(same_bits(model.l1.weight, tensor({{1.0, 2.0, 3.0}, {4.0, 5.0, 6.0}})));
  EXPECT_TRUE(same_bits(model.l1.bias, tensor({7.0, 8.0})));
  EXPECT_TRUE(same_bits(model.l2.weight, tensor({{9.0, 10.0}})));
  EXPECT_TRUE(same_bits(model.l2.bias, tensor({11.0})));
}

class Weights : public ::testing::Test {
 protected:
  ScratchFolder folder;
  std::filesystem::path path = folder / "model.safetensors";
  Bundle bundle = load_bundle(fixture("nn/half.safetensors"));
  Mlp model;
};

TEST_F(Weights, LoadFromOthersFilesWithOrWithoutAClassifier) {
  for (const char* name : {"nn/chainer_model.npz", "nn/chainer_snapshot", "nn/half.safetensors"}) {
    SCOPED_TRACE(name);
    Mlp bare;
    EXPECT_THAT(load_weights(bare, fixture(name)).unused, IsEmpty());
    expect_fixture_weights(bare);
    EXPECT_TRUE(bare.l1.weight.requires_grad());
    Wrapper wrapped;
    EXPECT_THAT(load_weights(wrapped, fixture(name)).unused, IsEmpty());
    expect_fixture_weights(wrapped.predictor);
    EXPECT_THAT(read_weights(fixture(name)).tensors,
                ElementsAre(Key("l1.bias"), Key("l1.weight"), Key("l2.bias"), Key("l2.weight")));
  }
}

TEST_F(Weights, SurviveBothFormatsWithTiesAndBuffers) {
  Tied saved;
  saved.count += 3;
  for (const char* name : {"model.npz", "model.safetensors"}) {
    save_weights(saved, folder / name);
    EXPECT_EQ(read_file(folder / name).starts_with("PK"), std::string_view{name}.ends_with("npz"));
    Tied loaded;
    EXPECT_THAT(load_weights(loaded, folder / name).missing, IsEmpty());
    EXPECT_TRUE(same_bits(loaded.encoder.weight, saved.decoder));
    EXPECT_EQ(loaded.count.item(), 3);
  }
}

TEST_F(Weights, APrefixPicksOnePartAndSizesALazyLayer) {
  for (const auto& [file, prefix] : {std::pair{"nn/half.safetensors", "l1."},
                                     {"nn/half.safetensors", "l1"},
                                     {"nn/chainer_model.npz", "predictor/l1"},
                                     {"nn/chainer_snapshot", "updater/model:main/predictor/l1/"}}) {
    Linear lazy{2};
    load_weights(lazy, fixture(file), {.prefix = prefix});
    EXPECT_TRUE(near(lazy(ones({1, 3})), tensor({{13, 23}}))) << prefix;
  }
}

TEST_F(Weights, APrefixNeverEndsInsideAName) {
  save_safetensors(path, {.tensors = {{"1.0.bias", tensor({1.0})}, {"10.bias", tensor({2.0})}}});
  const Bundle part = read_weights(path, "1");
  ASSERT_THAT(part.tensors, ElementsAre(Key("0.bias")));
  EXPECT_EQ(part.tensors.at("0.bias").item(), 1);
}

TEST_F(Weights, SkippedPartsStayAsTheyAre) {
  bundle.tensors["l2.weight"] = ones({5, 2});
  save_safetensors(path, bundle);
  const Tensor head = model.l2.weight.detach().clone();
  EXPECT_THAT(load_weights(model, path, {.skip = {"l2"}}).unused, IsEmpty());
  EXPECT_TRUE(near(model.l1.bias, tensor({7, 8})));
  EXPECT_TRUE(same_bits(model.l2.weight, head));
  EXPECT_TRUE(throws<ArgumentError>([&] { load_weights(model, path, {.skip = {"l"}}); }, {"cannot skip 'l'"}));
}

TEST_F(Weights, AMisfitListsEverythingAndChangesNothing) {
  bundle.tensors["l2.weight"] = ones({5, 2});
  bundle.tensors["l1.weight"] = ones({2, 3}, DType::i64);
  bundle.tensors["extra"] = ones({1});
  bundle.tensors.erase("l2.bias");
  save_safetensors(path, bundle);
  EXPECT_TRUE(throws<MismatchError>([&] { load_weights(model, path); },
                                    {path.string(), "l2.weight is f32 [5, 2] in the file, but f32 [1, 2]",
                                     "l1.weight is i64", "missing from the file: l2.bias", "extra"}));
  EXPECT_TRUE(throws<MismatchError>([&] { load_weights(model, path, {.strict = false}); }, {"l2.weight"}));
  EXPECT_TRUE(same_bits(model.l1.bias, zeros({2})));
}

TEST_F(Weights, StrictLoadingWarnsOfWhatLenientLoadingOnlyLists) {
  bundle.tensors["extra"] = ones({1});
  save_safetensors(path, bundle);
  const CapturedLog log;
  load_weights(model, path, {.strict = false});
  EXPECT_FALSE(contains(log.text(), {"extra"}));
  load_weights(model, path);
  EXPECT_TRUE(contains(log.text(), {"extra", path.string()}));

  bundle.tensors.erase("l2.bias");
  save_safetensors(path, bundle);
  const LoadWeightsResult result = load_weights(model, path, {.strict = false});
  EXPECT_THAT(result.missing, ElementsAre("l2.bias"));
  EXPECT_THAT(result.unused, ElementsAre("extra"));
}

TEST_F(Weights, AFileWithNothingForTheModelIsAnError) {
  EXPECT_TRUE(throws<InputError>([&] { load_weights(model, path); }, {path.string()}));
  write_file(path, "some notes on the model");
  EXPECT_TRUE(throws<InputError>([&] { load_weights(model, path); }, {path.string()}));
  save_weights(Tied{}, path);
  EXPECT_TRUE(throws<MismatchError>([&] { load_weights(model, path, {.strict = false}); }, {"l1.weight", "decoder"}));
}

}  // namespace
}  // namespace renshu::testing
