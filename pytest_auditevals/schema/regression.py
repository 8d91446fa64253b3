"""Whether a result got worse on the very cases that an earlier one had."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class CaseMisses:
    """The misses in each repeat."""

    whole: list[int]
    findings: dict[str, list[int]]  # by id


MissesByRepeat = dict[str, CaseMisses]  # by case


@dataclass(frozen=True)
class Baseline:
    """What a plan keeps of the result that it is held against, so that the run stands on its own."""

    run: str
    system: str
    assertions: list[str]
    misses: MissesByRepeat


@dataclass(frozen=True)
class Fall:
    case_id: str
    finding: str  # in words. Blank for the whole case.
    before: tuple[int, int]  # misses, and repeats
    after: tuple[int, int]
    p_value: float
    beyond_chance: bool  # by itself, and not only as a part of the total


@dataclass(frozen=True, kw_only=True)
class SameCases:
    finding: Literal["worse", "better", "no change found"]
    cases: int
    before: tuple[int, int]  # misses, and trials
    after: tuple[int, int]
    p_value: float  # of the total, one-sided
    fell: list[Fall]  # empty unless it is worse
    too_few_repeats: bool  # to name a case that went from always right to always wrong
    lost: list[str]  # the cases that did so, whether or not that is beyond chance
