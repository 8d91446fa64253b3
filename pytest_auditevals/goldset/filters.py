"""Selecting by tags: a bar's `where`, and an assertion's keyword arguments."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from pytest_auditevals.errors import InputError, refuse, some, suggest
from pytest_auditevals.files.tables import column_name
from pytest_auditevals.goldset.cells import parse_number
from pytest_auditevals.goldset.manifest import fold
from pytest_auditevals.goldset.model import Tags

Where = Mapping[str, Any]  # Each key has a value, a list of values, or limits such as {"above": 25}.
_LIMITS = {"above": operator.gt, "at_least": operator.ge, "below": operator.lt, "at_most": operator.le}


@dataclass(frozen=True)
class Filter:
    values: dict[str, dict[str, str]]  # by key: the values as typed, by their folded form
    limits: list[tuple[str, str, Decimal]]

    @staticmethod
    def parse(where: Where) -> "Filter":
        values, limits = {}, []
        for typed, wanted in where.items():
            key = column_name(typed)
            if not isinstance(wanted, Mapping) or not wanted:
                listed = wanted if isinstance(wanted, list | tuple | set) else [wanted]
                values[key] = {fold(str(value)): str(value) for value in listed}
                continue
            for word, limit in wanted.items():
                if word not in _LIMITS:
                    raise InputError(f"{word!r} is not a limit on {key}. {suggest(str(word), _LIMITS)}")
                if (number := parse_number(str(limit))) is None:
                    raise InputError(f"{key} {word} {limit!r}: the limit must be a plain number.")
                limits.append((key, word, number))
        return Filter(values, limits)

    def _has_values(self, tags: Tags) -> bool:
        return all(fold(tags.get(key, "")) in wanted for key, wanted in self.values.items())

    def selects(self, tags: Tags) -> bool:
        return self._has_values(tags) and all(
            (number := parse_number(tags.get(key, ""))) is not None and _LIMITS[word](number, limit)
            for key, word, limit in self.limits
        )

    def check(self, among: Sequence[Tags], what: str) -> None:
        """Refuse a filter that would let something through unseen. `what` names the things filtered."""
        if not among:
            raise InputError(f"the goldset has no {what}. Add labels, or remove this.")
        keys = {key for tags in among for key in tags}
        named = [*self.values, *(key for key, _, _ in self.limits)]
        refuse(
            [f"{key!r} is not a tag of the {what}. {suggest(key, keys)}" for key in named if key not in keys]
        )
        problems = []
        for key, wanted in self.values.items():
            present = distinct(tags.get(key, "") for tags in among)
            problems += [
                f"none of the {what} has {key} {typed!r}. {suggest(typed, present.values())}"
                for folded, typed in wanted.items()
                if folded not in present
            ]
        for key in {key for key, _, _ in self.limits}:
            if blank := [t for t in among if self._has_values(t) and parse_number(t.get(key, "")) is None]:
                problems.append(
                    f"{key} is blank or not a number for {_named(blank)}, so the limit cannot be applied. "
                    "Fill it in, or narrow the filter."
                )
        refuse(problems)
        if not any(map(self.selects, among)):
            raise InputError(f"the filter selects none of the {what}. Widen it.")

    def check_severities(self, among: Sequence[Tags]) -> None:
        """Another tag may be blank for "no". A problem that nobody rated may be the worst of all."""
        if "severity" in self.values:
            others = Filter(
                {key: each for key, each in self.values.items() if key != "severity"}, self.limits
            )
            if unrated := [t for t in among if not t.get("severity") and others.selects(t)]:
                raise InputError(
                    f"severity is blank for {_named(unrated)}, so a miss there would not count. Fill it in."
                )


def _named(among: Iterable[Tags]) -> str:
    return some(dict.fromkeys(f"{tags['case_id']} {tags.get('finding_id', '')}".strip() for tags in among))


def distinct(values: Iterable[str]) -> dict[str, str]:
    """One spelling of each value that is not blank, by its folded form."""
    return {fold(value): value for value in sorted(set(values), reverse=True) if value}


def describe(where: Where) -> str:
    """A filter in words, such as "severity critical, amount above 25"."""

    def wanted(value: Any) -> str:
        if isinstance(value, Mapping):
            return " and ".join(f"{word.replace('_', ' ')} {limit}" for word, limit in value.items())
        return (
            " or ".join(map(str, value)) if isinstance(value, list | tuple | set) else str(value) or "blank"
        )

    return ", ".join(f"{key} {wanted(value)}" for key, value in where.items())
