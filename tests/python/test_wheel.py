"""A wheel of this build, installed away from the checkout."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from program import EXAMPLES, ROOT, STOWAGE, run
from skips import require

# What the manylinux standard lets a wheel expect of every machine.
BASE_LIBRARIES = r"(ld-linux[\w-]*|libc|libdl|libgcc_s|libm|libpthread|libresolv|librt|libstdc\+\+|libz)\.so[.\d]*"


def output_of(*command, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | variables
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=environment, cwd="/"
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


class Wheel(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        tool = shutil.which("auditwheel")
        require(tool, "auditwheel, and the other Python packages that .ci/run installs, are not on the PATH")
        cls.python = Path(tool).with_name("python3")
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        output_of(ROOT / "scripts/build-wheel", Path(STOWAGE).parent, cls.folder)
        (cls.wheel,) = cls.folder.glob("*.whl")
        cls.site = cls.folder / "site"
        output_of(cls.python, "-m", "pip", "install", "--no-deps", "--no-index", "--target", cls.site, cls.wheel)

    def test_it_serves_every_python_and_has_the_programs_version(self):
        version = run("--version")[1].split()[1]
        self.assertRegex(self.wheel.name, rf"^stowage-{version}-py3-none-manylinux_")

    def test_the_program_loads_only_the_wheels_libraries_and_the_base_systems(self):
        loaded = re.findall(r"=> (\S+)", output_of("ldd", self.site / "stowage/bin/stowage"))
        carried = [path for path in loaded if Path(path).is_relative_to(self.site)]
        self.assertTrue(any("libgrpc" in path for path in carried))
        self.assertEqual(
            [path for path in loaded if path not in carried and not re.fullmatch(BASE_LIBRARIES, Path(path).name)], []
        )

    def test_the_command(self):
        out = output_of(self.site / "bin/stowage", "place", EXAMPLES / "shop", PYTHONPATH=str(self.site))
        self.assertIn("Placed 7 of 7", out)

    def test_it_has_types_and_the_streams_modules(self):
        for name in ("py.typed", "v1/stream_pb2.py", "v1/stream_pb2.pyi", "v1/stream_pb2_grpc.py"):
            self.assertTrue((self.site / "stowage" / name).is_file(), name)

    def test_with_pandas_and_the_kubernetes_client(self):
        out = output_of(self.python, ROOT / "tests/python/with_extras.py", PYTHONPATH=f"{self.site}:{ROOT}/tests/cli")
        self.assertRegex(out, r"Ran [1-9]\d* tests")


if __name__ == "__main__":
    unittest.main()
