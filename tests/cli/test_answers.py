"""What a terminal gets, and `--drain`, `--trials` and `--report` on every question."""

import json
import os
import pty
import re
import subprocess
import tempfile
import tty
import unittest
from pathlib import Path

from disruptions import ZONE, QuestionTest, app, asking, guard, machine, made, random_cluster
from program import STOWAGE, listing, run, seeds

FATES = ("removed", "cordoned", "unreachable")


def on_terminal(*arguments):
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    with subprocess.Popen([STOWAGE, *map(str, arguments)], stdout=theirs, stderr=subprocess.DEVNULL):
        os.close(theirs)
        chunks = []
        try:
            while chunk := os.read(ours, 65536):
                chunks.append(chunk)
        except OSError:  # Linux's end of file.
            pass
    os.close(ours)
    return b"".join(chunks).decode()


def without_time(table):
    return re.sub(r"in [\d.]+ s", "", table)


class FilesTest(QuestionTest):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def file(self, name, *objects):
        (self.folder / name).write_bytes(listing(*objects))
        return self.folder / name


class Terminal(FilesTest):
    def shop(self):
        """Without zone a, checkout has room for 12 pods."""
        nodes = [machine(zone, 6, zone, "large") for zone in "abc"] + [machine("x", 9, "a"), machine("y", 9, "b")]
        checkout = app("checkout", [*"abc"] * 6, nodeSelector={"pool": "large"})
        web = app("web", ["x"] * 40, "100m", nodeSelector={"pool": "p"})
        return self.file("shop.json", *nodes, *checkout, *web, guard("checkout", maxUnavailable=1))

    def test_a_long_drain_is_summed_up_by_workload_but_not_for_a_pipe(self):
        command = ("place", self.shop(), "--drain", f"{ZONE}=a")
        summary, piped = on_terminal(*command), run(*command)[1]
        self.assertEqual(summary.splitlines()[0], piped.splitlines()[0])
        self.assertRegex(summary, r"2 Insufficient cpu\.\n  ReplicaSet shop/checkout: 12 of 18 replicas left\n")
        self.assertIn("  ReplicaSet shop/web: 40 of 40 replicas left, 40 moved\n", summary)
        self.assertRegex(summary, r"shop/checkout +1 +6 +6 +blocks")
        self.assertLess(summary.count("\n"), 20)
        self.assertEqual(len(re.findall(r"^shop/web-\d+ +x +y$", piped, re.MULTILINE)), 40)
        self.assertEqual(on_terminal(*command, "--all"), piped)

    def test_a_pod_that_is_stuck_or_preempted_is_not_left(self):
        nodes = [machine("a", 9), machine("b", 4, "b")]
        stuck, urgent = app("db", ["a", "a", "b"], 1, "StatefulSet"), app("web", ["a"] * 30, "100m", priority=9)
        path = self.file("c.json", *nodes, *stuck, *urgent, *app("batch", ["b"] * 3, priority=-1))
        summary = on_terminal("place", path, "--drain=a", "--as=unreachable")
        self.assertIn("StatefulSet shop/db: 1 of 3 replicas left", summary)
        self.assertIn("ReplicaSet shop/batch: 0 of 3 replicas left, 3 preempted", summary)

    def test_a_long_release_shows_what_fails_first(self):
        release = [each for i in range(30) for each in app(f"app{i}", [], 99 if i == 29 else "1m", missing=1)]
        command = ("check", self.file("c.json", machine("a")), "--apply", self.file("release.json", *release))
        table = run(*command)[1]
        self.assertRegex(table.splitlines()[3], "shop/app29 +new +sticks")
        self.assertIn("--all lists 15 more objects, none of which fails.", table)

    def test_a_short_table_stays_as_it_is(self):
        command = ("place", self.file("c.json", machine("a"), *app("web", [], missing=6)))
        self.assertEqual(without_time(on_terminal(*command)), without_time(run(*command)[1]))

    def test_a_long_plan_and_what_is_beyond_help(self):
        bare = [made("Pod", f"huge-{i}", spec=asking(99)) for i in range(40)]
        many = [each for i in range(40) for each in app(f"app{i}", [], "10m", missing=2)]
        path = self.file("c.json", machine("a"), *many, *app("web", [], missing=5), *bare)
        summary = on_terminal("place", path)
        self.assertTrue(summary.startswith("Placed 83 of 125 pending pods"), summary)
        for line in ("Pods without a controller in shop: 0 of 40", "shop/web: 3 of 5", "40 workloads lack no pod"):
            self.assertIn(line, summary)
        self.assertLess(summary.count("\n"), 20)
        command = ("size", path, "--node-template", self.file("node.json", machine("new")))
        self.assertIn("in shop: 0 of 40 replicas placed", on_terminal(*command))
        self.assertEqual(on_terminal(*command, "--all"), run(*command)[1])


class Drained(FilesTest):
    def test_explain_says_what_the_reference_makes_of_the_drain(self):
        outcomes = set()
        for seed in seeds(9):
            cluster, flags = random_cluster(seed), ("--drain=n0,n1", "--as", FATES[seed % 3])
            for move in self.ask(cluster, "place", *flags, "--backend=reference")["drain"]["moves"][:4]:
                answer = self.ask(cluster, "explain", "--pod", move["pod"], *flags)
                expected = (move["from"], move.get("to"), move.get("reason"), None)
                self.assertEqual(tuple(map(answer.get, ("drainedFrom", "node", "reason", "runsOn"))), expected, seed)
                outcomes.add("to" in move)
        self.assertEqual(outcomes, {True, False})

    def test_explain_finds_a_workloads_stranded_pod_even_if_it_is_never_pending(self):
        cluster = listing(machine("a"), machine("b"), *app("db", ["b", "a"], 1, "StatefulSet"))
        status, table, _ = run("explain", "-", "--pod=db", "--drain=a", "--as=unreachable", stdin=cluster)
        self.assertEqual(status, 1)
        self.assertRegex(table, "^shop/db-1, which is on the drained node a, would not be placed: It stays Terminating")
        self.assertIn("runs on b", run("explain", "-", "--pod=db-0", "--drain=a", stdin=cluster)[1])

    def test_capacity_counts_what_the_moved_pods_leave(self):
        cluster = [machine("a"), machine("b"), machine("c"), *app("web", ["a", "a", "b"])]
        command = ("capacity", "--workload", self.file("new.json", made("Pod", "new", spec=asking(1))))
        self.assertNotIn("drain", self.ask(cluster, *command))
        for fate in FATES:
            answer = self.ask(cluster, *command, "--drain=a", "--as", fate)
            self.assertEqual((answer["copies"], len(answer["drain"]["moves"]), answer["drain"]["stranded"]), (5, 2, 0))

    def test_size_adds_nodes_for_the_moved_pods_and_fails_for_those_that_never_move(self):
        cluster = [machine("a", 8), machine("b", 1), *app("web", ["a"] * 6), *app("db", ["a"], 1, "StatefulSet")]
        command = ("size", "-", "--node-template", self.file("node.json", machine("new", 2)), "--drain=a", "-ojson")
        for fate, expected in [("removed", (0, 3, 0)), ("unreachable", (1, 3, 1))]:
            for flags in ([], ["--minimize=nodes"]):
                status, output, _ = run(*command, *flags, "--as", fate, stdin=listing(*cluster))
                answer = json.loads(output)
                self.assertEqual((status, answer["nodes"], answer["drain"]["stranded"]), expected)


class Trials(FilesTest):
    def setUp(self):
        super().setUp()
        # By name the small pod goes to x, and leaves y to the picky one.
        self.nodes = [machine("x", pool="q"), machine("y")]
        self.pods = [*app("any", [], missing=1), *app("picky", [], 4, missing=1, nodeSelector={"pool": "p"})]

    def assert_the_worst_is_shown(self, cluster, command, figure, lucky, unlucky):
        plain, answer = self.ask(cluster, *command), self.ask(cluster, *command, "--trials=8")
        self.assertEqual((figure(plain), figure(answer)), (lucky, unlucky))
        self.assertNotIn("trials", plain)
        self.assertTrue(answer["trials"]["dependsOnLuck"])
        seed = answer["trials"]["runs"][answer["trials"]["shown"]]["seed"]
        self.assertEqual(figure(self.ask(cluster, *command, f"--seed={seed}", "--backend=reference")), unlucky)
        table = run(command[0], "-", *command[1:], "--trials=8", stdin=listing(*cluster))[1]
        self.assertRegex(table, f"depends on luck.*--seed {seed}")

    def test_place_explain_and_size(self):
        template = self.file("node.json", machine("new"))
        for question in [
            (["place"], lambda answer: answer["summary"]["placed"], 2, 1),
            (["explain", "--pod=picky"], lambda answer: answer["node"], "y", None),
            (["size", "--node-template", template], lambda answer: answer["nodes"], 0, 1),
        ]:
            with self.subTest(question[0][0]):
                self.assert_the_worst_is_shown([*self.nodes, *self.pods], *question)

    def test_capacity(self):
        command = ["capacity", "--workload", self.file("picky.json", self.pods[1])]
        self.assert_the_worst_is_shown([*self.nodes, self.pods[0]], command, lambda answer: answer["copies"], 1, 0)

    def test_an_answer_that_ties_do_not_change(self):
        cluster = listing(*self.nodes, self.pods[0])
        for command in (["place"], ["compare", "--config=default"], ["explain", "--pod=any"]):
            self.assertIn(
                "the same in all 3 trials", run(command[0], "-", *command[1:], "--trials=3", stdin=cluster)[1]
            )
        _, rows, errors = run("place", "-", "--trials=3", "-ocsv", stdin=cluster)
        self.assertEqual((rows.count("\n"), "the same in all 3 trials" in errors), (2, True))


class Reports(FilesTest):
    def setUp(self):
        super().setUp()
        nodes = [machine("a1", pool="web"), machine("b1", 4, "b", "web"), machine("b2", 8, "b", "db")]
        for node in nodes:
            node["metadata"]["labels"] |= {"node.kubernetes.io/instance-type": "m5", "team": "<b>ops"}
        self.cluster = self.file("cluster.json", *nodes, *app("web", ["a1", "a1"], nodeSelector={"pool": "web"}))
        os.utime(self.cluster, (86400, 86400))
        self.new, self.node = self.file("new.json", *app("new", [], missing=2)), self.file("node.json", machine("n"))

    def text_of(self, *command):
        page = run(command[0], self.cluster, *command[1:], "--report=-")[1]
        return re.sub(r"\s+", " ", re.sub("<[^>]*>", " ", page.partition("</style>")[2])).replace("&rarr;", ">").strip()

    def test_each_leads_with_its_answer_names_its_input_and_shows_before_and_after(self):
        for command, whole_cluster in [
            (["place", self.new], "3 12% > 25%"),
            (["place", "--drain=a1"], "3 > 2 12% > 17%"),
            (["place", "--drain=a1", "--as=unreachable"], "3 > 2 12% > 17%"),
            (["explain", self.new, "--pod=new"], "3 12% > 25%"),
            (["capacity", "--workload", self.new, "--drain=a1"], "3 > 2 12% > 100%"),
            (["size", "--node-template", self.node, "--drain=a1,b1"], "3 > 1 12% > 0%"),
            (["size", self.new, "--node-template", self.node, "--drain=b1,b2,a1"], "3 > 1 12% > 50%"),
            (
                ["size", self.new, "--node-template", self.node, "--drain=b1,b2,a1", "--minimize=cost"],
                "3 > 1 12% > 50%",
            ),
            (["compare", self.new, "--config=default"], "3 12% > 25%"),
            (["check", "--apply", self.new], "3 12% > 25%"),
            (["survive", "--each", ZONE], "3 > 2 12% > 17%"),
            (["upgrade", "--by=pool"], "3 12% "),
        ]:
            with self.subTest(command):
                text, table = self.text_of(*command), run(command[0], self.cluster, *command[1:])[1]
                answer = "2 of 2 pending pods placed" if command == ["place", self.new] else re.split(r"\.\s", table)[0]
                self.assertTrue(text.startswith(answer), text)
                self.assertIn(f"stowage {command[0]} {self.cluster}", text)
                self.assertRegex(text, r"Written 2\d{3}-\d\d-\d\d \d\d:\d\d UTC from ")
                self.assertIn(f"{self.cluster} (modified 1970-01-02 00:00 UTC)", text)
                self.assertIn(f"All nodes {whole_cluster}", text)
                self.assertRegex(text, "By pool .* By instance type ")

    def test_it_groups_by_any_label(self):
        self.assertIn(" web 2 > 1 25% > 50% ", self.text_of("place", "--drain=a1"))
        text = self.text_of("place", "--drain=a1", "--group-by=team", "--group-by", ZONE)
        self.assertRegex(text, "By team .* &lt;b&gt;ops 3 > 2 .* By zone .* a 1 > 0 50% > - ")
        self.assertNotIn("By pool", text)
        self.assertIn('no node has the label "rack"', run("place", self.cluster, "--report=-", "--group-by=rack")[2])

    def test_the_usual_answer_is_written_too_and_no_input_is_replaced(self):
        for command in (["capacity", "--workload"], ["check", "--apply"], ["size", "--node-template"]):
            own = self.node if command[0] == "size" else self.new
            command = (command[0], self.cluster, command[1], own)
            self.assertEqual(run(*command, "--report", self.folder / "page.html"), run(*command))
            status, _, errors = run(*command, "--report", own)
            self.assertEqual((status, "would overwrite" in errors), (2, True))


if __name__ == "__main__":
    unittest.main()
