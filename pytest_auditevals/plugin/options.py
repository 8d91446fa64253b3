"""The command-line options, checked as they are parsed."""

import argparse
import os
import re
from pathlib import Path

import pytest

from pytest_auditevals.files.writing import is_job_summary


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def _dollars(text: str) -> float:
    if not re.fullmatch(r"\$?(\d+\.?\d*|\.\d+)", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not an amount in US dollars, such as 12.50")
    return float(text.lstrip("$"))


def _shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d+)/(\d+)", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise argparse.ArgumentTypeError(f"{text!r} is not I/N with I from 1 to N, such as 2/4")
    return int(found[1]), int(found[2])


def add_options(parser: pytest.Parser) -> None:
    add = parser.getgroup("auditevals", "evals of audit work (pytest-auditevals)").addoption
    add(
        "--audit-repeats",
        type=_positive,
        metavar="N",
        help="Or --repeats. Ask each case N times (default: `repeats` in bars.yaml, or 1).",
    )
    add(
        "--audit-system",
        action="append",
        metavar="NAME",
        help="Test this system, or PROVIDER/MODEL, in place of the marker's. May be repeated.",
    )
    add("--audit-report", metavar="FILE", help="Write the HTML report here too.")
    add("--audit-markdown", metavar="FILE", help="Write the verdict and the bars here, as Markdown.")
    add("--audit-note", default="", metavar="TEXT", help="What this run tries. It also names the run.")
    add("--audit-json", metavar="FILE", help="Write the summary here too.")
    add(
        "--audit-gate",
        action="store_true",
        help="For CI: also fail a subset, a replay, no bars, no results, and any difference from audit.lock.",
    )
    add(
        "--audit-draft",
        action="store_true",
        help="Run only the drafts, for a report that asks for their labels.",
    )
    add("--audit-bars", metavar="FILE", help="Use these bars in place of bars.yaml.")
    add(
        "--audit-split",
        choices=("dev", "selection", "calibration", "test"),
        help="Run only this split (default: every row but those of `test`).",
    )
    add(
        "--audit-concurrency",
        type=_positive,
        default=64,
        metavar="N",
        help="Calls in flight for the whole run (default: 64).",
    )
    add(
        "--audit-max-cost",
        type=_dollars,
        metavar="USD",
        help="Stop before the run costs more than this. It can be resumed. Shards share it equally.",
    )
    add("--audit-run-dir", metavar="DIR", help="Keep the run here (default: .auditevals/runs/<id>).")
    add(
        "--audit-resume",
        metavar="RUN",
        help="Continue a run, asking only for the trials that have no answer.",
    )
    add(
        "--audit-replay",
        metavar="RUN",
        help="Rescore a run's answers against today's labels, tests and bars, with no call.",
    )
    add(
        "--audit-reuse",
        metavar="RUN",
        help="Take this run's answer wherever the request is the same, and call for the rest.",
    )
    add("--audit-baseline", metavar="RUN", help="Fail if the run is worse than this one on the same cases.")
    add(
        "--audit-stop-early",
        action="store_true",
        help="Ask in rounds, and make no more calls for what is settled.",
    )
    add(
        "--audit-shard",
        type=_shard,
        metavar="I/N",
        help="Run one of N shares of the cases, for `auditevals merge`.",
    )
    add(
        "--audit-batch",
        action="store_true",
        help="Use the providers' batch APIs: half the price, within 24 hours.",
    )
    parser.addini("audit_systems", "The systems file, from the rootdir.", default="cases/systems.yaml")
    parser.addini("audit_timeout", "Seconds for one trial.run. 0: no limit.", type="float", default=600.0)


def claim_repeats(parser: pytest.Parser, args: list[str]) -> None:
    """Read --repeats as ours, unless the project has its own: registering it twice would abort pytest."""
    typed = [i for i, arg in enumerate(args) if isinstance(arg, str) and arg.partition("=")[0] == "--repeats"]
    if typed and "--repeats=1" in parser.parse_known_and_unknown_args(["--repeats=1"])[1]:
        for i in typed:
            args[i] = args[i].replace("--", "--audit-", 1)


def clear_outputs(options: argparse.Namespace, folder: Path) -> None:
    """If this run dies early, an older run's verdict must not be found in its place."""
    if _only_looking(options):
        return
    kinds = {"audit_json": (".json",), "audit_report": (".html", ".htm"), "audit_markdown": (".md",)}
    for option, suffixes in (kinds | {"xmlpath": (".xml",)} if _asks(options) else {}).items():
        if not (typed := getattr(options, option, None)):
            continue
        if is_job_summary(path := typed_path(typed, folder)):
            continue
        if path.is_file() and path.suffix.lower() in suffixes:
            path.unlink()
        elif option in kinds and (path.exists() or any(each.is_file() for each in path.parents)):
            flag = f"--{option.replace('_', '-')}"
            raise pytest.UsageError(
                f"{flag} cannot write to {typed}. Give it a name that ends in {suffixes[0]}."
            )


def typed_path(typed: str, folder: Path) -> Path:
    return folder / Path(os.path.expandvars(typed)).expanduser()


def asks_for_a_run(config: pytest.Config) -> bool:
    """Whether the user expects a verdict even if no goldset test is found."""
    return _asks(config.option) and not only_looking(config)


def only_looking(config: pytest.Config) -> bool:
    return _only_looking(config.option)


def _asks(options: argparse.Namespace) -> bool:
    names = (
        "draft",
        "gate",
        "json",
        "report",
        "markdown",
        "run_dir",
        "resume",
        "replay",
        "shard",
        "bars",
        "baseline",
    )
    return any(getattr(options, f"audit_{name}", None) for name in names)


def _only_looking(options: argparse.Namespace) -> bool:
    names = ("collectonly", "setuponly", "setupplan", "showfixtures", "show_fixtures_per_test", "cacheshow")
    return any(getattr(options, name, None) for name in (*names, "help", "markers"))
