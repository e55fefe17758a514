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
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

BENCH = Path(__file__).resolve().parent
MINIMUM_PAIRS = 5

Result = dict[str, Any]


@dataclass(frozen=True)
class Contender:
    command: Sequence[str]
    environment: Mapping[str, str] = field(default_factory=dict)

    def measure(self) -> Result:
        try:
            output = subprocess.check_output(self.command, env={**os.environ, **self.environment})
            result: Result = json.loads(output)
        except subprocess.CalledProcessError as error:
            sys.exit(f"{shlex.join(self.command)}: exited with status {error.returncode}")
        except (OSError, json.JSONDecodeError) as error:
            sys.exit(f"{shlex.join(self.command)}: {error}")
        return result


def find_tcmalloc() -> str:
    library = ctypes.util.find_library("tcmalloc_minimal") or ctypes.util.find_library("tcmalloc")
    if library is None:
        sys.exit(
            "PyTorch's best needs tcmalloc. Install libtcmalloc-minimal4 (libtcmalloc-minimal4t64 after Debian 12),"
            " or ask for --mode default."
        )
    return library


def make_contenders(options: argparse.Namespace) -> tuple[Contender, Contender]:
    shared = [options.workload, "--json"]
    for name in ("steps", "warmup", "threads", "data", "vocab", "length", "device", "precision"):
        if (value := getattr(options, name)) is not None:
            shared += [f"--{name}", str(value)]
    peer = [options.python, str(BENCH / "peer.py"), *shared, "--mode", options.mode]
    if options.compile:
        peer.append("--compile")
    preload = {"LD_PRELOAD": find_tcmalloc()} if options.wants_tcmalloc else {}
    return Contender([str(options.renshu_bench), *shared]), Contender(peer, preload)


def measure_pair(renshu: Contender, peer: Contender, *, renshu_first: bool) -> tuple[Result, Result]:
    if renshu_first:
        return renshu.measure(), peer.measure()
    theirs = peer.measure()
    return renshu.measure(), theirs


def describe_hardware() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    # Arm kernels give no model name.
    model = next((line.split(":", 1)[1].strip() for line in lines if line.startswith("model name")), "unnamed CPU")
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return f"{model} ({platform.machine()}), {len(os.sched_getaffinity(0))} usable CPUs, {memory_gib:.0f} GiB"


def summarize(pairs: Sequence[tuple[Result, Result]], key: str, unit: str) -> str:
    ratios = [ours[key] / theirs[key] for ours, theirs in pairs]
    ours, theirs = (statistics.median(pair[side][key] for pair in pairs) for side in (0, 1))
    return (
        f"median {statistics.median(ratios):.3f}, range {min(ratios):.3f} to {max(ratios):.3f}"
        f" ({ours:.1f} {unit} against {theirs:.1f} {unit})"
    )


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", help="a name that both sides know, such as mlp")
    parser.add_argument("--python", default=sys.executable, help="the interpreter that has PyTorch (default: this one)")
    parser.add_argument("--renshu-bench", default=BENCH.parent / "build/release/bin/renshu-bench", metavar="PROGRAM")
    parser.add_argument("--pairs", type=int, default=7, help=f"at least {MINIMUM_PAIRS} (default: %(default)s)")
    parser.add_argument("--mode", choices=("default", "best"), default="best", help="PyTorch's (default: %(default)s)")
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
        parser.error("--data is for bert, since the peer reads no pictures")
    if options.pairs < MINIMUM_PAIRS:
        parser.error(f"fewer than {MINIMUM_PAIRS} pairs cannot tell a difference from drift")
    options.wants_tcmalloc = options.mode == "best" and options.device == "cpu"
    return options


def main() -> None:
    options = parse_options()
    renshu, peer = make_contenders(options)

    print("pair  first    Renshu ms  PyTorch ms  ratio", flush=True)
    pairs = []
    for number in range(1, options.pairs + 1):
        renshu_first = number % 2 == 1
        ours, theirs = measure_pair(renshu, peer, renshu_first=renshu_first)
        # The loader only warns about a library that it cannot preload.
        if options.wants_tcmalloc and not theirs["tcmalloc"]:
            sys.exit(f"{options.python} did not load tcmalloc, so this would not be PyTorch's best")
        pairs.append((ours, theirs))
        first = "Renshu" if renshu_first else "PyTorch"
        our_ms, their_ms = ours["step_ms"], theirs["step_ms"]
        print(f"{number:4}  {first:7}  {our_ms:9.2f}  {their_ms:10.2f}  {our_ms / their_ms:5.3f}", flush=True)

    settings = f"{options.mode}, {options.precision}" + (", compiled" if options.compile else "")
    print(f"\n{options.workload}: Renshu / PyTorch {pairs[0][1]['torch']} ({settings}); below 1 favours Renshu")
    print(f"step time:    {summarize(pairs, 'step_ms', 'ms')}")
    print(f"peak memory:  {summarize(pairs, 'peak_rss_mb', 'MB')}")
    if card := pairs[0][1].get("card"):
        print(f"card memory:  {summarize(pairs, 'peak_tensors_mb', 'MB')}")
        print(f"card:         {card}")
    print(f"threads:      {options.threads}")
    print(f"hardware:     {describe_hardware()}")


if __name__ == "__main__":
    main()
