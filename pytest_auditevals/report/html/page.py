"""Filling a template, with the styles, scripts and data inlined."""

import base64
import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from pytest_auditevals.files.text import printable
from pytest_auditevals.gate.verdict import title
from pytest_auditevals.goldset.filters import describe
from pytest_auditevals.report import words
from pytest_auditevals.report.html import figures

_HERE = Path(__file__).parent
_STYLES = ("base", "overview", "review", "print")
# They share one scope, in this order.
_SCRIPTS = (
    *("dom", "data", "drafts", "transfer", "answers", "passages", "document"),
    *("form", "screen", "queue", "grid", "keys", "main"),
)


def render_page(template: str, payload: dict[str, Any] | None = None, **values: Any) -> str:
    """A page with no `payload` has no script."""
    script = _joined("scripts", _SCRIPTS, "js") if payload else ""
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return (
        _environment()
        .get_template(template)
        .render(
            style=Markup(_joined("styles", _STYLES, "css")),
            script=Markup(script),
            script_hash=digest,
            # With no "<" in it, nothing in the data can end its element.
            data=Markup(json.dumps(payload, separators=(",", ":")).replace("<", "\\u003c")),
            payload=payload,
            **values,
        )
    )


def _joined(folder: str, names: tuple[str, ...], suffix: str) -> str:
    return "\n".join((_HERE / folder / f"{name}.{suffix}").read_text("utf-8") for name in names)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # Compiling is most of the time that a small report takes.
    )
    environment.globals |= {"words": words, "figures": figures, "title": title, "describe": describe}
    environment.filters |= {"percent": words.percent, "plain": figures.plain, "printable": printable}
    return environment
