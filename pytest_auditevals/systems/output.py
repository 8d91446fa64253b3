"""How what a system returned is read, and the schema that models are held to."""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import MISSING, dataclass, fields, replace
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import to_jsonable_python

from pytest_auditevals.goldset.manifest import Manifest
from pytest_auditevals.goldset.model import Goldset
from pytest_auditevals.schema.answer import Answer, Issue
from pytest_auditevals.schema.codec import from_data, to_data
from pytest_auditevals.schema.events import Reply, Response
from pytest_auditevals.systems.choices import mend_capitals
from pytest_auditevals.systems.prompt import object_schema
from pytest_auditevals.systems.prose import prose_issues
from pytest_auditevals.systems.wrapping import only_object, without_reasoning

_FENCE = re.compile(r"```[a-zA-Z]*+[ \t]*+\r?\n?(.*)```", re.DOTALL)
_REQUIRED = [each.name for each in fields(Answer) if each.default is MISSING]
MAX_REPLY_CHARACTERS = 5_000_000


class InvalidOutput(Exception):
    """The system replied, but with nothing usable. That is its own doing, so it is not asked again."""

    def __init__(self, cause: str, detail: str = "") -> None:
        super().__init__(f"{cause}: {detail}" if detail else cause)
        self.cause, self.detail = cause, detail

    def reply(self, output: Any) -> Reply:
        return Reply("invalid", self.cause, self.detail, output)


def answer_schema(goldset: Goldset) -> JsonSchemaValue:
    """The built-in schema. It is part of a request's hash, so a new field must come only where asked for."""
    text = {"type": "string"}
    texts = {"type": "array", "items": text}
    quoted = {"type": "array", "items": object_schema(text=text, quote=text, citations=texts)}
    return object_schema(
        status={"type": "string", "enum": list(goldset.manifest.statuses)},
        issues=quoted if goldset.asks_for_quotes else texts,
        citations=texts,
        rationale=text,
    )


def to_json_data(value: object) -> Any:
    """What a function returned, as it will be after a trip through the record."""
    try:
        text = json.dumps(value, default=_jsonable, ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise TypeError(f"the output cannot be saved as JSON ({error})") from None
    return json.loads(text.encode("utf-8", "replace"))  # A lone surrogate cannot be stored or shown.


def _jsonable(value: object) -> Any:
    return (
        to_data(value, brief=True) if isinstance(value, Answer) else to_jsonable_python(value, by_alias=True)
    )


def output_of(response: Response, *, prose: bool = False, unwrap: bool = True) -> Any:
    """The JSON data in a reply, or its text. `unwrap` finds the JSON behind reasoning or a sentence."""
    if response.invalid:
        raise InvalidOutput(response.invalid, (response.text or "")[-200:])
    if response.text is None:
        return response.output
    if prose:
        return to_json_data(without_reasoning(response.text))
    try:
        return parse_json(response.text)
    except InvalidOutput:
        if not unwrap or len(response.text) > MAX_REPLY_CHARACTERS:
            raise
    said = without_reasoning(response.text)
    return parse_json(only_object(said) or said.strip() or response.text)


def _stripped(text: str) -> str:
    if len(text) > MAX_REPLY_CHARACTERS:
        raise InvalidOutput("too long", f"over {MAX_REPLY_CHARACTERS:,} characters")
    if not text.strip():
        raise InvalidOutput("empty")
    return text.strip()


def _prose_answer(output: Any) -> Answer:
    if not isinstance(output, str):
        raise InvalidOutput("not the schema", "with the schema `text`, the output is a string")
    return Answer("", [*map(Issue, prose_issues(_stripped(without_reasoning(output))))], [], "")


def parse_json(text: str) -> Any:
    text = _stripped(text)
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


def validate_output(schema: type[BaseModel], output: Any, tries: int = 4) -> Any:
    """The choices inside a union show only once its tag is mended, so that can take several `tries`."""
    try:
        return schema.model_validate_json(text := json.dumps(output), by_name=True)
    except ValidationError as error:
        if not tries or not mend_capitals(mended := json.loads(text), error):
            raise _not_the_schema(error) from None
    return validate_output(schema, mended, tries - 1)


def _not_the_schema(error: ValidationError) -> InvalidOutput:
    faults = [f"{'.'.join(map(str, each['loc'])) or 'the reply'}: {each['msg']}" for each in error.errors()]
    return InvalidOutput("not the schema", "; ".join(faults[:3]))


def read_answer(data: Any, manifest: Manifest, *, by_code: bool) -> Answer:
    """Check `data` against the built-in schema."""
    try:
        answer = from_data(Answer, data)
    except ValidationError as error:
        raise _not_the_schema(error) from None
    if not by_code and ("retrieved" in data or any(issue.position is not None for issue in answer.issues)):
        raise InvalidOutput("not the schema", "only code may give `retrieved`, or an issue's `position`")
    if (status := manifest.status(answer.status)) is None:
        raise InvalidOutput("not the schema", f"status {answer.status!r:.60} is not one of the goldset's")
    issues = [*map(_with_bare_ids, answer.issues)]
    retrieved = answer.retrieved and _ids(answer.retrieved)
    return Answer(status, issues, _ids(answer.citations), answer.rationale, retrieved)


def _with_bare_ids(issue: Issue) -> Issue:
    ids = tuple(_ids(issue.citations))
    return issue if ids == issue.citations else replace(issue, citations=ids)


def _ids(typed: Iterable[str]) -> list[str]:
    return [id.strip() for id in typed if id.strip()]


@dataclass(frozen=True)
class OutputReader:
    """Turns what a system returned into its output and its answer."""

    manifest: Manifest
    by_code: bool
    schema: type[BaseModel] | None = None
    to_answer: Callable[[Any], Any] | None = None
    answer_optional: bool = False  # The tests may only `observe` the output.
    prose: bool = False

    def read_response(self, response: Response) -> Reply:
        try:
            output = output_of(response, prose=self.prose)
        except InvalidOutput as invalid:
            return invalid.reply(response.text)
        return self.read(output)

    def read(self, output: Any) -> Reply:
        """A crash in the user's `to_answer` is left for the caller to record."""
        try:
            if self.prose and not self.to_answer:
                return Reply("ok", output=output, answer=_prose_answer(output))
            typed = validate_output(self.schema, output) if self.schema else output
        except InvalidOutput as invalid:
            return invalid.reply(output)
        try:
            mapped = to_json_data(self.to_answer(typed)) if self.to_answer else output
            if isinstance(mapped, str) and self.by_code:
                mapped = parse_json(mapped)
            if self.to_answer and not (isinstance(mapped, dict) and mapped.keys() >= set(_REQUIRED)):
                # The mapping is at fault, and the system must not be marked down for that.
                raise TypeError(f"to_answer must return {', '.join(_REQUIRED)}, not {mapped!r:.100}")
            answer = read_answer(mapped, self.manifest, by_code=self.by_code or self.to_answer is not None)
        except InvalidOutput as invalid:
            if (self.schema or self.answer_optional) and not self.to_answer:
                hint = "for an output of your own form, give a to_answer. "
                return Reply("ok", invalid.cause, hint + invalid.detail, output)
            return invalid.reply(output)
        return Reply("ok", output=output, answer=answer)
