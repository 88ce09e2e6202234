"""What the questions return. Each has all the members of its command's JSON; the main ones are declared here."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from stowage._records import Record, Table

if TYPE_CHECKING:
    from pandas import DataFrame


class Answer(Record):
    ok: bool
    """Whether the command's exit status says yes."""
    warnings: Table

    _main_table: ClassVar[str]

    def to_frame(self) -> DataFrame:
        """The answer's main table. Every other list of records has a `to_frame` too."""
        return Table(self[self._main_table]).to_frame()

    def __repr__(self) -> str:
        plain = (f"{key}={value!r}" for key, value in self.items() if isinstance(value, str | int | float))
        return f"<{type(self).__name__}: {', '.join(plain)}>"


class Explanation(Answer):
    pod: str
    runs_on: str | None
    node: str | None
    reason: str | None
    victims: list[str]
    feasible: Table
    refused: Table

    def to_frame(self) -> DataFrame:
        """A row for each node: the feasible ones with their scores, and then the others with the rules they fail."""
        return Table([*self.feasible, *self.refused]).to_frame()


class Capacity(Answer):
    copies: int
    runs_out: str | None
    reason: str | None
    workloads: Table
    before: Record
    after: Record

    _main_table = "workloads"


class Size(Answer):
    nodes: int
    pods: int
    placed: int
    add: Table
    beyond_help: Table

    _main_table = "add"


class Consolidation(Answer):
    passes: bool
    cost: Record
    evictions: int
    remove: list[str]
    add: Table
    steps: Table
    stay: Table

    _main_table = "steps"


class Comparison(Answer):
    best: list[str]
    configs: Table

    _main_table = "configs"


class Check(Answer):
    passes: bool
    summary: str
    not_checked: list[str]
    """The objects whose changes could not be played. They do not count toward `passes`."""
    rollouts: Table
    objects: Table
    preempted: Table

    _main_table = "rollouts"


class Survival(Answer):
    passes: bool
    domains: Table
    add: Record | None

    _main_table = "domains"


class Upgrade(Answer):
    passes: bool
    waves: int
    evictions: int
    least_surge: int | None
    pools: Table

    _main_table = "pools"


class Replay(Answer):
    best: str
    runs: Table
    """One for each configuration and way of queueing. A lone one's members, such as `summary`, are the replay's too."""

    def to_frame(self) -> DataFrame:
        """A row for each job of each `run`. With `no_jobs`, a row for each run's summary."""
        rows = (Record(run=run.name, **row) for run in self.runs for row in run.get("jobs", [run.summary]))
        return Table(rows).to_frame()
