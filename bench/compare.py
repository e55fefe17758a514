"""Times renshu-bench and its PyTorch twin in turns, so that a machine whose speed drifts treats both alike."""

import argparse
import ctypes.util
import json
import os
import platform
import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

BENCH = Path(__file__).resolve().parent
MINIMUM_PAIRS = 5
AVX2_ALONE = {"DNNL_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}

Result = dict[str, Any]


@dataclass(frozen=True)
class Contender:
    name: str
    command: Sequence[str]
    environment: Mapping[str, str] = field(default_factory=dict)

    def measure(self) -> Result:
        launch = time.monotonic()
        try:
            output = subprocess.check_output(self.command, env={**os.environ, **self.environment})
            result: Result = json.loads(output)
        except subprocess.CalledProcessError as error:
            sys.exit(f"{shlex.join(self.command)}: exited with status {error.returncode}")
        except (OSError, json.JSONDecodeError) as error:
            sys.exit(f"{shlex.join(self.command)}: {error}")
        # The loader only warns about a library that it cannot preload.
        if "LD_PRELOAD" in self.environment and not result["tcmalloc"]:
            sys.exit(f"{self.command[0]} did not load tcmalloc, so this would not be PyTorch's best")
        if "first_step_at" in result:  # a session has no steps
            result["first_step_s"] = result["first_step_at"] - launch
        return result


def find_tcmalloc() -> str:
    library = ctypes.util.find_library("tcmalloc_minimal") or ctypes.util.find_library("tcmalloc")
    if library is None:
        sys.exit(
            "PyTorch's best needs tcmalloc. Install libtcmalloc-minimal4 (libtcmalloc-minimal4t64 after Debian 12),"
            " or ask for --mode default."
        )
    return library


def make_contenders(options: argparse.Namespace) -> list[Contender]:
    """Renshu, and then all that it is compared with."""
    shared = [options.workload, "--json"]
    for name in ("steps", "warmup", "data", "vocab", "length", "device", "precision"):
        if (value := getattr(options, name)) is not None:
            shared += [f"--{name}", str(value)]
    threads = ["--threads", str(options.threads)]
    limits = AVX2_ALONE if options.avx2 else {}
    renshu = [str(options.renshu_bench), *shared] + ["--avx2"] * options.avx2
    contenders = [Contender("Renshu", renshu + threads + ["--gemm-share"] * options.gemm_share, limits)]
    for mode in options.mode:
        peer = [options.python, str(BENCH / "peer.py"), *shared, *threads, "--mode", mode]
        preload = {"LD_PRELOAD": find_tcmalloc()} if mode != "default" and options.device == "cpu" else {}
        contenders.append(Contender(f"PyTorch, {mode}", peer + ["--compile"] * options.compile, limits | preload))
    if options.one_thread:
        contenders.append(Contender("Renshu, one thread", [*renshu, "--threads", "1"], limits))
    return contenders


def measure_round(contenders: Sequence[Contender], *, backwards: bool) -> list[Result]:
    step = -1 if backwards else 1
    return [contender.measure() for contender in contenders[::step]][::step]


def measure_pair(renshu: Contender, peer: Contender, *, renshu_first: bool) -> tuple[Result, Result]:
    ours, theirs = measure_round([renshu, peer], backwards=not renshu_first)
    return ours, theirs


def describe_hardware() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    # Arm kernels give no model name.
    model = next((line.split(":", 1)[1].strip() for line in lines if line.startswith("model name")), "unnamed CPU")
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return f"{model} ({platform.machine()}), {len(os.sched_getaffinity(0))} usable CPUs, {memory_gib:.0f} GiB"


def spread(values: Sequence[float]) -> str:
    return f"median {statistics.median(values):.3f}, range {min(values):.3f} to {max(values):.3f}"


def summarize(pairs: Sequence[tuple[Result, Result]], key: str, unit: str) -> str:
    ratios = [ours[key] / theirs[key] for ours, theirs in pairs]
    ours, theirs = (statistics.median(pair[side][key] for pair in pairs) for side in (0, 1))
    return f"{spread(ratios)} ({ours:.2f} {unit} against {theirs:.2f} {unit})"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", help="a name that both sides know, such as mlp")
    parser.add_argument("--python", default=sys.executable, help="the interpreter that has PyTorch (default: this one)")
    parser.add_argument("--renshu-bench", default=BENCH.parent / "build/release/bin/renshu-bench", metavar="PROGRAM")
    parser.add_argument("--pairs", type=int, default=7, help=f"at least {MINIMUM_PAIRS} (default: %(default)s)")
    parser.add_argument(
        "--mode",
        nargs="+",
        choices=("default", "best", "grouped"),
        default=["best"],
        help="PyTorch's, one or more (default: best); grouped is best with bert's rows batched by length",
    )
    parser.add_argument("--one-thread", action="store_true", help="also compare Renshu with itself on one thread")
    parser.add_argument("--gemm-share", action="store_true", help="also compare Renshu with a large matrix product")
    parser.add_argument("--avx2", action="store_true", help="keep both sides from using AVX-512")
    parser.add_argument("--compile", action="store_true", help="give PyTorch torch.compile too")
    parser.add_argument("--steps", type=int, help="timed steps per run")
    parser.add_argument("--warmup", type=int, help="untimed steps before them")
    parser.add_argument("--data", help="bert: a TSV file of sentences and labels")
    parser.add_argument("--vocab", help="bert: the vocab.txt for them")
    parser.add_argument("--length", type=int, help="bert: the tokens in every row")
    parser.add_argument("--device", default="cpu", help="cpu (the default), cuda or cuda:N")
    parser.add_argument("--precision", choices=("f32", "bf16"), default="f32")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)), help="default: all usable CPUs")
    options = parser.parse_args()
    if options.data and options.workload != "bert":
        parser.error("--data is for bert, since the peer reads no images")
    if options.pairs < MINIMUM_PAIRS:
        parser.error(f"fewer than {MINIMUM_PAIRS} pairs cannot tell a difference from drift")
    if "grouped" in options.mode and options.workload != "bert":
        parser.error("--mode grouped is for bert")
    return options


def main() -> None:
    options = parse_options()
    contenders = make_contenders(options)

    print("ms per step" + "".join(f"{contender.name:>20}" for contender in contenders), flush=True)
    rounds = []
    for number in range(1, options.pairs + 1):
        rounds.append(measure_round(contenders, backwards=number % 2 == 0))
        print(f"{number:11}" + "".join(f"{result['step_ms']:20.2f}" for result in rounds[-1]), flush=True)

    for place, contender in enumerate(contenders[1:], 1):
        pairs = [(results[0], results[place]) for results in rounds]
        print(f"\nRenshu / {contender.name}; below 1 favours the first")
        print(f"step time:    {summarize(pairs, 'step_ms', 'ms')}")
        print(f"peak memory:  {summarize(pairs, 'peak_rss_mb', 'MiB')}")
        print(f"first step:   {summarize(pairs, 'first_step_s', 's')}")
        if card := pairs[0][1].get("card"):
            print(f"card memory:  {summarize(pairs, 'peak_tensors_mb', 'MiB')}")
            print(f"card:         {card}")

    settings = [options.precision] + ["compiled"] * options.compile + ["AVX2"] * options.avx2
    print(f"\nworkload:     {options.workload} ({', '.join(settings)}), PyTorch {rounds[0][1]['torch']}")
    if options.gemm_share:
        ours = [results[0] for results in rounds]
        shares = [1000 * run["step_gflop"] / run["step_ms"] / run["gemm_gflops"] for run in ours]
        peak = statistics.median(run["gemm_gflops"] for run in ours)
        print(f"GEMM share:   {spread(shares)} ({ours[0]['step_gflop']:.2f} GFLOP a step; peak {peak:.0f} GFLOP/s)")
    print(f"threads:      {options.threads}")
    print(f"hardware:     {describe_hardware()}")


if __name__ == "__main__":
    main()
