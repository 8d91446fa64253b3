"""Why a run, a bar or a finding came out as it did. Code acts on the codes, and only this file words them."""

from dataclasses import dataclass, field
from enum import Enum, unique
from string import Formatter
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator

from pytest_auditevals.errors import some


@unique
class Why(Enum):
    """A name, in lower case, is the code on record. A list's format says how many of it are named."""

    AS_RECORDED = "{text}"  # Format 1 kept words alone.
    # The run is a subset.
    DRAFTS_ONLY = "only drafts ran, and they have no labels to be scored against"
    DESELECTED = "{count} goldset items were deselected"
    LAST_FAILED = "--lf chose the tests"
    SKIPPED_WHOLE = "skipped whole: {tests}"
    ONE_SPLIT = "only the {split} split ran"
    FEW_REPEATS = "{goldset} ran {ran} of the {asked} repeats that its bars ask for"
    SHARD = "this is shard {shard} of {shards}: `auditevals merge` judges"
    # A goldset or a scored test with bars did not run.
    NOT_NAMED = "left out, since none of the test files that were given names them: {goldsets:20}"
    NOT_COLLECTED = (
        "never ran, since no collected test names them: {goldsets:20}. Test them, or mark them `retired`"
    )
    TESTS_NOT_COLLECTED = (
        "never ran, since pytest did not collect them: {tests:20}. Give each file a name that pytest looks "
        "for and each test a name of its own, or take off the marker"
    )
    # Something was lost.
    WORKERS_DIFFER = "the workers did not all collect the same goldset tests"
    COLLECTION_FAILED = "collection failed, so no call was made"
    STOPPED = "{problem}"
    IN_SHARD = "shard {shard}: {reason}"
    UNFINISHED = "the run was killed, or has not ended yet"
    NO_RESULT = "{count} of {planned} trials have no result"
    TEST_ERROR = "{cause}: {detail}"
    NEVER_RAN = "the test never ran"
    DUE_UNASKED = "trials that turned out to be needed were not asked: resume without --audit-stop-early"
    UNSETTLED = "the run stopped early for a failure elsewhere, before this was settled"
    # A result failed.
    CASES_FELL = "worse than the baseline {run}, in: {cases:10}"
    TOTAL_FELL = "worse than the baseline {run} over all cases, and most in: {cases:5}"
    ASSERTIONS_DROPPED = "the baseline {run} was held to {assertions}, and this run was not"
    BARS_BROKEN = "broken: {bars:10}"
    NOT_TOLERATED = "{count} failed with no bar to tolerate it, in the cases: {cases}"
    ZERO_MISS_BROKEN = "{assertion} is broken by invalid answers that ended the test before it, in: {cases}"
    ZERO_MISS_UNPROVEN = "{assertion} cannot hold: {reason}"
    PROSE_UNJUDGED = (
        "only a judge can tell a complaint from praise in prose, and rules alone match findings of: {cases}. "
        "Name a `judge` in the manifest and describe each finding, or have the system list its issues"
    )
    TEST_FAILED = "{message}"
    # A bar is broken.
    NO_OBSERVATIONS = "there are no observations"
    TOO_MANY_MISSES = "{misses} went wrong, and the bar allows {allowed}"
    TREND_BREAKS = "at this rate, more would go wrong than the {allowed} that the bar allows"
    VALUE_UNDER = "the value is under the bar"
    BOUND_UNDER = "the lower bound is under the bar"
    VALUE_OVER = "the value is over the bar"
    BOUND_OVER = "the upper bound is over the bar"
    NO_INTERVAL = "the figure has no interval"
    NOT_MEASURED = "the test measured no such {metric}"
    SLICE_NOT_MEASURED = "the test measured no {metric} with {key} {values}"
    CORRECTED = "corrected for the judge's mistakes, {reason}"
    ABOUT_MISSED = "about {misses} are missed, and {allowed} may be"
    # A judge has not earned trust.
    JUDGE_UNMEASURED = "the judge {judge} has not been measured for {failure_type} with this model and prompt"
    JUDGE_SAW_NO_MISS = "the judge {judge} has been shown no true miss of {failure_type}"
    JUDGE_HITS_UNREVIEWED = "the judge {judge} has had none of its hits on {failure_type} reviewed"
    JUDGE_WEAK = (
        "the judge {judge} is shown to catch only {caught:g}% of true misses of {failure_type} "
        "(lower bound), and {required:g}% is required"
    )
    # The gate objects.
    BAD_VERDICT = "the verdict is {verdict}"
    SUBSET = "only part of the run was chosen: {reason}"
    NO_BARS = "{result} has no bars"
    REPLAY = "a replay makes no calls, so it says nothing of today's system"
    REUSE = "answers that were taken from {run} say nothing of today's system"
    NOTHING_RAN = "no goldset test ran"
    RESUMED_FINISHED = "the resumed run had finished, so it says nothing of today's system"
    OBJECTIONS = (
        "an expert asked for changes that were never made, to: {cases}. Make them with `auditevals review "
        "apply`, or turn them down with `auditevals sign --overrule`"
    )
    REVIEWS_UNREADABLE = "the reviews may hold an objection: {error}"
    LOCK_DIFFERS = "audit.lock: {difference}"
    LOCK_UNREADABLE = "{error}"
    # The evidence is weaker.
    INDIRECT = "Reached {transport}, not a direct API: weaker evidence of which model answered."
    RECORDED = "The answers were recorded elsewhere ({file}): nothing shows how, or from which text."
    ROWS_FOR_NO_CASE = "{file} has answers to cases that are not in the goldset: {cases}."
    REPEATS_UNUSED = "{file} has up to {has} repeats of a case, and only {ran} ran. Use --repeats={has}."
    DRAFTS_LEFT_OUT = "Left out, as drafts that have no labels yet: {count:,}."
    PICTURE_PAGES = "Pages whose text no system is shown, as the manifest lists them as pictures: {count:,}."
    PLANTED = (
        "Recall includes plants. On real findings it is {real}. On plants it is {planted}, and the same "
        "place was flagged in {flagged:,} of {twins:,} answers to their unedited twins."
    )
    SELF_DRAFTED = (
        "Recall includes findings that this system drafted, which cannot show what it misses. On those it "
        "is {own}. On the other real findings it is {others}."
    )
    MODEL_CHANGED = "The model changed during the run ({models}): weaker evidence."
    UNSIGNED = "The manifest says signed_off, but no signature matches these labels: unsigned."
    READ_ANEW = "{why}, and sign again."
    MATCHING_UNMEASURED = "Findings were matched by {matchers}. No expert has checked that matching yet."
    MATCHING_REVIEWED = (
        "Findings were matched by {matchers}. Before this run, experts had checked that on {reviewed} of "
        "{findings}: `auditevals agreement` has the figures."
    )
    JUDGE_UNPROVEN = "{reason:sentence}"
    UNTESTED_TYPES = "Not tested, since no case that ran has such a finding: {failure_types:20}."
    NOT_IN_BASELINE = "The baseline {run} has nothing to hold this result against."
    ONLY_IN_BASELINE = "Only in the baseline {run}, so not compared: {results}."
    BAR_CANNOT_FAIL = "The bar {bar!r} can never be broken."
    # A finding was missed.
    NO_ANSWER = "There was no usable answer."
    NO_ISSUE = "No issue was raised."
    RULES_UNMET = "No issue {rules}."
    WRONG_STATUS = "It was raised, but under the status {status!r}."
    TOO_LONG = "It was raised as issue {issue}, which has {length:,} characters where {most:,} are allowed."
    NO_POSITION = "It was raised as issue {issue}, with no position, and it is due before position {before}."
    TOO_LATE = "It was raised as issue {issue}, at position {at}, and it is due before position {before}."
    TOO_DEEP = "It was raised as issue {issue}, and a reviewer reads only the first {depth}."
    OTHER_ITEM = "Issue {issue} is not {words}."
    LACKS_KEYWORD = "Issue {issue} does not say {words}."
    HAS_NOT_KEYWORD = "Issue {issue} says {words}, which rules it out."
    LACKS_CITATION = "Issue {issue} does not cite {ids}."
    NO_QUOTE = "Issue {issue} gives no quote."
    QUOTE_INVENTED = "The quote of issue {issue} is not in the document."
    QUOTE_ELSEWHERE = "Issue {issue} quotes another place."
    QUOTE_TOO_WIDE = "The quote of issue {issue} is mostly other text."
    COPIED = "Issue {issue} copies text from the request, and says next to nothing of it."
    DENIED = "Issue {issue} says that all is well."
    JUDGED_OTHERWISE = "Issue {issue} does not raise it, in the view of the judge {judge}."
    CITED_TOO_DEEP = "It was given as citation {place}, and a reviewer reads only the first {depth}."

    def __call__(self, **details: "str | float | list[str] | Reason") -> "Reason":
        return Reason(self, details)


@dataclass(frozen=True)
class Reason:
    code: Annotated[
        Why,
        PlainValidator(lambda code: Why[code.upper()]),
        PlainSerializer(lambda why: why.name.lower(), return_type=str),
    ]
    details: "dict[str, str | int | float | list[str] | Reason]" = field(default_factory=dict, hash=False)

    def __str__(self) -> str:
        return _Wording().format(self.code.value, **self.details)


class _Wording(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, list):
            return some(value, int(format_spec or 5))
        if format_spec == "sentence":
            return f"{str(value)[0].upper()}{str(value)[1:]}."
        return format(value, format_spec)
