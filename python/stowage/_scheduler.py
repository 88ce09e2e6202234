from __future__ import annotations

import io
import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self, Unpack

from stowage._answers import Answer
from stowage._errors import InputError
from stowage._options import EngineOptions, Objective
from stowage._plan import Plan
from stowage._program import invocation_of, require_known
from stowage._records import Record, Table
from stowage._sources import Object, Source, as_dict, as_json, each_part, fields_of, items_of

if TYPE_CHECKING:
    from stowage.v1.stream_pb2 import Change, Reply

# Half the stream's limit, and few enough changes for its other one.
MOST_REQUEST_BYTES = 32 << 20
MOST_CHANGES = 500_000


class Ranking(Answer):
    best: Table
    """Each has a `node` and kube-scheduler's `score` for it. The first is the one that `place` would pick."""
    feasible_nodes: int
    reason: str | None

    _main_table = "best"


class Scheduler:
    """A cluster that stays in memory, and places pods on it as kube-scheduler would.

    Threads may share one, and their calls take turns. A call that raises InputError has changed nothing. Ctrl-C
    during a call closes it.
    """

    def __init__(self, *sources: Source, **options: Unpack[EngineOptions]) -> None:
        # Protobuf is imported only now, because that takes longer than most runs of the program.
        from stowage._connection import Connection

        require_known("Scheduler", options, EngineOptions)
        self._connection = Connection(options)
        try:
            self.update(*sources)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def update(self, *sources: Source) -> None:
        """Each object is added, or takes the place of the one of its kind and name.

        Pending pods, and the replicas that workloads lack, wait for a `place()`. More than 32 MiB of objects take
        effect in parts, so a bad one leaves the earlier parts applied.
        """
        batch: list[Change] = []
        size = 0
        for change in list(_changes_of(sources)):
            size += change.ByteSize()
            if batch and (size > MOST_REQUEST_BYTES or len(batch) == MOST_CHANGES):
                self._ask(update={"changes": batch})
                batch, size = [], change.ByteSize()
            batch.append(change)
        if batch:
            self._ask(update={"changes": batch})

    def remove(self, kind: str, name: str) -> None:
        """`name` is NAMESPACE/NAME if the kind has namespaces. Removing what is not there is no error."""
        self._ask(update={"changes": [{"remove": {"kind": kind, "name": name}}]})

    def place(
        self,
        *pods: Source,
        count: int | None = None,
        first: int = 0,
        dry_run: bool = False,
        preempt: bool = False,
        reclaim: bool = False,
        optimize: Objective | None = None,
        time_limit: float | None = None,
    ) -> Plan:
        """Places these Pods. Without any argument, it places the pending pods and missing replicas of the cluster.

        With `count`, each pod stands for so many, called NAME-FIRST and so on. Unless this is a dry run, a pod that is
        placed stays on its node until it is updated, removed or released. With `preempt` or `reclaim` pods may evict
        others, and the caller must delete each decision's `victims`.
        """
        from stowage._replies import plan_of_replies

        objectives = {None: "OBJECTIVE_UNSPECIFIED", "pods": "MOST_PODS", "nodes": "FEWEST_NODES"}
        if optimize not in objectives:
            raise InputError(f"optimize: expected 'pods' or 'nodes', and not {optimize!r}")
        if count is not None and not pods:
            raise InputError("count: needs a pod")
        request = {
            "pods": [{**each, "count": count, "first_ordinal": first} for each in _patterns_of(pods)],
            "with_stored_pods": not pods,
            "with_missing_replicas": not pods,
            "dry_run": dry_run,
            "with_preemption": preempt,
            "with_reclaim": reclaim,
            "optimize": objectives[optimize],
            "time_limit_ms": None if time_limit is None else round(1000 * time_limit) or 1,
        }
        return plan_of_replies(self._ask(place=request))

    def rank(self, pod: Source, best: int = 10) -> Ranking:
        """Lists up to 10,000 of the best nodes for one pending Pod, and changes nothing."""
        from stowage._connection import record_of

        patterns = list(_patterns_of(pod))
        if len(patterns) != 1:
            raise InputError(f"pod: expected one Pod, found {len(patterns)}")
        (reply,) = self._ask(rank={**patterns[0], "best": best})
        return Ranking(
            ok=bool(reply.ranking.best),
            best=[Record(node=each.node, score=each.score) for each in reply.ranking.best],
            feasibleNodes=reply.ranking.feasible_nodes,
            reason=reply.ranking.reason.text or None,
            warnings=list(map(record_of, reply.warnings)),
        )

    def assign(self, pod: Object, node: str) -> None:
        """Puts the pod on this node, whatever the rules say. That confirms a placement, or takes a node of `rank`."""
        fields = as_dict(pod, "pod")
        fields.setdefault("kind", "Pod")
        fields["spec"] = fields_of(fields.get("spec", {})) | {"nodeName": node}
        self.update(fields)

    def release(self, *pods: str) -> int:
        """Takes back the placements of these NAMESPACE/NAMEs, as after a failed bind. Returns how many there were."""
        return int(self._ask(release={"pods": pods})[0].released.count)

    def _ask(self, **body: Any) -> list[Reply]:
        from stowage.v1.stream_pb2 import Request

        try:
            request = Request(**body)
        except ValueError as error:
            raise InputError(f"{next(iter(body))}: {error}") from None
        return self._connection.ask(request)


def _changes_of(source: Source) -> Iterator[Change]:
    from stowage.v1.stream_pb2 import Change

    for are_objects, parts in itertools.groupby(each_part(source, "source"), lambda part: isinstance(part, dict)):
        if are_objects:
            objects = (each for part in parts if isinstance(part, dict) for each in items_of(part, "source"))
            yield from (Change(kubernetes_json=as_json(each)) for each in objects)
        else:
            yield from _changes_in_files(parts)


def _changes_in_files(files: Source) -> Iterator[Change]:
    from stowage._connection import frames_of
    from stowage.v1.stream_pb2 import Request

    with invocation_of("convert") as invocation:
        invocation.add_sources(files)
        converted, _ = invocation.run(relays_warnings=True)
    for frame in frames_of(io.BytesIO(converted)):
        yield from Request.FromString(frame).update.changes


def _patterns_of(source: Source) -> Iterator[dict[str, Any]]:
    for part in each_part(source, "pods"):
        if not isinstance(part, dict):
            for change in _changes_in_files(part):
                if not change.HasField("pod"):
                    raise InputError(f"pods: expected only Pods, and not a {change.WhichOneof('change')}")
                yield {"pod": change.pod}
        else:
            yield from ({"kubernetes_json": as_json(each)} for each in items_of(part, "pods"))
