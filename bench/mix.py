#!/usr/bin/env python3
"""Runs `size --minimize cost` on the pods of `fleet`, with no nodes to start from and an invented catalog."""

from __future__ import annotations

import argparse
import json
import random
import tempfile
import time
from pathlib import Path

from running_stowage import ROOT, Json, output_of

CORES = (2, 4, 8, 16, 32, 48, 64, 96, 128, 192)
POOLS = 10


def catalog(types: int, seed: int) -> str:
    """Families of ten sizes. As in the clouds, a family has one ratio of memory to cpu, and one price for each core."""
    draw = random.Random(seed)
    rows = []
    for family in range(-(-types // len(CORES))):
        ratio = (4, 2, 8)[family % 3]
        rate = (0.032 + 0.004 * ratio) * draw.uniform(1, 1.5)
        rows += [f"f{family}-{cores},{cores},{cores * ratio},{cores * rate:.4f}" for cores in CORES]
    return "\n".join(["InstanceType,vCPUs,MemoryGiB,Price", *rows[:types], ""])


def node_pool(number: int) -> Json:
    """With the labels and the taint of one of `fleet`'s pools."""
    zones = {"key": "topology.kubernetes.io/zone", "operator": "In", "values": ["z0", "z1", "z2"]}
    taints = [{"key": "dedicated", "value": "p9", "effect": "NoSchedule"}] if number == POOLS - 1 else []
    node = {"metadata": {"labels": {"pool": f"p{number}"}}, "spec": {"requirements": [zones], "taints": taints}}
    metadata = {"name": f"p{number}"}
    return {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": metadata, "spec": {"template": node}}


def write_inputs(stowage: Path, pods: int, types: int, seed: int, has_pools: bool, folder: Path) -> None:
    fleet = json.loads(output_of(stowage, "generate", "fleet", "--nodes=1", f"--pods={pods}", f"--seed={seed}"))
    workloads = [each for each in fleet["items"] if each["kind"] != "Node"]
    for each in [] if has_pools else workloads:
        each["spec"]["template"]["spec"].pop("nodeSelector", None)
    (folder / "pods.json").write_text(json.dumps({"kind": "List", "items": workloads}))
    pools = [node_pool(number) for number in range(POOLS if has_pools else 1)]
    (folder / "pools.json").write_text(json.dumps({"kind": "List", "items": pools}))
    (folder / "catalog.csv").write_text(catalog(types, seed))


def measure(stowage: Path, pods: int, types: int, seed: int, has_pools: bool) -> str:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(stowage, pods, types, seed, has_pools, folder)
        flags = ["--minimize=cost", f"--catalog={folder}/catalog.csv", "--reserved=cpu=110m,memory=1Gi", "-ojson"]
        started = time.monotonic()
        answer = json.loads(output_of(stowage, "size", folder, *flags))
        seconds = f"{time.monotonic() - started:.1f}" + (", the time limit" if answer["hitTimeLimit"] else "")
    above = answer["cost"] / answer["bound"] - 1
    return (
        f"| {POOLS if has_pools else 1} | {seed} | {pods:,} | {types:,} | {answer['nodes']:,} "
        f"| {answer['cost']:,.2f} | {answer['bound']:,.2f} "
        f"| {above:.1%} | {answer['mixesRun']:,} | {seconds} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stowage", type=Path, default=ROOT / "build/stowage")
    parser.add_argument("--pods", type=int, default=10_000)
    parser.add_argument("--types", type=int, default=1000)
    parser.add_argument("--seeds", type=int, default=3, help="each gives other pods and other prices")
    options = parser.parse_args()
    print("| Pools | Seed | Pods | Instance types | Nodes | Cost | Bound | Above the bound | Mixes run | Seconds |")
    print("|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|")
    for has_pools in (True, False):
        for seed in range(1, options.seeds + 1):
            print(measure(options.stowage, options.pods, options.types, seed, has_pools))


if __name__ == "__main__":
    main()
