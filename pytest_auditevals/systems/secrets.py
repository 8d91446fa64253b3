"""Keeping keys out of every file and message."""

import os
import re
from collections.abc import Iterable

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)S?(_\d+)?$", re.IGNORECASE)
_PLAIN_WORD = re.compile(r"[A-Za-z ]{0,19}|.{0,7}")


class Redactor:
    """Blanks the value of each environment variable that holds a key, wherever a text echoes it.

    A value that is a short or plain word is a stand-in for a key, and blanking it would garble answers.
    """

    def __init__(self, names: Iterable[str] = ()) -> None:
        wanted = set(names)
        values = {v.strip() for name, v in os.environ.items() if name in wanted or _SECRET_NAME.search(name)}
        self._secrets = sorted((v for v in values if not _PLAIN_WORD.fullmatch(v)), key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[key]")
        return text
