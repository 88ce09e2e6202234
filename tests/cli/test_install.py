"""The installed product, away from the checkout."""

import subprocess
import tempfile
import unittest
from pathlib import Path

from program import ROOT, STOWAGE
from skips import skip_if_sanitized

BUILD = Path(STOWAGE).parent
EXAMPLE_OUTPUT = [
    "shop/worker-0: large-a",
    "shop/worker-1: large-b",
    "shop/worker-2: large-a",
    "large-a is cordoned",
    "shop/worker-0: large-b",
]


def output_of(*command):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False, cwd="/")
    assert done.returncode == 0, done.stdout
    return done.stdout


class Installed(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        skip_if_sanitized("the installed library needs a runtime that the example does not link")

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def check(self, prefix, source=None):
        examples = prefix / "share/doc/stowage/examples"
        self.assertIn("Placed 7 of 7", output_of(prefix / "bin/stowage", "place", examples / "shop"))
        self.assertTrue((prefix / "include/stowage/v1/stream.proto").exists())
        self.assertIn(".SS place\n", (prefix / "share/man/man1/stowage.1").read_text())
        self.assertIn("_stowage", (prefix / "share/bash-completion/completions/stowage.bash").read_text())
        project = self.folder / "project"
        output_of("cmake", "-S", source or examples / "library", "-B", project, f"-DCMAKE_PREFIX_PATH={prefix}")
        output_of("cmake", "--build", project)
        self.assertEqual(
            output_of(project / "place_replicas", examples / "shop/nodes.yaml").splitlines(), EXAMPLE_OUTPUT
        )

    def test_cmake_install_serves_a_program_of_an_earlier_release(self):
        output_of("cmake", "--install", BUILD, "--prefix", self.folder / "prefix")
        self.check(self.folder / "prefix", ROOT / "tests/cli/stored/0.3.0/library")

    def test_debian_package(self):
        output_of("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.folder)
        (package,) = self.folder.glob("*.deb")
        self.assertIn("libgrpc++", output_of("dpkg-deb", "--field", package, "Depends"))
        output_of("dpkg-deb", "--extract", package, self.folder / "root")
        self.check(self.folder / "root/usr")


if __name__ == "__main__":
    unittest.main()
