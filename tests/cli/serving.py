"""Servers, and streams to them on each transport."""

import json
import queue
import subprocess
import tempfile
import unittest
from pathlib import Path

import grpc
from google.protobuf import json_format, text_format
from program import STOWAGE
from stowage.v1.stream_pb2 import Reply, Request

METHOD = "/stowage.v1.Stowage/Exchange"


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def framed(*messages):
    return b"".join(varint(len(each)) + each for each in map(as_bytes, messages))


def read_frame(file):
    """None at the end of the file."""
    length = shift = 0
    while byte := file.read(1):
        length |= (byte[0] & 127) << shift
        shift += 7
        if byte[0] < 128:
            return file.read(length)
    return None


def as_bytes(request):
    """From bytes, a message, or a Request in the text format."""
    if isinstance(request, str):
        request = text_format.Parse(request, Request())
    return request if isinstance(request, bytes) else request.SerializeToString()


def update(*objects):
    return Request(update={"changes": [{"kubernetes_json": json.dumps(each)} for each in objects]})


def place(pod, count=None, **options):
    request = Request(place=options)
    json_format.ParseDict(pod, request.place.pods.add(count=count).pod, ignore_unknown_fields=True)
    return request


def outcomes(replies):
    chunks = [reply.decisions for reply in replies]
    return [(each.pod, each.node or chunk.reasons[each.reason].text) for chunk in chunks for each in chunk.decisions]


class Stream:
    def answer(self):
        replies = [self.receive()]
        while replies[-1].more:
            replies.append(self.receive())
        return replies

    def ask(self, request):
        self.send(request)
        (reply,) = self.answer()
        return reply

    def decide(self, request):
        self.send(request)
        replies = self.answer()
        assert not replies[0].HasField("error"), replies[0].error
        return outcomes(replies)


class StdioStream(Stream):
    def __init__(self, process):
        self.process = process

    def send(self, request):
        self.process.stdin.write(framed(request))
        self.process.stdin.flush()

    def receive(self):
        return Reply.FromString(read_frame(self.process.stdout))


class GrpcStream(Stream):
    def __init__(self, channel):
        self.requests = queue.SimpleQueue()
        self.call = channel.stream_stream(METHOD, None, Reply.FromString)(iter(self.requests.get, None), timeout=1200)

    def send(self, request):
        self.requests.put(as_bytes(request))

    def receive(self):
        return next(self.call)

    def close(self):
        self.requests.put(None)
        self.call.cancel()


class ServerTest(unittest.TestCase):
    """Each server must end cleanly on SIGTERM, which is also when the sanitizers report."""

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def start(self, *flags):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = self.enterContext(subprocess.Popen([STOWAGE, "serve", *map(str, flags)], **pipes))
        self.addCleanup(self.stop, self.process)
        return self.process

    def stop(self, process):
        process.terminate()
        try:
            self.assertEqual(process.wait(60), 0, process.stderr.read().decode())
        finally:
            process.kill()

    def announced(self, label):
        line = self.process.stderr.readline().decode()
        self.assertRegex(line, f"^stowage: {label}: ")
        return line.split()[-1]

    def listen(self, *flags):
        self.start("--listen", f"unix:{self.folder}/socket", *flags)
        self.address = self.announced("listening")

    def channel(self, *options):
        return self.enterContext(
            grpc.insecure_channel(
                self.address, [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0), *options]
            )
        )

    def connect(self, channel=None):
        stream = GrpcStream(channel or self.channel())
        self.addCleanup(stream.close)
        return stream

    def resident_megabytes(self):
        return int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]) * 4096 / 1e6
