"""A real API server under the RBAC of deploy/, and `stowage kube` on it."""

import dataclasses
import json
import os
import re
import subprocess
import tempfile
import time
import unittest
import urllib.error
import urllib.request
from pathlib import Path

from control_plane import ControlPlane, create
from program import ROOT, STOWAGE
from proxy import Proxy
from skips import require

PROGRAMS = Path(os.environ["STOWAGE_KUBE_PROGRAMS"])
PODS = "/api/v1/namespaces/default/pods"
EVENTS = "/apis/events.k8s.io/v1/namespaces/default/events"
LEASE = "/apis/coordination.k8s.io/v1/namespaces/stowage/leases/stowage"
IRREGULAR_PLURALS = {"QueuePolicy": "queuepolicies", "StorageClass": "storageclasses", "Topology": "topologies"}


def node(name, cpu=4, **labels):
    metadata = {"name": name, "labels": {"kubernetes.io/hostname": name, **labels}}
    amounts = {"cpu": str(cpu), "memory": "64Gi", "pods": "110"}
    return {"kind": "Node", "metadata": metadata, "status": {"allocatable": amounts, "capacity": amounts}}


def pod(name, cpu=1, labels=None, **spec):
    container = {"name": "main", "image": "main", "resources": {"requests": {"cpu": str(cpu)}}}
    return {
        "kind": "Pod",
        "metadata": {"name": name, "labels": labels or {}},
        "spec": {"schedulerName": "stowage", "containers": [container], **spec},
    }


def rival(name, cpu=1, **spec):
    return pod(name, cpu, schedulerName="default-scheduler", **spec)


def definition(api_version, kind, scope="Cluster"):
    group, version = api_version.split("/")
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    plural = kind.lower() + "s"
    return {
        "metadata": {"name": f"{plural}.{group}", "annotations": {"api-approved.kubernetes.io": "unapproved"}},
        "spec": {
            "group": group,
            "scope": scope,
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        },
    }


def condition(pod, kind="PodScheduled"):
    return next((each for each in pod["status"].get("conditions", []) if each["type"] == kind), {})


def is_ready(pod):
    return "deletionTimestamp" not in pod["metadata"] and condition(pod, "Ready").get("status") == "True"


def eventually(read, test=bool, seconds=60):
    deadline = time.monotonic() + seconds
    while not test(value := read()):
        assert time.monotonic() < deadline, f"still {value!r}"
        time.sleep(0.05)
    return value


class Scheduler:
    def __init__(self, folder, arguments, environment, launcher):
        self.output = tempfile.NamedTemporaryFile(dir=folder)
        command = [*launcher, STOWAGE, "kube", "--http=127.0.0.1:0", *map(str, arguments)]
        self.process = subprocess.Popen(command, stderr=self.output, env=environment)
        self.url = self.wait_for(r"(http://.*)/metrics").group(1)

    def log(self):
        return Path(self.output.name).read_text()

    def wait_for(self, pattern):
        return re.search(pattern, eventually(self.log, lambda text: re.search(pattern, text)))

    def get(self, path):
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(self.url + path) as answer:
                return answer.status, answer.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, ""

    def metric(self, name):
        return float(re.search(rf"^stowage_{name} (.*)$", self.get("/metrics")[1], re.MULTILINE).group(1))

    def stop(self):
        self.process.terminate()
        return self.process.wait()


class ClusterTest(unittest.TestCase):
    """The tests of a class share one control plane, which is emptied after each."""

    @classmethod
    def server_flags(cls):
        return {}

    @classmethod
    def setUpClass(cls):
        complaint = f"there is no kube-apiserver in {PROGRAMS}; scripts/install-kube puts it there"
        require((PROGRAMS / "kube-apiserver").exists(), complaint)
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        flags = {"authorization-mode": "RBAC", "enable-priority-and-fairness": "true", **cls.server_flags()}
        cls.plane = cls.enterClassContext(ControlPlane(PROGRAMS, cls.folder, flags))
        cls.apply((ROOT / "deploy/rbac.yaml").read_text())
        issued = cls.api("POST", "/api/v1/namespaces/stowage/serviceaccounts/stowage/token", {"spec": {}})
        cls.account = dataclasses.replace(cls.plane.server, token=issued["status"]["token"])
        cls.kubeconfig = cls.account.write_kubeconfig(cls.folder / "kubeconfig")

    def setUp(self):
        self.addCleanup(self.empty)

    def empty(self):
        self.api("DELETE", PODS + "?gracePeriodSeconds=0")
        self.api("DELETE", "/api/v1/nodes")

    @classmethod
    def api(cls, method, path, body=None, content_type=None):
        content_type = content_type or ("application/merge-patch+json" if method == "PATCH" else "application/json")
        with cls.plane.server.connect() as connection:
            text = body if isinstance(body, str | None) else json.dumps(body)
            connection.request(method, path, text, cls.plane.server.headers(content_type))
            response = connection.getresponse()
            answer = response.read()
        assert response.status < 300, (path, answer)
        return json.loads(answer)

    @classmethod
    def apply(cls, manifests):
        """Creates each document of a YAML text, strictly. Returns their paths."""
        paths = []
        for document in manifests.split("---\n"):
            version, kind = (re.search(rf"\b{key}: ([\w./-]+)", document).group(1) for key in ("apiVersion", "kind"))
            metadata = re.search(r"metadata:( {.*|(\n  .*)+)", document).group()
            namespace = re.search(r"namespace: (\w+)", metadata)
            path = "/api/v1" if version == "v1" else f"/apis/{version}"
            path += f"/namespaces/{namespace.group(1)}/" if namespace else "/"
            path += IRREGULAR_PLURALS.get(kind, kind.lower() + "s")
            made = cls.api("POST", path + "?fieldValidation=Strict", document, "application/yaml")
            paths.append(f"{path}/{made['metadata']['name']}")
        return paths

    def add(self, manifests):
        paths = self.apply(manifests)
        for path in paths:
            self.addCleanup(self.api, "DELETE", path)
        return paths

    def create(self, *objects):
        create(self.plane.server, list(objects))

    def through(self, intercept, *flags, **options):
        self.proxy = self.enterContext(Proxy(self.account, intercept))
        return self.start(*flags, kubeconfig=self.proxy.kubeconfig(self.folder), **options)

    def start(self, *flags, kubeconfig=None, elects=False, environment=None, launcher=()):
        flags = [*flags, "--lease-seconds=3" if elects else "--no-leader-election"]
        if environment is None:
            flags.append(f"--kubeconfig={kubeconfig or self.kubeconfig}")
        scheduler = Scheduler(self.folder, flags, environment, launcher)
        self.addCleanup(self.finish, scheduler)
        return scheduler

    def finish(self, scheduler):
        with scheduler.output:
            self.assertIn(scheduler.stop(), (0, -9), scheduler.log())

    def pod(self, name):
        return self.api("GET", f"{PODS}/{name}")

    def nodes_by_pod(self):
        pods = self.api("GET", PODS + "?fieldSelector=spec.nodeName!=")["items"]
        return {each["metadata"]["name"]: each["spec"]["nodeName"] for each in pods}

    def wait_until_bound(self, count):
        return eventually(self.nodes_by_pod, lambda bound: len(bound) >= count)

    def wait_for_message(self, name, part):
        return eventually(lambda: condition(self.pod(name)), lambda each: part in each.get("message", ""))

    def events(self, uid):
        events = self.api("GET", f"{EVENTS}?fieldSelector=regarding.uid={uid}")["items"]
        return [(each["reason"], each["note"]) for each in sorted(events, key=lambda each: each["eventTime"])]

    def bind(self, name, node_name):
        self.api("POST", f"{PODS}/{name}/binding", {"metadata": {"name": name}, "target": {"name": node_name}})

    def delete(self, name):
        self.api("DELETE", f"{PODS}/{name}?gracePeriodSeconds=0")
