#!/usr/bin/env python3
"""A small scheduler on top of `stowage serve`. Its cluster is made up, and one of the nodes refuses every bind.

usage: scheduler.py ADDRESS      It needs grpcio, and the package of docs/python.md.
"""

import json
import queue
import sys
from collections.abc import Iterator
from typing import Any

import grpc
from stowage.v1 import stream_pb2, stream_pb2_grpc

NODES = {
    name: {"kind": "Node", "metadata": {"name": name}, "status": {"allocatable": {"cpu": "4", "pods": "110"}}}
    for name in ("node-0", "node-1", "node-2")
}
POD_SPEC = {"containers": [{"image": "web:1", "resources": {"requests": {"cpu": "1"}}}]}


class Stowage:
    def __init__(self, channel: grpc.Channel) -> None:
        self.requests: queue.SimpleQueue[stream_pb2.Request | None] = queue.SimpleQueue()
        self.replies = stream_pb2_grpc.StowageStub(channel).Exchange(iter(self.requests.get, None))

    def ask(self, **request: Any) -> list[stream_pb2.Reply]:
        self.requests.put(stream_pb2.Request(**request))
        replies = [next(self.replies)]
        while replies[-1].more:
            replies.append(next(self.replies))
        if replies[0].HasField("error"):
            raise ValueError(replies[0].error.message)
        for warning in replies[0].warnings:
            print("warning:", warning.message, *warning.subjects, file=sys.stderr)
        return replies

    def upsert(self, *objects: dict[str, Any]) -> None:
        self.ask(update={"changes": [{"kubernetes_json": json.dumps(each)} for each in objects]})

    def place(self, names: list[str]) -> Iterator[tuple[str, str]]:
        for reply in self.ask(place={"pods": [{"pod": {"spec": POD_SPEC}, "names": names}]}):
            for decision in reply.decisions.decisions:
                if decision.node:
                    yield decision.pod, decision.node
                else:
                    print(f"{decision.pod}: {reply.decisions.reasons[decision.reason].text}")


def bind(pod: str, node: str) -> bool:
    """A real scheduler would create a Binding here."""
    succeeds = node != "node-2"
    print(f"{pod}: bound to {node}" if succeeds else f"{pod}: binding to {node} failed")
    return succeeds


def schedule(stowage: Stowage) -> None:
    stowage.ask(update={"changes": [{"reset": {}}]})
    stowage.upsert(*NODES.values())
    pending = [f"web-{i}" for i in range(4)]
    while pending:
        placements, pending = list(stowage.place(pending)), []
        for pod, node in placements:
            name = pod.partition("/")[2]
            if bind(pod, node):
                stowage.upsert({"kind": "Pod", "metadata": {"name": name}, "spec": {**POD_SPEC, "nodeName": node}})
            else:
                stowage.ask(release={"pods": [pod]})
                stowage.upsert({**NODES[node], "spec": {"unschedulable": True}})
                pending.append(name)
    status = stowage.ask(status={})[0].status
    print(f"{status.bound_pods} pods on {status.nodes} nodes")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with grpc.insecure_channel(sys.argv[1]) as channel:
        schedule(Stowage(channel))
