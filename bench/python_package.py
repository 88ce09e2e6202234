#!/usr/bin/env python3
"""Times `stowage.place` against the program. The package is the one in the program's build folder."""

from __future__ import annotations

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from running_stowage import ROOT, generate


def time_program(program: Path, cluster: Path) -> float:
    with cluster.with_name("plan.json").open("wb") as output:
        start = time.perf_counter()
        status = subprocess.run([program, "place", cluster, "-o", "json"], stdout=output).returncode
    if status not in (0, 1):
        sys.exit(status)
    return time.perf_counter() - start


def time_package(cluster: Path) -> list[float]:
    """Until the plan is there, until its columns are too, and until the end of a loop over it."""
    import stowage

    start = time.perf_counter()
    plan = stowage.place(cluster)
    times = [time.perf_counter() - start]
    plan.decisions.columns()
    times.append(time.perf_counter() - start)
    assert sum(decision.node is not None for decision in plan.decisions) == plan.summary.placed
    return [*times, time.perf_counter() - start]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stowage", type=Path, default=ROOT / "build/stowage", metavar="PROGRAM")
    parser.add_argument("--pods", type=int, default=1_000_000)
    parser.add_argument("--repeat", type=int, default=3)
    args = parser.parse_args()
    sys.path.insert(0, str(args.stowage.parent / "python"))

    print("| Workload | Nodes | Pods | The program, s | `stowage.place` ÷ that | With its columns | With a loop |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for workload, nodes in (("fleet", args.pods), ("fleet", max(1, args.pods // 20))):
        with tempfile.TemporaryDirectory() as folder:
            sizes = f"--nodes={nodes}", f"--pods={args.pods}"
            cluster = generate(args.stowage, Path(folder, "cluster.json"), workload, *sizes)
            rounds = [[time_program(args.stowage, cluster), *time_package(cluster)] for _ in range(args.repeat)]
        program, *others = map(statistics.median, zip(*rounds, strict=True))
        ratios = " | ".join(f"{each / program:.2f}" for each in others)
        print(f"| `{workload}` | {nodes:,} | {args.pods:,} | {program:.2f} | {ratios} |")


if __name__ == "__main__":
    main()
