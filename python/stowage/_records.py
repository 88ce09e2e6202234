"""The program's JSON, with attributes and data frames."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pandas import DataFrame


def camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)


def snake_case(key: str) -> str:
    """Leaves the names of resources and plugins as they are."""
    return re.sub("[A-Z]", lambda m: f"_{m[0].lower()}", key) if re.fullmatch("[a-z][A-Za-z0-9]*", key) else key


def import_pandas() -> ModuleType:
    try:
        import pandas
    except ImportError as error:
        raise ImportError("to_frame needs pandas; run `pip install pandas`") from error
    module: ModuleType = pandas
    return module


class Record(dict[str, Any]):
    """A JSON object. Its members are attributes too, in snake case: `record.at_limit` is `record["atLimit"]`."""

    def __getattr__(self, name: str) -> Any:
        key = name if name in self else camel_case(name)
        if name.startswith("_") or key not in self:
            raise AttributeError(f"there is no {name!r} here, but {', '.join(map(snake_case, self))}")
        value = self[key]
        if type(value) is list and all(isinstance(item, Record) for item in value):
            value = self[key] = Table(value)
        return value

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *filter(str.isidentifier, map(snake_case, self))]


class Table(list[Record]):
    """A list of records."""

    def to_frame(self) -> DataFrame:
        """A row for each record. The members of a nested one get columns such as `resources.cpu.allocated`."""
        return import_pandas().DataFrame(columns_of(self))


def columns_of(records: Iterable[Record], prefix: str = "") -> dict[str, list[Any]]:
    records = list(records)
    columns: dict[str, list[Any]] = {}
    for key in dict.fromkeys(key for record in records for key in record):
        values = [record.get(key) for record in records]
        if any(isinstance(value, Record) for value in values):
            columns |= columns_of((value or Record() for value in values), f"{prefix}{snake_case(key)}.")
        else:
            columns[prefix + snake_case(key)] = values
    return columns


def parse_json(text: bytes) -> Any:
    return json.loads(text.decode(errors="replace"), object_hook=Record)
