"""The one exception for bad input: pytest shows it as a usage error, and the command exits 2."""

import difflib
import re
from collections.abc import Iterable
from typing import TypeVar

_T = TypeVar("_T")


class InputError(Exception):
    """Everything that is wrong with the user's input, so that one round of edits fixes it."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = list(dict.fromkeys(problems))

    def __str__(self) -> str:
        if len(self.problems) == 1:
            return self.problems[0]
        return "\n  ".join([f"{len(self.problems)} problems:", *self.problems])


def refuse(problems: list[str]) -> None:
    """Raise the problems gathered so far, if there are any."""
    if problems:
        raise InputError(*problems)


def refuse_later_format(place: str, found: int, known: int) -> None:
    """Only the release that wrote such a file knows what its fields mean."""
    if found > known:
        raise InputError(f"{place}: has format {found}. Upgrade pytest-auditevals.")


def nearest(value: str, valid: Iterable[str], cutoff: float = 0.6) -> str | None:
    by_folded = {choice.casefold(): choice for choice in valid}
    found = difflib.get_close_matches(value.casefold(), by_folded, 1, cutoff)
    return by_folded[found[0]] if found else None


def suggest(value: str, valid: Iterable[str]) -> str:
    """The remedy for an unknown name: the nearest valid one, or else the choices."""
    choices = sorted(valid)
    if close := nearest(value, choices):
        return f"Did you mean {close!r}?"
    return f"Use one of: {some(choices, 12)}." if choices else "None is defined."


def only(among: list[_T], lacking: str, **names: str | None) -> list[_T]:
    """Those that --goldset and --system choose, by attribute. `lacking` opens a refusal: "no run has the"."""
    for key, name in names.items():
        if name and name not in (known := {getattr(each, key) for each in among}):
            raise InputError(f"{lacking} {key} {name!r}. {suggest(name, known)}")
        among = [each for each in among if not name or getattr(each, key) == name]
    return among


def some(names: Iterable[str], most: int = 5) -> str:
    """A list short enough for one line of a message."""
    listed = list(names)
    more = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + more


def missing_extra(purpose: str, extra: str) -> InputError:
    """Names the extra's libraries, which install the same way wherever the plugin itself came from."""
    from importlib.metadata import requires

    libraries = " ".join(
        f'"{requirement.partition(";")[0].strip()}"'
        for requirement in requires("pytest-auditevals") or ()
        if re.search(rf"""extra == ['"]{extra}['"]""", requirement)
    )
    return InputError(f"{purpose} needs the {extra!r} extra. Install it with: pip install {libraries}")
