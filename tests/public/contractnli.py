"""ContractNLI as a goldset, and a BM25 baseline for it.

    python tests/public/contractnli.py SOURCE TARGET

SOURCE holds documents/, hypotheses.csv, labels.csv and spans.csv. The data is from ContractNLI (Koreeda and
Manning, Findings of EMNLP 2021; CC BY 4.0, Hitachi America), labelled by that project.
None of it is kept here.
"""

import csv
import json
import re
import sys
from pathlib import Path

STATUSES = ["Entailment", "Contradiction", "NotMentioned"]


def read(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def write(path, header, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def convert(source, target):
    """A case for each contract and hypothesis. A contradiction is a finding, matched by its evidence."""
    target.mkdir(parents=True, exist_ok=True)
    manifest = {
        "provenance": "fixture",
        "name": "contractnli",
        "labelled_by": "the ContractNLI project (Koreeda and Manning, 2021)",
        "documents": str((source / "documents").resolve()),
        "corpus": "corpus.csv",
        "statuses": STATUSES,
        "clean_status": "Entailment",
        "abstain_status": "NotMentioned",
    }
    (target / "manifest.yaml").write_text(json.dumps(manifest, indent=1), encoding="utf-8")
    texts = {path.stem: path.read_bytes().decode() for path in (source / "documents").iterdir()}
    spans = [
        [
            f"{row['doc_id']}:{row['span']}",
            texts[row["doc_id"]][int(row["start"]) : int(row["end"])],
            row["doc_id"],
        ]
        for row in read(source / "spans.csv")
    ]
    write(
        target / "corpus.csv", ["passage_id", "text", "document"], [span for span in spans if span[1].strip()]
    )
    hypotheses = {row["hypothesis_id"]: row["text"] for row in read(source / "hypotheses.csv")}
    cases = [
        [
            f"{row['doc_id']}-{row['hypothesis_id']}",
            row["doc_id"],
            hypotheses[row["hypothesis_id"]],
            row["label"],
            ";".join(f"{row['doc_id']}:{span}" for span in row["evidence_spans"].split(";") if span),
            "contradiction" if row["label"] == "Contradiction" else "",
            row["hypothesis_id"],
        ]
        for row in read(source / "labels.csv")
    ]
    header = [
        "case_id",
        "document",
        "question",
        "expected_status",
        "expected_citations",
        "failure_type",
        "hypothesis",
    ]
    write(target / "eval_verification.csv", header, cases)


def baseline(request):
    """Takes the best retrieved passage as the evidence, if it shares enough words with the hypothesis."""
    best = request.passages[0]
    asked, said = (set(re.findall(r"[a-z]+", text.lower())) for text in (request.question, best.text))
    if len(asked & said) < 0.4 * len(asked):
        return {"status": "NotMentioned", "issues": [], "citations": [], "rationale": "Nothing is close."}
    opposed = ("not" in asked) != ("not" in said)
    return {
        "status": "Contradiction" if opposed else "Entailment",
        "issues": ["One says `not` and the other does not."] if opposed else [],
        "citations": [best.id],
        "rationale": "The closest passage.",
    }


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
