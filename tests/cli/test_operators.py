"""The pods of operators' objects, and kinds that users describe."""

import hashlib
import json
import re
import tempfile
import unittest
from pathlib import Path

from program import EXAMPLES, ROOT, binary_output, listing, run
from serving import ServerTest, StdioStream, update

JOBSET = "jobset.x-k8s.io/v1alpha2"
LWS = "leaderworkerset.x-k8s.io/v1"
TRAINER = "trainer.kubeflow.org/v1alpha1"
VOLCANO = "batch.volcano.sh/v1alpha1"
SPARK = "sparkoperator.k8s.io/v1beta2"
KEY = "jobset.sigs.k8s.io/job-key"


def node(name, cpu=64, memory="256Gi", **labels):
    metadata = {"name": name, "labels": {"kubernetes.io/hostname": name, **labels}}
    amounts = {"cpu": cpu, "memory": memory, "ephemeral-storage": "99Gi", "pods": 110}
    return {"kind": "Node", "metadata": metadata, "status": {"allocatable": amounts}}


def template(cpu=1, labels=None, container="main", **spec):
    containers = [{"name": container, "image": "main", "resources": {"requests": {"cpu": cpu}}}]
    return {"metadata": {"labels": labels or {}}, "spec": {"containers": containers, **spec}}


def thing(api_version, kind, name="x", status=None, metadata=None, **spec):
    made = {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, **(metadata or {})}, "spec": spec}
    return made | ({"status": status} if status else {})


def controlled_by(kind, name="x", api_version="apps/v1"):
    return {"ownerReferences": [{"apiVersion": api_version, "kind": kind, "name": name, "controller": True}]}


def running(name, labels=None, owner=None, on="n", phase="Running"):
    metadata = {"labels": labels or {}, **(owner or {})}
    return thing("v1", "Pod", name, {"phase": phase}, metadata, nodeName=on, **template()["spec"])


def true(condition):
    return {"conditions": [{"type": condition, "status": "True"}]}


def jobset(replicas=2, pods=2, pod=None, job=None, **rest):
    spec = {"parallelism": pods, "completions": pods, "template": pod or template()}
    jobs = [{"name": "w", "replicas": replicas, "template": {"spec": spec}, **(job or {})}]
    return thing(JOBSET, "JobSet", replicatedJobs=jobs, **rest)


def lws(replicas=2, size=3, pod=None, **rest):
    group = {"size": size, "workerTemplate": pod or template()}
    return thing(LWS, "LeaderWorkerSet", replicas=replicas, leaderWorkerTemplate=group, **rest)


def ray_spec(**group):
    workers = [{"groupName": "g", "replicas": 2, "template": template(), **group}]
    return {"headGroupSpec": {"template": template()}, "workerGroupSpecs": workers}


def ray_pod(name, cluster, role):
    return running(name, {"ray.io/cluster": cluster, "ray.io/node-type": role, "ray.io/group": "g"})


def roles(**counts):
    return {role: {"replicas": count, "template": template()} for role, count in counts.items()}


def pytorch(workers=2, **rest):
    return thing("kubeflow.org/v1", "PyTorchJob", pytorchReplicaSpecs=roles(Master=1, Worker=workers), **rest)


def volcano(**rest):
    tasks = [{"name": "ps", "replicas": 1, "template": template()}, {"replicas": 2, "template": template()}]
    return thing(VOLCANO, "Job", **{"tasks": tasks, "schedulerName": "default-scheduler", **rest})


def spark(driver=None, executor=None, **rest):
    return thing(SPARK, "SparkApplication", driver=driver or {}, executor=executor or {"instances": 2}, **rest)


def rollout(**rest):
    spec = {"replicas": 3, "selector": {"matchLabels": {"app": "x"}}, "template": template(labels={"app": "x"})}
    return thing("argoproj.io/v1alpha1", "Rollout", **{**spec, **rest})


def runtime(jobs=("node",), trainer="node", **rest):
    def job(name):
        labels = {"trainer.kubeflow.org/trainjob-ancestor-step": "trainer"} if name == trainer else {}
        return {
            "name": name,
            "template": {"metadata": {"labels": labels}, "spec": {"template": template(1, {}, "node")}},
        }

    spec = {"template": {"spec": {"replicatedJobs": [job(each) for each in jobs]}}, "mlPolicy": {"numNodes": 1}}
    return thing(TRAINER, "ClusterTrainingRuntime", "torch", **{**spec, **rest})


def train_job(**rest):
    return thing(TRAINER, "TrainJob", runtimeRef={"name": "torch"}, **rest)


def cron_job(**rest):
    return thing("batch/v1", "CronJob", jobTemplate={"spec": {"parallelism": 2, "template": template()}}, **rest)


def kind(**spec):
    spec = {"group": "example.com", "kind": "Fleet", "versions": ["v1"], "creates": [], **spec}
    return {"apiVersion": "stowage.io/v1alpha1", "kind": "WorkloadKind", "metadata": {"name": "k"}, "spec": spec}


def fleet(**rest):
    return thing("example.com/v1", "Fleet", **{"template": template(), **rest})


def pod_set(name="$(name)", **spec):
    return {"kind": "PodSet", "metadata": {"name": name}, "spec": {"template": "$(spec.template)", **spec}}


def one_of_each():
    objects = [jobset(), lws(), pytorch(), volcano(), spark(), rollout(), train_job(trainer={"numNodes": 2})]
    objects += [thing("ray.io/v1", "RayJob", rayClusterSpec=ray_spec()), fleet()]
    for each in objects:
        each["metadata"]["name"] = each["kind"].lower()
    return objects


class Plan:
    def __init__(self, *objects, flags=(), nodes=None):
        self.input = listing(*(nodes or [node("n")]), *objects)
        self.status, out, errors = run("place", "-", "-ojson", "--verify", *flags, stdin=self.input)
        assert out, errors
        self.json = json.loads(out)
        self.nodes = {each["pod"].split("/")[1]: each.get("node") for each in self.json["decisions"]}
        self.pods = list(self.nodes)
        self.placed = [name for name, where in self.nodes.items() if where]
        self.warnings = [each["message"] for each in self.json["warnings"]]


class OperatorTest(unittest.TestCase):
    def assert_pods(self, expected, *objects, flags=()):
        plan = Plan(*objects, flags=flags)
        self.assertEqual((plan.placed, plan.pods, plan.warnings), (expected.split(), expected.split(), []))

    def assert_labelled(self, expected, labels, *objects):
        """A running pod keeps the pods with these labels off the only node."""
        term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": labels}}
        guard = running("guard")
        guard["spec"]["affinity"] = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
        plan = Plan(guard, *objects)
        self.assertEqual([each for each in plan.pods if each not in plan.placed], expected.split())

    def assert_needs(self, resource, enough, too_little, *objects):
        statuses = [Plan(*objects, nodes=[node("n", **{resource: each})]).status for each in (enough, too_little)]
        self.assertEqual(statuses, [0, 1])

    def assert_refused(self, message, *objects):
        status, _, errors = run("place", "-", stdin=listing(*objects))
        self.assertEqual(status, 2)
        self.assertIn(message, errors)

    def file_of(self, content):
        path = Path(self.enterContext(tempfile.TemporaryDirectory())) / "input"
        path.write_bytes(content)
        return path


class NewObjects(OperatorTest):
    def test_the_manual_shows_what_its_examples_give(self):
        for page in ("operators.md", "workload-kinds.md"):
            text = (ROOT / "docs" / page).read_text()
            command, shown = re.search(r"```sh\nstowage (.*)\n```\n\n```\n([^`]*)```", text).groups()
            status, out, errors = run(*command.split(), "--strict", cwd=ROOT)
            self.assertEqual((status, errors, out[: len(shown)]), (0, "", shown))
        self.assertIn(re.search(r"```yaml\n([^`]*)```", text)[1], (EXAMPLES / "operators/fleet.yaml").read_text())

    def test_five_kinds_that_once_gave_no_pods(self):
        plan = json.loads(run("place", ROOT / "tests/faults/custom-workload-kinds", "-ojson")[1])
        owners = [each["pod"].split("/")[1].split("-")[0] for each in plan["decisions"]]
        expected = ["set"] * 16 + ["serve"] * 8 + ["ray"] * 10 + ["torch"] * 9 + ["spark"] * 10
        self.assertEqual((owners, plan["warnings"]), (expected, []))

    def test_each_kind_has_its_controllers_names_and_counts(self):
        ray = "x-raycluster-head-0 x-raycluster-g-worker-0 x-raycluster-g-worker-1"
        wrapped = [{"template": pytorch(1)}, {"template": {"apiVersion": "v1", "kind": "ConfigMap"}}]
        cases = [
            (jobset(), "x-w-0-0 x-w-0-1 x-w-1-0 x-w-1-1"),
            (lws(), "x-0 x-0-1 x-0-2 x-1 x-1-1 x-1-2"),
            (lws(size=1), "x-0 x-1"),
            (thing("ray.io/v1", "RayCluster", **ray_spec(replicas=0, minReplicas=1)), "x-head-0 x-g-worker-0"),
            (
                thing("ray.io/v1", "RayCluster", **ray_spec(maxReplicas=1, numOfHosts=2)),
                "x-head-0 x-g-worker-0 x-g-worker-1",
            ),
            (thing("ray.io/v1", "RayJob", rayClusterSpec=ray_spec()), ray + " x-0"),
            (thing("ray.io/v1", "RayJob", rayClusterSpec=ray_spec(), submissionMode="HTTPMode"), ray),
            (thing("ray.io/v1", "RayJob", clusterSelector={"ray.io/cluster": "y"}), "x-0"),
            (thing("ray.io/v1", "RayService", rayClusterConfig=ray_spec()), ray),
            (pytorch(), "x-master-0 x-worker-0 x-worker-1"),
            (thing("kubeflow.org/v1", "TFJob", tfReplicaSpecs=roles(PS=1, Worker=None)), "x-ps-0 x-worker-0"),
            (thing("kubeflow.org/v1", "XGBoostJob", xgbReplicaSpecs=roles(Master=1)), "x-master-0"),
            (thing("kubeflow.org/v1", "PaddleJob", paddleReplicaSpecs=roles(Worker=1)), "x-worker-0"),
            (thing("kubeflow.org/v1", "JAXJob", jaxReplicaSpecs=roles(Worker=2)), "x-worker-0 x-worker-1"),
            (thing("kubeflow.org/v1", "MPIJob", mpiReplicaSpecs=roles(Launcher=1, Worker=1)), "x-worker-0 x-launcher"),
            (thing("kubeflow.org/v2beta1", "MPIJob", mpiReplicaSpecs=roles(Launcher=1)), "x-launcher-0"),
            (volcano(), "x-ps-0 x-default1-0 x-default1-1"),
            (spark(), "x-driver x-exec-1 x-exec-2"),
            (spark({"podName": "d"}, {"cores": 1}), "d x-exec-1"),
            (rollout(), "x-0 x-1 x-2"),
            (thing("workload.codeflare.dev/v1beta2", "AppWrapper", components=wrapped), "x-master-0 x-worker-0"),
        ]
        for number, (each, _) in enumerate(cases):
            each["metadata"]["namespace"] = f"case{number}"
        plan = Plan(*(each for each, _ in cases), nodes=[node("n", 999)]).json
        expected = [f"case{number}/{name}" for number, (_, names) in enumerate(cases) for name in names.split()]
        self.assertEqual([each["pod"] for each in plan["decisions"] if "node" in each], expected)
        self.assertEqual(plan["warnings"], [])

    def test_pods_have_their_controllers_labels(self):
        second = {KEY: hashlib.sha1(b"default/x-w-1").hexdigest(), "jobset.sigs.k8s.io/job-global-index": "1"}
        self.assert_labelled("x-w-1-0", {**second, "batch.kubernetes.io/job-completion-index": "0"}, jobset())
        self.assert_labelled("x-0-2 x-1-2", {"leaderworkerset.sigs.k8s.io/worker-index": "2"}, lws())
        self.assert_labelled("x-1-1", {"statefulset.kubernetes.io/pod-name": "x-1-1"}, lws())
        worker = {
            "training.kubeflow.org/replica-index": "1",
            "training.kubeflow.org/operator-name": "pytorchjob-controller",
        }
        self.assert_labelled("x-worker-1", worker, pytorch())
        self.assert_labelled(
            "x-default1-1", {"volcano.sh/task-index": "1", "volcano.sh/job-name": "x"}, volcano(minAvailable=1)
        )
        self.assert_labelled("x-exec-2", {"spark-exec-id": "2", "spark-role": "executor"}, spark())
        ray = thing("ray.io/v1", "RayCluster", **ray_spec())
        self.assert_labelled("x-head-0", {"ray.io/group": "headgroup", "ray.io/is-ray-node": "yes"}, ray)

    def test_objects_keep_their_place_among_pods_and_workloads(self):
        def pending(name):
            return thing("v1", "Pod", name, **template()["spec"])

        job = thing("batch/v1", "Job", "j", template=template())
        objects = [pending("a"), pytorch(1), pending("b"), spark(executor={"instances": 1}), job, pending("c")]
        expected = "a x-master-0 x-worker-0 b x-driver x-exec-1 j-0 c"
        self.assert_pods(expected, *objects)
        stream = binary_output("convert", "-", stdin=listing(node("n"), *objects))
        self.assertEqual(re.findall(r"default/(\S+),n", run("place", "-", "-ocsv", stdin=stream)[1]), expected.split())

    def test_spark_adds_its_overhead_to_memory(self):
        jvm = spark({"memory": "512m"}, {"instances": 1, "memory": "8g"}, type="Scala")
        self.assert_needs("memory", f"{512 + 384 + 8192 + 819}Mi", f"{512 + 384 + 8192 + 818}Mi", jvm)
        conf = {"spark.executor.pyspark.memory": "100", "spark.driver.memoryOverhead": "1g"}
        python = spark(executor={"instances": 1, "memory": "2g"}, type="Python", sparkConf=conf)
        self.assert_needs("memory", f"{2048 + 2048 + 819 + 100}Mi", f"{2048 + 2048 + 819 + 99}Mi", python)
        cores = spark({"cores": 2, "coreRequest": "500m"}, {"cores": 3, "template": template(9)})
        self.assert_needs("cpu", "3500m", "3499m", cores)

    def test_ray_adds_its_containers(self):
        self.assert_needs(
            "cpu", "3500m", "3499m", thing("ray.io/v1", "RayCluster", enableInTreeAutoscaling=True, **ray_spec())
        )
        sidecar = thing("ray.io/v1", "RayJob", rayClusterSpec=ray_spec(), submissionMode="SidecarMode")
        self.assert_needs("memory", "712Mi", "711Mi", sidecar)

    def test_a_train_job_fills_in_its_runtime(self):
        job = train_job(trainer={"numNodes": 2, "resourcesPerNode": {"limits": {"cpu": 3}}})
        self.assert_pods("x-node-0-0 x-node-0-1", job, runtime())
        self.assert_needs("cpu", 6, 5, job, runtime())
        mpi = runtime(["launcher", "node"], "launcher", mlPolicy={"numNodes": 1, "mpi": {"runLauncherAsNode": True}})
        self.assert_pods("x-launcher-0-0 x-node-0-0 x-node-0-1", train_job(trainer={"numNodes": 3}), mpi)
        patch = {"targetJobs": [{"name": "node"}], "spec": {"nodeSelector": {"pool": "b"}}}
        plan = Plan(train_job(podTemplateOverrides=[patch]), runtime(), nodes=[node("a"), node("b", pool="b")])
        self.assertEqual(plan.nodes, {"x-node-0-0": "b"})

    def test_a_rollout_takes_a_deployments_template_and_an_autoscalers_bounds(self):
        deployment = rollout(replicas=0) | {"apiVersion": "apps/v1", "kind": "Deployment"}
        borrower = rollout(template=None, selector=None, replicas=None, workloadRef={"kind": "Deployment", "name": "x"})
        target = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "name": "x"}
        autoscaler = thing("autoscaling/v2", "HorizontalPodAutoscaler", scaleTargetRef=target, minReplicas=2)
        self.assert_pods("x-0", borrower, deployment)
        self.assert_pods("x-0 x-1", borrower, deployment, autoscaler)
        self.assert_labelled("x-0", {"app": "x"}, borrower, deployment)

    def test_a_cron_job_runs_once_on_request(self):
        self.assertIn("--run-cronjobs", Plan(cron_job()).warnings[0])
        self.assert_pods("x-next-0 x-next-1", cron_job(), flags=["--run-cronjobs"])
        busy = cron_job(name="y", concurrencyPolicy="Forbid", status={"active": [{"name": "y-1"}]})
        self.assert_pods("", cron_job(suspend=True), busy, flags=["--run-cronjobs"])

    def test_exclusive_topology_gives_each_job_or_group_its_own_domain(self):
        nodes = [node(name, rack=name[0]) for name in ("a1", "a2", "b1", "b2")]
        for each, key in ((jobset(3), "alpha.jobset.sigs.k8s.io"), (lws(3, 2), "leaderworkerset.sigs.k8s.io")):
            each["metadata"]["annotations"] = {f"{key}/exclusive-topology": "rack"}
            racks = [where and where[0] for where in Plan(each, nodes=nodes).nodes.values()]
            self.assertEqual(racks, ["a", "a", "b", "b", None, None])
        marks = {"alpha.jobset.sigs.k8s.io/exclusive-topology": "rack", "alpha.jobset.sigs.k8s.io/node-selector": ""}
        nodes[3]["metadata"]["labels"]["alpha.jobset.sigs.k8s.io/namespaced-job"] = "default_x-w-0"
        nodes[3]["spec"] = {"taints": [{"key": "alpha.jobset.sigs.k8s.io/no-schedule", "effect": "NoSchedule"}]}
        self.assertEqual(Plan(jobset(1, 1, metadata={"annotations": marks}), nodes=nodes).nodes, {"x-w-0-0": "b2"})

    def test_gangs_start_whole_or_not_at_all(self):
        ray = thing(
            "ray.io/v1", "RayCluster", metadata={"labels": {"ray.io/gang-scheduling-enabled": "true"}}, **ray_spec()
        )
        cases = [
            ([pytorch()], 2),
            ([pytorch(runPolicy={"schedulingPolicy": {"minAvailable": 3}})], 0),
            ([pytorch(), thing("scheduling.x-k8s.io/v1alpha1", "PodGroup", minMember=3)], 0),
            ([volcano()], 0),
            ([volcano(minAvailable=2)], 2),
            ([ray], 0),
            ([train_job(trainer={"numNodes": 3}), runtime(podGroupPolicy={"coscheduling": {}})], 0),
        ]
        for objects, placed in cases:
            plan = Plan(*objects, nodes=[node("n", 2)])
            self.assertEqual((len(plan.pods), len(plan.placed)), (3, placed), objects[0]["kind"])

    def test_a_topology_request_holds_each_pod_set_to_a_domain(self):
        levels = [{"nodeLabel": "rack"}, {"nodeLabel": "kubernetes.io/hostname"}]
        topology = thing("kueue.x-k8s.io/v1beta2", "Topology", levels=levels)
        nodes = [node(name, 1, rack=name[0]) for name in ("a1", "a2", "b1", "b2", "b3", "b4")]
        pod = template()
        pod["metadata"]["annotations"] = {"kueue.x-k8s.io/podset-required-topology": "rack"}

        def racks(*objects):
            plan = Plan(topology, *objects, nodes=nodes)
            self.assertEqual(plan.warnings, [])
            return "".join((where or "-")[0] for where in plan.nodes.values())

        def tensorflow(workers):
            return thing("kubeflow.org/v1", "TFJob", tfReplicaSpecs={"Worker": {"replicas": workers, "template": pod}})

        self.assertEqual(racks(jobset(2, 2, pod)), "bbbb")
        self.assertEqual(racks(jobset(3, 2, pod)), "------")
        self.assertEqual(racks(tensorflow(2)), "aa")
        self.assertEqual(racks(tensorflow(2), running("x-worker-0", on="b3")), "b")
        pod["metadata"]["annotations"]["kueue.x-k8s.io/podset-group-name"] = "all"
        self.assertEqual(racks(lws(2, 3, pod)), "bbb---")

    def test_finished_and_suspended_objects_make_no_pods(self):
        objects = [
            jobset(suspend=True),
            jobset(status=true("Completed")),
            lws(metadata={"deletionTimestamp": "2026-01-01T00:00:00Z"}),
            pytorch(runPolicy={"suspend": True}),
            pytorch(status=true("Failed")),
            thing("ray.io/v1", "RayCluster", suspend=True, **ray_spec()),
            thing("ray.io/v1", "RayJob", status={"jobDeploymentStatus": "Complete"}, rayClusterSpec=ray_spec()),
            volcano(status={"state": {"phase": "Aborted"}}),
            spark(status={"applicationState": {"state": "COMPLETED"}}),
            train_job(suspend=True),
        ]
        for number, each in enumerate(objects):
            each["metadata"]["name"] = f"x{number}"
        self.assert_pods("", *objects, runtime())

    def test_what_is_not_modelled_is_named(self):
        cases = [
            (jobset(job={"dependsOn": [{"name": "v"}]}), "in stages"),
            (jobset(managedBy="kueue.x-k8s.io/multikueue"), "another controller"),
            (jobset() | {"apiVersion": "jobset.x-k8s.io/v9"}, "API versions"),
            (lws(startupPolicy="LeaderReady"), "in stages"),
            (thing("ray.io/v1", "RayCluster", enableInTreeAutoscaling=True, **ray_spec()), "scale with their load"),
            (spark(dynamicAllocation={"enabled": True}), "scale with their load"),
            (train_job(), "runtimes are not in the input"),
            (rollout(workloadRef={"kind": "Deployment", "name": "y"}), "templates are not in the input"),
            (rollout(status={"stableRS": "a", "currentPodHash": "b"}), "middle of an update"),
            (pytorch() | {"spec": {"pytorchReplicaSpec": roles(Worker=1)}}, "no replica specs"),
            (jobset(pod=template(nodeSelektor={"a": "b"})), "nodeSelector?"),
            (lws(pod=template(nodeSelektor={"a": "b"})), "nodeSelector?"),
        ]
        for each, part in cases:
            status, _, errors = run("place", "-", "--strict", stdin=listing(node("n"), each))
            self.assertEqual(status, 2, part)
            self.assertIn(part, errors)

    def test_an_error_names_the_field_that_was_written(self):
        path = "JobSet x: spec.replicatedJobs[0].template.spec.template.spec.containers[0].resources.requests.cpu: "
        self.assert_refused(path, jobset(pod=template("lots")))
        self.assert_refused("PyTorchJob x: spec.pytorchReplicaSpecs.Worker.replicas: expected a whole", pytorch(-1))
        self.assert_refused("spec.leaderWorkerTemplate.size: expected a number", lws(size="big"))
        self.assert_refused("spec.replicas: expected a whole number from 0 to the limit of 20,000", lws(10**9))
        self.assert_refused("spec.driver.memory: expected a size such as", spark({"memory": "1.5Gi"}))
        self.assert_refused("spec.template.spec.containers: must have", rollout(template={"spec": {"containers": []}}))


class ExistingPods(OperatorTest):
    def test_a_jobset_counts_the_pods_of_its_jobs(self):
        pod = running("x-w-0-1-abcde", owner=controlled_by("Job", "x-w-0", "batch/v1"))
        self.assert_pods("x-w-0-0 x-w-1-0 x-w-1-1", jobset(), pod)
        spec = {**jobset()["spec"]["replicatedJobs"][0]["template"]["spec"], "completionMode": "Indexed"}
        jobs = [thing("batch/v1", "Job", "x-w-0", **spec), thing("batch/v1", "Job", "x-w-1", true("Complete"), **spec)]
        self.assert_pods("x-w-0-0", jobset(), pod, *jobs)

    def test_a_leader_worker_set_counts_those_of_its_stateful_sets(self):
        leaders = thing(
            "apps/v1", "StatefulSet", metadata=controlled_by("LeaderWorkerSet"), replicas=2, template=template()
        )
        workers = thing(
            "apps/v1",
            "StatefulSet",
            "x-0",
            None,
            controlled_by("Pod", "x-0"),
            replicas=2,
            ordinals={"start": 1},
            template=template(),
        )
        pods = [
            running("x-0", owner=controlled_by("StatefulSet")),
            running("x-0-2", owner=controlled_by("StatefulSet", "x-0")),
        ]
        for sets in ([], [leaders, workers]):
            self.assert_pods("x-0-1 x-1 x-1-1 x-1-2", lws(), *pods, *sets)

    def test_a_ray_job_counts_those_of_its_cluster(self):
        job = thing(
            "ray.io/v1", "RayJob", status={"rayClusterName": "c"}, rayClusterSpec=ray_spec(), submissionMode="HTTPMode"
        )
        pods = [
            ray_pod("c-head-abcde", "c", "head"),
            ray_pod("c-g-worker-abcde", "c", "worker"),
            ray_pod("o", "d", "worker"),
        ]
        self.assert_pods("c-g-worker-0", job, *pods)
        scaled = thing("ray.io/v1", "RayCluster", "c", None, controlled_by("RayJob"), **ray_spec(replicas=3))
        self.assert_pods("c-g-worker-0 c-g-worker-1", scaled, job, *pods)
        manifest = {key: value for key, value in job.items() if key != "status"}
        self.assertEqual(Plan(manifest, job, *pods).pods, ["c-g-worker-0"])

    def test_numbered_pods_that_have_succeeded_do_not_return(self):
        status = {"replicaStatuses": {"Worker": {"succeeded": 1}}}
        pods = [running("x-master-0"), running("x-worker-1")]
        self.assert_pods("x-worker-2", pytorch(3, status=status), *pods, running("x-worker-0", phase="Succeeded"))
        self.assertEqual(len(Plan(pytorch(3, status=status), *pods).pods), 1)

    def test_a_rollout_counts_those_of_its_replica_sets(self):
        labels = {"app": "x", "rollouts-pod-template-hash": "h"}
        replica_set = thing(
            "apps/v1", "ReplicaSet", "x-h", None, controlled_by("Rollout"), replicas=3, template=template(1, labels)
        )
        pod = running("x-h-abcde", labels, controlled_by("ReplicaSet", "x-h"))
        for sets in ([], [replica_set]):
            self.assert_pods("x-0 x-1", rollout(), pod, running("stranger", {"app": "x"}), *sets)

    def test_spark_counts_its_driver_and_executors(self):
        executor = running("x-1a2b-exec-7", {"sparkoperator.k8s.io/app-name": "x", "spark-role": "executor"})
        self.assert_pods("x-exec-1", spark(), running("x-driver"), executor)

    def test_two_different_objects_of_one_name_are_refused(self):
        self.assertEqual(len(Plan(pytorch(), pytorch()).pods), 3)
        self.assert_refused("a different PodSet of this name", pytorch(), pytorch(3))


class Commands(OperatorTest):
    def test_a_stream_file_gives_the_same_plan(self):
        described = kind(creates=[pod_set()])
        plan = Plan(*one_of_each(), runtime(), described, nodes=[node(name, 11) for name in "abc"])
        stream = binary_output("convert", "-", stdin=plan.input)
        self.assertEqual(json.loads(run("place", "-", "-ojson", stdin=stream)[1])["decisions"], plan.json["decisions"])
        _, out, errors = run("place", self.file_of(stream), "-", "-ojson", stdin=listing(one_of_each()[0]))
        self.assertEqual(json.loads(out)["decisions"], plan.json["decisions"])
        self.assertIn("has their workloads already", errors)

    def test_threads_do_not_change_the_order(self):
        padding = {"kind": "ConfigMap", "data": {"text": "x" * 150_000}}
        objects = [
            each
            for one in one_of_each()
            for each in (one, padding, thing("batch/v1", "Job", one["kind"], template=template()))
        ]
        whole = Plan(*(each for each in objects if each is not padding), runtime())
        self.assertEqual(Plan(*objects, runtime(), flags=["--threads=2"]).pods, whole.pods)

    def test_explain_takes_the_name_of_a_pod_or_of_the_object(self):
        def explained(name, *objects):
            return json.loads(run("explain", "-", f"--pod={name}", "-ojson", stdin=listing(node("n", 3), *objects))[1])[
                "pod"
            ]

        self.assertEqual(explained("x-w-0-1", jobset()), "default/x-w-0-1")
        self.assertEqual(explained("x", jobset()), "default/x-w-1-1")
        pod = running("x-w-0-0-abcde", owner=controlled_by("Job", "x-w-0", "batch/v1"))
        self.assertEqual(explained("x", jobset(1, 1), pod), "default/x-w-0-0-abcde")

    def test_capacity_counts_whole_copies(self):
        def copies(workload, *surroundings):
            nodes = [node(name, 5, rack=name) for name in "abc"]
            _, out, errors = run(
                "capacity",
                "-",
                "--workload",
                self.file_of(listing(workload)),
                "-ojson",
                stdin=listing(*nodes, *surroundings),
            )
            assert out, errors
            return json.loads(out)["copies"]

        exclusive = {"annotations": {"alpha.jobset.sigs.k8s.io/exclusive-topology": "rack"}}
        deployment = rollout(replicas=0) | {"apiVersion": "apps/v1", "kind": "Deployment"}
        self.assertEqual(copies(lws(1, 4)), 3)
        self.assertEqual(copies(volcano()), 5)
        self.assertEqual(copies(jobset(1, 1, metadata=exclusive)), 3)
        self.assertEqual(copies(cron_job()), 7)
        self.assertEqual(copies(train_job(), runtime()), 15)
        self.assertEqual(copies(fleet(), kind(creates=[pod_set(replicas=4)])), 3)
        self.assertEqual(copies(rollout(workloadRef={"kind": "Deployment", "name": "x"}), deployment), 5)

    def test_a_drain_replaces_each_pod_once(self):
        owner = controlled_by("PyTorchJob", api_version="kubeflow.org/v1")
        pods = [running(name, owner=owner, on=on) for name, on in (("x-master-0", "m"), ("x-worker-0", "n"))]
        labels = {"leaderworkerset.sigs.k8s.io/name": "y"}
        pods += [running("y-0", labels, owner, "m"), running("y-0-1", labels, owner)]
        plan = Plan(pytorch(1), lws(1, 2, name="y"), *pods, nodes=[node("m"), node("n")], flags=["--drain=n"])
        self.assertEqual(plan.nodes, {"x-worker-0": "m", "y-0-1": "m"})
        (warning,) = plan.json["warnings"]
        self.assertIn("recreate their whole groups", warning["message"])
        self.assertEqual(warning["subjects"], ["default/y-0-1"])


class Sessions(ServerTest):
    def test_an_object_is_added_changed_and_removed(self):
        stream = StdioStream(self.start("--stdio"))

        def missing(request, is_dry=True):
            self.assertTrue(stream.ask(request).HasField("updated"))
            decisions = stream.decide(f"place {{with_missing_replicas: true dry_run: {is_dry}}}")
            return " ".join(name.split("/")[1] for name, _ in decisions)

        stream.ask("hello {version: 1}")
        self.assertEqual(missing(update(node("n"), jobset(2, 1))), "x-w-0-0 x-w-1-0")
        self.assertEqual(missing(update(thing("batch/v1", "Job", "x-w-0", true("Complete")))), "x-w-1-0")
        self.assertEqual(missing(update(jobset(1, 1), fleet(), kind(creates=[pod_set()]))), "x-0")
        removal = 'update {changes {remove {kind: "Fleet.example.com" name: "default/x"}}}'
        self.assertEqual(missing(removal), "")
        ray = thing("ray.io/v1", "RayCluster", **ray_spec(replicas=1))
        self.assertEqual(missing(update(pytorch(1), ray), False), "x-master-0 x-worker-0 x-head-0 x-g-worker-0")
        self.assertEqual(missing(update(pytorch(2))), "x-worker-1")


class Descriptions(OperatorTest):
    def test_one_may_stand_anywhere_and_replace_a_built_in_one(self):
        described = kind(creates=[pod_set(replicas=2)])
        self.assert_pods("x-0 x-1", fleet(), described, described)
        self.assert_pods(
            "x-0",
            jobset(template=template()),
            kind(group="jobset.x-k8s.io", kind="JobSet", versions=["v1alpha2"], creates=[pod_set()]),
        )
        own, foreign = running("a", owner=controlled_by("Fleet")), running("b", owner=controlled_by("Fleet", "y"))
        self.assert_pods("x-0", described, fleet(), own, foreign)

    def test_expressions(self):
        expected = {
            "1 + 2 * 3 - 4 / 2": "5",
            "(1 + 2) * 3": "9",
            "spec.none.deeper ?? spec.empty ?? 2 * 3": "6",
            "spec.list[1] + spec.map['a.b']": "7",
            "spec.list[9] ?? 'none'": "none",
            "!spec.none && (false || 2 >= 2)": "true",
            "spec.none == '' && 'a' != 'b' && 5 in spec.list": "true",
            "if(has(spec.empty), 1, 2) + if(present(spec.empty), 10)": "12",
            "min(3, 1, 2) + max(1, 2) + floor(2.9) + sum(spec.list)": "14",
            "mebibytes('2G') + mebibytes(3) + mebibytes(1048576, 'b')": "2052",
            "lower(kind)": "fleet",
            "prefixed(spec.map, 'a.').b": "2",
            "merge([spec.map, prefixed(spec.map, 'a.')]).b": "2",
            "condition(status, 'Gone', 'Ready')": "true",
            "lookup('example.com', 'Fleet', 'x').spec.list[0]": "4",
            "exists('Service', 'x')": "false",
        }
        sets = [pod_set(f"{number}=$({each})", naming="Exact") for number, each in enumerate(expected)]
        sets.append(pod_set("$$(name)$(name)", naming="Exact"))
        names = [f"{number}={each}" for number, each in enumerate(expected.values())]
        given = fleet(empty="", list=[4, 5], map={"a.b": 2}, status=true("Ready"))
        self.assert_pods(" ".join(names) + " $(name)x", kind(creates=sets), given)

    def test_directives(self):
        inner = {"$for": "i in $(count)", "$if": "$(i != 1)", **pod_set("$(key)$(i)", naming="Exact")}
        creates = [{"$for": "key, each in $(spec.sizes)", "$let": {"count": "$(each + more)"}, "$from": [inner]}]
        self.assert_pods("a0 a2 b0", kind(let={"more": 1}, creates=creates), fleet(sizes={"a": 2, "b": 0}))
        for resources, cpu in (({"limits": {"cpu": 3}}, 1), ({"$replace": {"limits": {"cpu": 3}}}, 3)):
            patched = {"$from": "$(spec.template)", "spec": {"containers": [{"name": "main", "resources": resources}]}}
            self.assert_needs("cpu", cpu, cpu - 0.5, kind(creates=[pod_set(template=patched)]), fleet())

    def test_a_mistake_is_refused_with_its_field(self):
        cases = [
            ({"versions": None}, "spec.versions: must list"),
            ({"group": "apps"}, "spec.group: Fleet of apps is not a custom resource"),
            ({"plural": "a?b"}, "spec.plural: "),
            ({"create": []}, "spec.create: is not a field here"),
            ({"creates": {}}, "spec.creates: expected a list"),
            ({"finished": "$(stauts.done)"}, 'spec.finished: "stauts" is not a variable here'),
            ({"finished": "$(size(spec))"}, '"size" is not a function'),
            ({"finished": "$(has())"}, "has has too few arguments"),
            ({"finished": "$(spec.a b)"}, 'expected ) before "b)"'),
            ({"finished": "$('a"}, "expected ' at the end"),
            ({"finished": "$(" + "(" * 9999}, "past the limit of 500 characters"),
            ({"creates": [{"$each": "a"}]}, "spec.creates[0].$each: is not a directive"),
            ({"creates": [{"$for": "spec.roles"}]}, "spec.creates[0].$for: expected ITEM in"),
            ({"let": {"a": {"$for": "b in 2"}}}, "belongs in an item of a list"),
        ]
        for spec, message in cases:
            self.assert_refused(message, kind(**spec))
        self.assert_refused("describes Fleet differently", kind(), kind(scheduled=True))

    def test_what_cannot_be_expanded_is_refused(self):
        itself = {"apiVersion": "example.com/v1", "kind": "Fleet", "metadata": {"name": "$(name)x"}}
        doubling = {"v0": [1, 1]} | {f"v{i + 1}": {"a": f"$(v{i})", "b": f"$(v{i})"} for i in range(30)}
        cases = [
            ({"creates": [pod_set("$(name)-$(spec.role)")]}, "Fleet x: spec.role: is required"),
            ({"creates": [pod_set(replicas="$(1 / 0)")]}, "not a finite number"),
            ({"creates": [pod_set(naming="Random")]}, "what it creates: PodSet x: spec.naming: expected one of"),
            ({"creates": [{"kind": "Pod", "metadata": {"name": "p"}}]}, "use a PodSet"),
            ({"creates": ["text"]}, "without a kind or a name"),
            ({"suspended": "$(spec.template)"}, "spec.template: expected true or false, found a mapping"),
            ({"creates": [itself]}, "limit of 8 levels"),
            ({"let": doubling}, "limit of 2,000,000 values"),
            ({"let": {"t0": "x" * 10**5} | {f"t{i + 1}": f"$(t{i})$(t{i})" for i in range(30)}}, "20,000,000 steps"),
        ]
        for spec, message in cases:
            self.assert_refused(message, kind(**spec), fleet())


if __name__ == "__main__":
    unittest.main()
