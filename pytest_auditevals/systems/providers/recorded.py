"""Answers that already exist as the system: a call looks one up."""

from collections.abc import Collection
from typing import Any

from pydantic.json_schema import JsonSchemaValue

from pytest_auditevals.schema.events import Response
from pytest_auditevals.systems.code import CodeHashes
from pytest_auditevals.systems.providers.base import CallFailed, Outgoing, Provider
from pytest_auditevals.systems.recorded import read_recorded
from pytest_auditevals.systems.request import Ask


class RecordedProvider(Provider):
    _code: dict[str, str] | None = None

    def connect(self, schema: JsonSchemaValue) -> None:
        self._responses = read_recorded(self.config, self.folder)

    def body(self, ask: Ask, cached: Collection[int] = ()) -> dict[str, Any]:
        return {"case_id": ask.case_id}

    def code(self, hashes: CodeHashes) -> dict[str, str]:
        if self._code is None:
            self._code = hashes.of_any_files([str(self.folder / self.config.file)])
        return self._code

    async def call(self, outgoing: Outgoing, repeat: int) -> Response:
        case_id = outgoing.ask.case_id
        if response := self._responses.get((case_id, repeat)):
            return response
        remedy = "Add one" + ", or ask for fewer --repeats" * ((case_id, 1) in self._responses)
        raise CallFailed(
            "not recorded", f"{self.config.file} has no row for repeat {repeat} of {case_id}. {remedy}"
        )
