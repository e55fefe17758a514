"""Times a workload on several one-thread ranks and on one, in turns. Each step has the same batch in all."""

import argparse

from compare import BENCH, MINIMUM_PAIRS, Contender, describe_hardware, measure_pair, summarize


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other arguments go to renshu-bench.")
    parser.add_argument("workload")
    parser.add_argument("--ranks", type=int, default=2, help="default: %(default)s")
    parser.add_argument("--pairs", type=int, default=MINIMUM_PAIRS, help="default: %(default)s")
    parser.add_argument("--renshu-bench", default=BENCH.parent / "build/release/bin/renshu-bench")
    options, others = parser.parse_known_args()

    command = [str(options.renshu_bench), options.workload, "--json", "--threads", "1", *others]
    launcher = ["mpirun", "-n", str(options.ranks), "--oversubscribe", "--bind-to", "none"]
    alone, together = Contender("one rank", command), Contender("several ranks", [*launcher, *command])
    pairs = [measure_pair(alone, together, renshu_first=turn % 2 == 0) for turn in range(options.pairs)]
    print(f"{options.workload}: the throughput of {options.ranks} ranks over that of one")
    print(f"speed-up:  {summarize(pairs, 'step_ms', 'ms')}")
    print(f"hardware:  {describe_hardware()}")


if __name__ == "__main__":
    main()
