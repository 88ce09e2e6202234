"""Runs the program whose path is in STOWAGE, and makes input for it."""

import gzip
import json
import os
import subprocess
import tempfile
from pathlib import Path

from skips import SANITIZED, skip_if_sanitized

STOWAGE = os.environ["STOWAGE"]
ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"


def run(*arguments, stdin=b"", **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    done = subprocess.run([STOWAGE, *map(str, arguments)], input=stdin, check=False, **options)
    return done.returncode, (done.stdout or b"").decode(), (done.stderr or b"").decode()


def node(name, cpu=4):
    return {"kind": "Node", "metadata": {"name": name}, "status": {"allocatable": {"cpu": cpu, "pods": 110}}}


def pod(name, cpu=1, namespace="shop"):
    container = {"resources": {"requests": {"cpu": cpu}}}
    return {"kind": "Pod", "metadata": {"name": name, "namespace": namespace}, "spec": {"containers": [container]}}


def listing(*items):
    return json.dumps({"kind": "List", "items": items}).encode()


def seeds(count):
    return range(max(2, round(count * float(os.environ.get("STOWAGE_SEED_FACTOR", "1")))))


def temporary_listing(test, *items):
    """The path of a file that lasts as long as the test."""
    path = Path(test.enterContext(tempfile.TemporaryDirectory()), "objects.json")
    path.write_bytes(listing(*items))
    return path


def binary_output(*arguments, stdin=b""):
    done = subprocess.run([STOWAGE, *map(str, arguments)], input=stdin, capture_output=True, check=False)
    assert done.returncode in (0, 1), done.stderr
    return done.stdout


def read_text(path):
    return (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode()


def recordings(test):
    """Gives each case's cluster file, its flags and its decisions."""
    folder = ROOT / "tests/recordings"
    cases = sorted(case for family in ("cases", "edge", "reports") for case in (folder / family).iterdir())
    assert len(cases) == 104
    for case in cases:
        decisions = json.loads(read_text(next(case.glob("expected.*"))))["decisions"]
        flags = [f"--config={config}" for config in case.glob("config.*")]
        outcomes = [(each["pod"], each.get("node") or each["reason"]) for each in decisions]
        if len(decisions) > 20 and SANITIZED:
            with test.subTest(case.name):
                skip_if_sanitized("recordings of more than 20 pods take too long")
        else:
            yield next(case.glob("cluster.*")), flags, outcomes
