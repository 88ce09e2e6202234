"""The resident Scheduler."""

import gc
import os
import signal
import subprocess
import sys
import threading
import unittest
import warnings
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import stowage
from program import EXAMPLES, ROOT, listing, node, pod


class Resident(unittest.TestCase):
    def setUp(self):
        self.enterContext(warnings.catch_warnings(action="ignore", category=stowage.StowageWarning))
        self.scheduler = self.enterContext(stowage.Scheduler(node("a"), node("b")))
        self.process = self.scheduler._connection._process

    def nodes(self, *pods, **options):
        return self.scheduler.place(*pods, **options).decisions.nodes

    def test_it_decides_as_the_program_does(self):
        files = ("preemption", "volumes", "devices", "gpu-sharing", "kueue", "policy/backfill")
        for name in ("shop", *(f"{each}.yaml" for each in files)):
            with self.subTest(name), stowage.Scheduler(EXAMPLES / name) as scheduler:
                plan, expected = scheduler.place(preempt=True), stowage.place(EXAMPLES / name)
                self.assertEqual(list(plan.decisions), list(expected.decisions))
                self.assertEqual((plan.ok, plan.summary.placed), (expected.ok, expected.summary.placed))
                for report in ("queues", "bookings", "clusterQueues"):
                    self.assertEqual(len(plan.get(report, [])), len(expected.get(report, [])), report)

    def test_a_placement_holds_until_it_is_released_or_confirmed(self):
        self.assertEqual(self.nodes(pod("x", 3), dry_run=True), ["a"])
        self.assertEqual(self.nodes(pod("x", 3), pod("y", 3), pod("z", 3)), ["a", "b", None])
        self.scheduler.assign(pod("x", 3), "a")
        with self.assertWarnsRegex(stowage.StowageWarning, "shop/x"):
            self.assertEqual(self.scheduler.release("shop/x", "shop/y"), 1)
        self.assertEqual(self.nodes(pod("z", 3)), ["b"])
        self.scheduler.remove("Pod", "shop/x")
        self.assertEqual(self.nodes(pod("y", 3)), ["a"])

    def test_stored_pods_are_placed_only_without_arguments(self):
        self.scheduler.update({"kind": "PodList", "items": [{"metadata": {"name": "x"}, "spec": {"containers": [{}]}}]})
        self.assertEqual(self.nodes([]), [])
        self.assertEqual(self.scheduler.place().decisions.pods, ["default/x"])

    def test_a_name_that_a_later_call_could_repeat_is_refused_or_warned_of(self):
        unnamed = pod("x") | {"metadata": {"generateName": "x-"}}
        self.assertRaisesRegex(stowage.InputError, "metadata.name", self.scheduler.place, unnamed)
        with self.assertWarnsRegex(stowage.StowageWarning, "made up from a generateName.*default/x-0"):
            self.scheduler.place(listing(unnamed))

    def test_many_replicas_span_several_replies(self):
        decisions = self.scheduler.place(pod("x", 1), count=30_000, first=5).decisions
        self.assertEqual((len(decisions), decisions.pods[0], decisions.nodes.count(None)), (30_000, "shop/x-5", 29_992))
        self.assertEqual(set(decisions.reasons), {None, "0/2 nodes are available: 2 Insufficient cpu."})

    def test_a_large_update_goes_in_parts(self):
        with mock.patch("stowage._scheduler.MOST_REQUEST_BYTES", 300):
            self.scheduler.update(node(f"n{number}") for number in range(10))
        self.assertEqual(self.scheduler.rank(pod("x")).feasible_nodes, 12)

    def test_ranking(self):
        self.scheduler.assign(pod("x", 1), "a")
        ranking = self.scheduler.rank("kind: Pod\nmetadata: {name: y}\nspec: {containers: [{}]}\n")
        self.assertEqual([each.node for each in ranking.best], ["b", "a"])
        self.assertGreater(ranking.best[0].score, ranking.best[1].score)
        self.assertEqual(self.scheduler.rank(pod("y", 9)).reason, "0/2 nodes are available: 2 Insufficient cpu.")

    def test_reclaim_and_optimising_must_be_asked_for(self):
        with stowage.Scheduler(ROOT / "tests/faults/reclaim") as scheduler:
            self.assertEqual(scheduler.place().decisions[0].victims, ())
            self.assertEqual(scheduler.place(reclaim=True).decisions[0].victims, ["default/a-0"])
        plan = self.scheduler.place(pod("s", 2), pod("t", 2), pod("large", 4), optimize="pods", time_limit=60)
        self.assertEqual((plan.summary.optimization.default, plan.summary.placed), (2, 3))

    def test_bad_input_is_named_and_changes_nothing(self):
        for call, words in (
            (lambda: self.scheduler.update(node("c"), node("d", "much")), "Node d: status.allocatable.cpu"),
            (lambda: self.scheduler.place(pod("x", "much")), r"Pod shop/x: spec.containers\[0\]"),
            (lambda: self.scheduler.place(EXAMPLES / "shop"), "expected only Pods, and not a node"),
            (lambda: self.scheduler.place(pod("x"), count=-1), "place: .*-1"),
            (lambda: self.scheduler.rank([]), "expected one Pod, found 0"),
            (lambda: stowage.Scheduler(config={"kind": "Pod"}), "^config"),
        ):
            self.assertRaisesRegex(stowage.InputError, words, call)
        self.assertEqual(self.scheduler.rank(pod("x")).feasible_nodes, 2)

    def test_threads_take_turns(self):
        with ThreadPoolExecutor(4) as pool:
            plans = list(pool.map(lambda number: self.scheduler.place(pod(f"x{number}")), range(20)))
        self.assertEqual([plan.decisions.pods for plan in plans], [[f"shop/x{number}"] for number in range(20)])
        self.assertEqual(sum(plan.ok for plan in plans), 8)

    def test_ctrl_c_in_a_call_closes_it(self):
        self.process.send_signal(signal.SIGSTOP)
        write = self.scheduler._connection._exchange

        def interrupted(message):
            threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
            return write(message)

        self.addCleanup(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
        with mock.patch.object(self.scheduler._connection, "_exchange", interrupted):
            self.assertRaises(KeyboardInterrupt, self.scheduler.place, pod("x"))
        self.assertEqual(self.process.returncode, -signal.SIGKILL)
        self.assertRaisesRegex(stowage.Error, "is closed", self.scheduler.place)

    def test_the_end_of_its_process_is_an_error(self):
        self.process.kill()
        self.assertRaisesRegex(stowage.Error, "ended by a signal: Killed", self.scheduler.place)

    def test_one_that_is_dropped_leaves_no_process(self):
        process = stowage.Scheduler()._connection._process
        gc.collect()
        self.assertIsNotNone(process.returncode)

    def test_the_example_with_a_score_of_its_own(self):
        lines = subprocess.check_output([sys.executable, EXAMPLES / "python/own_score.py"], text=True).splitlines()
        self.assertEqual(lines[0], "worker-0: hydro, where kube-scheduler would pick coal")
        self.assertEqual(lines[-1], "worker-6: 0/3 nodes are available: 3 Insufficient cpu.")


if __name__ == "__main__":
    unittest.main()
