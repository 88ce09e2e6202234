"""The schemas generate and compile as Go, and the example client works."""

import shutil
import subprocess
import unittest
from pathlib import Path

from program import EXAMPLES, ROOT
from serving import ServerTest
from skips import require, skip_if_sanitized


class Go(ServerTest):
    def test_every_schema_names_the_same_package(self):
        for schema in (ROOT / "io/proto/stowage/v1").glob("*.proto"):
            self.assertIn('option go_package = "stowage.io/stowage/v1;stowagev1";', schema.read_text(), schema.name)

    def test_the_example_client(self):
        skip_if_sanitized("building the client again would show nothing new")
        has_tools = all(map(shutil.which, ("go", "protoc-gen-go", "protoc-gen-go-grpc")))
        has_grpc = Path("/usr/share/gocode/src/google.golang.org/grpc").exists()
        require(has_tools and has_grpc, "the Debian packages that examples/go/build names are not installed")
        subprocess.run([EXAMPLES / "go/build", self.folder / "client"], check=True)
        self.start("--listen", "127.0.0.1:0")
        out = subprocess.check_output([self.folder / "client", self.announced("listening")], text=True, timeout=120)
        self.assertEqual(
            out.splitlines(),
            [
                "default/web-0: node-0",
                "default/web-1: node-1",
                "default/web-2: 0/2 nodes are available: 2 Insufficient cpu.",
            ],
        )


if __name__ == "__main__":
    unittest.main()
