"""What `stowage kube` does on a cluster that works."""

import json
import time
import unittest

from cluster import LEASE, PODS, PROGRAMS, ClusterTest, condition, eventually, node, pod, rival
from control_plane import running
from program import ROOT, run
from proxy import Proxy

POD_GROUPS = """
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: podgroups.scheduling.x-k8s.io, annotations: {api-approved.kubernetes.io: unapproved}}
spec:
  group: scheduling.x-k8s.io
  scope: Namespaced
  names: {kind: PodGroup, plural: podgroups}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
"""
TOPOLOGIES = (
    POD_GROUPS.replace("podgroups", "topologies")
    .replace("PodGroup", "Topology")
    .replace("scheduling.x-k8s.io", "kueue.x-k8s.io")
    .replace("Namespaced", "Cluster")
)


def storage_class(provisioner):
    return f"""{{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {{name: disk}},
                provisioner: {provisioner}, volumeBindingMode: WaitForFirstConsumer}}"""


CLAIM = """{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: default},
  spec: {storageClassName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"""
VOLUME = """{apiVersion: v1, kind: PersistentVolume, metadata: {name: local},
  spec: {storageClassName: disk, accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, local: {path: /data},
    nodeAffinity: {required: {nodeSelectorTerms: [
      {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [b]}]}]}}}}"""
BOUND_CLAIM = {"metadata": {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}, "spec": {"volumeName": "local"}}
USES_CLAIM = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
SELECTED_NODE = "volume.kubernetes.io/selected-node"
CRITICAL = {"scopeName": "PriorityClass", "operator": "In", "values": ["system-cluster-critical"]}


class Scheduling(ClusterTest):
    @classmethod
    def server_flags(cls):
        """As on GKE, a critical pod needs a quota."""
        version = {"apiVersion": "apiserver.config.k8s.io/v1"}
        limited = [{"resource": "pods", "matchScopes": [CRITICAL]}]
        quota = {**version, "kind": "ResourceQuotaConfiguration", "limitedResources": limited}
        plugins = [{"name": "ResourceQuota", "configuration": quota}]
        path = cls.folder / "admission.json"
        path.write_text(json.dumps({**version, "kind": "AdmissionConfiguration", "plugins": plugins}))
        return {"admission-control-config-file": path}

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.apply((ROOT / "deploy/crds.yaml").read_text())
        cls.apply(POD_GROUPS)
        cls.apply(TOPOLOGIES)
        cls.admin = cls.plane.server.write_kubeconfig(cls.folder / "admin")

    def test_pods_end_up_where_place_plans_them_from_a_snapshot(self):
        self.create(*json.loads(run("generate", "fleet", "--explicit", "--nodes=20", "--pods=520")[1])["items"])
        self.addCleanup(self.api, "DELETE", "/apis/apps/v1/namespaces/default/replicasets")
        self.assertEqual(run("snapshot", self.folder / "all.json", f"--kubeconfig={self.admin}")[0], 0)
        decisions = json.loads(run("place", self.folder / "all.json", "-o", "json")[1])["decisions"]
        planned = {each["pod"].split("/")[1]: each["node"] for each in decisions if "node" in each}
        self.assertEqual(len(decisions), 520)
        self.assertGreater(len(planned), 100)
        scheduler = self.start("--scheduler-name=default-scheduler")
        eventually(lambda: scheduler.metric("binds_total") == len(planned))
        self.assertEqual(self.nodes_by_pod(), planned)

    def test_a_snapshot_has_no_secrets(self):
        secretive = pod("p")
        secretive["metadata"]["annotations"] = {"note": "hunter2"}
        secretive["spec"]["containers"][0] |= {
            "env": [{"name": "KEY", "value": "hunter2"}],
            "command": ["hunter2"],
            "args": ["hunter2"],
            "livenessProbe": {"exec": {"command": ["hunter2"]}},
        }
        secretive["spec"]["volumes"] = [{"name": "v", "secret": {"secretName": "hunter2"}}]
        self.create(node("a"), secretive)
        status, snapshot, _ = run("snapshot", f"--kubeconfig={self.admin}")
        self.assertEqual(status, 0)
        self.assertNotIn("hunter2", snapshot)
        self.assertIn(
            "default/p,a,", run("place", "-", "-ocsv", "--scheduler-name=stowage", stdin=snapshot.encode())[1]
        )

    def test_a_snapshot_needs_its_role_and_keeps_the_old_file_without_it(self):
        path = self.folder / "old.json"
        path.write_text("old")
        status, _, errors = run("snapshot", path, f"--kubeconfig={self.kubeconfig}")
        self.assertEqual((status, path.read_text()), (3, "old"))
        self.assertIn("cannot list deployments", errors)
        self.add("""{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: s},
            roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: stowage-snapshot},
            subjects: [{kind: ServiceAccount, name: stowage, namespace: stowage}]}""")
        eventually(lambda: run("snapshot", path, f"--kubeconfig={self.kubeconfig}")[0] == 0)
        role = "/apis/rbac.authorization.k8s.io/v1/clusterroles/stowage-snapshot"
        rules = [each for each in self.api("GET", role)["rules"] if each["apiGroups"] != ["autoscaling"]]
        self.api("PATCH", role, {"rules": rules})
        outcome = eventually(
            lambda: run("snapshot", path, f"--kubeconfig={self.kubeconfig}"),
            lambda each: "HorizontalPodAutoscaler" in each[2],
        )
        self.assertEqual(outcome[0], 0)

    def test_reports_and_retries_only_after_a_change_that_matters(self):
        self.create(node("a", 2), pod("first", 2, nodeName="a"), pod("p", 2), pod("other", schedulerName="another"))
        scheduler = self.start()
        refusal = "0/1 nodes are available: 1 Insufficient cpu."
        self.assertEqual(self.wait_for_message("p", refusal)["reason"], "Unschedulable")
        self.api("PATCH", "/api/v1/nodes/a", {"metadata": {"annotations": {"heartbeat": "1"}}})
        self.api("PATCH", f"{PODS}/first/status", {"status": {"phase": "Running"}})
        self.create(pod("small", 0))
        self.wait_until_bound(2)
        self.assertEqual(scheduler.metric("attempts_total"), 2)

        self.api("PATCH", f"{PODS}/first/status", {"status": {"phase": "Succeeded"}})
        self.assertEqual(self.wait_until_bound(3)["p"], "a")
        expected = [("FailedScheduling", refusal), ("Scheduled", "Successfully assigned default/p to a")]
        eventually(lambda: self.events(self.pod("p")["metadata"]["uid"]), expected.__eq__)
        self.assertEqual(condition(self.pod("other")), {})
        self.assertEqual([scheduler.get(path)[0] for path in ("/healthz", "/readyz", "/other")], [200, 200, 404])

    def test_a_new_node_a_partner_and_a_lifted_gate_wake_pods(self):
        term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "db"}}}
        affinity = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
        gated = pod("db", labels={"app": "db"}, schedulingGates=[{"name": "wait"}])
        self.create(gated, pod("plain"), pod("web", affinity=affinity))
        self.start()
        self.wait_for_message("plain", "no nodes")
        self.create(node("a"))
        self.wait_for_message("web", "pod affinity rules")
        self.assertEqual(self.wait_until_bound(1), {"plain": "a"})
        self.api("PATCH", f"{PODS}/db", {"spec": {"schedulingGates": None}})
        self.assertEqual(len(self.wait_until_bound(3)), 3)

    def test_preemption_nominates_deletes_and_waits_even_over_a_restart(self):
        self.create(node("a"), node("b"), pod("low", 4, nodeName="a"), pod("middle", 4, nodeName="b", priority=1))
        self.create(pod("high", 3, priority=9), pod("after", 1))
        first = self.start()
        victim = eventually(lambda: self.pod("low"), lambda each: "deletionTimestamp" in each["metadata"])
        self.assertEqual(condition(victim, "DisruptionTarget")["reason"], "PreemptionByScheduler")
        eventually(lambda: self.pod("high")["status"].get("nominatedNodeName") == "a")
        self.assertEqual(eventually(lambda: self.events(victim["metadata"]["uid"]))[0][0], "Preempted")
        first.stop()
        self.start()
        self.wait_for_message("high", "Insufficient cpu")
        self.assertEqual(self.nodes_by_pod(), {"low": "a", "middle": "b"})
        self.delete("low")
        self.assertEqual(self.wait_until_bound(3), {"high": "a", "after": "a", "middle": "b"})
        self.assertNotIn("deletionTimestamp", self.pod("middle")["metadata"])

    def test_a_preemptor_is_bound_once_its_victim_has_left(self):
        self.create(node("a"), pod("low", 4, nodeName="a", terminationGracePeriodSeconds=0), pod("high", 4, priority=9))
        self.start()
        eventually(self.nodes_by_pod, {"high": "a"}.__eq__)

    def test_pods_do_not_wait_for_slow_victims_if_there_is_other_room(self):
        term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"no": "such"}}}
        aloof = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
        self.create(node("a"), node("small", 1), pod("low", 4, nodeName="a"), pod("high", 4, priority=9))
        self.create(pod("bystander", affinity=aloof))
        self.start()
        self.assertEqual(self.wait_until_bound(2), {"low": "a", "bystander": "small"})
        self.create(node("b"))
        self.assertEqual(self.wait_until_bound(3)["high"], "b")

    def test_nobody_takes_the_room_of_an_eviction_that_would_be_in_vain(self):
        labels = {"app": "x"}
        spread = {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"}
        self.create(node("a", zone="1"), node("b", zone="2"), pod("full", 4, nodeName="b", priority=99))
        self.create(pod("leaving", 0, labels, nodeName="a"), pod("low", 3, nodeName="a"))
        self.create(pod("peer", 1, labels, nodeName="a", priority=99), pod("later", 3))
        self.api("DELETE", f"{PODS}/leaving")
        constraints = [{**spread, "labelSelector": {"matchLabels": labels}}]
        self.create(pod("preemptor", 1, labels, priority=9, topologySpreadConstraints=constraints))
        self.start()
        self.wait_for_message("later", "2 Insufficient cpu")
        self.assertNotIn("deletionTimestamp", self.pod("low")["metadata"])

    def test_a_claim_gets_its_volume_before_the_bind(self):
        self.create(node("a"), node("b"), pod("p", volumes=USES_CLAIM))
        _, claim, volume = self.add("---\n".join([storage_class("kubernetes.io/no-provisioner"), CLAIM, VOLUME]))
        self.api("PATCH", volume + "/status", {"status": {"phase": "Available"}})
        self.start()
        reference = eventually(lambda: self.api("GET", volume)["spec"].get("claimRef"))
        self.assertEqual(reference["uid"], self.api("GET", claim)["metadata"]["uid"])
        self.assertEqual(self.nodes_by_pod(), {})
        self.api("PATCH", claim, BOUND_CLAIM)
        self.assertEqual(self.wait_until_bound(1), {"p": "b"})

    def test_a_claim_that_cannot_be_provisioned_gets_another_node(self):
        self.create(node("a"), node("b"), pod("p", volumes=USES_CLAIM))
        _, claim = self.add(storage_class("example.com/disk") + "---\n" + CLAIM)
        self.start()

        def selected():
            return self.api("GET", claim)["metadata"].get("annotations", {}).get(SELECTED_NODE)

        self.assertEqual(eventually(selected), "a")
        self.api("PATCH", claim, {"metadata": {"annotations": {SELECTED_NODE: None}}})
        self.api("PATCH", "/api/v1/nodes/a", {"spec": {"unschedulable": True}})
        eventually(lambda: selected() == "b")
        self.assertEqual(self.nodes_by_pod(), {})
        self.api("PATCH", claim, BOUND_CLAIM)
        self.add(VOLUME.replace("spec: {", "spec: {claimRef: {namespace: default, name: data}, "))
        self.assertEqual(self.wait_until_bound(1), {"p": "b"})

    def test_a_gang_waits_for_all_and_finishes_after_a_refused_bind(self):
        refused = []

        def refuse_once(request):
            if "/m1/binding" in request.path and not refused:
                return refused.append(request.answer(403))
            request.forward()

        self.add("""{apiVersion: scheduling.x-k8s.io/v1alpha1, kind: PodGroup,
                     metadata: {name: g, namespace: default}, spec: {minMember: 3}}""")
        members = [pod(f"m{i}", labels={"scheduling.x-k8s.io/pod-group": "g"}) for i in range(3)]
        self.create(node("a"), *members[:2])
        self.start(kubeconfig=self.enterContext(Proxy(self.account, refuse_once)).kubeconfig(self.folder))
        self.wait_for_message("m0", "default/g")
        self.assertEqual(self.nodes_by_pod(), {})
        self.create(members[2])
        self.assertEqual((len(self.wait_until_bound(3)), len(refused)), (3, 1))

    def test_a_jobs_pods_wait_for_each_other_and_take_one_rack(self):
        annotations = {"kueue.x-k8s.io/podset-required-topology": "rack"}
        template = {"metadata": {"annotations": annotations}, "spec": pod("", restartPolicy="Never")["spec"]}
        jobs = "/apis/batch/v1/namespaces/default/jobs"
        job = self.api("POST", jobs, {"metadata": {"name": "j"}, "spec": {"parallelism": 2, "template": template}})
        self.addCleanup(self.api, "DELETE", f"{jobs}/j?propagationPolicy=Background")
        self.add("""{apiVersion: kueue.x-k8s.io/v1alpha1, kind: Topology, metadata: {name: t},
                     spec: {levels: [{nodeLabel: block}, {nodeLabel: rack}]}}""")
        owner = {
            "apiVersion": "batch/v1",
            "kind": "Job",
            "name": "j",
            "uid": job["metadata"]["uid"],
            "controller": True,
        }
        members = [pod("m0"), pod("m1")]
        for member in members:
            member["metadata"].update(annotations=annotations, ownerReferences=[owner])
        self.create(node("a", 1, block="a", rack="r"), node("b", 1, block="b", rack="r"), members[0])
        self.create(node("c", 3, block="b", rack="s"))
        self.start()
        self.wait_for_message("m0", "needs 2 members, and has only 1")
        self.assertEqual(run("snapshot", self.folder / "all.json", f"--kubeconfig={self.admin}")[0], 0)
        for part in '"nodeLabel":"block"', "podset-required-topology":
            self.assertIn(part, (self.folder / "all.json").read_text())
        self.create(members[1])
        self.assertEqual(self.wait_until_bound(2), {"m0": "c", "m1": "c"})

    def test_policy_applies_and_a_faulty_one_stops_placing(self):
        (queue,) = self.add("{apiVersion: stowage.io/v1alpha1, kind: Queue, metadata: {name: q}, spec: {share: 0.5}}")
        self.create(node("a"), *(pod(f"p{i}", labels={"stowage.io/queue": "q"}) for i in range(4)))
        self.create(pod("lost", labels={"stowage.io/queue": "unknown"}))
        self.start()
        self.wait_for_message("lost", "unknown")
        self.assertEqual(len(bound := self.wait_until_bound(2)), 2)
        waiting = min({"p0", "p1", "p2", "p3"} - bound.keys())
        self.wait_for_message(waiting, "the grant of queue q is 2 cpu")
        self.api("PATCH", queue, {"spec": {"share": 1, "borow": True}})
        self.assertEqual(self.wait_for_message(waiting, "borow")["reason"], "SchedulerError")
        self.api("PATCH", queue, {"spec": {"borow": None}})
        self.assertEqual(len(self.wait_until_bound(4)), 4)

    def test_a_dry_run_writes_nothing(self):
        self.create(node("a"), pod("low", 4, nodeName="a"), pod("high", 4, priority=9), pod("huge", 9))
        proxy = self.enterContext(Proxy(self.account))
        scheduler = self.start("--dry-run", kubeconfig=proxy.kubeconfig(self.folder), elects=True)
        scheduler.wait_for("would bind: default/high to a, evicting default/low")
        scheduler.wait_for("would not place: default/huge: 0/1 nodes")
        time.sleep(0.3)
        self.assertEqual({method for method, _ in proxy.requests}, {"GET"})

    def kube_scheduler(self, is_up=lambda: None, elects=False):
        flags = {"kubeconfig": self.admin, "secure-port": 0, "leader-elect": str(elects).lower()}
        flags |= {"leader-elect-lease-duration": "4s", "leader-elect-renew-deadline": "3s"}
        return running(PROGRAMS / "kube-scheduler", {**flags, "leader-elect-retry-period": "1s"}, self.folder, is_up)

    def test_room_that_kube_scheduler_has_cleared_is_kept_for_its_pod(self):
        self.create(node("a"), rival("low", 4, nodeName="a"), rival("high", 4, priority=9), pod("own", 4))
        with self.kube_scheduler():
            eventually(lambda: self.pod("high")["status"].get("nominatedNodeName") == "a")
            eventually(lambda: "deletionTimestamp" in self.pod("low")["metadata"])
        scheduler = self.start()
        self.wait_for_message("own", "Insufficient cpu")
        self.delete("low")
        eventually(lambda: scheduler.metric("attempts_total") == 2)
        self.assertEqual(scheduler.metric("assumed_pods"), 0)
        self.create(pod("higher", 0.5, priority=10))
        self.assertEqual(self.wait_until_bound(1), {"higher": "a"})
        self.delete("higher")
        self.api("PATCH", f"{PODS}/high/status", {"status": {"nominatedNodeName": None}})
        self.assertEqual(self.wait_until_bound(1), {"own": "a"})

    def test_waiting_pods_of_another_scheduler_go_first_on_a_new_node(self):
        self.create(rival("first", 2), rival("second", 1), rival("never", 9), pod("own", 2), pod("small", 1))
        scheduler = self.start()
        self.wait_for_message("own", "no nodes")
        self.create(node("a"))
        for name in ("first", "second"):
            time.sleep(0.3)
            self.bind(name, "a")
        self.assertEqual(self.wait_until_bound(3), {"first": "a", "second": "a", "small": "a"})
        self.wait_for_message("own", "Insufficient cpu")
        self.assertEqual(scheduler.metric("overcommits_total"), 0)

    def test_it_takes_over_from_kube_scheduler_as_the_only_scheduler(self):
        config = self.folder / "profiles.json"
        profiles = [{"schedulerName": "default-scheduler"}, {"schedulerName": "stowage"}]
        kind = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
        config.write_text(json.dumps({**kind, "profiles": profiles}))
        lease = LEASE.replace("stowage/leases/stowage", "kube-system/leases/kube-scheduler")
        with self.kube_scheduler(lambda: self.plane.server.get(lease), elects=True):
            flags = [f"--config={config}", "--lease=kube-system/kube-scheduler"]
            scheduler = self.start(*flags, kubeconfig=self.admin, elects=True)
            scheduler.wait_for("standing by")
        self.create(*(make(f"{make.__name__}-{i}") for make in (pod, rival) for i in range(8)))
        scheduler.wait_for("ready")
        self.create(node("a"), node("b"), node("c"))
        eventually(lambda: scheduler.metric("binds_total") == 12)
        self.assertEqual(sorted(self.nodes_by_pod().values()), sorted("abc" * 4))

    def test_the_deployment_gets_its_pods_and_a_queue_for_its_lease(self):
        def try_critical_pod():
            critical = pod("p", priorityClassName="system-cluster-critical")
            return self.api("POST", "/api/v1/namespaces/stowage/pods?dryRun=All", critical)

        def schema_of(path):
            with self.account.connect() as connection:
                connection.request("GET", path, headers=self.account.headers())
                return connection.getresponse().getheader("X-Kubernetes-PF-FlowSchema-UID")

        self.assertRaisesRegex(AssertionError, "insufficient quota", try_critical_pod)
        quota, schema, deployment = self.add((ROOT / "deploy/deployment.yaml").read_text())
        self.assertEqual(self.api("GET", deployment)["spec"]["template"]["spec"]["serviceAccountName"], "stowage")
        self.api("PATCH", quota + "/status", {"status": {"hard": {"pods": "100"}, "used": {"pods": "0"}}})
        uid = self.api("GET", schema)["metadata"]["uid"]
        for path in (LEASE, "/apis/coordination.k8s.io/v1/leases?fieldSelector=metadata.name=stowage"):
            eventually(lambda path=path: schema_of(path), lambda found: found == uid)
        self.assertNotEqual(schema_of(PODS), uid)
        self.assertEqual(try_critical_pod()["metadata"]["name"], "p")


if __name__ == "__main__":
    unittest.main()
