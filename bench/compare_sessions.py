"""Times a Session and ONNX Runtime in turns on the same files and feeds. It needs numpy and onnxruntime."""

import argparse
import os
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
from compare import BENCH, MINIMUM_PAIRS, Contender, describe_hardware, measure_pair, summarize

IMAGE_SIDE = 224
TOKENS = 128


def save_feeds(graph: Path, batch: int, file: Path) -> None:
    """Random images, or random tokens without padding."""
    random = np.random.default_rng(0)
    feeds = {}
    for value in onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"]).get_inputs():
        if value.type == "tensor(float)":
            feeds[value.name] = random.standard_normal((batch, 3, IMAGE_SIDE, IMAGE_SIDE), dtype=np.float32)
        elif value.name == "input_ids":
            feeds[value.name] = random.integers(1000, 20000, (batch, TOKENS))
        else:
            feeds[value.name] = np.full((batch, TOKENS), int(value.name == "attention_mask"))
    np.savez(file, **feeds)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphs", type=Path, nargs="+", help="ONNX files with a free batch axis")
    parser.add_argument("--program", default=BENCH.parent / "build/release/bin/renshu-session-bench")
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 16], help="default: %(default)s")
    parser.add_argument("--pairs", type=int, default=MINIMUM_PAIRS, help="at least %(default)s")
    parser.add_argument("--seconds", type=float, default=1.5, help="of timed runs in each turn (default: %(default)s)")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)), help="default: all usable CPUs")
    options = parser.parse_args()
    if options.pairs < MINIMUM_PAIRS:
        parser.error(f"fewer than {MINIMUM_PAIRS} pairs cannot tell a difference from drift")
    return options


def main() -> None:
    options = parse_options()
    print(f"Renshu / ONNX Runtime {onnxruntime.__version__}; below 1 favours Renshu")
    medians = []
    with tempfile.TemporaryDirectory() as folder:
        feeds = Path(folder) / "feeds.npz"
        for graph in options.graphs:
            for batch in options.batches:
                save_feeds(graph, batch, feeds)
                shared = [str(graph), str(feeds), str(options.threads), str(options.seconds)]
                renshu = Contender("Renshu", [str(options.program), *shared])
                peer = Contender("ONNX Runtime", [sys.executable, str(BENCH / "peer_session.py"), *shared])
                pairs = [measure_pair(renshu, peer, renshu_first=turn % 2 == 0) for turn in range(options.pairs)]
                medians.append(statistics.median(ours["run_ms"] / theirs["run_ms"] for ours, theirs in pairs))
                print(f"{graph.name}, batch {batch}: {summarize(pairs, 'run_ms', 'ms')}", flush=True)
    print(f"geometric mean: {statistics.geometric_mean(medians):.3f}")
    print(f"threads:        {options.threads}")
    print(f"hardware:       {describe_hardware()}")


if __name__ == "__main__":
    main()
