"""Dynamic resource allocation: docs/devices.md."""

import io
import json
import re
import unittest
from fractions import Fraction

from devices import CLASS, gpus, request, resource, template
from google.protobuf import json_format
from program import EXAMPLES, ROOT, binary_output, listing, node, pod, read_text, run
from serving import ServerTest, StdioStream, place, read_frame, update
from skips import skip_if_sanitized
from stowage.v1.devices_pb2 import DeviceAllocation
from stowage.v1.stream_pb2 import Reply, Request

RECORDINGS = ROOT / "tests/recordings"
FIELDS = ("claim", "request", "driver", "pool", "device")
# Where the alpha features of 1.34.3 break their own rules: see "Differences from kube-scheduler". None is not placed.
INTENDED = {
    "quirks-capacity": {
        "first-device-must-fit-there-too": ["b"],
        "first-exclusive-must-be-large-enough-too": ["g16"],
        "all-after-a-request-overdraws": None,
        "distinct-equal-values-pass": None,
        "distinct-sees-only-a-requests-last": ["a", "b", "c"],
    },
    "quirks-counters": {
        "taint-refused-device-keeps-counters": ["well"],
        "constraint-refused-device-keeps-counters": ["well"],
        "same-card-second-card": ["card1-1g-0", "card1-2g-1"],
        "share-backtracks-keeps-counters": ["b", "b"],
        "shares-one-twice": ["a", "a"],
        "shares-share-holds-no-counters-0": None,
        "shares-share-holds-no-counters-1": None,
    },
}
FULL = "0/1 nodes are available: 1 cannot allocate all claims."


def claiming(name, source, field="resourceClaimTemplateName"):
    made = pod(name, "100m")
    made["spec"]["resourceClaims"] = [{"name": "own", field: source}]
    return made


def decide(*objects):
    """Each pod's devices or reason, and the warnings."""
    _, out, err = run("place", "-", "-o", "json", "--verify", stdin=listing(CLASS, *objects))
    decisions = json.loads(out)["decisions"]
    return [each.get("reason") or [device["device"] for device in each["devices"]] for each in decisions], err


def essence(decisions):
    return {
        each["pod"]: (
            each.get("node") or each["reason"],
            sorted(each.get("victims", ())),
            sorted([device[field] for field in FIELDS] for device in each.get("devices", ())),
        )
        for each in decisions
    }


def comparable(allocation):
    """Without random ids, configuration or tolerations, and with quantities as numbers."""
    allocation = json_format.ParseDict(allocation, DeviceAllocation(), ignore_unknown_fields=True)
    units = {"": 1, "m": Fraction(1, 1000), "k": 1000, "M": 10**6, "G": 10**9, "Ki": 2**10, "Mi": 2**20, "Gi": 2**30}
    for result in allocation.devices.results:
        del result.tolerations[:]
        result.share_id = result.share_id and "random"
        for name, amount in list(result.consumed_capacity.items()):
            number, unit = re.fullmatch(r"(\d+)(\D*)", amount).groups()
            result.consumed_capacity[name] = str(int(number) * units[unit])
    return json_format.MessageToDict(allocation)


def cases(family):
    for case in sorted((RECORDINGS / family).iterdir()):
        yield case, next(case.glob("cluster.*")), [f"--config={config}" for config in case.glob("config.*")]


class Recordings(unittest.TestCase):
    def check(self, family, backend, *, converted=False):
        for case, cluster, flags in cases(family):
            with self.subTest(case.name):
                expected = essence(json.loads(read_text(next(case.glob("expected.*"))))["decisions"])
                if len(expected) > 40:
                    skip_if_sanitized("recordings of more than 40 pods take too long")
                stdin = binary_output("convert", cluster, *flags) if converted else b""
                given = ["-"] if converted else [cluster, *flags, "--verify"]
                status, out, err = run("place", *given, "-o", "json", "--backend", backend, stdin=stdin)
                self.assertIn(status, (0, 1), err)
                actual = essence(json.loads(out)["decisions"])
                if case.name == "several-slices":  # kube-scheduler takes them in random order, so it lists no devices.
                    actual = {name: (outcome, victims, []) for name, (outcome, victims, _) in actual.items()}
                if case.name == "quirks-extended":  # See "Differences from kube-scheduler".
                    for name in [name for name in expected if re.search("implicit-|huge-pages-node-has-none", name)]:
                        self.assertIn("Insufficient", actual.pop(name)[0])
                        del expected[name]
                for name, devices in INTENDED.get(case.name, {}).items():
                    del expected[f"default/{name}"]
                    self.assertEqual([each[-1] for each in actual.pop(f"default/{name}")[2]] or None, devices, name)
                self.assertEqual(actual, expected)

    def test_default_features(self):
        self.check("devices", "cpu")

    def test_gated_features(self):
        self.check("devices-gated", "cpu")

    def test_gated_features_in_the_reference(self):
        self.check("devices-gated", "reference")

    def test_allocations_are_what_kube_scheduler_writes(self):
        for case, cluster, flags in cases("devices-gated"):
            if case.name.startswith("quirks-"):
                continue
            file = io.BytesIO(binary_output("place", cluster, *flags, "-o", "proto"))
            replies = map(Reply.FromString, iter(lambda file=file: read_frame(file), None))
            decisions = {each.pod: each for reply in replies for each in reply.decisions.decisions}
            for written in json.loads(read_text(case / "allocations.json.gz")):
                with self.subTest(case.name, pod=written["pod"]):
                    claims = decisions[written["pod"]].devices
                    self.assertEqual(
                        {each.name: comparable(json_format.MessageToDict(each.allocation)) for each in claims},
                        {name: comparable(each) for name, each in written["allocations"].items()},
                    )

    def test_stream_files(self):
        self.check("devices", "cpu", converted=True)
        self.check("devices-gated", "cpu", converted=True)


class Plans(unittest.TestCase):
    def test_the_example_in_the_docs(self):
        shown = re.search(r"\$ stowage place \S+\n(.*?)\nPlaced", (ROOT / "docs/devices.md").read_text(), re.DOTALL)
        status, out, err = run("place", EXAMPLES / "devices.yaml")
        self.assertEqual((status, out.split("\nPlaced")[0], err), (1, shown[1], ""))

    def test_csv(self):
        self.assertEqual(
            run("place", EXAMPLES / "devices.yaml", "-o", "csv")[1].splitlines()[:2],
            ["pod,node,reason,devices", "default/train,large,,gpu.example.com/large/gpu-1 gpu.example.com/large/gpu-2"],
        )

    def test_v1beta1(self):
        flat = template("t", {"name": "r", "deviceClassName": "gpu", "count": 2}, version="v1beta1")
        flat["spec"]["spec"]["devices"]["constraints"] = [{"matchAttribute": "x.io/numa"}]
        self.assertEqual(decide(node("a"), gpus("a", 3, "v1beta1"), flat, claiming("p", "t"))[0], [["g0", "g2"]])

    def test_an_unsupported_selector_stops_only_the_pods_that_need_it(self):
        odd = template("odd", request(selector="sets.contains([1], [1])"))
        pods = claiming("p", "odd"), claiming("q", "t")
        (refused, placed), _ = decide(node("a"), gpus("a", 1), odd, template("t", request()), *pods)
        self.assertRegex(refused, "^Unsupported: claim own: selector #0: .*sets")
        self.assertEqual(placed, ["g0"])

    def test_hopeless_searches_end(self):
        same_numa = {"constraints": [{"matchAttribute": "x.io/numa"}]}
        for hopeless in (
            template("t", request(count=31)),
            template("t", request(count=16), **same_numa),
            template("t", request(count=3), constraints=[{"distinctAttribute": "x.io/numa"}]),
            template("t", *(request(f"r{i}") for i in range(31))),
        ):
            self.assertEqual(decide(node("a"), gpus("a", 30), hopeless, claiming("p", "t"))[0], [FULL])

    def test_a_gang_that_does_not_fit_gives_its_devices_back(self):
        group = {"kind": "PodGroup", "metadata": {"name": "g", "namespace": "shop"}, "spec": {"minMember": 3}}
        members = [claiming(f"m{i}", "t") for i in range(3)]
        for each in members:
            each["metadata"]["labels"] = {"scheduling.x-k8s.io/pod-group": "g"}
        found, _ = decide(node("a"), gpus("a", 2), template("t", request()), group, *members, claiming("p", "t"))
        self.assertEqual(found[3], ["g0"])

    def test_binding_conditions_are_named(self):
        self.assertIn("bindingConditions", decide(node("a"), gpus("a", 1, bindingConditions=["attached"]))[1])

    def test_bad_input_is_named(self):
        nowhere = gpus("a", 1)
        del nowhere["spec"]["nodeName"]
        for bad, words in (
            (nowhere, "must have one of nodeName"),
            (template("t", {"name": "r"}), "must have one of exactly and firstAvailable"),
            (template("t", request(), request()), "is listed twice"),
            (template("t", request(selector="device.")), "cel.expression"),
            (template("t", request(), constraints=[{"matchAttribute": "numa"}]), "must be DOMAIN/NAME"),
        ):
            status, _, err = run("place", "-", stdin=listing(node("a"), bad))
            self.assertEqual(status, 2)
            self.assertIn(words, err)


class Sessions(ServerTest):
    def setUp(self):
        super().setUp()
        self.stream = StdioStream(self.start("--stdio"))
        shared = resource("ResourceClaim", "shared", {"devices": {"requests": [request()]}})
        self.stream.ask(update(node("a"), CLASS, gpus("a", 1), template("t", request()), shared))

    def place(self, made, **options):
        return self.stream.decide(place(made, **options))[0][1]

    def release(self, name):
        self.stream.ask(Request(release={"pods": [f"shop/{name}"]}))

    def test_an_allocation_holds_until_its_pod_is_released(self):
        self.assertEqual(self.place(claiming("p", "t"), dry_run=True), "a")
        self.assertEqual([self.place(claiming(name, "t")) for name in "pq"], ["a", FULL])
        self.release("p")
        self.assertEqual(self.place(claiming("q", "t")), "a")

    def test_a_shared_allocation_goes_with_its_last_pod(self):
        self.assertEqual([self.place(claiming(name, "shared", "resourceClaimName")) for name in "pq"], ["a", "a"])
        self.release("p")
        self.assertEqual(self.place(claiming("r", "t")), FULL)
        self.release("q")
        self.assertEqual(self.place(claiming("r", "t")), "a")


if __name__ == "__main__":
    unittest.main()
