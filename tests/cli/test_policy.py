"""Batch policy through the program: its tables, its JSON, stream files and a server."""

import json
import unittest

from program import EXAMPLES, binary_output, listing, node, pod, run
from serving import ServerTest, StdioStream, place, update
from stowage.v1.stream_pb2 import Cause, Error, Reason, Request


def policy(kind, name, **spec):
    return {"apiVersion": "stowage.io/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def queued(name, queue):
    made = pod(name, "1")
    made["metadata"]["labels"] = {"stowage.io/queue": queue}
    return made


class Files(unittest.TestCase):
    def test_the_table_groups_an_array_and_draws_the_tree(self):
        tree = listing(policy("Queue", "night", parent="prod"), policy("Queue", "late", parent="scav"))
        status, out, _ = run("place", EXAMPLES / "policy/gridengine.yaml", "-", "--verify", stdin=tree)
        self.assertEqual(status, 1)
        self.assertIn("  default/alice-4 to alice-99999\n", out)
        self.assertLess(len(out), 2000)
        self.assertRegex(out, "\n\\(all\\) +0 +7 +100,044 .*\n├─ prod .*\n│  └─ night .*\n└─ scav .*\n   └─ late ")

    def test_the_json_reports_each_queue(self):
        report = json.loads(run("place", EXAMPLES / "policy/htcondor.yaml", "-o", "json")[1])
        cpu = {"demand": 20, "used": 5, "entitlement": 4.5, "grant": 5, "borrowed": 0.5}
        self.assertEqual(
            report["queues"][1],
            {"name": "a", "parent": "", "running": 0, "placed": 5, "waiting": 15, "resources": {"cpu": cpu}},
        )
        self.assertNotIn("queues", json.loads(run("place", EXAMPLES / "shop", "-o", "json")[1]))

    def test_a_stream_file_has_the_same_plan_and_report(self):
        empty_quota = listing(policy("Queue", "a", quota={}), node("n"), queued("p", "a"))
        for text in [empty_quota, *(path.read_bytes() for path in (EXAMPLES / "policy").iterdir())]:
            converted = binary_output("convert", "-", stdin=text)
            plans = [binary_output("place", "-", "-o", "proto", stdin=each) for each in (text, converted)]
            self.assertEqual(*plans)


class Server(ServerTest):
    def setUp(self):
        super().setUp()
        self.stream = StdioStream(self.start("--stdio"))
        self.stream.ask(update(node("x"), node("y"), node("z")))

    def test_a_round_robin_goes_on_from_one_request_to_the_next(self):
        self.stream.ask(update(policy("Queue", "q", nodeOrder="RoundRobin")))
        self.stream.decide(place(queued("dry", "q"), dry_run=True))
        self.assertEqual([self.stream.decide(place(queued(f"p{i}", "q")))[0][1] for i in range(4)], list("xyzx"))

    def test_reasons_have_codes_and_the_report_follows_the_decisions(self):
        self.stream.ask('update {changes {queue {metadata {name: "q"} spec {slots_per_node: 1}}}}')
        decisions = self.stream.ask(place(queued("p", "q"), 4)).decisions
        self.assertEqual(list(decisions.reasons[0].causes), [Cause(code=Cause.QUEUE_FULL, resource="q", nodes=3)])
        self.assertEqual(
            [(each.name, each.placed, each.waiting) for each in decisions.queues], [("", 3, 1), ("q", 3, 1)]
        )
        self.stream.ask(update(policy("LimitSet", "s", rules=[{"limit": {"pods": 3}}])))
        self.assertEqual(self.stream.ask(place(pod("other", "1"))).decisions.reasons[0].code, Reason.POLICY)

    def test_a_long_report_spans_chunks(self):
        self.stream.ask(update(*(policy("Queue", f"{i:0200}") for i in range(8000))))
        self.stream.send(place(pod("p", "1")))
        replies = self.stream.answer()
        self.assertGreater(len(replies), 1)
        self.assertEqual(sum(len(each.decisions.queues) for each in replies), 8001)

    def test_a_rejected_place_makes_none_of_its_changes(self):
        for spec, queue, words in (
            ({"parent": "gone"}, "q", "Queue q: spec.parent"),
            ({}, "typo", "Pod shop/p: label"),
        ):
            request = place(queued("p", queue))
            request.place.changes.extend(update(policy("Queue", "q", **spec), node("new")).update.changes)
            reply = self.stream.ask(request)
            self.assertEqual((reply.error.code, reply.revision), (Error.INVALID, 1))
            self.assertIn(words, reply.error.message)
            self.assertEqual(self.stream.ask("status {}").status.nodes, 3)

    def test_a_stored_pod_of_an_unknown_queue_holds_up_no_other(self):
        self.stream.ask(update(policy("Queue", "q"), queued("lost", "typo"), queued("p", "q")))
        self.assertEqual(
            self.stream.decide(Request(place={"with_stored_pods": True})),
            [("shop/lost", 'label stowage.io/queue: there is no Queue "typo".'), ("shop/p", "x")],
        )


if __name__ == "__main__":
    unittest.main()
