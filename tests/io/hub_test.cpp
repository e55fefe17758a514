#include <cerrno>
#include <future>

#include <renshu/core/files.hpp>
#include <renshu/core/interruption.hpp>

#include "core/file_size_limit.hpp"
#include "core/front/folders.hpp"
#include "core/waiting_lock.hpp"
#include "io/hub/repository.hpp"
#include "io/mock_hub.hpp"
#include "io/samples.hpp"
#include "support/files.hpp"
#include "support/matchers.hpp"
#include "support/scoped_variable.hpp"

namespace renshu::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using detail::HubRepository;

constexpr const char* weights = "model.safetensors";

class Hub : public ::testing::Test {
 protected:
  HubRepository open(const std::string& id = MockHub::id, const std::string& revision = "main") const {
    return {id, revision, settings};
  }
  fs::path fetch(const std::string& file) const { return open().fetch(file).value_or("absent"); }
  bool fetches_weights() const { return read_file(fetch(weights)) == MockHub::large.contents; }
  std::ptrdiff_t blob_count() const { return std::distance(fs::directory_iterator{model / "blobs"}, {}); }

  ::testing::AssertionResult fails(const std::vector<std::string>& parts) const {
    return throws<InputError>([&] { fetch(weights); }, parts);
  }
  void answer_always(const std::string& response) {
    hub.fault = [response](const MockRequest&, const std::string&) { return response; };
  }
  /// Changes what the storage sends, the first `times` times.
  void spoil_storage(int times, const std::function<std::string(std::string)>& change) {
    hub.fault = [=](const MockRequest& request, const std::string& response) mutable {
      return request.target.starts_with("/storage") && times-- > 0 ? change(response) : response;
    };
  }
  /// Leaves the first `bytes` of the weights, as a run that lost its connection does.
  void break_off_after(std::size_t bytes, char letter = 'a') {
    spoil_storage(100, [=, is_first = true](const std::string&) mutable {
      return std::exchange(is_first, false) ? http_response(200, "", std::string(bytes, letter)) : http_response(503);
    });
    ASSERT_TRUE(fails({"cannot download model.safetensors of owner/model", "503", "run again"}));
    hub.fault = nullptr;
  }
  void use_cloud_drive() {
    settings.makes_links = false;
    settings.flock = [](int) { return ENOSYS; };
  }

  ScopedVariable no_proxy{"no_proxy", "*"};  // so that no request leaves the machine
  ScratchFolder folder;
  MockHub hub;
  detail::HubSettings settings{.endpoint = hub.endpoint(), .cache = folder / "cache", .first_pause = 0ms};
  fs::path model = folder / "cache/models--owner--model";
  fs::path snapshot = model / "snapshots" / hub.main_commit;
  fs::path lock_file = folder / "cache/.locks/models--owner--model" / (MockHub::large.etag + ".lock");
};

TEST_F(Hub, FillsTheCacheAsHuggingfaceHubDoes) {
  hub.files["sub/a%20b.txt"] = MockHub::small;
  EXPECT_TRUE(fetches_weights());
  EXPECT_EQ(fetch("config.json"), snapshot / "config.json");
  EXPECT_EQ(read_file(fetch("sub/a b.txt")), "hello\n");
  EXPECT_FALSE(open().fetch("vocab.txt"));
  EXPECT_EQ(fs::read_symlink(snapshot / weights), "../../blobs/" + MockHub::large.etag);
  EXPECT_EQ(fs::read_symlink(snapshot / "sub/a b.txt"), "../../../blobs/" + MockHub::small.etag);
  EXPECT_EQ(read_file(model / "refs/main"), hub.main_commit);
  EXPECT_EQ(read_file(model / ".no_exist" / hub.main_commit / "vocab.txt"), "");
  EXPECT_TRUE(fs::exists(lock_file));
  EXPECT_EQ(blob_count(), 2);
  EXPECT_EQ(hub.requests("GET /owner").size(), 2);
  EXPECT_EQ(hub.requests("HEAD /storage").size(), 0);
}

TEST_F(Hub, AsksOnceWhenAllIsCachedAndNeverForACommit) {
  const auto count_requests = [&](const std::string& revision) {
    const std::size_t before = hub.requests().size();
    HubRepository repository = open(MockHub::id, revision);
    EXPECT_TRUE(repository.fetch("config.json") && repository.fetch(weights) && !repository.fetch("vocab.txt"));
    return hub.requests().size() - before;
  };
  count_requests("main");
  EXPECT_EQ(count_requests("main"), 1);
  EXPECT_EQ(count_requests(hub.main_commit), 0);
}

TEST_F(Hub, KeepsToOneCommitWhileTheBranchMoves) {
  HubRepository repository = open();
  repository.fetch("config.json");
  hub.main_commit = std::string(40, 'b');
  EXPECT_EQ(repository.fetch(weights), snapshot / weights);
  EXPECT_EQ(fetch(weights), model / "snapshots" / hub.main_commit / weights);
  EXPECT_EQ(read_file(model / "refs/main"), hub.main_commit);
  EXPECT_EQ(hub.requests("GET /storage").size(), 1);

  hub.fault = [](const MockRequest&, const std::string& sound) { return replaced(sound, "aaaaaaaa", "cccccccc"); };
  EXPECT_TRUE(throws<InputError>([&] { repository.fetch("vocab.txt"); }, {"answered with cccc"}));
}

TEST_F(Hub, FollowsARenamedModelAndTakesABranchWithSlashes) {
  EXPECT_TRUE(open("model", "refs/pr/1").fetch(weights));
  EXPECT_EQ(read_file(settings.cache / "models--model/refs/refs/pr/1"), hub.main_commit);
}

TEST_F(Hub, ResumesWithinARunAndInTheNext) {
  break_off_after(1000);
  spoil_storage(9, [](const std::string& sound) { return sound.substr(0, sound.find("\r\n\r\n") + 4 + 100'000); });
  EXPECT_TRUE(fetches_weights());
  EXPECT_THAT(hub.requests().back().text, ::testing::HasSubstr("Range: bytes=901000-"));
  EXPECT_EQ(blob_count(), 1);
}

TEST_F(Hub, StartsAgainIfTheServerCannotResume) {
  break_off_after(1000);
  const std::size_t before = hub.requests("GET /storage").size();
  spoil_storage(1, [](const std::string&) { return http_response(200, "", MockHub::large.contents); });
  EXPECT_TRUE(fetches_weights());
  EXPECT_EQ(hub.requests("GET /storage").size(), before + 1);
}

TEST_F(Hub, StartsAgainIfWhatWasLeftIsSpoilt) {
  break_off_after(1000, 'x');
  EXPECT_TRUE(fetches_weights());
}

TEST_F(Hub, RetriesFaultsThatMayPassAndNoOthers) {
  hub.fault = [count = 0](const MockRequest&, const std::string& sound) mutable {
    const std::array<std::string, 5> responses{http_response(429), "", http_response(502), sound, sound};
    return responses.at(static_cast<std::size_t>(count++ % 5));
  };
  EXPECT_EQ(read_file(fetch("config.json")), "hello\n");
  spoil_storage(100, [](const std::string&) { return http_response(403); });
  EXPECT_TRUE(fails({"403"}));
  EXPECT_EQ(hub.requests("GET /storage").size(), 1);
}

TEST_F(Hub, KeepsNothingThatFailsItsDigestOrSize) {
  hub.files["config.json"].contents = "jello\n";
  EXPECT_TRUE(throws<InputError>([&] { fetch("config.json"); }, {"digest", MockHub::small.etag}));
  spoil_storage(100, [](const std::string& sound) { return sound.substr(0, sound.size() - 1) + "b"; });
  EXPECT_TRUE(fails({"digest", MockHub::large.etag}));
  spoil_storage(100, [](const std::string&) { return http_response(200, "", MockHub::large.contents + "a"); });
  EXPECT_TRUE(fails({"more than the 1000000 bytes"}));
  for (const auto& entry : fs::recursive_directory_iterator{model}) {
    EXPECT_TRUE(entry.is_directory() || entry.file_size() == 0) << entry;
  }
}

TEST_F(Hub, ReplacesALinkWhoseBlobWasDeleted) {
  fs::remove(fs::canonical(fetch(weights)));
  EXPECT_TRUE(fetches_weights());
}

TEST_F(Hub, ReportsAFullDiskAsSuch) {
  const FileSizeLimit limit{1000};
  EXPECT_TRUE(throws<OutputError>([&] { fetch(weights); }, {model / "blobs", "ulimit"}));
}

TEST_F(Hub, WorksOfflineFromTheCache) {
  settings.is_offline = true;
  EXPECT_TRUE(fails({"'owner/model' is not a folder, nor in the cache", settings.cache, "HF_HUB_OFFLINE"}));
  settings.is_offline = false;
  fetch(weights);
  settings.is_offline = true;
  const std::size_t before = hub.requests().size();
  const CapturedLog log;
  EXPECT_TRUE(fetches_weights());
  HubRepository repository = open();
  EXPECT_FALSE(repository.fetch("config.json"));
  EXPECT_TRUE(contains(repository.doubt(), {"in the cache", "HF_HUB_OFFLINE"}));
  EXPECT_EQ(hub.requests().size(), before);
  EXPECT_EQ(log.text(), "");
}

TEST_F(Hub, FallsBackToTheCacheAfterOneFailedRequest) {
  fetch(weights);
  fetch("config.json");
  for (const std::string& response : {std::string{}, http_response(503), http_response(401), http_response(404),
                                      http_response(200, "", "<html>Sign in to the network")}) {
    answer_always(response);
    const std::size_t before = hub.requests().size();
    const CapturedLog log;
    HubRepository repository = open();
    EXPECT_TRUE(repository.fetch("config.json") && !repository.fetch("vocab.txt") && repository.fetch(weights));
    EXPECT_EQ(hub.requests().size(), before + 1);
    EXPECT_TRUE(contains(log.text(), {"using the cached copy of owner/model"}));
  }
  EXPECT_FALSE(fs::exists(model / ".no_exist"));
}

TEST_F(Hub, GivesUpOnAServerThatSaysNothing) {
  fetch(weights);
  std::promise<void> release;
  hub.fault = [released = release.get_future().share()](const MockRequest&, const std::string& sound) {
    released.wait();
    return sound;
  };
  settings.look_up_patience = 1s;
  const CapturedLog log;
  EXPECT_TRUE(fetches_weights());
  release.set_value();
  EXPECT_TRUE(contains(log.text(), {"cannot be reached"}));
}

TEST_F(Hub, DoesNotCallAFileAbsentBecauseTheHubWentAway) {
  HubRepository repository = open();
  repository.fetch("config.json");
  answer_always(http_response(503));
  EXPECT_TRUE(throws<InputError>([&] { repository.fetch("vocab.txt"); }, {"vocab.txt", "cannot be reached", "503"}));
}

TEST_F(Hub, SaysWhyAModelCannotBeHad) {
  EXPECT_TRUE(throws<InputError>([&] { open("result/modle").fetch(weights); },
                                 {"'result/modle' is not a folder", "no such model", "spelling", "HF_TOKEN"}));
  EXPECT_TRUE(throws<InputError>([&] { open(MockHub::id, "v9").fetch(weights); }, {"no revision 'v9'"}));
  answer_always(http_response(403, "X-Error-Code: GatedRepo\r\n"));
  EXPECT_TRUE(fails({"gated", hub.endpoint() + "/owner/model", "HF_TOKEN"}));
  answer_always(http_response(500));
  EXPECT_TRUE(fails({hub.endpoint() + " cannot be reached", "500"}));
  answer_always(http_response(404));
  HubRepository mirrored = open();
  EXPECT_FALSE(mirrored.fetch(weights));
  EXPECT_TRUE(contains(mirrored.doubt(), {"not a folder", "no such model"}));
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

TEST_F(Hub, SendsTheTokenToTheHubAlone) {
  settings.token = "SECRET";
  const CapturedLog log;
  for (const char* host : {"127.0.0.1", "localhost"}) {
    hub.storage_host = host;
    settings.cache = folder / host;
    EXPECT_TRUE(fetches_weights());
  }
  EXPECT_EQ(hub.requests("/storage").size(), 2);
  for (const MockRequest& request : hub.requests()) {
    EXPECT_EQ(static_cast<bool>(contains(request.text, {"Bearer SECRET"})), request.target.starts_with("/owner"));
  }
  EXPECT_TRUE(contains(log.text(), {"HEAD /owner/model", "GET /storage"}));
  EXPECT_FALSE(contains(log.text(), {"SECRET"}) || contains(log.text(), {"SIGNED"}));
}

TEST_F(Hub, NeverQuotesAServerThatEchoesTheToken) {
  settings.token = "SECRET";
  for (const int status : {200, 401, 500}) {
    answer_always(http_response(status, "X-Error-Message: SECRET\r\nETag: SECRET\r\nX-Repo-Commit: SECRET\r\n"));
    EXPECT_TRUE(fails({"owner/model"}));
    EXPECT_FALSE(fails({"SECRET"}));
  }
}

TEST_F(Hub, TakesNoPathFromAServer) {
  for (const std::string& name : {hub.main_commit, MockHub::large.etag}) {
    for (const std::string& stray : {"../../../" + name.substr(9), (folder / "stray").string(), std::string{}}) {
      hub.fault = [=](const MockRequest&, const std::string& sound) { return replaced(sound, name, stray); };
      EXPECT_TRUE(fails({"lacks a sound commit, digest or size"}));
      EXPECT_TRUE(name != hub.main_commit || !open().fetch("vocab.txt"));
    }
  }
  EXPECT_TRUE(fs::is_empty(folder.path()));

  write_file(model / "refs/main", "..");
  write_file(model / weights, "");
  make_folder(model / "snapshots");
  settings.is_offline = true;
  EXPECT_TRUE(fails({"nor in the cache"}));
}

TEST_F(Hub, WorksOnADriveWithoutLinksOrFlock) {
  use_cloud_drive();
  break_off_after(1000);
  EXPECT_TRUE(fetches_weights());
  EXPECT_THAT(hub.requests().back().text, ::testing::HasSubstr("Range: bytes=1000-"));
  EXPECT_FALSE(fs::is_symlink(snapshot / weights) || fs::exists(lock_file));
  EXPECT_EQ(blob_count(), 0);

  write_file(model / "blobs" / MockHub::small.etag, "hello\n");
  EXPECT_EQ(read_file(fetch("config.json")), "hello\n");
  EXPECT_EQ(blob_count(), 1);
}

TEST_F(Hub, IsSafeAmongRivals) {
  const auto race = [&](const std::function<fs::path()>& get) {
    std::array<std::future<std::string>, 6> rivals;
    for (auto& rival : rivals) rival = std::async(std::launch::async, [&] { return read_file(get()); });
    for (auto& rival : rivals) EXPECT_TRUE(rival.get() == MockHub::large.contents);
    fs::remove_all(model);
  };
  HubRepository shared = open();
  race([&] { return shared.fetch(weights).value_or("absent"); });
  race([&] { return fetch(weights); });
  EXPECT_EQ(hub.requests("GET /storage").size(), 2);
  settings.flock = [](int) { return ENOSYS; };
  for (int round = 0; round < 10; ++round) {
    settings.makes_links = round % 2 == 0;
    race([&] { return fetch(weights); });
  }
}

TEST_F(Hub, StopsOnRequestAndKeepsWhatHasArrived) {
  break_off_after(1000);
  spoil_storage(1, [](const std::string& sound) {
    request_interruption();
    return sound;
  });
  EXPECT_TRUE(throws<Interrupted>([&] { fetch(weights); }));
  EXPECT_FALSE(fs::exists(snapshot / weights));
  EXPECT_GE(fs::directory_iterator{model / "blobs"} -> file_size(), 1000);
  EXPECT_TRUE(fetches_weights());
}

TEST_F(Hub, WaitsForTheHolderOfTheLockUntilAskedToStop) {
  make_folder(lock_file.parent_path());
  const detail::WaitingLock holder{lock_file, detail::try_flock, [] {}};
  settings.flock = [](int descriptor) {
    request_interruption();
    return detail::try_flock(descriptor);
  };
  const CapturedLog log;
  EXPECT_TRUE(throws<Interrupted>([&] { fetch(weights); }));
  EXPECT_TRUE(contains(log.text(), {"waiting for another download"}));
  EXPECT_EQ(hub.requests("GET ").size(), 0);
}

TEST_F(Hub, ShowsProgressOnlyIfAsked) {
  ::testing::internal::CaptureStderr();
  fetch("config.json");
  settings.shows_progress = true;
  fetch(weights);
  EXPECT_THAT(::testing::internal::GetCapturedStderr(),
              ::testing::StartsWith("downloading model.safetensors of owner/model (977 KiB)\n"));
}

}  // namespace
}  // namespace renshu::testing
