"""Control testing. The baseline compares the columns of each sample, and knows nothing of emergencies."""

import re
from datetime import date
from typing import Literal

from pydantic import BaseModel, Field

from baselines.tables import rows


class Deviation(BaseModel):
    sample: str = Field(description="The sample's reference alone, exactly as the sheet gives it.")
    reason: str


class ControlTest(BaseModel):
    conclusion: Literal["effective", "not effective", "incomplete"] = Field(
        description="incomplete if there is no exception but some of the sample was not produced."
    )
    exceptions: list[Deviation]


def to_answer(output):
    return {
        "status": output.conclusion,
        "issues": [each.sample for each in output.exceptions],
        "citations": [],
        "rationale": " ".join(f"{each.sample}: {each.reason}" for each in output.exceptions),
    }


def review(request):
    allowed = re.search(r"within (\d+) days", request.text)
    samples = rows(request.text)
    exceptions = [
        Deviation(sample=row["Sample"], reason=reason)
        for row in samples
        if (reason := _fault(row, int(allowed[1]) if allowed else 0))
    ]
    whole = len(samples) >= int(re.search(r"Sample size: (\d+)", request.text)[1])
    conclusion = "not effective" if exceptions else "effective" if whole else "incomplete"
    return ControlTest(conclusion=conclusion, exceptions=exceptions)


def _fault(row, days_allowed):
    if blank := [column for column, cell in row.items() if not cell]:
        return f"{blank[0]} is blank."
    people = [cell for column, cell in row.items() if column.endswith(" by")]
    if len(set(people)) < len(people):
        return "One person did both steps."
    if "Limit" in row and int(row["Amount"]) > int(row["Limit"]):
        return "The amount is over the approver's limit."
    dates = {column: date.fromisoformat(cell) for column, cell in row.items() if column.endswith(" on")}
    performed = dates.pop("Approved on", None) or dates.pop("Disabled on")
    (event,) = dates.values()
    return "The control was performed late." if (performed - event).days > days_allowed else ""
