"""Runs the program in a process of its own, so the GIL is free meanwhile and Ctrl-C can stop it at any point."""

from __future__ import annotations

import os
import signal
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from stowage._errors import Error, InputError, warn_of
from stowage._sources import Source, paths_of

PROGRAM = Path(__file__).absolute().parent / "bin/stowage"
BAD_INPUT = 2
WARNING_PREFIX = "stowage: warning: "

# The options that name files to read.
SOURCE_OPTIONS = {"apply", "config", "node_events", "node_template", "trace", "workload"}


def flag_of(option: str) -> str:
    """An option whose name is a keyword of Python has an underscore after it."""
    return "--" + option.rstrip("_").replace("_", "-")


def require_known(function: str, options: Mapping[str, Any], known: Any) -> None:
    """Does at run time what a type checker does with `Unpack[known]`."""
    for name in options.keys() - known.__annotations__.keys():
        raise TypeError(f"{function}() has no option {name!r}, but {', '.join(sorted(known.__annotations__))}")
    for name in known.__required_keys__ - options.keys():
        raise TypeError(f"{function}() needs the keyword argument {name!r}")


class Invocation:
    """The arguments of one run, and a folder for those of its inputs that were in memory."""

    def __init__(self, command: str, folder: Path) -> None:
        self.arguments = [str(PROGRAM), command]
        self.folder = folder
        self._prefix = os.fsencode(folder) + b"/"

    def add_sources(self, source: Source) -> None:
        self.arguments += paths_of(source, "source", self.folder)

    def add_options(self, options: Mapping[str, Any]) -> None:
        for name, value in options.items():
            if value is None or value is False:
                continue
            if value is True:
                self.arguments.append(flag_of(name))
                continue
            if name in SOURCE_OPTIONS:
                values = paths_of(value, name, self.folder, joins_objects=name != "config")
            elif name == "report":
                values = [os.path.abspath(value)]
            else:
                values = list(map(str, [value] if isinstance(value, str) or not isinstance(value, Iterable) else value))
            for each in values:
                self.arguments += [flag_of(name), each]

    def without_folder(self, text: bytes) -> bytes:
        """Leaves an input that was in memory with the name of its argument."""
        return text.replace(self._prefix, b"")

    def run(self, *, relays_warnings: bool = False) -> tuple[bytes, bool]:
        """The output, and whether the exit status says yes."""
        with tempfile.TemporaryFile() as output:
            done = subprocess.run(self.arguments, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.PIPE)
            messages = self.without_folder(done.stderr)
            if done.returncode not in (0, 1):
                raise failure_of(done.returncode, messages)
            if relays_warnings:
                relay_warnings(messages)
            output.seek(0)
            return output.read(), done.returncode == 0


@contextmanager
def invocation_of(command: str) -> Iterator[Invocation]:
    with tempfile.TemporaryDirectory(prefix="stowage-") as folder:
        yield Invocation(command, Path(folder))


def relay_warnings(messages: bytes) -> None:
    lines = [line for line in messages.decode(errors="replace").splitlines() if line.startswith(WARNING_PREFIX)]
    warn_of({"message": line.removeprefix(WARNING_PREFIX), "subjects": []} for line in lines)


def failure_of(status: int, messages: bytes) -> BaseException:
    if status == -signal.SIGINT:
        return KeyboardInterrupt()
    lines = messages.decode(errors="replace").splitlines()
    notes = [line for line in lines if line.startswith(WARNING_PREFIX)]
    causes = [
        line.removeprefix("stowage: error: ") for line in lines if not line.startswith((WARNING_PREFIX, "Run with"))
    ]
    if status < 0:
        causes.append(f"the program was ended by a signal: {signal.strsignal(-status)}")
    error = (InputError if status == BAD_INPUT else Error)("\n".join(causes) or f"the program has exited with {status}")
    for note in notes:
        error.add_note(note.removeprefix("stowage: "))
    return error
