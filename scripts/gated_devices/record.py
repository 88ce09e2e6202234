#!/usr/bin/env python3
"""Writes tests/recordings/devices-gated: makes the clusters, and asks kube-scheduler with the device gates on.

RECORDER is the folder of the recorder that made the other recordings, which holds the package `oracle`. It is only
read. It needs PyYAML, and etcd, kube-apiserver and kube-scheduler in $KUBE_BIN (see scripts/install-kube).
"""

import argparse
import gzip
import importlib
import json
import sys
from pathlib import Path
from typing import Any

from cluster import Json
from directed import DIRECTED
from mixed import MIXED

RECORDINGS = Path(__file__).resolve().parents[2] / "tests/recordings/devices-gated"
GATES = ("DRAPartitionableDevices", "DRAConsumableCapacity", "DRADeviceTaints", "DRAExtendedResource")
GATE_FLAG = "--feature-gates=" + ",".join(f"{gate}=true" for gate in GATES)
FLAGS = {
    "kube-apiserver": [GATE_FLAG, "--runtime-config=resource.k8s.io/v1alpha3=true"],
    "kube-scheduler": [GATE_FLAG],
}
EXTENDED_CLAIM = "<extended-resources>"  # The scheduler's own name for it, which no claim of a pod can have.


def read_claims(api: Any, key: str) -> Json:
    """What the scheduler wrote for a bound pod, without the parts that it draws at random."""
    namespace, name = key.split("/")
    pod = json.loads(api.request("GET", f"/api/v1/namespaces/{namespace}/pods/{name}"))
    entries = pod["spec"].get("resourceClaims", []) + pod["status"].get("resourceClaimStatuses", [])
    names = {entry["name"]: entry.get("resourceClaimName") for entry in entries}
    written: Json = {"allocations": {}}
    if extended := pod["status"].get("extendedResourceClaimStatus"):
        names[EXTENDED_CLAIM] = extended["resourceClaimName"]
        written["requestMappings"] = sorted(extended["requestMappings"], key=lambda each: each["requestName"])
    for own_name, claim in names.items():
        path = f"/apis/resource.k8s.io/v1/namespaces/{namespace}/resourceclaims/{claim}"
        allocation = json.loads(api.request("GET", path))["status"]["allocation"]
        for result in allocation["devices"]["results"]:
            if "shareID" in result:
                result["shareID"] = "random"
        if own_name == EXTENDED_CLAIM:
            allocation["devices"]["results"].sort(key=lambda result: result["request"])
        written["allocations"][own_name] = allocation
    return written


def list_devices(written: Json) -> list[Json]:
    fields = ("request", "driver", "pool", "device")
    return [
        {"claim": claim, **dict(zip(fields, row, strict=True))}
        for claim, allocation in written["allocations"].items()
        for row in sorted([result[field] for field in fields] for result in allocation["devices"]["results"])
    ]


def load_recorder(folder: Path) -> tuple[Any, Any]:
    """Gives the recorder's modules `control_plane` and `record`, with the gates on and DeviceTaintRule known."""
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(folder))
    modules: list[Any] = [importlib.import_module(f"oracle.{name}") for name in ("case", "control_plane", "record")]
    case, control_plane, record = modules
    case.RESOURCES["DeviceTaintRule"] = case.Resource("/apis/resource.k8s.io/v1alpha3", "devicetaintrules", False)
    case.ETCD_DIRECTORIES.append("devicetaintrules")
    run_child = control_plane.run_child

    def run_with_gates(name: str, arguments: list[str], *rest: Any) -> Any:
        return run_child(name, arguments + FLAGS.get(name, []), *rest)

    control_plane.run_child = record.run_child = run_with_gates
    return control_plane, record


def lines(items: list[Json]) -> str:
    return "[\n" + ",\n".join(json.dumps(item, separators=(",", ":")) for item in items) + "\n]"


def write(path: Path, text: str) -> None:
    path.write_bytes(gzip.compress(text.encode(), mtime=0))


def main() -> None:
    cases = DIRECTED | MIXED
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recorder", type=Path, metavar="RECORDER")
    parser.add_argument("cases", nargs="*", default=list(cases), metavar="CASE", help="default: all of them")
    args = parser.parse_args()
    if unknown := set(args.cases) - set(cases):
        parser.error(f"there is no case {min(unknown)}")
    control_plane, record = load_recorder(args.recorder)
    with control_plane.control_plane(watch_cache=False) as plane:
        for name in args.cases:
            folder, cluster = RECORDINGS / name, cases[name]()
            folder.mkdir(parents=True, exist_ok=True)
            write(folder / "cluster.json.gz", f'{{"apiVersion":"v1","kind":"List","items":{lines(cluster.objects)}}}\n')
            if cluster.config:
                (folder / "config.yaml").write_text(cluster.config)
            decisions, _ = record.record(plane, folder)
            claims = []
            for decision in decisions:
                if "node" in decision:
                    claims.append({"pod": decision["pod"], **read_claims(plane.api, decision["pod"])})
                    decision["devices"] = list_devices(claims[-1])
            write(folder / "expected.json.gz", record.format_expected(decisions))
            write(folder / "allocations.json.gz", lines(claims) + "\n")
            print(f"{name}: {len(claims)} of {len(decisions)} pods placed", flush=True)


if __name__ == "__main__":
    main()
