"""What was decided of an answer, and what the tests made of it. Both go on record."""

from dataclasses import dataclass, field
from typing import Annotated, Literal, NamedTuple

from pydantic import PlainSerializer

from pytest_auditevals.goldset.filters import Where, describe
from pytest_auditevals.goldset.quotes import Spans
from pytest_auditevals.schema.outcomes import MissCause
from pytest_auditevals.schema.reasons import Reason

Ids = Annotated[frozenset[str], PlainSerializer(sorted)]
QuestionKind = Literal["describes", "supports"]


class Referral(NamedTuple):
    """A question that was put to a judge. The text that the claim is held against is in the goldset."""

    kind: QuestionKind
    judge: str
    subject: str  # the finding's id, or the passage's
    claim: str = ""  # what the system under test said
    issues: tuple[int, ...] = ()  # Or the indexes of those that could raise a finding, the likeliest first.


class Closest(NamedTuple):
    """The issue that came nearest to raising a finding."""

    issue: int  # its index
    reason: Reason  # the first rule that it failed


@dataclass(slots=True, kw_only=True)  # Never changed. Frozen, it would take five times as long to make.
class Marks:
    """One reply held against its case's labels, once. Assertions, observations and reports all read this."""

    status: str | None = None  # None: nothing usable came, so all counts against the system. Blank: prose.
    right_status: bool = False
    # By finding id: the indexes of the issues that meet its rules, if any does.
    matches: dict[str, list[int]] = field(default_factory=dict)
    surfaced: Ids = frozenset()  # finding ids
    near_misses: dict[str, Reason] = field(default_factory=dict)  # how a finding was raised and did not count
    # By the id of each missed finding, unless no issue could be meant for it. Format 1 has none.
    closest: dict[str, Closest] = field(default_factory=dict)
    # By the index of each issue that gives a quote: where it is in the case's text. Empty: it is invented.
    quotes: dict[int, Spans] = field(default_factory=dict)
    causes: dict[str, MissCause] = field(default_factory=dict)  # of each finding that was missed
    true_issues: int = 0
    false_issues: int = 0
    cited: tuple[str, ...] = ()
    uncited: tuple[str, ...] = ()  # expected, and not cited
    unsupplied: tuple[str, ...] = ()  # cited, and never given to the system
    known_wrong: tuple[str, ...] = ()
    extra: tuple[str, ...] = ()  # cited, and neither expected nor acceptable
    supported: tuple[str, ...] = ()  # cited, and upheld by the citation judge
    unsupported: tuple[str, ...] = ()  # Under `claim_by_claim`, an id is in these two once for each claim.
    reached: Ids | None = None  # Which of the labels' citations reached the model. None: not known.
    referrals: tuple[Referral, ...] = ()

    @property
    def answered(self) -> bool:
        return self.status is not None

    def miss_cause(self, finding_id: str) -> MissCause:
        return self.causes[finding_id] if self.answered else MissCause.NO_ANSWER


class Miss(NamedTuple):
    message: str
    # A bar on one of these metrics counts the miss, if it selects the subject.
    metrics: tuple[str, ...] = ()
    subject: str = ""


Assertion = Literal[
    "assert_status",
    "assert_citations",
    "assert_quotes",
    "assert_recall",
    "assert_zero_miss",
    "observe",
    "assert",
]


class Check(NamedTuple):
    """One call of an assertion."""

    name: Assertion
    arguments: Where = {}  # noqa: RUF012
    misses: tuple[Miss, ...] = ()

    @property
    def excusable(self) -> bool:
        return self.name not in ("assert_zero_miss", "assert")

    @property
    def title(self) -> str:
        return f"{self.name}({describe(self.arguments)})"
