"""What a system says about a case, and how its output is read."""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import to_jsonable_python

from pytest_auditevals.goldset.manifest import Manifest

_FENCE = re.compile(r"```[a-zA-Z]*[ \t]*\r?\n?(.*)```", re.DOTALL)
_REQUIRED = ("status", "issues", "citations", "rationale")
MAX_REPLY_CHARACTERS = 5_000_000


class InvalidOutput(Exception):
    """The system replied, but with nothing usable. That is its own doing, so it is not asked again."""

    def __init__(self, cause: str, detail: str = "") -> None:
        super().__init__(f"{cause}: {detail}" if detail else cause)
        self.cause, self.detail = cause, detail


class Issue(str):
    """One issue raised: its text, which may come with citations and a position of its own."""

    citations: tuple[str, ...]
    position: int | None

    def __new__(cls, text: str, citations: Iterable[str] = (), position: int | None = None) -> Self:
        issue = super().__new__(cls, text)
        issue.citations, issue.position = tuple(citations), position
        return issue

    @property
    def text(self) -> str:
        return str(self)


@dataclass(frozen=True)
class Answer:
    status: str
    issues: list[Issue]
    citations: list[str]
    rationale: str
    retrieved: list[str] | None = None

    @cached_property
    def cited(self) -> dict[str, None]:
        """Each distinct id that the answer or one of its issues cites, in order."""
        return dict.fromkeys([*self.citations, *(id for issue in self.issues for id in issue.citations)])

    @staticmethod
    def from_data(data: dict[str, Any]) -> "Answer":
        issues = [Issue(issue) if isinstance(issue, str) else Issue(**issue) for issue in data["issues"]]
        return Answer(data["status"], issues, data["citations"], data["rationale"], data.get("retrieved"))


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class _IssueShape(_Strict):
    text: str
    citations: list[str] = []
    position: int | None = Field(None, ge=0, strict=True)  # -1 or false for "never" would be before any turn.


class _AnswerShape(_Strict):
    status: str
    issues: list[str | _IssueShape]
    citations: list[str]
    rationale: str
    retrieved: list[str] | None = None


def answer_schema(statuses: Iterable[str]) -> dict[str, Any]:
    """The built-in schema, as models are held to it."""
    texts = {"type": "array", "items": {"type": "string"}}
    properties = {
        "status": {"type": "string", "enum": list(statuses)},
        "issues": texts,
        "citations": texts,
        "rationale": {"type": "string"},
    }
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }


def to_json_data(value: object) -> Any:
    """What a function returned, as it will be after a trip through the record."""
    try:
        text = json.dumps(value, default=_jsonable, ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise TypeError(f"the output cannot be saved as JSON ({error})") from None
    return json.loads(text.encode("utf-8", "replace"))  # A lone surrogate cannot be stored or shown.


def _jsonable(value: object) -> Any:
    return to_jsonable_python(value, by_alias=True)


def parse_json(text: str) -> Any:
    if len(text) > MAX_REPLY_CHARACTERS:
        raise InvalidOutput("too long", f"over {MAX_REPLY_CHARACTERS:,} characters")
    if not (text := text.strip()):
        raise InvalidOutput("empty")
    fenced = _FENCE.fullmatch(text)
    try:
        return to_json_data(json.loads(fenced[1] if fenced else text, object_pairs_hook=_unique_keys))
    except (TypeError, ValueError, RecursionError):
        raise InvalidOutput("not JSON", text[:200]) from None


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    data = dict(pairs)
    if len(data) < len(pairs):  # Two statuses in one reply: reading either would be a guess.
        raise InvalidOutput("not the schema", "a key is given twice")
    return data


def validate_output(schema: type[BaseModel], output: Any) -> Any:
    try:
        return schema.model_validate_json(json.dumps(output), by_name=True)
    except ValidationError as error:
        raise _not_the_schema(error) from None


def _not_the_schema(error: ValidationError) -> InvalidOutput:
    faults = [f"{'.'.join(map(str, each['loc'])) or 'the reply'}: {each['msg']}" for each in error.errors()]
    return InvalidOutput("not the schema", "; ".join(faults[:3]))


def read_answer(data: Any, manifest: Manifest, *, by_code: bool) -> dict[str, Any]:
    """Check `data` against the built-in schema, and return it in the form that goes on record."""
    try:
        shape = _AnswerShape.model_validate(data)
    except ValidationError as error:
        raise _not_the_schema(error) from None
    if not by_code and ("retrieved" in data or not all(isinstance(issue, str) for issue in shape.issues)):
        raise InvalidOutput("not the schema", "issues must be strings, and there is no field `retrieved`")
    if (status := manifest.status(shape.status)) is None:
        raise InvalidOutput("not the schema", f"status {shape.status!r:.60} is not one of the goldset's")
    answer = shape.model_dump(exclude_defaults=True) | {"status": status}
    for holder in (answer, *answer["issues"]):
        for key in holder.keys() & {"citations", "retrieved"} if isinstance(holder, dict) else ():
            holder[key] = [id.strip() for id in holder[key] if id.strip()]
    return answer


@dataclass(frozen=True)
class OutputReader:
    """Turns what a system returned into its output and its answer."""

    manifest: Manifest
    by_code: bool
    schema: type[BaseModel] | None = None
    to_answer: Callable[[Any], Any] | None = None
    answer_optional: bool = False  # The tests may only `observe` the output.

    def read(self, output: Any) -> dict[str, Any]:
        """The fields of a `Reply`. A crash in the user's `to_answer` is left for the caller to record."""
        try:
            typed = validate_output(self.schema, output) if self.schema else output
        except InvalidOutput as invalid:
            return {"state": "invalid", "cause": invalid.cause, "detail": invalid.detail, "output": output}
        try:
            mapped = to_json_data(self.to_answer(typed)) if self.to_answer else output
            if isinstance(mapped, str) and self.by_code:
                mapped = parse_json(mapped)
            if self.to_answer and not (isinstance(mapped, dict) and mapped.keys() >= set(_REQUIRED)):
                # The mapping is at fault, and the system must not be marked down for that.
                raise TypeError(f"to_answer must return {', '.join(_REQUIRED)}, not {mapped!r:.100}")
            answer = read_answer(mapped, self.manifest, by_code=self.by_code or self.to_answer is not None)
        except InvalidOutput as invalid:
            unmapped = (self.schema or self.answer_optional) and not self.to_answer
            hint = "for an output of your own form, give a to_answer. " if unmapped else ""
            state = "ok" if unmapped else "invalid"
            return {"state": state, "cause": invalid.cause, "detail": hint + invalid.detail, "output": output}
        return {"state": "ok", "output": output, "answer": answer}
