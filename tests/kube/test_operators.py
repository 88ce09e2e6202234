"""A snapshot of a cluster that has operators' objects. The operators themselves do not run."""

import json
import unittest

from cluster import ClusterTest, definition, eventually, node
from program import EXAMPLES, listing, run

GRANT = """{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: s},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: stowage-snapshot},
  subjects: [{kind: ServiceAccount, name: stowage, namespace: stowage}]}"""
CONTAINER = {"name": "main", "image": "main", "env": [{"name": "KEY", "value": "hunter2"}]}
TEMPLATE = {"spec": {"restartPolicy": "Never", "containers": [{**CONTAINER, "resources": {"limits": {"cpu": "1"}}}]}}
JOB = {"spec": {"parallelism": 2, "completions": 2, "template": TEMPLATE}}
SPECS = {
    ("batch/v1", "CronJob"): {"schedule": "0 0 1 1 *", "jobTemplate": JOB},
    ("jobset.x-k8s.io/v1alpha2", "JobSet"): {"replicatedJobs": [{"name": "w", "template": JOB}]},
    ("kubeflow.org/v1", "TFJob"): {
        "runPolicy": {"schedulingPolicy": {"minAvailable": 9}},
        "tfReplicaSpecs": {"Worker": {"replicas": 9, "template": TEMPLATE}},
    },
    ("example.com/v1", "Fleet"): {"roles": [{"name": "r", "template": TEMPLATE}]},
}


class Snapshots(ClusterTest):
    def outcomes(self, cluster, *arguments):
        decisions = json.loads(run("place", "-", "-ojson", *arguments, stdin=cluster)[1])["decisions"]
        return {each["pod"]: each.get("node") for each in decisions if each["pod"].startswith("default/")}

    def test_a_snapshot_gives_the_same_plan_and_no_secrets(self):
        self.add(GRANT)
        self.create(node("a", 8))
        objects = []
        for (version, kind), spec in SPECS.items():
            path = f"/apis/{version}/namespaces/default/{kind.lower()}s"
            if kind != "CronJob":
                self.api(
                    "POST",
                    "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
                    definition(version, kind, "Namespaced"),
                )
                eventually(lambda path=path: self.is_served(path))
            objects.append({"apiVersion": version, "kind": kind, "metadata": {"name": "x"}, "spec": spec})
            self.api("POST", path, objects[-1])
        kinds = EXAMPLES / "operators/fleet.yaml"
        expected = self.outcomes(listing(node("a", 16), *objects), kinds, "--run-cronjobs")
        self.assertEqual(len(expected), 14)

        admin = self.plane.server.write_kubeconfig(self.folder / "admin")
        status, snapshot, errors = run("snapshot", f"--kubeconfig={admin}", f"--kinds={kinds}", "--run-cronjobs")
        self.assertEqual(status, 0, errors)
        self.assertNotIn("hunter2", snapshot)
        too_large = {name: None for name in expected if "worker" in name}
        self.assertEqual(self.outcomes(snapshot.encode()), dict.fromkeys(expected, "a") | too_large)

        _, snapshot, errors = run("snapshot", f"--kubeconfig={self.kubeconfig}", f"--kinds={kinds}")
        self.assertRegex(errors, r"may not list.*\s+Fleet")
        self.assertEqual(set(self.outcomes(snapshot.encode())), {*too_large, "default/x-w-0-0", "default/x-w-0-1"})

    def is_served(self, path):
        try:
            return self.api("GET", path)
        except AssertionError:
            return False


if __name__ == "__main__":
    unittest.main()
