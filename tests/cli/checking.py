"""Runs `stowage check` for its suites."""

import json
import tempfile
import unittest
from pathlib import Path

from program import listing, run
from releases import host, other, pod_spec, workload

HOSTS = [host("a"), host("b")]


def running(name, node, cpu=1, owner=None, **spec):
    metadata = {"name": name}
    if owner:
        reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner["metadata"]["name"]}
        metadata["ownerReferences"] = [reference | {"controller": True}]
        metadata["labels"] = dict(owner["spec"]["template"]["metadata"]["labels"])
    return {"kind": "Pod", "metadata": metadata, "spec": pod_spec(cpu, nodeName=node, **spec)}


def annotated(manifest, annotations):
    return manifest | {"metadata": manifest["metadata"] | {"annotations": annotations}}


def hook(name, events, cpu=1, weight=0):
    return annotated(workload("Job", name, cpu=cpu), {"helm.sh/hook": events, "helm.sh/hook-weight": str(weight)})


def autoscaler(least, most):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    spec = {"scaleTargetRef": target, "minReplicas": least, "maxReplicas": most}
    return other("HorizontalPodAutoscaler", "web", spec=spec)


class CheckTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def attempt(self, cluster, release, *flags):
        path = self.folder / "cluster"
        path.write_bytes(cluster if isinstance(cluster, bytes) else listing(*cluster))
        return run(
            "check", path, "--apply=-", *flags, stdin=release if isinstance(release, bytes) else listing(*release)
        )

    def check(self, cluster, release, *flags):
        status, out, errors = self.attempt(cluster, release, "-ojson", "--verify", *flags)
        self.assertIn(status, (0, 1), errors)
        answer = json.loads(out)
        self.assertEqual(answer["passes"], status == 0)
        return answer

    def rollout(self, cluster, release, *flags):
        return self.check(cluster, release, *flags)["rollouts"][0]

    def assert_has(self, members, **expected):
        self.assertEqual({key: members[key] for key in expected}, expected, members)

    def assert_warns(self, answer, part):
        self.assertIn(part, " ".join(each["message"] for each in answer["warnings"]))
