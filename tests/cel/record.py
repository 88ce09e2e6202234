"""Asks the real kube-apiserver and kube-scheduler about the selectors in this folder, and rewrites their answers.

usage: PYTHONPATH=bench python3 tests/cel/record.py FOLDER_OF_THE_KUBERNETES_PROGRAMS

The answers here are those of v1.34.3. Never edit one by hand. In subset.tsv and beyond.tsv, a line is an answer, a tab
and an expression; to add one, leave its answer empty. @A and @C stand for the attributes and the capacity of the domain
d.io, and ␊ and ␍ for line ends. Each expression is the selector of one pod's claim, in a cluster whose only device is
that of device.tsv. The claims have admin access, so they do not compete for it.

    refused        The API server found the expression invalid.
    too costly     It found it valid, but refused it for its estimated cost.
    true, false    The pod was bound, or was unschedulable.
    error: TEXT    The scheduler reported that CEL runtime error.
"""

import json
import re
import sys
import tempfile
import time
from pathlib import Path

from control_plane import ControlPlane, KubeError, running

HERE = Path(__file__).parent
FILES = [HERE / "subset.tsv", HERE / "beyond.tsv"]
GATES = {"feature-gates": "DRAConsumableCapacity=true"}  # For device.allowMultipleAllocations.
DRA = "/apis/resource.k8s.io/v1"
PODS = "/api/v1/namespaces/cel/pods"
SHORTHAND = {"@A": "device.attributes['d.io']", "@C": "device.capacity['d.io']", "␊": "\n", "␍": "\r"}


def lines_of(path):
    return path.read_text().rstrip("\n").split("\n")


def rows_of(path):
    return [line.split("\t", 1) for line in lines_of(path) if "\t" in line]


def cluster():
    device = {"name": "only", "attributes": {}, "capacity": {}}
    for field, text in rows_of(HERE / "device.tsv"):
        kind, name = field.split()
        if kind == "capacity":
            device["capacity"][name] = {"value": text}
        else:
            device["attributes"][name] = {kind: json.loads(text) if kind in ("int", "bool") else text}
    pool = {"name": "n", "generation": 1, "resourceSliceCount": 1}
    slice_spec = {"driver": "d.io", "nodeName": "n", "pool": pool, "devices": [device]}
    return {
        "/api/v1/namespaces": {"metadata": {"name": "cel", "labels": {"resource.kubernetes.io/admin-access": "true"}}},
        "/api/v1/nodes": {"metadata": {"name": "n"}, "status": {"allocatable": {"pods": "100000"}}},
        f"{DRA}/deviceclasses": {"metadata": {"name": "any"}, "spec": {}},
        f"{DRA}/resourceslices": {"metadata": {"name": "n"}, "spec": slice_spec},
    }


def submit(server, connection, name, expression):
    """Returns the answer if the API server refuses the expression."""
    for short, long in SHORTHAND.items():
        expression = expression.replace(short, long)
    request = {"deviceClassName": "any", "adminAccess": True, "selectors": [{"cel": {"expression": expression}}]}
    claim = {"metadata": {"name": name}, "spec": {"devices": {"requests": [{"name": "r", "exactly": request}]}}}
    try:
        server.send(connection, f"{DRA}/namespaces/cel/resourceclaims", claim)
    except KubeError as error:
        if "cel.expression" not in str(error):
            raise
        return "too costly" if "too complex" in str(error) else "refused"
    spec = {"containers": [{"name": "c", "image": "c"}], "resourceClaims": [{"name": "c", "resourceClaimName": name}]}
    server.send(connection, PODS, {"metadata": {"name": name}, "spec": spec})
    return None


def answer_of(pod):
    if pod["spec"].get("nodeName"):
        return "true"
    message = "".join(condition.get("message", "") for condition in pod["status"].get("conditions", []))
    if error := re.search("CEL runtime error: (.*)", message, re.DOTALL):
        return "error: " + error[1].replace("\n", "␊")
    return "false" if "cannot allocate all claims" in message else None


def ask(programs, folder, expressions):
    with ControlPlane(programs, folder, GATES) as plane:
        server = plane.server
        with server.connect() as connection:
            for path, body in cluster().items():
                server.send(connection, path, body)
            named = {f"e{i}": each for i, each in enumerate(expressions)}
            answers = {each: submit(server, connection, name, each) for name, each in named.items()}
        config = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "leaderElection": {"leaderElect": False},
            "clientConnection": {"kubeconfig": str(server.write_kubeconfig(folder / "kubeconfig")), "qps": -1},
            "podInitialBackoffSeconds": 600,
            "podMaxBackoffSeconds": 600,
        }
        (folder / "config").write_text(json.dumps(config))
        flags = {"config": folder / "config", "secure-port": 0, **GATES}
        with running(programs / "kube-scheduler", flags, folder, lambda: None):
            for _ in range(60):
                time.sleep(5)
                pods = json.loads(server.get(PODS))["items"]
                answers |= {named[pod["metadata"]["name"]]: answer_of(pod) for pod in pods}
                if all(answers.values()):
                    return answers
    raise KubeError(f"no answer to {[each for each, answer in answers.items() if not answer]}")


def main():
    with tempfile.TemporaryDirectory() as folder:
        answers = ask(Path(sys.argv[1]), Path(folder), [row[1] for path in FILES for row in rows_of(path)])
    for path in FILES:
        rows = (line.partition("\t") for line in lines_of(path))
        path.write_text("".join(f"{answers[each] if tab else other}{tab}{each}\n" for other, tab, each in rows))


if __name__ == "__main__":
    main()
