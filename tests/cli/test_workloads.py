"""The pods that workloads create, the warnings about what else creates pods, and --strict."""

import json
import resource
import tempfile
import unittest
from pathlib import Path

from program import ROOT, binary_output, listing, node, pod, run
from skips import skip_if_sanitized

FAULTS = ROOT / "tests/faults"
TEMPLATE = {"metadata": {"labels": {"app": "w"}}, "spec": pod("")["spec"]}


def thing(api_version, kind, name="w", **spec):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "shop"}, "spec": spec}


def workload(kind, name="w", **spec):
    spec = {"selector": {"matchLabels": {"app": "w"}}, "template": TEMPLATE, **spec}
    return thing("batch/v1" if kind == "Job" else "apps/v1", kind, name, **spec)


def owned(child, kind, **spec):
    child["metadata"]["ownerReferences"] = [{"apiVersion": "apps/v1", "kind": kind, "name": "w", "controller": True}]
    child["spec"] = {**child["spec"], **spec}
    return child


class Plan:
    def __init__(self, *objects, fault=None):
        source = FAULTS / fault if fault else "-"
        _, out, errors = run("place", source, "-ojson", "--verify", stdin=listing(*objects))
        assert out, errors
        plan = json.loads(out)
        self.decisions, self.warnings = plan["decisions"], plan["warnings"]
        self.pods = [each["pod"].split("/")[1] for each in self.decisions]
        self.placed = [each["pod"].split("/")[1] for each in self.decisions if "node" in each]

    def subjects(self, part):
        return [subject for each in self.warnings if part in each["message"] for subject in each["subjects"]]


class Controllers(unittest.TestCase):
    def test_a_stateful_set_fills_its_own_range_of_ordinals(self):
        plan = Plan(fault="statefulset-ordinals")
        self.assertEqual(plan.placed, ["shrunk-1", "shrunk-2", "moved-5", "moved-7", "crashed-0"])
        self.assertEqual(plan.subjects("to spare"), ["StatefulSet default/shrunk", "StatefulSet default/moved"])

    def test_an_ordered_set_warns_of_pods_behind_one_that_is_not_placed_or_not_ready(self):
        big = owned(pod("w-1", cpu=9), "StatefulSet")
        unready = owned(pod("w-1"), "StatefulSet", nodeName="n")
        unready["status"] = {"conditions": [{"type": "Ready", "status": "False"}]}
        ordered = workload("StatefulSet", replicas=3)
        self.assertEqual(Plan(node("n"), ordered, big).subjects("an earlier pod"), ["shop/w-2"])
        self.assertEqual(Plan(node("n"), ordered, unready).subjects("become ready"), ["shop/w-1"])
        parallel = workload("StatefulSet", replicas=3, podManagementPolicy="Parallel")
        self.assertEqual([Plan(node("n"), parallel, each).warnings for each in (big, unready)], [[], []])

    def test_a_partition_warns_only_during_a_rollout(self):
        partitioned = workload("StatefulSet", updateStrategy={"rollingUpdate": {"partition": 1}})
        self.assertEqual(Plan(node("n"), partitioned).warnings, [])
        partitioned["status"] = {"currentRevision": "a", "updateRevision": "b"}
        self.assertEqual(Plan(node("n"), partitioned).subjects("partition"), ["StatefulSet shop/w"])

    def test_a_paused_deployment_has_only_the_pods_of_its_replica_sets(self):
        self.assertEqual(Plan(fault="paused-deployment").pods, [])
        paused = workload("Deployment", paused=True, replicas=2)
        large = {**TEMPLATE, "spec": pod("", cpu=3)["spec"]}
        old = owned(workload("ReplicaSet", "w-old", template=large), "Deployment")
        plan = Plan(node("n"), paused, old)
        self.assertEqual((plan.pods, plan.placed), (["w-old-0", "w-old-1"], ["w-old-0"]))
        plan = Plan(node("n"), paused, old, owned(workload("ReplicaSet", "w-new"), "Deployment"))
        self.assertEqual(
            (plan.pods, plan.subjects("during a rollout")), (["w-old-0", "w-new-0"], ["Deployment shop/w"])
        )
        self.assertEqual(Plan(node("n"), workload("Deployment"), old).subjects("roll out"), ["Deployment shop/w"])

    def test_an_autoscaler_raises_the_replicas_in_files_and_in_a_session(self):
        plan = Plan(fault="hpa-min-replicas")
        self.assertEqual((len(plan.placed), len(plan.pods)), (4, 6))
        replies = binary_output("serve", "--stdio", stdin=binary_output("convert", FAULTS / "hpa-min-replicas"))
        self.assertEqual(replies.count(b"default/api-"), 6)

    def test_an_autoscaler_scales_only_its_own_target(self):
        for api_version, pods in ("apps/v1", 3), ("apps.kruise.io/v1beta1", 1):
            target = {"apiVersion": api_version, "kind": "StatefulSet", "name": "w"}
            bounds = {"minReplicas": 3, "maxReplicas": 5}
            autoscaler = thing("autoscaling/v1", "HorizontalPodAutoscaler", scaleTargetRef=target, **bounds)
            self.assertEqual(len(Plan(node("n"), workload("StatefulSet"), autoscaler).pods), pods)

    def test_a_job_of_another_controller_gets_a_warning_and_no_pods(self):
        plan = Plan(node("n"), workload("Job", managedBy="kueue.x-k8s.io/multikueue"))
        self.assertEqual((plan.pods, plan.subjects("managedBy")), ([], ["Job shop/w"]))

    def test_bad_fields_are_named(self):
        for bad, field in [
            (workload("StatefulSet", podManagementPolicy="parallel"), "spec.podManagementPolicy"),
            (workload("Job", completionMode="indexed"), "spec.completionMode"),
            (thing("autoscaling/v2", "HorizontalPodAutoscaler", minReplicas=3, maxReplicas=2), "spec.maxReplicas"),
        ]:
            status, _, errors = run("place", "-", stdin=listing(bad))
            self.assertEqual(status, 2)
            self.assertIn(f"{bad['kind']} shop/w: {field}", errors)


class ManyClaims(unittest.TestCase):
    def cluster(self, replicas):
        objects = json.loads((FAULTS / "many-claims/cluster.json").read_text())["items"]
        objects[-1]["spec"]["replicas"] = replicas
        return objects

    def test_replicas_that_are_not_placed_cost_no_memory_for_their_claims(self):
        skip_if_sanitized("the address space cannot be limited")
        status, out, errors = run(
            *("place", "-", "--threads=1", "--backend=cpu"),
            stdin=listing(*self.cluster(1_000_000)),
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (400 * 2**20,) * 2),
        )
        self.assertEqual(status, 1, errors)
        self.assertIn("999,992 pods", out)

    def test_each_placed_replica_has_claims_of_its_own(self):
        terms = {"storageClassName": "s", "accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}}
        volumes = [
            {"kind": "PersistentVolume", "metadata": {"name": name}, "spec": spec, "status": {"phase": "Available"}}
            for name, spec in [
                ("a", terms),
                ("b", terms),
                ("kept", {**terms, "claimRef": {"namespace": "default", "name": "data-d-700"}}),
            ]
        ]
        objects = self.cluster(1000)
        objects[1]["provisioner"] = "kubernetes.io/no-provisioner"
        claims = [claim for each in Plan(*objects, *volumes).decisions for claim in each.get("claims", [])]
        expected = [("default/data-d-0", "a"), ("default/data-d-1", "b"), ("default/data-d-700", "kept")]
        self.assertEqual([(each["claim"], each["volume"]) for each in claims], expected)


class Silence(unittest.TestCase):
    def test_every_kind_that_creates_pods_is_named(self):
        creators = [
            thing("monitoring.coreos.com/v1", "Prometheus", replicas=2),
            thing("keda.sh/v1alpha1", "ScaledObject", scaleTargetRef={"name": "w"}),
            thing("postgresql.cnpg.io/v1", "Cluster", instances=3),
            thing("example.com/v1", "Fleet", groups=[{"roles": {"leader": [TEMPLATE]}}]),
            thing("example.com/v1", "Search", sets=[{"podTemplate": {"metadata": {}}}]),
        ]
        names = [f"{each['kind']} shop/w" for each in creators]
        self.assertEqual(Plan(node("n"), *creators).subjects("would create pods"), names)

    def test_kinds_that_create_no_pods_are_not(self):
        schema = {"properties": {"podTemplate": {"properties": {"containers": {"type": "array"}}}}}
        idle = [
            thing("cluster.x-k8s.io/v1beta1", "Cluster"),
            thing("monitoring.coreos.com/v1", "PrometheusRule"),
            thing("apps/v1", "ControllerRevision", template=TEMPLATE),
            thing("kyverno.io/v1", "ClusterPolicy", rules=[{"validate": {"pattern": TEMPLATE}}]),
            thing("apiextensions.k8s.io/v1", "CustomResourceDefinition", schema=schema),
            {**thing("example.com/v1", "Report"), "status": TEMPLATE},
        ]
        self.assertEqual(Plan(node("n"), *idle).warnings, [])

    def test_nodes_of_a_later_kubernetes_are_named_in_files_and_stream_files(self):
        versions = ["v1.9.0", "v1.34.9-eks-1", "v1.35.0-gke.1", "1.35+k3s1", "v1.100.0", "fake", ""]
        nodes = [node(f"n{number}") for number in range(len(versions))]
        for each, version in zip(nodes, versions, strict=True):
            each["status"]["nodeInfo"] = {"kubeletVersion": version}
        plan = Plan(*nodes)
        self.assertEqual(plan.subjects("run Kubernetes"), ["Node n2", "Node n3", "Node n4"])
        self.assertIn(
            "Kubernetes 1.35", run("place", "-", stdin=binary_output("convert", "-", stdin=listing(*nodes)))[2]
        )

    def test_an_autoscaler_whose_target_is_missing(self):
        target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "w"}
        scaler = thing("autoscaling/v2", "HorizontalPodAutoscaler", scaleTargetRef=target, minReplicas=9, maxReplicas=9)
        (warning,) = Plan(node("n"), scaler, workload("ReplicaSet")).warnings
        self.assertEqual(warning["subjects"], ["shop/w"])
        self.assertIn("their targets are not in the input", warning["message"])

    def test_a_namespace_that_is_being_deleted(self):
        for deleted, warned in ((None, []), ("2026-01-01T00:00:00Z", [["Namespace shop"]])):
            namespace = {"kind": "Namespace", "metadata": {"name": "shop", "deletionTimestamp": deleted}}
            warnings = Plan(node("n"), namespace, workload("Deployment")).warnings
            self.assertEqual([each["subjects"] for each in warnings if "being deleted" in each["message"]], warned)

    def test_strict_fails_on_what_is_not_modelled_and_on_nothing_else(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (folder / "node.json").write_bytes(listing(node("new")))
        (folder / "pod.json").write_bytes(listing(pod("copy")))
        twice = [node("n"), pod("p"), pod("p")]
        for command in [
            ["place", "--report", folder / "plan.html"],
            ["explain", "--pod=shop/p"],
            ["capacity", "--workload", folder / "pod.json"],
            ["size", "--node-template", folder / "node.json"],
            ["compare", "--config=default"],
            ["convert"],
        ]:
            with self.subTest(command[0]):
                prometheus = thing("monitoring.coreos.com/v1", "Prometheus")
                status, out, errors = run(*command, "-", "--strict", stdin=listing(*twice, prometheus))
                self.assertEqual((status, out, errors.count("Prometheus shop/w")), (2, "", 1))
                self.assertIn("error: --strict", errors)
                if command[0] == "place":
                    self.assertFalse((folder / "plan.html").exists())
                answer = binary_output(*command, "-", "--strict", stdin=listing(*twice))
                self.assertGreater(len(answer), 0)

    def test_information_stays_so_through_the_questions(self):
        cluster = listing(node("n"), workload("Deployment", paused=True))
        status, _, errors = run("compare", "-", "--config=default", "--strict", stdin=cluster)
        self.assertEqual((status, errors.count("are paused")), (0, 1))


if __name__ == "__main__":
    unittest.main()
