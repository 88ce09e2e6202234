"""`stowage survive`."""

import json
import tempfile
import unittest
from pathlib import Path

from disruptions import HOST, ZONE, QuestionTest, app, asking, disk, guard, machine, made, mounting, random_cluster
from program import ROOT, listing, run, seeds

ZONES = [machine("a1", zone="a"), machine("b1", zone="b"), machine("c1", zone="c")]


class Survive(QuestionTest):
    def survive(self, objects, *flags, each=ZONE):
        return self.ask(objects, "survive", "--each", each, "--verify", *flags)

    def remedy(self, objects, *templates, each=ZONE):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "template.json")
            path.write_bytes(listing(*templates))
            return self.survive(objects, "--node-template", path, each=each)["add"]

    def test_each_row_is_what_the_reference_makes_of_that_drain(self):
        stranded = moved = 0
        for seed in seeds(24):
            cluster, each = random_cluster(seed), (ZONE, "pool", "node")[seed % 3]
            ties = [f"--seed={seed}"] * (seed % 2)
            for row in self.survive(cluster, "--all", *ties, each=each)["domains"]:
                query = row["name"] if each == "node" else f"{each}={row['name']}"
                flags = ("--drain", query, "--as=unreachable", "--backend=reference", *ties)
                drain = self.ask(cluster, "place", *flags)["drain"]
                moves = [
                    {key: value for key, value in move.items() if key != "workload"}
                    for move in row["moves"]
                    if not move.get("preempted")
                ]
                self.assertEqual((row["stranded"], moves), (drain["stranded"], drain["moves"]), (seed, query))
                stranded, moved = stranded + row["stranded"], moved + row["pods"]
        self.assertTrue(0 < stranded < moved)

    def test_the_reference_gives_the_same_answer_once_pending_pods_are_settled(self):
        for seed in seeds(8):
            answers = [
                self.survive(random_cluster(seed), "--all", "--settle", f"--backend={backend}", each="node")
                for backend in ("cpu", "reference")
            ]
            self.assertEqual(*answers, seed)

    def test_a_lost_zone_still_counts_in_a_spread(self):
        status, output, _ = run("survive", ROOT / "tests/faults/zone-outage", "--each", ZONE, "-ojson")
        rows = [(row["name"], row["stranded"]) for row in json.loads(output)["domains"]]
        self.assertEqual((status, rows), (1, [("a", 2), ("b", 2), ("c", 2)]))

    def test_the_worst_loss_comes_first_with_its_workloads_budgets_and_volumes(self):
        database = [*app("db", ["b1"], **mounting("data")), *disk("data", ZONE, "b"), guard("db", minAvailable=1)]
        cluster = [*ZONES, *database, *app("solo", ["c1"]), *app("web", ["a1", "b1"]), *disk("idle", HOST, "b1")]
        answer = self.survive(cluster)
        worst, brief, harmless = answer["domains"]
        self.assertEqual((answer["passes"], worst["name"], worst["pods"], worst["stranded"]), (False, "b", 2, 1))
        self.assertEqual(worst["workloads"], [{"name": "ReplicaSet shop/db", "before": 1, "during": 0, "after": 0}])
        self.assertEqual(worst["budgets"], [{"name": "shop/db", "desired": 1, "before": 1, "after": 0}])
        self.assertEqual(worst["volumes"], ["shop/data", "shop/idle"])
        self.assertEqual(brief["workloads"], [{"name": "ReplicaSet shop/solo", "before": 1, "during": 0, "after": 1}])
        self.assertEqual((brief["survived"], harmless["workloads"], harmless["volumes"]), (True, [], []))
        self.assertEqual(answer["before"]["cpu"], {"allocatable": 12, "allocated": 4})
        self.assertEqual(answer["after"]["cpu"], {"allocatable": 8, "allocated": 3})

    def test_a_preempted_pod_fails_it_only_if_it_has_nowhere_to_go(self):
        def lose_a(victim_priority, *spare):
            high = app("high", ["a1"], 4, priority=9, nodeSelector={"pool": "p"})
            cluster = [*ZONES[:2], *spare, *high, *app("low", ["b1"], 2, priority=victim_priority)]
            row = next(row for row in self.survive(cluster)["domains"] if row["name"] == "a")
            return row["survived"], row["stranded"], row["preempted"], row["displaced"]

        self.assertEqual(lose_a(0), (False, 0, 1, 1))
        self.assertEqual(lose_a(0, machine("c1", zone="c", pool="q")), (True, 0, 1, 0))
        self.assertEqual(lose_a(-10), (True, 0, 0, 0))

    def test_pending_pods_count_only_if_they_are_settled(self):
        cluster = [*ZONES, *app("web", [], 3, missing=3), made("Pod", "huge", spec=asking(99))]
        self.assertTrue(self.survive(cluster)["passes"])
        settled = self.survive(cluster, "--settle")
        self.assertEqual([row["stranded"] for row in settled["domains"]], [1, 1, 1])
        self.assertEqual(settled["pending"], {"pods": 4, "placedFirst": 3, "countAsRunning": True})

    def test_for_many_losses_pending_pods_are_placed_once_and_still_do_not_count(self):
        cluster = [*(machine(f"n{i}") for i in range(201)), *app("web", [], 3, missing=201)]
        answer = self.ask(cluster, "survive", "--each=node")
        self.assertEqual((answer["passes"], answer["pending"]["placedFirst"]), (True, 201))
        self.assertIn("placed once", answer["warnings"][-1]["message"])

    def test_the_nodes_to_add(self):
        cluster = [*ZONES, *app("web", ["a1", "b1", "c1"] * 2, 2)]
        anywhere = machine("new")
        del anywhere["metadata"]["labels"][ZONE]
        dealt = self.remedy(cluster, anywhere)
        self.assertEqual((dealt["nodes"], dealt["beyondHelp"]), (2, []))
        self.assertEqual(dealt["domains"], [{"name": "a", "nodes": 1}, {"name": "b", "nodes": 1}])
        in_a = self.remedy(cluster, machine("new", zone="a"))
        self.assertEqual(
            (in_a["nodes"], [(each["name"], each["pods"]) for each in in_a["beyondHelp"]]), (1, [("a", 2)])
        )
        self.assertEqual(self.remedy(cluster, machine("new", 2), each="node")["nodes"], 2)
        self.assertEqual(self.remedy([*ZONES, *app("web", ["a1"])], anywhere)["nodes"], 0)

    def test_added_nodes_run_the_daemon_sets(self):
        agent = app("agent", [], 1, "DaemonSet", nodeSelector={"pool": "new"})
        cluster = [*ZONES, *app("web", ["a1", "b1", "c1"] * 2, 2), *agent]
        self.assertEqual(self.remedy(cluster, machine("new", pool="new"), each="node")["nodes"], 2)

    def test_trials_say_when_it_depends_on_luck(self):
        # The small pod's two equally good nodes differ in whether the other pod may use them.
        nodes = [machine("lost", 8), machine("x", zone="b", pool="q"), machine("y", zone="c")]
        picky = app("picky", ["lost"], 4, nodeSelector={"pool": "p"})
        cluster = [*nodes, *app("any", ["lost"]), *picky]
        self.assertTrue(self.survive(cluster)["passes"])
        answer = self.survive(cluster, "--trials=8")
        self.assertEqual((answer["passes"], answer["trials"]["dependsOnLuck"]), (False, True))
        unlucky = answer["trials"]["runs"][answer["trials"]["shown"]]["seed"]
        self.assertEqual(self.survive(cluster, f"--seed={unlucky}")["domains"], answer["domains"])
        self.assertIn("depends on luck", run("survive", "-", "--each", ZONE, "--trials=8", stdin=listing(*cluster))[1])

    def test_threads_give_the_same_answer(self):
        names = [f"n{i:03}" for i in range(300)]
        nodes = [machine(name, pool="q" if name in ("n150", "n299") else "p") for name in names]
        cluster = [
            *nodes,
            *app("web", names[::7], missing=2),
            *app("big", ["n150", "n299"], 3, nodeSelector={"pool": "q"}),
        ]
        cluster += app("once", ["n010", "n110", "n299"], kind="Job")
        alone, shared = (self.ask(cluster, "survive", "--each=node", "--all", f"--threads={n}") for n in (1, 3))
        self.assertEqual(shared, alone)
        self.assertEqual([row["name"] for row in shared["domains"] if row["stranded"]], ["n299", "n150"])

    def test_a_table_is_short_unless_all_is_asked_for(self):
        names = [f"n{i}" for i in range(30)]
        cluster = listing(*map(machine, names), *app("web", names, 3))
        short, whole = (run("survive", "-", "--each=node", *flags, stdin=cluster)[1] for flags in ([], ["--all"]))
        self.assertLess(short.count("\n"), 25)
        self.assertIn("and 22 more", short)
        self.assertTrue(all(f"shop/web-{i} " in whole for i in range(30)))

    def test_labels_that_nodes_lack(self):
        status, output, errors = run("survive", "-", "--each=zone", stdin=listing(*ZONES))
        self.assertEqual((status, output), (2, ""))
        self.assertIn(f'no node has the label "zone"; did you mean {ZONE}?', errors)
        bare = made("Node", "bare", None, status={"allocatable": {"cpu": 4, "pods": 9}})
        answer = self.survive([*ZONES, bare], "--strict")
        self.assertEqual((len(answer["domains"]), answer["warnings"][0]["subjects"]), (3, ["bare"]))


if __name__ == "__main__":
    unittest.main()
