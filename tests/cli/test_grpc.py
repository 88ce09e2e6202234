"""What is particular to the gRPC server: its addresses, TLS, side services and shutdown."""

import http.client
import subprocess
import sys
import time
import unittest
import urllib.parse

import grpc
from program import EXAMPLES, node, pod, run
from serving import ServerTest, outcomes, place, update


class Server(ServerTest):
    def assert_ends(self, stream, code):
        with self.assertRaises(grpc.RpcError) as caught:
            stream.ask("status {}")
        self.assertEqual(caught.exception.code(), code)

    def test_addresses_beyond_loopback_are_refused(self):
        for flags, words in (
            (["--listen", "0.0.0.0:0"], "--insecure"),
            (["--listen", "[::]:0"], "--insecure"),
            (["--listen", "127.0.0.1.example.com:0"], "--insecure"),
            (["--stdio", "--metrics", "0.0.0.0:0"], "--insecure"),
            (["--listen", "7411"], "expected unix:PATH or HOST:PORT"),
            (["--tls-cert", "server.pem"], "--tls-key"),
        ):
            status, _, err = run("serve", *flags, timeout=60)
            self.assertEqual(status, 2)
            self.assertIn(words, err)

    def test_a_second_server_leaves_the_first_its_socket(self):
        self.listen()
        status, _, err = run("serve", "--listen", self.address, timeout=60)
        self.assertEqual(status, 3)
        self.assertIn("another server", err)
        self.assertEqual(self.connect().ask("hello {version: 1}").hello.version, 1)

    def issue(self, name, *signer):
        key, certificate = self.folder / f"{name}.key", self.folder / f"{name}.pem"
        command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -addext subjectAltName=IP:127.0.0.1"
        )
        subprocess.run(
            [*command.split(), "-subj", f"/CN={name}", "-keyout", key, "-out", certificate, *signer],
            check=True,
            capture_output=True,
        )
        return key, certificate

    def test_mutual_tls_admits_only_signed_clients(self):
        authority_key, authority = self.issue("authority")
        signed = ("-CA", authority, "-CAkey", authority_key)
        key, certificate = self.issue("server", *signed)
        self.start("--listen", "127.0.0.1:0", "--tls-cert", certificate, "--tls-key", key, "--tls-client-ca", authority)
        self.address = self.announced("listening")

        def connect_as(*files):
            credentials = grpc.ssl_channel_credentials(*(file.read_bytes() for file in (authority, *files)))
            return self.connect(
                self.enterContext(grpc.secure_channel(self.address, credentials, [("grpc.enable_http_proxy", 0)]))
            )

        self.assertEqual(connect_as(*self.issue("client", *signed)).ask(update(node("a"))).revision, 1)
        for stranger in (connect_as(), connect_as(*self.issue("stranger")), self.connect()):
            self.assert_ends(stranger, grpc.StatusCode.UNAVAILABLE)

    def test_health_and_reflection(self):
        self.listen()
        channel = self.channel()
        serving = b"\x08\x01"
        for service in (b"", b"\x0a\x12stowage.v1.Stowage"):
            self.assertEqual(channel.unary_unary("/grpc.health.v1.Health/Check")(service), serving)
        reflect = channel.stream_stream("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo")
        services, schema = reflect(iter([b"\x3a\x01*", b"\x22\x12stowage.v1.Stowage"]))
        self.assertIn(b"stowage.v1.Stowage", services)
        self.assertIn(b"with_missing_replicas", schema)

    def test_metrics(self):
        self.start("--listen", "127.0.0.1:0", "--metrics", "127.0.0.1:0")
        url = urllib.parse.urlsplit(self.announced("metrics"))
        self.address = self.announced("listening")
        stream = self.connect()
        for request in (update(node("a")), place(pod("web", "3"), 3), b""):
            stream.ask(request)
        connection = http.client.HTTPConnection(url.netloc)
        self.addCleanup(connection.close)
        connection.request("GET", url.path)
        lines = connection.getresponse().read().decode().splitlines()
        for line in (
            "stowage_nodes 1",
            "stowage_open_streams 1",
            'stowage_decisions_total{result="unplaced"} 2',
            'stowage_requests_total{request="unknown",result="invalid"} 1',
            'stowage_request_duration_seconds_count{request="place"} 1',
        ):
            self.assertIn(line, lines)

    def test_the_65th_stream_is_refused(self):
        self.listen()
        channel = self.channel()
        for _ in range(64):
            self.connect(channel).ask("status {}")
        self.assert_ends(self.connect(channel), grpc.StatusCode.RESOURCE_EXHAUSTED)

    def test_a_client_may_send_keepalives(self):
        self.listen()
        pings = {"keepalive_time_ms": 50, "http2.max_pings_without_data": 0}
        stream = self.connect(self.channel(*((f"grpc.{key}", value) for key, value in pings.items())))
        before = stream.ask("status {}")
        time.sleep(1)
        self.assertEqual(stream.ask("status {}"), before)

    def test_sigterm_lets_an_answer_finish(self):
        self.listen()
        idle, busy = self.connect(), self.connect(self.channel(("grpc.http2.bdp_probe", 0)))
        idle.ask("status {}")
        busy.send(place(pod("p" * 200, "1"), 30_000))
        first = busy.receive()
        self.process.terminate()
        with self.assertRaises(grpc.RpcError) as caught:
            idle.receive()
        self.assertEqual(caught.exception.code(), grpc.StatusCode.UNAVAILABLE)
        self.assertEqual(len(outcomes([first, *busy.answer()])), 30_000)
        self.assertEqual(self.process.wait(60), 0)
        self.assertFalse((self.folder / "socket").exists())

    def test_the_example_scheduler(self):
        self.listen()
        out = subprocess.check_output([sys.executable, EXAMPLES / "grpc/scheduler.py", self.address], text=True)
        self.assertEqual(
            out.splitlines()[-4:],
            [
                "default/web-2: binding to node-2 failed",
                "default/web-3: bound to node-0",
                "default/web-2: bound to node-1",
                "4 pods on 3 nodes",
            ],
        )


if __name__ == "__main__":
    unittest.main()
