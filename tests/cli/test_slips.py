"""What every command says to the slips that people make at a shell, and what their answers have in common."""

import json
import tempfile
import unittest
from pathlib import Path

from program import EXAMPLES, listing, node, pod, run
from skips import skip_if_sanitized

SHOP = EXAMPLES / "shop"
QUESTIONS = EXAMPLES / "questions"
CHECKOUT, POOLS, TEMPLATE = (QUESTIONS / f"{name}.yaml" for name in ("checkout", "pools", "node"))


def answer(*arguments, **options):
    return json.loads(run(*arguments, "-o", "json", **options)[1])


class Slips(unittest.TestCase):
    def assert_refused(self, message, *arguments, **options):
        status, out, err = run(*arguments, **options)
        self.assertEqual((status, out), (2, ""), err)
        self.assertRegex(err, f"(?m)^stowage: error: .*{message}")

    def test_an_unknown_command_is_called_one(self):
        self.assert_refused('no command "plac"; did you mean place', "plac", SHOP)
        self.assert_refused("did you mean place --drain", "drain", SHOP)
        self.assert_refused("--help lists them", "help", "frobnicate")
        self.assert_refused("--pod is required", "explain", SHOP)

    def test_the_rest_of_a_glob_does_not_silently_join_the_cluster(self):
        glob = [QUESTIONS / "release.yaml", CHECKOUT]
        for command, flag in (("check", "--apply"), ("capacity", "--workload")):
            for arguments in ([SHOP, flag, *glob], [flag, *glob, SHOP]):
                with self.subTest(arguments=arguments):
                    self.assertRegex(run(command, *arguments)[2], f"{flag} takes one file.*: {CHECKOUT}\n")
                    self.assert_refused(f"{flag} takes one file", command, *arguments, "--strict")

    def test_the_cluster_may_follow_such_a_flag(self):
        for inputs in ([SHOP], [SHOP / "nodes.yaml", QUESTIONS / "running.yaml"], [POOLS]):
            self.assertNotIn("takes one file", run("capacity", "--workload", CHECKOUT, *inputs)[2])

    def test_strict_refuses_the_empty_output_of_a_failed_pipeline(self):
        self.assert_refused("no nodes and no pods", "place", "-", "--strict")
        self.assert_refused("no nodes and no pods", "size", "-", "--node-template", TEMPLATE, "--strict")
        self.assertEqual(run("place", "-")[0], 0)

    def test_a_disruption_of_pods_that_do_not_run_yet_is_warned_of(self):
        for question in (["survive", POOLS, "--each", "node"], ["upgrade", POOLS, "--by", "pool"]):
            self.assertIn("no pod is running, so none is tested", run(*question)[2])
            self.assertNotIn("no pod is running", run(*question, "--settle")[2])

    def test_a_configuration_against_itself_is_warned_of(self):
        self.assertIn("compared with itself", run("compare", SHOP, "--config", "default")[2])

    def test_explain_takes_a_name_as_tables_and_kubectl_give_it(self):
        for name in (["Deployment shop/frontend"], ["frontend", "-n", "shop"], ["shop/frontend", "-n", "other"]):
            self.assertEqual(answer("explain", SHOP, "--pod", *name)["pod"], "shop/frontend-0")
        for name in (["shop/fronted"], ["deployment/frontend"], ["frontend", "-n", "other"]):
            self.assert_refused("did you mean shop/frontend", "explain", SHOP, "--pod", *name)
        other = pod("x")
        other["spec"]["schedulerName"] = "other"
        self.assert_refused("is in the input, but", "explain", "-", "--pod", "x", stdin=listing(node("a"), other))

    def test_nodes_are_named_as_kubectl_names_them(self):
        self.assertEqual(answer("place", SHOP, "--drain", "node/web-a,web-b")["drain"]["nodes"], ["web-a", "web-b"])
        self.assert_refused("did you mean large-a", "place", SHOP, "--drain", "larg-a")
        self.assert_refused("pool has values such as .*web", "consolidate", POOLS, "--keep", "pool=nope")

    def test_a_changed_workload_beside_its_cluster_points_to_check(self):
        changed = CHECKOUT.read_bytes().replace(b"replicas: 12", b"replicas: 13")
        self.assert_refused("check --apply", "place", SHOP, CHECKOUT, "-", stdin=changed)

    def test_a_search_that_is_given_no_time_still_buys_no_empty_nodes(self):
        skip_if_sanitized("its first guess has thousands of nodes")
        question = ["size", EXAMPLES / "policy/gridengine.yaml", "--node-template", "-", "--minimize", "nodes"]
        found = answer(*question, "--time-limit", 0.1, stdin=listing(node("new")))
        self.assertLessEqual(found["nodes"], found["placed"])

    def test_a_node_may_fail_at_0_among_dated_jobs(self):
        events = Path(self.enterContext(tempfile.TemporaryDirectory())) / "events.csv"
        events.write_text("time,node,event\n0,gpu-a,fail\n")
        question = ["simulate", EXAMPLES / "simulate/nodes.yaml", "--trace", "-", "--node-events", events]
        (job,) = answer(*question, stdin=b"arrival,duration,gpu\n2026-01-01 08:00,1h,1\n")["jobs"]
        self.assertEqual(job["nodes"], ["gpu-b"])


class Agreement(unittest.TestCase):
    def test_every_answer_has_passes_which_is_its_exit_status(self):
        statuses = set()
        for question in (
            ["place", SHOP],
            ["place", SHOP, CHECKOUT],
            ["explain", SHOP, CHECKOUT, "--pod", "checkout"],
            ["capacity", SHOP, "--workload", CHECKOUT],
            ["size", SHOP, CHECKOUT, "--node-template", TEMPLATE],
            ["size", SHOP, CHECKOUT, "--node-template", TEMPLATE, "--minimize", "nodes"],
            ["compare", SHOP, "--config", EXAMPLES / "bin-packing.yaml"],
            ["check", SHOP, "--apply", QUESTIONS / "release.yaml", "-n", "shop"],
            ["survive", POOLS, "--settle", "--each", "node"],
            ["upgrade", POOLS, "--settle", "--by", "pool"],
            ["consolidate", POOLS, "--trials", 2],
            ["simulate", EXAMPLES / "simulate/nodes.yaml", "--trace", EXAMPLES / "simulate/jobs.csv"],
        ):
            with self.subTest(question[0]):
                status, out, _ = run(*question, "-o", "json")
                members = json.loads(out, object_pairs_hook=list)
                self.assertEqual([value for name, value in members if name == "passes"], [status == 0])
                self.assertIn("warnings", dict(members))
                statuses.add(status)
        self.assertEqual(statuses, {0, 1})

    def test_the_pods_of_several_schedulers_share_the_nodes(self):
        other = pod("y", 3)
        other["spec"]["schedulerName"] = "other"
        cluster = listing(node("a"), node("b"), pod("x", 3), other)
        for names in (["default-scheduler,other"], ["other", "--scheduler-name", "default-scheduler"]):
            plan = answer("place", "-", "--scheduler-name", *names, stdin=cluster)
            self.assertEqual([each["node"] for each in plan["decisions"]], ["a", "b"])

    def test_a_region_chooses_among_prices_for_nodes_that_name_none(self):
        prices = Path(self.enterContext(tempfile.TemporaryDirectory())) / "prices.csv"
        prices.write_text("InstanceType,Region,Price\na,eu,3\na,us,2\n")
        priced = answer("consolidate", "-", "--prices", prices, "--region", "eu", stdin=listing(node("a")))
        self.assertEqual(priced["cost"]["before"], 3)


if __name__ == "__main__":
    unittest.main()
