#!/usr/bin/env python3
"""Runs stowage and the real kube-scheduler on the same inputs, and writes a table of ratios and a chart.

The Kubernetes programs come from conda-forge:

    micromamba create -p kube -c conda-forge kubernetes-server=1.34.3 etcd
    bench/compare.py --kube kube/bin --chart docs/speedup.svg
"""

from __future__ import annotations

import argparse
import gzip
import json
import math
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from html import escape
from pathlib import Path

import control_plane
import kube_scheduler
from running_stowage import ROOT, bench, generate, workload_names


@dataclass(frozen=True)
class Row:
    name: str
    nodes: int
    pods: int
    kube: kube_scheduler.Timing
    stowage_seconds: float
    machine: str

    @property
    def ratio(self) -> float:
        return self.kube.algorithm_seconds_per_attempt * self.pods / self.stowage_seconds


def compare(name: str, path: Path, args: argparse.Namespace) -> Row:
    data = path.read_bytes()
    objects = json.loads(gzip.decompress(data) if path.suffix == ".gz" else data)["items"]
    kube = kube_scheduler.measure(args.kube, objects, args.attempts)
    report = bench(args.stowage, path.resolve(), "--backend", args.backend, "--repeat", "5")
    result, machine = report["results"][0], report["machine"]
    device = machine["gpu"] if result["backend"] == "cuda" else f"{machine['cores']} cores of {machine['cpu']}"
    return Row(name, result["nodes"], result["pods"], kube, result["seconds"]["schedule"], device)


def table_line(row: Row) -> str:
    return (
        f"| `{row.name}` | {row.nodes:,} | {row.pods:,} | {row.kube.pods_per_second:,.0f} "
        f"| {1e6 * row.kube.algorithm_seconds_per_attempt:,.0f} | {1e6 * row.stowage_seconds / row.pods:.2f} "
        f"| {row.ratio:,.0f} |"
    )


def chart(rows: list[Row], version: str) -> str:
    """Bars of the ratios, on a white card so that it reads on a dark page too."""
    width, left, right, top, step = 760, 150, 70, 70, 24
    height = top + step * len(rows) + 34
    largest = max(row.ratio for row in rows)
    tick = 10 ** math.floor(math.log10(largest))
    scale = (width - left - right) / largest
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        'font-family="Helvetica, Arial, sans-serif" font-size="13" fill="#1f2328">',
        f'<rect width="{width}" height="{height}" rx="6" fill="#fff"/>',
        f'<text x="20" y="28" font-size="16" font-weight="bold">Times faster than kube-scheduler {escape(version)}'
        "</text>",
        f'<text x="20" y="48" fill="#59636e">Algorithm time for each pod, without the API server; stowage on '
        f"{escape(rows[0].machine)}</text>",
    ]
    for value in range(0, int(largest) + 1, max(1, tick)):
        x = left + value * scale
        parts.append(f'<path d="M{x:.1f} {top - 6}V{height - 32}" stroke="#d1d9e0"/>')
        parts.append(f'<text x="{x:.1f}" y="{height - 14}" text-anchor="middle" fill="#59636e">{value:,}</text>')
    for index, row in enumerate(rows):
        y, length = top + step * index, row.ratio * scale
        parts.append(f'<text x="{left - 10}" y="{y + 13}" text-anchor="end">{escape(row.name)}</text>')
        parts.append(f'<rect x="{left}" y="{y}" width="{length:.1f}" height="17" fill="#2a78b5"/>')
        parts.append(f'<text x="{left + length + 6:.1f}" y="{y + 13}">{row.ratio:,.0f}</text>')
    return "\n".join([*parts, "</svg>\n"])


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "inputs",
        nargs="*",
        metavar="WORKLOAD[:NODES]|[NAME=]FILE|all",
        help="a file is a JSON List, gzipped or not, of the kinds in etcd_store.py (default: all)",
    )
    parser.add_argument("--kube", type=Path, metavar="DIR", help="holds the Kubernetes programs (default: from PATH)")
    parser.add_argument("--stowage", default=str(ROOT / "build/stowage"), metavar="PROGRAM")
    parser.add_argument("--backend", default="cpu", choices=("cpu", "cuda"))
    parser.add_argument("--nodes", type=int, default=5000, help="for the workloads (default: 5000)")
    parser.add_argument("--attempts", type=int, metavar="N", help="stop kube-scheduler after N (default: one a pod)")
    parser.add_argument("--chart", type=Path, metavar="FILE.svg", help="where to write the chart")
    args = parser.parse_args()
    args.kube = args.kube or Path(shutil.which("kube-scheduler") or ".").parent
    if missing := [name for name in kube_scheduler.PROGRAMS if not (args.kube / name).exists()]:
        parser.error(f"cannot find {', '.join(missing)}; see --help")
    args.kube = args.kube.resolve()
    return args


def expanded(inputs: list[str], stowage: str) -> list[str]:
    """`all` leaves out the workloads whose objects kube-scheduler 1.34 does not know."""
    left_out = ("gangs", "nested-gangs", "gridengine", "queues")
    every = [name for name in workload_names(stowage) if name not in left_out]
    return [name for given in inputs or ["all"] for name in (every if given == "all" else [given])]


def input_file(given: str, scratch: Path, args: argparse.Namespace) -> tuple[str, Path]:
    name, _, file = given.rpartition("=")
    if name or Path(file).is_file():
        return name or file, Path(file)
    name, _, nodes = given.partition(":")
    return name, generate(args.stowage, scratch / "cluster.json", name, f"--nodes={nodes or args.nodes}", "--explicit")


def main() -> int:
    args = parse_arguments()
    print("| Workload | Nodes | Pods | kube-scheduler, pods/s | kube-scheduler, µs/pod | stowage, µs/pod | Speed-up |")
    print("|---|--:|--:|--:|--:|--:|--:|", flush=True)
    rows = []
    try:
        for given in expanded(args.inputs, args.stowage):
            with tempfile.TemporaryDirectory() as scratch:
                rows.append(compare(*input_file(given, Path(scratch), args), args))
            print(table_line(rows[-1]), flush=True)
            if args.chart:
                args.chart.write_text(chart(rows, kube_scheduler.version(args.kube)), encoding="utf-8")
    except (control_plane.KubeError, subprocess.CalledProcessError, OSError, ValueError) as error:
        print(f"compare.py: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
