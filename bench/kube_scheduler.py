"""Times the real kube-scheduler on a cluster, against a throwaway etcd and API server on loopback."""

from __future__ import annotations

import http.client
import json
import re
import secrets
import socket
import ssl
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

PROGRAMS = ("etcd", "kube-apiserver", "kube-scheduler")
LOOPBACK = "127.0.0.1"
STARTUP_SECONDS = 120
STALL_SECONDS = 300
LOADING_CONNECTIONS = 4

# In the order in which they are created.
COLLECTIONS = {
    "Node": "/api/v1/nodes",
    "Service": "/api/v1/namespaces/{}/services",
    "ReplicaSet": "/apis/apps/v1/namespaces/{}/replicasets",
    "StatefulSet": "/apis/apps/v1/namespaces/{}/statefulsets",
    "PersistentVolume": "/api/v1/persistentvolumes",
    "PersistentVolumeClaim": "/api/v1/namespaces/{}/persistentvolumeclaims",
    "Pod": "/api/v1/namespaces/{}/pods",
}


class KubeError(Exception):
    """A program did not start, or the API server refused an object."""


@dataclass(frozen=True)
class Timing:
    algorithm_seconds_per_attempt: float
    pods_per_second: float


@dataclass(frozen=True)
class Server:
    port: int
    certificate: Path
    token: str | None = None

    def connect(self) -> closing[http.client.HTTPSConnection]:
        context = ssl.create_default_context(cafile=self.certificate)
        return closing(http.client.HTTPSConnection(LOOPBACK, self.port, context=context, timeout=STARTUP_SECONDS))

    def send(self, connection: http.client.HTTPSConnection, path: str, body: Json | None = None) -> str:
        headers = {"Content-Type": "application/json"}
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        payload = None if body is None else json.dumps(body).encode()
        connection.request("GET" if body is None else "POST", path, payload, headers)
        response = connection.getresponse()
        text = response.read().decode()
        if response.status >= 300:
            raise KubeError(f"{path}: {response.status} {text[:500]}")
        return text

    def get(self, path: str) -> str:
        with self.connect() as connection:
            return self.send(connection, path)


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server((LOOPBACK, 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def running(program: Path, flags: Json, folder: Path, is_up: Callable[[], object]) -> Iterator[None]:
    log = folder / f"{program.name}.log"
    with log.open("w") as output:
        command = [str(program), *(f"--{name}={value}" for name, value in flags.items())]
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + STARTUP_SECONDS
        while True:
            try:
                is_up()
                break
            except (OSError, KubeError):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise KubeError(f"{program.name} did not start:\n{log.read_text()[-2000:]}") from None
                time.sleep(0.1)
        yield
    finally:
        process.kill()
        process.wait()


@contextmanager
def api_server(programs: Path, folder: Path) -> Iterator[Server]:
    client_port, peer_port, port = free_ports(3)
    client_url, peer_url = f"http://{LOOPBACK}:{client_port}", f"http://{LOOPBACK}:{peer_port}"
    etcd_flags = {
        "data-dir": folder / "etcd",
        "listen-client-urls": client_url,
        "advertise-client-urls": client_url,
        "listen-peer-urls": peer_url,
        "initial-advertise-peer-urls": peer_url,
        "initial-cluster": f"default={peer_url}",
        "unsafe-no-fsync": "true",
    }
    token = secrets.token_hex(16)
    (folder / "tokens.csv").write_text(f"{token},bench,bench,system:masters\n")
    server = Server(port, folder / "apiserver.crt", token)
    server_flags = {
        "etcd-servers": client_url,
        "bind-address": LOOPBACK,
        "advertise-address": LOOPBACK,
        "secure-port": port,
        "cert-dir": folder,
        "token-auth-file": folder / "tokens.csv",
        "anonymous-auth": "false",
        "service-account-key-file": folder / "apiserver.key",
        "service-account-signing-key-file": folder / "apiserver.key",
        "service-account-issuer": f"https://{LOOPBACK}:{port}",
        "endpoint-reconciler-type": "none",
        "enable-priority-and-fairness": "false",
        # No controllers run, so there are no service accounts, and nothing would lift a not-ready taint.
        "disable-admission-plugins": "ServiceAccount,TaintNodesByCondition,NamespaceLifecycle,"
        "DefaultTolerationSeconds,Priority",
    }
    with (
        running(
            programs / "etcd", etcd_flags, folder, lambda: socket.create_connection((LOOPBACK, client_port)).close()
        ),
        running(programs / "kube-apiserver", server_flags, folder, lambda: server.get("/readyz")),
    ):
        yield server


def create(server: Server, objects: list[Json]) -> None:
    def create_each(some: list[Json]) -> None:
        with server.connect() as connection:
            for each in some:
                path = COLLECTIONS[each["kind"]].format(each["metadata"].get("namespace", "default"))
                server.send(connection, path, each)

    if unknown := {each["kind"] for each in objects} - COLLECTIONS.keys():
        raise KubeError(f"cannot load {', '.join(sorted(unknown))}; only {', '.join(COLLECTIONS)}")
    with ThreadPoolExecutor(LOADING_CONNECTIONS) as pool:
        for kind in COLLECTIONS:
            some = [each for each in objects if each["kind"] == kind]
            list(pool.map(create_each, (some[i::LOADING_CONNECTIONS] for i in range(LOADING_CONNECTIONS))))


def write_config(server: Server, folder: Path) -> Path:
    """The stock configuration, without the client's rate limit."""
    cluster = {"server": f"https://{LOOPBACK}:{server.port}", "certificate-authority": str(server.certificate)}
    kubeconfig = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "bench",
        "contexts": [{"name": "bench", "context": {"cluster": "bench", "user": "bench"}}],
        "clusters": [{"name": "bench", "cluster": cluster}],
        "users": [{"name": "bench", "user": {"token": server.token}}],
    }
    config = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "leaderElection": {"leaderElect": False},
        "clientConnection": {"kubeconfig": str(folder / "kubeconfig"), "qps": 100_000, "burst": 100_000},
    }
    (folder / "kubeconfig").write_text(json.dumps(kubeconfig))
    (folder / "config.json").write_text(json.dumps(config))
    return folder / "config.json"


def algorithm_totals(scheduler: Server) -> tuple[float, float]:
    """The attempts so far and their seconds, from the scheduler's own histogram."""
    pattern = r"^scheduler_scheduling_algorithm_duration_seconds_(count|sum) (\S+)$"
    totals = dict(re.findall(pattern, scheduler.get("/metrics"), re.MULTILINE))
    return float(totals.get("count", 0)), float(totals.get("sum", 0))


def measure(programs: Path, objects: list[Json], most_attempts: int | None = None) -> Timing:
    """Fills the queue, starts the scheduler, and waits until it has made as many attempts as there are pods."""
    pending = sum(each["kind"] == "Pod" and not each["spec"].get("nodeName") for each in objects)
    if pending == 0:
        raise KubeError("there are no pending Pod objects; kube-scheduler does not expand workloads")
    with tempfile.TemporaryDirectory() as name, api_server(programs, Path(name)) as server:
        folder = Path(name)
        create(server, objects)
        scheduler = Server(free_ports(1)[0], folder / "kube-scheduler.crt")
        flags = {
            "config": write_config(server, folder),
            "bind-address": LOOPBACK,
            "secure-port": scheduler.port,
            "cert-dir": folder,
            "authorization-always-allow-paths": "/metrics",
        }
        with running(programs / "kube-scheduler", flags, folder, lambda: algorithm_totals(scheduler)):
            attempts = seconds = 0.0
            started = progressed = time.monotonic()
            while attempts < min(pending, most_attempts or pending):
                time.sleep(0.5 if attempts else 0.05)
                before, (attempts, seconds) = attempts, algorithm_totals(scheduler)
                now = time.monotonic()
                started = started if attempts else now
                progressed = now if attempts > before else progressed
                if now - progressed > STALL_SECONDS:
                    raise KubeError(f"kube-scheduler stopped after {attempts:.0f} of {pending} pods")
            return Timing(seconds / attempts, attempts / (time.monotonic() - started))


def version(programs: Path) -> str:
    output = subprocess.run([programs / "kube-scheduler", "--version"], capture_output=True, text=True, check=True)
    found = re.search(r"v\d+\.\d+\.\d+", output.stdout)
    return found.group() if found else output.stdout.strip()
