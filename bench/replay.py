#!/usr/bin/env python3
"""Measures what `stowage simulate` takes for each job, beside what `fleet` takes for each pod. Prints Markdown."""

from __future__ import annotations

import argparse
import json
import statistics
import tempfile
from pathlib import Path

from running_stowage import ROOT, bench, generate, output_of


def row_for(name: str, arguments: list[str | Path], args: argparse.Namespace, seconds_a_pod: float) -> str:
    command = [args.stowage, "simulate", *arguments, "--threads=1", "--output=json", "--no-jobs"]
    results = [json.loads(output_of(*command)) for _ in range(args.repeat)]
    jobs = results[0]["summary"]["jobs"]
    seconds = statistics.median(result["work"]["seconds"] for result in results)
    return (
        f"| {name} | {jobs:,} | {results[0]['work']['ordinaryRuns']:,} | {seconds:.2f} "
        f"| {1e6 * seconds / jobs:.1f} | {seconds / jobs / seconds_a_pod:.1f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stowage", type=Path, default=ROOT / "build/stowage", metavar="PROGRAM")
    parser.add_argument(
        "--swf", type=Path, metavar="FILE", help="a log in the Standard Workload Format, such as KTH-SP2"
    )
    parser.add_argument("--nodes", type=int, default=10_000, metavar="N", help="with 100 jobs for each")
    parser.add_argument("--repeat", type=int, default=3, metavar="N", help="runs to take a median of (default: 3)")
    args = parser.parse_args()

    fleet = bench(args.stowage, "fleet", "--backend=cpu", f"--nodes={max(args.nodes // 2, 1)}")["results"][0]
    seconds_a_pod = fleet["seconds"]["schedule"] / fleet["pods"]
    print(
        "| Replay | Jobs | Ordinary runs | Seconds | µs a job | A job ÷ a pod of `fleet` |\n|---|--:|--:|--:|--:|--:|"
    )
    for queueing in ("fcfs", "easy", "conservative") if args.swf else ():
        name = f"{args.swf.name.partition('.')[0]}, `{queueing}`"
        print(row_for(name, ["--trace", args.swf, "--queueing", queueing], args, seconds_a_pod), flush=True)

    with tempfile.TemporaryDirectory() as folder:
        packing = f"--config={ROOT / 'examples/bin-packing.yaml'}"
        for name, nodes, trace_flags, flags in (
            ("`kubernetes`", args.nodes, [], []),
            ("`kubernetes`, bin packing", args.nodes, [], [packing]),
            ("`easy`, bin packing", args.nodes, [], [packing, "--queueing=easy"]),
            ("bin packing, 5% may preempt", max(args.nodes // 10, 1), ["--urgent=5", "--load=100"], [packing]),
        ):
            cluster = generate(args.stowage, Path(folder, "nodes.json"), "gpu-nodes", f"--nodes={nodes}")
            trace = generate(args.stowage, Path(folder, "jobs.csv"), "gpu-jobs", f"--nodes={nodes}", *trace_flags)
            arguments: list[str | Path] = [cluster, "--trace", trace, *flags]
            print(row_for(f"{nodes:,} GPU nodes, {name}", arguments, args, seconds_a_pod), flush=True)


if __name__ == "__main__":
    main()
