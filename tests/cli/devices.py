"""Makes the objects of dynamic resource allocation."""


def resource(kind, name, spec, version="v1"):
    metadata = {"name": name, "namespace": "shop"} if "Claim" in kind else {"name": name}
    return {"apiVersion": f"resource.k8s.io/{version}", "kind": kind, "metadata": metadata, "spec": spec}


def gpus(where, count, version="v1", **more):
    traits = [{"attributes": {"uuid": {"string": f"{where}{i}"}, "numa": {"int": i % 2}}, **more} for i in range(count)]
    devices = [
        {"name": f"g{i}", **({"basic": each} if version == "v1beta1" else each)} for i, each in enumerate(traits)
    ]
    spec = {"driver": "x.io", "nodeName": where, "pool": {"name": where, "resourceSliceCount": 1}, "devices": devices}
    return resource("ResourceSlice", where, spec, version)


def request(name="r", selector=None, **terms):
    selectors = [{"cel": {"expression": selector}}] if selector else []
    return {"name": name, "exactly": {"deviceClassName": "gpu", "selectors": selectors, **terms}}


def template(name, *requests, version="v1", **more):
    return resource("ResourceClaimTemplate", name, {"spec": {"devices": {"requests": requests, **more}}}, version)


def claims(source, field="resourceClaimTemplateName"):
    return {"resourceClaims": [{"name": "own", field: source}]}


def allocation(pool, *devices):
    results = [{"request": "r", "driver": "x.io", "pool": pool, "device": each} for each in devices]
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [pool]}]}
    return {"devices": {"results": results}, "nodeSelector": {"nodeSelectorTerms": [term]}}


def holding(pod, *devices):
    """A running pod as a dump has it, and the claim that was made for it."""
    name, uid = pod["metadata"]["name"], f"uid-{pod['metadata']['name']}"
    claim = resource("ResourceClaim", f"{name}-own", {"devices": {"requests": [request(count=len(devices))]}})
    claim["metadata"]["ownerReferences"] = [{"kind": "Pod", "name": name, "uid": uid, "controller": True}]
    claim["metadata"]["annotations"] = {"resource.kubernetes.io/pod-claim-name": "own"}
    claim["status"] = {
        "allocation": allocation(pod["spec"]["nodeName"], *devices),
        "reservedFor": [{"resource": "pods", "name": name, "uid": uid}],
    }
    status = {"phase": "Running", "resourceClaimStatuses": [{"name": "own", "resourceClaimName": f"{name}-own"}]}
    return [pod | {"metadata": pod["metadata"] | {"uid": uid}, "status": status}, claim]


CLASS = resource("DeviceClass", "gpu", {})
