"""kube-scheduler's placement decisions, in bulk.

>>> plan = stowage.place("cluster.json", "manifests/")
>>> for decision in plan.decisions:
...     print(decision.pod, decision.node or decision.reason)
"""

from stowage._answers import (
    Answer,
    Capacity,
    Check,
    Comparison,
    Consolidation,
    Explanation,
    Replay,
    Size,
    Survival,
    Upgrade,
)
from stowage._commands import (
    capacity,
    check,
    compare,
    consolidate,
    explain,
    generate,
    place,
    simulate,
    size,
    survive,
    upgrade,
)
from stowage._errors import Error, InputError, StowageWarning
from stowage._plan import Decision, Decisions, Plan
from stowage._records import Record, Table
from stowage._scheduler import Ranking, Scheduler
from stowage._sources import Source

__all__ = [
    "Answer",
    "Capacity",
    "Check",
    "Comparison",
    "Consolidation",
    "Decision",
    "Decisions",
    "Error",
    "Explanation",
    "InputError",
    "Plan",
    "Ranking",
    "Record",
    "Replay",
    "Scheduler",
    "Size",
    "Source",
    "StowageWarning",
    "Survival",
    "Table",
    "Upgrade",
    "capacity",
    "check",
    "compare",
    "consolidate",
    "explain",
    "generate",
    "place",
    "simulate",
    "size",
    "survive",
    "upgrade",
]
