"""The documents under review, as the page shows them."""

import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# A heading, a table's rule or bold text. Without one, Markdown would only renumber and reflow the text.
_MARKDOWN = re.compile(r"^#{1,6} |^\|? ?:?-{3,}:? ?\||\*\*\w", re.MULTILINE)


def shown_document(text: str) -> dict[str, str]:
    """Either `html`, with no markup, image or link of the document's own, or plain `text`."""
    return {"html": _renderer().render(text)} if _MARKDOWN.search(text) else {"text": text}


@cache
def _renderer() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    renderer = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable("table")
    # What is switched off stays on the page as it was typed.
    renderer.disable(["link", "image", "autolink", "reference", "html_block", "html_inline", "entity"])
    # A step is cited by the number that it was given, also where the numbers skip or repeat.
    renderer.add_render_rule(
        "list_item_open",
        lambda _, tokens, at, *__: f'<li value="{int(n)}">' if (n := tokens[at].info) else "<li>",
    )
    return renderer
