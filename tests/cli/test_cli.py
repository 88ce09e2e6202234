"""place, generate and bench as a user runs them."""

import csv
import gzip
import io
import json
import os
import pty
import subprocess
import tempfile
import unittest
from pathlib import Path

from program import EXAMPLES, STOWAGE, listing, node, pod, run

SMALL = listing(node("n1"), pod("web"), pod("big", 9))
TOO_BIG = "0/1 nodes are available: 1 Insufficient cpu."


class Place(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_json_has_decisions_and_a_summary(self):
        status, out, err = run("place", "-", "-o", "json", stdin=SMALL)
        plan = json.loads(out)
        self.assertEqual((status, err), (1, ""))
        self.assertEqual(plan["decisions"], [{"pod": "shop/web", "node": "n1"}, {"pod": "shop/big", "reason": TOO_BIG}])
        self.assertEqual(plan["summary"].pop("seconds").keys(), {"read", "schedule"})
        self.assertEqual(plan["summary"], {"backend": "cpu", "nodes": 1, "pods": 2, "placed": 1, "classes": 2})

    def test_table_groups_reasons(self):
        _, out, _ = run("place", "-", stdin=listing(node("n1"), pod("web"), pod("a", 9), pod("b", 8)))
        self.assertIn(f"POD        NODE\nshop/web   n1\n\nNot placed, 2 pods: {TOO_BIG}\n  shop/a\n  shop/b\n", out)
        self.assertIn("Placed 1 of 3 pending pods on 1 of 1 node", out)

    def test_odd_names_stay_text(self):
        cluster = listing(node("=1+1"), pod('a,"b\\', namespace="@x"))
        rows = list(csv.reader(io.StringIO(run("place", "-", "-o", "csv", stdin=cluster)[1])))
        self.assertEqual(rows, [["pod", "node", "reason"], ["'@x/a,\"b\\", "'=1+1", ""]])
        self.assertEqual(
            json.loads(run("place", "-", "-o", "json", stdin=cluster)[1])["decisions"][0]["pod"], '@x/a,"b\\'
        )

    def test_bindings_list_the_placed_pods(self):
        binding = {
            "apiVersion": "v1",
            "kind": "Binding",
            "metadata": {"name": "web", "namespace": "shop"},
            "target": {"apiVersion": "v1", "kind": "Node", "name": "n1"},
        }
        out = run("place", "-", "-o", "bindings", stdin=SMALL)[1]
        self.assertEqual(json.loads(out), {"apiVersion": "v1", "kind": "List", "items": [binding]})

    def test_every_format_names_the_victims(self):
        example = EXAMPLES / "preemption.yaml"
        self.assertIn("EVICTED       FOR\nshop/report   shop/checkout\n", run("place", example)[1])
        decisions = json.loads(run("place", example, "-o", "json")[1])["decisions"]
        self.assertEqual(decisions, [{"pod": "shop/checkout", "node": "b", "victims": ["shop/report"]}])
        self.assertEqual(
            run("place", example, "-o", "csv")[1], "pod,node,reason,victims\nshop/checkout,b,,shop/report\n"
        )
        self.assertRegex(run("place", example, "-o", "bindings")[2], r"(?s)must be deleted.*shop/report")
        status, out, _ = run("place", example, "--no-preemption", "-o", "csv")
        self.assertEqual((status, out.splitlines()[0]), (1, "pod,node,reason"))

    def test_json_gives_the_volumes_of_waiting_claims(self):
        first = json.loads(run("place", EXAMPLES / "volumes.yaml", "-o", "json")[1])["decisions"][0]
        self.assertEqual(first["claims"], [{"claim": "shop/data-db-0", "volume": "ssd-b"}])

    def test_files_folders_gzip_and_standard_input_combine(self):
        (self.folder / "deep/.git").mkdir(parents=True)
        (self.folder / "deep/b.json.gz").write_bytes(gzip.compress(listing(pod("b"))))
        (self.folder / "a.yml").write_bytes(listing(pod("a")))
        (self.folder / "deep/.git/hidden.yaml").write_text("[")
        (self.folder / "README.md").write_text("[")
        (self.folder / "values.yaml").write_text("replicas: 3")
        status, out, err = run("place", self.folder, "-", "-o", "csv", stdin=gzip.compress(listing(node("n"))))
        self.assertEqual((status, out), (0, "pod,node,reason\nshop/a,n,\nshop/b,n,\n"))
        self.assertIn("values.yaml", err)

    def test_a_seed_is_repeatable_on_every_backend(self):
        cluster = listing(*(node(f"n{i}") for i in range(30)), *(pod(f"p{i}") for i in range(9)))

        def plan(*flags):
            return run("place", "-", "-o", "csv", *flags, stdin=cluster)[1]

        self.assertEqual(plan("--seed", 7, "--threads", 1), plan("--seed", 7, "--backend", "reference"))
        self.assertEqual(len({plan(), plan("--seed", 7), plan("--seed", 8)}), 3)

    def test_the_example_is_placed_and_verified(self):
        for flags in ([], ["--config", EXAMPLES / "bin-packing.yaml"]):
            status, out, err = run("place", EXAMPLES / "shop", "--verify", *flags)
            self.assertEqual(status, 0, out + err)
            self.assertRegex(err, r"\Astowage: verified: \d+ placements")

    def test_bad_input_and_usage_exit_with_2_and_print_no_plan(self):
        (self.folder / "cut.gz").write_bytes(gzip.compress(SMALL)[:-9])
        (self.folder / "empty").mkdir()
        for arguments, words in (
            (["place", "absent.yaml"], "absent.yaml: No such file"),
            (["place", self.folder / "cut.gz"], "cut.gz: the gzip data is cut short"),
            (["place", self.folder / "empty"], "the folder has no"),
            (["place", "-"], "standard input: Pod shop/p: spec.containers[0].resources.requests.cpu"),
            (["place", "-", "--config", self.folder], "Is a directory"),
            (["place", "-", "-o", "xml"], "xml"),
            (["place", "-", "--seed", "-1"], "--seed"),
            (["place", "-", "--threads", "0"], "--threads"),
            (["place"], "required"),
            (["generate", "nonesuch"], "nonesuch"),
            (["generate", "busy", "--pods", "9"], "busy does not take --pods"),
            (["bench", "nonesuch"], "neither a file nor one of the workloads"),
            (["bench", "-", "--seed", "3"], "only files were given"),
            ([], "place"),
        ):
            with self.subTest(arguments):
                status, out, err = run(*arguments, stdin=listing(pod("p", "lots")))
                self.assertEqual((status, out), (2, ""))
                self.assertIn(words, err)

    def test_cuda_without_a_device_is_a_clear_error(self):
        status, out, err = run("place", "-", "--backend", "cuda", stdin=SMALL, env={"CUDA_VISIBLE_DEVICES": ""})
        self.assertEqual((status, out), (3, ""))
        self.assertRegex(err, "no usable CUDA device|no CUDA backend")

    def test_a_full_disk_is_reported(self):
        with open("/dev/full", "wb") as full:
            status, _, err = run("place", "-", stdin=SMALL, stdout=full)
        self.assertEqual(status, 3)
        self.assertIn("No space left", err)

    def test_a_long_run_shows_progress_on_a_terminal(self):
        (self.folder / "big.json").write_text(run("generate", "fleet", "--nodes", 3000, "--pods", 100_000)[1])
        ours, theirs = pty.openpty()
        command = [STOWAGE, "place", self.folder / "big.json", "--backend", "reference"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=theirs) as process:
            os.close(theirs)
            shown = os.read(ours, 200).decode()
            process.kill()
        os.close(ours)
        self.assertRegex(shown, r"Placing \[.*\] +\d+%  [\d,]+ of 100,000 pods")


class Benchmarks(unittest.TestCase):
    def test_a_generated_file_has_the_plan_of_the_workload_in_memory(self):
        size = ("--nodes", 60, "--pods", 150, "--seed", 4)
        generated = run("generate", "racks", *size, "--explicit")[1].encode()
        flags = ("--backend", "cpu,reference", "--repeat", 2, "-o", "json")
        status, out, _ = run("bench", "racks", "-", *size, *flags, stdin=generated)
        results = json.loads(out)["results"]
        self.assertEqual(status, 0)
        self.assertEqual([(each["backend"], each["pods"]) for each in results], [("cpu", 150), ("reference", 150)] * 2)
        self.assertAlmostEqual(results[0]["seconds"]["schedule"], sum(results[0]["runs"]) / 2, places=5)
        self.assertEqual(len({each["digest"] for each in results}), 1)
        self.assertEqual(
            results[0]["seconds"].keys(), {"schedule", "classing", "packing", "transfer", "kernels", "merge"}
        )

    def test_the_seed_decides_the_workload(self):
        first, again, other = (run("generate", "fleet", "--nodes", 5, "--seed", seed)[1] for seed in (1, 1, 2))
        self.assertEqual(first, again)
        self.assertNotEqual(first, other)
        self.assertEqual(json.loads(first)["items"][0]["metadata"]["name"], "node-2265b1f5-0")

    def test_full_asks_for_130_percent(self):
        items = json.loads(run("generate", "full", "--nodes", 50, "--explicit")[1])["items"]
        offered = sum(int(each["status"]["allocatable"]["cpu"][:-1]) for each in items if each["kind"] == "Node")
        requests = [each["spec"]["containers"][0]["resources"]["requests"] for each in items if each["kind"] == "Pod"]
        self.assertAlmostEqual(sum(int(each["cpu"][:-1]) for each in requests) / offered, 1.3, places=3)

    def test_busy_keeps_its_plan_in_both_forms(self):
        # These are the plans of a script that draws with Python's `random`. At 278 nodes `sample` takes both methods.
        for nodes, seed, digest in ((22, 3, "e39fc8b72e49d681"), (278, 7, "3cecb183c700c27b")):
            for form in ([], ["--explicit"]):
                out = run("bench", "busy", "--nodes", nodes, "--seed", seed, *form, "--repeat", 1, "-o", "json")[1]
                self.assertEqual({each["digest"] for each in json.loads(out)["results"]}, {digest})

    def test_explicit_busy_has_a_pod_for_every_replica(self):
        items = json.loads(run("generate", "busy", "--nodes", 30, "--explicit")[1])["items"]
        replicas = sum(each["spec"]["replicas"] for each in items if each["kind"] == "ReplicaSet")
        pods = [each for each in items if each["kind"] == "Pod"]
        self.assertEqual(len(pods), replicas + 5 * 30)
        self.assertEqual({"nodeName" in each["spec"] for each in pods}, {True, False})
        self.assertNotIn("Deployment", {each["kind"] for each in items})

    def test_gridengine_fills_its_cluster(self):
        table = run("place", "-", "--verify", stdin=run("generate", "gridengine")[1].encode())[1]
        self.assertIn("Placed 3,600 of 1,100,000 pending pods on 450 of 450 nodes", table)

    def test_the_table_has_a_row_for_every_workload_that_takes_pods(self):
        status, out, _ = run("bench", "--nodes", 20, "--pods", 40, "--repeat", 1, "--backend", "cpu")
        self.assertEqual(status, 0)
        self.assertEqual(sum(" cpu " in line for line in out.splitlines()), 19)


if __name__ == "__main__":
    unittest.main()
