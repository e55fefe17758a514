#include "io/hub/client.hpp"

#include <algorithm>

#include <renshu/core/files.hpp>
#include <renshu/core/interruption.hpp>
#include <renshu/core/log.hpp>

#include "core/console.hpp"
#include "core/format.hpp"
#include "core/front/bytes.hpp"
#include "core/growing_file.hpp"
#include "core/input_file.hpp"
#include "core/log_progress.hpp"
#include "core/system.hpp"
#include "core/waiting_lock.hpp"
#include "io/digest.hpp"
#include "io/http.hpp"
#include "io/readable_text.hpp"

namespace renshu::detail {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Kind = HubAnswer::Kind;

constexpr int max_tries = 5;
constexpr std::int64_t max_asked_pause_seconds = 60;
constexpr std::size_t sha256_digits = 64;
constexpr int partial_content = 206;

std::string url_of(const HubSettings& settings, const HubAddress& address) {
  std::string url = detail::format("{}/{}/resolve/{}", settings.endpoint, address.id, url_encoded(address.revision));
  for (const fs::path& part : fs::path{address.file}) url += "/" + url_encoded(part.string());
  return url;
}

/// Waits before the next try, if the problem may pass and there have been fewer than `max_tries` failures in a row.
bool waits_to_try_again(const HubSettings& settings, const HttpResponse& response, int failures) {
  if (!response.may_pass || failures >= max_tries) return false;
  const std::chrono::seconds asked{std::clamp<std::int64_t>(
      number_after(response.header("retry-after"), "").value_or(0), 0, max_asked_pause_seconds)};
  log_message(LogLevel::info, "io", detail::format("trying the Hub again after this: {}", response.problem));
  sleep_unless_interrupted(std::max<std::chrono::milliseconds>(asked, settings.first_pause * (1 << (failures - 1))));
  return true;
}

/// The Hub describes a large file in the redirect to its storage, whose own headers are of no use.
HubAnswer describe_file(const HttpResponse& response, std::string commit) {
  const auto either = [&](std::string_view linked, std::string_view own) {
    return response.header(response.header(linked).empty() ? own : linked);
  };
  std::string etag{either("x-linked-etag", "etag")};
  if (etag.starts_with("W/")) etag.erase(0, 2);
  std::erase(etag, '"');
  const std::int64_t bytes = number_after(either("x-linked-size", "content-length"), "").value_or(-1);
  if (commit.empty() || !(is_commit(etag) || is_hex(etag, sha256_digits)) || bytes < 0) {
    return {.kind = Kind::failed,
            .problem = "its answer lacks a sound commit, digest or size, as if from a login page or a firewall"};
  }
  return {.kind = Kind::present, .commit = std::move(commit), .etag = std::move(etag), .bytes = bytes};
}

Kind kind_of_failure(const HttpResponse& response) {
  const std::string_view code = response.header("x-error-code");
  if (code == "RevisionNotFound") return Kind::no_revision;
  if (code == "GatedRepo") return Kind::gated;
  if (code == "RepoNotFound") return Kind::no_model;
  if (response.status == 404) return Kind::absent;
  return response.status == 401 || response.status == 403 ? Kind::refused : Kind::failed;
}

HubAnswer interpret(const HttpResponse& response) {
  const std::string commit{is_commit(response.header("x-repo-commit")) ? response.header("x-repo-commit") : ""};
  if (response.problem.empty()) return describe_file(response, commit);
  return {.kind = kind_of_failure(response), .commit = commit, .problem = response.problem};
}

std::string digest_of(const fs::path& path, std::string_view etag) {
  constexpr std::size_t step_bytes = std::size_t{1} << 20U;
  const InputFile file{path};
  const bool is_git_blob = etag.size() != sha256_digits;
  Digest digest{is_git_blob ? Digest::Kind::sha1 : Digest::Kind::sha256};
  if (is_git_blob) digest.add(detail::format("blob {}", file.size()) + '\0');
  for (std::int64_t offset = 0; offset < file.size(); offset += std::int64_t{step_bytes}) {
    throw_if_interrupted();
    digest.add(file.text_at(offset, step_bytes));
  }
  return digest.finish();
}

/// A line that is redrawn on a terminal, and repeated now and then elsewhere.
class Progress {
 public:
  Progress(bool is_shown, std::string subject, std::int64_t total)
      : is_shown_(is_shown), subject_(std::move(subject)), total_(total) {
    const std::string opening = detail::format("downloading {} ({})", subject_, describe_bytes(total));
    is_shown ? write_progress(opening) : log_message(LogLevel::info, "io", opening);
  }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (is_shown_ && redraws_) set_status_line("");
  }

  void show(std::int64_t done) {
    if (!is_shown_ || Clock::now() - last_shown_ < (redraws_ ? 200ms : 10s)) return;
    last_shown_ = Clock::now();
    const std::string text =
        detail::format("{:3.0f}%  {} of {}", 100.0 * static_cast<double>(done) / static_cast<double>(total_),
                       describe_bytes(done), describe_bytes(total_));
    if (redraws_) {
      set_status_line(text.substr(0, static_cast<std::size_t>(terminal_columns() - 1)));
    } else {
      write_progress(detail::format("{}: {}", subject_, text));
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  bool is_shown_;
  bool redraws_ = can_show_status_line();
  std::string subject_;
  std::int64_t total_;
  Clock::time_point last_shown_ = Clock::now();
};

/// One request for the rest of a file.
HttpResponse fetch_rest(HttpRequest request, std::int64_t bytes, GrowingFile& file, Progress& progress) {
  request.first_byte = file.size();
  bool has_begun = false;
  bool is_too_long = false;
  HttpResponse response = http_get(request, [&](const HttpResponse& so_far, std::string_view piece) {
    if (!std::exchange(has_begun, true) && so_far.status != partial_content) file.clear();  // it sends the whole
    is_too_long = std::ssize(piece) > bytes - file.size();
    if (is_too_long) return false;
    file.append(piece);
    progress.show(file.size());
    return true;
  });
  if (is_too_long) {
    file.clear();
    response.problem = detail::format("the server sent more than the {} bytes that it promised", bytes);
    response.may_pass = request.first_byte > 0;
  } else if (response.problem.empty() && file.size() < bytes) {
    response.problem = detail::format("the server stopped after {} of {} bytes", file.size(), bytes);
    response.may_pass = true;
  }
  return response;
}

}  // namespace

HubAnswer look_up(const HubSettings& settings, const HubAddress& address, bool persists) {
  const HttpRequest request{
      .url = url_of(settings, address), .token = settings.token, .patience = settings.look_up_patience};
  for (int failures = 1;; ++failures) {
    const HttpResponse response = http_head(request, "x-linked-size");
    if (!persists || !waits_to_try_again(settings, response, failures)) return interpret(response);
  }
}

void complete_download(const HubSettings& settings, const HubAddress& address, const HubAnswer& answer,
                       const fs::path& partial) {
  // Each try starts at the Hub, since the address of its storage expires.
  const HttpRequest request{
      .url = url_of(settings, address), .token = settings.token, .patience = settings.download_patience};
  const std::string subject = detail::format("{} of {}", readable(address.file), address.id);
  GrowingFile file{partial};
  check_room(partial.parent_path(), {.bytes = answer.bytes - file.size(), .largest_file = answer.bytes});
  Progress progress{settings.shows_progress, subject, answer.bytes};

  // What an earlier run left may be spoilt, so a wrong digest earns one fresh start.
  for (int round = 0; round < 2; ++round) {
    std::int64_t furthest = file.size();
    for (int failures = 0; file.size() < answer.bytes;) {
      const HttpResponse response = fetch_rest(request, answer.bytes, file, progress);
      if (file.size() == answer.bytes) break;
      failures = file.size() > furthest ? 1 : failures + 1;
      furthest = std::max(furthest, file.size());
      if (!waits_to_try_again(settings, response, failures)) {
        fail<InputError>("cannot download {}: {}; run again to go on from the {} that have arrived", subject,
                         response.problem, describe_bytes(file.size()));
      }
    }
    file.sync();
    if (digest_of(partial, answer.etag) == answer.etag) return;
    file.clear();
  }
  fail<InputError>("cannot download {}: twice it did not have the digest {}; a proxy or mirror may be changing it",
                   subject, answer.etag);
}

}  // namespace renshu::detail
