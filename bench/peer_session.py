"""Times ONNX Runtime as renshu-session-bench times a Session, and takes the same arguments."""

import json
import statistics
import sys
import time

import numpy as np
import onnxruntime

WARM_UP_RUNS = 2
FEWEST_RUNS = 3


def main() -> None:
    graph, feeds_file, threads, seconds = sys.argv[1:]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(threads)
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    feeds = dict(np.load(feeds_file))

    for _ in range(WARM_UP_RUNS):
        session.run(None, feeds)
    times: list[float] = []
    while sum(times) < float(seconds) or len(times) < FEWEST_RUNS:
        start = time.perf_counter()
        session.run(None, feeds)
        times.append(time.perf_counter() - start)
    print(json.dumps({"run_ms": 1000 * statistics.median(times)}))


if __name__ == "__main__":
    main()
