"""Fractions of GPUs, in each scheme's own words and through each command."""

import csv
import json
import subprocess
import sys
import unittest

from program import EXAMPLES, ROOT, STOWAGE, binary_output, listing, node, pod, run, temporary_listing

FGD = "alibabacloud.com/"
IN_USE = "had too few GPUs with room for the pod"
NO_SUCH = "had too few GPUs of the pod's model or size"


def gpu_node(name, gpus=2, cpu=32, labels=None, resource="nvidia.com/gpu"):
    made = node(name, cpu)
    made["metadata"]["labels"] = labels or {}
    made["status"]["allocatable"][resource] = gpus
    return made


def registered(name, key, text, resource="nvidia.com/gpu"):
    made = gpu_node(name, 20, resource=resource)
    made["metadata"]["annotations"] = {key: text}
    return made


def hami_node(name, *changes):
    card = {"count": 10, "devmem": 16000, "devcore": 100, "type": "NVIDIA-Tesla T4", "health": True}
    cards = [{**card, "id": f"GPU-{number}", **change} for number, change in enumerate(changes)]
    return registered(name, "hami.io/node-nvidia-register", json.dumps(cards))


def gpu_pod(name, annotations=None, limits=None, labels=None, cpu=0, **spec):
    made = pod(name, cpu)
    made["metadata"].update(annotations=annotations or {}, labels=labels or {})
    made["spec"]["containers"][0]["resources"]["limits"] = limits or {}
    made["spec"].update(spec)
    return made


def kai(name, fraction, group=None, **rest):
    return gpu_pod(name, {"gpu-fraction": str(fraction)}, labels=group and {"runai-gpu-group": group}, **rest)


def whole(name, gpus=1, **rest):
    return gpu_pod(name, limits={"nvidia.com/gpu": gpus}, **rest)


def hami(name, annotations=None, **limits):
    asked = {f"nvidia.com/{key.replace('_', '-')}": value for key, value in {"gpu": 1, **limits}.items()}
    return gpu_pod(name, annotations, asked)


def simulated(name, milli, count=1, **more):
    asked = {"gpu-milli": milli, "gpu-count": count, **{key.replace("_", "-"): value for key, value in more.items()}}
    return gpu_pod(name, {FGD + key: str(value) for key, value in asked.items()})


def on(node_name, made):
    made["spec"]["nodeName"] = node_name
    return made


def deployment(name, replicas, template):
    metadata = {**template["metadata"], "labels": {"app": name}}
    spec = {"replicas": replicas, "template": {"metadata": metadata, "spec": template["spec"]}}
    spec["selector"] = {"matchLabels": {"app": name}}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "namespace": "shop"},
        "spec": spec,
    }


def owned_by(workload, made):
    owner = {
        "apiVersion": "apps/v1",
        "kind": workload["kind"],
        "name": workload["metadata"]["name"],
        "controller": True,
    }
    made["metadata"]["ownerReferences"] = [owner]
    made["metadata"]["labels"]["app"] = owner["name"]
    return made


class SharingTest(unittest.TestCase):
    def answer(self, command, objects, *flags):
        status, out, err = run(command, "-", "-ojson", *flags, stdin=listing(*objects))
        self.assertIn(status, (0, 1), err)
        return json.loads(out)

    def plan(self, objects, *flags):
        plan = self.answer("place", objects, "--verify", *flags)
        self.assertEqual(plan["decisions"], self.answer("place", objects, "--backend=reference", *flags)["decisions"])
        return plan

    def cards(self, objects, *flags):
        """For each pod its node and cards, or the end of its reason."""
        return [
            " ".join(map(str, [each["node"], *each.get("gpus", [])]))
            if each.get("node")
            else each["reason"].split("node(s) ")[-1].rstrip(".")
            for each in self.plan(objects, *flags)["decisions"]
        ]


class Schemes(SharingTest):
    def test_eight_gpus_hold_sixteen_halves(self):
        cards = self.cards([gpu_node("a", 8), *(kai(f"p{i}", 0.5) for i in range(40))])
        self.assertEqual(cards, [f"a {i // 2}" for i in range(16)] + [IN_USE] * 24)

    def test_a_fraction_fits_on_one_card(self):
        running = [on("a", kai("x", 0.5, "first")), on("a", kai("y", 0.5, "second"))]
        self.assertEqual(self.cards([gpu_node("a"), *running, kai("p", 0.6), kai("q", 0.5)]), [IN_USE, "a 0"])

    def test_whole_gpus_and_fractions_keep_out_of_each_others_way(self):
        pods = [whole("w1"), kai("p", 0.1), whole("w2", 2), kai("q", 0.95), kai("r", 0.95)]
        self.assertEqual(self.cards([gpu_node("a", 3), *pods]), ["a", "a 0", IN_USE, "a 1", IN_USE])

    def test_kai_memory_groups_and_reservations(self):
        nodes = [gpu_node("a", 3, labels={"nvidia.com/gpu.memory": "15360"})]
        running = [on("a", kai("x", 0.5, "g")), on("a", whole("reservation", labels={"runai-gpu-group": "g"}))]
        pods = [
            gpu_pod("too-large", {"gpu-memory": "15301"}),
            gpu_pod("rest", {"gpu-memory": "7650"}),
            gpu_pod("pair", {"gpu-fraction": "0.5", "gpu-fraction-num-devices": "2"}, schedulerName="kai-scheduler"),
        ]
        self.assertEqual(self.cards(nodes + running + pods), [NO_SUCH, "a 0", "a 1 2"])

    def test_hami_memory_cores_slots_and_health(self):
        def place(cards, *pods):
            return self.cards([hami_node("a", *cards), *pods])

        small = [hami(name, gpumem=1000) for name in "pqr"]
        self.assertEqual(place([{"count": 2}, {"health": False}], *small), ["a 0", "a 0", IN_USE])
        self.assertEqual(place([{}, {}], small[0], whole("all"), whole("more")), ["a 0", "a 1", IN_USE])
        self.assertEqual(place([{}, {}], small[0], hami("alone", gpumem=1, gpucores=100, priority=1)), ["a 0", "a 1"])
        busy = [hami(name, gpumem_percentage=10, gpucores=50) for name in "xy"]
        self.assertEqual(place([{}], *busy, small[0]), ["a 0", "a 0", IN_USE])

    def test_hami_models_ids_and_containers(self):
        both = hami("both", {"nvidia.com/use-gputype": "t4"}, gpumem=9000)
        both["spec"]["containers"] *= 2
        pods = [
            hami("model", {"nvidia.com/use-gputype": "h100, a100"}, gpumem=1),
            hami("id", {"nvidia.com/use-gpuuuid": "GPU-2"}, gpumem=1),
            hami("neither", {"nvidia.com/nouse-gputype": "nvidia"}),
            both,
        ]
        cards = self.cards([hami_node("a", {}, {"type": "NVIDIA-A100"}, {}), *pods])
        self.assertEqual(cards, ["a 1", "a 2", NO_SUCH, "a 2 0"])

    def test_the_older_register_and_running_pods(self):
        text = "A,10,16000,100,NVIDIA-T4,0,true:B,10,16000,100,NVIDIA-T4,0,true:"
        running = on("a", hami("x", {"hami.io/vgpu-devices-allocated": ";B,NVIDIA,12000,0:;"}, gpumem=12000))
        objects = [registered("a", "hami.io/node-nvidia-register", text), running]
        self.assertEqual(self.cards([*objects, hami("p", gpumem=5000), hami("q", gpumem=4000)]), ["a 0", "a 1"])

    def test_volcano(self):
        def asking(name, memory, annotations=None):
            limits = {"volcano.sh/vgpu-number": 1, "volcano.sh/vgpu-memory": memory}
            return gpu_pod(name, annotations, limits, schedulerName="volcano")

        text = "A,10,16000,NVIDIA-T4,true,hami-core:B,10,16000,NVIDIA-T4,true,hami-core:"
        objects = [
            registered("a", "volcano.sh/node-vgpu-register", text, "volcano.sh/vgpu-number"),
            on("a", asking("x", 9000, {"volcano.sh/vgpu-ids-new": "B,NVIDIA,9000,0:"})),
            *(asking(name, memory) for name, memory in (("p", 9000), ("q", 8000), ("r", 6000))),
        ]
        self.assertEqual(self.cards(objects), ["a 0", IN_USE, "a 0"])

    def test_the_simulator(self):
        nodes = [gpu_node("a", 4, labels={FGD + "gpu-card-model": "T4"}, resource=FGD + "gpu-count")]
        running = on("a", simulated("x", 1000, 2, gpu_index="0-2"))
        pods = [simulated("p", 300, gpu_card_model="T|V100"), simulated("q", 1000, 2, gpu_card_model="V100|T4")]
        self.assertEqual(self.cards([*nodes, running, *pods, simulated("r", 0, 0)]), [NO_SUCH, "a 1 3", "a"])
        bindings = json.loads(run("place", "-", "-obindings", stdin=listing(*nodes, running, *pods))[1])
        self.assertEqual(bindings["items"][0]["metadata"]["annotations"], {FGD + "gpu-index": "1-3"})

    def test_bad_values_are_refused_by_field(self):
        cases = [
            *((kai("p", value), "gpu-fraction") for value in ("half", "0", "1.5", "nan", "-0.5", "0,5")),
            (gpu_pod("p", {"gpu-memory": "4Gi"}), "gpu-memory"),
            (simulated("p", 500, 2), "gpu-milli"),
            (on("a", simulated("p", 500, gpu_index="x")), "gpu-index"),
            (on("a", hami("p", {"hami.io/vgpu-devices-allocated": "A,NVIDIA"})), "vgpu-devices-allocated"),
            *((registered("p", "hami.io/node-nvidia-register", text), "register") for text in ("[{", "[1]", "A,1")),
            (hami_node("p", {"devmem": -1}), "register"),
            (hami_node("p", *[{}] * 65), "limit of 64"),
        ]
        for made, words in cases:
            status, _, err = run("place", "-", stdin=listing(made))
            self.assertEqual(status, 2, made)
            self.assertIn(words, err)

    def test_what_is_guessed_or_not_modelled_is_said(self):
        listed = gpu_node("a")
        listed["status"]["allocatable"]["nvidia.com/gpumem"] = 5
        for objects, words in (
            ([gpu_node("a"), on("a", kai("x", 0.5))], "do not say which they have"),
            ([hami_node("a", {"mode": "mig"})], "MIG mode"),
            ([gpu_node("a"), kai("p", 0.5, limits={"nvidia.com/gpu": 1})], "only the share is put on a card"),
            ([gpu_node("a", 65), kai("p", 0.5)], "only the first 64 GPUs"),
            ([listed, hami("p", gpumem=1)], "lack the annotation that registers"),
        ):
            status, _, err = run("place", "-", "--strict", stdin=listing(*objects))
            self.assertEqual(status, 2)
            self.assertIn(words, err)


class Policies(SharingTest):
    def test_each_picks_its_own_node_and_card(self):
        objects = [gpu_node("a"), gpu_node("b"), *(kai(name, 0.3, cpu=1) for name in "pqr")]
        self.assertEqual(self.cards(objects), ["a 0", "b 0", "a 0"])
        self.assertEqual(self.cards(objects, "--gpu-policy=best-fit"), ["a 0", "a 0", "a 0"])
        self.assertEqual(self.cards(objects, "--gpu-policy=spread"), ["a 0", "b 0", "a 1"])

    def test_fgd_leaves_room_that_typical_pods_can_use(self):
        running = [on("a", kai("x", 0.5, "first")), on("a", kai("y", 0.3, "second"))]
        objects = [gpu_node("a"), *running, kai("small", 0.2), kai("p", 0.5), kai("q", 0.5)]
        self.assertEqual(self.cards(objects, "--gpu-policy=best-fit"), ["a 0", "a 1", IN_USE])
        self.assertEqual(self.cards(objects, "--gpu-policy=fgd"), ["a 1", "a 0", "a 1"])

    def test_fgd_keeps_cpu_for_free_gpus(self):
        objects = [gpu_node("a", 1, cpu=4), node("b"), pod("plain", 4), whole("train", cpu=4)]
        self.assertEqual(self.cards(objects, "--gpu-policy=fgd"), ["b", "a"])

    def test_the_example_and_its_fragments(self):
        example = EXAMPLES / "gpu-sharing.yaml"
        summary = json.loads(run("place", example, "-ojson")[1])["summary"]
        self.assertEqual(summary["gpus"], {"total": 2, "allocated": 1.45, "free": 0.55, "fragmented": 0.15})
        rows = csv.DictReader(run("place", example, "-ocsv")[1].splitlines())
        self.assertEqual([row["gpus"] for row in rows], ["0", "1", "", "0"])
        self.assertIn(run("place", example)[1].splitlines()[-1], (ROOT / "docs/gpu-sharing.md").read_text())

    def test_the_benchmark_on_a_trace_of_two_nodes(self):
        folder = temporary_listing(
            self,
        ).parent
        nodes = "sn,cpu_milli,memory_mib,gpu,model\na,8000,64,1,T4\nb,8000,64,1,T4\n"
        (folder / "openb_node_list_gpu_node.csv").write_text(nodes)
        (folder / "openb_pod_list_tiny.csv").write_text("name,cpu_milli,memory_mib,num_gpu,gpu_milli\np,1,1,1,400\n")
        command = [sys.executable, ROOT / "bench/openb.py", folder, f"--stowage={STOWAGE}", "--lists=tiny", "--seeds=1"]
        self.assertIn("| `tiny` | `fgd` | 6 | 80.00 |", subprocess.check_output(command, text=True))


class OtherFeatures(SharingTest):
    def test_preemption_clears_one_card(self):
        running = [on("a", kai(name, part, group)) for name, part, group in (("x", 0.3, "g"), ("y", 0.7, "h"))]
        running.append(on("a", kai("z", 0.6, "g", priority=9)))
        (decision,) = self.plan([gpu_node("a"), *running, kai("p", 0.5, priority=5)])["decisions"]
        self.assertEqual((decision["victims"], decision["gpus"]), (["shop/y"], [1]))

    def test_a_gang_that_fails_gives_its_cards_back(self):
        metadata = {"name": "team", "namespace": "shop"}
        group = {"apiVersion": "scheduling.x-k8s.io/v1alpha1", "kind": "PodGroup", "metadata": metadata}
        label = {"scheduling.x-k8s.io/pod-group": "team"}
        members = [gpu_pod(name, {"gpu-fraction": "0.6"}, labels=label) for name in "xyz"]
        cards = self.cards([gpu_node("a"), {**group, "spec": {"minMember": 3}}, *members, kai("p", 0.9)])
        self.assertEqual(cards[3], "a 0")

    def test_optimize_packs_cards(self):
        objects = [gpu_node(name, 1) for name in "abcd"] + [kai(name, 0.5, cpu=1) for name in "pqrs"]
        report = self.answer("place", objects, "--optimize=nodes", "--verify")["summary"]["optimization"]
        self.assertEqual((report["default"], report["optimized"]), (4, 2))

    def test_explain(self):
        objects = [gpu_node("a"), kai("x", 0.5), kai("y", 0.7), kai("p", 0.6)]
        (refused,) = self.answer("explain", objects, "--pod=p")["refused"]
        self.assertIn("needs 60% of one GPU; its GPUs have 50%, 30% free", json.dumps(refused))
        placed = self.answer("explain", objects, "--pod=y", "--gpu-policy=fgd")
        self.assertEqual((placed["gpus"], placed["weights"]), ([1], {"fgd": 1}))

    def test_capacity_and_size(self):
        objects = [gpu_node("a"), on("a", kai("x", 0.5, "g"))]
        self.assertEqual(
            self.answer("capacity", objects, "--workload", temporary_listing(self, kai("p", 0.3)))["copies"], 4
        )
        for shape, template in ((gpu_node("a"), kai("p", 0.6)), (hami_node("a", {}, {}), hami("p", gpumem=9000))):
            answer = self.answer(
                "size", [deployment("web", 5, template)], "--node-template", temporary_listing(self, shape)
            )
            self.assertEqual(answer["nodes"], 3)

    def test_the_cheapest_mix(self):
        shapes = temporary_listing(self, node("plain"), gpu_node("small", 1, cpu=8), gpu_node("large", 4, cpu=16))
        flags = ["--node-template", shapes, "--minimize=nodes"]
        self.assertEqual(self.answer("size", [deployment("web", 16, kai("p", 0.5))], *flags)["nodes"], 2)

    def running_web(self, gpus_of_b):
        web = {**deployment("web", 2, kai("p", 0.6)), "kind": "ReplicaSet"}
        pods = [owned_by(web, on("a", kai(f"web-{group}", 0.6, group))) for group in "gh"]
        return [gpu_node("a"), gpu_node("b", gpus_of_b), web, *pods]

    def test_drain_and_survive(self):
        self.assertEqual(self.cards(self.running_web(1), "--drain=a"), ["b 0", IN_USE])
        for gpus, expected in ((1, 1), (2, 0)):
            status, _, err = run("survive", "-", "--each=node", "--verify", stdin=listing(*self.running_web(gpus)))
            self.assertEqual(status, expected, err)

    def test_check(self):
        for replicas, expected in ((2, 0), (3, 1)):
            release = temporary_listing(self, deployment("web", replicas, kai("p", 0.6)))
            status, _, err = run("check", "-", "--apply", release, "--verify", stdin=listing(gpu_node("a")))
            self.assertEqual(status, expected, err)

    def test_simulate_remembers_cards(self):
        def job(name, fraction, arrival, duration):
            times = {"stowage.io/arrival": f"{arrival}s", "stowage.io/duration": f"{duration}s"}
            return gpu_pod(name, {"gpu-fraction": str(fraction), **times})

        trace = temporary_listing(
            self, job("p", 0.5, 0, 10), job("q", 0.5, 1, 100), job("r", 0.5, 2, 50), job("s", 0.6, 20, 1)
        )
        for backend in ("cpu", "reference"):
            answer = self.answer("simulate", [gpu_node("a")], "--trace", trace, f"--backend={backend}")
            self.assertEqual([each["start"] for each in answer["jobs"]], [0, 1, 2, 52])

    def test_simulate_starts_from_the_cards_of_running_pods(self):
        times = {"stowage.io/arrival": "0s", "stowage.io/duration": "1s"}
        trace = temporary_listing(self, gpu_pod("p", {"gpu-fraction": "0.6", **times}))
        for cards, status in (("00", 0), ("01", 1)):
            running = [on("a", simulated(name, 500, gpu_index=card)) for name, card in zip("xy", cards, strict=True)]
            self.assertEqual(run("simulate", "-", "--trace", trace, stdin=listing(gpu_node("a"), *running))[0], status)

    def test_a_stream_file_keeps_the_annotations(self):
        running = on("a", hami("x", {"hami.io/vgpu-devices-allocated": "GPU-1,NVIDIA,9000,0:;"}, gpumem=9000))
        stream = binary_output("convert", "-", stdin=listing(hami_node("a", {}, {}), running, kai("p", 0.4)))
        self.assertEqual(json.loads(run("place", "-", "-ojson", stdin=stream)[1])["decisions"][0]["gpus"], [1])


if __name__ == "__main__":
    unittest.main()
