"""The messages, through a real server on each transport."""

import io
import json
import unittest

import grpc
from program import binary_output, node, pod, read_text, recordings, run
from serving import ServerTest, StdioStream, as_bytes, framed, outcomes, place, read_frame, update
from stowage.v1.stream_pb2 import Cause, Error, Reason, Request

NO_ROOM = "0/2 nodes are available: 2 Insufficient cpu."
PAST_THE_LIMIT = Request(update={"changes": [{"kubernetes_json": " " * (64 << 20)}]})
RESET = "update {changes {reset {}}}"


class Protocol:
    def setUp(self):
        super().setUp()
        self.stream = self.open()
        self.assertEqual(self.stream.ask(update(node("a"), node("b"))).revision, 1)

    def test_a_pod_keeps_its_card_until_it_goes(self):
        def share(name):
            made = pod(name, "0")
            made["metadata"]["annotations"] = {"gpu-fraction": "0.6"}
            return made

        def cards_of(name):
            return list(self.stream.ask(place(share(name))).decisions.decisions[0].gpus)

        with_gpus = node("a")
        with_gpus["status"]["allocatable"]["nvidia.com/gpu"] = 2
        self.stream.ask(update(with_gpus))
        self.assertEqual([cards_of(name) for name in "pqr"], [[0], [1], []])
        confirmed = share("q")
        confirmed["spec"]["nodeName"] = "a"
        self.stream.ask(update(confirmed))
        self.stream.ask(Request(release={"pods": ["shop/p"]}))
        self.assertEqual(cards_of("r"), [0])

    def test_recordings_as_messages(self):
        for cluster, flags, expected in recordings(self):
            with self.subTest(cluster.parent.name):
                file = io.BytesIO(binary_output("convert", cluster, *flags))
                *updates, last = iter(lambda file=file: read_frame(file), None)
                for request in (RESET, *updates):
                    self.assertEqual(self.stream.ask(request).error.message, "")
                self.assertEqual(self.stream.decide(last), expected)

    def test_recordings_as_kubernetes_json(self):
        cases = [
            (cluster, expected)
            for cluster, flags, expected in recordings(self)
            if ".json" in cluster.name and not flags
        ]
        self.assertGreaterEqual(len(cases), 3)
        for cluster, expected in cases:
            with self.subTest(cluster.parent.name):
                self.stream.ask(Request(update={"changes": [{"reset": {}}, {"kubernetes_json": read_text(cluster)}]}))
                self.assertEqual(
                    self.stream.decide(
                        "place {with_stored_pods: true with_missing_replicas: true with_preemption: true}"
                    ),
                    expected,
                )

    def test_a_class_and_a_count_with_reasons_as_codes(self):
        request = place(pod("web", "3"), 3)
        request.id = 41
        reply = self.stream.ask(request)
        self.assertEqual((reply.id, reply.revision), (41, 2))
        self.assertEqual(outcomes([reply]), [("shop/web-0", "a"), ("shop/web-1", "b"), ("shop/web-2", NO_ROOM)])
        cause = Cause(code=Cause.INSUFFICIENT, resource="cpu", nodes=2)
        self.assertEqual(
            list(reply.decisions.reasons), [Reason(code=Reason.NO_FEASIBLE_NODE, text=NO_ROOM, causes=[cause])]
        )

    def test_a_dry_run_and_a_ranking_leave_no_trace(self):
        before = self.stream.ask("status {}")
        self.assertEqual(len(self.stream.decide(place(pod("web", "3"), 2, dry_run=True))), 2)
        ranking = self.stream.ask(Request(rank={"kubernetes_json": json.dumps(pod("web", 3)), "best": 5})).ranking
        self.assertEqual(([each.node for each in ranking.best], ranking.feasible_nodes), (["a", "b"], 2))
        self.assertEqual(self.stream.ask("status {}"), before)

    def test_placements_are_confirmed_released_or_listed(self):
        request = Request(place={"pods": [{"kubernetes_json": json.dumps(pod("any", 2)), "names": ["x", "y", "z"]}]})
        self.assertEqual(self.stream.decide(request), [("shop/x", "a"), ("shop/y", "b"), ("shop/z", "a")])
        self.assertTrue(all(each.placed_before for each in self.stream.ask(request).decisions.decisions))
        bound = pod("x", 2)
        bound["spec"]["nodeName"] = "a"
        self.stream.ask(update(bound))
        reply = self.stream.ask('release {pods: ["shop/x", "shop/y"]}')
        self.assertEqual((reply.released.count, list(reply.warnings[0].subjects)), (1, ["shop/x"]))
        self.assertEqual(self.stream.decide("list_unconfirmed {}"), [("shop/z", "a")])
        self.assertEqual(self.stream.decide(place(pod("big", "4"))), [("shop/big", "b")])

    def test_preemption_must_be_asked_for_and_its_victims_are_not_forgotten(self):
        self.stream.decide(place(pod("low", "3"), 2))
        urgent = pod("urgent", "2")
        urgent["spec"]["priority"] = 5
        reply = self.stream.ask(place(urgent))
        self.assertEqual(outcomes([reply]), [("shop/urgent", NO_ROOM)])
        self.assertIn("preemption is not applied", reply.warnings[0].message)
        for request in (
            *(place(urgent, with_preemption=True, dry_run=dry) for dry in (True, False, False)),
            "list_unconfirmed {}",
        ):
            decision = self.stream.ask(request).decisions.decisions[-1]
            self.assertEqual((decision.node, list(decision.victims)), ("a", ["shop/low-0"]))
        self.assertEqual(self.stream.ask("status {}").status.bound_pods, 2)
        top = pod("top", "4")
        top["spec"] |= {
            "priority": 9,
            "affinity": {
                "nodeAffinity": {
                    "requiredDuringSchedulingIgnoredDuringExecution": {
                        "nodeSelectorTerms": [
                            {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["a"]}]}
                        ]
                    }
                }
            },
        }
        self.stream.ask(place(top, with_preemption=True))
        self.assertEqual(
            self.stream.ask("list_unconfirmed {}").decisions.decisions[-1].victims, ["shop/low-0", "shop/urgent"]
        )

    def test_a_volume_stays_taken_until_its_pod_is_released(self):
        self.stream.ask(
            """update {
              changes {storage_class {metadata {name: "s"} provisioner: "kubernetes.io/no-provisioner"
                                      volume_binding_mode: "WaitForFirstConsumer"}}
              changes {persistent_volume {metadata {name: "v"} spec {storage_class_name: "s"}
                                         status {phase: "Available"}}}
              changes {persistent_volume_claim {metadata {name: "x" namespace: "shop"} spec {storage_class_name: "s"}}}
              changes {persistent_volume_claim {metadata {name: "y" namespace: "shop"} spec {storage_class_name: "s"}}}
            }"""
        )

        def place_user_of(claim):
            user = pod(claim, "1")
            user["spec"]["volumes"] = [{"persistentVolumeClaim": {"claimName": claim}}]
            return self.stream.ask(place(user)).decisions

        self.assertEqual(
            [(each.claim, each.volume) for each in place_user_of("x").decisions[0].claims], [("shop/x", "v")]
        )
        self.assertEqual(place_user_of("y").reasons[0].causes[0].code, Cause.NO_VOLUME_TO_BIND)
        self.stream.ask('release {pods: "shop/x"}')
        self.assertEqual(place_user_of("y").decisions[0].claims[0].volume, "v")
        self.stream.ask('update {changes {remove {kind: "PersistentVolumeClaim" name: "shop/x"}}}')
        self.assertEqual(place_user_of("x").reasons[0].code, Reason.REJECTED)

    def test_a_gang_is_placed_whole_or_not_at_all(self):
        member = pod("job", "3")
        member["spec"]["schedulingGroup"] = {"podGroupName": "g"}
        group = 'update {changes {pod_group {metadata {name: "g" namespace: "shop"} spec {min_member: %d}}}}'
        self.stream.ask(group % 3)
        (reason,) = self.stream.ask(place(member, 3)).decisions.reasons
        self.assertEqual((reason.code, reason.causes[0].resource), (Reason.GANG, "cpu"))
        self.stream.ask(group % 2)
        self.assertEqual([outcome for _, outcome in self.stream.decide(place(member, 3))], ["a", "b", NO_ROOM])

    def test_a_pod_is_not_taken_for_its_earlier_namesake(self):
        old, new = pod("db", "3"), pod("db", "9")
        old["metadata"]["uid"], new["metadata"]["uid"] = "1", "2"
        self.assertEqual(self.stream.decide(place(old)), [("shop/db", "a")])
        self.assertEqual(self.stream.ask(place(new)).decisions.reasons[0].code, Reason.NOT_QUEUED)
        for watched, expected in ((old, []), (new, [("shop/db", NO_ROOM)])):
            self.stream.ask(update(watched))
            self.assertEqual(self.stream.decide("place {with_stored_pods: true}"), expected)

    def test_a_pod_for_another_profile_gets_a_decision(self):
        mine = pod("web", "1")
        mine["spec"]["schedulerName"] = "mine"
        self.assertEqual(self.stream.decide(place(mine)), [("shop/web", "no profile has the pod's schedulerName")])
        self.stream.ask('update {changes {profile {scheduler_name: "mine"}}}')
        self.assertEqual(self.stream.decide(place(mine)), [("shop/web", "a")])

    def test_many_decisions_come_in_chunks(self):
        self.stream.send(place(pod("a-rather-long-name", "1"), 20_000))
        replies = self.stream.answer()
        self.assertGreater(len(replies), 1)
        self.assertEqual(
            [name for name, _ in outcomes(replies)], [f"shop/a-rather-long-name-{i}" for i in range(20_000)]
        )

    def test_messages_in_a_row_merge_as_protobuf_says(self):
        parts = (
            "id: 1 update {changes {reset {}}}",
            'id: 2 rank {best: 1 pod {metadata {name: "p"} spec {containers {} node_name: "b"}}}',
            'rank {best: 2 pod {spec {containers {resources {requests {key: "cpu" value: "9"}}}}}}',
            b"\x42\x06\x0a\x04\x12\x02\x2a\x00",  # An explicitly empty rank.pod.spec.node_name.
        )
        reply = self.stream.ask(b"".join(map(as_bytes, parts)))
        self.assertEqual((reply.id, reply.revision, reply.ranking.reason.text), (2, 1, NO_ROOM))

    def test_a_stale_revision_or_epoch_is_a_conflict(self):
        epoch = self.stream.ask("hello {version: 1}").epoch
        for condition in ("if_revision: 0", f"if_epoch: {epoch ^ 1}"):
            self.assertEqual(self.stream.ask(f"{condition} {RESET}").error.code, Error.CONFLICT)
        self.assertEqual(self.stream.ask(f"if_revision: 1 if_epoch: {epoch} status {{}}").status.nodes, 2)

    def test_a_bad_message_is_rejected_whole_and_the_stream_goes_on(self):
        good = 'changes {remove {kind: "Node" name: "a"}}'
        pattern = 'pod {metadata {name: "p"} spec {containers {}}}'
        before = self.stream.ask("status {}")
        for request, words in (
            (b"\xff\xff", "is not a Protobuf message"),
            (
                as_bytes('release {pods: "a/bc"}').replace(b"bc", b"\xc3("),
                "release.pods[0]: has a string that is not UTF-8",
            ),
            (b"", "body: is required"),
            (as_bytes("status {}") + b"\xf8\x07\x01", "field number 127 is unknown"),
            (b"\x2a" + framed(b"\x0a\x00" * 1_001_000), "update: has more than the limit of 1000000"),
            ("hello {version: 2}", "hello.version"),
            (f"update {{{good} changes {{}}}}", "update.changes[1]: is empty"),
            *(
                (f"update {{{good} changes {{{kind} {{}}}}}}", "update.changes[1]")
                for kind in ("node", "pod", "job", "service", "namespace", "priority_class", "remove")
            ),
            (
                f'update {{{good} changes {{node {{metadata {{name: "n"}} spec {{taints {{key: "k"}}}}}}}}}}',
                "Node n: spec.taints[0].effect",
            ),
            (f'update {{{good} changes {{kubernetes_json: "{{"}}}}', "update.changes[1].kubernetes_json"),
            (f'update {{{good} changes {{profile {{plugins {{score {{enabled {{name: "Mine"}}}}}}}}}}}}', "Mine"),
            (
                f"place {{{good} pods {{{pattern}}} pods {{{pattern}}}}}",
                "place.pods[1]: Pod default/p: default/p is in the request twice",
            ),
            (f"place {{{good} pods {{{pattern} count: 4000000000}}}}", "limit of 5000000 pods"),
            (f"place {{{good} dry_run: true}}", "place.changes"),
            (place(pod("p", "lots")), "spec.containers[0].resources.requests.cpu"),
            (f"rank {{{pattern} best: 10001}}", "rank.best"),
            ('release {pods: "p"}', "release.pods[0]"),
        ):
            with self.subTest(words):
                error = self.stream.ask(request).error
                self.assertEqual(error.code, Error.INVALID)
                self.assertIn(words, error.message)
                self.assertEqual(self.stream.ask("status {}"), before)


class OverStdio(Protocol, ServerTest):
    def open(self):
        return StdioStream(self.start("--stdio"))

    def test_a_message_past_the_limit_is_skipped(self):
        self.assertIn("past the limit of 67108864", self.stream.ask(PAST_THE_LIMIT).error.message)
        self.assertEqual(self.stream.ask("status {}").status.nodes, 2)

    def test_it_ends_with_its_input(self):
        self.process.stdin.close()
        self.assertEqual(self.process.wait(60), 0)
        status, _, err = run("serve", "--stdio", stdin=framed(update(node("a")))[:-3])
        self.assertEqual(status, 2)
        self.assertIn("cut short", err)


class OverGrpc(Protocol, ServerTest):
    def open(self):
        self.listen()
        return self.connect()

    def test_a_message_past_the_limit_ends_only_its_stream(self):
        with self.assertRaises(grpc.RpcError) as caught:
            self.connect().ask(PAST_THE_LIMIT)
        self.assertEqual(caught.exception.code(), grpc.StatusCode.RESOURCE_EXHAUSTED)
        self.assertEqual(self.stream.ask("status {}").status.nodes, 2)


if __name__ == "__main__":
    unittest.main()
