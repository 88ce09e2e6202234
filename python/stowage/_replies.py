"""A plan from the stream's replies."""

from __future__ import annotations

from collections.abc import Iterator

from stowage._connection import record_of
from stowage._plan import Decisions, Plan
from stowage._records import Record
from stowage.v1 import stream_pb2

REPORTS = {"queues": "queues", "bookings": "bookings", "suspended": "suspended", "clusterQueues": "cluster_queues"}


def details_of(decision: stream_pb2.Decision) -> Record:
    """In the form of the program's JSON."""
    details = record_of(decision)
    details["claims"] = [Record((key, value) for key, value in each.items() if value) for each in details["claims"]]
    devices = []
    for claim in details["devices"]:
        for result in claim.allocation.devices.results if claim.allocation.devices else ():
            keys = ("request", "driver", "pool", "device", "adminAccess", "consumedCapacity")
            devices.append(Record(claim=claim.name, **{key: result[key] for key in keys if result[key]}))
    details["devices"] = devices
    return Record((key, value) for key, value in details.items() if value)


class StreamedDecisions(Decisions):
    def __init__(self, chunks: list[stream_pb2.Decisions]) -> None:
        self._chunks = chunks
        self._count = sum(len(chunk.decisions) for chunk in chunks)

    def __len__(self) -> int:
        return self._count

    def _messages(self) -> Iterator[stream_pb2.Decision]:
        for chunk in self._chunks:
            yield from chunk.decisions

    def _decode_pods(self) -> list[str]:
        return [each.pod for each in self._messages()]

    def _decode_nodes(self) -> list[str | None]:
        return [each.node or None for each in self._messages()]

    def _decode_reasons(self) -> list[str | None]:
        reasons: list[str | None] = []
        for chunk in self._chunks:
            if texts := [reason.text for reason in chunk.reasons]:
                reasons += [None if each.node else texts[each.reason] for each in chunk.decisions]
            else:
                reasons += [None] * len(chunk.decisions)
        return reasons

    def _decode_details(self) -> dict[int, Record]:
        return {
            row: details_of(each)
            for row, each in enumerate(self._messages())
            if each.victims or each.claims or each.devices or each.deallocated or each.gpus
        }


def plan_of_replies(replies: list[stream_pb2.Reply]) -> Plan:
    chunks = [reply.decisions for reply in replies]
    decisions = StreamedDecisions(chunks)
    unplaced = sum(not each.node for chunk in chunks if chunk.reasons for each in chunk.decisions)
    summary = Record(pods=len(decisions), placed=len(decisions) - unplaced)
    if chunks[-1].HasField("optimization"):
        found = chunks[-1].optimization
        summary["optimization"] = Record(
            objective="pods" if found.objective == stream_pb2.MOST_PODS else "nodes",
            default=found.by_default,
            optimized=found.optimized,
            bound=found.bound,
            hitTimeLimit=found.hit_time_limit,
        )
    warnings = list(map(record_of, replies[0].warnings))
    plan = Plan(decisions=decisions, summary=summary, warnings=warnings, ok=unplaced == 0)
    for key, field in REPORTS.items():
        if rows := [record_of(row) for chunk in chunks for row in getattr(chunk, field)]:
            plan[key] = rows
    return plan
