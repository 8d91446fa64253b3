"""All that came back for one trial."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from pytest_auditevals.systems.answer import Answer, InvalidOutput

STOPPED = "run stopped"  # A cause that no later trial can escape, so the first to meet it ends the run.


class TrialId(NamedTuple):
    goldset: str
    system: str
    case_id: str
    repeat: int


@dataclass(frozen=True, slots=True)
class Reply:
    state: Literal["ok", "invalid", "error"]
    cause: str = ""  # A few words, to count by. With "ok": why the output is not an answer.
    detail: str = ""
    output: Any = None
    answer: Answer | None = None
    supplied: list[str] | None = None  # The ids that the system had. None: all of the case's passages.
    knows_retrieval: bool = False  # Whether `supplied` is known to be what reached the model.
    judgements: dict[str, bool] = field(default_factory=dict)  # by the key of the judge's question

    @staticmethod
    def from_data(data: dict[str, Any]) -> "Reply":
        fields = {key: value for key, value in data.items() if key in Reply.__dataclass_fields__}
        answer = fields.pop("answer", None)
        if answer == fields.get("output"):
            answer = fields.get("output")  # So that a large run holds each text once.
        return Reply(**fields, answer=Answer.from_data(answer) if answer else None)

    @property
    def output_text(self) -> str:
        """The output as a page shows it."""
        output = self.output
        return output if isinstance(output, str) else json.dumps(output, indent=2, ensure_ascii=False)

    @property
    def reason(self) -> str:
        return f"{self.cause}: {self.detail}" if self.detail else self.cause


def error_reply(cause: str, detail: str = "") -> dict[str, Any]:
    return {"state": "error", "cause": cause, "detail": detail}


def invalid_reply(invalid: InvalidOutput, output: Any) -> dict[str, Any]:
    return {"state": "invalid", "cause": invalid.cause, "detail": invalid.detail, "output": output}
