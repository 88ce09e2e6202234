"""Clusters for the tests of `survive` and `upgrade`."""

import json
import random
import unittest

from program import listing, run

ZONE, HOST = "topology.kubernetes.io/zone", "kubernetes.io/hostname"


def made(kind, name, namespace="shop", labels=None, **fields):
    metadata = {"name": name, "labels": labels or {}} | ({"namespace": namespace} if namespace else {})
    return {"kind": kind, "metadata": metadata, **fields}


def machine(name, cpu=4, zone="a", pool="p", **spec):
    labels = {HOST: name, ZONE: zone, "pool": pool}
    return made("Node", name, None, labels, spec=spec, status={"allocatable": {"cpu": cpu, "pods": 110}})


def asking(cpu, **spec):
    return {"containers": [{"name": "main", "image": "app", "resources": {"requests": {"cpu": cpu}}}], **spec}


def app(name, nodes, cpu=1, kind="ReplicaSet", missing=0, options=None, **spec):
    """A workload, and a running pod on each of the nodes."""
    labels, version = {"app": name}, "batch/v1" if kind == "Job" else "apps/v1"
    template = {"metadata": {"labels": labels}, "spec": asking(cpu, **spec)}
    size = {"parallelism" if kind == "Job" else "replicas": len(nodes) + missing} if kind != "DaemonSet" else {}
    objects = [
        made(kind, name, spec={"selector": {"matchLabels": labels}, "template": template, **size, **(options or {})})
    ]
    for number, node in enumerate(nodes):
        pod = made("Pod", f"{name}-{number}", labels=labels, spec=asking(cpu, **spec) | {"nodeName": node})
        pod["metadata"]["ownerReferences"] = [{"apiVersion": version, "kind": kind, "name": name, "controller": True}]
        objects.append(pod | {"status": {"phase": "Running"}})
    return objects


def guard(name, of=None, **spec):
    return made("PodDisruptionBudget", name, spec={"selector": {"matchLabels": {"app": of or name}}, **spec})


def disk(claim, key, value):
    """A bound claim, and its volume, which only the nodes with this label can reach."""
    terms = [{"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}]
    sized = {"accessModes": ["ReadWriteOnce"], "storageClassName": "disk"}
    volume = sized | {
        "capacity": {"storage": "1Gi"},
        "claimRef": {"namespace": "shop", "name": claim},
        "csi": {"driver": "csi.example.com", "volumeHandle": claim},
        "nodeAffinity": {"required": {"nodeSelectorTerms": terms}},
    }
    wanted = sized | {"volumeName": f"pv-{claim}", "resources": {"requests": {"storage": "1Gi"}}}
    bound = made("PersistentVolumeClaim", claim, spec=wanted, status={"phase": "Bound"})
    bound["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
    return [made("PersistentVolume", f"pv-{claim}", None, spec=volume), bound]


def mounting(claim):
    return {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]}


def random_rules(dice, name):
    peers = {"labelSelector": {"matchLabels": {"app": name}}}
    term = peers | {"topologyKey": dice.choice((HOST, ZONE))}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": [term]}
    spread = term | {"maxSkew": dice.randint(1, 2), "whenUnsatisfiable": "DoNotSchedule"}
    claim = {"accessModes": ["ReadWriteOnce"], "storageClassName": "disk", "resources": {"requests": {"storage": 1}}}
    rules = (
        {"nodeSelector": {"pool": dice.choice("pq")}},
        {"affinity": {dice.choice(("podAntiAffinity", "podAntiAffinity", "podAffinity")): required}},
        {"topologySpreadConstraints": [spread]},
        {"tolerations": [{"operator": "Exists"} | dice.choice(({}, {"effect": "NoExecute", "tolerationSeconds": 9}))]},
        {"volumes": [{"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": claim}}}]},
    )
    return {"priority": dice.choice((0, 0, 10, 100))} | {
        key: value for rule in rules if dice.random() < 0.2 for key, value in rule.items()
    }


def random_cluster(seed, with_pending=True):
    """Nearly full, with a little of every rule that an outage or a drain can meet."""
    dice = random.Random(seed)
    nodes = [machine(f"n{i}", dice.choice((4, 6, 9)), dice.choice("abc"), dice.choice("pq")) for i in range(6)]
    room = {each["metadata"]["name"]: each["status"]["allocatable"]["cpu"] - 1 for each in nodes}
    objects = [*nodes, *app("agent", list(room), "500m", "DaemonSet", priority=1000)]
    objects.append(
        made("StorageClass", "disk", None, provisioner="csi.example.com", volumeBindingMode="WaitForFirstConsumer")
    )
    for name in (f"app{i}" for i in range(dice.randint(3, 8))):
        cpu, hosts = dice.randint(1, 2), []
        for node in dice.choices(list(room), k=dice.randint(1, 4)):
            if room[node] >= cpu:
                room[node] -= cpu
                hosts.append(node)
        kind = dice.choice(("ReplicaSet",) * 6 + ("StatefulSet", "Job"))
        options = {"backoffLimit": dice.choice((1, 9))} if kind == "Job" else {}
        rules = random_rules(dice, name)
        if hosts and "volumes" not in rules and dice.random() < 0.15:
            zone = nodes[int(hosts[0][1:])]["metadata"]["labels"][ZONE]
            objects += disk(name, *dice.choice(((ZONE, zone), (HOST, hosts[0]))))
            rules |= mounting(name)
        workload, *pods = app(name, hosts, cpu, kind, dice.choice((0, 0, 0, 2)) * with_pending, options, **rules)
        objects += pods if dice.random() < 0.1 else [workload, *pods]
        if dice.random() < 0.4:
            objects.append(guard(name, **dice.choice(({"maxUnavailable": 1}, {"minAvailable": "50%"}))))
    if dice.random() < 0.3:
        objects.append(made("ResourceQuota", "cpu", spec={"hard": {"requests.cpu": dice.randint(15, 30)}}))
    if dice.random() < 0.3 and with_pending:
        objects.append(made("Pod", "waiting", spec=asking(dice.choice((2, 99)), priority=50)))
    return objects


class QuestionTest(unittest.TestCase):
    def ask(self, objects, *arguments):
        """The answer in JSON, which the exit status must agree with."""
        status, output, errors = run(arguments[0], "-", "-ojson", *arguments[1:], stdin=listing(*objects))
        self.assertIn(status, (0, 1), errors)
        answer = json.loads(output)
        self.assertEqual(answer.get("passes", not status), not status)
        return answer
