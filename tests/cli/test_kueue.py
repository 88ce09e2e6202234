"""Kueue's queues. Kueue itself is not run."""

import json
import random
import unittest
from collections import Counter

from program import EXAMPLES, ROOT, binary_output, listing, run, seeds
from queues import GPU, QUEUE_NAME, Plan, batch, host, task, template, thing
from serving import ServerTest, StdioStream, update

NODE = host("n", 1000)
GATE = [{"name": "kueue.x-k8s.io/admission"}]
RECLAIMS = {"reclaimWithinCohort": "Any"}
IN_A_RACK = {"kueue.x-k8s.io/podset-required-topology": "rack"}


def kueue(kind, name, **spec):
    return thing("kueue.x-k8s.io/v1beta2", kind, name, **spec)


def flavor(name="default", **spec):
    return kueue("ResourceFlavor", name, **spec)


def group(**flavors):
    """Each flavor maps resources to a nominal quota, or to all of a quota's fields."""

    def quota(resource, given):
        return {"name": resource, **(given if isinstance(given, dict) else {"nominalQuota": given})}

    listed = [{"name": name, "resources": [quota(*each) for each in some.items()]} for name, some in flavors.items()]
    return {"coveredResources": list(next(iter(flavors.values()))), "flavors": listed}


def queue(name, cpu=None, groups=None, **spec):
    """With a LocalQueue of the same name."""
    spec = {"namespaceSelector": {}, "resourceGroups": groups or [group(default={"cpu": cpu})], **spec}
    return kueue("ClusterQueue", name, **spec), kueue("LocalQueue", name, clusterQueue=name)


def member(name, cpu, cohort="all", **spec):
    return queue(name, cpu, cohortName=cohort, **spec)


def job(name, local_queue, count=1, requests=1, annotations=None, **spec):
    made = batch(name, count, requests, None, annotations, **spec)
    made["metadata"]["labels"] = {QUEUE_NAME: local_queue}
    made["spec"]["suspend"] = True
    return made


def jobs(local_queue, count):
    return [job(f"{local_queue}{i}", local_queue) for i in range(count)]


def running(name, local_queue, count=1, requests=1, hour=0, nodes=("n",), **spec):
    """A Job that Kueue has resumed, with its pods."""
    made = job(name, local_queue, count, requests, **spec)
    made["metadata"]["uid"] = name
    made["spec"]["suspend"] = False
    pods = [task(f"{name}-{i}", requests, nodeName=nodes[i % len(nodes)], **spec) for i in range(count)]
    for each in pods:
        each["metadata"]["ownerReferences"] = [
            {"apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": name, "controller": True}
        ]
        each["status"] = {"phase": "Running", "startTime": f"2026-01-01T{hour:02}:00:00Z"}
    return made, *pods


def plan(*objects, flags=()):
    return Plan(NODE, flavor(), *objects, flags=flags)


def used(made, resource="cpu"):
    queues = made.json["clusterQueues"]
    return {each["name"]: sum(q["used"] for q in each["quotas"] if q["resource"] == resource) for each in queues}


class KueuesExamples(unittest.TestCase):
    """From its pages on ClusterQueues, cohorts and preemption."""

    def test_a_quota_of_cpu_memory_and_pods(self):
        quota = queue("q", groups=[group(default={"cpu": 9, "memory": "36Gi", "pods": 5})])
        for requests, admitted in ({"cpu": 3}, 3), ({"memory": "16Gi"}, 2), ({"cpu": 1}, 5):
            made = plan(*quota, *(job(f"j{i}", "q", 1, requests) for i in range(7)))
            self.assertEqual(list(made.placed), [f"j{i}" for i in range(admitted)])

    def test_each_resource_group_takes_its_first_flavor_with_room(self):
        labels = {"spot": {"type": "spot"}, "demand": {"type": "demand"}, "v1": {"gpu": "v1"}, "v2": {"gpu": "v2"}}
        groups = [group(spot={"cpu": 9}, demand={"cpu": 18}), group(v1={GPU: 10}, v2={GPU: 10})]
        nodes = [host(a + b, 99, labels[a] | labels[b], **{GPU: 99}) for a in ("spot", "demand") for b in ("v1", "v2")]
        made = Plan(
            *nodes,
            *(flavor(name, nodeLabels=each) for name, each in labels.items()),
            *queue("q", groups=groups),
            *(job(f"j{i}", "q", 1, {"cpu": 6, GPU: 5}) for i in range(5)),
        )
        self.assertEqual(list(made.nodes.values()), ["spotv1", "demandv1", "demandv2", "demandv2"])

    def test_a_queue_borrows_all_that_its_cohort_leaves_unused(self):
        self.assertEqual(used(plan(*member("a", 9), *member("b", 12), *jobs("a", 30))), {"a": 21, "b": 0})

    def test_workloads_within_their_quota_go_before_borrowers(self):
        made = plan(*member("a", 9), *member("b", 12), *jobs("a", 30), *jobs("b", 10))
        self.assertEqual(used(made), {"a": 11, "b": 10})

    def test_a_borrowing_limit(self):
        queues = *member("a", {"nominalQuota": 9, "borrowingLimit": 1}), *member("b", 12)
        self.assertEqual(used(plan(*queues, *jobs("a", 30))), {"a": 10, "b": 0})
        self.assertEqual(used(plan(*queues, *jobs("b", 30))), {"a": 0, "b": 21})

    def test_a_lending_limit(self):
        queues = *member("a", 9), *member("b", {"nominalQuota": 12, "lendingLimit": 1})
        self.assertEqual(used(plan(*queues, *jobs("a", 30))), {"a": 10, "b": 0})

    def test_a_cohorts_own_quota_is_shared(self):
        cohort = kueue("Cohort", "all", resourceGroups=[group(default={"cpu": 12})])
        self.assertEqual(used(plan(cohort, *member("a", 0), *jobs("a", 30))), {"a": 12})

    def test_nested_cohorts_borrow_from_each_other_up_to_their_limits(self):
        limit = [group(default={"cpu": {"nominalQuota": 0, "borrowingLimit": 2}})]
        tree = (
            kueue("Cohort", "left", parentName="root", resourceGroups=limit),
            kueue("Cohort", "right", parentName="root"),
            *member("a", 3, "left"),
            *member("b", 1, "left"),
            *member("c", 10, "right"),
        )
        self.assertEqual(used(plan(*tree, *jobs("a", 20)))["a"], 6)
        self.assertEqual(used(plan(*tree, *jobs("c", 20)))["c"], 14)

    def test_strict_fifo_lets_nothing_pass(self):
        waiting = job("first", "q", 3), job("large", "q", 3), job("small", "q")
        self.assertEqual(plan(*queue("q", 4), *waiting).placed, {"first": 3, "small": 1})
        strict = plan(*queue("q", 4, queueingStrategy="StrictFIFO"), *waiting)
        self.assertEqual(strict.placed, {"first": 3})
        self.assertIn("StrictFIFO, and Job default/large is ahead", strict.reasons["small"])

    def test_flavor_fungibility(self):
        flavors = [each for name in "xy" for each in (host(name, 9, {"f": name}), flavor(name, nodeLabels={"f": name}))]
        lender = queue("b", groups=[group(x={"cpu": 5})], cohortName="all")
        for policy, node in ("MayStopSearch", "x"), ("TryNextFlavor", "y"):
            groups = [group(x={"cpu": 0}, y={"cpu": 5})]
            own = queue("a", groups=groups, cohortName="all", flavorFungibility={"whenCanBorrow": policy})
            self.assertEqual(Plan(*flavors, *lender, *own, job("j", "a")).nodes, {"j-0": node})

    def test_preemption_within_a_queue(self):
        low = *running("old", "q", 2, hour=1), *running("new", "q", 2, hour=2)
        for policy, evicted in ("Never", {}), ("LowerPriority", {"new": 2}):
            quota = queue("q", 4, preemption={"withinClusterQueue": policy})
            self.assertEqual(plan(*quota, *low, job("j", "q", priority=1)).evicted, evicted)
            self.assertEqual(plan(*quota, *low, job("j", "q")).evicted, {})

    def test_a_borrower_evicts_only_with_borrow_within_cohort(self):
        others = *member("b", 0), *member("c", 4), *running("low", "b", 4, priority=5), job("j", "a", 2, priority=9)
        for borrowing, evicted in (None, 0), ({"maxPriorityThreshold": 4}, 0), ({"maxPriorityThreshold": 5}, 4):
            preemption = RECLAIMS | {"borrowWithinCohort": borrowing and {"policy": "LowerPriority", **borrowing}}
            self.assertEqual(len(plan(*member("a", 0, preemption=preemption), *others).victims), evicted)


class Admission(unittest.TestCase):
    def test_a_job_is_admitted_whole_and_a_deployment_pod_by_pod(self):
        made = plan(*queue("q", 3), job("j", "q", 4))
        self.assertEqual(made.placed, {})
        self.assertIn("flavor default allows at most 3 cpu, and the workload needs 4", made.reasons["j"])
        for kind, placed in ("Deployment", 3), ("StatefulSet", 0):
            pattern = template(1, {"app": "w"})
            workload = thing("apps/v1", kind, "w", replicas=4, selector={"matchLabels": {"app": "w"}}, template=pattern)
            workload["metadata"]["labels"] = {QUEUE_NAME: "q"}
            self.assertEqual(len(plan(*queue("q", 3), workload).nodes), placed)

    def test_gated_pods_and_pod_groups(self):
        def grouped(count):
            labels = {QUEUE_NAME: "q", "kueue.x-k8s.io/pod-group-name": "g"}
            size = {"kueue.x-k8s.io/pod-group-total-count": "3"}
            return [task(f"g-{i}", 1 + i, labels, size, schedulingGates=GATE) for i in range(count)]

        alone = task("p-0", 1, {QUEUE_NAME: "q"}, schedulingGates=GATE)
        self.assertEqual(plan(*queue("q", 7), *grouped(3), alone).placed, {"g": 3, "p": 1})
        self.assertEqual(plan(*queue("q", 5), *grouped(3), alone).placed, {"p": 1})
        self.assertIn("has 2 pods, and must have 3", plan(*queue("q", 7), *grouped(2)).reasons["g"])
        alone["spec"]["schedulingGates"] = [*GATE, {"name": "other"}]
        self.assertEqual(plan(*queue("q", 7), alone).placed, {})

    def test_running_workloads_are_charged_to_their_flavor(self):
        flavors = [each for name in "xy" for each in (host(name, 9, {"f": name}), flavor(name, nodeLabels={"f": name}))]
        quota = queue("q", groups=[group(x={"cpu": 2}, y={"cpu": 2})])
        for busy, free in "xy", "yx":
            made = Plan(*flavors, *quota, *running("r", "q", 2, nodes=busy), job("j", "q", 2), job("k", "q"))
            self.assertEqual(made.nodes, {"j-0": free, "j-1": free})

    def test_a_flavors_taints_and_tolerations(self):
        taint = {"key": "spot", "effect": "NoSchedule"}
        toleration = [{"key": "spot", "operator": "Exists"}]
        cluster = host("s", taints=[taint]), *queue("q", 9)
        made = Plan(*cluster, flavor(nodeTaints=[taint]), job("j", "q"), job("k", "q", tolerations=toleration))
        self.assertEqual(made.placed, {"k": 1})
        self.assertIn("has a taint that the pods do not tolerate", made.reasons["j"])
        self.assertEqual(Plan(*cluster, flavor(tolerations=toleration), job("j", "q")).placed, {"j": 1})

    def test_a_workload_priority_class_orders_the_line(self):
        urgent = job("k", "q")
        urgent["metadata"]["labels"]["kueue.x-k8s.io/priority-class"] = "high"
        high = kueue("WorkloadPriorityClass", "high") | {"value": 5}
        self.assertEqual(plan(*queue("q", 1), high, job("j", "q"), urgent).placed, {"k": 1})

    def test_each_obstacle_is_named(self):
        loop = kueue("Cohort", "all", parentName="all")
        for objects, reason in (
            (queue("other", 9), "LocalQueue default/q is not in the input"),
            (queue("q", 9)[1:], "ClusterQueue q is not in the input"),
            (queue("q", 9, stopPolicy="Hold"), "it is stopped"),
            (queue("q", 9, namespaceSelector=None), "has no namespaceSelector"),
            (queue("q", 9, namespaceSelector={"matchLabels": {"a": "b"}}), "does not match default"),
            (queue("q", groups=[group(gone={"cpu": 9})]), "ResourceFlavor gone is not in the input"),
            (queue("q", groups=[group(default={"memory": 9})]), "it has no quota for cpu"),
            ((loop, *member("q", 9)), "make a cycle"),
        ):
            self.assertIn(reason, plan(*objects, job("j", "q")).reasons["j"])

    def test_v1beta1_has_other_names(self):
        old = [each | {"apiVersion": "kueue.x-k8s.io/v1beta1"} for name in "ab" for each in queue(name, 2, cohort="c")]
        self.assertEqual(plan(*old, job("j", "a", 4)).placed, {"j": 4})

    def test_what_is_not_honoured_is_named(self):
        partial = job("j", "q")
        partial["metadata"]["annotations"] = {"kueue.x-k8s.io/job-min-parallelism": "1"}
        quota = queue("q", 9, fairSharing={"weight": 2}, admissionChecksStrategy={"admissionChecks": [{"name": "c"}]})
        warnings = plan(*quota, partial).warnings
        for part in "spec.fairSharing", "spec.admissionChecksStrategy", "job-min-parallelism":
            self.assertIn(part, warnings)
        self.assertEqual(plan(*queue("q", 9), job("j", "q")).warnings, "[]")
        claims = job("j", "q", resourceClaims=[{"name": "gpu", "resourceClaimTemplateName": "gpu"}])
        self.assertIn(
            "devices that these workloads claim are charged to no quota", plan(*queue("q", 1), claims).warnings
        )
        self.assertIn("as if Kueue had admitted them", plan(job("j", "q")).warnings)

    def test_a_faulty_queue_is_an_error(self):
        for faulty, complaint in (
            (queue("q", {"nominalQuota": 1, "borrowingLimit": 1}), "borrowingLimit.* needs a cohort"),
            (queue("q", "-1"), "nominalQuota"),
            (queue("q", 1, queueingStrategy="LIFO"), "queueingStrategy"),
        ):
            status, _, errors = run("place", "-", stdin=listing(NODE, *faulty))
            self.assertEqual(status, 2)
            self.assertRegex(errors, f"ClusterQueue.*{complaint}")


class Topology(unittest.TestCase):
    racks = (
        *(host(name, 9, {"rack": name[0], "f": "x"}, **{GPU: 8}) for name in ("a1", "b1", "b2", "c1", "c2")),
        kueue("Topology", "a-decoy", levels=[{"nodeLabel": "block"}, {"nodeLabel": "rack"}]),
        kueue("Topology", "racks", levels=[{"nodeLabel": "rack"}]),
        flavor("x", nodeLabels={"f": "x"}, topologyName="racks"),
    )

    def test_a_quota_of_16_gpus_gives_16_on_one_rack(self):
        waiting = [job(name, "q", 2, {GPU: 8}, IN_A_RACK) for name in "jk"]
        made = Plan(*self.racks, *queue("q", groups=[group(x={GPU: 16})]), *waiting)
        self.assertEqual((made.nodes, made.warnings), ({"j-0": "b1", "j-1": "b2"}, "[]"))

    def test_a_workload_that_no_rack_holds_leaves_its_quota_to_the_next(self):
        waiting = job("j", "q", 3, {GPU: 8}, IN_A_RACK), job("k", "q", 2, {GPU: 8}, IN_A_RACK)
        made = Plan(*self.racks, *queue("q", groups=[group(x={GPU: 24})]), *waiting)
        self.assertEqual((made.placed, used(made, GPU)), ({"k": 2}, {"q": 16}))
        self.assertIn("no rack has room", made.reasons["j"])

    def test_a_flavor_with_a_topology_is_for_those_that_ask(self):
        plain = host("p", 9, {"f": "y"}), flavor("y", nodeLabels={"f": "y"})
        for first, second in "xy", "yx":
            quota = queue("q", groups=[group(**{first: {"cpu": 9}, second: {"cpu": 9}})])
            made = Plan(*self.racks, *plain, *quota, job("j", "q"), job("k", "q", annotations=IN_A_RACK))
            self.assertEqual(made.nodes, {"j-0": "p", "k-0": "a1"})


class Reclaim(unittest.TestCase):
    borrowed = (
        *member("b", 4),
        *running("r", "b", 4, hour=1),
        *running("s", "b", 2, hour=2),
        *running("t", "b", 2, hour=3),
    )

    def test_the_reason_names_the_borrower(self):
        reason = plan(*member("a", 4), *self.borrowed, job("j", "a", 2)).reasons["j"]
        self.assertIn("ClusterQueue b has borrowed 4 cpu", reason)

    def test_the_flag_or_the_queue_evicts_the_latest_whole_workloads(self):
        for spec, flags in ({"preemption": RECLAIMS}, []), ({}, ["--reclaim"]):
            for count, evicted in (1, {"t": 2}), (4, {"s": 2, "t": 2}), (5, {}):
                made = plan(*member("a", 4, **spec), *self.borrowed, job("j", "a", count), flags=flags)
                self.assertEqual((made.evicted, made.placed["j"]), (evicted, count if evicted else 0))

    def test_lower_priority_spares_equals(self):
        own = member("a", 4, preemption={"reclaimWithinCohort": "LowerPriority"})
        self.assertEqual(plan(*own, *self.borrowed, job("j", "a")).evicted, {})
        self.assertEqual(plan(*own, *self.borrowed, job("j", "a", priority=1)).evicted, {"t": 2})

    def test_no_queue_is_left_below_its_quota(self):
        made = plan(*member("a", 4, preemption=RECLAIMS), *member("b", 4), *running("r", "b", 6), job("j", "a", 4))
        self.assertEqual((made.evicted, made.placed), ({}, {}))
        self.assertIn("Kueue would evict", made.warnings)

    def test_nothing_is_evicted_for_pods_that_would_not_fit(self):
        lost = job("j", "a", 2, nodeSelector={"no": "such"})
        made = plan(*member("a", 4, preemption=RECLAIMS), *self.borrowed, lost)
        self.assertEqual((made.evicted, used(made)), ({}, {"a": 0, "b": 8}))


class Everywhere(ServerTest):
    example = EXAMPLES / "kueue.yaml"

    def test_the_manual_shows_the_examples_output(self):
        manual = (ROOT / "docs/kueue.md").read_text()
        for flags in [], ["--reclaim"]:
            _, out, errors = run("place", self.example, "--verify", "--strict", *flags)
            self.assertNotIn("warning", errors)
            self.assertIn(out[: out.index("\n\nPlaced ")], manual)

    def test_a_stream_file_has_the_same_plan(self):
        converted = binary_output("convert", self.example)
        for flags in [], ["--reclaim"]:
            plans = [
                binary_output("place", "-", "-oproto", *flags, stdin=each)
                for each in (self.example.read_bytes(), converted)
            ]
            self.assertEqual(*plans)

    def test_capacity_stops_at_the_quota(self):
        cluster = self.folder / "cluster.json"
        cluster.write_bytes(listing(NODE, flavor(), *queue("q", 7), *running("r", "q", 2)))
        out = run("capacity", cluster, "--workload", "-", stdin=listing(task("p", 1, {QUEUE_NAME: "q"})))[1]
        self.assertRegex(out, r"\b5\b")

    def test_check_holds_a_release_to_its_queue(self):
        cluster = self.folder / "cluster.json"
        queues = *member("a", 4, preemption=RECLAIMS), *member("b", 1)
        cluster.write_bytes(listing(NODE, flavor(), *queues, *running("r", "b"), *running("s", "b", 4), *jobs("b", 2)))
        for count, status, part in (
            (6, 1, "allows at most 5 cpu"),
            (3, 1, "ClusterQueue b: flavor default has 0 cpu left"),
        ):
            release = listing(job("j", "a", count))
            outcome = run("check", cluster, "--apply", "-", "--verify", stdin=release)
            self.assertEqual(outcome[0], status, outcome)
            self.assertIn(part, outcome[1])

    def test_a_session_remembers_what_it_has_admitted_and_reclaims_on_request(self):
        stream = StdioStream(self.start("--stdio"))
        stream.ask(update(NODE, flavor(), *member("a", 2), *member("b", 2), *jobs("b", 4)))
        request = "place {with_stored_pods: true with_missing_replicas: true %s}"
        self.assertEqual([node for _, node in stream.decide(request % "")], ["n"] * 4)
        stream.ask(update(job("j", "a", 2)))
        self.assertIn("ClusterQueue b has borrowed 2 cpu", stream.decide(request % "")[0][1])
        decisions = stream.ask(request % "with_reclaim: true").decisions.decisions
        self.assertEqual([each.node for each in decisions], ["n", "n"])
        self.assertEqual(sum(len(each.victims) for each in decisions), 2)


def as_jobset(made):
    """With a Job for each pod."""
    spec = made["spec"]
    pod = spec["template"]
    pod["spec"]["preemptionPolicy"] = "Never"
    jobs = [{"name": "w", "replicas": spec["parallelism"], "template": {"spec": {"template": pod}}}]
    jobset = thing("jobset.x-k8s.io/v1alpha2", "JobSet", "", suspend=True, replicatedJobs=jobs)
    return jobset | {"metadata": made["metadata"]}


def workload_of(pod):
    return pod.split("-")[0]


class RandomQueues:
    """Flat cohorts, so that the invariants can be worked out from the input alone."""

    def __init__(self, seed):
        dice = self.dice = random.Random(seed)
        self.nodes = {f"{f}{i}": dice.choice([4, 8, 16]) for f in "xy" for i in range(dice.randint(1, 3))}
        self.objects = [host(name, cpu, {"f": name[0], "rack": name}) for name, cpu in self.nodes.items()]
        self.objects.append(kueue("Topology", "t", levels=[{"nodeLabel": "rack"}]))
        has_topology = dice.random() < 0.3
        self.objects += [flavor(f, nodeLabels={"f": f}, topologyName="t" if has_topology else None) for f in "xy"]
        self.quotas, self.workloads, self.running = {}, {}, {}
        for name in "abcd":
            self.add_queue(name)
        free = dict(self.nodes)
        for i in range(dice.randint(0, 14)):
            name, node = self.add_workload(f"r{i}", "abcd"[: dice.randint(1, 4)]), dice.choice(list(self.nodes))
            local_queue, count, cpu = self.workloads[name]
            if free[node] >= count * cpu:
                free[node] -= count * cpu
                self.objects += running(name, local_queue, count, cpu, i, [node], priority=dice.randint(0, 2))
                self.running |= {f"{name}-{k}": node for k in range(count)}
        for i in range(dice.randint(1, 10)):
            name = self.add_workload(f"j{i}", "abcd")
            annotations = IN_A_RACK if has_topology and dice.random() < 0.5 else None
            made = job(name, *self.workloads[name], annotations, priority=dice.randint(0, 2))
            self.objects.append(as_jobset(made) if seed % 3 == 0 and i % 2 == 0 else made)
        self.flags = dice.choice([[], ["--reclaim"], ["--no-preemption"]])

    def add_queue(self, name):
        dice = self.dice
        for f in "xy":
            nominal = dice.randint(0, 6)
            limits = {"borrowingLimit": dice.randint(0, 4), "lendingLimit": dice.randint(0, nominal)}
            self.quotas[name, f] = {"nominalQuota": nominal} | {k: v for k, v in limits.items() if dice.random() < 0.25}
        self.objects += queue(
            name,
            groups=[group(**{f: {"cpu": self.quotas[name, f]} for f in dice.sample("xy", 2)})],
            cohortName="all",
            queueingStrategy=dice.choices(["BestEffortFIFO", "StrictFIFO"], [3, 1])[0],
            preemption={"reclaimWithinCohort": dice.choice(["Never", "LowerPriority", "Any"])},
            flavorFungibility={"whenCanBorrow": dice.choice(["MayStopSearch", "TryNextFlavor"])},
        )

    def add_workload(self, name, queues):
        self.workloads[name] = self.dice.choice(queues), self.dice.randint(1, 3), self.dice.randint(1, 2)
        return name

    def usage(self, nodes_by_pod):
        total = Counter()
        for name, node in nodes_by_pod.items():
            local_queue, _, cpu = self.workloads[workload_of(name)]
            total[local_queue, node[0]] += cpu
        return total


class Properties(unittest.TestCase):
    def check(self, cluster):
        # The scheduler's own preemption knows nothing of quotas.
        for each in cluster.objects:
            if each["kind"] == "Job":
                each["spec"]["template"]["spec"]["preemptionPolicy"] = "Never"
        made = Plan(*cluster.objects, flags=cluster.flags)
        for name, count in Counter(map(workload_of, [*made.nodes, *made.victims])).items():
            self.assertEqual(count, cluster.workloads[name][1])
        before = cluster.usage(cluster.running)
        added = cluster.usage(made.nodes)
        after = before + added - cluster.usage({name: cluster.running[name] for name in made.victims})
        for key, quota in cluster.quotas.items():
            nominal = quota["nominalQuota"]
            self.assertGreaterEqual(after[key], min(before[key], nominal))
            if added[key] > 0:
                self.assertLessEqual(after[key], nominal + quota.get("borrowingLimit", 999))
        for f in "xy":
            quotas = {key: quota for key, quota in cluster.quotas.items() if key[1] == f}
            lendable = {key: quota.get("lendingLimit", quota["nominalQuota"]) for key, quota in quotas.items()}
            drawn = [
                sum(max(0, usage[key] - quota["nominalQuota"] + lendable[key]) for key, quota in quotas.items())
                for usage in (before, after)
            ]
            self.assertLessEqual(drawn[1], max(drawn[0], sum(lendable.values())))
        return len(made.victims)

    def test_no_quota_is_exceeded_no_workload_split_and_no_queue_left_below_its_quota(self):
        victims = 0
        for seed in seeds(25):
            with self.subTest(seed):
                victims += self.check(RandomQueues(seed))
        self.assertTrue(victims > 0 or len(seeds(25)) < 25)

    def test_the_benchmark_reclaims(self):
        made = Plan(*json.loads(run("generate", "queues", "--nodes=60")[1])["items"])
        self.assertGreater(len(made.victims), 20)
        self.assertEqual(made.warnings.count("Kueue would evict"), made.warnings.count('"message"'))


if __name__ == "__main__":
    unittest.main()
