"""Seeded random cases that mix the gated features with ordinary claims, and keep clear of the quirks.

So that there is one answer, the devices that a request can match on a node are all in one slice.
"""

from functools import partial
from random import Random

from cluster import (
    ADMIN,
    ALL,
    ANY_TAINT,
    Cluster,
    Json,
    after_spares,
    amounts,
    ask,
    claim,
    consumes,
    container,
    counter_set,
    device,
    distinct,
    matching,
    mig_cards,
    node_selector,
    selectors,
    share,
    shared,
    taint,
)
from directed import GPU, PACK_GPUS

POLICIES: list[Json] = [
    {},
    {"default": "2Gi"},
    {"default": "4Gi", "validValues": ["2Gi", "4Gi", "8Gi"]},
    {"default": "3Gi", "validRange": {"min": "1Gi", "max": "9Gi", "step": "2Gi"}},
    {"default": "2Gi", "validRange": {"min": "2Gi"}},
]
TOLERATIONS: list[list[Json]] = [
    [],
    [],
    ANY_TAINT,
    [{"key": "sick", "operator": "Exists"}],
    [{"key": "sick", "value": "hot"}, {"key": "drain", "operator": "Exists", "effect": "NoExecute"}],
]


def some_taints(rng: Random) -> Json:
    applied = taint("sick", rng.choice(["hot", "slow"]), rng.choice(["NoSchedule", "NoExecute"]))
    return {"taints": [applied]} if rng.random() < 0.2 else {}


def add_node(c: Cluster, rng: Random, name: str, rack: str) -> None:
    plugin = rng.random() < 0.25
    cpus = rng.choice([16, 24, 32])
    c.node(name, {"cpu": cpus, **({GPU: rng.choice([2, 4])} if plugin else {})}, rack=rack, plugin=str(plugin).lower())
    for index in range(rng.randrange(3)):
        resources = {"cpu": rng.choice([4, cpus // 2]), GPU: int(plugin)}
        c.pod(f"running-{name}-{index}", resources=resources, nodeName=name, priority=rng.choice([-2, -1]))
    if not plugin:
        gpus = [
            device(
                f"gpu{index}",
                {"numa": index % 2},
                capacity=amounts(memory=rng.choice(["16Gi", "40Gi"])),
                **some_taints(rng),
            )
            for index in range(rng.choice([2, 4, 6]))
        ]
        c.slice(name, after_spares(gpus))
        if rng.random() < 0.4:
            c.allocated(name, rng.choice(gpus)["name"])
    if rng.random() < 0.6:
        devices, sets = mig_cards(rng.choice([1, 2]))
        first_card = some_taints(rng)
        c.slice(name, [each | first_card for each in devices[:8]] + devices[8:], "mig", sharedCounters=sets)
        if rng.random() < 0.5:
            c.allocated(name, rng.choice(devices)["name"], "mig")
    if rng.random() < 0.7:
        shares = [
            shared(f"vgpu{index}", rng.choice(["12Gi", "16Gi"]), {"numa": index % 2}, **rng.choice(POLICIES))
            | some_taints(rng)
            for index in range(rng.randint(1, 3))
        ]
        c.slice(name, after_spares(shares), "vgpu")
        for _ in range(rng.randrange(3)):
            c.allocated(name, rng.choice(shares)["name"], "vgpu", {"memory": f"{rng.randint(1, 5)}Gi"})


def add_links(c: Cluster, racks: dict[str, list[str]]) -> None:
    """One slice for the cluster. A rack's trunk takes as much bandwidth as two of its nodes' links."""
    links = []
    for rack, nodes in racks.items():
        reach = node_selector("rack", rack)
        links.append(
            device(f"trunk-{rack}", {"trunk": True}, nodeSelector=reach, consumesCounters=[consumes(rack, rate="20G")])
        )
        links += [
            device(f"link-{node}", {"trunk": False}, nodeName=node, consumesCounters=[consumes(rack, rate="10G")])
            for node in nodes
        ]
    c.slice(
        "fabric",
        links,
        "link",
        perDeviceNodeSelection=True,
        sharedCounters=[counter_set(rack, rate="40G") for rack in racks],
    )


def some_claim(rng: Random, tolerations: list[Json]) -> Json:
    def gpu(**fields: object) -> Json:
        return ask(tolerations=tolerations) | fields

    def mig(size: int, count: int = 1) -> Json:
        return ask(f"$size == {size}", "mig", count=count, tolerations=tolerations)

    def vgpu() -> Json:
        return share(f"{rng.choice([512, 1024, 2500, 4096, 7000, 10240])}Mi", of="vgpu", tolerations=tolerations)

    return rng.choice(
        [
            claim(gpu()),
            claim(gpu(count=2), constraints=rng.choice([matching("numa"), distinct("id")])),
            claim(share("20Gi", tolerations=tolerations)),
            claim(gpu(**ALL, **rng.choice([{}, ADMIN]))),
            claim(mig(rng.choice([1, 1, 2, 4]))),
            claim(mig(1, rng.choice([1, 2])), mig(2)),
            claim([mig(4), mig(2), mig(1)]),
            claim(vgpu()),
            claim(vgpu(), vgpu(), constraints=rng.choice([None, distinct("id"), matching("numa")])),
            claim(ask(of="vgpu", tolerations=tolerations)),
            claim(vgpu(), gpu(), constraints=matching("numa")),
            claim([gpu(), mig(2), vgpu()]),
            claim(ask(rng.choice(["$trunk", "!$trunk"]), "link")),
        ]
    )


def add_pods(c: Cluster, rng: Random, name: str) -> None:
    """Adds a few replicas."""
    tolerations = rng.choice(TOLERATIONS)
    resources = {"cpu": rng.choice(["250m", "1", "2"]), "memory": f"{rng.randint(1, 4)}Gi"}
    claims: list[Json | str] = [some_claim(rng, tolerations) for _ in range(rng.choice([1, 1, 1, 2]))]
    fields: Json = {}
    kind = rng.random()
    if kind < 0.2:
        claims, resources[GPU] = [], rng.choice(["1", "1", "2"])
        if rng.random() < 0.3:
            fields["initContainers"] = [container("init", {GPU: 1})]
    elif kind < 0.27:
        resources[GPU], fields["nodeSelector"] = "1", {"plugin": "false"}
    elif kind < 0.37:
        claims[0] = c.standing_claim(name, some_claim(rng, tolerations))
    if rng.random() < 0.15:
        resources["cpu"], fields["priority"] = "14", 10
    c.pods(name, rng.randint(1, 3), *claims, resources=resources, **fields)


def mixed(seed: int) -> Cluster:
    rng = Random(seed)
    c = Cluster(PACK_GPUS if seed % 3 == 0 else "")
    c.device_class("gpu", extendedResourceName=GPU)
    for name in ("mig", "vgpu", "link"):
        c.device_class(name)
    racks = {f"rack{rack}": [f"node{rack}{index}" for index in range(rng.randint(3, 5))] for rack in range(3)}
    for rack, nodes in racks.items():
        for node in nodes:
            add_node(c, rng, node, rack)
    add_links(c, racks)
    c.taint_rule(taint("drain", "", "NoExecute"), {"pool": rng.choice(racks["rack0"])})
    c.taint_rule(taint("sick", "hot"), {"driver": "gpu.example.com", "device": f"gpu{rng.randrange(4)}"})
    c.taint_rule(
        taint("drain"),
        {"deviceClassName": "vgpu", "pool": rng.choice(racks["rack1"]), "selectors": selectors("$numa == 0")},
    )
    for index in range(36):
        add_pods(c, rng, f"app{index}")
    return c


MIXED = {f"mixed-{seed}": partial(mixed, seed) for seed in range(1, 7)}
