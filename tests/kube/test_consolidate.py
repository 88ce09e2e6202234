"""The script of `stowage consolidate`, run with kubectl against the real scheduler and controllers."""

import os
import shutil
import subprocess
import time
import unittest

from cluster import ClusterTest, eventually, is_ready
from controlled import PROGRAMS, ControlledTest
from kube_scheduler import stock_scheduler
from program import run
from skips import require

HOST, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
PODS, NODES = "/api/v1/namespaces/default/pods", "/api/v1/nodes"
READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
PROTECTED = {"karpenter.sh/do-not-disrupt": "true"}


def peers(name):
    return {"matchLabels": {"app": name}}


class Consolidation(ControlledTest):
    controllers = tuple(
        f"{name}-controller" for name in ("deployment", "replicaset", "statefulset", "daemonset", "disruption")
    )
    server_flags = {"disable-admission-plugins": "TaintNodesByCondition"}
    api = classmethod(ClusterTest.api.__func__)

    def create_workload(self, kind, name, replicas, cpu, annotations=None, **spec):
        container = {"name": "main", "image": "app", "resources": {"requests": {"cpu": cpu}}}
        metadata = {"labels": {"app": name}, "annotations": annotations}
        template = {"metadata": metadata, "spec": {"containers": [container], **spec}}
        body = {
            "metadata": {"name": name},
            "spec": {"selector": peers(name), "replicas": replicas, "template": template},
        }
        self.api("POST", f"/apis/apps/v1/namespaces/default/{kind}", body)

    def create_cluster(self):
        """Returns how many pods it has, apart from the DaemonSet's."""
        for number in range(12):
            labels = {HOST: f"n{number}", ZONE: "abc"[number % 3], "pool": "db" if number < 3 else "web"}
            status = {"allocatable": {"cpu": "8" if number % 2 else "4", "memory": "16Gi", "pods": "110"}}
            self.api("POST", NODES, {"metadata": {"name": f"n{number}", "labels": labels}, "status": status})
        apart = {
            "requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": HOST, "labelSelector": peers("api")}]
        }
        spread = {
            "topologyKey": ZONE,
            "maxSkew": 1,
            "whenUnsatisfiable": "DoNotSchedule",
            "labelSelector": peers("web"),
        }
        self.create_workload("daemonsets", "agent", None, "100m")
        self.create_workload("deployments", "web", 9, "1", topologySpreadConstraints=[spread])
        self.create_workload("deployments", "api", 4, "1500m", affinity={"podAntiAffinity": apart})
        self.create_workload("deployments", "queue", 8, "250m")
        self.create_workload("deployments", "batch", 1, "500m", PROTECTED)
        self.create_workload("statefulsets", "db", 2, "2", nodeSelector={"pool": "db"})
        for name in ("api", "db"):
            budget = {"metadata": {"name": name}, "spec": {"selector": peers(name), "maxUnavailable": 1}}
            self.api("POST", "/apis/policy/v1/namespaces/default/poddisruptionbudgets", budget)
        return 24

    def play_kubelets(self):
        """Returns the pods that are not the DaemonSet's."""
        pods = self.api("GET", PODS)["items"]
        for pod in pods:
            path = f"{PODS}/{pod['metadata']['name']}"
            if "deletionTimestamp" in pod["metadata"]:
                self.api("DELETE", path + "?gracePeriodSeconds=0")
            elif "nodeName" in pod["spec"] and not is_ready(pod):
                self.api("PATCH", path + "/status", {"status": READY})
        return [pod for pod in pods if pod["metadata"]["labels"]["app"] != "agent"]

    def settled_pods(self, count):
        pods = eventually(self.play_kubelets, lambda pods: len(pods) == count and all(map(is_ready, pods)))
        return {pod["metadata"]["uid"]: pod for pod in pods}

    def test_the_script_empties_its_nodes_and_strands_nothing(self):
        path = f"{PROGRAMS}:{os.environ['PATH']}"
        require(
            shutil.which("kubectl", path=path), f"there is no kubectl in {PROGRAMS}; scripts/install-kube puts it there"
        )
        self.enterContext(stock_scheduler(PROGRAMS, self.plane.server, self.folder))
        before = self.settled_pods(self.create_cluster())
        eventually(
            lambda: self.api("GET", "/apis/policy/v1/poddisruptionbudgets")["items"],
            lambda budgets: all(each["status"]["disruptionsAllowed"] for each in budgets),
        )
        snapshot = run("snapshot", f"--kubeconfig={self.kubeconfig}")[1]
        status, script, errors = run("consolidate", "-", "-oscript", "--verify", stdin=snapshot.encode())
        self.assertEqual(status, 0, errors)
        (self.folder / "plan.sh").write_text(script)

        environment = {"PATH": path, "KUBECONFIG": self.kubeconfig, "HOME": self.folder, "PATIENCE": "60"}
        with (self.folder / "plan.log").open("w") as log:
            with subprocess.Popen(["sh", self.folder / "plan.sh"], env=environment, stdout=log, stderr=log) as plan:
                while plan.poll() is None:
                    self.play_kubelets()
                    time.sleep(0.2)
        self.assertEqual(plan.returncode, 0, (self.folder / "plan.log").read_text())

        after = self.settled_pods(len(before))
        drained = {
            each["metadata"]["name"] for each in self.api("GET", NODES)["items"] if each["spec"].get("unschedulable")
        }
        self.assertGreaterEqual(len(drained), 5)
        self.assertFalse([pod["metadata"]["name"] for pod in after.values() if pod["spec"]["nodeName"] in drained])
        evicted = [pod for uid, pod in before.items() if uid not in after]
        self.assertIn(f"Remove {len(drained)} of 12 nodes, with {len(evicted)} evictions.", script)
        self.assertNotIn("batch", [pod["metadata"]["labels"]["app"] for pod in evicted])


if __name__ == "__main__":
    unittest.main()
