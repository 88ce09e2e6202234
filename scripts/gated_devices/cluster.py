"""Short ways to write a cluster with devices. Keyword arguments in camel case are the API's own fields."""

import uuid
from typing import Any

Json = dict[str, Any]

DRA = "resource.k8s.io/v1"
DOMAIN = "example.com"
ALL: Json = {"allocationMode": "All"}
ADMIN: Json = {"adminAccess": True}
SHARED: Json = {"allowMultipleAllocations": True}
ANY_TAINT = [{"operator": "Exists"}]


def device(name: str, attributes: Json | None = None, **fields: Any) -> Json:
    """Every device has its name as the attribute `id`. A dictionary is an attribute as the API writes it."""
    types = {bool: "bool", int: "int", str: "string"}
    typed = {
        f"{DOMAIN}/{key}": value if isinstance(value, dict) else {types[type(value)]: value}
        for key, value in {"id": name, **(attributes or {})}.items()
    }
    return {"name": name, "attributes": typed, **fields}


def plain(count: int) -> list[Json]:
    return [device(f"d{index}", {"index": index}) for index in range(count)]


def amounts(**values: Any) -> Json:
    return {name: {"value": str(value)} for name, value in values.items()}


def counter_set(name: str, **values: Any) -> Json:
    return {"name": name, "counters": amounts(**values)}


def consumes(name: str, **values: Any) -> Json:
    return {"counterSet": name, "counters": amounts(**values)}


def partition(name: str, units: Any, attributes: Json | None = None, **fields: Any) -> Json:
    """A device that takes `units` from the counter set `card`."""
    return device(name, attributes, consumesCounters=[consumes("card", units=units)], **fields)


def mig_cards(count: int) -> tuple[list[Json], list[Json]]:
    """The devices and counter sets of cards with four memory slices, which can be cut in overlapping ways."""
    devices, sets = [], []
    for card in (f"card{index}" for index in range(count)):
        sets.append(counter_set(card, compute=7, m0=1, m1=1, m2=1, m3=1))
        for size, compute, starts in ((1, 2, (0, 1, 2, 3)), (2, 3, (0, 1, 2)), (4, 7, (0,))):
            for start in starts:
                used = consumes(card, compute=compute, **{f"m{start + index}": 1 for index in range(size)})
                devices.append(device(f"{card}-{size}g-{start}", {"size": size, "card": card}, consumesCounters=[used]))
    return devices, sets


def shared(name: str, value: str, attributes: Json | None = None, **policy: Any) -> Json:
    """A device whose capacity `memory` is handed out in shares."""
    memory = {"value": value, **({"requestPolicy": policy} if policy else {})}
    return device(name, attributes, capacity={"memory": memory}, **SHARED)


def after_spares(devices: list[Json], count: int = 1) -> list[Json]:
    """Puts large devices that no class selects in front.

    v1.34.3 checks the capacity for a request's Nth device on the slice's Nth device too. That check passes on these.
    """
    return [device(f"spare{index}", capacity=amounts(memory="1Pi", cores=999)) for index in range(count)] + devices


def taint(key: str, value: str = "", effect: str = "NoSchedule") -> Json:
    return {"key": key, "effect": effect, **({"value": value} if value else {})}


def selectors(expression: str) -> list[Json]:
    """`$name` stands for an attribute."""
    return [{"cel": {"expression": expression.replace("$", f'device.attributes["{DOMAIN}"].')}}]


def ask(where: str = "", of: str = "gpu", capacity: Json | None = None, **fields: Any) -> Json:
    """A request, or one of its alternatives, for devices of the class `of`."""
    chosen = {"selectors": selectors(where)} if where else {}
    return {"deviceClassName": of, **chosen, **({"capacity": {"requests": capacity}} if capacity else {}), **fields}


def named(name: str, **fields: Any) -> Json:
    return ask(f'$id == "{name}"', **fields)


def share(memory: str, **fields: Any) -> Json:
    return ask(capacity={"memory": memory}, **fields)


def claim(*requests: Json | list[Json], constraints: list[Json] | None = None) -> Json:
    """The requests are called r0, r1 and so on. A list holds alternatives, which are called a0, a1 and so on."""
    bodies: list[Json] = [
        {"firstAvailable": [{"name": f"a{index}", **each} for index, each in enumerate(request)]}
        if isinstance(request, list)
        else {"exactly": request}
        for request in requests
    ]
    listed = [{"name": f"r{index}", **body} for index, body in enumerate(bodies)]
    return {"devices": {"requests": listed, **({"constraints": constraints} if constraints else {})}}


def distinct(attribute: str, *requests: str) -> list[Json]:
    return [{"distinctAttribute": f"{DOMAIN}/{attribute}", **({"requests": list(requests)} if requests else {})}]


def matching(attribute: str) -> list[Json]:
    return [{"matchAttribute": f"{DOMAIN}/{attribute}"}]


def container(name: str, resources: Json, **fields: Any) -> Json:
    values = {key: str(value) for key, value in resources.items()}
    return {"name": name, "image": "app", "resources": {"requests": values, "limits": values}, **fields}


def node_selector(key: str, *values: str) -> Json:
    return {"nodeSelectorTerms": [{"matchExpressions": [{"key": key, "operator": "In", "values": list(values)}]}]}


class Cluster:
    """A cluster is cut into scenes. Nodes and pods belong to the scene begun last, and pods stay within theirs."""

    def __init__(self, config: str = "") -> None:
        self.objects: list[Json] = []
        self.config = config
        self._scene = ""
        self._templates: list[Json] = []
        self.add("v1", "Namespace", "default", {"resource.kubernetes.io/admin-access": "true"})

    def add(self, version: str, kind: str, name: str, labels: Json | None = None, **body: Any) -> None:
        metadata = {"name": name, **({"labels": labels} if labels else {})}
        self.objects.append({"apiVersion": version, "kind": kind, "metadata": metadata, **body})

    def device_class(self, name: str, where: str = "", **fields: Any) -> None:
        chosen = selectors(where or f'device.driver == "{name}.{DOMAIN}" && !$id.startsWith("spare")')
        self.add(DRA, "DeviceClass", name, spec={"selectors": chosen, **fields})

    def scene(self, name: str, devices: list[Json] | None = None, **fields: Any) -> None:
        """With devices, the scene gets one node of the same name."""
        self._scene = name
        if devices:
            self.node(name)
            self.slice(name, devices, **fields)

    def node(self, name: str, resources: Json | None = None, **labels: str) -> None:
        room = {
            key: str(value) for key, value in {"cpu": 16, "memory": "64Gi", "pods": 110, **(resources or {})}.items()
        }
        scene = {"scene": self._scene} if self._scene else {}
        self.add("v1", "Node", name, scene | labels, status={"capacity": room, "allocatable": room})

    def slice(
        self, pool: str, devices: list[Json], driver: str = "gpu", part: int = 0, parts: int = 1, **fields: Any
    ) -> None:
        """Unless `fields` say otherwise, the slice is on the node that has the pool's name."""
        reach = {} if fields.keys() & {"nodeSelector", "perDeviceNodeSelection"} else {"nodeName": pool}
        header = {"driver": f"{driver}.{DOMAIN}", "pool": {"name": pool, "generation": 1, "resourceSliceCount": parts}}
        self.add(
            DRA, "ResourceSlice", f"{pool}-{driver}-{part}", spec={**header, **reach, **fields, "devices": devices}
        )

    def taint_rule(self, applied: Json, selector: Json | None) -> None:
        spec = {"taint": applied, **({} if selector is None else {"deviceSelector": selector})}
        self.add("resource.k8s.io/v1alpha3", "DeviceTaintRule", f"rule-{len(self.objects)}", spec=spec)

    def allocated(self, pool: str, name: str, driver: str = "gpu", consumed: Json | None = None, **fields: Any) -> str:
        """Adds a claim that holds a device, or a share of it, and returns the claim's name."""
        result = {"request": "r0", "driver": f"{driver}.{DOMAIN}", "pool": pool, "device": name, **fields}
        if consumed is not None:
            result |= {"shareID": str(uuid.UUID(int=len(self.objects), version=4)), "consumedCapacity": consumed}
        held = f"held-{len(self.objects)}"
        status = {"allocation": {"devices": {"results": [result]}}}
        self.add(DRA, "ResourceClaim", held, spec=claim(ask(of=driver, **fields)), status=status)
        return held

    def standing_claim(self, name: str, spec: Json) -> str:
        self.add(DRA, "ResourceClaim", name, spec=spec)
        return name

    def pod(self, name: str, *claims: Json | str, resources: Json | None = None, **fields: Any) -> None:
        """Each claim is a claim's name, a claim's spec, or a single request. The pod calls them c0, c1 and so on."""
        spec: Json = {"containers": [container("main", {"cpu": "100m", **(resources or {})})]}
        if claims:
            spec["resourceClaims"] = [{"name": f"c{index}", **self._source(each)} for index, each in enumerate(claims)]
        if self._scene:
            name, spec["nodeSelector"] = f"{self._scene}-{name}", {"scene": self._scene}
        minutes, seconds = divmod(len(self.objects), 60)
        running = {"status": {"phase": "Running", "startTime": f"2025-01-01T00:{minutes:02}:{seconds:02}Z"}}
        self.add("v1", "Pod", name, spec=spec | fields, **(running if "nodeName" in fields else {}))

    def pods(self, name: str, count: int, *claims: Json | str, **fields: Any) -> None:
        for index in range(count):
            self.pod(f"{name}-{index}", *claims, **fields)

    def _source(self, wanted: Json | str) -> Json:
        if isinstance(wanted, str):
            return {"resourceClaimName": wanted}
        spec = wanted if "devices" in wanted else claim(wanted)
        if spec not in self._templates:
            self.add(DRA, "ResourceClaimTemplate", f"template-{len(self._templates)}", spec={"spec": spec})
            self._templates.append(spec)
        return {"resourceClaimTemplateName": f"template-{self._templates.index(spec)}"}
