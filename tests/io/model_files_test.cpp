#include <deque>

#include <renshu/core/files.hpp>
#include <renshu/io/model_files.hpp>

#include "io/hub/settings.hpp"
#include "io/mock_hub.hpp"
#include "io/tls_server.hpp"
#include "support/files.hpp"
#include "support/matchers.hpp"
#include "support/scoped_variable.hpp"

namespace renshu::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Paths = std::vector<fs::path>;

class Model : public ::testing::Test {
 protected:
  Model() {
    for (const char* name : {"HF_HOME", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "XDG_CACHE_HOME", "HF_TOKEN",
                             "HUGGING_FACE_HUB_TOKEN", "HF_TOKEN_PATH", "HF_HUB_DISABLE_IMPLICIT_TOKEN",
                             "HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE", "HF_HUB_DISABLE_PROGRESS_BARS",
                             "HF_HUB_DISABLE_SYMLINKS", "HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"}) {
      set(name, "");
    }
    set("HOME", folder.path());
    set("HF_ENDPOINT", hub.endpoint() + "/");
    set("no_proxy", "*");  // so that no request leaves the machine
  }
  void TearDown() override {
    while (!variables.empty()) variables.pop_back();
  }

  void set(const char* name, const std::string& value) { variables.emplace_back(name, value); }
  detail::HubSettings settings_after(const char* name, const std::string& value) {
    set(name, value);
    return detail::read_hub_settings({.show_progress = true});
  }
  Paths weights() const { return ModelFiles{folder.path()}.weight_files(); }

  ScratchFolder folder;
  MockHub hub;
  std::deque<ScopedVariable> variables;
};

TEST_F(Model, PrefersSafetensorsAndWholeFiles) {
  const std::string index = read_file(fixture("pytorch/shards.index.json"));
  EXPECT_TRUE(throws<InputError>([&] { weights(); }, {folder.path(), "no weights", "pytorch_model.bin"}));
  write_file(folder / "flax_model.msgpack", "");
  EXPECT_TRUE(throws<InputError>([&] { weights(); }, {"only for Flax"}));
  write_file(folder / "tf_model.h5", "");
  EXPECT_TRUE(throws<InputError>([&] { weights(); }, {"only for TensorFlow (tf_model.h5)"}));
  write_file(folder / "pytorch_model.bin.index.json", index);
  write_file(folder / "first.bin", "");
  EXPECT_TRUE(throws<InputError>([&] { weights(); }, {"has no second.bin"}));
  write_file(folder / "second.bin", "");
  EXPECT_EQ(weights(), (Paths{folder / "first.bin", folder / "second.bin"}));
  write_file(folder / "pytorch_model.bin", "");
  EXPECT_EQ(weights(), Paths{folder / "pytorch_model.bin"});
  write_file(folder / "model.safetensors.index.json", "\xef\xbb\xbf{\"weight_map\": {\"a\": \"first.bin\"}}\r\n");
  EXPECT_EQ(weights(), Paths{folder / "first.bin"});
  write_file(folder / "model.safetensors", "");
  EXPECT_EQ(weights(), Paths{folder / "model.safetensors"});
}

TEST_F(Model, RefusesAnIndexThatIsDamagedOrLeadsOutside) {
  const fs::path index = folder / "model.safetensors.index.json";
  for (const std::string& text : std::vector<std::string>{"", "[]", R"({"weight_map": {}})", R"({"weight_map": ["a"]})",
                                                          R"({"weight_map": {"a": 1}})", std::string(100'000, '[')}) {
    write_file(index, text);
    EXPECT_TRUE(throws<InputError>([&] { weights(); }, {index, "not an index of shards"}));
  }
  for (const std::string name : {"../a", "/a", "a/../../b", "..", ".", "", "a/", R"(..\\a)", R"(a\u0000b)"}) {
    write_file(index, R"({"weight_map": {"a": ")" + name + "\"}}");
    EXPECT_TRUE(throws<InputError>([&] { weights(); }, {index, "not a file within the model"})) << name;
  }
}

TEST_F(Model, RefusesBadNamesWithoutAskingTheHub) {
  for (const char* name : {"", "./absent", "../absent", "/absent", "a/b/c", "a/", "my model", "a--b", "練習/model"}) {
    EXPECT_TRUE(throws<InputError>([&] { ModelFiles{name}.name(); }, {name, "neither a folder", "nor a Hub id"}));
  }
  write_file(folder / "config.json", "");
  EXPECT_TRUE(throws<InputError>([&] { ModelFiles{folder / "config.json"}.name(); }, {"is a file"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { ModelFiles{folder.path(), {.revision = "v1"}}.name(); }, {"no revision"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { ModelFiles{MockHub::id, {.revision = "../a"}}.name(); }, {"../a"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { ModelFiles{MockHub::id}.find("../a"); }, {"../a"}));
  EXPECT_TRUE(hub.requests().empty());
}

TEST_F(Model, ComesFromTheHubIfThereIsNoSuchFolder) {
  set("HF_HUB_ETAG_TIMEOUT", "1500000000");
  const ModelFiles model{MockHub::id};
  const fs::path snapshot = folder / ".cache/huggingface/hub/models--owner--model/snapshots" / hub.main_commit;
  EXPECT_EQ(model.weight_files(), Paths{snapshot / "model.safetensors"});
  EXPECT_TRUE(throws<InputError>([&] { model.get("vocab.txt"); }, {"'owner/model' has no vocab.txt"}));
}

TEST_F(Model, DownloadsShardsButNotForeignWeights) {
  hub.files = {{"tf_model.h5", MockHub::large}};
  const ModelFiles foreign{MockHub::id, {.cache_dir = folder / "other"}};
  EXPECT_TRUE(throws<InputError>([&] { foreign.weight_files(); }, {"only for TensorFlow"}));
  EXPECT_TRUE(hub.requests("GET ").empty());

  hub.files = {{"pytorch_model.bin.index.json",
                {R"({"weight_map": {"a": "1.bin", "b": "2.bin"}})", "cf41ceeacd631a4c5edd16069e244d177e78e0cb"}},
               {"1.bin", MockHub::small},
               {"2.bin", MockHub::large}};
  const Paths shards = ModelFiles{MockHub::id}.weight_files();
  ASSERT_EQ(shards.size(), 2);
  EXPECT_TRUE(read_file(shards[0]) == MockHub::small.contents && read_file(shards[1]) == MockHub::large.contents);
}

TEST_F(Model, GoesThroughTheProxyInTheEnvironment) {
  const MockServer proxy{[](const MockRequest&) { return http_response(403, "X-Error-Code: GatedRepo\r\n"); }};
  set("no_proxy", "none.invalid");
  set("http_proxy", proxy.url(""));
  EXPECT_TRUE(throws<InputError>([] { ModelFiles{MockHub::id}.get("config.json"); }, {"gated"}));
  EXPECT_TRUE(hub.requests().empty());
}

TEST_F(Model, TrustsTheCertificatesInSslCertFileAndNoStranger) {
  const TlsServer server{http_response(403, "X-Error-Code: GatedRepo\r\n")};
  set("HF_ENDPOINT", server.url(""));
  set("SSL_CERT_FILE", folder / "trusted.pem");
  const auto ask = [] { ModelFiles{MockHub::id}.get("config.json"); };
  write_file(folder / "trusted.pem", TlsServer{""}.certificate());
  EXPECT_TRUE(throws<InputError>(ask, {"cannot be reached", "certificate", "SSL_CERT_FILE"}));
  write_file(folder / "trusted.pem", server.certificate());
  EXPECT_TRUE(throws<InputError>(ask, {"gated"}));
}

TEST_F(Model, FindsTheCacheAndTokenWhereHuggingfaceHubDoes) {
  EXPECT_EQ(settings_after("XDG_CACHE_HOME", folder / "xdg").cache, folder / "xdg/huggingface/hub");
  EXPECT_EQ(settings_after("HF_HOME", "~/home").cache, folder / "home/hub");
  EXPECT_EQ(settings_after("HUGGINGFACE_HUB_CACHE", "/old").cache, "/old");
  EXPECT_EQ(settings_after("HF_HUB_CACHE", "/new").cache, "/new");

  write_file(folder / "home/token", "saved\r\n");
  write_file(folder / "token", "named");
  EXPECT_EQ(settings_after("HF_TOKEN", "").token, "saved");
  EXPECT_EQ(settings_after("HF_TOKEN_PATH", folder / "token").token, "named");
  EXPECT_EQ(settings_after("HUGGING_FACE_HUB_TOKEN", "old").token, "old");
  EXPECT_EQ(settings_after("HF_TOKEN", " new\n").token, "new");
  const auto read_bad_token = [&] { settings_after("HF_TOKEN", "SECRET\r\nHost: a"); };
  EXPECT_TRUE(throws<ArgumentError>(read_bad_token, {"HF_TOKEN"}));
  EXPECT_FALSE(throws<ArgumentError>(read_bad_token, {"SECRET"}));
  EXPECT_EQ(settings_after("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1").token, "");
}

TEST_F(Model, ObeysTheOtherVariables) {
  EXPECT_FALSE(settings_after("HF_HUB_OFFLINE", "0").is_offline);
  EXPECT_TRUE(settings_after("HF_HUB_OFFLINE", "True").is_offline);
  EXPECT_TRUE(settings_after("HF_HUB_DISABLE_PROGRESS_BARS", "no").shows_progress);
  EXPECT_FALSE(settings_after("HF_HUB_DISABLE_PROGRESS_BARS", "YES").shows_progress);
  EXPECT_FALSE(settings_after("HF_HUB_DISABLE_SYMLINKS", "on").makes_links);
  EXPECT_EQ(settings_after("HF_HUB_DOWNLOAD_TIMEOUT", "300").download_patience, 300s);
  EXPECT_EQ(settings_after("HF_HUB_ETAG_TIMEOUT", std::string(30, '9')).look_up_patience, 1h);
  EXPECT_TRUE(throws<ArgumentError>([&] { settings_after("HF_HUB_ETAG_TIMEOUT", "-1"); }, {"HF_HUB_ETAG_TIMEOUT"}));
  EXPECT_TRUE(throws<ArgumentError>([&] { settings_after("HF_ENDPOINT", "mirror"); }, {"HF_ENDPOINT"}));
}

}  // namespace
}  // namespace renshu::testing
