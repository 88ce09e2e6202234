#!/usr/bin/env python3
"""Times each what-if command on `busy` at two sizes, from starting the program to its exit."""

from __future__ import annotations

import argparse
import json
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
ZONE = "topology.kubernetes.io/zone"
WORKLOAD_LINE = re.compile(r'{"apiVersion":"apps/v1","kind":"(Deployment|DaemonSet)"')

COMMANDS = {
    "`place`": "place busy.json",
    "`place --drain` of a zone": f"place busy.json --drain {ZONE}=a",
    "`size`, with a node of no pool": "size busy.json --node-template plain.json",
    "`size`, with a node of one pool": "size busy.json --node-template pooled.json",
    "`capacity`, one Deployment of 500m": "capacity busy.json --workload small.json",
    "`capacity`, a mix of 500m and 2 cpu": "capacity busy.json --workload small.json --workload large.json",
    "`check` of a chart": "check busy.json --apply chart.json",
    "`check` of a DaemonSet on every node": "check busy.json --apply daemon.json",
    "`survive`, each zone": f"survive busy.json --each {ZONE}",
    "`survive`, each node": "survive busy.json --each node",
    "`upgrade`, by pool": "upgrade busy.json --by pool",
    "`explain`": "explain busy.json --pod agent-0-x0",
    "`compare` of two": "compare busy.json --config default --config packing.yaml",
    "`place --report`": "place busy.json --report plan.html",
}


def deployment(name: str, replicas: int, cpu: str, memory: str) -> dict[str, Any]:
    container = {"resources": {"requests": {"cpu": cpu, "memory": memory}}}
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}}
    return {"kind": "Deployment", "metadata": {"name": name}, "spec": {"replicas": replicas, "template": template}}


def node(labels: dict[str, str]) -> dict[str, Any]:
    allocatable = {"cpu": 32, "memory": "128Gi", "pods": 110}
    return {"kind": "Node", "metadata": {"name": "new", "labels": labels}, "status": {"allocatable": allocatable}}


def with_new_image(workload: dict[str, Any]) -> dict[str, Any]:
    workload["spec"]["template"]["spec"]["containers"][0]["image"] += ":2"
    return workload


def chart(objects: list[dict[str, Any]]) -> list[dict[str, Any]]:
    own = [each for each in objects if each["kind"] == "Deployment" and each["metadata"]["namespace"] == "team-1"]
    hook: dict[str, Any] = deployment("migrate", 1, "500m", "1Gi") | {"kind": "Job"}
    hook["metadata"]["annotations"] = {"helm.sh/hook": "pre-upgrade"}
    return [*map(with_new_image, own[:10]), deployment("db", 3, "1", "4Gi") | {"kind": "StatefulSet"}, hook]


def write_inputs(stowage: Path, nodes: int, folder: Path) -> None:
    with (folder / "busy.json").open("wb") as cluster:
        subprocess.run([stowage, "generate", "busy", f"--nodes={nodes}"], stdout=cluster, check=True)
    (folder / "packing.yaml").write_text((ROOT / "examples/bin-packing.yaml").read_text())
    with (folder / "busy.json").open() as lines:
        workloads = [json.loads(line.strip(",\n")) for line in lines if WORKLOAD_LINE.match(line)]
    for name, contents in {
        "chart": chart(workloads),
        "daemon": with_new_image(next(each for each in workloads if each["kind"] == "DaemonSet")),
        "plain": node({ZONE: "a"}),
        "pooled": node({ZONE: "a", "pool": "p0"}),
        "small": deployment("small", 3, "500m", "1Gi"),
        "large": deployment("large", 1, "2", "8Gi"),
    }.items():
        (folder / f"{name}.json").write_text(json.dumps(contents))


def time_once(stowage: Path, command: str, folder: Path) -> float:
    started = time.monotonic()
    done = subprocess.run([stowage, *command.split()], cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode > 1:
        raise SystemExit(done.stderr)
    return time.monotonic() - started


def measure(stowage: Path, nodes: int, repeat: int) -> dict[str, float]:
    """The commands take turns, so that a slow spell of the machine does not fall on one of them."""
    with tempfile.TemporaryDirectory() as name:
        write_inputs(stowage, nodes, Path(name))
        rounds = [{label: time_once(stowage, COMMANDS[label], Path(name)) for label in COMMANDS} for _ in range(repeat)]
    return {label: statistics.median(each[label] for each in rounds) for label in COMMANDS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stowage", type=Path, default=ROOT / "build/stowage")
    parser.add_argument("--nodes", type=int, default=5000, help="of the larger cluster; the smaller has a tenth")
    parser.add_argument("--repeat", type=int, default=5, help="runs of each; the median counts")
    options = parser.parse_args()

    few, many = max(1, options.nodes // 10), options.nodes
    small, large = (measure(options.stowage.resolve(), nodes, options.repeat) for nodes in (few, many))
    print(f"| Command | Seconds at {many:,} nodes | Time ÷ `place`'s time | Time ÷ its time at {few:,} nodes |")
    print("|---|--:|--:|--:|")
    for label, seconds in large.items():
        print(f"| {label} | {seconds:.2f} | {seconds / large['`place`']:.2f} | {seconds / small[label]:.1f} |")


if __name__ == "__main__":
    main()
