import sys
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

MOST_NAMED_SUBJECTS = 10


class Error(Exception):
    """stowage has failed. A pod that fits nowhere is a result, and not an error."""


class InputError(Error, ValueError):
    """The input or an option is at fault. The message names the source, the object and the field where it can."""


class StowageWarning(UserWarning):
    """The input has something that is left out, or that a cluster might treat otherwise."""


def warn_of(all_warnings: Iterable[Mapping[str, Any]]) -> None:
    """Gives each as a warning from the line that has called the package."""
    for each in all_warnings:
        named = each["subjects"][:MOST_NAMED_SUBJECTS]
        unnamed = each.get("subjectCount", len(each["subjects"])) - len(named)
        text = each["message"] + (f": {', '.join(named)}" if named else "") + (f" and {unnamed:,} more" * (unnamed > 0))
        level = 1
        while sys._getframe(level - 1).f_globals.get("__package__") == __package__:
            level += 1
        warnings.warn(text, StowageWarning, stacklevel=level)
