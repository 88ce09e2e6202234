"""Files and scripts of release 0.3.0 still work. test_install.py builds its C++ program."""

import json
import subprocess
import tempfile
import unittest
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorSet
from program import ROOT, run

STORED = ROOT / "tests/cli/stored/0.3.0"


def part_like(old, new):
    """Leaves out of `new` the fields that were added since."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: part_like(old[key], value) for key, value in new.items() if key in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(part_like, old, new))
    return new


def declarations(scope, messages, enums):
    for enum in enums:
        yield from ((scope, enum.name, value.name, value.number) for value in enum.value)
    for message in messages:
        name = f"{scope}.{message.name}"
        yield from ((name, each.name, each.number, each.label, each.type, each.type_name) for each in message.field)
        yield from declarations(name, message.nested_type, message.enum_type)


def schemas(path):
    found = set()
    for file in FileDescriptorSet.FromString(path.read_bytes()).file:
        found.update(declarations(file.name, file.message_type, file.enum_type))
        found.update((each.name, method.SerializeToString()) for each in file.service for method in each.method)
    return found


class Release(unittest.TestCase):
    maxDiff = None

    def test_its_files_give_the_same_answers(self):
        answers = json.loads((STORED / "answers.json").read_text())
        self.assertEqual(len(answers), 10)
        for line, (status, expected) in answers.items():
            with self.subTest(line):
                outcome = run(*line.split(), "-o", "json", cwd=STORED)
                self.assertEqual(outcome[0], status, outcome[2])
                self.assertEqual(part_like(expected, json.loads(outcome[1])), expected)

    def test_its_schemas_are_part_of_todays(self):
        today = Path(self.enterContext(tempfile.TemporaryDirectory())) / "schemas"
        folder = ROOT / "io/proto"
        subprocess.run(["protoc", f"-I{folder}", f"-o{today}", *folder.glob("stowage/v1/*.proto")], check=True)
        released = schemas(STORED / "schemas.binpb")
        self.assertGreater(len(released), 400)
        self.assertEqual(released - schemas(today), set())


if __name__ == "__main__":
    unittest.main()
