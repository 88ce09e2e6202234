#!/usr/bin/env python3
"""Replays the same GPU jobs under two scheduling policies, and plots how long the jobs wait under each.

usage: compare_policies.py [PICTURE]      It needs pandas and matplotlib.
"""

import sys

import stowage
from matplotlib.figure import Figure

SCORING = {"type": "MostAllocated", "resources": [{"name": "nvidia.com/gpu", "weight": 1}]}
POLICIES: dict[str, stowage.Source] = {
    "spreading": "default",
    "packing": {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "profiles": [{"pluginConfig": [{"name": "NodeResourcesFit", "args": {"scoringStrategy": SCORING}}]}],
    },
}


def main(picture: str = "policies.png") -> None:
    nodes = stowage.generate("gpu-nodes", nodes=16)
    trace = stowage.generate("gpu-jobs", nodes=16, jobs=1000, load=90)

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.add_subplot(xlabel="GPUs that a job asks for", ylabel="Mean wait, minutes")
    for name, config in POLICIES.items():
        jobs = stowage.simulate(nodes, trace=trace, config=config).to_frame()
        minutes = jobs["wait_seconds"] / 60
        print(f"{name}: {len(jobs):,} jobs wait {minutes.mean():.1f} minutes on average")
        axes.plot(minutes.groupby(jobs["size"]).mean(), marker="o", label=name)
    axes.legend()
    figure.savefig(picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
