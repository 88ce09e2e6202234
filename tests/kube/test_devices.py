"""`stowage kube` allocates devices, beside the real controller of ResourceClaims."""

import itertools
import json
import unittest

from cluster import PROGRAMS, ClusterTest, eventually, node, pod, rival
from control_plane import running
from devices import CLASS, allocation, claims, gpus, request, resource, template
from kube_scheduler import stock_scheduler
from program import run

ROOT = "/apis/resource.k8s.io/v1"
CLAIMS = f"{ROOT}/namespaces/default/resourceclaims"
COLLECTIONS = {
    "DeviceClass": f"{ROOT}/deviceclasses",
    "ResourceSlice": f"{ROOT}/resourceslices",
    "ResourceClaimTemplate": f"{ROOT}/namespaces/default/resourceclaimtemplates",
    "ResourceClaim": CLAIMS,
}
FULL = "cannot allocate all claims"
EXTENDED = resource("DeviceClass", "gpu", {"extendedResourceName": "x.io/gpu"})


def claim(name, *requests, **more):
    return resource("ResourceClaim", name, {"devices": {"requests": requests or [request()], **more}})


def using(name):
    return claims(name, "resourceClaimName")


def devices_in(shown):
    results = shown["status"].get("allocation", {}).get("devices", {}).get("results", [])
    return [f"{each['pool']}/{each['device']}" for each in results]


def users_of(shown):
    return sorted(each["name"] for each in shown["status"].get("reservedFor", []))


def with_limits(made, **limits):
    made["spec"]["containers"][0]["resources"]["limits"] = {f"x.io/{name}": str(n) for name, n in limits.items()}
    return made


def opaque(**parameters):
    return {"opaque": {"driver": "x.io", "parameters": parameters}}


class Devices(ClusterTest):
    @classmethod
    def server_flags(cls):
        return {"feature-gates": "DRAConsumableCapacity=true,DRADeviceTaints=true,DRAExtendedResource=true"}

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        flags = {
            "kubeconfig": cls.plane.server.write_kubeconfig(cls.folder / "admin"),
            "leader-elect": "false",
            "secure-port": 0,
            "controllers": "resourceclaim-controller",
        }
        cls.enterClassContext(running(PROGRAMS / "kube-controller-manager", flags, cls.folder, lambda: None))

    def empty(self):
        super().empty()
        for path in COLLECTIONS.values():
            self.api("DELETE", path)
        eventually(lambda: not self.api("GET", CLAIMS)["items"])

    def publish(self, *objects):
        for each in objects:
            self.api("POST", COLLECTIONS[each["kind"]], each | {"metadata": {"name": each["metadata"]["name"]}})

    def claim(self, name):
        return self.api("GET", f"{CLAIMS}/{name}")

    def all_claims(self):
        return self.api("GET", CLAIMS)["items"]

    def extended_claim(self, name):
        return self.claim(self.pod(name)["status"]["extendedResourceClaimStatus"]["resourceClaimName"])

    def allocate(self, name, *devices):
        self.api("PATCH", f"{CLAIMS}/{name}/status", {"status": {"allocation": allocation(*devices)}})

    def test_it_writes_what_kube_scheduler_does(self):
        tuned = resource("DeviceClass", "tuned", {"config": [opaque(size=1, text="1", unset=None), opaque(on=[True])]})
        local = "device.driver == 'x.io'"
        either = [
            request(selector=local, count=9)["exactly"] | {"name": "many"},
            request(selector=local, deviceClassName="tuned")["exactly"] | {"name": "one"},
        ]
        pair = request("pair", local, count=2, deviceClassName="tuned")
        requests = [pair, {"name": "either", "firstAvailable": either}, request("plain", local)]
        scopes = ([], ["either/many"], ["either"], ["either/one", "plain"])
        config = [opaque(number=i + 0.5) | {"requests": each} for i, each in enumerate(scopes)]
        self.publish(CLASS, tuned)
        for name, make in (("ours", pod), ("theirs", rival)):
            zonal = gpus(f"{name}-zonal", 1)
            term = {"matchExpressions": [{"key": "side", "operator": "In", "values": [name]}]}
            zonal["spec"] |= {"driver": "z.io", "nodeName": None, "nodeSelector": {"nodeSelectorTerms": [term]}}
            link = claim(f"{name}-link", request(selector="device.driver == 'z.io'"))
            self.publish(gpus(name, 4), zonal, claim(name, *requests, config=config), link)
            both = [{"name": "gpus", "resourceClaimName": name}, {"name": "link", "resourceClaimName": f"{name}-link"}]
            self.create(node(name, side=name), make(name, nodeSelector={"side": name}, resourceClaims=both))
        self.start()
        with stock_scheduler(PROGRAMS, self.plane.server, self.folder):
            self.wait_until_bound(2)

        def written(name, suffix):
            shown = self.claim(name + suffix)
            devices = shown["status"]["allocation"]["devices"]
            # kube-scheduler repeats an entry for each request that it names.
            devices["config"] = [each for each, _ in itertools.groupby(devices.get("config", []))]
            text = json.dumps([shown["metadata"]["finalizers"], shown["status"]])
            return json.loads(text.replace(self.pod(name)["metadata"]["uid"], "UID").replace(name, "NAME"))

        self.assertEqual(len(self.claim("ours")["status"]["allocation"]["devices"]["config"]), 5)
        for suffix in ("", "-link"):
            self.assertEqual(written("ours", suffix), written("theirs", suffix))

        self.create(pod("joins", **using("theirs")))
        self.assertEqual(self.wait_until_bound(3)["joins"], "theirs")
        self.assertEqual(users_of(self.claim("theirs")), ["joins", "theirs"])

    def test_claims_from_a_template_get_the_devices_that_pods_have_left(self):
        self.publish(CLASS, gpus("a", 2), template("t", request()))
        self.create(node("a"), *(pod(name, **claims("t")) for name in "pqr"))
        self.start()
        bound = self.wait_until_bound(2)
        (left,) = set("pqr") - set(bound)
        self.wait_for_message(left, FULL)
        self.delete(min(bound))
        eventually(self.nodes_by_pod, lambda now: left in now)
        held = sorted(device for each in self.api("GET", CLAIMS)["items"] for device in devices_in(each))
        self.assertEqual(held, ["a/g0", "a/g1"])

    def test_pods_share_a_claim_and_claims_share_a_device(self):
        worn = {"key": "worn", "effect": "NoExecute"}
        card = gpus("a", 1, allowMultipleAllocations=True, capacity={"memory": {"value": "8"}}, taints=[worn])
        tolerations = [worn | {"operator": "Exists", "tolerationSeconds": 60}]
        share = request(capacity={"requests": {"memory": "3"}}, tolerations=tolerations)
        self.publish(CLASS, card, *(claim(name, share) for name in "xyz"))
        self.create(node("a", 9), node("b", 9), *(pod(name, **using(name[0])) for name in ("x1", "x2", "y1")))
        self.start()
        self.wait_until_bound(3)
        self.create(pod("x3", **using("x")), pod("z1", **using("z")))
        self.wait_for_message("z1", FULL)
        self.assertEqual(set(self.wait_until_bound(4).values()), {"a"})
        self.assertEqual(users_of(self.claim("x")), ["x1", "x2", "x3"])
        (result,) = self.claim("y")["status"]["allocation"]["devices"]["results"]
        self.assertEqual((result["consumedCapacity"], result["tolerations"]), ({"memory": "3"}, tolerations))

    def test_a_crash_between_the_claim_and_the_bind(self):
        names = [f"p{i}" for i in range(6)]
        self.publish(CLASS, gpus("a", 3), gpus("b", 3), *map(claim, [*names, "late"]))
        self.create(node("a", 9), node("b", 9), *(pod(name, **using(name)) for name in names))
        first = self.through(lambda each: None if "/binding" in each.path else each.forward())
        eventually(lambda: len(self.proxy.paths("/binding")) == len(names))
        first.process.kill()
        before = {name: self.claim(name)["status"] for name in names}
        self.assertEqual(self.nodes_by_pod(), {})

        self.create(pod("late", priority=9, **using("late")))
        self.start("--seed=7")
        bound = self.wait_until_bound(len(names))
        self.wait_for_message("late", FULL)
        self.assertEqual({name: self.claim(name)["status"] for name in names}, before)
        self.assertEqual(bound, {name: devices_in(self.claim(name))[0][0] for name in names})
        self.assertEqual(len({devices_in(self.claim(name))[0] for name in names}), len(names))

    def test_a_write_without_an_answer_keeps_its_device_after_its_pod_has_gone(self):
        self.publish(CLASS, gpus("a", 1), claim("first"), claim("second"))
        self.create(node("a"), pod("first", **using("first")))
        self.through(
            lambda each: each.answer(504) if "/first/status" in each.path and "claims" in each.path else each.forward()
        )
        eventually(lambda: self.proxy.paths("resourceclaims/first/status"))
        self.delete("first")
        self.create(pod("second", **using("second")))
        self.wait_for_message("second", FULL)
        self.api("PATCH", f"{CLAIMS}/first", {"metadata": {"labels": {"touched": "yes"}}})
        self.assertEqual(self.wait_until_bound(1), {"second": "a"})
        self.assertEqual(devices_in(self.claim("first")), [])

    def test_a_refused_bind_takes_the_reservation_back(self):
        self.publish(CLASS, gpus("a", 1), claim("c"))
        self.create(node("a"), pod("p", **using("c")))
        self.through(lambda each: each.answer(403) if "/binding" in each.path else each.forward())
        self.wait_for_message("p", "cannot bind")
        shown = eventually(lambda: self.claim("c"), lambda each: not users_of(each))
        self.assertEqual(devices_in(shown), ["a/g0"])
        self.proxy.intercept = lambda each: each.forward()
        self.wait_until_bound(1)
        self.assertEqual(users_of(self.claim("c")), ["p"])

    def test_no_pod_is_bound_while_its_claim_cannot_be_written(self):
        self.publish(CLASS, gpus("a", 1), claim("c"))
        self.create(node("a"), pod("p", **using("c")))
        self.through(lambda each: each.answer(403) if "resourceclaims/c/status" in each.path else each.forward())
        self.wait_for_message("p", "resourceclaim c could not be reserved")
        self.assertEqual(self.proxy.paths("/binding"), [])

    def test_a_claim_for_a_node_that_its_pod_cannot_use_is_deallocated(self):
        self.publish(CLASS, gpus("a", 1), gpus("b", 1), claim("moved"), claim("next"))
        self.allocate("moved", "a", "g0")
        self.create(
            node("a", 1), node("b", 2), pod("moved", 2, priority=1, **using("moved")), pod("next", **using("next"))
        )
        self.start()
        self.assertEqual(self.wait_until_bound(2), {"moved": "b", "next": "a"})
        self.assertEqual([devices_in(self.claim(name)) for name in ("moved", "next")], [["b/g0"], ["a/g0"]])

    def test_extended_resources_get_the_claim_that_kube_scheduler_makes(self):
        self.publish(
            EXTENDED, resource("DeviceClass", "nic", {"extendedResourceName": "x.io/a", "config": [opaque(n=1)]})
        )
        for name, make in (("ours", pod), ("theirs", rival)):
            made = with_limits(make(name, nodeSelector={"side": name}), gpu=2, a=1)
            first = {"name": "first", "image": "x", "resources": {"limits": {"x.io/gpu": "1"}}}
            made["spec"]["initContainers"] = [first]
            self.publish(gpus(name, 4))
            self.create(node(name, side=name), made)
        self.start()
        with stock_scheduler(PROGRAMS, self.plane.server, self.folder, gates="DRAExtendedResource=true"):
            self.wait_until_bound(2)

        def written(name):
            shown, owner = self.extended_claim(name), self.pod(name)
            self.assertRegex(shown["metadata"]["name"], rf"^{name}-extended-resources-\w{{5}}$")
            # kube-scheduler orders the requests at random, and so hands out the devices in any order.
            results = shown["status"]["allocation"]["devices"]["results"]
            devices = sorted(each.pop("device") for each in results)
            mappings = owner["status"]["extendedResourceClaimStatus"]["requestMappings"]
            for each in (results, mappings, shown["spec"]["devices"]["requests"]):
                each.sort(key=json.dumps)
            metadata = [shown["metadata"][field] for field in ("annotations", "ownerReferences", "finalizers")]
            text = json.dumps([metadata, shown["spec"], shown["status"], devices, mappings])
            return json.loads(text.replace(owner["metadata"]["uid"], "UID").replace(name, "NAME"))

        self.assertEqual(written("ours"), written("theirs"))
        self.assertEqual(len(self.all_claims()), 2)

    def test_extended_resources_wait_for_devices_and_need_no_claim_where_the_node_lists_them(self):
        self.publish(EXTENDED, gpus("a", 1))
        listed = node("b")
        for amounts in listed["status"].values():
            if "cpu" in amounts:
                amounts["x.io/gpu"] = "1"
        self.create(node("a"), listed, *(with_limits(pod(name), gpu=1) for name in "pqr"))
        self.start()
        bound = self.wait_until_bound(2)
        (left,) = set("pqr") - set(bound)
        on = {where: name for name, where in bound.items()}
        self.wait_for_message(left, FULL)
        self.assertEqual([users_of(each) for each in self.all_claims()], [[on["a"]]])
        self.assertNotIn("extendedResourceClaimStatus", self.pod(on["b"])["status"])
        self.delete(on["a"])
        self.api("DELETE", CLAIMS)  # As the garbage collector would.
        eventually(self.nodes_by_pod, lambda now: left in now)
        self.assertEqual(devices_in(self.extended_claim(left)), ["a/g0"])

    def test_a_crash_at_each_step_for_extended_resources(self):
        steps = {"created": "resourceclaims/created-", "allocated": "pods/allocated/status", "named": "/binding"}
        self.publish(EXTENDED, gpus("a", 3))
        self.create(node("a", 9), *(with_limits(pod(name), gpu=1) for name in steps))
        first = self.through(lambda each: None if any(part in each.path for part in steps.values()) else each.forward())
        eventually(lambda: all(map(self.proxy.paths, steps.values())))
        first.process.kill()
        self.assertEqual((len(self.all_claims()), self.nodes_by_pod()), (3, {}))

        self.start()
        self.wait_until_bound(3)
        held = [self.extended_claim(name) for name in steps]
        self.assertEqual([users_of(each) for each in held], [[name] for name in steps])
        self.assertEqual(sorted(map(devices_in, held)), [["a/g0"], ["a/g1"], ["a/g2"]])
        self.assertEqual(len(self.all_claims()), 3)

    def test_a_claim_for_extended_resources_is_made_once_and_goes_with_its_placement(self):
        def lose_answers(each):
            if each.command == "POST" and "resourceclaims" in each.path:
                each.forward(relays=False)
                return each.answer(504)
            return each.answer(403) if "/binding" in each.path else each.forward()

        self.publish(EXTENDED, gpus("a", 1))
        self.create(node("a"), with_limits(pod("p"), gpu=1))
        self.through(lose_answers)
        self.wait_for_message("p", "cannot bind")
        self.proxy.intercept = lambda each: (
            each.answer(403) if each.command == "POST" and "resourceclaims" in each.path else each.forward()
        )
        self.wait_for_message("p", "the resourceclaim for its extended resources could not be written")
        self.assertEqual(self.all_claims(), [])
        self.assertNotIn("extendedResourceClaimStatus", self.pod("p")["status"])
        self.proxy.intercept = lambda each: each.forward()
        self.wait_until_bound(1)
        self.assertEqual(list(map(devices_in, self.all_claims())), [["a/g0"]])

    def test_a_snapshot_and_extended_resources(self):
        self.publish(EXTENDED, gpus("a", 2), claim("c"))
        self.allocate("c", "a", "g0")
        self.create(node("a"), with_limits(pod("p"), gpu=1))
        snapshot = run("snapshot", "--kubeconfig", self.folder / "admin")[1].encode()
        plan = run("place", "-", "--scheduler-name=stowage", "-ojson", stdin=snapshot)[1]
        self.assertEqual([each["device"] for each in json.loads(plan)["decisions"][0]["devices"]], ["g1"])


if __name__ == "__main__":
    unittest.main()
