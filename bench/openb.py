#!/usr/bin/env python3
"""Repeats the experiment of "Beware of Fragmentation" (Weng et al., USENIX ATC 2023) on Alibaba's openb trace.

Pods arrive in random order until they ask for 130% of the GPUs, and none leaves. Prints, as Markdown, the percentage
of the GPUs that each policy allocates. The trace is cluster-trace-gpu-v2023/csv in github.com/alibaba/clusterdata.
"""

from __future__ import annotations

import argparse
import csv
import gzip
import json
import random
import statistics
import subprocess
import tempfile
from pathlib import Path

from running_stowage import ROOT, Json

Row = dict[str, str]

PREFIX = "alibabacloud.com/"
DEMAND = 1.3
POLICIES = ("fgd", "best-fit")
# From the expected results of github.com/hkust-adsl/kubernetes-scheduler-simulator, by policy.
PUBLISHED = {
    "default": (95.39, 93.08),
    "gpushare100": (86.90, 85.01),
    "gpuspec33": (94.55, 93.09),
    "multigpu50": (97.18, 95.74),
    "cpu250": (93.41, 91.45),
}


def read_rows(folder: Path, name: str) -> list[Row]:
    plain, packed = folder / f"{name}.csv", folder / f"{name}.csv.gz"
    if not plain.exists() and not packed.exists():
        raise SystemExit(f"openb.py: {folder} has neither {plain.name} nor {packed.name}")
    data = plain.read_bytes() if plain.exists() else gzip.decompress(packed.read_bytes())
    return list(csv.DictReader(data.decode("utf-8-sig").splitlines()))


def milli_of(pod: Row) -> int:
    return int(pod["num_gpu"]) * int(pod["gpu_milli"])


def arrivals(pods: list[Row], most_milli: float, dice: random.Random) -> list[Row]:
    """The pods shuffled, with random draws added, or random pods dropped, to come to the demand."""
    queue = dice.sample(pods, len(pods))
    milli = sum(map(milli_of, queue))
    if milli > most_milli:
        while milli > most_milli:
            milli -= milli_of(queue.pop())
        return queue
    while (milli := milli + milli_of(drawn := dice.choice(pods))) <= most_milli:
        queue.append(drawn)
    return queue


def amounts_of(row: Row) -> Json:
    return {"cpu": f"{row['cpu_milli']}m", "memory": f"{row['memory_mib']}Mi"}


def node_of(number: int, row: Row) -> Json:
    """The number leads its name, and so breaks ties."""
    metadata = {"name": f"{number:05}-{row['sn']}", "labels": {f"{PREFIX}gpu-card-model": row["model"]}}
    allocatable = {**amounts_of(row), "pods": "1001", f"{PREFIX}gpu-count": row["gpu"]}
    return {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": {"allocatable": allocatable}}


def pod_of(number: int, row: Row) -> Json:
    metadata: Json = {"name": f"{number:05}-{row['name']}"}
    if milli_of(row) > 0:
        asked = {"gpu-count": row["num_gpu"], "gpu-milli": row["gpu_milli"], "gpu-card-model": row.get("gpu_spec")}
        metadata["annotations"] = {PREFIX + key: value for key, value in asked.items() if value}
    spec = {"containers": [{"name": "main", "resources": {"requests": amounts_of(row)}}]}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def write_cluster(nodes: list[Row], pods: list[Row], seed: int, path: Path) -> None:
    dice = random.Random(seed)
    items = [node_of(number, row) for number, row in enumerate(dice.sample(nodes, len(nodes)))]
    queue = arrivals(pods, DEMAND * 1000 * sum(int(row["gpu"]) for row in nodes), dice)
    items += [pod_of(number, row) for number, row in enumerate(queue)]
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}), encoding="utf-8")


def summary_of(stowage: Path, cluster: Path, policy: str) -> Json:
    command = [str(stowage), "place", str(cluster), f"--gpu-policy={policy}", "--threads=1", "--output=json"]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if done.returncode not in (0, 1):
        raise subprocess.CalledProcessError(done.returncode, command)
    summary: Json = json.loads(done.stdout)["summary"]
    return summary


def row_for(name: str, policy: str, runs: list[Json]) -> str:
    allocated = statistics.mean(100 * run["gpus"]["allocated"] / run["gpus"]["total"] for run in runs)
    published = f"{PUBLISHED[name][POLICIES.index(policy)]:.2f}" if name in PUBLISHED else ""
    pods = statistics.mean(run["pods"] for run in runs)
    seconds = statistics.median(run["seconds"]["schedule"] for run in runs)
    return (
        f"| `{name}` | `{policy}` | {pods:,.0f} | {allocated:.2f} | {published} | {seconds:.3f} "
        f"| {1e6 * seconds / pods:.0f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="with the trace's CSV files, which may be gzipped")
    parser.add_argument("--stowage", type=Path, default=ROOT / "build/stowage", metavar="PROGRAM")
    parser.add_argument("--lists", default=",".join(PUBLISHED), metavar="NAME,...", help="default: %(default)s")
    parser.add_argument("--seeds", type=int, default=10, metavar="N", help="runs to take a mean of (default: 10)")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the clusters there, as LIST-SEED.json")
    args = parser.parse_args()
    if args.seeds < 1:
        parser.error("--seeds must be at least 1")

    nodes = read_rows(args.folder, "openb_node_list_gpu_node")
    lists = {name: read_rows(args.folder, f"openb_pod_list_{name}") for name in args.lists.split(",")}
    print("| Pod list | Policy | Pods | GPUs allocated, % | Published | Seconds | µs a pod |")
    print("|---|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for name, pods in lists.items():
            clusters = [folder / f"{name}-{seed}.json" for seed in range(args.seeds)]
            for seed, cluster in enumerate(clusters):
                write_cluster(nodes, pods, seed, cluster)
            for policy in POLICIES:
                runs = [summary_of(args.stowage, cluster, policy) for cluster in clusters]
                print(row_for(name, policy, runs), flush=True)


if __name__ == "__main__":
    main()
