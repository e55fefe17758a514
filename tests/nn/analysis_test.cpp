#include <chrono>
#include <thread>

#include <nlohmann/json.hpp>

#include <renshu/nn/analysis.hpp>
#include <renshu/renshu.hpp>

#include "support/files.hpp"
#include "support/matchers.hpp"

namespace renshu::testing {
namespace {

using ::testing::ElementsAre;
using Json = nlohmann::json;

struct Attention : Layer {
  Linear& query = add<Linear>("query", 6, 4);
  Linear& key = add<Linear>("key", 6, 4);
  Tensor forward(const Tensor& x) override {
    const Tensor queries = query(x);
    return matmul(softmax(matmul(queries, key(x).transpose())), x);
  }
};

struct TiedHead : Layer {
  explicit TiedHead(const Tensor& shared) : weight(add_parameter("weight", shared)) {}
  Tensor weight;
  Tensor bias = add_parameter("bias", zeros({11}));
  Tensor forward(const Tensor& x) override { return linear(x, weight, bias); }
};

/// The twin of the model in fixtures/nn/make_flop_counts.py.
struct Encoder : Module {
  Embedding& words = add<Embedding>("words", 11, 6);
  Attention& attention = add<Attention>("attention");
  TiedHead& head = add<TiedHead>("head", words.weight);
  Tensor encode(const Tensor& ids, const Tensor& scale) {
    const CallScope scope{*this};
    return head(attention(words(ids)) * scale);
  }
};

struct Parent : Module {
  using Module::add_buffer;
  using Module::add_child;
};

Analysis analysis_of(const std::shared_ptr<Encoder>& model, const AnalysisOptions& options) {
  const Tensor ids = zeros({3, 5}, DType::i64);
  const Tensor scale = ones({6});
  return analyze(model, [&] { return model->encode(ids, scale); }, options);
}

const ModuleAnalysis& part(const Analysis& analysis, const std::string& name) {
  const auto place = std::ranges::find(analysis.modules, name, &ModuleAnalysis::name);
  return analysis.modules.at(static_cast<std::size_t>(place - analysis.modules.begin()));
}

std::vector<std::string> names_in(const Analysis& analysis) {
  std::vector<std::string> names(analysis.modules.size());
  std::ranges::transform(analysis.modules, names.begin(), &ModuleAnalysis::name);
  return names;
}

TEST(Analysis, CountsWhatPyTorchCounts) {
  const Json cases = Json::parse(read_file(fixture("nn/flop_counts.json")));
  ASSERT_EQ(cases.size(), 3);
  for (const Json& expected : cases) {
    SCOPED_TRACE(expected["frozen"].dump());
    const auto model = make<Encoder>();
    if (expected["frozen"].is_string()) model->at(expected["frozen"].get<std::string>()).freeze();
    const Analysis analysis = analysis_of(model, {.backward = true});
    const ModuleAnalysis& whole = analysis.modules.at(0);
    EXPECT_EQ(whole.parameters, expected["parameters"]);
    EXPECT_EQ(whole.parameters - whole.frozen_parameters, expected["trainable"]);
    EXPECT_EQ(2 * whole.backward.multiply_adds, expected["backward_flops"]);
    for (const auto& flops : expected["forward_flops"].items()) {
      EXPECT_EQ(2 * part(analysis, flops.key()).forward.multiply_adds, flops.value()) << flops.key();
    }
  }
}

TEST(Analysis, RollsDeeperModulesUp) {
  const Analysis analysis = analysis_of(make<Encoder>(), {.depth = 1, .backward = true});
  EXPECT_THAT(names_in(analysis), ElementsAre("", "words", "attention", "head"));
  const std::int64_t attention = 2 * (15 * 6 * 4) + 15 * 5 * 4 + 15 * 5 * 6;
  EXPECT_EQ(part(analysis, "attention").forward.multiply_adds, attention);
  EXPECT_EQ(part(analysis, "attention").backward.multiply_adds, 2 * attention);
  EXPECT_EQ(part(analysis, "attention").forward.ops, 6);
  EXPECT_EQ(part(analysis, "head").parameters, 66 + 11);
  EXPECT_EQ(part(analysis, "").parameter_bytes, 4 * (66 + 2 * 28 + 11)) << "the tied weight counts once";
  EXPECT_THAT(names_in(analysis_of(make<Encoder>(), {.depth = 0})), ElementsAre(""));
}

TEST(Analysis, TellsModelsApartWhateverTheirPaths) {
  const auto model = make<MultilayerPerceptron>(std::vector<std::int64_t>{4, 3});
  const auto other = make<MultilayerPerceptron>(std::vector<std::int64_t>{3, 2});
  const auto call = [&] { return (*other)((*model)(ones({1, 4}))); };
  Parent wrapper;
  for (const bool wrapped : {false, true}) {
    if (wrapped) wrapper.add_child("inner", model);
    const Analysis analysis = analyze(model, call, {.backward = true});
    EXPECT_EQ(part(analysis, "l1").forward.multiply_adds, 12);
    EXPECT_EQ(part(analysis, "l1").backward.multiply_adds, 12) << "the input needs no gradient";
    EXPECT_EQ(analysis.outside.forward.multiply_adds, 6);
    EXPECT_EQ(analysis.outside.backward.multiply_adds, 12);
  }
}

TEST(Analysis, ShowsASharedModuleOnceWithAllItsCalls) {
  const auto block = make<Sequential>(make<Linear>(4, 4));
  const auto model = make<Sequential>(block, block, make<Linear>(4, 1));
  const Analysis analysis = analyze(model, [&] { return (*model)(ones({1, 4})); }, {.backward = true});
  EXPECT_THAT(names_in(analysis), ElementsAre("", "0", "0.0", "2"));
  EXPECT_EQ(part(analysis, "").parameters, 25);
  EXPECT_EQ(part(analysis, "0").forward.multiply_adds, 32);
  EXPECT_EQ(part(analysis, "0").backward.multiply_adds, 48) << "also where a gradient is added in place";
}

TEST(Analysis, MeasuresMemoryAlikeOnTheMetaDeviceButNoTime) {
#ifdef __SANITIZE_ADDRESS__
  constexpr int guard = 256;  // the allocator's gap after each block
#else
  constexpr int guard = 0;
#endif
  for (const Device device : {Device::cpu(), Device::meta()}) {
    const auto model = make<Sequential>(make<Linear>(8, 256), make<Linear>(256, 64));
    model->to(device);
    const Tensor x = ones({2, 8}, DType::f32, device);
    empty({1 << 20}, DType::f32, device);
    const std::int64_t users_peak = memory_stats(device).peak_used_bytes;

    const Analysis analysis = analyze(model, [&] { return (*model)(x); });
    EXPECT_EQ(part(analysis, "0").forward.allocated_bytes, 2 * 256 * 4 + guard);
    EXPECT_EQ(part(analysis, "1").forward.allocated_bytes, 2 * 64 * 4 + guard);
    EXPECT_EQ(part(analysis, "").forward.peak_bytes, 2 * (256 + 64) * 4 + 2 * guard);
    EXPECT_EQ(part(analysis, "").forward.multiply_adds, 2 * (8 * 256 + 256 * 64));
    EXPECT_EQ(part(analysis, "").forward.seconds.has_value(), device == Device::cpu());
    EXPECT_EQ(to_string(analysis).find("unmeasured") != std::string::npos, device == Device::meta());
    EXPECT_EQ(Json::parse(to_json(analysis))["modules"][1]["forward"]["seconds"].is_null(), device == Device::meta());
    EXPECT_EQ(memory_stats(device).peak_used_bytes, users_peak);
  }
}

TEST(Analysis, WarmsUpAndThenTimesWhatAnOpTakes) {
  int calls = 0;
  const auto model = make<Sequential>([&](const Tensor& x) {
    if (++calls <= 3) return x;
    Op op{"wait", {x}};
    std::this_thread::sleep_for(std::chrono::milliseconds{2});  // sleeps at least this long on any machine
    return op.finish(x);
  });
  const Analysis analysis = analyze(model, [&] { return (*model)(ones({1})); }, {.warmup = 3, .steps = 2});
  EXPECT_EQ(calls, 5);
  EXPECT_EQ(analysis.steps, 2);
  EXPECT_GE(part(analysis, "0").forward.seconds, 0.002);
  EXPECT_EQ(part(analysis, "").forward.seconds, part(analysis, "0").forward.seconds);
}

TEST(Analysis, LeavesGradientsBuffersAndRandomStreamsAsTheyWere) {
  const auto model = make<Parent>();
  Linear& layer = model->add_child("layer", make<Linear>(2, 2));
  Tensor calls = model->add_buffer("calls", zeros({}));
  layer.parameters()[0].set_grad(full({2, 2}, 7));
  const auto call = [&] {
    calls += 1;
    return layer(rand({1, 2}));
  };
  set_seed(5);
  const Tensor next = rand({4});
  set_seed(5);
  analyze(model, call, {.backward = true});
  EXPECT_TRUE(throws<ShapeError>([&] { analyze(model, [&] { return call().reshape({9}); }); }));
  EXPECT_TRUE(same_bits(rand({4}), next));
  EXPECT_TRUE(same_bits(layer.weight.grad(), full({2, 2}, 7)));
  EXPECT_FALSE(layer.bias.grad().defined());
  EXPECT_EQ(calls.item(), 0);
}

TEST(Analysis, AlignsItsTableWithJapaneseNames) {
  const Cost cost{.ops = 1, .multiply_adds = 1234567, .seconds = 0.0015, .allocated_bytes = 1536, .peak_bytes = 512};
  const Analysis analysis{
      .modules = {{.parameters = 1000, .frozen_parameters = 10, .parameter_bytes = 4000, .forward = cost},
                  {.name = "埋め込み層", .depth = 1, .parameters = 1000, .forward = cost},
                  {.name = "埋め込み層.a\n\xff", .depth = 2}},
      .steps = 3};
  EXPECT_EQ(to_string(analysis),
            "forward       parameters  frozen  multiply-adds      time  allocated   peak\n"
            "(model)            1,000      10      1,234,567  1.500 ms   1.50 KiB  512 B\n"
            "  埋め込み層       1,000       0      1,234,567  1.500 ms   1.50 KiB  512 B\n"
            "    a \uFFFD                0       0              0         -        0 B    0 B\n"
            "\nThe parameters take 3.91 KiB. Costs are per step, from 3 measured.\n");
  EXPECT_EQ(Json::parse(to_json(analysis))["modules"][2]["name"], "埋め込み層.a\n\uFFFD");
}

TEST(Analysis, RefusesSenselessOptions) {
  EXPECT_TRUE(throws<ArgumentError>([] { analysis_of(make<Encoder>(), {.depth = -1}); }, {"depth", "-1"}));
  EXPECT_TRUE(throws<ArgumentError>([] { analysis_of(make<Encoder>(), {.warmup = -1}); }, {"warm-up"}));
  EXPECT_TRUE(throws<ArgumentError>([] { analysis_of(make<Encoder>(), {.steps = 0}); }, {"steps"}));
  EXPECT_TRUE(throws<ArgumentError>([] { analysis_of(nullptr, {}); }, {"null"}));
  EXPECT_TRUE(throws<ArgumentError>([] { analyze(make<Encoder>(), {}); }, {"function"}));
}

}  // namespace
}  // namespace renshu::testing
