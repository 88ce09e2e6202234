"""A reimplementation of the consolidation that Karpenter's docs describe, for the rules that `busy` has."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]

ZONE = "topology.kubernetes.io/zone"
MOST_CANDIDATES = 100
MOST_PODS = 110


@dataclass(frozen=True)
class Pod:
    """Memory is left out, since cpu always runs out first."""

    app: str
    millicores: int
    pool: str | None
    is_one_per_node: bool
    max_skew: int | None


@dataclass(eq=False)
class Node:
    cpu: int
    pool: str
    zone: str
    daemons: int = 0
    held: int = 0
    pods: list[Pod] = field(default_factory=list)


Packing = list[tuple[Pod, Node]]


class Greedy:
    def __init__(self, objects: list[Json], sizes: tuple[int, ...]) -> None:
        """`sizes` are the cpus of the nodes that it may add, ascending."""
        self.sizes = sizes
        self.removed = self.added = self.evictions = self.stranding_moves = 0
        self.in_zone: Counter[tuple[str, str]] = Counter()
        by_name = {}
        for each in objects:
            if each["kind"] == "Node":
                labels = each["metadata"]["labels"]
                by_name[each["metadata"]["name"]] = Node(
                    int(each["status"]["allocatable"]["cpu"]), labels["pool"], labels[ZONE]
                )
            elif each["kind"] == "Pod":
                node, pod = by_name[each["spec"]["nodeName"]], self.read_pod(each)
                if each["metadata"]["ownerReferences"][0]["kind"] == "DaemonSet":
                    node.daemons += 1
                    node.held += pod.millicores
                else:
                    self.bind(pod, node)
        self.nodes = list(by_name.values())
        self.zones = sorted({node.zone for node in self.nodes})

    @staticmethod
    def read_pod(pod: Json) -> Pod:
        spec = pod["spec"]
        return Pod(
            pod["metadata"]["labels"]["app"],
            int(spec["containers"][0]["resources"]["requests"]["cpu"].removesuffix("m")),
            spec.get("nodeSelector", {}).get("pool"),
            "requiredDuringSchedulingIgnoredDuringExecution" in spec.get("affinity", {}).get("podAntiAffinity", {}),
            next((each["maxSkew"] for each in spec.get("topologySpreadConstraints", [])), None),
        )

    def bind(self, pod: Pod, node: Node, sign: int = 1) -> None:
        (node.pods.append if sign > 0 else node.pods.remove)(pod)
        node.held += sign * pod.millicores
        self.in_zone[pod.app, node.zone] += sign

    def apply(self, packing: Packing, sign: int = 1) -> None:
        for pod, node in packing:
            self.bind(pod, node, sign)

    def fits(self, pod: Pod, node: Node) -> bool:
        if node.held + pod.millicores > 1000 * node.cpu or pod.pool not in (None, node.pool):
            return False
        if len(node.pods) + node.daemons >= MOST_PODS or (pod.is_one_per_node and pod in node.pods):
            return False
        fewest = min(self.in_zone[pod.app, zone] for zone in self.zones) if pod.max_skew else 0
        return pod.max_skew is None or self.in_zone[pod.app, node.zone] + 1 - fewest <= pod.max_skew

    def pack(self, pods: list[Pod], nodes: list[Node], spreads: bool) -> Packing | None:
        """First fit, or else the least allocated node. It leaves the nodes as they were."""
        packing: Packing = []
        for pod in pods:
            feasible = (node for node in nodes if self.fits(pod, node))
            node = (
                min(feasible, key=lambda each: each.held / each.cpu, default=None) if spreads else next(feasible, None)
            )
            if node is None:
                break
            self.bind(pod, node)
            packing.append((pod, node))
        self.apply(packing, -1)
        return packing if len(packing) == len(pods) else None

    def try_move(self, leaving: list[Node], makes_it: bool) -> bool:
        evicted = [(pod, node) for node in leaving for pod in node.pods]
        pods = [pod for pod, _ in evicted]
        largest_first = sorted(pods, key=lambda pod: -pod.millicores)
        others = [node for node in self.nodes if node not in leaving]
        first = leaving[0]
        own = first.held - sum(pod.millicores for pod in first.pods)
        cheaper = [cpu for cpu in self.sizes if cpu < sum(node.cpu for node in leaving)]
        self.apply(evicted, -1)
        packing = None
        for added in ([], *([Node(cpu, first.pool, first.zone, first.daemons, own)] for cpu in cheaper)):
            if (packing := self.pack(largest_first, others + added, spreads=False)) is not None:
                break
        if packing is None or not makes_it:
            self.apply(evicted)
            return packing is not None
        scheduled = self.pack(pods, others + added, spreads=True)
        self.apply(evicted if scheduled is None else scheduled)
        if scheduled is None:
            self.stranding_moves += 1
            return False
        self.nodes = others + added
        self.removed += len(leaving)
        self.added += len(added)
        self.evictions += len(pods)
        return True

    def longest_prefix(self, candidates: list[Node]) -> int:
        works, fails = 0, min(len(candidates), MOST_CANDIDATES) + 1
        while fails - works > 1:
            middle = (works + fails) // 2
            works, fails = (middle, fails) if self.try_move(candidates[:middle], makes_it=False) else (works, middle)
        return works

    def run(self) -> Greedy:
        """To save time, a node that cannot go is tried again only when no other can."""
        stuck: set[Node] = set()
        moves_since_all_were_tried = 0
        while True:
            candidates = sorted(self.nodes, key=lambda node: len(node.pods))
            prefix = 0 if candidates[0] in stuck else self.longest_prefix(candidates)
            single = next((node for node in candidates if node not in stuck), None)
            if single is None:
                if moves_since_all_were_tried == 0:
                    return self
                stuck.clear()
                moves_since_all_were_tried = 0
            elif any(self.try_move(move, makes_it=True) for move in (candidates[:prefix], [single]) if move):
                moves_since_all_were_tried += 1
            else:
                stuck.add(single)
