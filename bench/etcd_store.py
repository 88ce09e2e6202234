"""Writes a cluster straight into etcd, for an API server that is yet to start.

That is far quicker than a request for each object, and keeps the status of running pods, which creating them would
clear. The API server fills in defaults as it reads the objects, but does not validate them.
"""

from __future__ import annotations

import base64
import http.client
import json
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

# Within etcd's default limits for one transaction.
MOST_WRITES, MOST_BYTES = 128, 500_000


@dataclass(frozen=True)
class Kind:
    api_version: str
    resource: str
    is_namespaced: bool = True
    other_folder: str | None = None

    @property
    def list_path(self) -> str:
        return f"/{'apis' if '/' in self.api_version else 'api'}/{self.api_version}/{self.resource}"


KINDS = {
    "DaemonSet": Kind("apps/v1", "daemonsets"),
    "DeviceClass": Kind("resource.k8s.io/v1", "deviceclasses", False),
    "Node": Kind("v1", "nodes", False, "minions"),
    "PersistentVolume": Kind("v1", "persistentvolumes", False),
    "PersistentVolumeClaim": Kind("v1", "persistentvolumeclaims"),
    "Pod": Kind("v1", "pods"),
    "PodDisruptionBudget": Kind("policy/v1", "poddisruptionbudgets"),
    "PriorityClass": Kind("scheduling.k8s.io/v1", "priorityclasses", False),
    "ReplicaSet": Kind("apps/v1", "replicasets"),
    "ResourceClaim": Kind("resource.k8s.io/v1", "resourceclaims"),
    "ResourceClaimTemplate": Kind("resource.k8s.io/v1", "resourceclaimtemplates"),
    "ResourceSlice": Kind("resource.k8s.io/v1", "resourceslices", False),
    "Service": Kind("v1", "services", True, "services/specs"),
    "StatefulSet": Kind("apps/v1", "statefulsets"),
}


def write_request(index: int, given: Json) -> tuple[Json, int]:
    """The request that stores an object, and the object's size."""
    kind = KINDS[given["kind"]]
    metadata = {"uid": f"uid-{index}", "creationTimestamp": "2026-01-01T00:00:00Z", **given["metadata"]}
    metadata.pop("resourceVersion", None)
    parts = ["/registry", kind.other_folder or kind.resource]
    if kind.is_namespaced:
        parts.append(metadata.setdefault("namespace", "default"))
    key = "/".join([*parts, metadata["name"]]).encode()
    value = json.dumps(given | {"apiVersion": kind.api_version, "metadata": metadata}, separators=(",", ":")).encode()
    return {"request_put": {"key": base64.b64encode(key).decode(), "value": base64.b64encode(value).decode()}}, len(
        value
    )


def transactions(objects: list[Json]) -> Iterator[list[Json]]:
    writes: list[Json] = []
    total_bytes = 0
    for index, each in enumerate(objects):
        request, size = write_request(index, each)
        writes.append(request)
        total_bytes += size
        if len(writes) == MOST_WRITES or total_bytes > MOST_BYTES or index + 1 == len(objects):
            yield writes
            writes, total_bytes = [], 0


def store(host: str, port: int, objects: list[Json]) -> None:
    """Raises ValueError for an unknown kind, or if etcd refuses."""
    if unknown := {each["kind"] for each in objects} - KINDS.keys():
        raise ValueError(f"cannot load {', '.join(sorted(unknown))}; only {', '.join(KINDS)}")
    with closing(http.client.HTTPConnection(host, port, timeout=120)) as connection:
        for writes in transactions(objects):
            connection.request("POST", "/v3/kv/txn", json.dumps({"success": writes}).encode())
            response = connection.getresponse()
            text = response.read().decode()
            if response.status != 200:
                raise ValueError(f"etcd refused the objects: {response.status} {text[:500]}")
