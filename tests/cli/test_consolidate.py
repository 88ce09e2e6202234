"""`stowage consolidate`: what blocks a node, its flags and outputs, and small clusters against exhaustive search."""

import collections
import itertools
import json
import os
import random
import subprocess
import tempfile
import unittest
from pathlib import Path

from disruptions import HOST, ZONE, QuestionTest, app, asking, disk, guard, machine, made, mounting, random_cluster
from program import EXAMPLES, binary_output, listing, run, seeds
from releases import one_on_each_node
from skips import skip_if_sanitized

TYPE = "node.kubernetes.io/instance-type"
KARPENTER, AUTOSCALER = "karpenter.sh/do-not-disrupt", "cluster-autoscaler.kubernetes.io/"
FEW_TRIALS = "--trials=2"


def typed(name, kind, cpu, **more):
    node = machine(name, cpu, **more)
    node["metadata"]["labels"][TYPE] = kind
    return node


def annotated(objects, annotations):
    objects[-1]["metadata"]["annotations"] = annotations
    return objects


def kinds(answer):
    return {each["node"]: each["kind"] for each in answer["stay"]}


class ConsolidateTest(QuestionTest):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def file(self, name, text):
        (self.folder / name).write_text(text)
        return self.folder / name

    def catalog(self, *rows):
        return self.file("catalog.csv", "\n".join(["InstanceType,vCPUs,MemoryGiB,Price", *rows, ""]))

    def plan(self, objects, *flags):
        trials = [] if any(str(flag).startswith("--trials") for flag in flags) else [FEW_TRIALS]
        answer = self.ask(objects, "consolidate", *flags, *trials)
        cost = answer["cost"]
        self.assertTrue(cost["bound"] <= cost["after"] <= cost["before"], cost)
        nodes = sorted(each["metadata"]["name"] for each in objects if each["kind"] == "Node")
        self.assertEqual(sorted([*answer["remove"], *kinds(answer)]), nodes)
        self.assertEqual(sum(step["evictions"] for step in answer["steps"]), answer["evictions"])
        return answer

    def refusal(self, objects, *flags):
        status, output, errors = run("consolidate", "-", *flags, stdin=listing(*objects))
        self.assertEqual((status, output), (2, ""), errors)
        return errors


class Blockers(ConsolidateTest):
    def kind_of(self, objects, *flags, node=None):
        """Why the node `a` stays, next to one that has room and must stay. None if it goes."""
        cluster = [node or machine("a"), machine("b", 64), *objects]
        return kinds(self.plan(cluster, "--keep=b", *flags)).get("a")

    def test_annotations_on_nodes(self):
        for key in (KARPENTER, AUTOSCALER + "scale-down-disabled"):
            (node,), (other,) = (annotated([machine("a")], {key: value}) for value in ("true", "false"))
            self.assertEqual(self.kind_of([], node=node), "annotation")
            self.assertIsNone(self.kind_of([], node=other))
            self.assertIsNone(self.kind_of([], "--ignore=annotations", node=node))

    def test_annotations_on_pods(self):
        safe = AUTOSCALER + "safe-to-evict"
        for marks, kind, expected in (
            ({KARPENTER: "true"}, "ReplicaSet", "annotation"),
            ({KARPENTER: "30m"}, "ReplicaSet", "annotation"),
            ({KARPENTER: "false"}, "ReplicaSet", None),
            ({KARPENTER: "true", safe: "true"}, "ReplicaSet", "annotation"),
            ({KARPENTER: "true"}, "DaemonSet", "annotation"),
            ({safe: "false"}, "ReplicaSet", "annotation"),
            ({safe: "false"}, "DaemonSet", None),
        ):
            with self.subTest(marks=marks, kind=kind):
                self.assertEqual(self.kind_of(annotated(app("web", ["a"], kind=kind), marks)), expected)

    def test_a_missing_replica_goes_by_its_template(self):
        for kind in ("Deployment", "Job"):
            objects = app("web", [], kind=kind, missing=1, nodeSelector={HOST: "a"})
            objects[0]["spec"]["template"]["metadata"]["annotations"] = {KARPENTER: "true"}
            self.assertEqual(self.kind_of(objects), "annotation", kind)
        scratch = app("web", [], missing=1, nodeSelector={HOST: "a"}, volumes=[{"name": "v", "emptyDir": {}}])
        self.assertEqual(self.kind_of(scratch), "localStorage")

    def test_local_storage(self):
        def web(source, **marks):
            objects = app("web", ["a"], volumes=[{"name": "data", **source}])
            return annotated(objects, {AUTOSCALER + key.replace("_", "-"): value for key, value in marks.items()})

        for source in ({"emptyDir": {}}, {"hostPath": {"path": "/var"}}):
            self.assertEqual(self.kind_of(web(source)), "localStorage")
            self.assertEqual(self.kind_of(web(source, safe_to_evict_local_volumes="other")), "localStorage")
            self.assertIsNone(self.kind_of(web(source, safe_to_evict_local_volumes="other,data")))
            self.assertIsNone(self.kind_of(web(source, safe_to_evict="true")))
            self.assertIsNone(self.kind_of(web(source), "--ignore=local-storage"))
        self.assertIsNone(self.kind_of(web({"emptyDir": {"medium": "Memory"}})))

    def test_a_stream_file_keeps_what_blocks(self):
        cluster = [machine(name) for name in "bcde"] + annotated([machine("a")], {KARPENTER: "true"})
        cluster += annotated(app("w", ["b"]), {AUTOSCALER + "safe-to-evict": "false"})
        cluster += app("x", ["c"], volumes=[{"name": "v", "hostPath": {"path": "/"}}])
        cluster += app("y", ["d"], volumes=[{"name": "v", "emptyDir": {"medium": "Memory"}}])
        stream = binary_output("convert", "-", stdin=listing(*cluster))
        answer = json.loads(run("consolidate", "-", "-ojson", FEW_TRIALS, stdin=stream)[1])
        self.assertEqual(kinds(answer), {"a": "annotation", "b": "annotation", "c": "localStorage"})

    def test_bare_and_system_pods(self):
        bare = made("Pod", "alone", spec=asking(1, nodeName="a"))
        self.assertEqual(self.kind_of([bare]), "barePod")
        answer = self.plan([machine("a"), bare], "--ignore=bare-pods")
        self.assertEqual(answer["steps"][-1]["moves"], [{"pod": "shop/alone", "to": None}])
        self.assertIn("nothing would create them again", str(answer["warnings"]))

        system = [*app("dns", ["a", "b"]), guard("dns", maxUnavailable=1)]
        for each in system:
            each["metadata"]["namespace"] = "kube-system"
        self.assertIsNone(self.kind_of(system))
        self.assertEqual(self.kind_of(system[:-1]), "systemPod")
        self.assertIsNone(self.kind_of(system[:-1], "--ignore=bare-pods,system-pods"))

    def test_budgets(self):
        web = app("web", ["a", "a", "a"])
        self.assertIsNone(self.kind_of([*web, guard("web", maxUnavailable=1)]))
        self.assertEqual(self.kind_of([*web, guard("web", minAvailable=3)]), "budget")
        twice = [*web, guard("web", maxUnavailable=1), guard("too", "web", maxUnavailable=1)]
        self.assertEqual(self.kind_of(twice, "--ignore=annotations"), "budget")

    def test_pods_that_would_not_settle_elsewhere(self):
        self.assertEqual(self.kind_of(app("job", ["a"], kind="Job", options={"backoffLimit": 0})), "notReplaced")
        self.assertEqual(self.kind_of([*app("db", ["a"], **mounting("d")), *disk("d", HOST, "a")]), "noRoom")
        self.assertEqual(self.kind_of(app("web", ["a", "b"], **one_on_each_node("web"))), "onePerNode")
        anywhere = app("web", ["a"], tolerations=[{"operator": "Exists"}])
        self.assertEqual(self.kind_of([*anywhere, *app("big", ["b"], 60)]), "comesBack")

    def test_the_control_plane_stays(self):
        node = machine("a")
        node["metadata"]["labels"]["node-role.kubernetes.io/control-plane"] = ""
        self.assertEqual(self.kind_of([], node=node), "controlPlane")


class Removing(ConsolidateTest):
    def quarter_full(self, zones="aaaaaa"):
        nodes = [machine(f"n{i}", zone=zone) for i, zone in enumerate(zones)]
        return [*nodes, *app("web", [each["metadata"]["name"] for each in nodes])]

    def test_steps(self):
        answer = self.plan([machine("a"), machine("b", 8), *app("web", ["a", "b", "b"])], "--verify")
        self.assertEqual(answer["cost"], {"before": 12, "after": 4, "bound": 4, "unit": "cpu"})
        moves = [{"pod": f"shop/web-{i}", "to": "a"} for i in (1, 2)]
        steps = [
            {"action": "cordon", "nodes": ["b"], "evictions": 0, "cost": 12},
            {"action": "drain", "nodes": ["b"], "evictions": 2, "cost": 4, "moves": moves},
        ]
        self.assertEqual((answer["steps"], answer["add"], answer["isBest"]), (steps, [], True))

    def test_pods_go_where_the_scheduler_puts_them(self):
        """There is room for both, but under the default profile the first takes the room that the second needs."""
        cluster = [machine("a", 5), machine("b", 3), machine("c", 2), *app("small", ["a"], 2, priority=9)]
        cluster += app("large", ["a"], 3)
        self.assertEqual(kinds(self.plan(cluster, "--keep=b,c", "--trials=1"))["a"], "noRoom")
        packing = f"--config={EXAMPLES / 'bin-packing.yaml'}"
        self.assertEqual(self.plan(cluster, "--keep=b,c", packing, "--trials=1")["remove"], ["a"])

    def test_a_plan_that_needs_luck_is_refused(self):
        """It works if the large pod comes first, as it does when both are in the queue together."""
        cluster = [machine("a", 5), machine("b", 3), machine("c", 2), *app("small", ["a"], 2)]
        cluster += app("large", ["a"], 3, priority=9)
        self.assertEqual(self.plan(cluster, "--keep=b,c", "--trials=1")["remove"], ["a"])
        answer = self.plan(cluster, "--keep=b,c", "--trials=16")
        self.assertEqual((answer["remove"], answer["cost"]["bound"], len(answer["trials"]["seeds"])), ([], 5, 16))

    def test_pending_pods_keep_their_room(self):
        answer = self.plan([machine("a"), machine("b"), machine("c"), *app("web", ["a"], missing=4)])
        self.assertEqual((answer["cost"]["after"], answer["pending"]), (8, {"pods": 4, "placedFirst": 4}))

    def test_max_evictions(self):
        for most, after in ((0, 24), (3, 12), (9, 8)):
            answer = self.plan(self.quarter_full(), f"--max-evictions={most}")
            self.assertEqual((answer["cost"]["after"], answer["cost"]["bound"]), (after, after))
        self.assertEqual(set(kinds(self.plan(self.quarter_full(), "--max-evictions=3")).values()), {"maxEvictions"})

    def test_headroom(self):
        for percent, after in (("25", 8), ("26%", 12), ("50", 12), ("75", 24), ("90", 24)):
            answer = self.plan(self.quarter_full(), f"--headroom={percent}")
            self.assertEqual((answer["cost"]["after"], answer["cost"]["bound"]), (after, after))
        self.assertEqual(set(kinds(answer).values()), {"headroom"})

    def test_a_node_that_is_down_is_no_headroom(self):
        down = machine("down", 8, taints=[{"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}])
        cluster = [machine("a"), machine("b"), down, *app("web", ["a", "a", "b", "b"])]
        self.assertEqual(self.plan(cluster, "--headroom=40")["remove"], ["down"])
        self.assertEqual(self.plan(cluster, "--headroom=40", "--keep=down")["remove"], [])

    def test_survive(self):
        answer = self.plan(self.quarter_full("aabbcc"), f"--survive={ZONE}")
        self.assertEqual({int(node[1]) // 2 for node in kinds(answer)}, {0, 1, 2})
        self.assertEqual(list(kinds(answer).values()), ["survive"] * 3)
        self.assertEqual(self.plan(self.quarter_full("aaabbb"), f"--survive={ZONE}")["cost"]["after"], 16)
        self.assertEqual(self.plan(self.quarter_full(), "--survive=node")["cost"]["after"], 12)

    def test_prices(self):
        cluster = [typed("a", "dear", 4), typed("b", "cheap", 8), *app("web", ["a", "b"])]
        prices = self.file("prices.csv", "InstanceType,Price\ndear,0.5\ncheap,0.25\n")
        answer = self.plan(cluster, f"--prices={prices}")
        self.assertEqual((answer["remove"], answer["cost"]["after"]), (["a"], 0.25))
        self.assertIn('no price for "odd"', self.refusal([*cluster, typed("c", "odd", 4)], f"--prices={prices}"))

    def test_bad_input(self):
        self.assertIn("no nodes", self.refusal(app("web", [])))
        self.assertIn("--keep: ", self.refusal(self.quarter_full(), "--keep=nonesuch"))
        self.assertIn(f"did you mean {ZONE}", self.refusal(self.quarter_full(), "--survive=zone"))
        self.assertIn("--headroom", self.refusal(self.quarter_full(), "--headroom=100"))


class Replacing(ConsolidateTest):
    def test_many_for_many(self):
        names = [f"n{i}" for i in range(15)]
        taint = {"key": "team", "value": "x", "effect": "NoSchedule"}
        cluster = [typed(name, "old", 4, taints=[taint]) for name in names]
        cluster += app("web", names, 3, nodeSelector={"pool": "p"}, tolerations=[{"key": "team", "operator": "Exists"}])
        cluster += app("agent", names, "500m", "DaemonSet", tolerations=[{"operator": "Exists"}])
        answer = self.plan(cluster, f"--catalog={self.catalog('old,4,16,1', 'new,16,64,2')}", "--verify")
        self.assertEqual((len(answer["remove"]), answer["cost"]["after"], answer["steps"][0]["action"]), (15, 6, "add"))
        added = [(each["type"], each["zone"], each["labels"], each["taints"]) for each in answer["add"]]
        self.assertEqual(added, [("new", "a", {"pool": "p"}, ["team=x:NoSchedule"])] * 3)

    def test_a_label_of_the_hardware_is_not_passed_on(self):
        catalog = f"--catalog={self.catalog('old,8,32,4', 'new,4,16,1')}"
        for label, after in (("team", 1), ("nvidia.com/gpu.product", 4), ("kubernetes.io/arch", 4)):
            node = typed("a", "old", 8)
            node["metadata"]["labels"][label] = "x"
            answer = self.plan([node, *app("web", ["a"], nodeSelector={label: "x"})], catalog)
            self.assertEqual(answer["cost"]["after"], after, label)

    def test_a_local_volume_does_not_move_to_a_new_node(self):
        catalog = f"--catalog={self.catalog('old,8,32,4', 'new,4,16,1')}"
        for key, value, removed in (("openebs.io/nodeid", "disk-7", []), ("disk.example.com/site", "a", ["n"])):
            node = typed("n", "old", 8, zone="a")
            node["metadata"]["labels"][key] = value
            answer = self.plan([node, *app("db", ["n"], **mounting("d")), *disk("d", key, value)], catalog)
            self.assertEqual(answer["remove"], removed, key)

    def test_pending_pods_that_may_take_a_new_node_are_warned_of(self):
        catalog = f"--catalog={self.catalog('old,4,16,4', 'new,4,16,1')}"
        for missing in (0, 1):
            answer = self.plan([typed("a", "old", 4), *app("web", ["a"], 3, missing=missing)], catalog)
            self.assertEqual("room on the new nodes" in str(answer["warnings"]), missing > 0)

    def test_spare_room_that_could_be_cheaper_is_not_called_best(self):
        """The headroom takes 6 more cpu, which one node of each size gives for 1.6."""
        catalog = f"--catalog={self.catalog('old,8,32,4', 'four,4,16,1', 'two,2,8,0.6')}"
        cluster = [typed("a", "four", 4), typed("b", "old", 8), *app("web", ["a"], 4)]
        answer = self.plan(cluster, catalog, "--keep=a", "--headroom=60")
        self.assertEqual(answer["remove"], ["b"])
        self.assertTrue(answer["cost"]["after"] < 2.7 or not answer["isBest"], answer["cost"])

    def test_a_pod_with_a_device_goes_only_where_there_is_one(self):
        def resource(kind, name, namespace=None, **spec):
            return made(kind, name, namespace, apiVersion="resource.k8s.io/v1", spec=spec)

        def gpu_on(node):
            pool = {"name": node, "generation": 1, "resourceSliceCount": 1}
            return resource("ResourceSlice", node, driver="gpu.io", nodeName=node, pool=pool, devices=[{"name": "g"}])

        requests = [{"name": "gpu", "exactly": {"deviceClassName": "gpu"}}]
        claims = [{"name": "gpu", "resourceClaimTemplateName": "gpu"}]
        cluster = [typed("a", "old", 64), typed("b", "new", 4), gpu_on("a"), resource("DeviceClass", "gpu")]
        cluster.append(resource("ResourceClaimTemplate", "gpu", "shop", spec={"devices": {"requests": requests}}))
        cluster += app("train", [], missing=1, resourceClaims=claims)
        catalog = f"--catalog={self.catalog('old,64,32,4', 'new,4,16,1')}"
        self.assertEqual(self.plan(cluster, catalog)["remove"], ["b"])
        answer = self.plan([*cluster, gpu_on("b")], catalog, "--verify")
        self.assertEqual((answer["remove"], answer["evictions"], answer["add"]), (["a"], 1, []))

    def test_a_node_pool_and_its_limits(self):
        node = typed("a", "old", 8)
        node["metadata"]["labels"]["karpenter.sh/nodepool"] = "main"
        catalog = f"--catalog={self.catalog('old,8,32,4', 'new,4,16,1')}"
        for limit, labels in ((12, [{"karpenter.sh/nodepool": "main"}]), (11, [])):
            pool = made("NodePool", "main", None, apiVersion="karpenter.sh/v1", spec={"limits": {"cpu": limit}})
            answer = self.plan([node, pool, *app("web", ["a"])], catalog)
            self.assertEqual([each["labels"] for each in answer["add"]], labels)


class Outputs(ConsolidateTest):
    def carry_out(self, objects, *flags, pending=""):
        """The status of the script and its calls of a kubectl that has `pending` pods once a node is drained."""
        script = self.file(
            "plan.sh", run("consolidate", "-", "-oscript", FEW_TRIALS, *flags, stdin=listing(*objects))[1]
        )
        log = self.file("log", "")
        mock = f'#!/bin/sh\nif [ "$1" = get ]; then grep -q ^drain log && echo {pending}; exit 0; fi\n'
        self.file("kubectl", mock + 'printf "%s\\t" "$@" >> log; echo >> log\n').chmod(0o755)
        self.file("sleep", "#!/bin/sh\n").chmod(0o755)
        environment = {"PATH": f"{self.folder}:{os.environ['PATH']}", "PATIENCE": "2"}
        done = subprocess.run(["sh", script], cwd=self.folder, env=environment, capture_output=True, check=False)
        return done.returncode, [line.split("\t")[:-1] for line in log.read_text().splitlines()]

    def test_names_stay_text_in_the_script(self):
        name = "-a'; touch made; $(touch made) `touch made` \"*"
        status, calls = self.carry_out([machine(name, 8), machine("b"), *app("web", [name])])
        drain = ["drain", "--ignore-daemonsets", "--delete-emptydir-data", "--timeout", "2s", "--", name]
        self.assertEqual((status, calls), (0, [["cordon", "--", name], drain]))
        self.assertFalse((self.folder / "made").exists())

    def test_the_script_stops_at_a_pending_pod_and_uncordons_its_nodes(self):
        cluster = [machine("a", 9), machine("b", 8, unschedulable=True), machine("c"), *app("web", ["a", "b"])]
        status, calls = self.carry_out(cluster, pending="pod/web")
        steps = [(call[0], call[-1]) for call in calls]
        self.assertEqual((status, steps), (1, [("cordon", "b"), ("cordon", "a"), ("drain", "b"), ("uncordon", "a")]))

    def test_the_script_does_nothing_without_the_new_nodes(self):
        catalog = f"--catalog={self.catalog('old,8,32,4', 'new,4,16,1')}"
        self.assertEqual(self.carry_out([typed("a", "old", 8), *app("web", ["a"])], catalog), (1, []))

    def test_the_report_draws_cost_against_evictions(self):
        cluster = [machine("<b>", 8), machine("c", 8), machine("d"), *app("web", ["<b>", "c"])]
        status, page, _ = run("consolidate", "-", "--report=-", FEW_TRIALS, stdin=listing(*cluster))
        self.assertEqual(status, 0)
        self.assertIn("Allocatable cpu against evictions", page)
        self.assertIn('points="58.0,10.0 296.0,86.0 534.0,162.0 "', page)
        self.assertIn("<td class=short>&lt;b&gt;", page)


def best_by_counting(nodes, pods, catalog):
    """The least cost, when every pod takes one cpu. Nodes and rows are (cpu, price)."""
    costs = []
    for stays in itertools.product((False, True), repeat=len(nodes)):
        for added in itertools.product(range(4), repeat=len(catalog)):
            kept = list(itertools.compress(nodes, stays))
            kept += [row for row, count in zip(catalog, added, strict=True) for _ in range(count)]
            if sum(cpu for cpu, _ in kept) >= pods:
                costs.append(sum(price for _, price in kept))
    return min(costs)


class Properties(ConsolidateTest):
    def test_small_clusters_match_exhaustive_search(self):
        """Pods of one size and without rules fit if there is room in all, so the search needs no scheduler."""
        for seed in seeds(12):
            with self.subTest(seed=seed):
                dice = random.Random(seed)
                sizes = [(dice.randint(2, 7), dice.randint(3, 20)) for _ in range(dice.randint(3, 6))]
                hosts = [f"n{i}" for i, (cpu, _) in enumerate(sizes) for _ in range(dice.randint(0, min(cpu, 3)))]
                for_sale = [(dice.randint(6, 9), dice.randint(8, 20)) for _ in range(seed % 3)]
                rows = "".join(f"n{i},{price}\n" for i, (_, price) in enumerate(sizes))
                flags = [f"--prices={self.file('prices.csv', 'InstanceType,Price' + os.linesep + rows)}"]
                if for_sale:
                    flags.append(f"--catalog={self.catalog(*(f't{i},{c},1,{p}' for i, (c, p) in enumerate(for_sale)))}")
                cluster = [*(machine(f"n{i}", cpu) for i, (cpu, _) in enumerate(sizes)), *app("web", hosts)]
                answer = self.plan(cluster, *flags)
                self.assertEqual(answer["cost"]["after"], best_by_counting(sizes, len(hosts), for_sale))
                self.assertTrue(answer["isBest"])

    def test_the_bound_holds_wherever_pods_are_put(self):
        def can_place(pods, free, apps):
            if not pods:
                return True
            (name, cpu, pool, is_apart), rest = pods[0], pods[1:]
            return any(
                can_place(rest, free | {node: (room - cpu, own)}, apps | {(name, node)})
                for node, (room, own) in free.items()
                if room >= cpu and pool in (None, own) and not (is_apart and (name, node) in apps)
            )

        tight = 0
        for seed in seeds(16):
            dice = random.Random(seed)
            nodes = {f"n{i}": (dice.randint(4, 9), dice.choice("pq")) for i in range(5)}
            cluster, free, pods = (
                [machine(name, cpu, pool=pool) for name, (cpu, pool) in nodes.items()],
                dict(nodes),
                [],
            )
            for name in "wxyz":
                cpu, pool, is_apart = dice.randint(1, 3), dice.choice((None, None, "p")), dice.random() < 0.4
                hosts = [
                    node
                    for node in dice.sample(list(nodes), 3)
                    if free[node][0] >= cpu and pool in (None, free[node][1])
                ]
                free |= {node: (free[node][0] - cpu, free[node][1]) for node in hosts}
                rules = ({"nodeSelector": {"pool": pool}} if pool else {}) | (
                    one_on_each_node(name) if is_apart else {}
                )
                cluster += app(name, hosts, cpu, **rules)
                pods += [((name, cpu, pool, is_apart), node) for node in hosts]
            least = min(
                sum(nodes[node][0] for node in kept)
                for count in range(len(nodes) + 1)
                for kept in itertools.combinations(nodes, count)
                if can_place(
                    [pod for pod, node in pods if node not in kept],
                    {node: free[node] for node in kept},
                    {(pod[0], node) for pod, node in pods},
                )
            )
            cost = self.plan(cluster)["cost"]
            self.assertTrue(cost["bound"] <= least <= cost["after"], (seed, cost, least))
            tight += cost["after"] == least
        self.assertGreaterEqual(tight, len(seeds(16)) // 2)

    def test_every_backend_gives_one_plan_that_the_verifier_accepts(self):
        removed = 0
        for seed in seeds(10):
            with self.subTest(seed=seed):
                flags = [f"--survive={ZONE}"] if seed % 3 == 2 else []
                answer = self.plan(random_cluster(seed), "--verify", *flags)
                self.assertEqual(answer, self.plan(random_cluster(seed), "--backend=reference", *flags))
                removed += len(answer["remove"])
        self.assertTrue(removed > 0 or len(seeds(10)) < 10)

    def test_a_running_cluster_after_the_plan_has_room_for_every_pod(self):
        skip_if_sanitized("a cluster of 2,000 pods takes too long")
        objects = json.loads(binary_output("generate", "busy", "--half", "--nodes=100"))["items"]
        answer = self.ask(objects, "consolidate")
        self.assertLess(answer["cost"]["after"], 1.1 * answer["cost"]["bound"])
        moved = collections.Counter(move["pod"] for step in answer["steps"] for move in step.get("moves", []))
        self.assertEqual((set(moved.values()), len(moved)), ({1}, answer["evictions"]))
        drain = f"--drain={','.join(answer['remove'])}"
        status, output, _ = run("place", "-", drain, "--seed=99", "--no-preemption", stdin=listing(*objects))
        self.assertEqual(status, 0, output)


if __name__ == "__main__":
    unittest.main()
