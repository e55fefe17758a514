#include "vision/data/file_facts.hpp"

#include <atomic>
#include <chrono>
#include <exception>

#include <renshu/core/files.hpp>
#include <renshu/core/interruption.hpp>
#include <renshu/core/log.hpp>

#include "backend/cpu/parallel.hpp"
#include "core/format.hpp"
#include "core/thread_budget.hpp"
#include "data/table/cell_text.hpp"
#include "data/table/problems.hpp"
#include "io/readable_text.hpp"
#include "vision/data/facts_cache.hpp"
#include "vision/data/folders.hpp"

namespace renshu::detail {
namespace {

FileFacts decoded_facts(const FileRole& role) {
  const auto& [file, is_mask] = role;
  try {
    const std::string bytes = read_file(file);
    const DecodedImage image = decode(bytes, file, is_mask ? Decoding::labels : Decoding::check);
    FileFacts facts{.info = image.info, .census = is_mask ? census_of(image) : MaskCensus{}};
    if (facts.census.size() == 1 && has_uneven_alpha(bytes, image.info.format)) {
      return {.fault =
                  "the mask is drawn in its alpha channel alone, which is not read; save that channel as a grey image"};
    }
    return facts;
  } catch (const UnusableFile& error) {
    return {.fault = error.problem().cause};
  } catch (const InputError& error) {
    return {.fault = cause_of(error)};
  }
}

struct Job {
  const FileRole* role;
  FileFacts* facts;
  std::optional<FileStamp> stamp{};
  bool is_decoded = false;
  std::exception_ptr error{};
};

/// Files differ in size, so each thread takes the next when it is free.
void run_all(std::span<Job> jobs, const FactsCache& cache) {
  std::atomic<std::size_t> next{0};
  const auto work = [&](std::int64_t /*first*/, std::int64_t /*end*/) {
    const SingleThreadScope single;
    for (std::size_t index = next++; index < jobs.size(); index = next++) {
      Job& job = jobs[index];
      try {
        job.stamp = stamp_of(job.role->first);
        const FileFacts* known = job.stamp ? cache.find(*job.role, *job.stamp) : nullptr;
        job.is_decoded = known == nullptr;
        *job.facts = known ? *known : decoded_facts(*job.role);
      } catch (...) {
        job.error = std::current_exception();
      }
    }
  };
  backend::cpu::parallel_for({.count = std::ssize(jobs), .item_size = backend::cpu::elements_per_thread}, work);
}

}  // namespace

void examine_files(FactsOfFiles& files, const std::filesystem::path& folder) {
  using Clock = std::chrono::steady_clock;
  constexpr auto report_interval = std::chrono::seconds{20};
  const std::size_t round_size = 64 * static_cast<std::size_t>(kernel_threads());
  std::vector<Job> jobs;
  for (auto& [role, facts] : files) jobs.push_back({&role, &facts});

  FactsCache cache{folder};
  std::int64_t decoded = 0;
  Clock::time_point last_report = Clock::now();
  for (std::size_t done = 0; done < jobs.size(); done += round_size) {
    // On a cloud drive this may take an hour, which an interruption should not lose.
    if (interruption_requested() || Clock::now() - last_report > report_interval) {
      cache.save();
      throw_if_interrupted();
      log_message(LogLevel::info, "data",
                  detail::format("checked {} of {}", with_commas(static_cast<std::int64_t>(done)),
                                 counted(std::ssize(jobs), "file")));
      last_report = Clock::now();
    }
    const std::span<Job> round = std::span{jobs}.subspan(done, std::min(round_size, jobs.size() - done));
    run_all(round, cache);
    for (const Job& job : round) {
      if (job.error) std::rethrow_exception(job.error);
      if (!job.is_decoded) continue;
      ++decoded;
      if (job.stamp && job.facts->fault.empty()) cache.add(*job.role, *job.stamp, *job.facts);
    }
  }
  cache.save();
  log_message(LogLevel::debug, "io", detail::format("decoded {} of {} files to check them", decoded, jobs.size()));
}

}  // namespace renshu::detail
