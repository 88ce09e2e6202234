"""`stowage kube` when things fail. The cluster has no definitions of optional kinds."""

import json
import socket
import time
import unittest
from collections import Counter

from cluster import LEASE, ClusterTest, condition, eventually, node, pod, rival

NODES, CPUS, PODS = 10, 10, 120


class Faults(ClusterTest):
    def load(self):
        self.create(*(node(f"n{i}", CPUS) for i in range(NODES)), *(pod(f"p{i:03}") for i in range(PODS)))

    def wait_for_mid_batch(self):
        self.assertLess(len(self.wait_until_bound(10)), NODES * CPUS)

    def assert_filled(self, scheduler, nodes=range(NODES)):
        def loads():
            counts = Counter(self.nodes_by_pod().values())
            self.assertLessEqual(max(counts.values(), default=0), CPUS)
            return [counts[f"n{i}"] for i in nodes]

        eventually(lambda: set(loads()) == {CPUS} and scheduler.metric("assumed_pods") == 0)
        self.assertEqual(set(loads()), {CPUS})

    def test_kill_and_restart(self):
        self.load()
        first = self.start("--qps=40", elects=True)
        self.wait_for_mid_batch()
        first.process.kill()
        self.assert_filled(self.start("--seed=7", elects=True))

    def test_api_server_restart(self):
        self.load()
        scheduler = self.start("--qps=40", elects=True)
        self.wait_for_mid_batch()
        self.plane.api_server.close()
        eventually(lambda: scheduler.get("/readyz")[0] == 503)
        self.plane.restart_api_server()
        self.assert_filled(scheduler)

    def test_leader_hand_over(self):
        first = self.start("--qps=40", elects=True)
        first.wait_for("ready")
        second = self.start("--seed=7", elects=True)
        second.wait_for("standing by")
        self.load()
        self.wait_for_mid_batch()
        self.assertEqual(second.metric("leader"), 0)
        self.assertEqual(first.stop(), 0)
        self.assertNotEqual(self.api("GET", LEASE)["spec"]["holderIdentity"], first.wait_for("leading: as (.*)")[1])
        self.assert_filled(second)

    def test_a_leader_that_cannot_renew_stops_binding(self):
        self.load()
        first = self.through(lambda request: request.forward(), "--qps=10", elects=True)
        self.wait_for_mid_batch()
        self.proxy.intercept = lambda request: request.answer(500) if "/leases" in request.path else request.forward()
        second = self.start("--seed=7", elects=True)
        second.wait_for("leading")
        self.assertIn("binding has stopped", first.log())
        binds = len(self.proxy.paths("/binding"))
        self.assert_filled(second)
        self.assertEqual(len(self.proxy.paths("/binding")), binds)

    def test_pods_and_nodes_go_and_come_in_mid_batch(self):
        self.load()
        scheduler = self.start("--qps=40")
        self.wait_for_mid_batch()
        self.api("DELETE", "/api/v1/nodes/n9")
        for i in (*range(5), *range(60, 70)):
            self.delete(f"p{i:03}")
        self.create(*(pod(f"p{i:03}") for i in range(60, 65)), pod("foreign", nodeName="n0"))
        self.assert_filled(scheduler, range(NODES - 1))
        self.assertGreater(scheduler.metric("withdrawals_total"), 0)

    def test_a_bind_that_lost_its_answer_keeps_its_room(self):
        def lose_answer(request):
            if "/binding" not in request.path:
                return request.forward()
            request.forward(relays=False)
            request.answer(504)

        self.load()
        scheduler = self.through(lose_answer)
        self.assert_filled(scheduler)
        self.assertEqual((len(self.proxy.paths("/binding")), scheduler.metric("withdrawals_total")), (NODES * CPUS, 0))

    def test_a_bind_that_is_given_up_can_never_land(self):
        held = []

        def hold(request):
            if "/first/binding" not in request.path:
                return request.forward()
            held.append((request.path, json.loads(request.body)))
            request.answer(504)

        self.create(node("a", 1), pod("first", priority=1, preemptionPolicy="Never"), pod("second"))
        self.through(hold)
        self.assertEqual(self.wait_until_bound(1), {"second": "a"})
        self.assertEqual(len(held), 3)
        for path, binding in held:
            self.assertRaisesRegex(AssertionError, "Conflict", self.api, "POST", path, binding)

    def test_429_pauses_for_retry_after(self):
        times = []

        def throttle(request):
            if "/binding" in request.path:
                times.append(time.monotonic())
                if len(times) == 1:
                    return request.answer(429, headers={"Retry-After": 2})
            request.forward()

        self.create(node("a"), pod("p"))
        self.through(throttle)
        self.wait_until_bound(1)
        self.assertGreaterEqual(times[1] - times[0], 2)

    def test_a_watch_resumes_after_a_drop_and_lists_again_after_410(self):
        self.create(node("a", 1), pod("old"))
        self.through(lambda request: request.forward())
        self.wait_until_bound(1)
        self.proxy.pod_watch.shutdown(socket.SHUT_RDWR)
        self.create(pod("new"))
        self.wait_for_message("new", "Insufficient cpu")
        self.assertEqual(len([path for path in self.proxy.paths("/pods?") if "limit" in path]), 1)

        def expire(request):
            if "/pods?" not in request.path:
                return request.forward()
            self.proxy.intercept = lambda later: later.forward()
            self.delete("old")
            request.answer(200, b'{"type":"ERROR","object":{"kind":"Status","code":410}}\n')

        self.proxy.intercept = expire
        self.proxy.pod_watch.shutdown(socket.SHUT_RDWR)
        eventually(self.nodes_by_pod, {"new": "a"}.__eq__)
        self.assertEqual(len([path for path in self.proxy.paths("/pods?") if "limit" in path]), 2)

    def test_a_silent_watch_is_noticed_and_one_that_ends_on_time_is_no_fault(self):
        self.create(node("a"))
        scheduler = self.through(lambda request: request.forward(), "--lease-seconds=2")
        scheduler.wait_for("ready")
        self.proxy.silenced = self.proxy.pod_watch
        self.create(pod("p"))
        eventually(self.nodes_by_pod, seconds=20)
        self.assertIn("timed out", scheduler.log())
        node_requests = self.proxy.paths("/nodes?")
        self.assertEqual(sum("watch=true" not in path for path in node_requests), 1)
        self.assertGreater(len(node_requests), 2)

    def test_an_expired_continue_token_leads_to_one_whole_listing(self):
        def expire(request):
            if "/pods?" not in request.path or "limit" not in request.path:
                return request.forward()
            if request.path.endswith("continue="):
                request.path = request.path.replace("limit=500", "limit=1")
                return request.forward()
            request.answer(410)

        self.create(node("a"), pod("p"), pod("q"))
        self.through(expire)
        self.assertEqual(self.wait_until_bound(2), {"p": "a", "q": "a"})
        self.assertEqual(len([path for path in self.proxy.paths("/pods?") if "watch" not in path]), 3)

    def test_an_optional_group_that_is_down_stops_placing_only_if_it_may_hide_a_policy(self):
        down = ["/apis/scheduling.volcano.sh/", "/apis/stowage.io/"]

        def fail(request):
            return request.answer(503) if request.path.startswith(tuple(down)) else request.forward()

        self.create(node("a"), pod("p"))
        scheduler = self.through(fail)
        eventually(lambda: len(self.proxy.paths("/apis/stowage.io/")) > 9)
        self.assertEqual((scheduler.get("/readyz")[0], self.nodes_by_pod()), (503, {}))
        down.pop()
        self.assertEqual(self.wait_until_bound(1), {"p": "a"})
        self.assertIn("cannot follow podgroups", scheduler.log())

    def test_a_429_on_an_event_or_a_condition_does_not_pause_binds(self):
        def throttle(request):
            if "/events" in request.path or "/status" in request.path:
                return request.answer(429, headers={"Retry-After": 300})
            request.forward()

        self.create(node("a"), pod("first"))
        scheduler = self.through(throttle)
        eventually(lambda: scheduler.metric("deferred_requests_total") == 1)
        self.create(pod("huge", 9))
        eventually(lambda: scheduler.metric("deferred_requests_total") == 2)
        self.create(pod("second"))
        self.assertEqual(len(self.wait_until_bound(2)), 2)

    def test_a_victim_that_cannot_be_marked_is_not_deleted(self):
        def fail(request):
            return request.answer(500) if "/low/status" in request.path else request.forward()

        self.create(node("a"), pod("low", 4, nodeName="a"), pod("high", 4, priority=9))
        self.through(fail).wait_for("could not be marked with DisruptionTarget")
        self.assertNotIn("DELETE", [method for method, _ in self.proxy.requests])
        self.proxy.intercept = lambda request: request.forward()
        victim = eventually(lambda: self.pod("low"), lambda each: "deletionTimestamp" in each["metadata"])
        self.assertEqual(condition(victim, "DisruptionTarget")["status"], "True")

    def test_a_node_that_two_schedulers_fill_at_once_is_counted(self):
        def overtake(request):
            if "/binding" in request.path:
                self.bind("fits", "a")
                self.bind("too-much", "a")
            request.forward()

        self.create(node("a"), pod("own", 3), rival("fits"), rival("too-much"))
        scheduler = self.through(overtake)
        eventually(lambda: scheduler.metric("binds_total") == 1)
        self.assertEqual(scheduler.metric("overcommits_total"), 1)
        self.assertIn("default/too-much on node a", scheduler.log())

    def test_copies_in_two_namespaces_never_both_lead(self):
        # With a namespace in --lease it looks at that Lease alone, as every copy of version 0.3.0 does.
        def start_released(namespace):
            return self.start(f"--lease={namespace}/stowage", kubeconfig=admin, elects=True)

        admin = self.plane.server.write_kubeconfig(self.folder / "admin")
        released = start_released("kube-public")
        released.wait_for("leading")
        new = self.start(elects=True)
        new.wait_for("standing by: .* kube-public/stowage")
        time.sleep(1)
        self.assertNotIn("leading", new.log())
        released.stop()
        holder = new.wait_for("leading: as (.*)")[1]
        for namespace in ("kube-public", "default", "stowage"):
            late = start_released(namespace)
            late.wait_for(f"the leader is {holder}")
            late.stop()
        start_released("kube-system")
        new.wait_for("binding has stopped")

    def test_the_roles_of_a_released_version_still_let_it_lead(self):
        def refuse(request):
            if "/leases" in request.path and "/namespaces/stowage/" not in request.path:
                return request.answer(403)
            request.forward()

        self.create(node("a"), pod("p"))
        scheduler = self.through(refuse, elects=True)
        self.assertEqual(self.wait_until_bound(1), {"p": "a"})
        self.assertIn("a copy in another namespace could lead at the same time", scheduler.log())


if __name__ == "__main__":
    unittest.main()
