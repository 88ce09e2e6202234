"""Input for the tests of queues, and the plans that are made for it."""

import json
from collections import Counter

from program import listing, run

GPU = "nvidia.com/gpu"
QUEUE_NAME = "kueue.x-k8s.io/queue-name"


def thing(api_version, kind, name, **spec):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec}


def host(name, cpu=100, labels=None, taints=(), **more):
    allocatable = {"cpu": cpu, "memory": "1Ti", "pods": 110, **more}
    metadata = {"name": name, "labels": {"kubernetes.io/hostname": name, **(labels or {})}}
    return {"kind": "Node", "metadata": metadata, "spec": {"taints": taints}, "status": {"allocatable": allocatable}}


def template(requests, labels=None, annotations=None, **spec):
    """A number stands for so much cpu."""
    requests = requests if isinstance(requests, dict) else {"cpu": requests}
    metadata = {"labels": dict(labels or {}), "annotations": dict(annotations or {})}
    return {"metadata": metadata, "spec": {"containers": [{"resources": {"requests": requests}}], **spec}}


def task(name, requests=1, labels=None, annotations=None, **spec):
    made = {"kind": "Pod", **template(requests, labels, annotations, **spec)}
    made["metadata"]["name"] = name
    return made


def batch(name, count, requests=1, labels=None, annotations=None, **spec):
    return thing("batch/v1", "Job", name, parallelism=count, template=template(requests, labels, annotations, **spec))


def owner_of(pod):
    return pod.rsplit("-", 1)[0]


class Plan:
    """The engine's, once the verifier has passed it and the reference scheduler has made the same."""

    def __init__(self, *objects, flags=()):
        def place(backend):
            text = listing(*objects)
            status, out, errors = run("place", "-", "-ojson", "--verify", f"--backend={backend}", *flags, stdin=text)
            assert status in (0, 1), errors
            return json.loads(out)

        self.json, reference = place("cpu"), place("reference")
        for part in "decisions", "queues", "clusterQueues":
            assert self.json.get(part) == reference.get(part), (self.json.get(part), reference.get(part))
        decisions = {each["pod"].split("/")[1]: each for each in self.json["decisions"]}
        self.nodes = {name: each["node"] for name, each in decisions.items() if "node" in each}
        self.placed = Counter(map(owner_of, self.nodes))
        self.reasons = {owner_of(name): each["reason"] for name, each in decisions.items() if "node" not in each}
        victims = [victim for each in decisions.values() for victim in each.get("victims", [])]
        self.victims = sorted(each.split("/")[1] for each in victims)
        self.evicted = Counter(map(owner_of, self.victims))
        self.warnings = json.dumps(self.json["warnings"])
