#!/usr/bin/env python3
"""Measures growth and the largest sizes, on the cpu backend and on cuda if there is a GPU, and prints a table."""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
from pathlib import Path

BASE = ("fleet", 30_000, 30_000)
TENFOLD = {"pods": ("fleet", 30_000, 300_000), "nodes": ("fleet", 300_000, 30_000)}
LARGEST = [
    ("fleet", 100_000, 100_000),
    ("singletons", 100_000, 100_000),
    ("one-class", 1_000_000, 1_000_000),
    ("fleet", 1_000_000, 1_000_000),
]
PHASES = ("classing", "packing", "transfer", "kernels", "merge")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stowage", default=str(Path(__file__).parent.parent / "build/stowage"), metavar="PROGRAM")
    parser.add_argument("--repeat", type=int, default=3, metavar="N", help="runs of each (default: 3)")
    args = parser.parse_args()

    print(f"| Workload | Nodes | Pods | Backend | Seconds | {' | '.join(map(str.title, PHASES))} | Engine MB |")
    print("|---|--:|--:|---|" + "--:|" * (len(PHASES) + 2), flush=True)
    seconds: dict[str, dict[tuple[str, int, int], float]] = {}
    for case in (BASE, *TENFOLD.values(), *LARGEST):
        name, nodes, pods = case
        flags = [f"--nodes={nodes}", f"--pods={pods}", f"--repeat={args.repeat}", "--output=json"]
        done = subprocess.run([args.stowage, "bench", name, *flags], stdout=subprocess.PIPE, check=False)
        if done.returncode != 0:
            return done.returncode
        report = json.loads(done.stdout)
        for result in report["results"]:
            seconds.setdefault(result["backend"], {})[case] = result["seconds"]["schedule"]
            times = " | ".join(f"{result['seconds'][phase]:.2f}" for phase in ("schedule", *PHASES))
            megabytes = result["engine_bytes"] / 1e6
            print(f"| `{name}` | {nodes:,} | {pods:,} | {result['backend']} | {times} | {megabytes:.0f} |", flush=True)

    machine = report["machine"]
    print(f"\n{machine['cores']} cores of {machine['cpu']}; GPU: {machine['gpu'] or 'none'}.")
    for backend, by_case in seconds.items():
        for what, case in TENFOLD.items():
            print(f"On {backend}, ten times the {what} take {by_case[case] / by_case[BASE]:.1f} times as long.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
