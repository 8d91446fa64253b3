"""manifest.yaml: where a goldset's parts are, and what its labels mean."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt, model_validator

from pytest_auditevals.errors import suggest
from pytest_auditevals.files.settings import Settings

STATUSES = ("verified", "issues found", "incomplete")


def fold(text: str) -> str:
    """The form in which labels are compared: case and spacing do not count."""
    return " ".join(text.casefold().split())


def _blank_is_empty(value: Any) -> Any:
    return {} if value is None else value


class FailureType(Settings):
    cost: PositiveFloat = 1.0
    description: str = ""
    labelled_by: str = ""
    judge: str = ""


class Manifest(Settings):
    # Where files lie and what is claimed of them, as against what they say.
    NOT_CONTENT: ClassVar[set[str]] = {"provenance", "name", "documents", "corpus", "columns", "tags"}

    provenance: Literal["fixture", "signed_off"]
    name: str = ""
    labelled_by: str = ""
    documents: str = "documents"
    corpus: str = ""
    statuses: Annotated[tuple[str, ...], Field(min_length=1)] = STATUSES
    clean_status: str = STATUSES[0]
    abstain_status: str = ""  # By default `incomplete`, where that is a status.
    failure_types: dict[str, Annotated[FailureType, BeforeValidator(_blank_is_empty)]] = Field({})
    metrics: tuple[str, ...] = ()
    columns: dict[str, str] = Field({})
    tags: tuple[str, ...] = ()
    allowed_systems: tuple[str, ...] | None = None
    depth: PositiveInt | None = None  # A reviewer reads only this many issues.
    citation_judge: str = ""

    @model_validator(mode="after")
    def _check_statuses(self) -> Self:
        if len({fold(status) for status in self.statuses}) < len(self.statuses):
            raise ValueError("two statuses differ only in case or spacing. Keep one.")
        for key in self.model_fields_set & {"clean_status", "abstain_status"}:
            if self.status(value := getattr(self, key)) is None:
                raise ValueError(f"{key} {value!r} is not in statuses. {suggest(value, self.statuses)}")
        return self

    def status(self, typed: str) -> str | None:
        """The status as the manifest spells it, if it is one."""
        if typed in self.statuses:
            return typed
        return next((status for status in self.statuses if fold(status) == fold(typed)), None)

    @property
    def clean(self) -> str | None:
        """The status that means "nothing is wrong". A goldset with its own statuses may have none."""
        return self.status(self.clean_status)

    @property
    def abstain(self) -> str | None:
        return self.status(self.abstain_status or STATUSES[2])
