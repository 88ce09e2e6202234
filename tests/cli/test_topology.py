"""Nested topology for gangs, and the reordering of unlike members. Kueue itself is not run."""

import json
import re
import unittest
from collections import Counter

from program import EXAMPLES, ROOT, binary_output, listing, node, pod, run

HOST = "kubernetes.io/hostname"
IN_GROUP = {"scheduling.x-k8s.io/pod-group": "g"}


def asks(strength, level="true"):
    return {f"kueue.x-k8s.io/podset-{strength}-topology": level}


def kai(**levels):
    placements = {f"kai.scheduler/topology-{strength}-placement": level for strength, level in levels.items()}
    return {"kai.scheduler/topology": "t", **placements}


def thing(kind, name, api_version=None, **spec):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "shop"}, "spec": spec}


def topology(*levels, name="t", api_version="kueue.x-k8s.io/v1beta2"):
    spec = {"levels": [{"nodeLabel": each} for each in levels or ("block", "rack", HOST)]}
    return {"apiVersion": api_version, "kind": "Topology", "metadata": {"name": name}, "spec": spec}


def marked(made, annotations=None, labels=None, **spec):
    made["metadata"].update(annotations=annotations or {}, labels=labels or {})
    made.setdefault("spec", {}).update(spec)
    return made


def hosts(**cpus):
    """The name "ab1" stands for host 1 in rack b of block a."""
    return [marked(node(n, cpu), labels={"block": n[0], "rack": n[1], HOST: n}) for n, cpu in cpus.items()]


def job(name, count, annotations, cpu=1, labels=None, **spec):
    template = marked(pod("", cpu), annotations, labels, **spec)
    del template["kind"], template["metadata"]["name"], template["metadata"]["namespace"]
    return thing("Job", name, "batch/v1", parallelism=count, template=template)


def pod_of(name, annotations, **spec):
    made = marked(pod(name), annotations, **spec)
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": name.split("-")[0], "controller": True}
    made["metadata"]["ownerReferences"] = [owner]
    return made


class Plan:
    """The engine's, once the verifier has passed it and the reference scheduler has made the same."""

    def __init__(self, *objects, flags=()):
        def place(*more):
            _, out, errors = run("place", "-", "-ojson", "--verify", *flags, *more, stdin=listing(*objects))
            assert out, errors
            return json.loads(out)

        self.json = place("--backend=cpu")
        decisions = self.json["decisions"]
        assert decisions == place("--backend=reference")["decisions"]
        self.nodes = [each["node"] for each in decisions if "node" in each]
        self.counts = Counter(self.nodes)
        self.reasons = sorted({each["reason"] for each in decisions if "node" not in each})
        self.victims = sorted(re.findall(r"shop/([\w-]+)", json.dumps([each.get("victims") for each in decisions])))
        self.warnings = self.json["warnings"]

    def subjects(self, part):
        return [subject for each in self.warnings if part in each["message"] for subject in each["subjects"]]


class KueuesExamples(unittest.TestCase):
    """From its page on topology-aware scheduling, and the proposal KEP-2724."""

    def test_seven_pods_on_hosts_with_room_for_three_three_two_and_one(self):
        cluster = [topology(), *hosts(aa1=3, aa2=3, aa3=2, aa4=1)]
        self.assertEqual(Plan(*cluster, job("j", 7, asks("required", "rack"))).counts, {"aa1": 3, "aa2": 3, "aa4": 1})
        self.assertEqual(
            Plan(*cluster, job("j", 7, asks("unconstrained"))).counts, {"aa4": 1, "aa3": 2, "aa1": 3, "aa2": 1}
        )

    def test_racks_of_one_name_in_two_blocks_are_two_racks(self):
        for version in "v1alpha1", "v1beta1", "v1beta2":
            levels = topology(api_version=f"kueue.x-k8s.io/{version}")
            plan = Plan(levels, *hosts(aa1=1, ab1=1, ba1=1, bc1=1), job("j", 2, asks("required", "rack")))
            reason = (
                "gang shop/j needs 2 members, and no rack has room for them: 1 fitted in block=a,rack=a, and shop/j-1 "
                "did not: 0/4 nodes are available: 1 Insufficient cpu, "
                "3 node(s) were outside the gang's topology domain."
            )
            self.assertEqual((plan.reasons, plan.warnings), ([reason], []))

    def test_a_preferred_level_gives_way_to_wider_ones_and_then_to_the_fewest_domains(self):
        cluster = [topology(), *hosts(aa1=2, aa2=2, ab1=3, ba1=2, bb1=3, ca1=1), node("unlabelled", 99)]
        for count, expected in {
            3: {"ab1": 3},
            4: {"aa1": 2, "aa2": 2},
            5: {"ba1": 2, "bb1": 3},
            8: {"aa1": 2, "aa2": 2, "ab1": 3, "ca1": 1},
            14: {},
        }.items():
            self.assertEqual(Plan(*cluster, job("j", count, asks("preferred", "rack"))).counts, expected)


class PodSets(unittest.TestCase):
    def test_the_manuals_example_in_a_file_and_in_a_session(self):
        status, out, errors = run("place", EXAMPLES / "topology.yaml", "--verify", "--strict")
        self.assertEqual(status, 0, errors)
        self.assertIn(out.partition("\n\n")[0], (ROOT / "docs/gangs.md").read_text())
        converted = binary_output("convert", EXAMPLES / "topology.yaml")
        self.assertEqual(run("place", "-", stdin=converted)[1].partition("\n\n")[0], out.partition("\n\n")[0])
        replies = binary_output("serve", "--stdio", stdin=converted)
        self.assertEqual(re.findall(rb"ml/t\w+-\d..(n\d)", replies, re.DOTALL), [b"n4", b"n4", b"n1", b"n2", b"n3"])

    def test_each_has_a_domain_of_its_own_unless_they_are_grouped(self):
        def plan(annotations):
            jobs = [job(name, 2, annotations, labels=IN_GROUP) for name in ("x", "y")]
            return Plan(topology(), *hosts(aa1=2, ab1=2, ba1=5), thing("PodGroup", "g", minMember=4), *jobs)

        rack = asks("required", "rack")
        self.assertEqual(plan(rack).counts, {"aa1": 2, "ab1": 2})
        self.assertEqual(plan({**rack, "kueue.x-k8s.io/podset-group-name": "all"}).counts, {"ba1": 4})

    def test_plain_pods_form_kueues_pod_group(self):
        annotations = {**asks("required", "rack"), "kueue.x-k8s.io/pod-group-total-count": "2"}
        pods = [marked(pod(name), annotations, {"kueue.x-k8s.io/pod-group-name": "g"}) for name in "pq"]
        cluster = [topology(), *hosts(aa1=1, ab1=2)]
        self.assertEqual(Plan(*cluster, *pods).counts, {"ab1": 2})
        self.assertIn("needs 2 members, and has only 1", Plan(*cluster, pods[0]).reasons[0])

    def test_a_jobs_pods_wait_for_each_other_and_join_those_that_run(self):
        rack = asks("required", "rack")
        cluster = [topology(), *hosts(aa1=1, ab1=1, ab2=8)]
        running = pod_of("j-x", rack, nodeName="ab1")
        self.assertEqual(Plan(*cluster, job("j", 2, rack), running).nodes, ["ab2"])
        self.assertEqual(Plan(*cluster, job("j", 2, rack), pod_of("j-x", rack)).counts, {"ab2": 2})
        self.assertIn("1 running, 8 fitted in block=a,rack=b", Plan(*cluster, job("j", 10, rack), running).reasons[0])
        self.assertEqual(Plan(*cluster, pod_of("j-x", rack)).subjects("Jobs are not in the input"), ["shop/j-x"])

    def test_preemption_clears_one_rack_and_takes_a_job_whole(self):
        rack = asks("required", "rack")
        low = [pod_of(f"low-{name}", rack, nodeName=name, priority=-9) for name in ("ab1", "ab2", "ab3")]
        dear = marked(pod("dear", 2), nodeName="aa1", priority=-1)
        plan = Plan(topology(), *hosts(aa1=2, ab1=1, ab2=1, ab3=1), *low, dear, job("j", 2, rack))
        self.assertEqual(({name[:2] for name in plan.nodes}, plan.victims), ({"ab"}, ["low-ab1", "low-ab2", "low-ab3"]))

    def test_a_booking_is_for_one_rack(self):
        policy = thing("QueuePolicy", "p", "stowage.io/v1alpha1", maxReservations=1, now="2026-01-01T00:00:00Z")
        ends = {"aa1": 10, "ba1": 20, "bb1": 30, "bb2": 40}
        running = [marked(pod(f"on-{n}"), nodeName=n, activeDeadlineSeconds=end) for n, end in ends.items()]
        waiting = job("j", 2, {**asks("required", "rack"), "stowage.io/reserve": "true"})
        plan = Plan(topology(), *hosts(**dict.fromkeys(ends, 1)), policy, *running, waiting)
        self.assertIn("booked to start in 40 s", plan.reasons[0])

    def test_the_optimiser_keeps_a_gang_packed(self):
        cluster = [topology(), *hosts(aa1=2, ba1=4, bb1=4), job("j", 2, asks("preferred", "rack"))]
        plan = Plan(*cluster, pod("p", 2), pod("q", 2), pod("r", 4), flags=["--optimize=pods"])
        self.assertEqual((plan.nodes[:2], plan.reasons), (["aa1", "aa1"], []))

    def test_kai_has_both_levels_and_a_minimum(self):
        cluster = [topology(api_version="kai.scheduler/v1alpha1"), *hosts(aa1=2, ab1=2, ba1=3)]

        def plan(count, annotations):
            made = job("j", count, {})
            made["metadata"]["annotations"] = annotations
            return Plan(*cluster, made)

        both = kai(required="block", preferred="rack")
        self.assertEqual(plan(3, both).counts, {"ba1": 3})
        self.assertEqual(plan(4, both).counts, {"aa1": 2, "ab1": 2})
        self.assertEqual(plan(5, both).counts, {"aa1": 2, "ab1": 2})
        self.assertIn("no block has room", plan(5, {**both, "kai.scheduler/batch-min-member": "5"}).reasons[0])
        self.assertEqual(plan(1, kai(required="row")).reasons, ["Topology t has no level row."])

    def test_what_is_guessed_or_not_honoured_is_named(self):
        cluster = hosts(aa1=1, ab1=2)
        rack = asks("required", "rack")
        plan = Plan(*cluster, job("j", 2, rack))
        self.assertEqual((plan.counts, plan.subjects("no Topology")), ({"ab1": 2}, ["shop/j-0 to j-1"]))
        two = [topology(), topology("rack", name="u")]
        self.assertEqual(Plan(*cluster, *two, job("j", 1, rack)).subjects("several Topology"), ["shop/j-0"])

        size = "kueue.x-k8s.io/podset-slice-size"
        misplaced = job("misplaced", 1, {})
        misplaced["metadata"]["annotations"] = rack
        group = thing("PodGroup", "g", minMember=1, networkTopology={"mode": "hard", "highestTierAllowed": 1})
        plan = Plan(*cluster, topology(), job("j", 1, {**rack, size: "1"}), misplaced, group)
        self.assertCountEqual(
            plan.subjects("not honoured"),
            [f"Job shop/j {size}", f"Job shop/misplaced {next(iter(rack))}", "PodGroup shop/g spec.networkTopology"],
        )

    def test_bad_input_is_refused(self):
        for bad, words in [
            (topology("rack", "rack"), "Topology t: spec.levels[1].nodeLabel: repeats"),
            (topology(HOST, "rack"), "must be the last level"),
            (topology(*"abcdefghijklmnopq"), "spec.levels: must have from 1 to 16"),
            (job("j", 1, {**asks("required", "a"), **asks("preferred", "b")}), "annotations: must have at most one"),
            (job("j", 1, asks("unconstrained", "yes")), "podset-unconstrained-topology"),
        ]:
            status, _, errors = run("place", "-", stdin=listing(bad))
            self.assertEqual(status, 2)
            self.assertIn(words, errors)


class UnlikeMembers(unittest.TestCase):
    def test_the_member_that_did_not_fit_goes_first(self):
        members = [marked(pod(f"m{cpu}", cpu), labels=IN_GROUP) for cpu in (1, 4)]
        for annotations in {}, {"stowage.io/gang-topology": "rack"}:
            group = marked(thing("PodGroup", "g", minMember=2), annotations)
            self.assertEqual(Plan(*hosts(aa1=4, aa2=1), group, *members).nodes, ["aa2", "aa1"])

    def test_a_booking_heeds_each_members_own_labels(self):
        term = {"labelSelector": {"matchLabels": {"alone": "yes"}}, "topologyKey": HOST}
        affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
        labels = [{"alone": "yes"}, {}, {}]
        members = [marked(pod(f"m{i}"), None, {**IN_GROUP, **each}, affinity=affinity) for i, each in enumerate(labels)]
        policy = thing("QueuePolicy", "p", "stowage.io/v1alpha1", maxReservations=1, now="2026-01-01T00:00:00Z")
        group = marked(thing("PodGroup", "g", minMember=3), {"stowage.io/reserve": "true"})
        running = [marked(pod(f"on-{n}", 2), nodeName=n, activeDeadlineSeconds=10) for n in ("aa1", "aa2")]
        self.assertIn(
            "booked to start in 10 s", Plan(*hosts(aa1=2, aa2=2), policy, group, *running, *members).reasons[0]
        )


if __name__ == "__main__":
    unittest.main()
