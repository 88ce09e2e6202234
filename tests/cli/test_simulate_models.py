"""`stowage simulate` against plain models of time: a pool of processors, and a loop around the reference scheduler."""

import csv
import io
import json
import os
import random
import tempfile
import unittest
from pathlib import Path

from program import listing, node, read_text, run
from skips import SANITIZED, skip_if_sanitized

GPU = "nvidia.com/gpu"
OWN, KUEUE, VOLCANO = "stowage.io/v1alpha1", "kueue.x-k8s.io/v1beta2", "scheduling.volcano.sh/v1beta1"
QUEUE_LABELS = {OWN: "stowage.io/queue", KUEUE: "kueue.x-k8s.io/queue-name", VOLCANO: "volcano.sh/queue-name"}


def seeds(count):
    return range(max(1, round((1 if SANITIZED else count) * float(os.environ.get("STOWAGE_SEED_FACTOR", "1")))))


def simulate(*arguments, stdin=b""):
    status, out, err = run("simulate", *arguments, "-o", "csv", stdin=stdin)
    assert status in (0, 1), err
    return list(csv.DictReader(io.StringIO(out)))


def as_csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0].keys())
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


class Pool:
    """A batch system that counts processors. A job is (submit, run time, size, estimate)."""

    def __init__(self, processors, jobs, queueing):
        self.processors, self.jobs = processors, jobs
        self.starts, self.booked, self.running, self.waiting = {}, {}, set(), []
        coming = list(range(len(jobs)))
        while coming or self.running or self.waiting:
            ends = {job: self.starts[job] + jobs[job][1] for job in self.running}
            self.now = min([*ends.values(), *self.booked.values(), *(jobs[job][0] for job in coming[:1])])
            self.running = {job for job in self.running if ends[job] > self.now}
            self.may_move = self.now in ends.values() or self.now in self.booked.values()
            while coming and jobs[coming[0]][0] == self.now:
                self.waiting.append(coming.pop(0))
            getattr(self, queueing)()

    def start(self, job):
        self.starts[job] = self.now
        self.running.add(job)
        self.waiting.remove(job)

    def plans(self):
        starts = {job: self.starts[job] for job in self.running} | self.booked
        return [(start, start + self.jobs[job][3], self.jobs[job][2]) for job, start in starts.items()]

    def free_at(self, time):
        return self.processors - sum(size for start, end, size in self.plans() if start <= time < end)

    def earliest(self, job):
        _, _, size, estimate = self.jobs[job]
        for time in sorted({self.now, *(end for _, end, _ in self.plans())}):
            moments = [time, *(start for start in self.booked.values() if time < start < time + estimate)]
            if all(self.free_at(moment) >= size for moment in moments):
                return time
        raise AssertionError("every job fits on the machine")

    def fcfs(self):
        while self.waiting and self.jobs[self.waiting[0]][2] <= self.free_at(self.now):
            self.start(self.waiting[0])

    def easy(self):
        self.fcfs()
        if not self.waiting:
            return
        booked = self.earliest(self.waiting[0])
        spare = self.free_at(booked) - self.jobs[self.waiting[0]][2]
        for job in self.waiting[1:]:
            _, _, size, estimate = self.jobs[job]
            is_short = self.now + estimate <= booked
            if size <= self.free_at(self.now) and (is_short or size <= spare):
                spare -= 0 if is_short else size
                self.start(job)

    def conservative(self):
        for job in list(self.waiting):
            if job in self.booked and not self.may_move:
                continue
            self.booked.pop(job, None)
            if (time := self.earliest(job)) == self.now:
                self.start(job)
            else:
                self.booked[job] = time

    def kubernetes(self):
        for job in list(self.waiting):
            if self.jobs[job][2] <= self.free_at(self.now):
                self.start(job)


class PoolOfProcessors(unittest.TestCase):
    def test_random_logs_wait_as_in_the_model(self):
        for seed in seeds(4):
            dice = random.Random(seed)
            processors, submit, jobs = dice.randint(8, 24), 0, []
            for _ in range(70):
                submit += dice.choice([0, 5, 10, 30])
                seconds = 5 * dice.randint(1, 12)
                size = dice.choice([1, 2, 3, dice.randint(1, processors)])
                jobs.append((submit, seconds, size, seconds * dice.choice([1, 1, 2, 5])))
            log = f"; MaxProcs: {processors}\n" + "".join(
                f"{job} {submit} -1 {seconds} {size} -1 -1 {size} {limit} -1 1 1 1 -1 -1 -1 -1 -1\n"
                for job, (submit, seconds, size, limit) in enumerate(jobs)
            )
            folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
            (folder / "nodes.json").write_bytes(listing(*(node(f"n{i}", 2) for i in range(processors // 2))))
            if processors % 2:
                (folder / "odd.json").write_bytes(listing(node("odd", 1)))
            for cluster, queueings in (([], "kubernetes,fcfs,easy,conservative"), ([folder], "kubernetes,fcfs,easy")):
                rows = simulate(*cluster, "--trace", "-", "--queueing", queueings, stdin=log.encode())
                for queueing in queueings.split(","):
                    with self.subTest(seed=seed, queueing=queueing, has_nodes=bool(cluster)):
                        starts = {int(row["job"]): int(row["start"]) for row in rows if row["run"] == queueing}
                        self.assertEqual(starts, Pool(processors, jobs, queueing).starts)

    def test_every_job_of_kth_waits_as_recorded(self):
        folder = Path(os.environ.get("STOWAGE_SWF", "absent"))
        if not (folder / "KTH-SP2-waits.csv.gz").exists():
            self.skipTest("STOWAGE_SWF names no folder with KTH-SP2.swf.gz and KTH-SP2-waits.csv.gz")
        skip_if_sanitized("a year of jobs takes too long")
        recorded = list(csv.DictReader(io.StringIO(read_text(folder / "KTH-SP2-waits.csv.gz"))))
        self.assertEqual(len(recorded), 28_481)
        nodes = listing(*(node(f"n{i}", 1) for i in range(100)))
        for cluster in ([], ["-"]):
            rows = simulate(*cluster, "--trace", folder / "KTH-SP2.swf.gz", "--queueing", "fcfs,easy", stdin=nodes)
            for queueing in ("fcfs", "easy"):
                waits = {row["job"]: row["wait"] for row in rows if row["run"] == queueing}
                self.assertTrue(waits == {row["job"]: row[f"{queueing}_wait"] for row in recorded}, (cluster, queueing))


def job_of(pod):
    return pod.removeprefix("default/").rpartition("-")[0]


class PlainLoop:
    """After each event, writes the cluster out and asks `stowage place --backend reference` about all waiting jobs."""

    def __init__(self, objects, jobs, node_events, flags, half_life):
        self.objects, self.jobs, self.flags = objects, {job["job"]: job for job in jobs}, flags
        self.queues = next((each["apiVersion"] for each in objects if each["kind"].endswith("Queue")), None)
        self.admitted = set()
        self.states = {name: "join" for _, name, event in node_events if event == "join"}
        self.waiting, self.running, self.results, self.binds, self.now = [], {}, {}, 0, 0
        self.lost = dict.fromkeys(self.jobs, 0)
        self.usage = {job["user"]: 0.0 for job in jobs}
        coming, node_events = list(jobs), list(node_events)
        while coming or self.running or (self.waiting and node_events):
            ends = {name: start + self.jobs[name]["duration"] for name, (start, _) in self.running.items()}
            time = min([*ends.values(), *(job["arrival"] for job in coming), *(each[0] for each in node_events)])
            if half_life:
                self.decay(0.5 ** ((time - self.now) / half_life))
            self.now = time
            for name in [name for name, end in ends.items() if end == time]:
                start, pods = self.running.pop(name)
                self.results[name] = (start, self.lost[name], " ".join(where for _, where in pods))
            while node_events and node_events[0][0] == time:
                self.change_node(*node_events.pop(0)[1:])
            while coming and coming[0]["arrival"] == time:
                self.waiting.append(coming.pop(0)["job"])
            while self.waiting and self.place():
                pass

    def decay(self, kept):
        nodes = [each["status"]["allocatable"] for each in self.objects if each["kind"] == "Node"]
        cores, gpus = (sum(each[resource] for each in nodes) for resource in ("cpu", GPU))
        for user in self.usage:
            own = [self.jobs[name] for name in self.running if self.jobs[name]["user"] == user]
            share = sum(job["pods"] * max(job["cpu"] / cores, job["gpu"] / gpus) for job in own)
            self.usage[user] = self.usage[user] * kept + share * (1 - kept)

    def change_node(self, name, event):
        self.states[name] = "fail" if event == "fail" else None
        for job in [job for job, (_, pods) in self.running.items() if any(where == name for _, where in pods)]:
            self.evict(job)

    def evict(self, name):
        self.lost[name] += self.now - self.running.pop(name)[0]
        self.waiting.append(name)
        self.admitted.discard(name)

    def pod(self, job, name, where=None, start=0):
        labels = {"stowage.io/user": job["user"], "scheduling.x-k8s.io/pod-group": job["job"]}
        metadata = {"name": name, "labels": labels}
        if self.queues:
            labels[QUEUE_LABELS[self.queues]] = job["queue"]
        if self.queues == KUEUE:
            labels["kueue.x-k8s.io/pod-group-name"] = job["job"]
            metadata["annotations"] = {"kueue.x-k8s.io/pod-group-total-count": str(job["pods"])}
            metadata |= {"uid": name} if job["job"] in self.admitted else {}
        spec = {
            "priority": job["priority"],
            "nodeName": where,
            "nodeSelector": dict([job["node_selector"].split("=")] if job["node_selector"] else []),
            "containers": [{"resources": {"requests": {"cpu": job["cpu"]}, "limits": {GPU: job["gpu"]}}}],
        }
        status = {"startTime": f"2026-01-01T00:{start // 60:02}:{start % 60:02}Z"} if where else {}
        return {"kind": "Pod", "metadata": metadata, "spec": spec, "status": status}

    def snapshot(self):
        for each in self.objects:
            state = self.states.get(each["metadata"]["name"]) if each["kind"] == "Node" else None
            if state == "fail":
                yield each | {"status": {"allocatable": {"pods": 0}}}
            elif state != "join":
                yield each
        for name in [*self.running, *self.waiting]:
            job = self.jobs[name]
            metadata = {"name": name, "annotations": {"stowage.io/gang-topology": job["topology"]}}
            group = {"apiVersion": "scheduling.x-k8s.io/v1alpha1", "kind": "PodGroup", "metadata": metadata}
            yield group | {"spec": {"minMember": job["pods"]}}
        for name, (start, pods) in self.running.items():
            yield from (self.pod(self.jobs[name], pod, where, start) for pod, where in pods)
        for name in sorted(self.waiting, key=lambda name: (self.usage[self.jobs[name]["user"]], name)):
            yield from (self.pod(self.jobs[name], f"{name}-{i}") for i in range(self.jobs[name]["pods"]))

    def place(self):
        """Returns whether some job was evicted."""
        flags = [*self.flags, "--backend", "reference", "-o", "json"]
        status, out, err = run("place", "-", *flags, stdin=listing(*self.snapshot()))
        assert status in (0, 1), err
        for each in json.loads(out)["decisions"]:
            is_waiting = each.get("reason", "").startswith("Waiting for admission")
            (self.admitted.discard if is_waiting else self.admitted.add)(job_of(each["pod"]))
        decisions = [each for each in json.loads(out)["decisions"] if each.get("node")]
        victims = {victim for each in decisions for victim in each.get("victims", [])}
        evicted = [name for name, (_, pods) in self.running.items() if any(f"default/{p}" in victims for p, _ in pods)]
        for name in evicted:
            self.evict(name)
        for each in decisions:
            name = job_of(each["pod"])
            if name not in self.running:
                self.waiting.remove(name)
            self.binds += 1
            # Among pods that started together, preemption goes by the order of binding and reclaim by name.
            pod = each["pod"].removeprefix("default/") if "--reclaim" in self.flags else f"p{self.binds:04}"
            self.running.setdefault(name, (self.now, []))[1].append((pod, each["node"]))
        return bool(evicted)


def random_objects(dice, queues):
    objects = []
    for i in range(5):
        metadata = {"name": f"n{i}", "labels": {"rack": f"r{i % 2}"}}
        allocatable = {"cpu": dice.choice([8, 16]), "memory": "64Gi", GPU: dice.choice([4, 8]), "pods": 110}
        taints = [{"key": "spot", "effect": "PreferNoSchedule"}] if dice.random() < 0.3 else []
        status = {"allocatable": allocatable}
        objects.append({"kind": "Node", "metadata": metadata, "spec": {"taints": taints}, "status": status})
    resources = [{"name": "cpu", "nominalQuota": 24}, {"name": GPU, "nominalQuota": 12}]
    groups = [{"coveredResources": ["cpu", GPU], "flavors": [{"name": "any", "resources": resources}]}]
    member = {"cohortName": "all", "namespaceSelector": {}, "resourceGroups": groups}
    policies = {
        OWN: [
            ("QueuePolicy", "pool", {"units": {GPU: 1}}),
            ("Queue", "a", {"share": 0.5, "borrow": True}),
            ("Queue", "b", {"share": 0.5}),
            ("LimitSet", "users", {"rules": [{"per": ["user"], "limit": {"pods": 4}}]}),
        ],
        KUEUE: [
            ("ResourceFlavor", "any", {}),
            ("ClusterQueue", "a", member),
            ("ClusterQueue", "b", member | {"queueingStrategy": "StrictFIFO"}),
            *(("LocalQueue", name, {"clusterQueue": name}) for name in "ab"),
        ],
        VOLCANO: [("Queue", "a", {"weight": 1}), ("Queue", "b", {"weight": 2})],
    }
    for kind, name, spec in policies.get(queues, []):
        objects.append({"apiVersion": queues, "kind": kind, "metadata": {"name": name}, "spec": spec})
    return objects


def random_jobs(dice, priorities):
    return [
        {
            "job": f"j{i:02}",
            "arrival": 10 * (i // 3),
            "duration": 10 * dice.randint(1, 5),
            "pods": dice.choice([1, 1, 2, 3]),
            "cpu": dice.choice([1, 2, 5]),
            "gpu": dice.choice([0, 1, 2, 4, 4]),
            "priority": dice.choice(priorities),
            "user": dice.choice(["u", "v", "w"]),
            "queue": dice.choice(["a", "b"]),
            "node_selector": dice.choice(["", "", "", "rack=r0"]),
            "topology": dice.choice(["", "", "", "", "", "rack"]),
        }
        for i in range(21)
    ]


class LoopAroundTheReference(unittest.TestCase):
    def test_random_traces_run_as_in_the_loop(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        evictions = 0
        for seed in seeds(6):
            dice = random.Random(seed)
            queues, reclaims = [(None, 0), (OWN, 0), (None, 0), (KUEUE, 1), (VOLCANO, 1), (OWN, 1)][seed % 6]
            objects, jobs = random_objects(dice, queues), random_jobs(dice, [0] if reclaims else [0, 0, 0, 5, 9])
            node_events = [(20, "n1", "join"), (30, "n2", "fail"), (60, "n2", "return")]
            flags = dice.choice(
                [[], ["--seed", seed], ["--config", Path(__file__).parents[2] / "examples/bin-packing.yaml"]]
            )
            flags += ["--reclaim"] if reclaims else []
            half_life = 37 if seed % 5 == 2 else 0
            (folder / "cluster.json").write_bytes(listing(*objects))
            (folder / "events.csv").write_text(
                "time,node,event\n" + "".join(f"{t},{n},{e}\n" for t, n, e in node_events)
            )
            arguments = [folder / "cluster.json", "--trace", "-", "--node-events", folder / "events.csv", *flags]
            if half_life:
                arguments += ["--fair-share", "user", "--half-life", half_life]
            rows = simulate(*arguments, stdin=as_csv(jobs).encode())
            results = {
                row["job"]: (int(row["start"]), int(row["lost_seconds"]), row["nodes"]) for row in rows if row["start"]
            }
            evictions += sum(int(row["evictions"]) for row in rows)
            with self.subTest(seed=seed):
                self.assertEqual(results, PlainLoop(objects, jobs, node_events, flags, half_life).results)
        self.assertGreater(evictions, 0)


if __name__ == "__main__":
    unittest.main()
