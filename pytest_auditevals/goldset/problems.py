"""Gathering what is wrong with a goldset, so that one error can list it all."""

from collections.abc import Collection

from pytest_auditevals.errors import suggest
from pytest_auditevals.files.tables import Row

_COMPARISONS = 50_000


class Problems(list[str]):
    def __init__(self) -> None:
        super().__init__()
        self._comparisons = 0

    def at(self, row: Row, text: str) -> None:
        self.append(f"{row.place}: {text}")

    def suggest(self, value: str, valid: Collection[str]) -> str:
        """Comparing each of many bad rows with each of many ids would take hours, so that is rationed."""
        if len(value) > 200 or self._comparisons + len(valid) > _COMPARISONS:
            return "Check its spelling."
        self._comparisons += len(valid)
        return suggest(value, valid)
