"""What needs pandas, matplotlib or the Kubernetes client. test_wheel.py runs it on the installed wheel."""

import datetime
import runpy
import tempfile
import unittest
from pathlib import Path

import pandas
import stowage
from kubernetes import client
from kubernetes.dynamic.resource import ResourceInstance
from program import EXAMPLES, node, pod
from test_commands import CALLS, NO_CPU, Quiet, outcomes


def client_pod(name, day, **spec):
    container = client.V1Container(name="main", resources=client.V1ResourceRequirements(requests={"cpu": "2"}))
    metadata = client.V1ObjectMeta(name=name, creation_timestamp=datetime.datetime(2026, 1, day, tzinfo=datetime.UTC))
    return client.V1Pod(metadata=metadata, spec=client.V1PodSpec(containers=[container], **spec))


class ClientObjects(Quiet):
    def setUp(self):
        super().setUp()
        status = client.V1NodeStatus(allocatable={"cpu": "4", "pods": "110"})
        self.node = client.V1Node(metadata=client.V1ObjectMeta(name="a"), status=status)
        self.pods = [client_pod("running", 1, node_name="a"), client_pod("young", 3), client_pod("old", 2)]
        self.expected = [("default/old", "a", None), ("default/young", None, NO_CPU)]

    def test_lists_and_their_items(self):
        for source in (
            [self.node, *self.pods],
            [client.V1NodeList(kind="NodeList", items=[self.node]), client.V1PodList(items=self.pods)],
            [ResourceInstance(None, node("a") | {"apiVersion": "v1"}), self.pods],
        ):
            self.assertEqual(outcomes(stowage.place(source)), self.expected)
            with stowage.Scheduler(source) as scheduler:
                self.assertEqual(outcomes(scheduler.place()), self.expected)

    def test_a_scheduler_places_and_assigns_them(self):
        with stowage.Scheduler(self.node) as scheduler:
            scheduler.assign(client_pod("running", 1), "a")
            self.assertEqual(outcomes(scheduler.place(client.V1PodList(items=self.pods[1:]))), self.expected)

    def test_a_dict_with_pythons_names_is_refused(self):
        with self.assertRaisesRegex(stowage.InputError, r"to_dict\(\) renames the fields"):
            stowage.place(self.node, self.pods[0].to_dict())


class Frames(Quiet):
    def test_a_plan(self):
        frame = stowage.place(node("a"), pod("x", 3), pod("y", 3)).to_frame()
        self.assertEqual(frame.fillna("").values.tolist(), [["shop/x", "a", ""], ["shop/y", "", NO_CPU]])
        frame = stowage.place(EXAMPLES / "preemption.yaml").to_frame()
        self.assertEqual((list(frame), frame.victims[0]), (["pod", "node", "reason", "victims"], ["shop/report"]))

    def test_each_answer(self):
        frames = {
            name: getattr(stowage, name)(source, **options).to_frame() for name, (source, options) in CALLS.items()
        }
        self.assertEqual([name for name, frame in frames.items() if frame.empty], [])
        self.assertEqual(frames["compare"]["nodes_in_use"][0], 4)
        self.assertEqual(frames["compare"]["resources.nvidia.com/gpu.allocated"].tolist(), [4, 4])
        self.assertEqual(len(frames["explain"]), 6)
        self.assertIn("scores.NodeResourcesFit", frames["explain"])

    def test_a_trace_goes_in_and_jobs_come_out(self):
        trace = pandas.DataFrame({"job": ["x", "y"], "arrival": [0, 10], "duration": [60, 60], "cpu": [3, 3]})
        jobs = stowage.simulate(node("a"), trace=trace, queueing=["fcfs", "easy"]).to_frame()
        self.assertEqual(jobs.groupby("run")["wait_seconds"].sum().to_dict(), {"fcfs": 50, "easy": 50})
        self.assertEqual(stowage.simulate(node("a"), trace=trace, no_jobs=True).to_frame()["jobs"].tolist(), [2])

    def test_the_example_that_plots(self):
        picture = Path(self.enterContext(tempfile.TemporaryDirectory()), "policies.svg")
        runpy.run_path(EXAMPLES / "python/compare_policies.py")["main"](picture)
        self.assertIn("packing", picture.read_text())


if __name__ == "__main__":
    unittest.main()
