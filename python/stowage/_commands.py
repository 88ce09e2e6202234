"""A function for each command. Each takes the command's inputs, and its flags as keyword arguments."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar, Unpack

from stowage import _answers as answers
from stowage import _options as typed
from stowage._errors import warn_of
from stowage._plan import Plan, plan_of
from stowage._program import Invocation, invocation_of, require_known
from stowage._records import Record, parse_json
from stowage._sources import Source

AnswerType = TypeVar("AnswerType", bound=answers.Answer)


@contextmanager
def _prepared(command: str, sources: Source, options: Mapping[str, Any], known: type) -> Iterator[Invocation]:
    require_known(command, options, known)
    with invocation_of(command) as invocation:
        invocation.add_sources(sources)
        invocation.add_options(options, known)
        yield invocation


def _ask(command: str, sources: Source, options: Mapping[str, Any], known: type, form: type[AnswerType]) -> AnswerType:
    with _prepared(command, sources, options, known) as invocation:
        invocation.arguments.append("--output=json")
        output, ok = invocation.run()
        answer = form(ok=ok, **parse_json(invocation.without_folder(output)))
    warn_of(answer.warnings)
    return answer


def place(*sources: Source, **options: Unpack[typed.PlaceOptions]) -> Plan:
    """Says where each pending pod goes, or why it fits nowhere."""
    with _prepared("place", sources, options, typed.PlaceOptions) as invocation:
        invocation.arguments.append("--output=columns")
        output, ok = invocation.run()
        plan = plan_of(output, invocation.without_folder)
    plan["ok"] = ok
    warn_of(plan.warnings)
    return plan


def explain(*sources: Source, **options: Unpack[typed.ExplainOptions]) -> answers.Explanation:
    """Says why `pod`, which is NAMESPACE/NAME, is pending or goes to its node."""
    return _ask("explain", sources, options, typed.ExplainOptions, answers.Explanation)


def capacity(*sources: Source, **options: Unpack[typed.CapacityOptions]) -> answers.Capacity:
    """Counts how many more copies of `workload` fit."""
    return _ask("capacity", sources, options, typed.CapacityOptions, answers.Capacity)


def size(*sources: Source, **options: Unpack[typed.SizeOptions]) -> answers.Size:
    """Counts the copies of `node_template` that must be added for every pod to fit, or finds the best mix."""
    return _ask("size", sources, options, typed.SizeOptions, answers.Size)


def consolidate(*sources: Source, **options: Unpack[typed.ConsolidateOptions]) -> answers.Consolidation:
    """Says which nodes can go, or be replaced from a `catalog`, and in what order."""
    return _ask("consolidate", sources, options, typed.ConsolidateOptions, answers.Consolidation)


def compare(*sources: Source, **options: Unpack[typed.CompareOptions]) -> answers.Comparison:
    """Compares each KubeSchedulerConfiguration, or "default", of `config`. A lone one is compared with the default."""
    return _ask("compare", sources, options, typed.CompareOptions, answers.Comparison)


def check(*sources: Source, **options: Unpack[typed.CheckOptions]) -> answers.Check:
    """Says whether the manifests of `apply` would roll out, and what room they need."""
    return _ask("check", sources, options, typed.CheckOptions, answers.Check)


def survive(*sources: Source, **options: Unpack[typed.SurviveOptions]) -> answers.Survival:
    """Says whether the pods survive the loss of the nodes with `each` value of a label, or of each "node"."""
    return _ask("survive", sources, options, typed.SurviveOptions, answers.Survival)


def upgrade(*sources: Source, **options: Unpack[typed.UpgradeOptions]) -> answers.Upgrade:
    """Says whether every node can be replaced, pool by pool. The pools are the values of the label `by`."""
    return _ask("upgrade", sources, options, typed.UpgradeOptions, answers.Upgrade)


def simulate(*sources: Source, **options: Unpack[typed.SimulateOptions]) -> answers.Replay:
    """Replays the jobs of `trace`, which may be a data frame, and says who waits and how full the cluster runs."""
    replay = _ask("simulate", sources, options, typed.SimulateOptions, answers.Replay)
    if "runs" not in replay:
        run = Record((key, value) for key, value in replay.items() if key not in ("ok", "passes", "warnings"))
        replay.update(best=run.name, runs=[run])
    return replay


def generate(workload: str, **options: Unpack[typed.GenerateOptions]) -> bytes:
    """Makes up a cluster or a trace, which can be passed on as a source. `stowage generate --help` lists them."""
    with _prepared("generate", workload, options, typed.GenerateOptions) as invocation:
        return invocation.run(relays_warnings=True)[0]
