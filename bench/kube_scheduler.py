"""Times the real kube-scheduler on a cluster."""

from __future__ import annotations

import copy
import json
import re
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from control_plane import LOOPBACK, ControlPlane, Json, KubeError, Server, free_ports, running
from etcd_store import KINDS

PROGRAMS = ("etcd", "kube-apiserver", "kube-scheduler")
STALL_SECONDS = 300


@dataclass(frozen=True)
class Timing:
    algorithm_seconds_per_attempt: float
    pods_per_second: float


@contextmanager
def stock_scheduler(programs: Path, server: Server, folder: Path, gates: str = "") -> Iterator[Server]:
    """The stock configuration, without the client's rate limit."""
    kubeconfig = server.write_kubeconfig(folder / "kubeconfig")
    config = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "leaderElection": {"leaderElect": False},
        "clientConnection": {"kubeconfig": str(kubeconfig), "qps": 100_000, "burst": 100_000},
    }
    (folder / "config.json").write_text(json.dumps(config))
    scheduler = Server(free_ports(1)[0], folder / "kube-scheduler.crt")
    flags = {
        "config": folder / "config.json",
        "feature-gates": gates,
        "bind-address": LOOPBACK,
        "secure-port": scheduler.port,
        "cert-dir": folder,
        "authorization-always-allow-paths": "/metrics",
    }
    with running(programs / "kube-scheduler", flags, folder, lambda: algorithm_totals(scheduler)):
        yield scheduler


def algorithm_totals(scheduler: Server) -> tuple[float, float]:
    """The attempts so far and their seconds, from the scheduler's own histogram."""
    pattern = r"^scheduler_scheduling_algorithm_duration_seconds_(count|sum) (\S+)$"
    totals = dict(re.findall(pattern, scheduler.get("/metrics"), re.MULTILINE))
    return float(totals.get("count", 0)), float(totals.get("sum", 0))


def without_kubelets(given: Json) -> Json:
    """No kubelet would finish deleting a victim, and no Service needs an address."""
    changes: dict[str, Json] = {
        "Pod": {"terminationGracePeriodSeconds": 0},
        "Service": {"type": "ClusterIP", "clusterIP": "None", "clusterIPs": ["None"]},
    }
    return given | {"spec": given["spec"] | changes[given["kind"]]} if given["kind"] in changes else given


def with_claims_made(objects: list[Json]) -> Iterator[Json]:
    """No controller runs that would make each pod's ResourceClaims from their templates."""
    templates = {
        (each["metadata"].get("namespace"), each["metadata"]["name"]): each["spec"]["spec"]
        for each in objects
        if each["kind"] == "ResourceClaimTemplate"
    }
    for each in objects:
        has_claims = each["kind"] == "Pod" and "resourceClaims" in each["spec"]
        if has_claims and "resourceClaimStatuses" not in each.get("status", {}):
            each = copy.deepcopy(each)
            pod, namespace = each["metadata"]["name"], each["metadata"].get("namespace")
            for entry in each["spec"]["resourceClaims"]:
                if spec := templates.get((namespace, entry.get("resourceClaimTemplateName"))):
                    entry["resourceClaimName"] = name = f"{pod}-{entry['name']}"
                    del entry["resourceClaimTemplateName"]
                    metadata = {"name": name, "namespace": namespace or "default"}
                    yield {"kind": "ResourceClaim", "metadata": metadata, "spec": spec}
        yield each


def check_served(server: Server, objects: list[Json]) -> None:
    """The API server adds a few objects of its own, so it may have more."""
    for kind, count in Counter(each["kind"] for each in objects).items():
        page = json.loads(server.get(f"{KINDS[kind].list_path}?limit=1"))
        served = len(page["items"]) + page["metadata"].get("remainingItemCount", 0)
        if served < count:
            raise KubeError(f"the API server has {served} of the {count} objects of kind {kind}")


def measure(programs: Path, objects: list[Json], most_attempts: int | None = None) -> Timing:
    """Fills the queue, starts the scheduler, and waits until it has made as many attempts as there are pods."""
    pending = sum(each["kind"] == "Pod" and not each["spec"].get("nodeName") for each in objects)
    if pending == 0:
        raise KubeError("there are no pending Pod objects; kube-scheduler does not expand workloads")
    stored = [without_kubelets(each) for each in with_claims_made(objects)]
    with tempfile.TemporaryDirectory() as name, ControlPlane(programs, Path(name), stored=stored) as plane:
        check_served(plane.server, stored)
        with stock_scheduler(programs, plane.server, plane.folder) as scheduler:
            attempts = seconds = 0.0
            started = progressed = time.monotonic()
            while attempts < min(pending, most_attempts or pending):
                time.sleep(0.5 if attempts else 0.05)
                before, (attempts, seconds) = attempts, algorithm_totals(scheduler)
                now = time.monotonic()
                started = started if attempts else now
                progressed = now if attempts > before else progressed
                if now - progressed > STALL_SECONDS:
                    raise KubeError(f"kube-scheduler stopped after {attempts:.0f} of {pending} pods")
            return Timing(seconds / attempts, attempts / (time.monotonic() - started))


def version(programs: Path) -> str:
    output = subprocess.run([programs / "kube-scheduler", "--version"], capture_output=True, text=True, check=True)
    found = re.search(r"v\d+\.\d+\.\d+", output.stdout)
    return found.group() if found else output.stdout.strip()
