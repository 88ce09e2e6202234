"""`stowage check` of operators' objects and CronJobs."""

import unittest
from xml.etree import ElementTree

from checking import HOSTS, CheckTest, annotated, autoscaler, running
from program import EXAMPLES, binary_output, listing, run
from releases import host, other, pod_spec, workload


def custom(version, kind, name, **spec):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec}


def canary(replicas=2, **changes):
    return custom(
        "argoproj.io/v1alpha1", "Rollout", "web", **workload("Deployment", "web", replicas, **changes)["spec"]
    )


def leader_worker_set(replicas, size=2):
    template = {"size": size, "workerTemplate": {"spec": pod_spec()}}
    return custom(
        "leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "serve", replicas=replicas, leaderWorkerTemplate=template
    )


def pytorch_job(workers, **policy):
    roles = {"Worker": {"replicas": workers, "template": {"spec": pod_spec(3)}}}
    return custom("kubeflow.org/v1", "PyTorchJob", "tune", pytorchReplicaSpecs=roles, runPolicy=policy)


def cron_job(cpu):
    return custom("batch/v1", "CronJob", "nightly", jobTemplate={"spec": workload("Job", cpu=cpu)["spec"]})


class Operators(CheckTest):
    def test_new_objects_get_the_nodes_that_place_gives_them(self):
        nodes = EXAMPLES / "operators/nodes.yaml"
        manifests = [EXAMPLES / "operators/jobs.yaml", EXAMPLES / "operators/fleet.yaml"]
        placed = dict(
            line.split() for line in run("place", nodes, *manifests)[1].splitlines() if line.startswith("ml/")
        )
        release = b"\n---\n".join(each.read_bytes() for each in manifests)
        rollouts = self.check(nodes.read_bytes(), release, "--strict")["rollouts"]
        self.assertEqual(
            [(each["kind"], each["change"], each["result"], each["updated"]) for each in rollouts],
            [(kind, "created", "finishes", pods) for kind, pods in (("JobSet", 4), ("PyTorchJob", 3), ("Fleet", 2))],
        )
        self.assertEqual({pod["pod"]: pod["node"] for each in rollouts for pod in each["pods"]}, placed)
        answer = self.check(HOSTS, release)
        self.assertEqual([each["result"] for each in answer["rollouts"]], ["sticks"] * 3)
        self.assertIn("The release fails. JobSet ml/train sticks with 0 of 4 pods ready.", answer["summary"])

    def test_a_gang_starts_whole_and_a_quota_holds(self):
        self.assert_has(self.rollout(HOSTS, [pytorch_job(3)]), result="sticks", updated=2, replicas=3)
        gang = pytorch_job(3, schedulingPolicy={"minAvailable": 3})
        self.assert_has(self.rollout(HOSTS, [gang]), result="sticks", updated=0, replicas=3)
        quota = other("ResourceQuota", "quota", spec={"hard": {"pods": "1"}})
        refused = self.rollout([*HOSTS, quota], [pytorch_job(2)])
        self.assert_has(refused, result="sticks", updated=1, replicas=2)
        self.assertIn("Forbidden", refused["reason"])

    def test_kueue_admits_an_object_whole_or_not_at_all(self):
        version = "kueue.x-k8s.io/v1beta2"
        flavors = [{"name": "any", "resources": [{"name": "cpu", "nominalQuota": 4}]}]
        groups = [{"coveredResources": ["cpu"], "flavors": flavors}]
        queues = [
            custom(version, "ResourceFlavor", "any"),
            custom(version, "ClusterQueue", "all", namespaceSelector={}, resourceGroups=groups),
            custom(version, "LocalQueue", "team", clusterQueue="all"),
        ]
        for workers, result, ready in ((1, "finishes", 1), (2, "sticks", 0)):
            job = pytorch_job(workers, suspend=True)
            job["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": "team"}
            self.assert_has(self.rollout(HOSTS + queues, [job]), result=result, updated=ready)

    def test_objects_keep_their_order_and_take_the_namespace(self):
        release = [workload("Job", "first", cpu=3), pytorch_job(1), workload("Job", "last", cpu=3)]
        rollouts = self.check(HOSTS, release, "-n", "ml")["rollouts"]
        self.assertEqual(
            [(each["name"], each["result"], each["pods"][0]["pod"]) for each in rollouts],
            [
                ("ml/first", "finishes", "ml/first-0"),
                ("ml/tune", "finishes", "ml/tune-worker-0"),
                ("ml/last", "sticks", "ml/last-0"),
            ],
        )

    def test_a_preempted_pod_is_created_again(self):
        urgent = annotated(workload("Job", "urgent", cpu=4, pod={"priority": 9}), {"helm.sh/hook": "post-install"})
        self.assert_has(self.rollout(HOSTS, [leader_worker_set(2), urgent]), result="finishes", updated=4, replicas=4)

    def test_an_unchanged_object_changes_nothing(self):
        live = canary() | {"status": {"currentPodHash": "abc", "stableRS": "abc"}}
        stream_file = binary_output("convert", "-", stdin=listing(*HOSTS, canary()))
        without_replicas = canary(None)
        for cluster, manifest in (
            ([*HOSTS, live], canary()),
            ([*HOSTS, live], without_replicas),
            (stream_file, canary()),
        ):
            answer = self.check(cluster, [manifest], "--strict")
            self.assert_has(answer, summary="The release passes. It changes no pods.", notChecked=[])
            self.assert_has(answer["rollouts"][0], result="unchanged", podsBefore=2)

    def test_more_replicas_and_a_resumption_are_played(self):
        grown = self.rollout([*HOSTS, leader_worker_set(1)], [leader_worker_set(2)])
        self.assert_has(grown, change="scaled", result="finishes", updated=4, extraAtEnd={"cpu": 2, "pods": 2})
        self.assertEqual([pod["pod"] for pod in grown["pods"]], ["default/serve-1", "default/serve-1-1"])
        scaler = autoscaler(1, 9)
        scaler["spec"]["scaleTargetRef"] |= {"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout"}
        for release in ([canary(), scaler], [scaler]):
            answer = self.check([*HOSTS, canary()], release, "--hpa=max")
            self.assert_has(answer["rollouts"][0], change="scaled", result="sticks", updated=8, replicas=9)
            self.assertEqual(answer["warnings"], [])
        resumed = self.rollout([*HOSTS, pytorch_job(3, suspend=True)], [pytorch_job(3)])
        self.assert_has(resumed, change="resumed", result="sticks", updated=2)

    def test_a_hook_runs_again_although_its_last_run_has_ended(self):
        hook = annotated(pytorch_job(3), {"helm.sh/hook": "pre-install,pre-upgrade"})
        ended = hook | {"status": {"conditions": [{"type": "Succeeded", "status": "True"}]}}
        self.assert_has(self.rollout([*HOSTS, ended], [hook]), result="sticks", updated=2, replicas=3)

    def test_a_change_to_an_object_that_has_ended_is_not_called_unchanged(self):
        ended = pytorch_job(1) | {"status": {"conditions": [{"type": "Succeeded", "status": "True"}]}}
        self.assertEqual(self.check([*HOSTS, ended], [pytorch_job(1)])["notChecked"], [])
        self.assertIn("not fully checked", self.check([*HOSTS, ended], [pytorch_job(9)])["summary"])

    def test_a_cron_job_that_waits_for_its_active_run_is_not_checked(self):
        manifest = cron_job(9)
        manifest["spec"]["concurrencyPolicy"] = "Forbid"
        job, its_pod = workload("Job", "nightly-1"), running("nightly-1-x", "a")
        for owned, kind, name in ((job, "CronJob", "nightly"), (its_pod, "Job", "nightly-1")):
            owner = {"apiVersion": "batch/v1", "kind": kind, "name": name, "controller": True}
            owned["metadata"]["ownerReferences"] = [owner]
        for cluster in ([manifest | {"status": {"active": [{"name": "nightly-1"}]}}], [job, its_pod]):
            self.assertIn("not fully checked", self.check(HOSTS + cluster, [manifest], "--run-cronjobs")["summary"])

    def test_an_issuer_is_no_workload(self):
        solvers = [{"http01": {"ingress": {"podTemplate": {"spec": {}}}}}]
        issuer = custom("cert-manager.io/v1", "ClusterIssuer", "acme", acme={"solvers": solvers})
        self.assertEqual(self.check(HOSTS, [workload("Deployment"), issuer], "--strict")["notChecked"], [])

    def test_what_cannot_be_played_is_said_first(self):
        lender = workload("Deployment", "lender", 0)
        borrower = custom(
            "argoproj.io/v1alpha1", "Rollout", "web", workloadRef={"kind": "Deployment", "name": "lender"}
        )
        without_version = cron_job(1) | {"apiVersion": ""}
        for cluster, manifest, title in (
            ([canary()], canary(image="app:2"), "Rollout default/web"),
            ([canary()], canary(1), "Rollout default/web"),
            ([leader_worker_set(1)], leader_worker_set(1, size=3), "LeaderWorkerSet default/serve"),
            ([running("tune-worker-0", "a")], pytorch_job(1), "PyTorchJob default/tune"),
            ([lender, borrower], workload("Deployment", "lender", 0, image="app:2"), "Rollout default/web"),
            ([], borrower, "Rollout default/web"),
            ([], custom("kafka.strimzi.io/v1beta2", "Kafka", "bus", kafka={}), "Kafka default/bus"),
            (
                [],
                custom("trainer.kubeflow.org/v1alpha1", "TrainJob", "x", runtimeRef={"name": "y"}),
                "TrainJob default/x",
            ),
            ([], without_version, "CronJob default/nightly"),
        ):
            with self.subTest(title):
                answer = self.check([*HOSTS, *cluster], [manifest])
                self.assert_has(answer, passes=True, notChecked=[title])
                self.assertIn(f"The release is not fully checked. {title} was not checked.", answer["summary"])

    def test_every_form_says_what_was_not_checked(self):
        attempt = lambda *flags: self.attempt([*HOSTS, canary()], [canary(cpu=9)], *flags)  # noqa: E731
        self.assertEqual(
            attempt()[1].splitlines()[0],
            "The release is not fully checked. Rollout default/web was not checked. Nothing else in it changes pods.",
        )
        self.assertEqual(attempt("-omarkdown")[1].splitlines()[0], "### stowage check is incomplete")
        skipped = ElementTree.fromstring(attempt("-ojunit")[1]).find("testsuite/testcase[@name='default/web']/skipped")
        self.assertIn("was not checked", skipped.get("message"))
        self.assertEqual(attempt("--strict")[0], 2)

    def test_a_cron_job_runs_once_on_request_with_the_releases_template(self):
        self.assert_has(self.rollout(HOSTS, [cron_job(100)]), kind="CronJob", result="skipped")
        self.assert_has(self.rollout(HOSTS, [cron_job(100)], "--run-cronjobs"), result="sticks", replicas=1)
        run_once = self.rollout([host("a"), cron_job(4)], [cron_job(3)], "--run-cronjobs")
        self.assert_has(run_once, result="finishes", extraAtEnd={"cpu": 3, "pods": 1})
        self.assertEqual([pod["pod"] for pod in run_once["pods"]], ["default/nightly-next-0"])


if __name__ == "__main__":
    unittest.main()
