"""Exports a model of each built-in kind, and gives the file to onnx.checker, ONNX Runtime, OpenCV and onnxsim."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import cv2
import numpy as np
import onnx
import onnxruntime
import onnxsim
from numpy.typing import NDArray

TOLERANCE = 1e-4

Array: TypeAlias = NDArray[np.generic]
Feeds: TypeAlias = Mapping[str, Array]


@dataclass(frozen=True)
class Case:
    feeds: Feeds
    logits: Array


@dataclass(frozen=True)
class Verdict:
    nodes: int
    simplified_nodes: int
    runtime_error: float
    opencv_error: float | None

    @property
    def passes(self) -> bool:
        return self.runtime_error <= TOLERANCE and (self.opencv_error is None or self.opencv_error <= TOLERANCE)


def read_case(file: Path) -> Case:
    arrays = dict(np.load(file))
    logits = arrays.pop("logits")
    return Case(arrays, logits)


def largest_error(run: Callable[[Feeds], Array], cases: list[Case]) -> float:
    """The absolute difference, or its share of the largest logit where that is below 1."""
    errors = []
    for case in cases:
        found = run(case.feeds)
        if found.shape != case.logits.shape:
            return float("inf")
        errors.append(np.abs(np.subtract(found, case.logits)).max() / min(1, np.abs(case.logits).max()))
    return float(np.max(errors))


def opencv_runner(file: Path) -> Callable[[Feeds], Array]:
    network = cv2.dnn.readNetFromONNX(str(file))

    def run(feeds: Feeds) -> Array:
        network.setInput(np.ascontiguousarray(feeds["pixel_values"]))
        return np.asarray(network.forward())

    return run


def judge(program: Path, folder: Path) -> Verdict:
    file = folder / "model.onnx"
    subprocess.run([program, "export", folder / "model", "--onnx", file, "-q"], check=True, stdout=subprocess.DEVNULL)
    onnx.checker.check_model(file, full_check=True)
    cases = [read_case(path) for path in sorted(folder.glob("case*.npz"))]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(file, options)
    model = onnx.load(file)
    # That pass adds nodes, for the reshaping around each product of a transformer, which would hide what is removed.
    simplified, _ = onnxsim.simplify(model, skipped_optimizers=["fuse_matmul_add_bias_into_gemm_batched"])
    return Verdict(
        nodes=len(model.graph.node),
        simplified_nodes=sum(node.op_type != "Constant" for node in simplified.graph.node),
        runtime_error=largest_error(lambda feeds: session.run(None, feeds)[0], cases),
        opencv_error=largest_error(opencv_runner(file), cases) if "pixel_values" in cases[0].feeds else None,
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=Path("build/release/bin"), help="where the programs are")
    parser.add_argument("--width", type=float, default=0.25, help="of the networks; 1 is their usual size")
    parser.add_argument("--only", default="*", help="a pattern of the models to check")
    parser.add_argument("--keep", type=Path, help="a folder for the models, which are made only if it is missing")
    arguments = parser.parse_args()

    print(f"onnx {onnx.__version__}, ONNX Runtime {onnxruntime.__version__}, OpenCV {cv2.__version__}")
    print(f"{'model':32}{'nodes':>6}{'onnxsim':>8}{'runtime':>9}{'OpenCV':>9}")
    with tempfile.TemporaryDirectory() as scratch:
        out = arguments.keep or Path(scratch) / "models"
        if not out.exists():
            subprocess.run([arguments.bin / "renshu-export-cases", out, str(arguments.width)], check=True)
        verdicts = []
        for folder in sorted(out.glob(arguments.only)):
            verdict = judge(arguments.bin / "renshu", folder)
            opencv = "" if verdict.opencv_error is None else f"{verdict.opencv_error:.1e}"
            figures = f"{verdict.nodes:6}{verdict.simplified_nodes:8}{verdict.runtime_error:9.1e}{opencv:>9}"
            print(f"{folder.name:32}{figures}{'' if verdict.passes else '  FAILS'}", flush=True)
            verdicts.append(verdict)
    print(f"{sum(verdict.passes for verdict in verdicts)} of {len(verdicts)} are within {TOLERANCE}")
    return 0 if verdicts and all(verdict.passes for verdict in verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
