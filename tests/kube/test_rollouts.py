"""`stowage check` against the real controllers and scheduler. The test plays the kubelets."""

import collections
import copy
import json
import os
import time
import unittest

from cluster import ClusterTest, is_ready
from controlled import PROGRAMS, ControlledTest
from kube_scheduler import stock_scheduler
from program import binary_output, listing, run
from releases import Case, workload

SEEDS = max(6, round(24 * float(os.environ.get("STOWAGE_SEED_FACTOR", "1"))))
TIE_SEEDS = 12
QUIET_SECONDS = 0.6
READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
VERSIONS = {"Node": "v1", "Pod": "v1", "ResourceQuota": "v1", "Job": "batch/v1"}
VERSIONS |= dict.fromkeys(["Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"], "apps/v1")

# Every part of it is one that the API server fills in, drops or spells differently.
ORNATE_POD = {
    "serviceAccountName": "default",
    "hostNetwork": False,
    "nodeSelector": {},
    "tolerations": [],
    "priorityClassName": "",
    "securityContext": {},
    "affinity": {"podAffinity": None},
    "initContainers": [{"name": "init", "image": "registry:5000/init", "securityContext": {}}],
    "containers": [
        {
            "name": "main",
            "image": "app@sha256:" + "0" * 64,
            "ports": [{"containerPort": 80}],
            "resources": {"requests": {"cpu": 0.5, "memory": "1024Mi"}, "limits": {}},
            "env": [
                {"name": "EMPTY", "value": ""},
                {"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
                {"name": "CPU", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}},
            ],
            "livenessProbe": {"httpGet": {"port": 80}, "initialDelaySeconds": 0},
            "readinessProbe": {"grpc": {"port": 81}, "periodSeconds": 5},
            "volumeMounts": [{"name": "plain", "mountPath": "/plain", "readOnly": False, "subPath": ""}],
        }
    ],
    "volumes": [
        {"name": "plain"},
        {"name": "sized", "emptyDir": {"sizeLimit": "0.5Gi", "medium": ""}},
        {"name": "settings", "configMap": {"name": "settings"}},
        {"name": "host", "hostPath": {"path": "/var"}},
        {"name": "token", "projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}},
    ],
}
CLAIM = {
    "metadata": {"name": "data"},
    "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1024Mi"}}},
}


def collection(kind, namespace=None):
    root = "/api/v1" if VERSIONS[kind] == "v1" else f"/apis/{VERSIONS[kind]}"
    return f"{root}{f'/namespaces/{namespace}' if namespace else ''}/{kind.lower()}s"


def path_of(kind, metadata):
    return f"{collection(kind, metadata.get('namespace'))}/{metadata['name']}"


def is_active(pod):
    return "deletionTimestamp" not in pod["metadata"]


class Rollouts(ControlledTest):
    maxDiff = None
    controllers = [
        f"{name}-controller" for name in ("deployment", "replicaset", "statefulset", "daemonset", "resourcequota")
    ]
    api = classmethod(ClusterTest.api.__func__)

    def create(self, manifest):
        self.api("POST", collection(manifest["kind"], manifest["metadata"].get("namespace")), manifest)

    def dump(self):
        return listing(
            *(
                {"apiVersion": version, "kind": kind, **each}
                for kind, version in VERSIONS.items()
                for each in self.api("GET", collection(kind))["items"]
            )
        )

    def check(self, cluster, release, *flags):
        (self.folder / "cluster").write_bytes(cluster)
        status, out, errors = run(
            "check", self.folder / "cluster", "--apply=-", "-ojson", *flags, stdin=listing(*release)
        )
        self.assertIn(status, (0, 1), errors)
        return json.loads(out)["rollouts"]

    def quiet_pods(self):
        """By namespace, once they have stopped changing."""
        versions = None
        while True:
            pods = self.api("GET", collection("Pod"))["items"]
            latest = [each["metadata"]["resourceVersion"] for each in pods]
            if latest == versions:
                break
            versions = latest
            time.sleep(QUIET_SECONDS)
        by_namespace = collections.defaultdict(list)
        for pod in pods:
            by_namespace[pod["metadata"]["namespace"]].append(pod)
        return by_namespace

    def play_kubelets(self, pods):
        """Ends the terminating pods, or else makes the bound ones ready. Returns whether there were any."""
        ending = [each for each in pods if not is_active(each)]
        starting = [] if ending else [each for each in pods if "nodeName" in each["spec"] and not is_ready(each)]
        for pod in ending:
            self.api("DELETE", path_of("Pod", pod["metadata"]) + "?gracePeriodSeconds=0")
        for pod in starting:
            self.api("PATCH", path_of("Pod", pod["metadata"]) + "/status", {"status": READY})
        return bool(ending or starting)

    def play_until(self, is_as_expected):
        """Yields the pods at each step. A state that is not expected gets longer to change."""
        idle = 0
        while True:
            pods = self.quiet_pods()
            yield pods
            idle = 0 if sum(self.play_kubelets(own) for own in pods.values()) else idle + 1
            if idle > (1 if is_as_expected(pods) else 40):
                return

    def test_rollouts_end_as_the_real_ones_do(self):
        self.enterContext(stock_scheduler(PROGRAMS, self.plane.server, self.folder))
        cases = [Case(seed) for seed in range(SEEDS)]
        for case in cases:
            self.api("POST", "/api/v1/namespaces", {"metadata": {"name": case.name}})
            for node in case.nodes:
                self.create(node)
                self.api("PATCH", path_of("Node", node["metadata"]), {"spec": {"taints": []}})
            for each in (*case.quotas, case.before):
                self.create(each)

        def are_up(pods):
            return all(sum(map(is_ready, pods[each.name])) == each.before["spec"].get("replicas", 3) for each in cases)

        self.assertTrue(are_up(list(self.play_until(are_up))[-1]))
        dump, release = self.dump(), [case.after for case in cases]
        answers = [self.check(dump, release, f"--seed={seed}") for seed in range(TIE_SEEDS)]
        snapshot = binary_output("snapshot", f"--kubeconfig={self.kubeconfig}")
        self.assertEqual(self.check(snapshot, release, "--seed=0"), answers[0])

        def planned_end(rollout):
            return rollout["updated"], rollout["old"], sum(each["node"] is None for each in rollout["pods"])

        def real_end(case, pods):
            image = case.after["spec"]["template"]["spec"]["containers"][0]["image"]
            current = [each for each in pods[case.name] if each["spec"]["containers"][0]["image"] == image]
            pending = sum("nodeName" not in each["spec"] for each in pods[case.name])
            return sum(map(is_ready, current)), len(pods[case.name]) - len(current), pending

        certain = {
            case: own[0] for case, *own in zip(cases, *answers, strict=True) if len(set(map(planned_end, own))) == 1
        }
        self.assertGreater(len(certain), SEEDS * 2 / 3)
        expected = {case.name: planned_end(rollout) for case, rollout in certain.items()}

        def ends(pods):
            return {case.name: real_end(case, pods) for case in certain}

        for each in release:
            self.api("PUT", path_of(each["kind"], each["metadata"]), each)
        steps = list(self.play_until(lambda pods: ends(pods) == expected))
        self.assertEqual(ends(steps[-1]), expected, "updated, old and pending pods; caseN has the seed N")
        for case, rollout in certain.items():
            with self.subTest(case.name):  # A controller that lags may miss an extreme, but cannot pass one.
                most = max(sum(map(is_active, pods[case.name])) for pods in steps)
                self.assertLessEqual(most, rollout["podsBefore"] + rollout["extraAtPeak"].get("pods", 0))
                self.assertGreaterEqual(
                    min(sum(map(is_ready, pods[case.name])) for pods in steps), rollout["leastReady"]
                )

    def test_a_template_has_changed_only_if_the_api_server_says_so(self):
        chart = [workload(kind, kind.lower(), 0) for kind in ("Deployment", "StatefulSet", "Job")]
        chart[1]["spec"]["volumeClaimTemplates"] = [CLAIM]
        for each in chart:
            each["metadata"]["namespace"] = "default"
            each["spec"]["template"]["spec"] |= ORNATE_POD
            self.create(each)
        dump = self.dump()
        snapshot = binary_output("snapshot", f"--kubeconfig={self.kubeconfig}")
        clusters = [dump, snapshot, binary_output("convert", "-", stdin=snapshot)]
        for cluster in clusters:
            self.assertEqual([each["change"] for each in self.check(cluster, chart)], ["none"] * 3)

        verdicts = set()
        for change in [
            {"imagePullPolicy": "IfNotPresent"},
            {"imagePullPolicy": "Always"},
            {"env": [{"name": "EMPTY", "value": "no"}]},
            {"livenessProbe": {"httpGet": {"port": 80, "path": "/"}, "failureThreshold": 3}},
            {"livenessProbe": {"httpGet": {"port": 80, "path": "/up"}}},
            {"securityContext": {"runAsUser": 0}},
            {"args": [""]},
            {"command": []},
        ]:
            changed = copy.deepcopy(chart[0])
            changed["spec"]["template"]["spec"]["containers"][0] |= change
            path = path_of("Deployment", changed["metadata"])
            stored = self.api("PUT", path + "?dryRun=All", changed)["spec"]["template"]
            verdict = "none" if stored == self.api("GET", path)["spec"]["template"] else "template"
            verdicts.add(verdict)
            self.assertEqual([self.check(each, [changed])[0]["change"] for each in clusters], [verdict] * 3, change)
        self.assertEqual(len(verdicts), 2)

        for each in chart[1:]:
            changed = copy.deepcopy(each)
            part = changed["spec"].get("volumeClaimTemplates", [changed["spec"]["template"]])[0]
            part["metadata"].setdefault("labels", {})["chart"] = "2"
            with self.assertRaisesRegex(AssertionError, "immutable|are forbidden"):
                self.api("PATCH", path_of(each["kind"], each["metadata"]), {"spec": changed["spec"]})
            self.assertEqual([self.check(cluster, [changed])[0]["result"] for cluster in clusters], ["refused"] * 3)


if __name__ == "__main__":
    unittest.main()
