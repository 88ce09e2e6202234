"""`size --minimize`: catalogs, prices and NodePools."""

import json
import tempfile
import unittest
from collections import Counter
from pathlib import Path
from typing import Any

from program import EXAMPLES, ROOT, binary_output, listing, node, pod, run

Json = dict[str, Any]
FAULT = ROOT / "tests/faults/size-mix"
ZONE = "topology.kubernetes.io/zone"
TYPES = "InstanceType,vCPUs,MemoryGiB,Price,SpotPrice\nsmall,2,8,1.5,0.5\nlarge,8,32,4.25,2\n"


def pods(count: int, cpu: float = 1, **spec: object) -> list[Json]:
    made: list[Json] = [pod(f"p{cpu}-{number}", cpu) for number in range(count)]
    for each in made:
        each["spec"].update(spec)
    return made


def pool(name: str, *requirements: tuple[str, str, list[str]], **spec: object) -> Json:
    rules = [{"key": key, "operator": operator, "values": values} for key, operator, values in requirements]
    spec["template"] = {"spec": {"requirements": rules, "taints": spec.pop("taints", [])}}
    return {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": name}, "spec": spec}


def counts(answer: Json, field: str = "type") -> Counter[str]:
    return Counter(each[field] for each in answer["add"] for _ in range(each["count"]))


class Case(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def file(self, name: str, content: str | bytes) -> Path:
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return self.folder / name

    def size(self, objects: list[Json], *flags: object, catalog: str | bytes = TYPES) -> tuple[int, str, str]:
        path = self.file("types.csv", catalog)
        done: tuple[int, str, str] = run(
            "size", "-", "--minimize=cost", "--catalog", path, *flags, stdin=listing(*objects)
        )
        return done

    def answer(self, objects: list[Json], *flags: object, catalog: str | bytes = TYPES, status: int = 0) -> Json:
        code, out, err = self.size(objects, "-ojson", *flags, catalog=catalog)
        self.assertEqual(code, status, out + err)
        answer: Json = json.loads(out)
        return answer


class Templates(Case):
    def ask(self, *flags: object) -> Json:
        code, out, err = run(
            "size", FAULT / "cluster.yaml", "--node-template", FAULT / "templates.yaml", "-ojson", *flags
        )
        self.assertEqual(code, 0, err)
        answer: Json = json.loads(out)
        return answer

    def test_plain_size_takes_them_in_turn_and_counts_them(self) -> None:
        answer = self.ask()
        self.assertEqual((answer["nodes"], counts(answer)), (14, {"small": 5, "big": 5, "gpu": 4}))

    def test_six_nodes_suffice(self) -> None:
        answer = self.ask("--minimize=nodes")
        self.assertEqual((counts(answer), answer["bound"], answer["isBest"]), ({"big": 5, "gpu": 1}, 6, True))

    def test_without_prices_a_node_costs_its_cpu(self) -> None:
        self.assertEqual(self.ask("--minimize=cost")["cost"], 5 * 64 + 48)

    def test_prices_change_the_mix(self) -> None:
        prices = self.file("prices.csv", "InstanceType,Price\nsmall,1\nbig,22\ngpu,40\n")
        answer = self.ask("--minimize=cost", "--prices", prices)
        self.assertEqual((counts(answer), answer["cost"]), ({"small": 100, "gpu": 1}, 140))

    def test_a_template_without_a_price_is_named(self) -> None:
        prices = self.file("prices.csv", "InstanceType,Price\nsmall,1\ngpu,40\n")
        flags = ["--node-template", FAULT / "templates.yaml", "--minimize=cost", "--prices", prices]
        code, _, err = run("size", FAULT / "cluster.yaml", *flags)
        self.assertEqual(code, 2)
        self.assertRegex(err, "prices.csv: has no price for .big.")

    def test_flags_that_would_do_nothing_are_refused(self) -> None:
        for flags, words in ([], "--node-template is required"), (["--catalog=x"], "requires --minimize"):
            code, _, err = run("size", FAULT / "cluster.yaml", *flags)
            self.assertEqual(code, 2)
            self.assertIn(words, err)

    def test_optimize_nodes_points_to_consolidate(self) -> None:
        _, out, _ = run("place", "-", "--optimize=nodes", stdin=listing(node("n"), pod("p")))
        self.assertIn("moves no running pod; `stowage consolidate`", out)


class Catalogs(Case):
    def test_the_manual_shows_what_the_example_gives(self) -> None:
        flags = ["--minimize=cost", "--catalog", EXAMPLES / "cost/catalog.csv", "--reserved=cpu=100m,memory=8%"]
        code, out, _ = run("size", EXAMPLES / "cost/workloads.yaml", *flags)
        self.assertEqual(code, 0)
        self.assertIn(out.splitlines()[0], (ROOT / "docs/cost.md").read_text())

    def test_the_cheapest_mix_has_both_sizes(self) -> None:
        answer = self.answer(pods(10))
        self.assertEqual((counts(answer), answer["cost"], answer["isBest"]), ({"small": 1, "large": 1}, 5.75, True))
        self.assertAlmostEqual(answer["bound"], 10 * 4.25 / 8, 3)

    def test_room_on_the_clusters_own_nodes_is_used(self) -> None:
        self.assertEqual(counts(self.answer([node("own", 8), *pods(10)])), {"small": 1})
        self.assertEqual(self.answer([node("own", 10), *pods(10)])["add"], [])

    def test_reserved_resources_and_limits_on_pods_count(self) -> None:
        self.assertEqual(counts(self.answer(pods(8), "--reserved=cpu=1%")), {"small": 1, "large": 1})
        self.assertEqual(counts(self.answer(pods(8, 0.1), "--default-capacity=pods=3")), {"small": 3})

    def test_spot_needs_asking_for(self) -> None:
        self.assertEqual(self.answer(pods(2))["cost"], 1.5)
        self.assertEqual(self.answer(pods(2), "--spot")["cost"], 0.5)
        self.assertEqual(
            self.answer([*pods(2), pool("p", ("karpenter.sh/capacity-type", "In", ["spot"]))])["cost"], 0.5
        )

    def test_a_pod_that_fits_no_type_is_named_and_the_others_get_nodes(self) -> None:
        answer = self.answer([*pods(2), *pods(1, 9)], status=1)
        self.assertEqual((counts(answer), answer["beyondHelp"][0]["pod"]), ({"small": 1}, "shop/p9-0"))
        self.assertIn("Insufficient cpu", answer["beyondHelp"][0]["reason"])

    def test_regions_and_zones(self) -> None:
        catalog = "InstanceType,vCPUs,MemoryGiB,Price,Region,AvailabilityZone\n"
        catalog += "m,2,8,3,east,east-a\nm,2,8,2,east,east-b\nm,2,8,1,west,west-a\n"
        self.assertIn("choose one with --region", self.size(pods(1), catalog=catalog)[2])
        objects = [*pods(1, 2, nodeSelector={ZONE: "east-a"}), *pods(1, 1.5)]
        answer = self.answer(objects, "--region=east", "--trials=4", catalog=catalog)
        self.assertEqual(answer["placed"], 2)
        self.assertLessEqual({*counts(answer, "zone")}, {"east-a", "east-b"})
        self.assertEqual(counts(self.answer(pods(1), "--region=east", catalog=catalog), "zone"), {"east-b": 1})

    def test_what_spreadsheets_save_gives_the_same_answer(self) -> None:
        expected = self.answer(pods(10))["add"]
        for name, text in {
            "mark and CRLF": "\ufeff" + TYPES.replace("\n", "\r\n"),
            "CR": TYPES.replace("\n", "\r"),
            "semicolons and decimal commas": "sep=;\n" + TYPES.replace(",", ";").replace(".", ","),
            "tabs": TYPES.replace(",", "\t"),
            "title and empty rows": '"Prices" of May,,\n,,\n' + TYPES + ",,,,\n\n",
            "other headings": 'Instance type,CPU,Memory,"Price\n(EUR/h)"\n'
            'small\u00a0,2,8 GiB,"1,50 €"\nlarge,8,32,"4,25 €"',
        }.items():
            with self.subTest(name):
                self.assertEqual(self.answer(pods(10), catalog=text)["add"], expected)

    def test_a_fault_is_named_with_its_line(self) -> None:
        header = "InstanceType,vCPUs,MemoryGiB,Price\n"
        cases: list[tuple[str | bytes, str]] = [
            (header + "m,2,8,free\n", "types.csv:2: price: .free. is not a number"),
            (header + "m,2,8,-1\n", "types.csv:2: price: .-1. is not a number"),
            (header + "m,0,8,1\n", "types.csv:2: vcpus: .0. must be above 0"),
            (header + "m,2,8,1,5\n", "types.csv:2: has 5 cells"),
            (header + 'm,2,8,"1,234"\n', "types.csv:2: .* may have decimals or thousands"),
            (header + "m,2,8,1\nm,2,8,2\n", "types.csv:3: .* is also on line 2"),
            ("InstanceType,Price\nm,1\n", "types.csv:1: the header has no column vCPUs"),
            (header, "has no row"),
            (TYPES.encode("utf-16"), "is not text in UTF-8"),
        ]
        for text, words in cases:
            with self.subTest(words):
                code, _, err = self.size(pods(1), catalog=text)
                self.assertEqual(code, 2)
                self.assertRegex(err, words)


class NodePools(Case):
    def test_requirements_choose_types_and_give_labels(self) -> None:
        only_small = pool("p", ("node.kubernetes.io/instance-type", "NotIn", ["large"]), ("team", "In", ["x", "y"]))
        answer = self.answer([only_small, *pods(8, nodeSelector={"team": "y"})])
        self.assertEqual((counts(answer), counts(answer, "nodePool")), ({"small": 4}, {"p": 4}))

    def test_the_labels_of_aws_come_from_the_names(self) -> None:
        catalog = "InstanceType,vCPUs,MemoryGiB,Price\nm4.large,2,8,1\nm6g.large,2,8,2\nm6i.large,2,8,3\n"
        rules = ("karpenter.k8s.aws/instance-generation", "Gte", ["6"]), ("kubernetes.io/arch", "In", ["amd64"])
        self.assertEqual(counts(self.answer([pool("p", *rules), *pods(1)], catalog=catalog)), {"m6i.large": 1})

    def test_taints_keep_pods_out(self) -> None:
        tainted = pool("a", taints=[{"key": "k", "effect": "NoSchedule"}])
        self.assertEqual(counts(self.answer([tainted, pool("b"), *pods(2)]), "nodePool"), {"b": 1})

    def test_limits_count_the_pools_own_nodes(self) -> None:
        own = node("own", 2)
        own["metadata"]["labels"] = {"karpenter.sh/nodepool": "p"}
        answer = self.answer([pool("p", limits={"cpu": 9}), own, *pods(10)], status=1)
        self.assertEqual((counts(answer), answer["placed"]), ({"small": 3}, 8))
        self.assertIn(["p cpu"], [each["subjects"] for each in answer["warnings"]])

    def test_the_heavier_pool_goes_first_even_if_it_is_dearer(self) -> None:
        small = ("node.kubernetes.io/instance-type", "In", ["small"])
        heavy = pool("heavy", small, weight=9)
        self.assertEqual(counts(self.answer([heavy, pool("light"), *pods(8)]), "nodePool"), {"heavy": 4})
        heavy["spec"]["limits"] = {"cpu": 4}
        self.assertEqual(counts(self.answer([heavy, pool("light"), *pods(12)]), "nodePool"), {"heavy": 2, "light": 1})

    def test_a_requirement_that_cannot_be_checked_fails_strict(self) -> None:
        code, _, err = self.size(
            [pool("p", ("karpenter.k8s.aws/instance-hypervisor", "In", ["nitro"])), *pods(1)], "--strict"
        )
        self.assertEqual(code, 2)
        self.assertIn("p karpenter.k8s.aws/instance-hypervisor", err)

    def test_a_stream_file_keeps_them(self) -> None:
        objects = [pool("p", (ZONE, "In", ["a"]), limits={"cpu": 6}, weight=3), *pods(6)]
        stream = self.file("cluster.pb", binary_output("convert", "-", stdin=listing(*objects)))
        expected = self.answer(objects)
        self.assertEqual(counts(expected), {"small": 3})
        _, out, _ = run("size", stream, "--minimize=cost", "--catalog", self.folder / "types.csv", "-ojson")
        self.assertEqual(json.loads(out)["add"], expected["add"])


if __name__ == "__main__":
    unittest.main()
