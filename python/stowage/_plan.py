from __future__ import annotations

import json
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

from stowage._records import Record, Table, import_pandas, parse_json

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(slots=True)
class Decision:
    """Where one pod goes, or why it goes nowhere."""

    pod: str
    """NAMESPACE/NAME."""
    node: str | None
    reason: str | None
    """In kube-scheduler's words. None if the pod is placed."""
    victims: Sequence[str] = ()
    """The pods to delete first."""
    claims: Sequence[Record] = ()
    """The `volume` that each waiting `claim` gets. Without one, it is provisioned for the node."""
    devices: Sequence[Record] = ()
    """Each has the pod's `claim` and `request`, and the `driver`, `pool` and `device` that it gets."""
    deallocated: Sequence[str] = ()
    """The ResourceClaims whose allocations must be cleared first."""
    gpus: Sequence[int] = ()
    """The numbers of the node's cards of which it gets a share."""

    def __repr__(self) -> str:
        shown = (f"{each.name}={value!r}" for each in fields(self) if (value := getattr(self, each.name)))
        return f"Decision({', '.join(shown)})"


DETAILS = [each.name for each in fields(Decision)][3:]


class Decisions(Sequence[Decision]):
    """In queue order. They are kept as columns, each of which is decoded when it is first used."""

    @cached_property
    def pods(self) -> list[str]:
        return self._decode_pods()

    @cached_property
    def nodes(self) -> list[str | None]:
        return self._decode_nodes()

    @cached_property
    def reasons(self) -> list[str | None]:
        return self._decode_reasons()

    @cached_property
    def _details(self) -> dict[int, Record]:
        return self._decode_details()

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {pod: row for row, pod in enumerate(self.pods)}

    @abstractmethod
    def _decode_pods(self) -> list[str]: ...
    @abstractmethod
    def _decode_nodes(self) -> list[str | None]: ...
    @abstractmethod
    def _decode_reasons(self) -> list[str | None]: ...
    @abstractmethod
    def _decode_details(self) -> dict[int, Record]:
        """By row, for the decisions that have more than a node or a reason."""

    @overload
    def __getitem__(self, key: int | str) -> Decision: ...
    @overload
    def __getitem__(self, key: slice) -> list[Decision]: ...
    def __getitem__(self, key: int | str | slice) -> Decision | list[Decision]:
        """By position, or by the pod's NAMESPACE/NAME."""
        if isinstance(key, slice):
            return [self[row] for row in range(len(self))[key]]
        row = self._rows[key] if isinstance(key, str) else range(len(self))[key]
        details = self._details.get(row, Record())
        return Decision(self.pods[row], self.nodes[row], self.reasons[row], *(details.get(key, ()) for key in DETAILS))

    def __contains__(self, value: object) -> bool:
        return value in self._rows if isinstance(value, str) else super().__contains__(value)

    def __iter__(self) -> Iterator[Decision]:
        if self._details:
            return map(self.__getitem__, range(len(self)))
        return map(Decision, self.pods, self.nodes, self.reasons)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Decisions | list) and list(self) == list(other)

    def __repr__(self) -> str:
        most = 10
        rest = [f"and {len(self) - most:,} more"] * (len(self) > most)
        return "[" + ",\n ".join([*map(repr, self[:most]), *rest]) + "]"

    def columns(self) -> dict[str, list[Any]]:
        """`pod`, `node`, `reason`, and each other field that some decision has."""
        columns: dict[str, list[Any]] = {"pod": self.pods, "node": self.nodes, "reason": self.reasons}
        for key in DETAILS:
            if found := {row: details[key] for row, details in self._details.items() if details.get(key)}:
                columns[key] = [found.get(row, ()) for row in range(len(self))]
        return columns

    def to_frame(self) -> DataFrame:
        return import_pandas().DataFrame(self.columns())


class Plan(Record):
    """Has the members of `stowage place -o json`, such as `queues` under a policy and `drain` after one."""

    decisions: Decisions
    summary: Record
    """Counts the `pods`, and those `placed`."""
    warnings: Table
    ok: bool
    """Whether every pod is placed, and a drain is harmless."""

    def to_frame(self) -> DataFrame:
        """A row for each decision."""
        return self.decisions.to_frame()

    def __repr__(self) -> str:
        return f"<Plan: {self.summary.placed:,} of {self.summary.pods:,} pods placed>"


class PrintedDecisions(Decisions):
    """From `place -o columns`, which gives a line to each column and then one to the details."""

    def __init__(self, output: bytes, line_ends: list[int], count: int, reasons: list[str]) -> None:
        self._output, self._line_ends, self._count, self._reasons = output, line_ends, count, reasons

    def __len__(self) -> int:
        return self._count

    def _value_on_line(self, number: int, brackets: bytes) -> memoryview:
        line = self._line_ends[number - 1], self._line_ends[number]
        return memoryview(self._output)[
            self._output.index(brackets[0], *line) : self._output.rindex(brackets[1], *line) + 1
        ]

    def _column(self, number: int) -> list[Any]:
        column: list[Any] = json.loads(str(self._value_on_line(number, b"[]"), errors="replace"))
        return column

    def _decode_pods(self) -> list[str]:
        return self._column(1)

    def _decode_nodes(self) -> list[str | None]:
        return self._column(2)

    def _decode_reasons(self) -> list[str | None]:
        if not self._reasons:
            return [None] * self._count
        return list(map(dict(enumerate(self._reasons)).get, self._column(3)))

    def _decode_details(self) -> dict[int, Record]:
        return {int(row): each for row, each in parse_json(bytes(self._value_on_line(4, b"{}"))).items()}


def plan_of(output: bytes, clean: Callable[[bytes], bytes]) -> Plan:
    """Decodes only what follows the decisions, after passing it through `clean`."""
    line_ends = [output.index(b"\n")]
    while len(line_ends) < 5:
        line_ends.append(output.index(b"\n", line_ends[-1] + 1))
    rest = parse_json(b"{" + clean(output[line_ends[-1] :]))
    return Plan(decisions=PrintedDecisions(output, line_ends, rest.summary.pods, rest.pop("reasons")), **rest)
