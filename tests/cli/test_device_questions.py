"""Claims in the questions, the optimiser and replays."""

import itertools
import json
import random
import unittest

from devices import CLASS, allocation, claims, gpus, holding, request, resource, template
from disruptions import ZONE, QuestionTest, app, asking, machine, made, random_cluster
from program import listing, run, seeds, temporary_listing

ONE = claims("one")
BASICS = [CLASS, template("one", request())]
FULL = "cannot allocate all claims"


def servers(**counts):
    return [each for name, count in counts.items() for each in (machine(name, 64, zone=name), gpus(name, count))]


def gpu_app(name, *seats, **options):
    """Each seat is a node and a device."""
    workload, *pods = app(name, [node for node, _ in seats], **ONE, **options)
    return [workload, *(each for pod, (_, device) in zip(pods, seats, strict=True) for each in holding(pod, device))]


def waiting(name, source="one", cpu=1, **spec):
    return made("Pod", name, spec=asking(cpu, **claims(source), **spec))


def with_devices(seed):
    """Gives most workloads of a random cluster a GPU for each pod, and leaves few free."""
    dice, objects, used, wants = random.Random(seed), [*BASICS], {}, {}
    for each in random_cluster(seed):
        name = each["metadata"]["labels"].get("app", each["metadata"]["name"])
        spec = each.get("spec", {}).get("template", each).get("spec", {})
        if name.startswith("app") and "containers" in spec and wants.setdefault(name, dice.random() < 0.7):
            spec |= ONE
        if "nodeName" in spec and "resourceClaims" in spec:
            used[spec["nodeName"]] = used.get(spec["nodeName"], 0) + 1
            objects += holding(each, f"g{used[spec['nodeName']] - 1}")
        else:
            objects.append(each)
    return objects + [gpus(f"n{i}", used.get(f"n{i}", 0) + dice.randint(0, 1)) for i in range(6)]


class Explain(QuestionTest):
    def details(self, *objects, pod="p"):
        answer = self.ask([*BASICS, *objects], "explain", "--pod", pod)
        return {each["node"]: each["rules"][0]["detail"] for each in answer["refused"]}

    def test_it_names_the_request_and_what_stands_in_its_way(self):
        numa = "device.attributes['x.io'].numa == 1"
        pair = template("t", request("first"), request("pair", numa, count=2))
        nodes = servers(few=2, busy=4, tight=1)
        worn = gpus("worn", 4, taints=[{"key": "worn", "effect": "NoSchedule"}])
        self.assertEqual(
            self.details(
                *nodes, machine("bare"), machine("worn"), worn, pair, *gpu_app("a", ("busy", "g1")), waiting("p", "t")
            ),
            {
                "bare": "claim own, request first: the node has no devices",
                "tight": "claim own, request pair: needs 2, and the node has 1 of class gpu",
                "few": f"claim own, request pair: needs 2, and selector #0 matches 1 of 2 devices ({numa})",
                "busy": "claim own, request pair: needs 2 of 2 matching devices: 1 taken",
                "worn": "claim own, request first: needs 1 of 4 matching devices: 4 tainted",
            },
        )

    def test_constraints_alternatives_and_classes(self):
        nic = resource("DeviceClass", "nic", {"selectors": [{"cel": {"expression": "device.driver == 'nic.io'"}}]})
        either = [{"name": "x", "deviceClassName": "nic"}, {"name": "y", "deviceClassName": "gpu", "count": 2}]
        wanted = template("t", {"name": "r", "firstAvailable": either}, constraints=[{"matchAttribute": "x.io/numa"}])
        self.assertEqual(
            self.details(*servers(a=2), nic, wanted, waiting("p", "t"))["a"],
            "claim own, request r/x: needs 1, and selector #0 of class nic matches 0 of 2 devices (device.driver == "
            "'nic.io'); request r/y: too few free devices have one value of x.io/numa",
        )
        twice = template("t", request("r"), request("s"))
        self.assertIn("s: the pod's earlier requests", self.details(*servers(a=1), twice, waiting("p", "t"))["a"])
        broken = template("t", request(selector="device.attributes['x.io'].size > 1"))
        self.assertIn("selector #0: CEL runtime error", self.details(*servers(a=1), broken, waiting("p", "t"))["a"])

    def test_a_running_pod_is_judged_without_its_own_allocation(self):
        self.assertEqual(self.details(*servers(a=1, b=1), *gpu_app("web", ("a", "g0")), pod="web-0"), {})

    def test_an_allocated_claim(self):
        shared = resource("ResourceClaim", "shared", {"devices": {"requests": [request()]}})
        shared["status"] = {"allocation": allocation("a", "g0")}
        pod = made("Pod", "p", spec=asking(1, **claims("shared", "resourceClaimName")))
        self.assertEqual(self.details(*servers(a=1, b=1), shared, pod), {"b": "claim own is allocated on a"})


class Room(QuestionTest):
    def test_capacity(self):
        cluster = [*BASICS, *servers(a=4, b=2), *gpu_app("web", ("a", "g0"))]
        status, out, _ = run(
            "capacity", "-", "--workload", temporary_listing(self, waiting("p")), stdin=listing(*cluster)
        )
        self.assertEqual(status, 0)
        self.assertIn("room for 5 more pods of Pod shop/p. What runs out first: devices.", out)

    def test_quotas(self):
        named = resource("ResourceClaim", "named", {"devices": {"requests": [request(count=2)]}})
        cluster = [*BASICS, *servers(a=9, b=9), named, *gpu_app("web", ("a", "g0"))]
        for name, room in (("gpu.deviceclass.resource.k8s.io/devices", 2), ("count/resourceclaims.resource.k8s.io", 3)):
            quota = made("ResourceQuota", "q", spec={"hard": {name: 5}})
            decisions = self.ask([*cluster, quota, *app("job", [], missing=4, **ONE)], "place")["decisions"]
            self.assertEqual(sum("node" in each for each in decisions), room)
            self.assertIn(f"its ResourceClaim: exceeded quota: shop/q, requested: {name}=1", decisions[-1]["reason"])
        full = made("ResourceQuota", "q", spec={"hard": {"gpu.deviceclass.resource.k8s.io/devices": 3}})
        self.assertEqual(self.ask([*cluster, full], "place", "--drain=a")["drain"]["stranded"], 0)

    def size(self, cluster, *shape):
        return self.ask([*BASICS, *cluster], "size", "--node-template", temporary_listing(self, *shape))["nodes"]

    def test_a_new_node_gets_the_devices_of_its_template(self):
        jobs = app("job", [], missing=9, **ONE)
        self.assertEqual(self.size(jobs, *servers(shape=4)), 3)
        running = [*servers(a=2), *gpu_app("web", ("a", "g0"), ("a", "g1"))]
        self.assertEqual(self.size([*running, *jobs], machine("a", 64)), 5)

    def test_the_daemons_of_a_new_node_take_their_devices(self):
        jobs = app("job", [], missing=9, **ONE)
        self.assertEqual(self.size([*jobs, *app("agent", [], kind="DaemonSet", **ONE)], *servers(shape=3)), 5)
        without_its_daemon_set = gpu_app("agent", ("a", "g1"), kind="DaemonSet")[1:]
        self.assertEqual(self.size([*jobs, *servers(a=3), *without_its_daemon_set], machine("a", 64)), 4)

    def test_optimize(self):
        cluster = [*BASICS, *servers(a=4, b=4, c=4), *app("job", [], missing=6, **ONE)]
        decisions = self.ask(cluster, "place", "--optimize=nodes", "--verify")["decisions"]
        self.assertEqual(len({each["node"] for each in decisions}), 2)
        self.assertEqual(len({(each["node"], each["devices"][0]["device"]) for each in decisions}), 6)

        whole = template("whole", request(count=4))
        cluster = [*BASICS, whole, *servers(a=4, b=4), *app("job", [], missing=4, **ONE), waiting("large", "whole")]
        self.assertEqual(self.ask(cluster, "place")["summary"]["placed"], 4)
        self.assertEqual(self.ask(cluster, "place", "--optimize=pods", "--verify")["summary"]["placed"], 5)


class Minimize(QuestionTest):
    """Without prices, a node costs its cpu."""

    def mix(self, cluster, *shapes, goal="cost"):
        answer = self.ask(
            [*BASICS, *cluster], "size", f"--minimize={goal}", "--node-template", temporary_listing(self, *shapes)
        )
        self.assertLessEqual(answer["bound"], answer[goal])
        return {each["type"]: each["count"] for each in answer["add"]}, round(answer["bound"], 3), answer["isBest"]

    def test_devices_are_counted(self):
        shapes = [machine("bare", 8), machine("one", 16), gpus("one", 1), machine("eight", 64), gpus("eight", 8)]
        jobs = app("job", [], missing=400, **ONE)
        self.assertEqual(self.mix(jobs, *shapes), ({"eight": 50}, 3200, True))
        running = [*servers(a=9), *gpu_app("web", ("a", "g0"))]
        self.assertEqual(self.mix([*jobs, *running], *shapes, goal="nodes"), ({"eight": 49}, 49, True))
        agent = app("agent", [], kind="DaemonSet", **ONE)
        self.assertEqual(self.mix([*jobs, *agent], *servers(five=5), goal="nodes"), ({"five": 100}, 100, True))

    def test_only_the_selected_devices_count(self):
        odd = template("odd", request(selector="device.attributes['x.io'].numa == 1"))
        shapes = [machine("even", 2), gpus("even", 1), machine("both", 64), gpus("both", 2)]
        jobs = [*app("picky", [], missing=100, **claims("odd")), *app("job", [], missing=200, **ONE)]
        answer = self.ask(
            [*BASICS, odd, *jobs], "size", "--minimize=cost", "--node-template", temporary_listing(self, *shapes)
        )
        self.assertEqual({each["type"]: each["count"] for each in answer["add"]}, {"even": 100, "both": 100})
        self.assertEqual((round(answer["bound"]), answer["isBest"]), (6600, True))
        self.assertLess(answer["mixesRun"], 10)

    def test_an_extended_resource_that_devices_provide(self):
        provider = resource("DeviceClass", "provider", {"extendedResourceName": "x.io/gpu"})
        pods = [made("Pod", f"p{i}", spec=asking(1)) for i in range(12)]
        for each in pods:
            each["spec"]["containers"][0]["resources"]["limits"] = {"x.io/gpu": "2"}
        self.assertEqual(self.mix([provider, *pods], machine("bare", 8), *servers(four=4)), ({"four": 6}, 384, True))

    def test_sharing_keeps_the_bound_sound(self):
        shapes = [machine("bare", 8), *servers(one=1)]
        shared = resource("ResourceClaim", "shared", {"devices": {"requests": [request()]}})
        users = app("job", [], missing=7, **claims("shared", "resourceClaimName"))
        self.assertEqual(self.mix([shared, *users], *shapes), ({"one": 1}, 64, True))
        jobs = app("job", [], missing=7, **ONE)
        shareable = gpus("one", 1, allowMultipleAllocations=True)
        self.assertEqual(self.mix(jobs, *shapes[:2], shareable), ({"one": 1}, 64, True))
        fabric = gpus("fabric", 7)
        fabric["spec"]["allNodes"] = bool(fabric["spec"].pop("nodeName"))
        self.assertEqual(self.mix([fabric, *jobs], *shapes), ({"bare": 1}, 8, True))

    def test_it_finds_what_a_run_of_every_mix_finds(self):
        odd = "device.attributes['x.io'].numa == 1"
        wants = [
            template("pair", request(count=2), constraints=[{"matchAttribute": "x.io/numa"}]),
            template("odd", request(selector=odd)),
        ]
        for seed in range(3):
            dice = random.Random(seed)
            shapes = {
                "s": (dice.choice([4, 8]), dice.choice([1, 2])),
                "l": (dice.choice([12, 16]), dice.choice([4, 5])),
            }
            cluster = [*wants, *(waiting(f"p{i}", dice.choice(["one", "pair", "odd"])) for i in range(4))]

            def nodes(name, count, shapes=shapes):
                names = [f"{name}{i}" for i in range(count)]
                return [each for one in names for each in (machine(one, shapes[name][0]), gpus(one, shapes[name][1]))]

            mix, _, is_best = self.mix(cluster, *nodes("s", 1), *nodes("l", 1))
            found = sum(shapes[name[0]][0] * count for name, count in mix.items())
            self.assertTrue(is_best, seed)
            for small, large in itertools.product(range(5), range(4)):
                if 0 < small * shapes["s"][0] + large * shapes["l"][0] < found:
                    plan = self.ask([*BASICS, *cluster, *nodes("s", small), *nodes("l", large)], "place")
                    self.assertLess(plan["summary"]["placed"], 4, (seed, small, large))


class Disruptions(QuestionTest):
    def moves(self, cluster, fate):
        drain = self.ask([*BASICS, *cluster], "place", "--drain=a", f"--as={fate}", "--verify")["drain"]
        return [each.get("to") for each in drain["moves"]]

    def test_a_replacement_needs_a_device_of_its_own(self):
        cluster = [*servers(a=2, b=1), *gpu_app("web", ("a", "g0"), ("a", "g1"))]
        for fate in ("removed", "cordoned", "unreachable"):
            self.assertEqual(self.moves(cluster, fate), ["b", None], fate)

    def test_consolidate_moves_running_pods_to_free_devices(self):
        def removed(**counts):
            cluster = [*BASICS, *servers(**counts), *gpu_app("web", ("a", "g0"), ("b", "g0"), ("c", "g0"))]
            return self.ask(cluster, "consolidate", "--verify", "--trials=2")["remove"]

        self.assertEqual(removed(a=1, b=1, c=1), [])
        self.assertIn(removed(a=1, b=2, c=1), (["a"], ["c"]))
        self.assertCountEqual(removed(a=1, b=3, c=1), ["a", "c"])

    def test_only_a_pod_that_has_stopped_frees_its_devices(self):
        fabric = gpus("a", 1)
        fabric["spec"]["allNodes"] = bool(fabric["spec"].pop("nodeName"))
        running = gpu_app("web", ("a", "g0"))
        del running[-1]["status"]["allocation"]["nodeSelector"]
        cluster = [machine("a"), machine("b", zone="b"), fabric, *running]
        self.assertEqual([self.moves(cluster, fate) for fate in ("cordoned", "unreachable")], [["b"], [None]])
        rows = self.ask([*BASICS, *cluster], "survive", "--each=node", "--verify")["domains"]
        self.assertEqual({each["name"]: each["stranded"] for each in rows}, {"a": 1, "b": 0})

    def test_a_shared_claim_moves_only_with_all_of_its_pods(self):
        workload, *pods = app("web", ["a", "a"], **claims("shared", "resourceClaimName"))
        shared = resource("ResourceClaim", "shared", {"devices": {"requests": [request()]}})
        users = [{"resource": "pods", "name": each["metadata"]["name"]} for each in pods]
        shared["status"] = {"allocation": allocation("a", "g0"), "reservedFor": users}
        cluster = [*servers(a=1, b=1), workload, *pods, shared]
        self.assertEqual(self.moves(cluster, "cordoned"), ["b", "b"])
        users.append({"resource": "pods", "name": "agent"})
        self.assertEqual(self.moves(cluster, "cordoned"), [None, None])

    def test_each_outage_is_what_the_reference_makes_of_that_drain(self):
        reasons = ""
        for seed in seeds(8):
            cluster = with_devices(seed)
            for row in self.ask(cluster, "survive", "--each", ZONE, "--verify", "--all")["domains"]:
                flags = ("--drain", f"{ZONE}={row['name']}", "--as=unreachable", "--backend=reference")
                ours = [(each["pod"], each.get("to")) for each in row["moves"] if not each.get("preempted")]
                moves = self.ask(cluster, "place", *flags)["drain"]["moves"]
                self.assertEqual(ours, [(each["pod"], each.get("to")) for each in moves], seed)
                reasons += json.dumps(moves)
        self.assertTrue(FULL in reasons or len(seeds(8)) < 8)

    def test_upgrade(self):
        def passes(cluster, surge):
            flags = (f"--max-surge={surge}", f"--max-unavailable={1 - surge}", "--verify")
            return self.ask([*BASICS, *cluster], "upgrade", "--by=pool", *flags)["passes"]

        pods = gpu_app("web", ("a", "g0"), ("b", "g0"), ("c", "g0"))
        self.assertTrue(passes([*servers(a=1, b=1, c=1), *pods], 1))
        self.assertFalse(passes([*servers(a=1, b=1, c=1), *pods], 0))
        self.assertTrue(passes([*servers(a=2, b=2, c=2), *pods], 0))


class Releases(QuestionTest):
    def check(self, cluster, *release):
        return self.ask([*BASICS, *cluster], "check", "--apply", temporary_listing(self, *release), "--verify")

    def deployment(self, image, surge):
        (made_one,) = app("web", [], kind="Deployment", missing=2, **ONE)
        made_one["spec"]["template"]["spec"]["containers"][0]["image"] = image
        made_one["spec"]["strategy"] = {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": 1 - surge}}
        return made_one

    def test_a_surge_needs_a_spare_device(self):
        for count, surge, passes in ((2, 1, False), (3, 1, True), (2, 0, True)):
            answer = self.check([*servers(a=count), self.deployment("app", surge)], self.deployment("new", surge))
            self.assertEqual((answer["passes"], FULL in json.dumps(answer)), (passes, not passes), (count, surge))

    def test_the_pods_of_a_dump_free_their_devices(self):
        workload, *rest = gpu_app("db", ("a", "g0"), ("a", "g1"), kind="StatefulSet")
        changed = json.loads(
            json.dumps(workload).replace('"image": "app"', '"image": "new"').replace('"cpu": 1', '"cpu": 2')
        )
        answer = self.check([*servers(a=2), workload, *rest], changed)
        self.assertTrue(answer["passes"], answer)

    def test_a_manifest_of_a_claim_keeps_its_allocation(self):
        manifest = resource("ResourceClaim", "shared", {"devices": {"requests": [request()]}})
        live = manifest | {"status": {"allocation": allocation("a", "g0")}}
        self.assertFalse(self.check([*servers(a=1), live], manifest, waiting("p"))["passes"])
        self.assertIn("cannot be changed", json.dumps(self.check(servers(a=2), template("one", request(count=2)))))


class Replays(QuestionTest):
    def waits(self, cluster, *jobs):
        for each in jobs:
            each["metadata"].setdefault("annotations", {"stowage.io/arrival": "0", "stowage.io/duration": "60"})
        status, out, errors = run(
            "simulate", "-", "--trace", temporary_listing(self, *jobs), "-ojson", stdin=listing(*BASICS, *cluster)
        )
        self.assertEqual(status, 0, errors)
        return [each["waitSeconds"] for each in json.loads(out)["jobs"]]

    def test_a_job_that_ends_frees_its_devices(self):
        self.assertEqual(self.waits(servers(a=2), *(waiting(f"p{i}") for i in range(5))), [0, 0, 60, 60, 120])

    def test_running_pods_keep_theirs(self):
        cluster = [*servers(a=2), *gpu_app("web", ("a", "g0"))]
        self.assertEqual(self.waits(cluster, waiting("p"), waiting("q")), [0, 60])


if __name__ == "__main__":
    unittest.main()
