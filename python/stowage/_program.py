"""Runs the program in a process of its own, so the GIL is free meanwhile and Ctrl-C can stop it at any point."""

from __future__ import annotations

import functools
import os
import signal
import subprocess
import tempfile
import typing
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from stowage._errors import Error, InputError, warn_of
from stowage._sources import OpenFile, Source, paths_of

PROGRAM = Path(__file__).absolute().parent / "bin/stowage"
BAD_INPUT = 2
WARNING_PREFIX = "stowage: warning: "


def flag_of(option: str) -> str:
    """An option whose name is a keyword of Python has an underscore after it."""
    return "--" + option.rstrip("_").replace("_", "-")


@functools.cache
def types_of(known: type) -> dict[str, tuple[Any, ...]]:
    """The types that each option of one of the TypedDicts of _options.py may have."""
    return {name: typing.get_args(hint) or (hint,) for name, hint in typing.get_type_hints(known).items()}


def require_known(function: str, options: Mapping[str, Any], known: Any) -> None:
    """Does at run time what a type checker does with `Unpack[known]`."""
    if unknown := sorted(options.keys() - types_of(known).keys()):
        raise TypeError(f"{function}() has no option {unknown[0]!r}, but {', '.join(sorted(types_of(known)))}")
    if missing := sorted(known.__required_keys__ - options.keys()):
        raise TypeError(f"{function}() needs the keyword argument {missing[0]!r}")


class Invocation:
    """The arguments of one run, and a folder for those of its inputs that were in memory."""

    def __init__(self, command: list[str], folder: Path) -> None:
        self.arguments = [str(PROGRAM), *command]
        self.folder = folder
        self._prefix = os.fsencode(folder) + b"/"

    def add_sources(self, source: Source) -> None:
        self.arguments += paths_of(source, "source", self.folder)

    def add_options(self, options: Mapping[str, Any], known: type) -> None:
        for name, value in options.items():
            types = types_of(known)[name]
            if types == (bool,):
                self.arguments += [flag_of(name)] if value else []
            elif value is not None:
                for each in self._values_of(name, value, types):
                    self.arguments += [flag_of(name), each]

    def _values_of(self, name: str, value: Any, types: tuple[Any, ...]) -> list[str]:
        if OpenFile in types:
            return paths_of(value, name, self.folder, joins_objects=name != "config")
        if os.PathLike[str] in types:
            return [os.path.abspath(value)]
        if isinstance(value, Mapping):
            return [",".join(f"{key}={each}" for key, each in value.items())]
        return [str(value)] if isinstance(value, str) or not isinstance(value, Iterable) else list(map(str, value))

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
def invocation_of(*command: str) -> Iterator[Invocation]:
    with tempfile.TemporaryDirectory(prefix="stowage-") as folder:
        yield Invocation([*command], Path(folder))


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
