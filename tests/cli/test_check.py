"""`stowage check`. tests/kube/test_rollouts.py holds it to the real controllers."""

import copy
import random
import unittest
from xml.etree import ElementTree

from checking import HOSTS, CheckTest, annotated, autoscaler, hook, running
from program import EXAMPLES, ROOT, binary_output, listing, run, seeds
from releases import Case, host, one_on_each_node, other, rolling, workload

FAULTS = ROOT / "tests/faults/rollout"


class Changes(CheckTest):
    def test_a_change_that_does_not_fit_fails_and_no_change_passes(self):
        status, out, _ = run("check", FAULTS / "cluster.yaml", "--apply", FAULTS / "change.yaml")
        self.assertEqual(status, 1)
        self.assertIn("Deployment default/web sticks with 0 of 2 pods updated.", out)
        self.assertIn("0/2 nodes are available: 2 Insufficient cpu.", out)
        status, out, errors = run("check", FAULTS / "cluster.yaml", "--apply", FAULTS / "unchanged.yaml", "--strict")
        self.assertEqual((status, out.splitlines()[0], errors), (0, "The release passes. It changes no pods.", ""))

    def test_the_manuals_example(self):
        status, out, _ = run("check", EXAMPLES / "shop", "--apply", EXAMPLES / "questions/release.yaml", "-n", "shop")
        self.assertEqual(status, 1)
        self.assertIn(f"```\n{out.strip()}\n```", (ROOT / "docs/check.md").read_text())

    def test_what_scheduling_does_not_read_still_rolls_also_against_a_stream_file(self):
        before = workload("Deployment", replicas=2)
        before["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "MODE", "value": "yes"}]
        variable, checksum, respelt = (copy.deepcopy(before) for _ in range(3))
        variable["spec"]["template"]["spec"]["containers"][0]["env"][0]["value"] = "true"
        checksum["spec"]["template"]["metadata"]["annotations"] = {"checksum/config": "1"}
        respelt["spec"]["template"]["spec"]["containers"][0] |= {
            "resources": {"requests": {"cpu": "1000m"}},
            "args": [],
        }
        whole = listing(*HOSTS, before)
        for cluster in (whole, binary_output("convert", "-", stdin=whole)):
            changes = [self.rollout(cluster, [each])["change"] for each in (variable, checksum, respelt)]
            self.assertEqual(changes, ["template", "template", "none"])

    def test_an_earlier_restart_is_no_change_but_a_charts_own_is(self):
        def restarted(time):
            manifest = workload("Deployment")
            manifest["spec"]["template"]["metadata"]["annotations"] = {"kubectl.kubernetes.io/restartedAt": time}
            return manifest

        cluster = [*HOSTS, restarted("then")]
        self.assert_has(self.rollout(cluster, [workload("Deployment")]), change="none")
        self.assert_has(self.rollout(cluster, [restarted("now")]), change="template")

    def test_it_rolls_and_warns_where_the_input_cannot_tell(self):
        excerpt, manifest = workload("StatefulSet"), workload("StatefulSet", pod={"serviceAccountName": "web"})
        excerpt["metadata"] |= {"uid": "1", "creationTimestamp": "2026-01-01T00:00:00Z"}
        for known in ([excerpt], []):
            answer = self.check([*HOSTS, *known, running("web-0", "a", owner=excerpt)], [manifest])
            self.assert_has(answer["rollouts"][0], change="template", result="finishes", podsBefore=1)
            self.assert_warns(answer, "are taken to have changed")

    def test_the_namespace_flag(self):
        before = workload("Deployment")
        before["metadata"]["namespace"] = "shop"
        release = [workload("Deployment"), other("ResourceQuota", "q", spec={"hard": {"pods": 9}})]
        answer = self.check([*HOSTS, before], release, "-n", "shop")
        self.assertEqual((answer["rollouts"][0]["change"], answer["objects"][0]["name"]), ("none", "shop/q"))
        self.assert_warns(self.check([*HOSTS, before], release), "is -n missing?")

    def test_counts_without_replicas_and_under_an_autoscaler(self):
        cluster = [*HOSTS, workload("Deployment", replicas=4), autoscaler(2, 9)]
        self.assert_has(self.rollout(cluster[:-1], [workload("Deployment")]), change="none", replicas=4)
        self.assert_has(self.rollout(cluster, [workload("Deployment", replicas=2)]), change="none", replicas=4)
        self.assert_has(self.rollout(cluster, [workload("Deployment")], "--hpa=min"), result="finishes", updated=2)
        self.assert_has(self.rollout(cluster, [workload("Deployment")], "--hpa=max"), result="sticks", updated=8)
        self.assert_has(self.rollout(cluster, [autoscaler(6, 9)]), change="scaled", updated=6)

    def test_the_hpa_flag_says_when_it_has_no_effect(self):
        release = [workload("Deployment")]
        self.assert_warns(self.check(HOSTS, release, "--hpa=max", "--strict"), "--hpa has no effect")
        self.assertEqual(self.check([*HOSTS, *release, autoscaler(1, 2)], release, "--hpa=max")["warnings"], [])

    def test_immutable_fields_are_refused(self):
        def claim(size):
            return other("PersistentVolumeClaim", "data", spec={"resources": {"requests": {"storage": size}}})

        relabelled = workload("Deployment", "other") | {"metadata": {"name": "web"}}
        for before, after in [
            (workload("Job"), workload("Job", image="app:2")),
            (workload("Deployment"), relabelled),
            (workload("StatefulSet"), workload("StatefulSet", volumeClaimTemplates=[claim("1Gi")])),
            (other("PriorityClass", "high", value=1), other("PriorityClass", "high", value=2)),
            (claim("2Gi"), claim("1Gi")),
        ]:
            with self.subTest(before["kind"]):
                self.assertIn("fails. The API server would refuse", self.check([*HOSTS, before], [after])["summary"])
                self.assertTrue(self.check([*HOSTS, before], [before])["passes"])

    def test_bad_input(self):
        for release, part in [
            (b"", "there are no objects to apply"),
            ([host("c")], "Node c: kind: a release has no nodes"),
            ([workload("Deployment", strategy=rolling(maxSurge=0, maxUnavailable="0%"))], "may not be 0"),
            ([workload("Deployment", strategy=rolling(maxsurge=1))], "rollingUpdate.maxsurge: is not a field"),
            ([workload("Deployment", replicas=2_000_000)], "past the limit of 1000000 pods"),
        ]:
            status, out, errors = self.attempt(HOSTS, release)
            self.assertEqual((status, out), (2, ""))
            self.assertIn(part, errors)
        self.assertEqual(run("check", "-", "--apply=-")[0], 2)
        self.assertTrue(self.check(HOSTS, [other("ConfigMap", "settings")])["passes"])


class Rollouts(CheckTest):
    def test_surge_rounds_up_and_unavailability_down(self):
        cluster = [host("a", 64), workload("Deployment", replicas=10)]
        answer = self.check(cluster, [workload("Deployment", replicas=10, image="app:2")])
        self.assert_has(answer["rollouts"][0], result="finishes", updated=10, old=0, leastReady=8)
        self.assert_has(answer, extraAtPeak={"cpu": 3, "pods": 3}, extraAtEnd={})

    def test_one_pod_a_node_sticks_unless_an_old_pod_may_go_first(self):
        def web(image, **spec):
            return workload("Deployment", replicas=2, image=image, pod=one_on_each_node(), **spec)

        cluster = [*HOSTS, web("app:1")]
        self.assert_has(self.rollout(cluster, [web("app:2")]), result="sticks", updated=0, old=2)
        self.assert_has(self.rollout(cluster, [web("app:2", strategy=rolling(maxUnavailable=1))]), result="finishes")
        recreated = self.rollout(cluster, [web("app:2", strategy={"type": "Recreate"})])
        self.assert_has(recreated, result="finishes", leastReady=0, extraAtPeak={})

    def test_a_replica_set_deletes_by_cost_and_then_where_pods_share_a_node(self):
        owner = workload("ReplicaSet", replicas=3)
        pods = [running(f"web-{i}", node, owner=owner) for i, node in enumerate("abb")]
        cheap = annotated(pods[0], {"controller.kubernetes.io/pod-deletion-cost": "-1"})
        release = [workload("ReplicaSet", replicas=2), workload("Job", "big", cpu=4)]
        self.assertFalse(self.check([*HOSTS, owner, *pods], release)["passes"])
        self.assertTrue(self.check([*HOSTS, owner, cheap, *pods[1:]], release)["passes"])

    def test_what_holds_pods_back_passes_and_can_be_resumed(self):
        for kind, spec, old in [
            ("Deployment", {"paused": True}, 3),
            ("StatefulSet", {"updateStrategy": rolling(partition=2)}, 2),
            ("StatefulSet", {"updateStrategy": {"type": "OnDelete"}}, 3),
        ]:
            answer = self.check(
                [*HOSTS, workload(kind, replicas=3)], [workload(kind, replicas=3, image="app:2", **spec)]
            )
            self.assert_has(answer["rollouts"][0], result="held", old=old)
            self.assertTrue(answer["passes"])
        canary = workload("StatefulSet", replicas=2, updateStrategy=rolling(partition=1))
        canary["status"] = {"currentRevision": "r0", "updateRevision": "r1"}
        pods = [running(f"web-{i}", "a", owner=canary) for i in range(2)]
        for i, each in enumerate(pods):
            each["metadata"]["labels"]["controller-revision-hash"] = f"r{i}"
        resumed = self.rollout([*HOSTS, canary, *pods], [workload("StatefulSet", replicas=2)])
        self.assertEqual((resumed["change"], [each["pod"] for each in resumed["pods"]]), ("resumed", ["default/web-0"]))

    def test_an_unready_pod_stops_an_ordered_stateful_set_but_not_a_parallel_one(self):
        for policy, result in [("OrderedReady", "sticks"), ("Parallel", "finishes")]:
            before, after = (
                workload("StatefulSet", replicas=2, image=each, podManagementPolicy=policy) for each in "xy"
            )
            pods = [running(f"web-{i}", "a", owner=before) for i in range(2)]
            pods[0]["status"] = {"phase": "Running", "conditions": [{"type": "Ready", "status": "False"}]}
            self.assert_has(self.rollout([*HOSTS, before, *pods], [after]), result=result)

    def test_a_daemon_set_sticks_at_a_full_node_and_at_one_that_is_down(self):
        before = workload("DaemonSet")
        pods = [running(f"web-{node}", node, owner=before) for node in "ab"]
        full = [*HOSTS, before, *pods, running("filler", "b", 3)]
        self.assert_has(self.rollout(full, [workload("DaemonSet", image="app:2")]), result="finishes", leastReady=1)
        surging = workload("DaemonSet", image="app:2", updateStrategy=rolling(maxSurge=1, maxUnavailable=0))
        self.assert_has(self.rollout(full, [surging]), result="sticks", updated=1, old=1, leastReady=2)
        down = host("a") | {"spec": {"taints": [{"key": "node.kubernetes.io/unreachable", "effect": "NoExecute"}]}}
        stuck = self.rollout([down, host("b"), before, *pods], [workload("DaemonSet", image="app:2")])
        self.assertIn("stays Terminating, since a is not ready", stuck["reason"])

    def test_the_charts_own_quota_and_limit_range_count(self):
        cluster = [*HOSTS, workload("Deployment", replicas=2)]
        after = workload("Deployment", replicas=2, image="app:2")
        quota = other("ResourceQuota", "q", spec={"hard": {"pods": 2}})
        self.assertIn("exceeded quota: default/q", self.rollout(cluster, [after, quota])["reason"])
        self.assertTrue(self.check([*cluster, quota], [after, quota | {"spec": {"hard": {"pods": 3}}}])["passes"])
        bounds = other("LimitRange", "l", spec={"limits": [{"type": "Container", "min": {"cpu": 2}}]})
        self.assertIn("cannot be created. Forbidden", self.rollout(cluster, [after, bounds])["reason"])

    def test_a_pod_that_was_pending_does_not_fail_it_but_may_take_its_room(self):
        strategy = {"strategy": {"type": "Recreate"}}
        before, after = (workload("Deployment", cpu=3, image=each, **strategy) for each in "xy")
        cluster = [host("a"), before, running("web-0", "a", 3, owner=before)]
        self.assert_has(self.check([*cluster, running("huge", "", 9)], [after]), passes=True, pendingBefore=1)
        self.assert_has(self.check([*cluster, running("rival", "", 3)], [after]), passes=False, pendingBefore=1)
        crowded = [host("a"), workload("Deployment", replicas=9)]
        self.assertTrue(self.check(crowded, [workload("Deployment", replicas=6)])["passes"])

    def test_preemption_fails_it_only_if_the_victim_is_stranded(self):
        batch = workload("ReplicaSet", "batch", cpu=2)
        cluster = [host("a"), batch, running("batch-x", "a", 2, owner=batch)]
        release = [
            other("PriorityClass", "high", value=9),
            workload("StatefulSet", cpu=3, pod={"priorityClassName": "high"}),
        ]
        moved = self.check([*cluster, host("b", 2)], release)
        self.assert_has(moved["preempted"][0], pod="default/batch-x", node="a", by="default/web-0", to="b")
        self.assertTrue(moved["passes"])
        stranded = self.check(cluster, release)
        self.assertEqual((stranded["passes"], stranded["preempted"][0]["stranded"]), (False, True))
        self.assertTrue(self.check(cluster, release, "--allow-stranding")["passes"])
        self.assert_has(self.rollout(cluster, release, "--no-preemption"), result="sticks")

    def test_a_budget_stops_no_rollout_but_steers_preemption(self):
        def budget(name, least):
            spec = {"minAvailable": least, "selector": {"matchLabels": {"app": name}}}
            return other("PodDisruptionBudget", name, spec=spec)

        after = workload("Deployment", replicas=2, image="app:2", strategy={"type": "Recreate"})
        answer = self.check([*HOSTS, workload("Deployment", replicas=2)], [after, budget("web", 1)])
        self.assert_has(
            answer, passes=True, budgetsNotKept=[{"name": "default/web", "desiredHealthy": 1, "leastHealthy": 0}]
        )
        cluster = [*HOSTS, *(workload("StatefulSet", name, cpu=4) for name in "xy")]
        for kept, victim in ["xy", "yx"]:
            answer = self.check(cluster, [workload("Job", pod={"priority": 100}), budget(kept, 1), budget(victim, 0)])
            self.assertEqual([each["pod"] for each in answer["preempted"]], [f"default/{victim}-0"])

    def test_a_volume_for_one_node_stops_a_surge_onto_another(self):
        storage = other("StorageClass", "disk", provisioner="disk.example.com")
        spec = {"storageClassName": "disk", "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": 1}}}
        claim = other("PersistentVolumeClaim", "data", spec=spec)

        def web(image, **spec):
            volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
            return workload("Deployment", cpu=3, image=image, pod={"volumes": volumes}, **spec)

        installed = self.check([*HOSTS, storage], [claim, web("app:1")])
        self.assertTrue(installed["passes"])
        self.assert_warns(installed, "are taken to get volumes at once")
        cluster = [*HOSTS, storage, claim, web("app:1")]
        self.assertIn("claim default/data is attached to a", self.rollout(cluster, [claim, web("app:2")])["reason"])
        self.assertTrue(self.check(cluster, [claim, web("app:2", strategy={"type": "Recreate"})])["passes"])

    def test_hooks_run_in_turn_and_give_their_room_back(self):
        def results(cluster, *release):
            return [each["result"] for each in self.check(cluster, release)["rollouts"]]

        web, changed = workload("Deployment", cpu=2), workload("Deployment", cpu=2, image="app:2")
        hooks = [hook("one", "pre-install,pre-upgrade", 2), hook("two", "post-upgrade", 2), hook("test", "test", 9)]
        cluster = [host("a"), web, workload("Job", "one", image="older", suspend=True)]
        self.assertEqual(results(cluster, changed, *hooks), ["finishes", "finishes", "finishes", "skipped"])
        self.assertEqual(results([host("a")], web, *hooks), ["finishes", "finishes", "skipped", "skipped"])
        blocked = results(cluster, changed, hooks[0], hook("big", "pre-upgrade", 3, weight=-1))
        self.assertEqual(blocked, ["notReached", "notReached", "sticks"])

    def test_trials_say_when_it_depends_on_luck(self):
        nodes = [host("a", pool="any"), host("b", pool="own")]
        release = [
            workload("Job", "first", cpu=3),
            workload("Job", "picky", cpu=3, pod={"nodeSelector": {"pool": "own"}}),
        ]
        self.assertTrue(self.check(nodes, release)["passes"])
        answer = self.check(nodes, release, "--trials=12")
        self.assertEqual((answer["passes"], answer["trials"]["dependsOnLuck"]), (False, True))
        seed = answer["trials"]["runs"][answer["trials"]["shown"]]["seed"]
        self.assertEqual(self.check(nodes, release, f"--seed={seed}")["rollouts"], answer["rollouts"])


class Outputs(CheckTest):
    NAME = '<b>|&"*x*'

    def output(self, form):
        release = [workload("Deployment", self.NAME, cpu=9), workload("Job", "fine"), hook("test", "test")]
        status, out, _ = self.attempt(HOSTS, release, "-o", form)
        self.assertEqual(status, 1)
        return out

    def test_junit(self):
        suite = ElementTree.fromstring(self.output("junit")).find("testsuite")
        self.assert_has(suite.attrib, tests="4", failures="1", skipped="1")
        failed = suite.find("testcase[failure]")
        self.assertEqual(failed.get("name"), f"default/{self.NAME}")
        self.assertIn("Insufficient cpu", failed.find("failure").text)

    def test_markdown(self):
        out = self.output("markdown")
        self.assertIn(r'| Deployment default/\<b\>\|\&"\*x\* | new | sticks | 0 of 1 |', out)
        self.assertNotIn("<b>", out)


class Properties(CheckTest):
    def test_the_reference_scheduler_gives_the_same_answers(self):
        results = set()
        for seed in seeds(6):
            dice = random.Random(seed)
            cases = [Case(8 * seed + i) for i in range(8)]
            for case in cases:  # They compete for all the nodes, and preempt each other.
                shared = {"nodeSelector": {}, "priority": dice.choice([0, 0, 10, 20])}
                for each in (case.before, case.after):
                    each["spec"]["template"]["spec"] |= shared
            nodes = [node for case in cases[: dice.randint(3, 6)] for node in case.nodes]
            cluster = nodes + [each for case in cases for each in (case.before, *case.quotas)]
            release = [case.after for case in cases[1:]]
            with self.subTest(seed=seed):
                answer = self.check(cluster, release, "--backend=cpu", "--trials=2")
                self.assertEqual(self.check(cluster, release, "--backend=reference", "--trials=2"), answer)
                for each in answer["rollouts"]:
                    results.add(each["result"])
                    if each["result"] == "finishes" and each["change"] == "template":
                        self.assert_has(each, updated=each["replicas"], old=0)
                unchanged = self.check(cluster, [case.before for case in cases])
                self.assert_has(unchanged, passes=True, extraAtPeak={}, preempted=[])
        self.assertLessEqual({"finishes", "sticks"}, results)


if __name__ == "__main__":
    unittest.main()
