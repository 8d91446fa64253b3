"""Prior-art search. The baseline ranks what was retrieved by the words that it shares with the claim."""

import re

from pydantic import BaseModel, Field


class Reference(BaseModel):
    id: str = Field(description="The id of one supplied passage, exactly as given.")
    discloses: str = Field(description="The features of the claim that it discloses.")


class Search(BaseModel):
    references: list[Reference] = Field(description="The closest first.")


def to_answer(output):
    """One issue a reference, in the system's own order, which is what `depth` counts."""
    return {
        "status": "searched",
        "issues": [{"text": each.id, "citations": [each.id]} for each in output.references],
        "citations": [],
        "rationale": " ".join(f"{each.id}: {each.discloses}." for each in output.references),
    }


def review(request):
    claim = _words(request.text)
    shared = {passage.id: claim & _words(passage.text) for passage in request.passages}
    ranked = sorted(shared, key=lambda id: -len(shared[id]))
    return Search(references=[Reference(id=id, discloses=", ".join(sorted(shared[id]))) for id in ranked])


def _words(text):
    return set(re.findall(r"[a-z]{4,}", text.lower())) - {"that", "when", "with", "from"}
