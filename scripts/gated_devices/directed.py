"""The cases that are written by hand. A pod's name says what it tries.

The cases called `quirks-*` hold what looks unintended in v1.34.3. The other cases keep clear of it.
"""

from cluster import (
    ADMIN,
    ALL,
    ANY_TAINT,
    SHARED,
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
    named,
    node_selector,
    partition,
    plain,
    selectors,
    share,
    shared,
    taint,
)

GPU, NIC, FPGA = "example.com/gpu", "example.com/nic", "example.com/fpga"
IMPLICIT = "deviceclass.resource.kubernetes.io/"
PACK_GPUS = """\
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - pluginConfig:
      - name: NodeResourcesFit
        args:
          scoringStrategy:
            type: MostAllocated
            resources: [{name: cpu, weight: 1}, {name: example.com/gpu, weight: 5}]
      - name: NodeResourcesBalancedAllocation
        args:
          resources: [{name: cpu, weight: 1}, {name: memory, weight: 1}, {name: example.com/gpu, weight: 1}]
"""


def with_gpu_class() -> Cluster:
    c = Cluster()
    c.device_class("gpu")
    return c


def with_extended_classes(config: str = "") -> Cluster:
    c = Cluster(config)
    c.device_class(
        "gpu", extendedResourceName=GPU, config=[{"opaque": {"driver": "gpu.example.com", "parameters": {"a": 1}}}]
    )
    c.device_class("nic", extendedResourceName=NIC)
    c.device_class("unnamed")
    return c


def card(units: object) -> Json:
    return {"sharedCounters": [counter_set("card", units=units)]}


def mig_scene(c: Cluster, name: str, cards: int) -> None:
    devices, sets = mig_cards(cards)
    c.scene(name, devices, sharedCounters=sets)


def spared_scene(c: Cluster, name: str, devices: list[Json]) -> None:
    c.scene(name, after_spares(devices, 3))


def partitions() -> Cluster:
    c = with_gpu_class()
    small, half, whole = ask("$size == 1"), ask("$size == 2"), ask("$size == 4")
    mig_scene(c, "overlap", 2)
    c.pod("small", small)
    c.pod("half-beside-it", half)
    c.pod("whole-on-next-card", whole)
    c.pod("no-half-left", half)
    c.pods("last-small", 2, small)
    mig_scene(c, "compute", 1)
    c.pod("four-small-lack-compute", small | {"count": 4})
    c.pods("small", 4, small)
    mig_scene(c, "backtrack", 2)
    c.pod("between-requests", claim(small, named("card0-2g-0")))
    c.pod("between-claims", small, named("card1-2g-0"))
    mig_scene(c, "alternatives", 2)
    c.pods("largest", 4, claim([named("card0-4g-0"), half | {"count": 3}, half, small]))
    mig_scene(c, "held", 2)
    c.allocated("held", "card0-2g-1")
    c.allocated("held", "card1-4g-0", **ADMIN)
    c.allocated("held", "no-longer-listed")
    c.pod("admin-holds-no-counters", whole)
    c.pod("no-half", half)
    c.pod("both-ends", small | {"count": 2})
    mig_scene(c, "all", 2)
    c.pod("overlapping", half | ALL)
    c.pod("wholes", whole | ALL)
    mig_scene(c, "same-card", 2)
    c.pod("small-and-half", claim(small, half, constraints=matching("card")))
    mig_scene(c, "admin", 1)
    c.pod("free-card", whole | ADMIN)
    c.pod("takes-nothing", half)
    c.pod("beside-a-holder", named("card0-2g-2", **ADMIN))
    mig_scene(c, "one-claim", 1)
    c.pods("user", 2, c.standing_claim("a-half", claim(half)))
    c.pods("other", 2, half)

    c.scene(
        "quantities",
        [partition("a", "1Gi"), partition("b", "513Mi"), partition("c", "512Mi"), partition("zero", 0), device("free")],
        **card("1536Mi"),
    )
    c.pods("any", 5, ask())
    c.scene("fractions", [partition(name, "400m") for name in "abc"] + [partition("d", "0.2")], **card(1))
    c.pods("any", 4, ask())
    c.scene("too-large", [partition("large", 5), partition("fits", 4)], **card(4))
    c.pods("any", 2, ask())
    sides = [device(name, consumesCounters=[consumes(name, units=1)]) for name in ("left", "right")]
    both = device("both", consumesCounters=[consumes("left", units=1), consumes("right", units=1)])
    sets = [counter_set("left", units=2), counter_set("right", units=1)]
    c.scene("two-sets", [both, *sides], sharedCounters=sets)
    c.pods("any", 3, ask())
    over = [device(name, consumesCounters=[consumes("right", units=1)]) for name in "ab"]
    c.scene("overdrawn", [*over, sides[0], device("free")], sharedCounters=sets)
    c.allocated("overdrawn", "a")
    c.allocated("overdrawn", "b")
    c.pod("other-set", named("left"))
    c.pod("no-counters", ask())

    c.scene("hosts")
    for index in range(4):
        c.node(f"host{index}", rack=f"rack{index // 2}", row="one")
    hosts = [f"host{index}" for index in range(4)]
    tpus = [
        device(f"tpu-{host}", {"hosts": 1}, nodeName=host, consumesCounters=[consumes("tpu", **{host: 1})])
        for host in hosts
    ]
    for rack, members in (("rack0", hosts[:2]), ("rack1", hosts[2:])):
        used = [consumes("tpu", **dict.fromkeys(members, 1))]
        tpus.append(
            device(f"tpu-{rack}", {"hosts": 2}, nodeSelector=node_selector("rack", rack), consumesCounters=used)
        )
    tpus += [device(f"anywhere{index}", {"hosts": 0}, allNodes=True) for index in range(3)]
    tpus.append(device("row", {"hosts": 4}, nodeSelector=node_selector("row", "one")))
    tpus.append(device("nowhere", {"hosts": 9}, nodeName="absent"))
    c.device_class("tpu")
    c.slice(
        "tpus", tpus, "tpu", perDeviceNodeSelection=True, sharedCounters=[counter_set("tpu", **dict.fromkeys(hosts, 1))]
    )
    c.pod("all-that-reach-a-node", ask("$hosts == 1", "tpu", **ALL), named("anywhere0", of="tpu"))
    c.pods(
        "rack",
        3,
        c.standing_claim("a-rack", claim(ask("$hosts == 2", "tpu"), named("row", of="tpu"), ask("$hosts == 0", "tpu"))),
    )
    c.pod("no-rack-left", ask("$hosts == 2", "tpu"))
    c.pod("two-hosts-on-one-node", ask("$hosts == 1", "tpu", count=2))
    c.pods("host", 2, ask("$hosts == 1", "tpu"))
    c.pod("unreachable", named("nowhere", of="tpu"))
    c.pods("anywhere", 2, c.standing_claim("anywhere", claim(ask("$hosts == 0", "tpu"))))

    c.scene("far", plain(1))
    c.device_class("remote")
    c.slice(
        "remote",
        [device("elsewhere", nodeName="host0"), device("here", {"speed": 1}, nodeName="far")],
        "remote",
        perDeviceNodeSelection=True,
    )
    c.pod("selector-fails-on-a-device-elsewhere", ask("$speed == 1", "remote"))
    # A slice counts for its pool only on the nodes that one of its devices reaches.
    c.slice("split", [device("here", nodeName="far")], "remote", 0, 2, perDeviceNodeSelection=True)
    c.slice("split", [device("there", nodeName="absent")], "remote", 1, 2, perDeviceNodeSelection=True)
    c.pod("all-with-a-slice-elsewhere", ask(**ALL))
    return c


def capacity() -> Cluster:
    c = with_gpu_class()
    spared_scene(c, "no-policy", [shared("a", "10Gi"), shared("b", "10Gi"), shared("c", "10Gi")])
    for name, memory in (
        ("first", "6Gi"),
        ("next", "5Gi"),
        ("fills", "4Gi"),
        ("too-large", "11Gi"),
        ("zero", "0"),
        ("milli", "1500m"),
    ):
        c.pod(name, share(memory))
    c.pods("whole-by-default", 2, ask())
    c.pod("unknown-name", ask(capacity={"cores": "1"}))
    c.pod("name-with-domain", ask(capacity={"gpu.example.com/memory": "1"}))
    c.scene("default", [shared("a", "10Gi", default="4Gi")])
    c.pods("unasked", 3, ask())
    c.pod("less", share("1Gi"))
    c.scene("values", [shared("a", "16Gi", default="2Gi", validValues=["1Gi", "2Gi", "8Gi"])])
    for name, memory in (("above", "9Gi"), ("rounded", "2049Mi"), ("zero", "0"), ("no-room", "3Gi"), ("exact", "2Gi")):
        c.pod(name, share(memory))
    c.pods("unasked", 3, ask())
    c.scene("range", [shared("a", "100", default="25", validRange={"min": "10", "max": "55", "step": "15"})])
    for name, memory in (
        ("above", "56"),
        ("below", "1"),
        ("rounded", "11"),
        ("fraction", "10001m"),
        ("no-room", "41"),
        ("exact", "40"),
        ("full", "1"),
    ):
        c.pod(name, share(memory))
    c.scene("no-step", [shared("a", "10G", default="1G", validRange={"min": "1G", "max": "6G"})])
    for name, memory in (
        ("above", "6000000001"),
        ("most", "6G"),
        ("below", "1M"),
        ("odd", "2500M"),
        ("no-room", "500M"),
    ):
        c.pod(name, share(memory))
    c.scene("no-max", [shared("a", "10Gi", default="1Gi", validRange={"min": "1Gi", "step": "2Gi"})])
    for name, memory in (("rounded-past-capacity", "9217Mi"), ("rounded", "8G"), ("rest", "1")):
        c.pod(name, share(memory))
    cores = {"value": "100", "requestPolicy": {"default": "0", "validRange": {"min": "0"}}}
    spared_scene(c, "two", [device(name, capacity=amounts(memory="8Gi") | {"cores": cores}, **SHARED) for name in "ab"])
    c.pod("both", ask(capacity={"memory": "1Gi", "cores": "70"}))
    c.pod("cores-take-all-memory", ask(capacity={"cores": "10"}))
    c.pod("lacks-cores", ask(capacity={"memory": "1Gi", "cores": "40"}))
    c.pod("no-cores", share("7Gi"))
    c.scene("qualified", [device("a", capacity={"gpu.example.com/memory": {"value": "4"}}, **SHARED)])
    c.pod("bare-name", share("1"))
    c.pod("full-name", ask(capacity={"gpu.example.com/memory": "1"}))
    c.scene("unlimited", [device("a", **SHARED)])
    c.pods("any", 3, ask())
    c.pod("asks-for-memory", share("1"))
    spared_scene(
        c,
        "exclusive",
        [device("none"), *(device(f"g{size}", capacity=amounts(memory=f"{size}Gi")) for size in (8, 16, 32))],
    )
    c.pod("all-that-are-large-enough", share("16Gi", **ALL, **ADMIN))
    c.pod("none-is-large-enough", share("40Gi", **ALL))
    c.pods("at-least", 3, share("16Gi"))
    c.pod("small", share("1Gi"))
    spared_scene(c, "selectors", [device("sole"), device("off", allowMultipleAllocations=False), shared("a", "8")])
    c.pod("sharable", share("6", where="device.allowMultipleAllocations"))
    c.pod(
        "sees-whole-capacity",
        share(
            "2", where='device.allowMultipleAllocations && device.capacity["gpu.example.com"].memory == quantity("8")'
        ),
    )
    c.pods("unsharable", 3, ask("!device.allowMultipleAllocations"))
    spared_scene(
        c,
        "held",
        [shared(name, "10") for name in ("part", "whole", "admin", "over")],
    )
    c.allocated("held", "part", consumed={"memory": "3"})
    c.allocated("held", "part", consumed={"memory": "4", "gone": "1"})
    c.allocated("held", "whole")
    c.allocated("held", "admin", consumed={"memory": "10"}, **ADMIN)
    c.allocated("held", "over", consumed={"memory": "11"})
    c.pod("four", share("4"))
    c.pod("three", share("3"))
    c.pod("held-without-a-share", named("whole", capacity={"memory": "1"}))
    c.pod("nothing-of-overdrawn", named("over", capacity={"memory": "0"}))
    spared_scene(c, "one-pod", [shared("a", "10"), shared("b", "10")])
    c.pod("two-requests", claim(share("2"), share("2")))
    c.pod("backtracks", share("3"), named("a", capacity={"memory": "5"}))
    c.pods("alternatives", 3, claim([share("7"), share("1")]))
    c.scene("one-claim", [shared("a", "10")])
    c.pods("user", 3, c.standing_claim("a-share", claim(share("6"))))
    c.pods("other", 2, share("4"))
    spared_scene(c, "all", [shared("a", "10"), shared("b", "10"), shared("small", "2")])
    c.pods("shares", 2, share("4", **ALL))
    c.pod("rest", share("2", **ALL))
    c.scene("admin", [shared("a", "10")])
    c.pod("first", share("8", **ADMIN))
    c.pod("takes-nothing", share("8"))
    c.pod("beside-it", share("2", **ADMIN))

    ports = [shared(f"n{index}", "100", {"port": index, "numa": index % 2}) for index in range(3)]
    spared_scene(c, "distinct", [shared("bare", "100"), *ports])
    one = share("1")
    c.pod("devices", claim(one, one, one, constraints=distinct("id")))
    c.pod("needs-the-attribute", claim(one, one, constraints=distinct("port")))
    c.pod("too-few-values", claim(one, one, one, one, constraints=distinct("port")))
    c.pod("some-requests", claim(one, one, one, constraints=distinct("port", "r0", "r2")))
    c.pod("count-of-two", claim(share("1", count=2), constraints=distinct("port")))
    c.pod("with-match", claim(one, one, constraints=distinct("id") + matching("numa")))
    c.pod("backtracks", claim(one, named("n0", capacity={"memory": "1"}), constraints=distinct("port")))
    c.pod("alternative", claim(one, [share("101"), one], constraints=distinct("port", "r0", "r1/a1")))
    c.pod("other-alternative", claim(one, [one, share("2")], constraints=distinct("port", "r0", "r1/a1")))
    c.pod("all", claim(share("1", where="has($port)", **ALL), constraints=distinct("port")))
    c.pod("all-break-it", claim(share("1", **ALL), constraints=distinct("port")))
    values = (1, "1", True, {"version": "1.0.0"})
    c.scene("types", [device(f"d{index}", {"value": value}) for index, value in enumerate(values)])
    c.pod("differ", claim(*[ask()] * 4, constraints=distinct("value")))
    return c


def taints() -> Cluster:
    c = with_gpu_class()
    tolerations: dict[str, list[Json]] = {
        "none": [],
        "everything": [{"operator": "Exists"}],
        "any-no-execute": [{"operator": "Exists", "effect": "NoExecute"}],
        "key": [{"key": "sick", "operator": "Exists"}],
        "value": [{"key": "sick", "value": "hot"}],
        "empty-value": [{"key": "sick", "operator": "Equal"}],
        "effect": [{"key": "sick", "value": "hot", "effect": "NoSchedule"}],
        "seconds": [{"key": "sick", "value": "hot", "effect": "NoExecute", "tolerationSeconds": 0}],
        "other-key": [{"key": "old", "operator": "Exists"}],
        "both": [{"key": "old", "operator": "Exists"}, {"key": "sick", "value": "hot"}],
    }
    kinds = {
        "no-schedule": [taint("sick", "hot")],
        "no-execute": [taint("sick", "hot", "NoExecute")],
        "no-value": [taint("sick")],
        "two": [taint("sick", "hot"), taint("old", "", "NoExecute")],
    }
    for kind, applied in kinds.items():
        c.scene(kind, [each | {"taints": applied} for each in plain(len(tolerations))])
        for name, tolerated in tolerations.items():
            c.pod(name, ask(tolerations=tolerated))
    some = [device("sick", taints=[taint("sick")]), *plain(2)]
    c.scene("all", some)
    c.pod("untolerated", ask(**ALL))
    c.pod("admin-untolerated", ask(**ALL, **ADMIN))
    c.pod("admin-skips-it", ask(**ADMIN))
    c.pod("admin-tolerated", ask(tolerations=ANY_TAINT, **ALL, **ADMIN))
    c.pod("not-selected", ask('$id != "sick"', **ALL, **ADMIN))
    c.pod("selector-still-runs", ask("$index == 0"))
    c.pod("tolerated", ask(tolerations=ANY_TAINT, **ALL))
    c.scene("requests", some)
    c.pod("each-has-its-own", claim(ask(), ask(tolerations=ANY_TAINT), ask()))
    c.scene("alternatives", some)
    c.pods("tolerant-last", 3, claim([ask(count=2), ask(tolerations=ANY_TAINT)]))
    c.scene("pod", some[:1])
    c.pod("own-tolerations-do-not-count", ask(), tolerations=ANY_TAINT)
    c.scene("held", [device(name.lower(), taints=[taint("sick", "", name)]) for name in ("NoSchedule", "NoExecute")])
    for name in ("noschedule", "noexecute"):
        c.pod(name, c.allocated("held", name))
    spared_scene(c, "share", [shared("a", "10") | {"taints": [taint("sick")]}, shared("b", "10")])
    c.pods("untolerated", 2, share("6"))
    c.pod("tolerated", share("6", tolerations=ANY_TAINT))
    return c


def taint_rules() -> Cluster:
    c = with_gpu_class()
    c.device_class("nic")
    c.device_class("odd", 'device.driver == "gpu.example.com" && $index % 2 == 1')
    c.add("resource.k8s.io/v1", "DeviceClass", "everything", spec={})
    c.taint_rule(taint("empty-selector"), {})
    c.taint_rule(taint("no-selector"), None)
    empty, absent = ({"key": key, "operator": "Exists"} for key in ("empty-selector", "no-selector"))
    c.scene("everywhere", plain(3))
    c.pod("tolerates-empty-selector", ask(tolerations=[empty]))
    c.pod("tolerates-no-selector", ask(tolerations=[absent]))
    usual = [empty, absent]
    rules: dict[str, Json] = {
        "pool": {},
        "device": {"device": "d1"},
        "driver": {"driver": "gpu.example.com"},
        "other-driver": {"driver": "nic.example.com"},
        "class": {"deviceClassName": "odd"},
        "empty-class": {"deviceClassName": "everything"},
        "missing-class": {"deviceClassName": "missing"},
        "selectors": {"selectors": selectors("$index > 0") + selectors("$index < 3")},
        "failing-selector": {"selectors": selectors("$index == 0 || $missing == 1")},
        "together": {"deviceClassName": "odd", "selectors": selectors("$index > 1")},
    }
    for name, selector in rules.items():
        c.scene(name, plain(4))
        c.taint_rule(taint("sick", name, "NoExecute" if len(name) % 2 else "NoSchedule"), {"pool": name, **selector})
        for count in (4, 3, 2):
            c.pod(f"wants-{count}", ask(count=count, tolerations=usual))
        c.pod("tolerant", ask(tolerations=[*usual, {"key": "sick", "value": name}]))
    c.scene("added", [device("unique", taints=[taint("own")]), device("clean")])
    c.taint_rule(taint("first"), {"device": "unique"})
    c.taint_rule(taint("second"), {"device": "unique", "driver": "gpu.example.com"})
    keys = ("own", "first", "second")
    for left_out in (*keys, "nothing"):
        tolerated = usual + [{"key": key, "operator": "Exists"} for key in keys if key != left_out]
        c.pod(f"all-without-{left_out}", ask(tolerations=tolerated, **ALL, **ADMIN))
    c.scene("nics")
    c.node("nics")
    c.slice("nics", plain(1), "nic")
    c.taint_rule(taint("nics"), {"driver": "nic.example.com"})
    c.pod("whole-driver", ask(of="nic", tolerations=usual))
    return c


def extended() -> Cluster:
    c = with_extended_classes()
    one, two = {GPU: 1}, {GPU: 2}
    c.scene("counts", plain(4))
    c.allocated("counts", "d1")
    for name, count in (
        ("zero", 0),
        ("too-many", 4),
        ("over-the-claim-limit", 33),
        ("two", 2),
        ("one", 1),
        ("none-left", 1),
    ):
        c.pod(name, resources={GPU: count})
    c.scene("containers", plain(16))
    c.pod(
        "several",
        containers=[container("a", {"cpu": 1, "memory": "1Gi", GPU: 2}), container("b", {GPU: 0}), container("c", one)],
    )
    c.pod("only-limits", containers=[{"name": "a", "image": "app", "resources": {"limits": {GPU: "1"}}}])
    c.pod("only-init", initContainers=[container("init", one)])
    c.pod("sidecar", resources=one, initContainers=[container("side", one, restartPolicy="Always")])
    c.pod("init-has-its-own", resources=two, initContainers=[container("i0", one), container("i1", two)])
    c.scene("init", plain(3))
    c.pod("needs-the-sum", resources=two, initContainers=[container("init", two)])
    c.scene("two-classes", plain(4))
    c.slice("two-classes", plain(2), "nic")
    c.pods("both", 3, resources={GPU: 1, NIC: 1, "memory": "1Gi"})
    c.scene("claims", plain(6))
    c.pod("own-claim-first", ask(), resources=one)
    c.pod("two-and-one", ask(count=2), resources=one)
    c.pod("together-too-many", ask(), resources=one)
    c.pod("allocated-claim", c.allocated("claims", "gone"), resources=one)
    c.scene("unmapped", plain(2))
    c.pod("no-class", resources={FPGA: 1})
    c.pod("one-of-two", resources={FPGA: 1, GPU: 1})
    c.pod("no-devices-of-the-class", resources={NIC: 1})
    c.scene("beside")
    c.node("beside", {FPGA: 1})
    c.slice("beside", plain(4))
    c.pods("plugin-and-devices", 2, resources={FPGA: 1, GPU: 1})
    c.scene("plugin-wins")
    c.node("plugin-wins", two)
    c.slice("plugin-wins", plain(4))
    c.pod("init-shares", resources=one, initContainers=[container("init", one)])
    c.pods("one", 2, resources=one)
    c.pod("claim", ask())
    c.scene("tainted", [device("sick", taints=[taint("sick")]), device("well")])
    c.pods("one", 2, resources=one, tolerations=ANY_TAINT)
    c.scene("partitions", [partition("a", 2), partition("b", 3), partition("c", 2)], **card(4))
    c.pods("one", 3, resources=one)
    spared_scene(c, "shares", [shared("a", "10", default="4"), shared("b", "10")])
    c.pods("one", 4, resources=one)
    c.scene("running", plain(2))
    c.pod("holds-no-device", resources=two, nodeName="running")
    c.pod("two", resources=two)
    c.scene("broken", plain(1))
    c.device_class("broken", "$missing == 1", extendedResourceName="example.com/broken")
    c.pod("class", resources={"example.com/broken": 1})
    return c


def extended_scores_and_preemption() -> Cluster:
    c = with_extended_classes(PACK_GPUS)
    c.scene("score")
    for name, count in (("a", 2), ("b", 4), ("c", 8)):
        c.node(f"{name}-devices", {"cpu": 4 * count})
        c.slice(f"{name}-devices", plain(count))
        c.node(f"{name}-plugin", {"cpu": 4 * count, GPU: count})
    c.node("neither")
    for index in range(22):
        c.pod(
            f"p{index}",
            resources={"cpu": 1 + index % 3, "memory": f"{1 + index % 5}Gi", GPU: (1, 1, 2, 1, 0, 3)[index % 6]},
        )
    c.scene("evict")
    c.node("evict-devices")
    c.slice("evict-devices", plain(1))
    c.pod("on-devices", c.allocated("evict-devices", "d0"), nodeName="evict-devices", priority=-5)
    c.node("evict-plugin", {GPU: 2})
    for priority in (1, 2):
        c.pod(f"on-plugin-{priority}", resources={GPU: 1}, nodeName="evict-plugin", priority=priority)
    c.pods("urgent", 3, resources={GPU: 1}, priority=10)
    mig, sets = mig_cards(1)
    for name, devices, fields, wanted in (
        ("cpu", plain(2), {}, None),
        ("counters", mig, {"sharedCounters": sets}, ask("$size == 2")),
        ("shares", [shared("a", "10")], {}, share("5")),
    ):
        c.scene(name, devices, **fields)
        held = c.allocated(name, devices[0]["name"], consumed={"memory": "5"} if name == "shares" else None)
        c.pod("holder", held, resources={"cpu": 8}, nodeName=name)
        c.pod("other", resources={"cpu": 8}, nodeName=name, priority=1)
        c.pods("urgent", 2, *([wanted] if wanted else []), resources={"cpu": 8, GPU: int(not wanted)}, priority=10)
    return c


def quirks_counters() -> Cluster:
    c = with_gpu_class()
    c.scene("taint", [partition("sick", 1, taints=[taint("sick")]), partition("well", 1)], **card(1))
    c.pod("refused-device-keeps-counters", ask())
    c.scene("taint-last", [partition("well", 1), partition("sick", 1, taints=[taint("sick")])], **card(1))
    c.pod("never-reaches-it", ask())
    c.scene("constraint", [partition("bare", 1), partition("well", 1, {"numa": 0})], **card(1))
    c.pod("refused-device-keeps-counters", claim(ask(), constraints=matching("numa")))
    mig_scene(c, "same-card", 2)
    c.allocated("same-card", "card0-2g-1")
    c.pod("second-card", claim(ask("$size == 1"), ask("$size == 2"), constraints=matching("card")))
    c.scene("admin", [partition("a", 1), partition("b", 1)], **card(1))
    c.pod("all", ask(**ALL, **ADMIN))
    c.pod("holder", ask())
    c.pod("needs-free-counters", ask(**ADMIN))
    sharable = [shared(name, "10") | {"consumesCounters": [consumes("card", units=1)]} for name in "ab"]
    c.scene("shares", after_spares(sharable), **card(1))
    c.pod("both-at-once", claim(share("6"), share("6")))
    c.pod("one-twice", claim(share("3"), share("3")))
    c.pods("share-holds-no-counters", 2, share("6"))
    c.pod("second-share", share("4"))
    c.scene("share-backtracks", after_spares(sharable), **card(1))
    c.pod("keeps-counters", claim(share("1"), named("b", capacity={"memory": "1"})))
    c.scene("slices")
    c.node("slices")
    for part, name in enumerate("ab"):
        c.slice("slices", [partition(name, 1)], "gpu", part, 2, **card(1))
    c.pod("first-set", named("a"))
    c.pod("same-name-in-another-slice", named("b"))
    return c


def quirks_capacity() -> Cluster:
    c = with_gpu_class()
    pair = [shared("a", "10"), shared("b", "10")]
    c.scene("first-device", pair)
    c.pod("fills-it", share("6"))
    c.pod("must-fit-there-too", share("6"))
    c.pod("fits-both", named("b", capacity={"memory": "4"}))
    c.scene("first-exclusive", [device(f"g{size}", capacity=amounts(memory=size)) for size in (8, 16)])
    c.pod("must-be-large-enough-too", share("16"))
    spared_scene(c, "count", pair)
    c.pod("one-device-twice", share("2", count=2))
    c.pod("more-than-there-are", share("4", count=3))
    spared_scene(c, "all", pair)
    c.pod("fills-one", share("10"))
    c.pod("leaves-out-the-full-one", share("1", **ALL))
    spared_scene(c, "all-after-a-request", pair)
    c.pod("overdraws", claim(share("6"), share("6", **ALL)))
    spared_scene(c, "admin", pair)
    c.pod("twice", claim(share("1", **ADMIN), share("1", **ADMIN)))
    c.pod("counts-within-the-pod", share("6", **ADMIN), share("6"))
    c.pod("needs-free-capacity", named("b", **ADMIN))
    c.scene("was-shared", [device("a", capacity=amounts(memory=10))])
    c.allocated("was-shared", "a", consumed={"memory": "4"})
    c.pod("whole", ask())
    c.pod("rest", share("6"))
    c.scene("fractions", [shared("a", "4", default="1", validRange={"min": "1", "step": "500m"})])
    c.pods("step-rounds-to-one", 3, share("1200m"))
    spared_scene(c, "distinct", [shared(name, "100", {"numa": 0}) for name in "abc"])
    c.pod("equal-values-pass", claim(share("1"), share("1"), constraints=distinct("numa")))
    c.pod("sees-only-a-requests-last", claim(share("1", count=3), constraints=distinct("id")))
    return c


def quirks_extended() -> Cluster:
    c = with_extended_classes()
    c.scene("implicit", plain(2))
    c.slice("implicit", plain(2), "unnamed")
    c.pod("class", resources={IMPLICIT + "unnamed": 1})
    c.pod("too-many", resources={IMPLICIT + "unnamed": 3})
    c.pod("class-with-a-name", resources={IMPLICIT + "gpu": 1})
    c.pod("missing-class", resources={IMPLICIT + "missing": 1})
    c.pod("beside-a-named-one", resources={IMPLICIT + "unnamed": 1, GPU: 1})
    c.pod("class-with-a-name-beside-it", resources={IMPLICIT + "gpu": 1, GPU: 1})
    c.scene("huge-pages", plain(1))
    c.pod("node-has-none", resources={"hugepages-2Mi": "2Mi"})
    c.pod("beside-an-extended-resource", resources={"hugepages-2Mi": "2Mi", GPU: 1})
    c.scene("zero")
    c.node("zero", {GPU: 0})
    c.slice("zero", plain(1))
    c.pod("plugin-has-left", resources={GPU: 1})
    for name, gpus in (("plugin", 0), ("plugin-and-devices", 4)):
        c.scene(name)
        c.node(name, {GPU: 4})
        c.slice(name, plain(4), "nic")
        if gpus:
            c.slice(name, plain(gpus))
        c.pod("with-a-claim", ask(of="nic"), resources={GPU: 1})
        c.pod("with-another-resource", resources={GPU: 1, NIC: 1})
    c.scene("overhead", plain(2))
    c.pod("is-not-allocated", resources={GPU: 1}, overhead={GPU: "1"})
    return c


DIRECTED = {
    make.__name__.replace("_", "-"): make
    for make in (
        partitions,
        capacity,
        taints,
        taint_rules,
        extended,
        extended_scores_and_preemption,
        quirks_counters,
        quirks_capacity,
        quirks_extended,
    )
}
