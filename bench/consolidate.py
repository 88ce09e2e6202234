#!/usr/bin/env python3
"""Compares `stowage consolidate` with a greedy baseline on `busy --half`, and times it against `place`."""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from greedy_consolidation import Greedy
from questions import ROOT, time_once

SIZES = (8, 16, 32)
REPLACING = "--prices prices.csv --catalog catalog.csv"


def write_inputs(stowage: Path, nodes: int, folder: Path) -> None:
    with (folder / "half.json").open("wb") as cluster:
        subprocess.run([stowage, "generate", "busy", "--half", f"--nodes={nodes}"], stdout=cluster, check=True)
    rows = [f"c{cpu},{cpu},{4 * cpu},{cpu}\n" for cpu in (*SIZES, 64)]
    (folder / "prices.csv").write_text("InstanceType,vCPUs,MemoryGiB,Price\n" + "".join(rows))
    (folder / "catalog.csv").write_text("InstanceType,vCPUs,MemoryGiB,Price\n" + "".join(rows[:-1]))


def ask(stowage: Path, flags: str, folder: Path) -> Any:
    command: list[str | Path] = [stowage, "consolidate", "half.json", "-ojson", *flags.split()]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode > 1:
        raise SystemExit(done.stderr)
    return json.loads(done.stdout)


def compare(stowage: Path, nodes: int, folder: Path) -> None:
    write_inputs(stowage, nodes, folder)
    objects = json.loads((folder / "half.json").read_text())["items"]
    start = Greedy(objects, ()).nodes
    requested = sum(node.held for node in start) / 1000
    print(f"At {nodes:,} nodes there are {sum(node.cpu for node in start):,} cpu, and pods request {requested:,.0f}.\n")
    print("| Moves | Who | Cpu left | Lower bound | Nodes removed | Added | Evictions | Moves that would strand pods |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for moves, flags, sizes in (("Removing", "", ()), ("Replacing", REPLACING, SIZES)):
        plan = ask(stowage, flags, folder)
        cost, counts = plan["cost"], f"{len(plan['remove']):,} | {len(plan['add']):,} | {plan['evictions']:,}"
        print(f"| {moves} | `consolidate` | {cost['after']:,.0f} | {cost['bound']:,.0f} | {counts} | |")
        greedy = Greedy(objects, sizes).run()
        counts = f"{greedy.removed:,} | {greedy.added:,} | {greedy.evictions:,} | {greedy.stranding_moves:,}"
        print(f"| | Greedy baseline | {sum(node.cpu for node in greedy.nodes):,} | | {counts} |")


def time_against_place(stowage: Path, nodes: int, repeat: int, folder: Path) -> None:
    write_inputs(stowage, nodes, folder)
    commands = ("place half.json", "consolidate half.json")
    rounds = [[time_once(stowage, command, folder) for command in commands] for _ in range(repeat)]
    place, consolidate = map(statistics.median, zip(*rounds, strict=True))
    print(
        f"\nAt {nodes:,} nodes, removing takes {consolidate:.1f} seconds, or {consolidate / place:.1f} times `place`."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stowage", type=Path, default=ROOT / "build/stowage")
    parser.add_argument("--nodes", type=int, default=5000, help="for the time; the comparison has a tenth")
    parser.add_argument("--repeat", type=int, default=3, help="timed runs; the median counts")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        compare(options.stowage.resolve(), max(1, options.nodes // 10), Path(name))
        time_against_place(options.stowage.resolve(), options.nodes, options.repeat, Path(name))


if __name__ == "__main__":
    main()
