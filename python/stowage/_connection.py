"""A `stowage serve --stdio` of one's own."""

from __future__ import annotations

import os
import subprocess
import tempfile
import threading
import weakref
from collections.abc import Iterator, Mapping
from typing import IO, Any

from stowage._errors import Error, InputError, warn_of
from stowage._options import EngineOptions
from stowage._program import failure_of, invocation_of, relay_warnings
from stowage._records import Record
from stowage.v1.stream_pb2 import Error as WireError
from stowage.v1.stream_pb2 import Reply, Request

STREAM_VERSION = 1


def framed(message: bytes) -> bytes:
    prefix = bytearray()
    length = len(message)
    while length >= 0x80:
        prefix.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*prefix, length]) + message


def frames_of(stream: IO[bytes]) -> Iterator[bytes]:
    """Stops at the end, and at a message that is cut short."""
    length = shift = 0
    while byte := stream.read(1):
        length |= (byte[0] & 0x7F) << shift
        shift += 7
        if byte[0] < 0x80:
            if len(message := stream.read(length)) < length:
                return
            yield message
            length = shift = 0


def record_of(message: Any) -> Record:
    """Like Protobuf's JSON form, but with its defaults, and with every integer as a number."""
    record = Record()
    for field in message.DESCRIPTOR.fields:
        value = getattr(message, field.name)
        if hasattr(value, "items"):
            value = Record(value)
        elif hasattr(value, "append"):
            value = list(map(record_of, value) if field.message_type else value)
        elif field.has_presence and not message.HasField(field.name):
            value = None
        elif field.message_type:
            value = record_of(value)
        elif field.enum_type:
            value = field.enum_type.values_by_number[value].name
        record[field.json_name] = value
    return record


def end_process(process: subprocess.Popen[bytes], *files: IO[bytes]) -> None:
    process.kill()
    process.wait()
    for file in files:
        try:
            file.close()
        except BrokenPipeError:
            continue


class Connection:
    def __init__(self, options: Mapping[str, Any]) -> None:
        self._lock = threading.Lock()
        self._messages = tempfile.TemporaryFile()
        with invocation_of("serve", "--stdio") as invocation:
            invocation.add_options(options, EngineOptions)
            # In a session of its own, it outlives a Ctrl-C at Python's prompt. It ends when its input does.
            self._process = subprocess.Popen(
                invocation.arguments,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._messages,
                start_new_session=True,
            )
            assert self._process.stdin and self._process.stdout
            self._requests, replies = self._process.stdin, self._process.stdout
            self._replies = frames_of(replies)
            self._end = weakref.finalize(self, end_process, self._process, self._requests, replies, self._messages)
            self._without_folder = invocation.without_folder
            self.ask(Request(hello={"version": STREAM_VERSION}))
            relay_warnings(self._read_messages())

    def close(self) -> None:
        self._process.kill()  # Another thread may be waiting for it.
        with self._lock:
            self._end()

    def ask(self, request: Request) -> list[Reply]:
        message = framed(request.SerializeToString())
        with self._lock:
            if not self._end.alive:
                raise Error("the Scheduler is closed")
            try:
                replies = self._exchange(message)
            except BaseException:
                self._end()  # Nobody could tell whether the request has taken effect.
                raise
        if replies[0].HasField("error"):
            error = replies[0].error
            raise (InputError if error.code == WireError.INVALID else Error)(error.message)
        warn_of(map(record_of, replies[0].warnings))
        return replies

    def _exchange(self, message: bytes) -> list[Reply]:
        try:
            self._requests.write(message)
            self._requests.flush()
        except BrokenPipeError:
            raise self._failure() from None
        replies = []
        for frame in self._replies:
            replies.append(Reply.FromString(frame))
            if not replies[-1].more:
                return replies
        raise self._failure()

    def _failure(self) -> BaseException:
        return failure_of(self._process.wait(), self._read_messages())

    def _read_messages(self) -> bytes:
        return self._without_folder(os.pread(self._messages.fileno(), 1 << 20, 0))
