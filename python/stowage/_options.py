"""The commands' flags as keyword arguments. `stowage COMMAND --help` describes each, and the program checks them."""

import os
from collections.abc import Mapping, Sequence
from typing import Literal, Required, TypeAlias, TypedDict

from stowage._sources import Source

Backend: TypeAlias = Literal["auto", "cuda", "cpu", "reference"]
Objective: TypeAlias = Literal["pods", "nodes"]
Queueing: TypeAlias = Literal["kubernetes", "fcfs", "easy", "conservative"]
Amounts: TypeAlias = str | Mapping[str, str | float]
Blocker: TypeAlias = Literal["annotations", "bare-pods", "local-storage", "system-pods"]
Destination: TypeAlias = str | os.PathLike[str]


class EngineOptions(TypedDict, total=False):
    config: Source | None
    backend: Backend | None
    threads: int | None
    seed: int | None
    gpu_policy: Literal["profile", "best-fit", "spread", "fgd"] | None


class InputOptions(EngineOptions, total=False):
    scheduler_name: str | Sequence[str] | None
    extended_resource_toleration: bool
    run_cronjobs: bool
    strict: bool
    report: Destination | None


class SnapshotOptions(InputOptions, total=False):
    keep_nominated_room: bool
    trials: int | None
    group_by: str | Sequence[str] | None


class EvictingOptions(SnapshotOptions, total=False):
    no_preemption: bool
    reclaim: bool


class DrainOptions(TypedDict, total=False):
    drain: str | Sequence[str] | None
    as_: Literal["removed", "cordoned", "unreachable"] | None


class PlaceOptions(EvictingOptions, DrainOptions, total=False):
    optimize: Objective | None
    time_limit: float | None
    verify: bool


class ExplainOptions(EvictingOptions, DrainOptions, total=False):
    pod: Required[str]
    namespace: str | None


class CapacityOptions(EvictingOptions, DrainOptions, total=False):
    workload: Required[Source]


class SupplyOptions(SnapshotOptions, total=False):
    catalog: Source | None
    prices: Source | None
    region: str | None
    reserved: Amounts | None
    default_capacity: Amounts | None
    spot: bool


class SizeOptions(SupplyOptions, DrainOptions, total=False):
    node_template: Source | None
    minimize: Literal["nodes", "cost"] | None
    time_limit: float | None


class ConsolidateOptions(SupplyOptions, total=False):
    max_evictions: int | None
    headroom: int | str | None
    survive: str | None
    keep: str | Sequence[str] | None
    ignore: Blocker | Sequence[Blocker] | None
    verify: bool


class CompareOptions(EvictingOptions, total=False):
    pass


class RehearsalOptions(EvictingOptions, total=False):
    verify: bool


class CheckOptions(RehearsalOptions, total=False):
    apply: Required[Source]
    namespace: str | None
    hpa: Literal["min", "max"] | None
    allow_stranding: bool


class DisruptionOptions(RehearsalOptions, total=False):
    settle: bool
    all: bool


class SurviveOptions(DisruptionOptions, total=False):
    each: Required[str]
    node_template: Source | None


class UpgradeOptions(DisruptionOptions, total=False):
    by: Required[str]
    max_surge: int | str | None
    max_unavailable: int | str | None


class SimulateOptions(InputOptions, total=False):
    trace: Required[Source]
    queueing: Queueing | Sequence[Queueing] | None
    fair_share: Literal["user", "queue"] | None
    half_life: str | int | None
    node_events: Source | None
    no_preemption: bool
    reclaim: bool
    no_jobs: bool


class GenerateOptions(TypedDict, total=False):
    nodes: int | None
    pods: int | None
    seed: int | None
    explicit: bool
    half: bool
    jobs: int | None
    load: int | None
    urgent: int | None
