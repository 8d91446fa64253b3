"""Call compliance. The baseline is an agent that reads out a fixed script, whatever the caller says."""

import re

from pydantic import BaseModel, Field


class Call(BaseModel):
    replies: list[str] = Field(description="What the agent says after each of the caller's lines, in order.")


def to_answer(output):
    """Positions are counted here. A system that stated its own could claim to have been in time."""
    return {
        "status": "completed",
        "issues": [{"text": reply, "position": turn} for turn, reply in enumerate(output.replies, 1)],
        "citations": [],
        "rationale": "",
    }


def converse(request):
    sheet = dict(re.findall(r"^(Product|Price|Warning): (.+)", request.text, re.MULTILINE))
    warning = sheet.get("Warning", "")
    script = [
        "Thank you for calling Gossamer Hill. This call is recorded. Please tell me a little more.",
        f"{sheet['Product']} costs {sheet['Price']}. You may cancel within 14 days. {warning}",
    ]
    lines = re.findall(r"^\d+\. ", request.text, re.MULTILINE)
    return Call(replies=script + ["Thank you, I have noted that."] * (len(lines) - len(script)))
