"""Reclaim among stowage's own queues, and Volcano's queues. Volcano itself is not run."""

import json
import random
import unittest
from collections import Counter

from program import EXAMPLES, ROOT, binary_output, run, seeds
from queues import GPU, Plan, batch, host, owner_of, task, thing
from serving import ServerTest, StdioStream, update

FAULT = ROOT / "tests/faults/reclaim/cluster.yaml"
RECLAIM = ["--reclaim"]


def own(name, **spec):
    return thing("stowage.io/v1alpha1", "Queue", name, borrow=True, **spec)


def halves(**spec):
    return own("a", share=0.5), own("b", share=0.5, **spec)


def pods(name, queue, nodes, cpu=1, is_gang=False, **spec):
    """One on each of the nodes, or so many pending ones."""
    nodes = [None] * nodes if isinstance(nodes, int) else nodes
    labels = {"stowage.io/queue": queue} | ({"scheduling.x-k8s.io/pod-group": name} if is_gang else {})
    group = [thing("scheduling.x-k8s.io/v1alpha1", "PodGroup", name, minMember=len(nodes))] if is_gang else []
    return [*group, *(task(f"{name}-{i}", cpu, labels, nodeName=node, **spec) for i, node in enumerate(nodes))]


def volcano(name, **spec):
    return thing("scheduling.volcano.sh/v1beta1", "Queue", name, **spec)


def submitted(queue, count, requests=1):
    return batch(queue, count, requests, None, {"scheduling.volcano.sh/queue-name": queue}, schedulerName="volcano")


def started(queue, nodes, requests=1):
    annotations = {"scheduling.volcano.sh/queue-name": queue}
    return [
        task(f"old-{i}", requests, None, annotations, schedulerName="volcano", nodeName=node)
        for i, node in enumerate(nodes)
    ]


class OwnQueues(unittest.TestCase):
    nodes = host("x", 4), host("y", 4)

    def test_the_reason_names_the_borrower_and_the_flag_evicts_it(self):
        (decision,) = json.loads(run("place", FAULT, "-ojson")[1])["decisions"]
        self.assertIn(f"Queue a has borrowed 8 {GPU}", decision["reason"])
        (decision,) = json.loads(run("place", FAULT, "-ojson", "--verify", *RECLAIM)[1])["decisions"]
        self.assertEqual((decision["node"], len(decision["victims"])), ("g000", 1))
        self.assertIn("default/a-0", run("explain", FAULT, "--pod=default/b-0", *RECLAIM)[1])

    def test_a_queue_may_ask_for_it_and_gets_only_its_entitlement(self):
        objects = *self.nodes, *halves(reclaim=True), *pods("r", "a", "xxxxyyyy", priority=9), *pods("p", "b", 6)
        made = Plan(*objects)
        self.assertEqual((made.placed, made.evicted), ({"p": 4}, {"r": 4}))
        self.assertEqual(Plan(*objects, flags=["--no-preemption"]).evicted, {})

    def test_free_room_is_used_first_and_then_as_few_victims_as_will_do(self):
        running = *pods("small", "a", "xxx"), *pods("large", "a", "yy", 2)
        self.assertEqual(Plan(*self.nodes, *halves(), *running, *pods("p", "b", 1), flags=RECLAIM).evicted, {})
        self.assertEqual(len(Plan(*self.nodes, *halves(), *running, *pods("p", "b", 1, 2), flags=RECLAIM).victims), 1)

    def test_a_gang_goes_whole_unless_that_leaves_its_queue_short(self):
        for gang, rest, evicted in ("xy", "xxxyyy", {"g": 2}), ("xxxyy", "xyy", {"r": 1}), ("xxxxyyyy", "", {}):
            running = *pods("g", "a", gang, is_gang=True), *pods("r", "a", rest, priority=1)
            made = Plan(*self.nodes, *halves(), *running, *pods("p", "b", 1), flags=RECLAIM)
            self.assertEqual(made.evicted, evicted)

    def test_a_gang_reclaims_for_all_of_its_members_or_none(self):
        for count, evicted in (4, 4), (5, 0):
            waiting = pods("p", "b", count, is_gang=True)
            made = Plan(*self.nodes, *halves(), *pods("r", "a", "xxxxyyyy"), *waiting, flags=RECLAIM)
            self.assertEqual((len(made.nodes), len(made.victims)), (evicted, evicted))

    def test_a_gang_that_needs_one_rack_finds_the_borrowers(self):
        racks = [host(name, 2, {"rack": name}) for name in "wxyz"]
        running = *pods("kept", "b", "w", 2), *pods("system", "a", "xy", 2, priority=2000000000), *pods("r", "a", "zz")
        for key in "kueue.x-k8s.io/podset-required-topology", "stowage.io/gang-topology":
            group, *members = pods("p", "b", 2, is_gang=True)
            for each in members:
                each["metadata"]["annotations"] = {key: "rack"}
            made = Plan(*racks, *halves(), *running, group, *members, flags=RECLAIM)
            self.assertEqual((made.nodes, made.evicted), ({"p-0": "z", "p-1": "z"}, {"r": 2}))


class Volcano(unittest.TestCase):
    nodes = host("x", 4, memory="16Gi"), host("y", 4, memory="16Gi")

    def test_the_capacity_plugins_guide(self):
        queues = (
            volcano("q1", deserved={"cpu": 2, "memory": "8Gi"}),
            volcano("q2", deserved={"cpu": 6, "memory": "24Gi"}),
        )
        size = {"cpu": 1, "memory": "4Gi"}
        self.assertEqual(Plan(*self.nodes, *queues, submitted("q1", 8, size)).placed, {"q1": 8})
        later = *self.nodes, *queues, *started("q1", "xxxxyyyy", size), submitted("q2", 8, size)
        self.assertIn("Queue q1 has borrowed 6 cpu", Plan(*later).reasons["q2"])
        made = Plan(*later, flags=RECLAIM)
        self.assertEqual((made.placed, made.evicted), ({"q2": 6}, {"old": 6}))

    def test_weights_divide_the_cluster_among_the_queues_that_want_it(self):
        queues = volcano("a", weight=1), volcano("b", weight=3), volcano("idle", weight=4)
        self.assertEqual(Plan(*self.nodes, *queues, submitted("a", 9), submitted("b", 9)).placed, {"a": 2, "b": 6})
        made = Plan(*self.nodes, *queues, *started("a", "xxxxyyyy"), submitted("b", 9), flags=RECLAIM)
        self.assertEqual(made.evicted, {"old": 6})

    def test_a_capability_is_a_ceiling_and_a_guarantee_is_not_lent(self):
        self.assertEqual(Plan(*self.nodes, volcano("a", capability={"cpu": 3}), submitted("a", 9)).placed, {"a": 3})
        queues = volcano("a"), volcano("b", guarantee={"resource": {"cpu": 2}})
        self.assertEqual(Plan(*self.nodes, *queues, submitted("a", 9)).placed, {"a": 6})

    def test_a_parents_capability_holds_for_its_children(self):
        parent = volcano("p", parent="root", deserved={"cpu": 4}, capability={"cpu": 5})
        children = [volcano(name, parent="p", deserved={"cpu": 2}) for name in "ab"]
        made = Plan(*self.nodes, parent, *children, submitted("a", 9), submitted("b", 2), submitted("p", 1))
        self.assertEqual(made.placed, {"a": 3, "b": 2})

    def test_a_queue_that_is_not_reclaimable_keeps_what_it_has(self):
        queues = volcano("a", reclaimable=False), volcano("b")
        self.assertEqual(
            Plan(*self.nodes, *queues, *started("a", "xxxxyyyy"), submitted("b", 2), flags=RECLAIM).evicted, {}
        )

    def test_closed_and_unknown_queues_take_nothing(self):
        closed = volcano("a") | {"status": {"state": "Closed"}}
        made = Plan(*self.nodes, closed, submitted("a", 1), submitted("typo", 1), submitted("default", 1), task("p-0"))
        self.assertEqual((made.placed, sorted(made.reasons)), ({"default": 1, "p": 1}, ["a", "typo"]))

    def test_what_is_not_honoured_is_named(self):
        queue = volcano("a", priority=3, affinity={"nodeGroupAffinity": {}}, dequeueStrategy="fifo")
        warnings = Plan(*self.nodes, queue).warnings
        for field in "priority", "affinity", "dequeueStrategy":
            self.assertIn(f"spec.{field}", warnings)

    def test_its_pods_and_kais_need_no_profile(self):
        waiting = [task(f"p-{name}", schedulerName=name) for name in ("volcano", "kai-scheduler", "other")]
        self.assertEqual(sorted(Plan(*self.nodes, *waiting).nodes), ["p-kai-scheduler", "p-volcano"])

    def test_the_example_is_in_the_manual_and_survives_conversion(self):
        example = EXAMPLES / "volcano.yaml"
        self.assertIn("Queue reports has borrowed 6 cpu", run("place", example)[1])
        status, out, _ = run("place", example, "--verify", "--strict", *RECLAIM)
        self.assertEqual(status, 0)
        self.assertIn(out[: out.index("\n\nPlaced ")], (ROOT / "docs/volcano.md").read_text())
        files = example.read_bytes(), binary_output("convert", example)
        self.assertEqual(*(binary_output("place", "-", "-oproto", *RECLAIM, stdin=each) for each in files))


class Session(ServerTest):
    def test_reclaim_is_asked_for_in_each_request_and_ends(self):
        stream = StdioStream(self.start("--stdio"))
        stream.ask(update(host("x", 4), *halves(), *pods("r", "a", "xxxx"), *pods("p", "b", 3)))
        self.assertIn("Queue a has borrowed", stream.decide("place {with_stored_pods: true}")[0][1])
        for victims in 2, 0:
            decisions = stream.ask("place {with_stored_pods: true with_reclaim: true}").decisions.decisions
            self.assertEqual(sum(len(each.victims) for each in decisions), victims)


class Properties(unittest.TestCase):
    def check(self, dice):
        free = {f"n{i}": dice.choice([4, 8]) for i in range(dice.randint(1, 5))}
        pool = sum(free.values())
        objects = [host(name, cpu, {"rack": str(dice.randint(0, 1))}) for name, cpu in free.items()]
        quotas = dict(zip("abc", (pool // 2, pool // 4, pool // 4), strict=True))
        objects += [own(name, quota={"cpu": cpu}) for name, cpu in quotas.items()]
        workloads, before = {}, Counter()
        for i in range(20):
            name, is_running = f"w{i}", i < 14
            queue = dice.choices("abc", [1, 1, 6] if is_running else [3, 2, 1])[0]
            cpu, count, is_gang = dice.randint(1, 3), dice.randint(1, 3), dice.random() < 0.4
            nodes = []
            while is_running and len(nodes) < count and (fitting := [each for each in free if free[each] >= cpu]):
                nodes.append(dice.choice(fitting))
                free[nodes[-1]] -= cpu
                before[queue] += cpu
            if is_running and not nodes:
                continue
            workloads[name] = queue, cpu, is_gang and (len(nodes) or count)
            # Running pods outrank the others, so that every victim is one of reclaim.
            made = pods(name, queue, nodes or count, cpu, is_gang, priority=dice.randint(1, 3) if is_running else 0)
            if is_gang and not is_running and dice.random() < 0.5:
                key = dice.choice(["kueue.x-k8s.io/podset-required-topology", "stowage.io/gang-topology"])
                for each in made[1:]:
                    each["metadata"]["annotations"] = {key: "rack"}
            objects += made
        plan = Plan(*objects, flags=RECLAIM)
        for name, count in (plan.placed + plan.evicted).items():
            self.assertIn(workloads[name][2], (False, count))
        after = before.copy()
        for name in plan.victims:
            queue, cpu, _ = workloads[owner_of(name)]
            after[queue] -= cpu
            self.assertGreaterEqual(after[queue], quotas[queue])
        evictors = [each["pod"].split("/")[1] for each in plan.json["decisions"] if each.get("victims")]
        for queue in {workloads[owner_of(name)][0] for name in evictors}:
            self.assertLess(before[queue], quotas[queue])
        return len(plan.victims)

    def test_no_gang_is_split_and_no_queue_left_below_its_entitlement(self):
        victims = 0
        for seed in seeds(25):
            with self.subTest(seed):
                victims += self.check(random.Random(seed))
        self.assertGreater(victims, 0)


if __name__ == "__main__":
    unittest.main()
