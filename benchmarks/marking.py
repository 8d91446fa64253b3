"""CPU time to read and mark answers, on the example goldsets of a checkout.

    python benchmarks/marking.py [CHECKOUT [TRIALS]]

It also runs on the first release, with that release's Python and checkout. docs/speed.md has the figures.
"""

import json
import random
import sys
import time
from dataclasses import replace
from itertools import count, islice
from pathlib import Path

from pytest_auditevals.goldset.load import load_goldset

# Each gives the marks, and what is left to do: a reply is recorded, and read by its item and by the gate.
try:
    from pytest_auditevals.schema.codec import decode_line, encode
    from pytest_auditevals.schema.events import Reply
    from pytest_auditevals.scoring.citing import with_known_ids
    from pytest_auditevals.scoring.marking import mark
    from pytest_auditevals.systems.output import OutputReader

    def score(goldset, case, reader, output):
        reply = reader.read(output)
        reply = replace(reply, answer=with_known_ids(goldset, case, reply.answer))
        marks = mark(goldset, case, reply)

        def rest():
            line = encode(replace(reply, marks=marks))
            decode_line(Reply, line), decode_line(Reply, line)

        return marks, rest

except ImportError:  # The first release kept no marks, so each reader marked the reply.
    from pytest_auditevals.scoring.marks import mark
    from pytest_auditevals.systems.answer import OutputReader
    from pytest_auditevals.systems.reply import Reply

    def score(goldset, case, reader, output):
        data = reader.read(output)

        def rest():
            line = json.dumps(data)
            json.loads(line), mark(goldset, case, Reply.from_data(json.loads(line)))

        return mark(goldset, case, Reply.from_data(data)), rest


ROOT = Path(__file__).parents[1]
LINES = (ROOT / "tests/reviews/model-written-answers.jsonl").read_text("utf-8").splitlines()
ROWS = {row["case_id"]: row for row in map(json.loads, LINES)}
WORDS = [word for row in ROWS.values() for word in row["capable"]["answer"]["rationale"].split()]
REPEATS = 10


def reworded(issue, quoting, rng):
    """No two texts are the same, and a quote starts and ends at one of several words."""
    words, quote = issue["text"].split(), issue["quote"].split(" ")
    for word in rng.sample(WORDS, 3):
        words.insert(rng.randrange(len(words)), word.strip(".;"))
    quote = quote[rng.randrange(3) : len(quote) - rng.randrange(3)]
    return issue | {"text": " ".join(words), "quote": " ".join(quote)} if quoting else " ".join(words)


def trials(goldset, new_documents):
    """One answer in five is a weakened one. Each case has ten repeats."""
    rng, quoting = random.Random(0), getattr(goldset, "asks_for_quotes", False)
    for copy in count():
        texts = {case.text: f"{case.text}\nCopy {copy * new_documents}" for case in goldset.cases}
        for case in (replace(case, text=texts[case.text]) for case in goldset.cases):
            for _ in range(REPEATS):
                row = ROWS[case.id]
                answer = row.get("weakened" if rng.random() < 0.2 else "capable", row["capable"])["answer"]
                yield case, answer | {"issues": [reworded(each, quoting, rng) for each in answer["issues"]]}


def measure(goldset, size, new_documents):
    reader, once, whole, found = OutputReader(goldset.manifest, False), 0.0, 0.0, 0
    for case, output in islice(trials(goldset, new_documents), size):
        start = time.thread_time()
        marks, rest = score(goldset, case, reader, output)
        once += time.thread_time() - start
        rest()
        whole += time.thread_time() - start
        found += len(marks.surfaced)
    return f"one marking {once:5.2f} s, in a run {whole:5.2f} s ({found:,} found)"


if __name__ == "__main__":
    checkout, size = Path(sys.argv[1]) if sys.argv[1:] else ROOT, int(sys.argv[2]) if sys.argv[2:] else 50_000
    for name in ("sop-v1", "sop-v1-whole"):
        goldset = load_goldset(checkout / "goldsets" / name)
        for new_documents, title in enumerate(["ten documents", "a new document for each case"]):
            print(f"{name:13} {title:29}", measure(goldset, size, new_documents))
