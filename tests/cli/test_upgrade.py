"""`stowage upgrade`."""

import unittest

from disruptions import HOST, ZONE, QuestionTest, app, asking, disk, guard, machine, made, mounting, random_cluster
from program import listing, run, seeds

PAIR = [machine("n1"), machine("n2")]
IN_PLACE = ("--max-surge=0", "--max-unavailable=1")


def obstacles(answer):
    return [(each["kind"], each["name"]) for pool in answer["pools"] for each in pool["obstacles"]]


class Upgrade(QuestionTest):
    def upgrade(self, objects, *flags):
        return self.ask(objects, "upgrade", "--by=pool", "--verify", "--all", *flags)

    def test_the_reference_gives_the_same_answer(self):
        kinds = set()
        for seed in seeds(16):
            flags = (
                f"--max-surge={seed % 3}",
                f"--max-unavailable={int(seed % 3 == 0 or seed % 4 == 0)}",
                f"--seed={seed}",
            )
            ours, plain = (
                self.upgrade(random_cluster(seed), *flags, f"--backend={each}") for each in ("cpu", "reference")
            )
            self.assertEqual(ours, plain, seed)
            self.assertEqual(ours["before"]["cpu"]["allocatable"], ours["after"]["cpu"]["allocatable"])
            kinds |= {kind for kind, _ in obstacles(ours)}
        self.assertTrue(kinds)

    def test_the_least_surge_works_and_one_less_does_not(self):
        found = set()
        for seed in seeds(12):
            cluster = [
                each for each in random_cluster(seed, with_pending=False) if each["kind"] != "PodDisruptionBudget"
            ]
            pool = self.upgrade(cluster)["pools"][0]
            least = pool["leastSurge"]
            found.add(least)
            for surge in (pool["nodes"],) if least is None else range(max(0, least - 1), least + 1):
                flags = (f"--max-surge={surge}", f"--max-unavailable={int(surge == 0)}", "--backend=reference")
                self.assertEqual(self.upgrade(cluster, *flags)["pools"][0]["passes"], surge == least, (seed, surge))
        self.assertTrue(len(found) > 1 or len(seeds(12)) < 12)

    def test_a_wave_in_place_moves_pods_as_a_drain_does(self):
        compared = 0
        for seed in seeds(16):
            without = ("PodDisruptionBudget", "ResourceQuota")
            cluster = [each for each in random_cluster(seed, with_pending=False) if each["kind"] not in without]
            pool = self.upgrade(cluster, *IN_PLACE, "--no-preemption")["pools"][0]
            (node,) = pool["waves"][0]["nodes"]
            flags = ("--drain", node, "--as=cordoned", "--backend=reference", "--no-preemption")
            moves = {(each["pod"], each["to"]) for each in pool["waves"][0].get("moves", [])}
            expected = {
                (each["pod"], each["to"])
                for each in self.ask(cluster, "place", *flags)["drain"]["moves"]
                if "to" in each
            }
            self.assertLessEqual(expected, moves, seed)
            compared += len(expected)
        self.assertTrue(compared or len(seeds(16)) < 16)

    def test_waves_follow_the_surge_and_the_unavailable_nodes(self):
        cluster = [*(machine(f"n{i}") for i in range(5)), machine("other", pool="q")]
        for flags, sizes in (
            ((), [1] * 5),
            (("--max-surge=2", "--max-unavailable=1"), [3, 2]),
            (("--max-surge=30%",), [2, 2, 1]),
            (("--max-surge=0", "--max-unavailable=50%"), [2, 2, 1]),
            (("--max-surge=0", "--max-unavailable=1%"), [1] * 5),
            (("--max-surge=99",), [5]),
        ):
            answer = self.upgrade(cluster, *flags)
            self.assertEqual([len(wave["nodes"]) for wave in answer["pools"][0]["waves"]], sizes, flags)
            self.assertEqual((answer["passes"], answer["nodes"], answer["waves"]), (True, 6, len(sizes) + 1))

    def test_a_budget_recovers_as_replacements_are_placed(self):
        answer = self.upgrade([*PAIR, *app("web", ["n1"] * 4 + ["n2"] * 4), guard("web", maxUnavailable=2)])
        self.assertEqual((answer["passes"], answer["evictions"]), (True, 8))
        self.assertEqual([wave["rounds"] for wave in answer["pools"][0]["waves"]], [2, 2])

    def test_a_full_pool_needs_a_surge(self):
        cluster = [*PAIR, *app("web", ["n1", "n2"], 3)]
        answer = self.upgrade(cluster, *IN_PLACE)
        self.assertEqual((answer["passes"], answer["leastSurge"]), (False, 2))  # With 1, a wave takes both nodes.
        table = run("upgrade", "-", "--by=pool", *IN_PLACE, stdin=listing(*cluster))[1]
        self.assertIn("The least surge that works is 2, with --max-unavailable 1.", table)
        self.assertIn("2, or 1 with none unavailable", table)
        self.assertEqual([each["placedLaterOn"] for each in answer["pools"][0]["obstacles"]], ["n1-new", "n2-new"])
        self.assertEqual(self.upgrade(cluster)["leastSurge"], 1)
        self.assertEqual(self.upgrade([*PAIR, *app("web", ["n1", "n2"])])["leastSurge"], 0)

    def test_the_least_surge_is_found_above_the_given_one(self):
        names = [f"n{i}" for i in range(6)]
        cluster = [*map(machine, names), *app("web", names, 3)]
        answer = self.upgrade(cluster, "--max-unavailable=1")
        self.assertEqual((answer["passes"], answer["leastSurge"]), (False, 6))
        self.assertEqual(answer["pools"][0]["leastSurgeAlone"], 1)
        self.assertTrue(self.upgrade(cluster, "--max-unavailable=1", "--max-surge=6")["passes"])

    def test_a_stranded_pod_keeps_its_budget_from_recovering(self):
        cluster = [*PAIR, *app("web", ["n1", "n1", "n2", "n2"], 2), guard("web", maxUnavailable=1)]
        answer = self.upgrade(cluster, *IN_PLACE)
        self.assertEqual(obstacles(answer)[:2], [("noRoom", "ReplicaSet shop/web"), ("budget", "shop/web")])
        self.assertEqual(self.upgrade(cluster)["leastSurge"], 1)

    def test_what_no_surge_lifts(self):
        bare = made("Pod", "bare", spec=asking(1, nodeName="n1"))
        twice = [guard("one", "web", maxUnavailable=1), guard("two", "web", maxUnavailable=1)]
        for objects, obstacle in (
            ([*app("web", ["n1"]), guard("web", minAvailable=1)], ("budget", "shop/web")),
            ([*app("web", ["n1"]), *twice], ("budget", "shop/one, shop/two")),
            ([bare], ("barePod", "Pod shop/bare")),
            ([*app("db", ["n1"], **mounting("data")), *disk("data", HOST, "n1")], ("localVolume", "shop/data")),
            (app("web", ["n1"], nodeSelector={HOST: "n1"}), ("pinnedPod", "ReplicaSet shop/web")),
            (app("work", ["n1", "n2"], 3, "Job", options={"backoffLimit": 1}), ("notReplaced", "Job shop/work")),
        ):
            answer = self.upgrade([*PAIR, *objects])
            self.assertEqual((obstacles(answer), answer["leastSurge"]), ([obstacle], None))

    def test_a_zonal_volume_follows_its_pod_to_the_new_node(self):
        nodes = [machine("n1"), machine("n2", zone="b")]
        answer = self.upgrade([*nodes, *app("db", ["n1"], **mounting("data")), *disk("data", ZONE, "a")])
        self.assertEqual((answer["passes"], answer["leastSurge"]), (True, 1))

    def test_a_volume_that_is_provisioned_meanwhile_stays_in_its_zone(self):
        waits = made(
            "StorageClass", "disk", None, provisioner="csi.example.com", volumeBindingMode="WaitForFirstConsumer"
        )
        claim = {
            "storageClassName": "disk",
            "accessModes": ["ReadWriteOnce"],
            "resources": {"requests": {"storage": 1}},
        }
        templates = {"volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}]}
        cluster = [machine("n1"), machine("n2", zone="b"), waits, *app("db", [], 1, "StatefulSet", 1, templates)]
        answer = self.upgrade(cluster, "--settle")
        self.assertEqual((answer["passes"], answer["evictions"], answer["leastSurge"]), (True, 1, 1))

    def test_a_new_node_has_the_old_ones_daemons_static_pods_and_volume_limits(self):
        mirror = made("Pod", "proxy-n1", spec=asking(1, nodeName="n1"))
        mirror["metadata"]["annotations"] = {"kubernetes.io/config.mirror": "x"}
        answer = self.upgrade([machine("n1"), mirror, *app("agent", ["n1"], 1, "DaemonSet"), *app("web", ["n1"], 2)])
        self.assertEqual((answer["passes"], answer["evictions"], answer["after"]), (True, 1, answer["before"]))

        limits = made(
            "CSINode", "n1", None, spec={"drivers": [{"name": "csi.example.com", "allocatable": {"count": 1}}]}
        )
        users = [each for name in "xy" for each in (*app(name, ["n1"], **mounting(name)), *disk(name, ZONE, "a"))]
        (obstacle,) = self.upgrade([machine("n1"), limits, *users])["pools"][0]["obstacles"]
        self.assertIn("max volume count", obstacle["reason"])

    def test_a_pod_that_returns_to_the_cordoned_node_moves_when_that_goes(self):
        answer = self.upgrade([machine("n1"), *app("web", ["n1"], tolerations=[{"operator": "Exists"}])])
        self.assertEqual((answer["passes"], answer["pools"][0]["waves"][0]["moves"][-1]["to"]), (True, "n1-new"))

    def test_pods_that_were_pending_do_not_fail_it(self):
        cluster = [*PAIR, *app("web", [], 3, missing=3), made("Pod", "bare", spec=asking(1))]
        self.assertTrue(self.upgrade(cluster, *IN_PLACE)["passes"])
        self.assertFalse(self.upgrade(cluster, *IN_PLACE, "--settle")["passes"])

    def test_bad_flags(self):
        for flags, words in (
            (["--by=pool", "--max-surge=0"], "both 0"),
            (["--by=pool", "--max-surge=101%"], "--max-surge"),
            (["--by=pool", "--max-unavailable=-1"], "--max-unavailable"),
            (["--by=pool", "--trials=0"], "--trials"),
            (["--by=rack"], 'no node has the label "rack"'),
            ([], "--by is required"),
        ):
            status, output, errors = run("upgrade", "-", *flags, stdin=listing(*PAIR))
            self.assertEqual((status, output), (2, ""))
            self.assertIn(words, errors)


if __name__ == "__main__":
    unittest.main()
