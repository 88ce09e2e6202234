#!/usr/bin/env python3
"""Places pods by a score of one's own: kube-scheduler's, less a penalty for the carbon of the node's electricity.

stowage applies every filter, so each node that it ranks is one that the pod may use.
"""

from typing import Any

import stowage

GRAMS_PER_KWH = {"coal": 820, "gas": 490, "hydro": 24}
POINTS_PER_GRAM = 0.1


def node(name: str) -> dict[str, Any]:
    return {"kind": "Node", "metadata": {"name": name}, "status": {"allocatable": {"cpu": 4, "pods": 110}}}


def pod(name: str) -> dict[str, Any]:
    container = {"image": "worker:1", "resources": {"requests": {"cpu": 2}}}
    return {"kind": "Pod", "metadata": {"name": name}, "spec": {"containers": [container]}}


def own_score(ranked: stowage.Record) -> float:
    return float(ranked.score - POINTS_PER_GRAM * GRAMS_PER_KWH[ranked.node])


def main() -> None:
    with stowage.Scheduler(map(node, GRAMS_PER_KWH)) as scheduler:
        for name in (f"worker-{number}" for number in range(7)):
            ranking = scheduler.rank(pod(name), best=100)
            if not ranking.best:
                print(f"{name}: {ranking.reason}")
                continue
            chosen = max(ranking.best, key=own_score).node
            scheduler.assign(pod(name), chosen)
            print(f"{name}: {chosen}, where kube-scheduler would pick {ranking.best[0].node}")


if __name__ == "__main__":
    main()
