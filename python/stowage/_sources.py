"""Paths, text, dicts and the Kubernetes client's objects, as input for the program."""

from __future__ import annotations

import datetime
import decimal
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from stowage._errors import InputError


class ClientObject(Protocol):
    """An object or a list of the official Kubernetes client, or of its dynamic client."""

    def to_dict(self) -> Any: ...


class OpenFile(Protocol):
    def read(self) -> str | bytes: ...


Object: TypeAlias = Mapping[str, Any] | ClientObject
Source: TypeAlias = str | os.PathLike[str] | bytes | OpenFile | Object | Iterable["Source"]
"""A path, the contents of a file, a Kubernetes object, or any number of those. A `str` is a path unless it has a line
break or starts with a brace."""


def is_object(value: object) -> bool:
    return isinstance(value, Mapping) or (hasattr(value, "to_dict") and not hasattr(type(value), "to_csv"))


def fields_of(value: Any) -> Any:
    """What stands in JSON for a value that the json module does not know."""
    if hasattr(type(value), "attribute_map"):
        fields = {key: getattr(value, name) for name, key in value.attribute_map.items()}
        return {key: each for key, each in fields.items() if each is not None}
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, datetime.datetime):
        return (value if value.tzinfo else value.replace(tzinfo=datetime.UTC)).isoformat()
    if isinstance(value, decimal.Decimal | datetime.date):
        return str(value)
    for convert in ("to_dict", "tolist"):
        if hasattr(value, convert):
            return getattr(value, convert)()
    raise TypeError(f"a {type(value).__name__} cannot be part of a Kubernetes object")


def as_dict(value: Object, where: str) -> dict[str, Any]:
    fields: dict[str, Any] = fields_of(value)
    if "api_version" in fields:
        raise InputError(
            f"{where}: api_version: the client's to_dict() renames the fields; pass the client's object itself"
        )
    # The API server leaves out the kind of a list's items.
    if "kind" not in fields and (typed := re.fullmatch(r"[A-Za-z]*?V\d+(?:[a-z]+\d+)?(\w+)", type(value).__name__)):
        fields["kind"] = typed[1]
    return fields


def items_of(fields: dict[str, Any], where: str) -> Iterator[dict[str, Any]]:
    """The objects of a list, each with its kind. Any other object is its own only item."""
    kind = str(fields.get("kind"))
    if not kind.endswith("List") or not isinstance(fields.get("items"), list):
        yield fields
        return
    implied = {} if kind == "List" else {"kind": kind.removesuffix("List"), "apiVersion": fields.get("apiVersion")}
    for item in fields["items"]:
        yield from items_of(implied | as_dict(item, where), where)


def as_json(fields: Mapping[str, Any]) -> str:
    return json.dumps(fields, default=fields_of, separators=(",", ":"))


def each_part(source: Source, where: str) -> Iterator[str | bytes | dict[str, Any]]:
    """Gives a path as `str`, a file's contents as `bytes`, and an object as a dict."""
    given: Any = source
    if isinstance(given, str) and ("\n" in given or given.startswith("{")):
        yield given.encode()
    elif isinstance(given, str | os.PathLike):
        path = os.fsdecode(given)
        yield f"./{path}" if path.startswith("-") else path
    elif isinstance(given, bytes | bytearray):
        yield bytes(given)
    elif is_object(given):
        yield as_dict(given, where)
    elif hasattr(given, "to_csv"):
        yield given.to_csv(index=False).encode()
    elif hasattr(given, "read"):
        contents = given.read()
        yield contents.encode() if isinstance(contents, str) else contents
    elif isinstance(given, Iterable):
        for each in given:
            # PyYAML gives None for an empty document. A tuple holds a call's own arguments.
            if each is not None or isinstance(given, tuple):
                yield from each_part(each, where)
    else:
        raise TypeError(f"{where}: expected a path, text or Kubernetes objects, and not {type(given).__name__}")


def paths_of(source: Source, name: str, folder: Path, *, joins_objects: bool = True) -> list[str]:
    """Writes what is in memory to files in `folder`, which are called `name`, `name[1]` and so on."""
    paths: list[str] = []
    lines: list[str] = []

    def write(contents: bytes) -> None:
        paths.append(str(folder / (f"{name}[{len(paths)}]" if paths else name)))
        Path(paths[-1]).write_bytes(contents)

    def write_objects() -> None:
        if lines:
            write("\n".join(lines).encode())
            lines.clear()

    for part in each_part(source, name):
        if not isinstance(part, dict) or not joins_objects:
            write_objects()
        if isinstance(part, dict):
            lines.append(as_json(part))
        elif isinstance(part, bytes):
            write(part)
        else:
            paths.append(part)
    write_objects()
    return paths
