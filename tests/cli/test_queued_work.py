"""Where queues meet the rest: operators' objects under Kueue and Volcano, and queues in the questions."""

import copy
import json
import tempfile
import unittest
from pathlib import Path

import test_kueue as kueue
import test_operators as operators
import test_reclaim as reclaim
from program import binary_output, listing, run
from queues import GPU, QUEUE_NAME, Plan, batch, host, task, template, thing
from serving import ServerTest, StdioStream, update

RACKS = kueue.Topology.racks
IN_Q = {QUEUE_NAME: "q"}


def ray(kind, field):
    return operators.thing("ray.io/v1", kind, **{field: operators.ray_spec()})


def queued(made, suspend=True, **metadata):
    """As it is in a cluster."""
    made = copy.deepcopy(made)
    made["metadata"] |= {"labels": dict(IN_Q), "uid": "u", **metadata}
    spec = made["spec"].setdefault("runPolicy", {}) if made["apiVersion"].startswith("kubeflow.org") else made["spec"]
    spec["suspend"] = suspend
    return made


def wrapped(*objects):
    components = [{"template": each} for each in objects]
    return operators.thing("workload.codeflare.dev/v1beta2", "AppWrapper", components=components)


def under_quota(cpu, *objects, flags=()):
    return kueue.plan(*kueue.queue("q", cpu), *objects, flags=flags)


class OperatorsUnderKueue(unittest.TestCase):
    def test_an_object_is_admitted_whole_or_not_at_all(self):
        mpi = operators.thing("kubeflow.org/v2beta1", "MPIJob", mpiReplicaSpecs=operators.roles(Launcher=1, Worker=2))
        ray_job = ray("RayJob", "rayClusterSpec")
        ray_job["spec"]["submitterPodTemplate"] = operators.template()
        for made, pods in (
            (operators.jobset(), 4),
            (operators.pytorch(), 3),
            (mpi, 3),
            (operators.thing("ray.io/v1", "RayCluster", **operators.ray_spec()), 3),
            (ray_job, 4),
            (ray("RayService", "rayClusterConfig"), 3),
            (operators.train_job(trainer={"numNodes": 2}), 2),
            (wrapped(operators.pytorch(), batch("j", 2)), 5),
        ):
            with self.subTest(made["kind"]):
                objects = operators.runtime(), queued(made)
                enough, short = under_quota(pods, *objects), under_quota(pods - 1, *objects)
                self.assertEqual((len(enough.nodes), kueue.used(enough), enough.warnings), (pods, {"q": pods}, "[]"))
                self.assertEqual((short.nodes, kueue.used(short)), ({}, {"q": 0}))
                crowded = Plan(host("n", pods - 1), kueue.flavor(), *kueue.queue("q", pods), *objects)
                self.assertEqual(crowded.nodes, {})

    def test_each_group_of_a_leader_worker_set_is_admitted_by_itself(self):
        made = operators.lws(metadata={"labels": IN_Q})
        self.assertEqual(sorted(under_quota(5, made).nodes), ["x-0", "x-0-1", "x-0-2"])

    def test_the_jobs_of_a_suspended_jobset_wait_with_it(self):
        spec = operators.jobset()["spec"]["replicatedJobs"][0]["template"]["spec"]
        owner = operators.controlled_by("JobSet") | {"uid": "j"}
        jobs = [operators.thing("batch/v1", "Job", f"x-w-{i}", None, owner, suspend=True, **spec) for i in range(2)]
        for cpu, pods in (4, 4), (3, 0):
            made = under_quota(cpu, queued(operators.jobset()), *jobs)
            self.assertEqual((len(made.json["decisions"]), len(made.nodes)), (4, pods))

    def running_objects(self):
        """Each with its three pods."""
        of_job = operators.controlled_by("Job", "x-w-0", "batch/v1")
        yield queued(operators.jobset(1, 3), False), *(operators.running(f"x-w-0-{i}-a", {}, of_job) for i in range(3))
        yield queued(operators.pytorch(), False), *map(operators.running, ("x-master-0", "x-worker-0", "x-worker-1"))
        yield operators.lws(1, metadata={"labels": IN_Q}), *map(operators.running, ("x-0", "x-0-1", "x-0-2"))
        job = queued(ray("RayJob", "rayClusterSpec"), False) | {"status": {"rayClusterName": "c"}}
        job["spec"]["submissionMode"] = "HTTPMode"
        yield job, *(operators.ray_pod(name, "c", "worker" if name != "h" else "head") for name in "hvw")

    def test_running_objects_are_charged_and_evicted_whole(self):
        queues = *kueue.member("q", 0), *kueue.member("a", 3)
        for objects in self.running_objects():
            with self.subTest(objects[0]["kind"]):
                made = kueue.plan(*queues, *objects, kueue.job("j", "a"))
                self.assertEqual((made.nodes, kueue.used(made)), ({}, {"a": 0, "q": 3}))
                made = kueue.plan(*queues, *objects, kueue.job("j", "a"), flags=["--reclaim"])
                self.assertEqual((list(made.nodes), len(made.victims)), (["j-0"], 3))

    def test_a_missing_pod_of_an_admitted_object_does_not_wait(self):
        for objects in self.running_objects():
            with self.subTest(objects[0]["kind"]):
                made = under_quota(1, *objects[:-1])
                self.assertEqual((len(made.nodes), kueue.used(made)), (1, {"q": 3}))

    def test_its_pod_sets_get_the_flavors_topology(self):
        pod = template({GPU: 8}, None, kueue.IN_A_RACK)
        sets = [queued(operators.jobset(2, 1, pod), name=name) for name in "xy"]
        made = Plan(*RACKS, *kueue.queue("q", groups=[kueue.group(x={GPU: 16})]), *sets)
        self.assertEqual((made.nodes, made.warnings), ({"x-w-0-0": "b1", "x-w-1-0": "b2"}, "[]"))
        large = queued(operators.jobset(3, 1, pod), name="large")
        made = Plan(*RACKS, *kueue.queue("q", groups=[kueue.group(x={GPU: 24})]), large, sets[0])
        self.assertEqual(list(made.nodes), ["x-w-0-0", "x-w-1-0"])

    def test_an_operators_init_container_needs_no_quota(self):
        roles = {role: {"replicas": 1, "template": template({GPU: 8})} for role in ("Master", "Worker")}
        made = queued(operators.thing("kubeflow.org/v1", "PyTorchJob", pytorchReplicaSpecs=roles))
        self.assertEqual(len(Plan(*RACKS, *kueue.queue("q", groups=[kueue.group(x={GPU: 16})]), made).nodes), 2)

    def test_a_stream_file_keeps_the_units(self):
        for objects in *self.running_objects(), [queued(operators.jobset())], [queued(operators.pytorch())]:
            text = listing(kueue.NODE, kueue.flavor(), *kueue.queue("q", 3), *objects, kueue.job("j", "q"))
            plans = [
                binary_output("place", "-", "-oproto", stdin=each)
                for each in (text, binary_output("convert", "-", stdin=text))
            ]
            self.assertEqual(*plans)


class OperatorsUnderVolcano(unittest.TestCase):
    def test_a_job_is_held_to_its_queue_and_reclaims_as_a_gang(self):
        job = operators.volcano(queue="b", schedulerName="volcano")
        self.assertEqual(Plan(host("n"), reclaim.volcano("b", capability={"cpu": 2}), job).nodes, {})
        queues = reclaim.volcano("a", deserved={"cpu": 1}), reclaim.volcano("b", deserved={"cpu": 3})
        made = Plan(host("n", 4), *queues, *reclaim.started("a", "nnnn"), job, flags=["--reclaim"])
        self.assertEqual((len(made.nodes), len(made.victims)), (3, 3))


class Sessions(ServerTest):
    def test_an_admitted_object_keeps_its_quota(self):
        stream = StdioStream(self.start("--stdio"))
        stream.ask(update(kueue.NODE, kueue.flavor(), *kueue.queue("q", 6), queued(operators.pytorch())))
        request = "place {with_stored_pods: true with_missing_replicas: true}"
        self.assertEqual([node for _, node in stream.decide(request)], ["n"] * 3)
        stream.ask(update(queued(operators.jobset(), name="y")))
        reasons = [reason for _, reason in stream.decide(request)]
        self.assertEqual(len(reasons), 4)
        self.assertIn("has 3 cpu left, and the workload needs 4", reasons[0])


def service(name, local_queue, nodes, cpu=1):
    """A Deployment's ReplicaSet, whose pods Kueue admits one by one."""
    labels = {"app": name, QUEUE_NAME: local_queue}
    made = [thing("apps/v1", "ReplicaSet", name, replicas=len(nodes), template=template(cpu, labels))]
    for i, node in enumerate(nodes):
        made.append(task(f"{name}-{i}", cpu, labels, nodeName=node) | {"status": {"phase": "Running"}})
        made[-1]["metadata"] |= operators.controlled_by("ReplicaSet", name)
    return made


class Questions(unittest.TestCase):
    def ask(self, command, objects, *flags):
        """The answer, which the reference scheduler must give too."""
        answers = []
        for more in ["--backend=cpu"], ["--backend=reference", "--verify"]:
            status, out, errors = run(command, *flags, "-ojson", *more, stdin=listing(*objects))
            self.assertIn(status, (0, 1), errors)
            answers.append((status, json.loads(out)))
        self.assertEqual(answers[0][1].get("domains"), answers[1][1].get("domains"))
        self.assertEqual(answers[0][0], answers[1][0])
        return answers[0]

    def moves_on_losing(self, node, objects, *flags):
        answer = self.ask("survive", objects, "-", "--each=node", "--all", *flags)[1]
        (loss,) = (each for each in answer["domains"] if each["name"] == node)
        return {each["pod"].split("/")[1]: each.get("to") or each["reason"] for each in loss["moves"]}

    def test_a_replacement_needs_quota_beside_the_pods_that_run(self):
        objects = host("x"), host("y"), kueue.flavor(), *service("s", "q", "xy")
        self.assertEqual(self.moves_on_losing("x", (*objects, *kueue.queue("q", 2))), {"s-0": "y"})
        lowered = *objects, *kueue.queue("q", 1)
        self.assertIn("has 0 cpu left", self.moves_on_losing("x", lowered)["s-0"])
        self.assertEqual(self.ask("upgrade", lowered, "-", "--by=kubernetes.io/hostname")[0], 1)

    def test_a_replacement_whose_flavor_has_no_room_gets_the_next(self):
        nodes = [host(name, 9, {"f": name, "rack": name}) for name in "xy"]
        flavors = [kueue.flavor(name, nodeLabels={"f": name}, topologyName="t") for name in "xy"]
        queue = kueue.queue("q", groups=[kueue.group(x={"cpu": 1}, y={"cpu": 1})])
        objects = *nodes, kueue.kueue("Topology", "t", levels=[{"nodeLabel": "rack"}]), *flavors, *queue
        self.assertEqual(self.moves_on_losing("x", (*objects, *service("s", "q", "x"))), {"s-0": "y"})

    def test_a_workload_that_kueue_evicts_waits_for_admission(self):
        queues = *kueue.member("a", 2), *kueue.member("b", 0)
        objects = host("x"), host("y"), kueue.flavor(), *queues, *service("s", "a", "x")
        moves = self.moves_on_losing("x", (*objects, *kueue.running("r", "b", 2, nodes="y")), "--reclaim")
        self.assertEqual(moves.pop("s-0"), "y")
        self.assertEqual(["Waiting for admission" in each for each in moves.values()], [True, True])

    def test_check_reclaims_on_request(self):
        cluster = Path(self.enterContext(tempfile.TemporaryDirectory())) / "cluster.json"
        queues = *kueue.member("a", 2), *kueue.member("b", 0)
        cluster.write_bytes(listing(kueue.NODE, kueue.flavor(), *queues, *kueue.running("r", "b", 2)))
        arguments = "check", [kueue.job("j", "a", 2)], cluster, "--apply=-", "--allow-stranding"
        self.assertEqual([self.ask(*arguments, *flags)[0] for flags in ([], ["--reclaim"])], [1, 0])


if __name__ == "__main__":
    unittest.main()
