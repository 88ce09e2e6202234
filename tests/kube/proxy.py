"""A proxy on loopback that lets a test come between stowage and the API server."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.path))
        with suppress(OSError):
            self.server.intercept(self)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_CONNECT = serve

    def forward(self, relays=True):
        """Returns the API server's status."""
        with self.server.upstream.connect() as connection:
            headers = self.server.upstream.headers(self.headers.get("Content-Type", ""))
            headers["Accept"] = self.headers.get("Accept", "*/*")
            connection.request(self.command, self.path, self.body, headers)
            response = connection.getresponse()
            if relays and "watch=true" in self.path:
                self.stream(response)
            elif relays:
                self.answer(response.status, response.read())
            return response.status

    def stream(self, response):
        self.close_connection = True
        self.send_response(response.status)
        self.end_headers()
        if "/pods?" in self.path:
            self.server.pod_watch = self.connection
        while chunk := response.read1():
            if self.connection is not self.server.silenced:
                self.wfile.write(chunk)
        if self.connection is self.server.silenced:
            self.rfile.read()

    def answer(self, status, body=None, headers=None):
        body = body or json.dumps({"message": "said the proxy"}).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class Proxy(ThreadingHTTPServer):
    request_queue_size = 128
    silenced = None  # The connection of a watch that stays open, and relays nothing.

    def __init__(self, upstream, intercept=Handler.forward):
        super().__init__(("127.0.0.1", 0), Handler)
        self.upstream, self.intercept, self.requests = upstream, intercept, []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *arguments):
        self.shutdown()
        self.server_close()

    def handle_error(self, *arguments):
        """Clients are killed on purpose."""

    def kubeconfig(self, folder):
        return self.upstream.write_kubeconfig(
            folder / "proxied", cluster={"server": f"http://127.0.0.1:{self.server_port}"}
        )

    def paths(self, part):
        return [path for _, path in self.requests if part in path]
