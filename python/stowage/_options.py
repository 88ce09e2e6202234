"""The commands' flags as keyword arguments. `stowage COMMAND --help` describes each, and the program checks them."""

import os
from collections.abc import Sequence
from typing import Literal, Required, TypeAlias, TypedDict

from stowage._sources import Source

Backend: TypeAlias = Literal["auto", "cuda", "cpu", "reference"]
Objective: TypeAlias = Literal["pods", "nodes"]
Queueing: TypeAlias = Literal["kubernetes", "fcfs", "easy", "conservative"]
Destination: TypeAlias = str | os.PathLike[str]


class EngineOptions(TypedDict, total=False):
    config: Source | None
    backend: Backend | None
    threads: int | None
    seed: int | None
    gpu_policy: Literal["profile", "best-fit", "spread", "fgd"] | None


class InputOptions(EngineOptions, total=False):
    scheduler_name: str | None
    extended_resource_toleration: bool
    run_cronjobs: bool
    strict: bool


class SnapshotOptions(InputOptions, total=False):
    keep_nominated_room: bool


class EvictingOptions(SnapshotOptions, total=False):
    no_preemption: bool


class QueueOptions(EvictingOptions, total=False):
    reclaim: bool


class PlaceOptions(QueueOptions, total=False):
    optimize: Objective | None
    time_limit: float | None
    verify: bool
    drain: str | Sequence[str] | None
    as_: Literal["removed", "cordoned", "unreachable"] | None
    report: Destination | None


class ExplainOptions(QueueOptions, total=False):
    pod: Required[str]


class CapacityOptions(QueueOptions, total=False):
    workload: Required[Source]


class SizeOptions(SnapshotOptions, total=False):
    node_template: Required[Source]


class CompareOptions(QueueOptions, total=False):
    pass


class RehearsalOptions(EvictingOptions, total=False):
    trials: int | None
    verify: bool


class CheckOptions(RehearsalOptions, total=False):
    apply: Required[Source]
    namespace: str | None
    hpa: Literal["min", "max"] | None
    allow_stranding: bool


class SurviveOptions(RehearsalOptions, total=False):
    each: Required[str]
    node_template: Source | None
    settle: bool


class UpgradeOptions(RehearsalOptions, total=False):
    by: Required[str]
    max_surge: int | str | None
    max_unavailable: int | str | None
    settle: bool


class SimulateOptions(InputOptions, total=False):
    trace: Required[Source]
    queueing: Queueing | Sequence[Queueing] | None
    fair_share: Literal["user", "queue"] | None
    half_life: str | int | None
    node_events: Source | None
    no_preemption: bool
    no_jobs: bool
    report: Destination | None


class GenerateOptions(TypedDict, total=False):
    nodes: int | None
    pods: int | None
    seed: int | None
    explicit: bool
    jobs: int | None
    load: int | None
    urgent: int | None
