"""Includes point one way, and every source file has a layer."""

import os
import re
import tempfile
import unittest
from pathlib import Path, PurePosixPath

ROOT = Path(__file__).resolve().parents[2]

# The layers inside each folder, earliest first. A file may include its own folder and earlier layers. Folders that
# share a layer do not include each other. "*" stands for the files that lie directly in the folder.
LAYERS = {
    "": [
        "include",
        "cel",
        "model",
        "controlplane",
        "reference kernels",
        "host",
        "optimize",
        "whatif simulate",
        "io",
        "serve",
        "kube bench library",
        "cli",
        "tests examples",
    ],
    "host": ["pack", "rules", "policy", "classify", "merge", "run", "session", "place.h place.cpp CMakeLists.txt"],
    "io": ["*", "proto", "read write", "wire", "stream"],
}
# Earlier layers, or neighbours, that are out of reach all the same.
FORBIDDEN = {
    "kernels": ["controlplane"],
    "kernels/rules": ["kernels/cpu", "kernels/cuda"],
    "io/wire": ["io/proto"],
    "library": ["io/stream", "io/proto"],
}
SOURCE_SUFFIXES = {".h", ".cpp", ".cu", ".cuh"}
INCLUDE = re.compile(r'\s*#\s*include\s*(["<])(.+?)[">]')


def layer_in(folder, path):
    """The entry of LAYERS[folder] that holds `path`, and the number of its layer or None."""
    first, *rest = path.relative_to(folder).parts
    numbers = {name: number for number, layer in enumerate(LAYERS[folder]) for name in layer.split()}
    return first, numbers.get(first, None if rest else numbers.get("*"))


def may_include(file, included):
    for folder, out_of_reach in FORBIDDEN.items():
        if file.is_relative_to(folder) and any(map(included.is_relative_to, out_of_reach)):
            return False
    for folder in LAYERS:
        if file.is_relative_to(folder) and included.is_relative_to(folder):
            (ours, our_layer), (theirs, their_layer) = layer_in(folder, file), layer_in(folder, included)
            are_loose = file.parent == included.parent
            if ours != theirs and not are_loose and None not in (our_layer, their_layer) and their_layer >= our_layer:
                return False
    return True


def resolve(root, file, bracket, name):
    """The project's file that an include names, as the compiler would find it. A generated header is its schema."""
    beside = [file.parent / name] if bracket == '"' else []
    for candidate in (*beside, name, f"include/{name}", "io/proto/" + name.replace(".pb.h", ".proto")):
        path = PurePosixPath(os.path.normpath(candidate))
        if not path.is_absolute() and (root / path).is_file():
            return path
    return None


def files_in(root):
    """Leaves out hidden folders and build folders."""
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [
            name
            for name in subfolders
            if not name.startswith(".")
            and not (Path(folder) == root and name.startswith("build"))
            and not Path(folder, name, "CMakeCache.txt").exists()
        ]
        yield from (PurePosixPath(Path(folder, name).relative_to(root)) for name in names if not name.startswith("."))


def offences_in(root):
    for file in sorted(files_in(root)):
        is_source = file.suffix in SOURCE_SUFFIXES
        for folder in LAYERS:
            if (folder or is_source) and file.is_relative_to(folder) and layer_in(folder, file)[1] is None:
                yield f"{file}:1: has no layer; move it, or add it to LAYERS"
        for number, line in enumerate((root / file).read_text().splitlines() if is_source else [], 1):
            match = INCLUDE.match(line)
            included = match and resolve(root, file, *match.groups())
            if included and not may_include(file, included):
                yield f"{file}:{number}: may not include {included}"


class Includes(unittest.TestCase):
    def offences_among(self, texts):
        with tempfile.TemporaryDirectory() as root:
            for name, text in texts.items():
                Path(root, name).parent.mkdir(parents=True, exist_ok=True)
                Path(root, name).write_text(text)
            return list(offences_in(Path(root)))

    def test_the_project_keeps_to_its_layers(self):
        self.assertIn(PurePosixPath("host/place.h"), files_in(ROOT))
        offences = list(offences_in(ROOT))
        self.assertEqual(len(offences), 0, "\n" + "\n".join(offences))

    def test_every_python_suite_runs_its_tests(self):
        suites = list(ROOT.glob("tests/*/test_*.py"))
        self.assertGreater(len(suites), 1)
        self.assertEqual([each.name for each in suites if "unittest.main(" not in each.read_text()], [])

    def test_a_wrong_include_is_named_with_its_line(self):
        one_way = [
            ("include/stowage/a.h", "model/b.h"),
            ("cel/a.h", "model/b.h"),
            ("model/a.h", "host/pack/b.h"),
            ("cli/a.h", "tests/support/b.h"),
            ("kernels/rules/a.h", "kernels/cpu/b.h"),
            ("kernels/rules/a.h", "kernels/cuda/b.cuh"),
            ("io/read/a.h", "io/stream/b.h"),
            ("io/write/a.h", "io/stream/b.h"),
            ("host/pack/a.h", "host/rules/node_ports/b.h"),
            ("host/session/a.h", "host/place.h"),
        ]
        neither_way = [
            ("reference/a.h", "kernels/b.h"),
            ("kernels/a.h", "controlplane/b.h"),
            ("kube/a.h", "bench/b.h"),
            ("bench/a.h", "library/b.h"),
            ("library/a.h", "io/stream/b.h"),
            ("io/read/a.h", "io/write/b.h"),
        ]
        for first, second in one_way + neither_way:
            with self.subTest(first=first, second=second):
                expected = [f"{first}:2: may not include {second}"]
                if (first, second) in neither_way:
                    expected.append(f"{second}:1: may not include {first}")
                texts = {first: f'#pragma once\n#include "{second}"\n', second: f'#include "{first}"\n'}
                self.assertCountEqual(self.offences_among(texts), expected)

    def test_every_spelling_of_an_include_is_seen(self):
        for line, included in (
            ("#  include <cli/b.h>", "cli/b.h"),
            ('#include "../cli/b.h"  // Why not?', "cli/b.h"),
            ('#include "stowage/v1/b.pb.h"', "io/proto/stowage/v1/b.proto"),
        ):
            with self.subTest(line):
                offences = self.offences_among({"model/a.cpp": line, included: ""})
                self.assertEqual(offences, [f"model/a.cpp:1: may not include {included}"])

    def test_a_file_without_a_layer_is_named(self):
        for name in ("new/a.cpp", "a.h", "host/a.h", "host/notes.md", "host/new/a.h", "io/new/a.h"):
            with self.subTest(name):
                offences = self.offences_among({name: "", "docs/a.md": "", "build/a.cpp": ""})
                self.assertEqual(offences, [f"{name}:1: has no layer; move it, or add it to LAYERS"])


if __name__ == "__main__":
    unittest.main()
