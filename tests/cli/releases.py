"""Makes manifests for the tests of `check`, and seeded changes to them."""

import copy
import random

HOST = "kubernetes.io/hostname"


def host(name, cpu=4, **labels):
    amounts = {"cpu": str(cpu), "memory": "64Gi", "pods": "110"}
    metadata = {"name": name, "labels": {HOST: name, **labels}}
    return {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": {"allocatable": amounts}}


def pod_spec(cpu=1, image="app:1", **fields):
    return {"containers": [{"name": "main", "image": image, "resources": {"requests": {"cpu": str(cpu)}}}], **fields}


def workload(kind, name="web", replicas=None, cpu=1, image="app:1", pod=None, **spec):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod_spec(cpu, image, **(pod or {}))}
    if kind == "Job":
        template["spec"]["restartPolicy"] = "Never"
    else:
        spec["selector"] = {"matchLabels": {"app": name}}
    if replicas is not None:
        spec["parallelism" if kind == "Job" else "replicas"] = replicas
    version = "batch/v1" if kind == "Job" else "apps/v1"
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": {"template": template, **spec}}


def other(kind, name, **fields):
    return {"kind": kind, "metadata": {"name": name}, **fields}


def one_on_each_node(name="web"):
    term = {"topologyKey": HOST, "labelSelector": {"matchLabels": {"app": name}}}
    return {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}


def rolling(**fields):
    return {"type": "RollingUpdate", "rollingUpdate": fields}


def random_strategy(dice, kind):
    if kind == "Deployment":
        surge, unavailable = dice.choice([(0, 1), (1, 0), ("25%", "25%"), ("50%", "34%"), (0, "10%"), ("150%", 2)])
        return {
            "strategy": dice.choice([{"type": "Recreate"}, *[rolling(maxSurge=surge, maxUnavailable=unavailable)] * 5])
        }
    if kind == "StatefulSet":
        strategy = dice.choice(
            [{"type": "OnDelete"}, {"type": "RollingUpdate"}, rolling(partition=0), rolling(partition=2)]
        )
        return {"updateStrategy": strategy, "podManagementPolicy": dice.choice(["OrderedReady", "Parallel"])}
    surging = [rolling(maxSurge=surge, maxUnavailable=0) for surge in (1, "40%")]
    others = [rolling(maxUnavailable=1), rolling(maxUnavailable="40%"), {"type": "OnDelete"}]
    return {"updateStrategy": dice.choice(surging + others)}


class Case:
    """One workload that fits on three nodes of its own, in a namespace of its own, and a change to it."""

    def __init__(self, seed):
        dice = random.Random(seed)
        self.name = f"case{seed}"
        self.nodes = [host(f"{self.name}-{i}", dice.choice([2, 3, 4]), case=self.name) for i in range(3)]
        kind = dice.choice(["Deployment", "Deployment", "StatefulSet", "DaemonSet"])
        is_spread = kind != "DaemonSet" and dice.random() < 0.3
        pod = {"nodeSelector": {"case": self.name}, **(one_on_each_node() if is_spread else {})}
        replicas = None if kind == "DaemonSet" else dice.randint(2, 3 if is_spread else 5)
        self.before = workload(kind, replicas=replicas, pod=pod, **random_strategy(dice, kind))
        self.before["metadata"]["namespace"] = self.name
        self.quotas = []
        if dice.random() < 0.3:
            hard = {dice.choice(["pods", "requests.cpu"]): str((replicas or 3) + dice.randint(0, 1))}
            metadata = {"name": "quota", "namespace": self.name}
            self.quotas = [{"apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata, "spec": {"hard": hard}}]

        self.after = copy.deepcopy(self.before)
        spec = self.after["spec"]
        if replicas and dice.random() < 0.4:
            spec["replicas"] = replicas + dice.choice([-2, -1, 1, 2])
        if spec.get("replicas") == replicas or dice.random() < 0.7:
            spec["template"]["spec"] |= pod_spec(dice.choice([1, 1, 1, 2, 2, 5]), "app:2")
        if kind == "Deployment" and dice.random() < 0.1:
            spec["paused"] = True
