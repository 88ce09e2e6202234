"""The what-if commands as a user runs them."""

import json
import unittest

from program import EXAMPLES, binary_output, listing, node, pod, run

SHOP = EXAMPLES / "shop"
CHECKOUT = EXAMPLES / "questions/checkout.yaml"


class Questions(unittest.TestCase):
    def ask(self, status, headline, *arguments, stdin=b""):
        """Checks the table's first line, and returns the JSON."""
        table = run(*arguments, stdin=stdin)
        self.assertEqual((table[0], table[1].splitlines()[0]), (status, headline))
        return json.loads(run(*arguments, "-o", "json", stdin=stdin)[1])

    def test_explain(self):
        headline = "shop/cache-1 would go to large-b, the only node that takes it."
        answer = self.ask(0, headline, "explain", SHOP, "--pod", "shop/cache-1")
        (best,) = answer["feasible"]
        self.assertEqual(best["total"], sum(answer["weights"][name] * each for name, each in best["scores"].items()))
        details = {each["node"]: each["rules"][0]["detail"] for each in answer["refused"]}
        self.assertEqual(details["large-a"], "must keep away from shop/cache-0 in kubernetes.io/hostname=large-a")
        status, _, errors = run("explain", SHOP, "--pod", "nobody")
        self.assertEqual(status, 2)
        self.assertIn("starts with shop/frontend-0", errors)

    def test_explain_a_running_pod(self):
        running = pod("p")
        running["spec"]["nodeName"] = "a"
        headline = "shop/p runs on a. If it were pending now, it would go to b, the best of 2 nodes that take it."
        self.ask(0, headline, "explain", "-", "--pod=p", stdin=listing(node("a", 2), node("b", 9), running))

    def test_capacity(self):
        headline = "There is room for 8 more pods of Deployment shop/checkout. What runs out first: cpu."
        self.assertEqual(self.ask(0, headline, "capacity", SHOP, "--workload", CHECKOUT)["workloads"][0]["pods"], 8)

    def test_size(self):
        template = EXAMPLES / "questions/node.yaml"
        headline = "Add 2 nodes like medium. Then every pending pod fits (19)."
        answer = self.ask(0, headline, "size", SHOP, CHECKOUT, "--node-template", template)
        self.assertLess({each["nodes"]: each["placed"] for each in answer["runs"]}[1], 19)
        headline = "Add 1 node like medium. Then 1 of 2 pending pods fit, and no number would help the other 1."
        answer = self.ask(1, headline, "size", "-", "--node-template", template, stdin=listing(pod("p"), pod("q", 9)))
        self.assertEqual([each["pod"] for each in answer["beyondHelp"]], ["shop/q"])

    def test_compare(self):
        packing = EXAMPLES / "bin-packing.yaml"
        cluster = listing(node("a"), node("b"), pod("s", 2), pod("t", 2), pod("large", 4))
        headline = f"Best is {packing}, with the most pods: 3 pods placed on 2 nodes."
        answer = self.ask(0, headline, "compare", "-", "--config", packing, stdin=cluster)
        self.assertEqual([each["resources"]["cpu"]["allocated"] for each in answer["configs"]], [4, 8])

    def test_drain(self):
        pods = [pod("p", 3), pod("q", 3)]
        for each in pods:
            each["spec"]["nodeName"] = "a"
        cluster = listing(node("a", 8), node("b"), *pods)
        answer = self.ask(
            1, "Draining a moves 2 pods: 1 placed again, 1 stranded.", "place", "-", "--drain=a", stdin=cluster
        )
        self.assertEqual(answer["drain"]["moves"][0], {"pod": "shop/p", "from": "a", "to": "b"})
        self.assertEqual(run("place", "-", "--drain=zone=none", stdin=cluster)[0], 2)

    def test_admission_holds_through_a_stream_file(self):
        converted = binary_output("convert", EXAMPLES / "admission.yaml")
        for arguments, stdin in ((EXAMPLES / "admission.yaml", b""), ("-", converted)):
            self.assertIn("Placed 2 of 3", run("place", arguments, stdin=stdin)[1])


if __name__ == "__main__":
    unittest.main()
