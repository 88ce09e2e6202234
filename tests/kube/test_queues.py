"""Reclaim in `stowage kube`, and other projects' queues in a snapshot. Only their kinds are installed."""

import json
import unittest

from cluster import ClusterTest, condition, definition, eventually, node, pod
from program import ROOT, run

KUEUE = "kueue.x-k8s.io/v1beta2"
VOLCANO = "scheduling.volcano.sh/v1beta1"
KUEUES_OBJECTS = """
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: f}, spec: {nodeLabels: {t: spot}}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: q, namespace: default}, spec: {clusterQueue: q}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: q},
 spec: {namespaceSelector: {}, fairSharing: {weight: 2},
  resourceGroups: [{coveredResources: [cpu], flavors: [{name: f, resources: [{name: cpu, nominalQuota: 1}]}]}]}}
"""


def own_queue(name, more=""):
    spec = f"{{share: 0.5, borrow: true{more}}}"
    return f"{{apiVersion: stowage.io/v1alpha1, kind: Queue, metadata: {{name: {name}}}, spec: {spec}}}"


class Queues(ClusterTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.apply((ROOT / "deploy/crds.yaml").read_text())
        kinds = (
            (KUEUE, "ClusterQueue"),
            (KUEUE, "LocalQueue", "Namespaced"),
            (KUEUE, "ResourceFlavor"),
            (VOLCANO, "Queue"),
        )
        for kind in kinds:
            path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
            made = f"{path}/{cls.api('POST', path, definition(*kind))['metadata']['name']}"
            eventually(lambda made=made: cls.api("GET", made)["status"].get("conditions"))

    def leaving(self):
        return [name for name in self.nodes_by_pod() if "deletionTimestamp" in self.pod(name)["metadata"]]

    def test_the_flag_evicts_a_borrower_once_even_over_a_restart(self):
        for name in "ab":
            self.add(own_queue(name))
        borrowers = [pod(f"r{i}", 2, {"stowage.io/queue": "a"}, nodeName="xy"[i % 2], priority=9) for i in range(4)]
        self.create(node("x"), node("y"), *borrowers, pod("p", 2, {"stowage.io/queue": "b"}))
        without = self.start()
        self.wait_for_message("p", "Queue a has borrowed 4 cpu")
        without.stop()
        self.assertEqual(self.leaving(), [])

        first = self.start("--reclaim")
        (victim,) = eventually(self.leaving)
        self.assertEqual(condition(self.pod(victim), "DisruptionTarget")["reason"], "PreemptionByScheduler")
        freed = eventually(lambda: self.pod("p")["status"].get("nominatedNodeName"))
        first.stop()
        self.start("--reclaim")
        self.create(pod("again", 2, {"stowage.io/queue": "a"}, priority=9))
        self.wait_for_message("again", "queue a")
        self.assertEqual(self.leaving(), [victim])
        self.delete(victim)
        eventually(lambda: self.nodes_by_pod().get("p") == freed)
        self.assertEqual((self.leaving(), len(self.nodes_by_pod())), ([], 4))

    def test_a_queue_may_ask_for_it(self):
        self.add(own_queue("a") + "---\n" + own_queue("b", ", reclaim: true"))
        quick = {"nodeName": "x", "terminationGracePeriodSeconds": 0}
        self.create(node("x"), *(pod(f"r{i}", 1, {"stowage.io/queue": "a"}, **quick) for i in range(4)))
        self.create(*(pod(f"p{i}", 1, {"stowage.io/queue": "b"}) for i in range(3)))
        self.start()
        eventually(lambda: sorted(name[0] for name in self.nodes_by_pod()), list("pprr").__eq__)

    def test_volcanos_queues_are_followed(self):
        (queue,) = self.add(
            f"{{apiVersion: {VOLCANO}, kind: Queue, metadata: {{name: v}}, spec: {{capability: {{cpu: 1}}}}}}"
        )
        self.create(node("x"), *(pod(f"p{i}", labels={"volcano.sh/queue-name": "v"}) for i in range(3)))
        self.start()
        self.wait_for_message("p2", "queue v")
        self.assertEqual(len(self.wait_until_bound(1)), 1)
        self.api("PATCH", queue, {"spec": {"capability": {"cpu": 3}}})
        self.wait_until_bound(3)

    def test_kueues_gate_stays_shut_but_a_snapshot_has_its_queues(self):
        self.add(KUEUES_OBJECTS)
        gates = [{"name": "kueue.x-k8s.io/admission"}]
        gated = [pod(f"p{i}", 1, {"kueue.x-k8s.io/queue-name": "q"}, schedulingGates=gates) for i in range(2)]
        self.create(node("x"), node("y", t="spot"), *gated, pod("free"))
        self.start()
        self.assertEqual(list(self.wait_until_bound(1)), ["free"])
        _, snapshot, errors = run(
            "snapshot", f"--kubeconfig={self.plane.server.write_kubeconfig(self.folder / 'admin')}"
        )
        plan = json.loads(run("place", "-", "-ojson", "--scheduler-name=stowage", stdin=snapshot.encode())[1])
        self.assertEqual([each.get("node") for each in plan["decisions"]], ["y", None])
        self.assertIn("spec.fairSharing", errors)


if __name__ == "__main__":
    unittest.main()
