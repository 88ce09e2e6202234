"""`stowage simulate`: its traces, its rules on small cases, and its output."""

import csv
import gzip
import html
import io
import json
import re
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from program import EXAMPLES, ROOT, listing, node, pod, run
from skips import require

PAGE = (ROOT / "docs/simulate.md").read_text()
NODES = EXAMPLES / "simulate/nodes.yaml"
JOBS = EXAMPLES / "simulate/jobs.csv"
SACCT = """\
JobIDRaw|User|Account|Partition|Submit|Start|ElapsedRaw|TimelimitRaw|NNodes|ReqTRES|State
1|ana|x|gpu|2026-01-31T08:00:00|2026-01-31T08:00:05|130|2|2|billing=8,cpu=8,gres/gpu=16,mem=62.50G,node=2|TIMEOUT
1.batch|||gpu|2026-01-31T08:00:05|2026-01-31T08:00:05|130||1||CANCELLED
2|bo|x|gpu|2026-01-31T08:00:10|None|0|UNLIMITED|1|cpu=1,mem=1G,node=1|CANCELLED by 123
3|bo|x|cpu|2026-01-31T08:00:20|2026-01-31T09:00:00|60|Partition_Limit|1|cpu=1,gres/gpu=1,mem=500M,node=1|COMPLETED
4|bo|x|cpu|2026-01-31T08:00:30|2026-01-31T09:00:00|60|10|1|cpu=1,node=1|RUNNING
"""


def block(language):
    return re.search(f"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def timed(item, arrival, duration):
    item["metadata"]["annotations"] = {"stowage.io/arrival": str(arrival), "stowage.io/duration": str(duration)}
    return item


def workload(kind, name, cpu, **spec):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod("", cpu)["spec"]}
    spec |= {"template": template, "selector": {"matchLabels": {"app": name}}}
    return {
        "apiVersion": "batch/v1" if kind == "Job" else "apps/v1",
        "kind": kind,
        "metadata": {"name": name},
        "spec": spec,
    }


def custom(version, kind, name, spec, **metadata):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name, **metadata}, "spec": spec}


def kueue(kind, name, spec, **metadata):
    return custom("kueue.x-k8s.io/v1beta2", kind, name, spec, **metadata)


def team(name, quotas, **spec):
    """A ClusterQueue with so much cpu of each flavor, and its LocalQueue in a namespace of that name."""
    flavors = [{"name": flavor, "resources": [{"name": "cpu", "nominalQuota": cpu}]} for flavor, cpu in quotas.items()]
    spec |= {"namespaceSelector": {}, "resourceGroups": [{"coveredResources": ["cpu"], "flavors": flavors}]}
    return [kueue("ClusterQueue", name, spec), kueue("LocalQueue", name, {"clusterQueue": name}, namespace=name)]


def pytorch_job(name, workers, **spec):
    template = {"spec": {"containers": [{"name": "pytorch", "image": "x", "resources": {"requests": {"cpu": 2}}}]}}
    roles = {"Master": {"template": template}, "Worker": {"replicas": workers, "template": template}}
    return custom("kubeflow.org/v1", "PyTorchJob", name, {"pytorchReplicaSpecs": roles, **spec})


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def file(self, name, content):
        (self.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return self.folder / name

    def replay(self, trace, *arguments, status=0):
        stdin = trace if isinstance(trace, bytes) else trace.encode()
        code, out, self.err = run("simulate", *arguments, "--trace", "-", "-o", "json", stdin=stdin)
        self.assertEqual(code, status, self.err)
        return json.loads(out)

    def column(self, result, field):
        return {job["job"]: job.get(field) for job in result["jobs"]}


class Manual(Case):
    def test_the_first_example_prints_what_the_page_shows(self):
        status, out, _ = run(*shlex.split(block("sh"))[1:], cwd=ROOT)
        self.assertEqual(status, 0)
        self.assertIn(f"```\n{out.partition('USER')[0].rstrip()}\n```", PAGE)

    def test_the_jobs_wait_as_the_page_says(self):
        runs = self.replay(JOBS.read_text(), NODES, "--queueing", "kubernetes,fcfs", "--queueing", "easy")["runs"]
        for job in ("tune", "train", "sweep", "test"):
            waits = [self.column(each, "waitSeconds")[job] // 60 for each in runs]
            self.assertRegex(
                PAGE, rf"\| `{job}` .*" + re.escape(" | ".join(f"{w // 60}:{w % 60:02}" for w in waits) + " |\n")
            )

    def test_a_job_on_a_failed_node_starts_again(self):
        events = self.file("events.csv", block("csv"))
        result = self.replay("arrival,duration,pods,gpu\n0,2h,2,8\n", NODES, "--node-events", events)
        job = result["jobs"][0]
        self.assertEqual(
            [job[key] for key in ("start", "end", "waitSeconds", "lostSeconds")], [5400, 12600, 1800, 3600]
        )
        summary = result["summary"]
        self.assertEqual(
            (summary["evictionsByFailures"], summary["preemptions"], summary["lostWork"]), (1, 0, 16 * 3600)
        )
        self.assertAlmostEqual(summary["utilization"]["nvidia.com/gpu"], 3 * 16 / (3 * 16 + 0.5 * 8), places=5)

    def test_a_later_task_arrives_when_another_ends(self):
        result = self.replay(block("yaml"), NODES)
        self.assertEqual(list(self.column(result, "arrival").values()), [600, 600, 4200])
        self.assertEqual(result["summary"]["meanWaitSeconds"], 0)

    def test_a_generated_trace_has_its_load_and_needs_no_ordinary_run(self):
        nodes = self.file("nodes.json", run("generate", "gpu-nodes", "--nodes", 20)[1])
        trace = run("generate", "gpu-jobs", "--nodes", 20, "--jobs", 500, "--load", 70, "--seed", 3)[1]
        self.assertNotEqual(trace, run("generate", "gpu-jobs", "--nodes", 20, "--jobs", 500, "--load", 70)[1])
        rows = list(csv.DictReader(io.StringIO(trace)))
        work = sum(int(row["duration"]) * int(row["pods"]) * int(row["gpu"]) for row in rows)
        self.assertAlmostEqual(work / (160 * int(rows[-1]["arrival"])), 0.7, delta=0.02)
        for each in self.replay(trace, nodes, "--queueing", "kubernetes,easy", "--no-jobs")["runs"]:
            self.assertEqual((each["summary"]["finished"], each["work"]["ordinaryRuns"]), (500, 0))
            self.assertNotIn("jobs", each)
            used = sum(period["seconds"] * period["utilization"]["nvidia.com/gpu"] for period in each["overTime"])
            self.assertAlmostEqual(160 * used / work, 1, places=4)


class Traces(Case):
    def test_sacct(self):
        result = self.replay(SACCT, NODES, "--strict")
        self.assertEqual(self.column(result, "nodes"), {"1": ["gpu-a", "gpu-b"], "3": ["gpu-a"]})
        self.assertEqual(self.column(result, "waitSeconds"), {"1": 0, "3": 100})
        self.assertEqual(
            ([each["name"] for each in result["byQueue"]], result["summary"]["skippedRows"]), (["cpu", "gpu"], 3)
        )

    def test_sacct_reads_the_same_from_a_spreadsheet(self):
        expected = self.replay(SACCT, NODES)["jobs"]
        for separator in ",;\t":
            text = io.StringIO()
            csv.writer(text, delimiter=separator).writerows(line.split("|") for line in SACCT.splitlines())
            self.assertEqual(self.replay(text.getvalue(), NODES)["jobs"], expected)

    def test_swf_skips_unusable_rows_and_falls_back_on_the_processors_given(self):
        rest = "-1 1 7 1 -1 2 -1 -1 -1"
        log = (
            f"; MaxNodes: 4\n1 0 0 50 3 1.5 -1 -1 -1 {rest}\n2 1 0 -1 1 -1 -1 1 9 {rest}\n3 2 0 9 2 -1 -1 2 5 {rest}\n"
        )
        result = self.replay(gzip.compress(log.encode()))
        self.assertEqual((self.column(result, "end"), result["summary"]["skippedRows"]), ({"1": 50, "3": 55}, 1))
        self.assertIn("standard input:3", self.err)

    def test_a_csv_reads_the_same_however_it_was_saved(self):
        clean = JOBS.read_text()
        expected = self.replay(clean, NODES)["jobs"]
        quoted = "".join('"' + line.replace(",", '","') + '"\n' for line in clean.splitlines())
        for text in (
            "\ufeff" + clean.replace("\n", "\r\n"),
            "Jobs of May\n\n" + clean.replace(",", "; ").replace("arrival", "Arrival") + ";;\n",
            clean.replace(",", "\t").replace("10m", "600.0").replace("2h", "0-02:00:00").replace("20m", "20:00"),
            quoted.replace('"30m","15m"', '"1970-01-01T01:30:00+01:00","15m"'),
        ):
            with self.subTest(text):
                self.assertEqual(self.replay(text, NODES, "--strict")["jobs"], expected)

    def test_bad_input_is_named(self):
        events = lambda text: ["--node-events", self.file(f"{hash(text)}.csv", "time,node,event\n" + text)]  # noqa: E731
        good = "arrival,duration\n0,1\n"
        dated = "arrival,duration\n2026-01-01 08:00:00,1\n"
        for trace, arguments, complaint in (
            (good + "\n1,soon\n", [NODES], 'input:4: duration: "soon" is not a duration'),
            (good + "-1,1\n", [NODES], 'input:3: arrival: "-1" is neither'),
            (good + "1,1e300\n", [NODES], "input:3: duration"),
            (good + "1,2,3\n", [NODES], "input:3: has 3 cells, and the header has 2"),
            (good + '1,"2\n', [NODES], "input:3: has a quote that is not closed"),
            ("arrival,duration,pods\n0,1,2000000\n", [NODES], "from 1 to 1000000"),
            ("arrival,duration,cpu\n0,1,lots\n", [NODES], 'cpu: "lots" is not a quantity'),
            ("arrival,duration,cpu,cpu\n0,1,1,2\n", [NODES], "has the column cpu twice"),
            ("arrival,time\n0,1\n", [NODES], "input:1: the header has no column duration"),
            ("arrival,duration,gpus\n0,1,1\n", [NODES, "--strict"], "are not known, and are ignored: gpus"),
            ("arrival,duration\n", [NODES], "the trace has no job"),
            ("\n".join(SACCT.splitlines()[:3:2]), [NODES], "skipped, since they are steps of jobs"),
            ("arrival,duration\n46053.33,1\n46054.5,1\n", [NODES, "--strict"], "a spreadsheet's numbers of days"),
            (good, [], "name a cluster too"),
            (dated + "1h,1\n", [NODES], "input:3: the arrival is 56 years before that of line 2"),
            (good + "1767254400,1\n", [NODES], "input:3: the arrival is 56 years after that of line 2"),
            (dated, [NODES, *events("1h,gpu-a,fail")], '.csv:2: time: "1h" is 56 years before the trace\'s arrivals'),
            (good, [NODES, *events("2026-01-01 09:00,gpu-a,fail")], "is 56 years after the trace's arrivals"),
            (
                listing(timed(pod("p"), "1h", 1), timed(pod("q"), "2026-01-01T08:00:00Z", 1)).decode(),
                [NODES],
                "Pod shop/q: its stowage.io/arrival or creationTimestamp is 56 years after that of Pod shop/p",
            ),
            ("submit,runtime\n0,1\n", [NODES], "input:1: the header lacks the columns arrival and duration"),
            (SACCT.replace("ReqTRES", "Comment"), [NODES], "if this is the output of sacct, add ReqTRES to its -o"),
            ("start,runtime\n0,1\n", [NODES], "needs a header with arrival and duration"),
            ("; MaxProcs: 4\n1 0 0 5\n", [], "input:2: has 4 fields"),
            ("1 0 0 5 1 -1 -1 1 5 -1 1 1 1 -1 -1 -1 -1 -1\n", [], "has no MaxProcs"),
            (SACCT.replace("cpu=8", "cpu=x"), [NODES], "input:2: reqtres"),
            (listing(pod("p")).decode(), [NODES], "no Pod or workload has the annotations"),
            (listing(timed(pod("p"), 0, "x")).decode(), [NODES], "Pod shop/p: metadata.annotations"),
            (good, [NODES, *events("0,gpu-c,fail")], '.csv:2: node "gpu-c" is not in the cluster'),
            (good, [NODES, *events("0,gpu-a,return")], "returns, but has not failed"),
            (good, [NODES, *events("0,gpu-a,burn")], "is not join, fail or return"),
            (good, [NODES, "--fair-share", "user", "--half-life", "0"], "--half-life"),
            (good, [NODES, "--report", NODES], "would overwrite the input"),
        ):
            with self.subTest(complaint):
                status, out, err = run("simulate", *arguments, "--trace", "-", stdin=trace.encode())
                self.assertEqual((status, out), (2, ""))
                self.assertIn(complaint, err)


class Rules(Case):
    def test_jobs_that_are_stopped_at_their_estimates_are_counted(self):
        trace = "job,arrival,duration,estimate,gpu\ncut,0,2h,1h,8\nexact,0,1h,1h,8\nnever,0,2h,1h,99\n"
        result = self.replay(trace, NODES, "--strict", status=1)
        self.assertEqual(self.column(result, "stoppedAtEstimate"), {"cut": True, "exact": False, "never": False})
        self.assertEqual((result["summary"]["stoppedAtEstimate"], self.column(result, "end")["cut"]), (1, 3600))
        self.assertIn('1 job, "cut", is stopped at its estimate', self.err)

        jobs = [workload("Job", "tasks", 1, parallelism=2), pytorch_job("whole", 1)]
        jobs[0]["spec"]["template"]["spec"]["activeDeadlineSeconds"] = 5
        jobs[1]["spec"]["pytorchReplicaSpecs"]["Master"]["template"]["spec"]["activeDeadlineSeconds"] = 5
        result = self.replay(listing(*(timed(each, 0, 9) for each in jobs)), NODES)
        self.assertEqual(result["summary"]["stoppedAtEstimate"], 3)

    def test_a_date_may_be_written_as_its_seconds(self):
        events = self.file("events.csv", "time,node,event\n2026-01-01 09:00,gpu-a,fail\n")
        result = self.replay("arrival,duration\n2026-01-01 08:00,1\n1767254405,1\n", NODES, "--node-events", events)
        self.assertEqual(self.column(result, "start"), {"1": 1767254400, "2": 1767254405})

    def test_the_gang_of_a_row_is_called_by_its_job(self):
        events = self.file("events.csv", "time,node,event\n1h,gpu-b,fail\n")
        result = self.replay(JOBS.read_text(), NODES, "--node-events", events, "--queueing=kubernetes,easy", status=1)
        for each in result["runs"]:
            self.assertRegex(self.column(each, "reason")["train"], "^gang train needs 2 members: 1 fitted, and ")

    def test_a_victim_runs_again_under_every_queueing(self):
        trace = "job,arrival,duration,pods,gpu,priority\nlow,0,100,2,8,0\nhigh,30,10,1,1,5\n"
        for each in self.replay(trace, NODES, "--queueing", "kubernetes,fcfs,easy,conservative")["runs"]:
            self.assertEqual(self.column(each, "start"), {"low": 40, "high": 30})
            self.assertEqual((each["summary"]["preemptions"], each["summary"]["lostWork"]), (1, 16 * 30))
        self.assertEqual(self.column(self.replay(trace, NODES, "--no-preemption"), "start"), {"low": 0, "high": 100})

    def test_fair_share_forgets_by_its_half_life(self):
        rows = ["a1,0,1000,ana", "b1,1000,100,bo", "a2,1001,10,ana", "b2,1002,10,bo"]
        trace = "job,arrival,duration,user,pods,gpu\n" + "".join(f"{row},2,8\n" for row in rows)
        for half_life, first in (("1h", "b2"), ("30", "a2")):
            result = self.replay(trace, NODES, "--fair-share", "user", "--half-life", half_life)
            self.assertEqual(self.column(result, "start")[first], 1100)

    def test_a_job_that_can_never_run_holds_nobody_up(self):
        trace = "job,arrival,duration,gpu\nhuge,0,10,9\nsmall,1,10,1\n"
        for each in self.replay(trace, NODES, "--queueing", "fcfs,easy,conservative", status=1)["runs"]:
            self.assertEqual(self.column(each, "start"), {"huge": None, "small": 1})
            self.assertIn("2 Insufficient nvidia.com/gpu", self.column(each, "reason")["huge"])

    def test_a_long_job_backfills_on_a_node_that_is_not_booked(self):
        trace = "job,arrival,duration,gpu,cpu\na,0,100,2,8\nb,0,900,6,32\nhead,1,10,8,8\nlong,2,500,2,8\n"
        for backend in ("cpu", "reference"):
            for each in self.replay(trace, NODES, "--queueing", "easy,conservative", "--backend", backend)["runs"]:
                self.assertEqual(self.column(each, "start"), {"a": 0, "b": 0, "head": 100, "long": 2})
                self.assertEqual(self.column(each, "nodes")["long"], ["gpu-b"])

    def test_a_resource_that_devices_provide_needs_no_allocatable_amount(self):
        pool = {"name": "a", "generation": 1, "resourceSliceCount": 1}
        devices = {"driver": "gpu.example.com", "nodeName": "a", "pool": pool, "devices": [{"name": "gpu-0"}]}
        objects = [
            custom("resource.k8s.io/v1", "DeviceClass", "gpu", {"extendedResourceName": "nvidia.com/gpu"}),
            custom("resource.k8s.io/v1", "ResourceSlice", "a", devices),
        ]
        cluster = self.file("cluster.json", listing(node("a"), *objects))
        self.assertEqual(self.column(self.replay("arrival,duration,gpu\n3,10,1\n", cluster), "start"), {"1": 3})

    def test_fragmentation_is_what_a_typical_pod_cannot_use(self):
        summary = self.replay("arrival,duration,pods,gpu\n0,10,2,5\n", NODES)["summary"]
        self.assertEqual((summary["utilization"]["nvidia.com/gpu"], summary["fragmentation"]), (10 / 16, 6 / 16))

    def test_the_clusters_own_pods_stay_and_daemons_come_with_their_nodes(self):
        own = [node("a"), node("b"), workload("DaemonSet", "agent", 1), workload("Deployment", "web", 1)]
        events = self.file("events.csv", "time,node,event\n50,b,join\n70,a,fail\n")
        trace = "job,arrival,duration,cpu\nthree,0,10,3\nfour,0,10,4\nlater,80,10,3\nlast,90,10,2\n"
        result = self.replay(trace, self.file("own.json", listing(*own)), "--node-events", events, status=1)
        self.assertEqual(self.column(result, "start"), {"three": 50, "four": None, "later": None, "last": 90})

    def test_a_resource_quota_holds_for_the_pods_that_exist_at_one_time(self):
        quota = {"kind": "ResourceQuota", "metadata": {"name": "q", "namespace": "shop"}, "spec": {"hard": {"cpu": 2}}}
        result = self.replay(listing(node("a"), quota, *(timed(pod(f"p{i}"), 0, 10) for i in range(3))))
        self.assertEqual(list(self.column(result, "start").values()), [0, 0, 10])

    def test_a_gang_starts_at_its_minimum_and_its_other_members_follow(self):
        job = timed(workload("Job", "train", 2, parallelism=3), 5, 100)
        job["spec"]["template"]["metadata"]["labels"]["scheduling.x-k8s.io/pod-group"] = "train"
        group = {"apiVersion": "scheduling.x-k8s.io/v1alpha1", "kind": "PodGroup", "metadata": {"name": "train"}}
        result = self.replay(listing(node("a", 6), group | {"spec": {"minMember": 2}}, job, timed(pod("p", 2), 0, 20)))
        self.assertEqual(self.column(result, "start"), {"default/train": 5, "shop/p": 0})
        self.assertEqual(self.column(result, "nodes")["default/train"], ["a"] * 3)


class Queues(Case):
    FLAVOR = kueue("ResourceFlavor", "any", {})

    def starts(self, objects, rows, *arguments, status=0):
        trace = "job,arrival,duration,queue,pods,cpu,priority\n" + "\n".join(rows.split())
        cluster = self.file("cluster.json", listing(*objects))
        results = [
            self.replay(trace, cluster, *arguments, "--backend", backend, status=status)
            for backend in ("reference", "cpu")
        ]
        self.assertEqual(results[0]["jobs"], results[1]["jobs"])
        self.result = results[1]
        return self.column(self.result, "start")

    def test_a_lender_reclaims_under_each_sort_of_queue(self):
        own = [custom("stowage.io/v1alpha1", "Queue", name, {"share": 0.5, "borrow": True}) for name in "ab"]
        volcano = [custom("scheduling.volcano.sh/v1beta1", "Queue", name, {"deserved": {"cpu": 4}}) for name in "ab"]
        cohort = [self.FLAVOR, *team("a", {"any": 4}, cohortName="all"), *team("b", {"any": 4}, cohortName="all")]
        rows = "a1,0,100,a,2,2,0 a2,5,100,a,2,2,0 b1,20,10,b,2,2,0"
        for queues in (own, volcano, cohort):
            for queueing in ("kubernetes", "fcfs", "easy", "conservative"):
                with self.subTest(queues[0]["apiVersion"], queueing=queueing):
                    arguments = [node("n1"), node("n2"), *queues], rows, "--queueing", queueing
                    self.assertEqual(self.starts(*arguments), {"a1": 0, "a2": 5, "b1": 100})
                    self.assertEqual(self.starts(*arguments, "--reclaim"), {"a1": 0, "a2": 30, "b1": 20})
                    self.assertEqual(self.result["summary"]["lostWork"], 4 * 15)

    def test_kueue_gives_a_flavor_and_takes_it_back_at_the_end(self):
        taint = {"key": "spot", "effect": "NoSchedule"}
        nodes = [node("fixed", 8), node("spot", 8) | {"spec": {"taints": [taint]}}]
        flavors = []
        for each in nodes:
            labels = each["metadata"]["labels"] = {"pool": each["metadata"]["name"]}
            tolerations = each.get("spec", {}).get("taints", [])
            flavors.append(kueue("ResourceFlavor", labels["pool"], {"nodeLabels": labels, "tolerations": tolerations}))
        objects = [*nodes, *flavors, *team("a", {"fixed": 6, "spot": 6})]
        rows = "first,0,50,a,2,3,0 second,1,20,a/a,2,3,0 third,2,10,a,1,1,0"
        for queueing in ("kubernetes", "easy"):
            starts = self.starts(objects, rows, "--strict", "--queueing", queueing)
            self.assertEqual(starts, {"first": 0, "second": 1, "third": 21})
            self.assertEqual([job["nodes"][0] for job in self.result["jobs"]], ["fixed", "spot", "spot"])

    def test_an_admitted_workload_keeps_its_quota_while_it_finds_no_node(self):
        objects = [node("n", 5), self.FLAVOR, *team("a", {"any": 4})]
        rows = "other,0,50,,1,2,9 large,1,10,a,1,4,0 urgent,2,10,a,1,1,5"
        self.assertEqual(self.starts(objects, rows), {"other": 0, "large": 50, "urgent": 60})
        objects[2]["spec"]["preemption"] = {"withinClusterQueue": "LowerPriority"}
        self.assertEqual(self.starts(objects, rows), {"other": 0, "large": 50, "urgent": 2})

    def test_a_strict_queue_waits_for_its_first_job(self):
        objects = [node("n", 8), self.FLAVOR, *team("a", {"any": 4}, queueingStrategy="StrictFIFO")]
        starts = self.starts(objects, "x,0,10,a,1,2,0 y,1,10,a,1,4,0 z,2,10,a,1,1,0 lost,3,1,c,1,1,0", status=1)
        self.assertEqual(starts, {"x": 0, "y": 10, "z": 20, "lost": None})
        self.assertIn("LocalQueue default/c is not in the input", self.column(self.result, "reason")["lost"])

    def test_an_admitted_job_is_preempted_whole_by_a_pod_outside_kueue(self):
        job = timed(workload("Job", "low", 2, parallelism=2), 0, 50)
        job["metadata"] |= {"namespace": "a", "labels": {"kueue.x-k8s.io/queue-name": "a"}}
        urgent = timed(pod("high", 2), 10, 5)
        urgent["spec"]["priority"] = 5
        result = self.replay(listing(node("n"), self.FLAVOR, *team("a", {"any": 4}), job, urgent))
        self.assertEqual(self.column(result, "start"), {"a/low": 15, "shop/high": 10})

    def test_a_suspended_job_is_one_job_and_arrives_by_its_annotation(self):
        jobs = []
        for name, arrival, created in (("x", 0, "03"), ("y", 1, "02"), ("z", 2, "01")):
            jobs.append(timed(workload("Job", name, 2, parallelism=2, suspend=True), arrival, 10))
            jobs[-1]["metadata"] |= {"namespace": "a", "creationTimestamp": f"2026-01-{created}T00:00:00Z"}
            jobs[-1]["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": "a"}
        result = self.replay(listing(node("n", 16), self.FLAVOR, *team("a", {"any": 6}), *jobs), "--strict")
        self.assertEqual(self.column(result, "start"), {"a/x": 0, "a/y": 10, "a/z": 20})
        self.assertEqual([each["name"] for each in result["byQueue"]], ["a/a"])

    def test_the_clusters_own_workloads_keep_their_quota(self):
        trace = "job,arrival,duration,queue,pods,gpu\nlate,0,10,vision/gpus,1,8\n"
        result = self.replay(trace, EXAMPLES / "kueue.yaml", "--reclaim", status=1)
        self.assertIn("Waiting for admission", self.column(result, "reason")["late"])
        status, _, err = run(
            "simulate", EXAMPLES / "kueue.yaml", "--trace", "-", stdin=b"arrival,duration,queue\n0,1,gpus"
        )
        self.assertEqual(status, 2)
        self.assertIn("may be LocalQueue speech/gpus or vision/gpus", err)

    def test_jobs_that_evict_each_other_do_not_stop_the_clock(self):
        nodes = [node("n"), node("closed") | {"spec": {"unschedulable": True}}]
        queues = [
            custom("stowage.io/v1alpha1", "Queue", name, {"quota": {"cpu": cpu}, "borrow": True})
            for name, cpu in (("a", 0), ("b", 8))
        ]
        starts = self.starts([*nodes, *queues], "rich,0,100,a,1,4,9 poor,1,10,b,1,4,0", "--reclaim")
        self.assertEqual(starts, {"rich": 11, "poor": 1})
        self.assertIn("kept evicting each other", self.err)


class Operators(Case):
    NODE = node("n") | {"status": {"allocatable": {"cpu": 6, "memory": "1Gi", "pods": 110}}}

    def test_an_object_is_one_job_that_starts_when_all_of_its_pods_have_nodes(self):
        objects = [
            self.NODE,
            timed(pod("p", 3), 0, 20),
            timed(pytorch_job("train", 2), 1, 10),
            timed(pod("q", 3), 2, 5),
        ]
        runs = self.replay(listing(*objects), "--queueing", "kubernetes,easy")["runs"]
        self.assertEqual(self.column(runs[0], "start"), {"shop/p": 0, "default/train": 20, "shop/q": 30})
        self.assertEqual(self.column(runs[0], "pods")["default/train"], 3)
        self.assertEqual(self.column(runs[1], "start"), {"shop/p": 0, "default/train": 20, "shop/q": 2})

    def test_as_a_gang_it_holds_nothing_while_it_waits(self):
        train = timed(pytorch_job("train", 2, runPolicy={"schedulingPolicy": {"minAvailable": 3}}), 1, 10)
        result = self.replay(listing(self.NODE, timed(pod("p", 3), 0, 20), train, timed(pod("q", 3), 2, 5)))
        self.assertEqual(self.column(result, "start"), {"shop/p": 0, "default/train": 20, "shop/q": 2})

    def test_one_that_creates_nothing_is_named(self):
        idle = timed(pytorch_job("idle", 1, runPolicy={"suspend": True}), 0, 1)
        self.replay(listing(node("n"), timed(pod("p"), 0, 1), idle))
        self.assertRegex(self.err, "left out, since they create no pods: .*idle")


class Output(Case):
    HOSTILE = '=1"><img src=x>\x1b[2J'

    def trace(self):
        return 'job,arrival,duration,user\nj,0,5,"{}"\nk,1,5,bo\n'.format(self.HOSTILE.replace('"', '""')).encode()

    def test_names_stay_text(self):
        self.assertNotIn("\x1b", run("simulate", NODES, "--trace", "-", stdin=self.trace())[1])
        rows = list(
            csv.DictReader(io.StringIO(run("simulate", NODES, "--trace", "-", "-o", "csv", stdin=self.trace())[1]))
        )
        self.assertEqual(rows[0]["user"], "'" + self.HOSTILE.replace("\x1b", r"\x1b"))

    def test_the_report_has_a_curve_for_each_contender(self):
        require(shutil.which("chromium"), "chromium is not installed")
        page = self.folder / "replay.html"
        configs = ["--config", "default", "--config", EXAMPLES / "bin-packing.yaml"]
        run("simulate", NODES, "--trace", "-", *configs, "--report", page, stdin=self.trace())
        flags = ["--headless", "--no-sandbox", "--disable-background-networking", f"--user-data-dir={self.folder}"]
        dom = subprocess.run(
            ["chromium", *flags, "--dump-dom", page], capture_output=True, text=True, check=True
        ).stdout
        self.assertEqual((dom.count("<svg"), len(re.findall(r'<polyline [^>]*points="[\d., ]+"', dom))), (4, 8))
        self.assertIn(html.escape(self.HOSTILE[:-4], quote=False), dom)
        self.assertNotRegex(dom, "<(img|script|link)")


if __name__ == "__main__":
    unittest.main()
