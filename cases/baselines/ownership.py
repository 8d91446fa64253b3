"""Ownership checks. The baseline multiplies through the share registers, and does not read their notes."""

import re
from collections import Counter
from fractions import Fraction
from typing import Literal

from pydantic import BaseModel, Field

from baselines.tables import rows


class Owner(BaseModel):
    name: str = Field(description="The individual's full name as the documents give it, with no title.")
    percent: float = Field(description="Their share of the applicant, summed over every route.")


class Ownership(BaseModel):
    status: Literal["traced", "incomplete"] = Field(
        description="traced if every share leads to an individual; incomplete if a register is lacking."
    )
    owners: list[Owner]


def to_answer(output):
    """Each issue is a bare name, which is what a finding's `item` is compared with."""
    return {
        "status": output.status,
        "issues": [owner.name for owner in output.owners],
        "citations": [],
        "rationale": "; ".join(f"{owner.name} {owner.percent:g}%" for owner in output.owners),
    }


def review(request):
    extracts = request.text.split("# Register of members: ")[1:]
    registers = {extract.splitlines()[0]: rows(extract) for extract in extracts}
    people, untraced = Counter(), []

    def follow(company, share, chain):
        if company not in registers or company in chain:
            untraced.append(company)
            return
        held = [int(row["Shares"].replace(",", "")) for row in registers[company]]
        for row, shares in zip(registers[company], held, strict=True):
            part = share * Fraction(shares, sum(held))
            if row["Type"] == "Company":
                follow(row["Member"], part, [*chain, company])
            else:
                people[row["Member"]] += part

    follow(re.search(r"Applicant: (.+)", request.text)[1], 100, [])
    threshold = int(re.search(r"(\d+)%", request.question)[1])
    owners = [
        Owner(name=name, percent=float(part)) for name, part in people.most_common() if part >= threshold
    ]
    return Ownership(status="incomplete" if untraced else "traced", owners=owners)
