#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <optional>

#include <CLI/CLI.hpp>
#include <hwy/targets.h>

#include <renshu/core/threads.hpp>
#include <renshu/tensor/precision.hpp>

#include "arithmetic_rate.hpp"
#include "workloads.hpp"

namespace {

/// Both libraries choose their instructions at their first use.
void hold_to_avx2() {
  ::setenv("DNNL_MAX_CPU_ISA", "AVX2", 1);  // NOLINT(concurrency-mt-unsafe): there is no other thread yet
  hwy::DisableTargets(HWY_AVX2 - 1);        // better targets have lower bits
}

}  // namespace

int main(int argc, char** argv) try {
  std::string name;
  std::optional<std::int64_t> steps;
  std::optional<std::int64_t> warmup;
  std::string device = "cpu";
  renshu::bench::DataSource source;
  int threads = 0;
  std::string precision = "f32";
  bool avx2 = false;
  bool gemm_share = false;
  bool json = false;

  CLI::App program{"Times one training step of a workload.", "renshu-bench"};
  program.add_option("NAME", name, "The workload")->required()->check(CLI::IsMember(renshu::bench::workloads()));
  program.add_option("--device", device, "cpu (the default), cuda or cuda:N");
  program.add_option("--steps", steps, "Timed steps (default: the workload's)")->check(CLI::Range(1, 10'000'000));
  program.add_option("--warmup", warmup, "Untimed steps before them")->check(CLI::Range(0, 10'000'000));
  CLI::Option* data =
      program.add_option("--data", source.data, "bert: a table of sentences; deeplab: images and masks");
  program.add_option("--vocab", source.vocab, "bert: the vocab.txt for them")->needs(data);
  program.add_option("--length", source.length, "bert: the tokens in every row")
      ->excludes(data)
      ->check(CLI::Range(1, 512));
  program.add_option("--threads", threads, "Threads to compute with (default: the cores allowed)");
  program.add_option("--precision", precision, "Of the products (default: f32)")
      ->check(CLI::IsMember({"f32", "bf16", "fp16"}));
  program.add_flag("!--no-sync-batch-norm", source.sync_batch_norm, "Under mpirun, normalize each rank's part alone");
  program.add_flag("--avx2", avx2, "Do not use AVX-512");
  program.add_flag("--gemm-share", gemm_share, "Afterwards count a step's FLOPs, and time a large matrix product");
  program.add_flag("--json", json, "Print one JSON object");
  try {
    program.parse(argc, argv);
    if (name == "bert" && source.data.empty() != source.vocab.empty())
      throw CLI::ValidationError{"--data needs --vocab"};
    if (name != "bert" && (!source.vocab.empty() || source.length > 0))
      throw CLI::ValidationError{"--vocab and --length are for bert"};
    if (name != "bert" && name != "deeplab" && !source.data.empty())
      throw CLI::ValidationError{"--data is for bert and deeplab"};
  } catch (const CLI::ParseError& error) {
    return program.exit(error) == 0 ? 0 : 2;
  }

  if (avx2) hold_to_avx2();
  renshu::set_thread_count(threads);
  const renshu::PrecisionScope scope{renshu::parse_precision(precision)};
  const renshu::Communicator ranks = renshu::Communicator::world();
  const bool takes_own_card = device == "cuda" && ranks.size() > 1 && ranks.device() != renshu::Device::cpu();
  source.device = takes_own_card ? ranks.device() : renshu::Device{device};
  const renshu::bench::Workload& workload = renshu::bench::workloads().at(name);
  const renshu::StandardUpdater updater = workload.build(source);
  const auto [step_ms, peak_rss_mb, faults, tensors_mb, first_step_at] = renshu::bench::measure(
      updater, warmup.value_or(workload.warmup), steps.value_or(workload.steps), workload.cycle, source.device);
  const double gemm_gflops = gemm_share ? renshu::bench::gemm_gflops(source.device) : 0;
  const double step_gflop = gemm_share ? renshu::bench::step_gflop(updater, workload.cycle) : 0;
  if (!ranks.is_lead()) return 0;
  if (json) {
    std::printf(R"({"step_ms": %.4f, "peak_rss_mb": %.1f, "faults_per_step": %.2f, "peak_tensors_mb": %.1f)", step_ms,
                peak_rss_mb, faults, tensors_mb);
    if (gemm_share) std::printf(R"(, "step_gflop": %.4f, "gemm_gflops": %.1f)", step_gflop, gemm_gflops);
    std::printf(", \"first_step_at\": %.4f}\n", first_step_at);
  } else {
    std::printf("%s: %.2f ms per step, %.0f MiB at the peak, %.1f page faults per step\n", name.c_str(), step_ms,
                peak_rss_mb, faults);
    if (gemm_share) std::printf("%.0f GFLOP/s of a peak of %.0f\n", 1000 * step_gflop / step_ms, gemm_gflops);
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "renshu-bench: " << error.what() << '\n';
  return 1;
}
